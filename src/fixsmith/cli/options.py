"""The options that several commands share."""

import sys
from pathlib import Path
from typing import Annotated

from typer import Argument, Option

from fixsmith.contracts.errors import BadInput
from fixsmith.contracts.text import decoded, is_binary

MAX_INPUT_BYTES = 64 * 2**20

Repo = Annotated[Path, Option(metavar="DIR", help="A git checkout or a plain folder.")]
AsJson = Annotated[bool, Option("--json", help="Print one JSON object; progress goes to stderr.")]
TextFile = Annotated[
    str | None, Option("--file", metavar="PATH", help="Read the text from a file; - is stdin.")
]
HERE = Path()
Apply = Annotated[bool, Option("--apply", help="Write the patch to the checkout if it is proven.")]
IgnoredRepo = Annotated[Path | None, Option("--repo", hidden=True)]
"""A stored run knows its repository, but scripts pass `--repo` to every command."""
Run = Annotated[str, Argument(metavar="RUN", help="A run's id, or the start of it.")]


def _named(file: str) -> str:
    return "Standard input" if file == "-" else file


def read_bytes(file: str) -> bytes:
    try:
        with open(sys.stdin.fileno() if file == "-" else file, "rb", closefd=file != "-") as stream:
            data = stream.read(MAX_INPUT_BYTES + 1)
    except OSError as error:
        raise BadInput(f"Cannot read {file}: {error.strerror}.") from error
    if len(data) > MAX_INPUT_BYTES:
        raise BadInput(f"{_named(file)} is larger than {MAX_INPUT_BYTES // 2**20} MB.")
    return data


def read_text(text: str | None, file: str | None) -> str:
    if file is None:
        return decoded(text or "")
    if text is not None:
        raise BadInput("Give the text as an argument or with --file, not both.")
    from fixsmith.repo.textfile import unify_line_ends

    if is_binary(data := read_bytes(file)):
        raise BadInput(f"{_named(file)} is a binary file. Give text, in UTF-8.")
    if not (text := decoded(data).replace("\0", "")).strip():
        raise BadInput(f"{_named(file)} is empty.")
    return unify_line_ends(text)
