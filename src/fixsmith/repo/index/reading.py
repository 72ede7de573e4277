"""Turns files into the index's rows: a few in this process, many in one process for each core."""

import hashlib
import marshal
import os
import subprocess
import sys
from collections.abc import Generator, Sequence
from contextlib import ExitStack
from itertools import cycle
from pathlib import Path
from typing import IO

from fixsmith.contracts.errors import EditRefused, EnvironmentFailure
from fixsmith.repo.index.analysis import analyse
from fixsmith.repo.index.records import Field, Role, short_name
from fixsmith.repo.index.selection import is_generated, role_of
from fixsmith.repo.index.terms import fold
from fixsmith.repo.secrets import is_secret
from fixsmith.repo.textfile import TextFile

MAX_FILE_BYTES = 2**20
FILES_PER_READER = 400
"""Fewer do not repay the start of a process."""
MAX_READERS = 6
"""More would wait for the one process that writes."""
_PIPE_BYTES = 2**20

Wanted = tuple[str, bytes]
"""A path, and the digest that the index has for it."""
Rows = tuple[Role, int, tuple[bytes, bytes], list[tuple[object, ...]], dict[Field, dict[str, int]]]
"""A file's role, length, details, symbols and terms."""
Reading = tuple[bytes, str, Rows | None]
"""The digest, the trouble if any, and the rows if the file is new text."""


def read_source(root: Path, path: str) -> tuple[bytes, str]:
    """The text in UTF-8 with plain line ends, or nothing and perhaps a reason worth telling."""
    if is_secret(path, "ignored"):
        return b"", ""
    try:
        with open(os.open(f"{root}/{path}", os.O_RDONLY | os.O_NOFOLLOW | os.O_NONBLOCK), "rb") as file:
            data = file.read(min(os.fstat(file.fileno()).st_size, MAX_FILE_BYTES) + 1)
    except OSError:
        return b"", "unreadable"
    if len(data) > MAX_FILE_BYTES:
        return b"", "over 1 MB" if role_of(path) == "source" and not is_generated(path, data) else ""
    try:
        source = TextFile.decode(path, data).text.encode(errors="replace")
    except EditRefused:
        return b"", ""
    return b"" if is_generated(path, source) else source or b"\n", ""


def read_all(root: Path, wanted: Sequence[Wanted]) -> Generator[Reading, None, None]:
    """In the order asked."""
    count = min(os.cpu_count() or 1, MAX_READERS, len(wanted) // FILES_PER_READER)
    if count < 2:
        yield from (_read(root, *each) for each in wanted)
        return
    # Not multiprocessing: a fork is unsafe among threads, and its other ways run the caller's script again.
    # -P keeps the project's own modules from being imported.
    command = [sys.executable, "-P", "-c", f"from {__name__} import serve; serve()", str(root)]
    with ExitStack() as stack:
        readers = [_start(command, stack) for _ in range(count)]
        try:
            for number, (asking, _) in enumerate(readers):
                with asking:
                    marshal.dump(list(wanted[number::count]), asking)
            for _, (_, answers) in zip(wanted, cycle(readers)):
                yield marshal.loads(marshal.load(answers))
        except (EOFError, BrokenPipeError) as error:
            raise EnvironmentFailure("A process that was indexing the project died. Try again.") from error


def serve() -> None:
    for each in marshal.load(sys.stdin.buffer):
        # Wrapped in bytes, which are read in one call rather than value by value.
        marshal.dump(marshal.dumps(_read(Path(sys.argv[1]), *each)), sys.stdout.buffer)


def _start(command: Sequence[str], stack: ExitStack) -> tuple[IO[bytes], IO[bytes]]:
    pipe, variables = subprocess.PIPE, os.environ | {"PYTHONPATH": os.pathsep.join(filter(None, sys.path))}
    reader = stack.enter_context(
        subprocess.Popen(
            command, stdin=pipe, stdout=pipe, env=variables, pipesize=_PIPE_BYTES, start_new_session=True
        )
    )
    stack.callback(reader.kill)
    assert reader.stdin and reader.stdout
    return reader.stdin, reader.stdout


def _read(root: Path, path: str, known: bytes) -> Reading:
    source, trouble = read_source(root, path)
    digest = hashlib.sha256(source + trouble.encode()).digest()[:16]
    if digest == known or not source:
        return digest, trouble, None
    found = analyse(path, role_of(path), source)
    details = marshal.dumps(tuple(found.uses)), marshal.dumps(list(map(tuple, found.units)))
    symbols: list[tuple[object, ...]] = [(fold(short_name(each.name)), *each[1:]) for each in found.symbols]
    counts = {field: dict(terms) for field, terms in found.counts.items()}
    return digest, trouble, (found.role, found.counts[found.role].total(), details, symbols, counts)
