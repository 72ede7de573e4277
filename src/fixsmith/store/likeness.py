"""Turns text into what memories are compared by: its words, or with the extra, an embedding."""

import functools
import math
import os
import threading
import zlib
from collections.abc import Sequence
from contextlib import suppress
from typing import Any

from fixsmith.config.extras import require_extra
from fixsmith.config.home import find_home
from fixsmith.config.serving import MemorySettings
from fixsmith.contracts.errors import EnvironmentFailure
from fixsmith.repo.index.terms import all_terms, words_in

MAX_CHARACTERS = 2000
MAX_TERMS = 60
HASHED = "words"
HASHED_DIMENSIONS = 512
SMALL_MODEL = "Xenova/all-MiniLM-L6-v2"

_loading = threading.Lock()


def terms_of(text: str) -> list[str]:
    """In order of first use, since a title says the most."""
    found = all_terms(words_in(text[:MAX_CHARACTERS]))
    return [*dict.fromkeys(term[:40] for term in found)][:MAX_TERMS]


def vector_of(text: str, settings: MemorySettings) -> list[float]:
    """Of length one. Without a model, each word is hashed to a dimension."""
    if settings.embeddings:
        with _loading:
            model = _model(settings.embeddings, settings.embeddings_folder)
        [embedded] = model.embed([text[:MAX_CHARACTERS]])
        vector: list[float] = embedded.tolist()
    else:
        vector = [0.0] * HASHED_DIMENSIONS
        for code in (zlib.crc32(term.encode()) for term in terms_of(text)):
            vector[code % HASHED_DIMENSIONS] += 1 if code >> 31 else -1
    length = math.hypot(*vector) or 1
    return [value / length for value in vector]


def cosine(first: Sequence[float], second: Sequence[float]) -> float:
    return sum(map(float.__mul__, first, second))


@functools.cache
def _model(name: str, folder: str | None) -> Any:
    require_extra("embeddings", "fastembed")
    os.environ.setdefault("ORT_DISABLE_TELEMETRY", "1")
    os.environ.setdefault("HF_HUB_DISABLE_TELEMETRY", "1")
    from fastembed import TextEmbedding
    from fastembed.common.model_description import ModelSource, PoolingType

    with suppress(ValueError):  # It is known already.
        TextEmbedding.add_custom_model(SMALL_MODEL, PoolingType.MEAN, True, ModelSource(hf=SMALL_MODEL), 384)
    # Left to itself, fastembed keeps models in /tmp.
    kept = os.environ.get("FASTEMBED_CACHE_PATH") or str(find_home() / "embeddings")
    try:
        return TextEmbedding(name, kept, specific_model_path=folder and os.path.expanduser(folder))
    except Exception as error:
        raise EnvironmentFailure(f"Cannot load the embeddings {name}: {error}") from error
