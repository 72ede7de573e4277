"""Reads TOML that is not trusted."""

import re
import tomllib
from pathlib import Path
from typing import Any

from fixsmith.contracts.errors import BadInput
from fixsmith.contracts.text import decoded

MAX_BYTES = 2**20
MAX_DEPTH = 32

_KEY_PART = r"""[ \t]*+(?:[\w-]++|"(?:[^"\\\n]|\\.)*+"|'[^'\n]*+')[ \t]*+"""
_DEEP_KEY = re.compile(rf"(?m)(?:^|[\[{{,])(?:{_KEY_PART}\.){{{MAX_DEPTH}}}")


def load_toml(text: str) -> dict[str, Any]:
    """Raises ValueError. Alone, tomllib takes time and memory by the square of a dotted key's length."""
    too_deep = ValueError(f"it is nested more than {MAX_DEPTH} deep")
    if _DEEP_KEY.search(text):
        raise too_deep
    try:
        return tomllib.loads(text)
    except RecursionError as error:
        raise too_deep from error


def parse_toml(data: bytes, origin: str) -> dict[str, Any]:
    if len(data) > MAX_BYTES:
        raise BadInput(f"{origin} is larger than {MAX_BYTES // 2**20} MB.")
    try:
        return load_toml(text := decoded(data))
    except ValueError as error:
        cause = str(error).partition("; use sys")[0]
        hint = " It has no-break spaces, which may stand only in quotes." if "\xa0" in text else ""
        raise BadInput(f"{origin} is not valid TOML: {cause}.{hint}") from error


def read_toml(path: Path) -> dict[str, Any]:
    try:
        with path.open("rb") as stream:
            return parse_toml(stream.read(MAX_BYTES + 1), str(path))
    except OSError as error:
        raise BadInput(f"Cannot read {path}: {error.strerror}.") from error
