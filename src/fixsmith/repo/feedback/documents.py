"""Tells a file's format from its content, and hands it to that format's reader."""

import re
from pathlib import PurePath

from fixsmith.contracts.errors import BadInput
from fixsmith.contracts.feedback import Split
from fixsmith.contracts.text import decoded, is_binary
from fixsmith.repo.feedback.apple import read_apple
from fixsmith.repo.feedback.entries import Reading, check_lines, without_noise
from fixsmith.repo.feedback.json_exports import read_json
from fixsmith.repo.feedback.plain_text import read_text
from fixsmith.repo.feedback.tables import read_table
from fixsmith.repo.textfile import unify_line_ends

MAX_BYTES = 64 * 2**20

_FENCED = re.compile(r"\s*```[\w-]*\n")
_MARKUP = re.compile(r"(?i)\s*<(\?xml|!doctype|html|rss)")


def read_document(name: str, data: bytes, split: Split = "auto") -> Reading:
    """Raises BadInput, which names the file, if nothing of it can be read."""
    try:
        return _read(_decode(data), PurePath(name).suffix.lower(), split)
    except BadInput as error:
        raise BadInput(f"Cannot read {name}: {error}") from error


def check_size(name: str, size: int) -> None:
    if size > MAX_BYTES:
        raise BadInput(
            f"Cannot read {name}: it is larger than {MAX_BYTES // 2**20} MB. "
            "Split it, or give the end of a log with `tail -c 60M`."
        )


def _read(text: str, suffix: str, split: Split) -> Reading:
    if not text.strip():
        raise BadInput("it is empty.")
    check_lines(text.count("\n"))
    if _MARKUP.match(text):
        raise BadInput("it is XML or HTML. Export it as CSV or JSON.")
    if (
        (fence := _FENCED.match(text))
        and text.count("\n```", fence.end() - 1) == 1
        and text.rstrip().endswith("```")
    ):
        text = text[fence.end() :].rstrip().removesuffix("```")
    return (
        read_json(text, expected=suffix in (".json", ".jsonl", ".ndjson"))
        or read_table(text, expected=suffix in (".csv", ".tsv"))
        or read_apple(text)
        or read_text(text, split)
    )


def _decode(data: bytes) -> str:
    if is_binary(data):
        raise BadInput("it is a binary file. Give CSV, JSON, JSON Lines or text; unpack an archive first.")
    return without_noise(unify_line_ends(decoded(data)))
