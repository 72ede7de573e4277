"""Cuts an English word to its stem."""

from functools import lru_cache

import snowballstemmer  # type: ignore[import-untyped]


@lru_cache(2**16)
def stem(word: str) -> str:
    # A new stemmer each time, since threads may not share one.
    return str(snowballstemmer.stemmer("english").stemWord(word))
