"""Turns code and prose into the same search terms: `getUserNames` meets "the user's name"."""

import re
from collections import Counter
from collections.abc import Iterable
from functools import lru_cache
from itertools import chain

from fixsmith.repo.stemming import stem

MAX_WORD_BYTES = 80
_CACHED_WORDS = 2**16

_TO_SPACES = bytes(byte if byte > 127 or chr(byte).isalnum() or byte == 95 else 32 for byte in range(256))
# Chinese and Japanese put no spaces between words, so each character is a term.
_UNSPACED = "\u3040-\u30ff\u3400-\u9fff"
_SMALL = rf"[^\W\dA-Z_{_UNSPACED}]"
_PIECE = re.compile(rf"[A-Z]{{2,}}s(?!{_SMALL})|[A-Z]+(?!{_SMALL})|[A-Z]?{_SMALL}+|\d+|[{_UNSPACED}]")
_STOP_WORDS = frozenset(
    re.findall(
        r"\w+",
        """an and are as at be been but by can could did do does doesn don for from had has have he if in into
        is isn it its me my no not of on or our should so such than that the their them then there these they
        this those to us ve was we were what when which who will with would you your self def""",
    )
)


def words(data: bytes) -> list[bytes]:
    return data.translate(_TO_SPACES).split()


def words_in(text: str) -> list[bytes]:
    return words(text.encode(errors="replace"))


@lru_cache(_CACHED_WORDS)
def parts(word: bytes) -> tuple[str, ...]:
    """The stems of the words within an identifier."""
    if len(word) > MAX_WORD_BYTES and word.isascii():
        return ()
    if word.isalpha() and word.islower():
        return (stem(text),) if _is_telling(text := word.decode()) else ()
    pieces = map(str.lower, _PIECE.findall(word.decode(errors="replace")))
    return tuple(map(stem, filter(_is_telling, pieces)))


@lru_cache(_CACHED_WORDS)
def terms(word: bytes) -> tuple[str, ...]:
    """The parts, and for a compound also the whole."""
    found = parts(word)
    if (
        word.isdigit()
        or len(word) > MAX_WORD_BYTES
        or not word.isascii()
        or (word.islower() and word.isalpha())
    ):
        return found
    whole = fold(word.decode())
    return (*found, whole) if whole not in found and _is_telling(whole) else found


def fold(name: str) -> str:
    """One spelling for `QuerySet`, `query_set` and `querysets`."""
    return stem(name.replace("_", "").lower())


def all_parts(some_words: Iterable[bytes]) -> list[str]:
    return list(chain.from_iterable(map(parts, some_words)))


def all_terms(some_words: Iterable[bytes]) -> list[str]:
    return list(chain.from_iterable(map(terms, some_words)))


def count_terms(word_counts: Counter[bytes]) -> dict[str, int]:
    counts: dict[str, int] = {}
    for word, count in word_counts.items():
        for term in terms(word):
            counts[term] = counts.get(term, 0) + count
    return counts


def _is_telling(piece: str) -> bool:
    if piece.isdigit():
        return 3 <= len(piece) <= 4
    return (len(piece) > 1 or piece >= "\u3040") and piece not in _STOP_WORDS
