"""Reads a file as plain text, and writes changed text back in the file's own encoding and line ends."""

import codecs
import re
from collections import Counter
from collections.abc import Iterable, Iterator
from contextlib import suppress
from dataclasses import dataclass
from difflib import SequenceMatcher
from itertools import takewhile

from fixsmith.contracts.errors import EditRefused

# UTF-32 comes first because its little-endian mark starts with UTF-16's.
_MARKS = {
    codecs.BOM_UTF32_LE: "utf-32-le",
    codecs.BOM_UTF32_BE: "utf-32-be",
    codecs.BOM_UTF8: "utf-8",
    codecs.BOM_UTF16_LE: "utf-16-le",
    codecs.BOM_UTF16_BE: "utf-16-be",
}
_DECLARED = re.compile(
    rb"(?:[ \t\f]*(?:#.*)?\r?\n)??(?:[ \t\f]*#.*?coding[:=][ \t]*|<\?xml.*?encoding=[\"'])([-\w.]+)"
)
_LINE = re.compile(r"[^\r\n]*(?:\r\n?|\n)|[^\r\n]+")
_LINE_END = re.compile(r"\r\n?|\n")


def split_lines(text: str) -> list[str]:
    """Lines with their ends. Unlike `str.splitlines`, agrees with compilers about form feeds and the like."""
    return _LINE.findall(text)


def unify_line_ends(text: str) -> str:
    return text.replace("\r\n", "\n").replace("\r", "\n")


def byte_order_mark(data: bytes) -> tuple[bytes, str]:
    """The mark that `data` starts with, if any, and the encoding that it stands for."""
    return next(((mark, name) for mark, name in _MARKS.items() if data.startswith(mark)), (b"", "utf-8"))


@dataclass(frozen=True)
class TextFile:
    path: str
    text: str
    encoding: str
    _mark: bytes
    _stored: str

    @classmethod
    def decode(cls, path: str, data: bytes) -> "TextFile":
        """Raises EditRefused for a binary file."""
        mark, marked = byte_order_mark(data)
        body = data[len(mark) :]
        declared = [match[1].decode()] if not mark and (match := _DECLARED.match(body[:500])) else []
        # Latin-1 takes any bytes and gives them back unchanged.
        for encoding in (*declared, marked, "cp1252", "latin-1"):
            with suppress(UnicodeError, LookupError):
                stored = body.decode(encoding)
                if "\0" not in stored and stored.encode(encoding) == body:
                    return cls(path, unify_line_ends(stored), encoding, mark, stored)
        raise EditRefused(f"{path} is a binary file, which cannot be read or edited as text.")

    def rewrite(self, new_text: str) -> bytes:
        new_text = unify_line_ends(new_text)
        stored = "".join(self._with_own_line_ends(new_text)) if "\r" in self._stored else new_text
        try:
            data = self._mark + stored.encode(self.encoding)
        except UnicodeEncodeError as error:
            character = error.object[error.start]
            raise EditRefused(
                f"{self.path} is in {self.encoding}, which has no {character!a}. Write it as an escape."
            ) from error
        if self.decode(self.path, data).text != new_text:
            raise EditRefused(
                f"The edit would change how {self.path} is decoded. Keep it in {self.encoding}."
            )
        return data

    def _with_own_line_ends(self, new_text: str) -> Iterator[str]:
        ends = Counter(_LINE_END.findall(self._stored))
        usual = ends.most_common(1)[0][0]
        new = split_lines(new_text)
        kept = dict(_unchanged(split_lines(self.text), new)) if len(ends) > 1 else {}
        stored = split_lines(self._stored)
        for number, line in enumerate(new):
            yield stored[kept[number]] if number in kept else line.replace("\n", usual)


def shared_start(old: Iterable[str], new: Iterable[str]) -> int:
    return sum(takewhile(bool, map(str.__eq__, old, new)))


def _unchanged(old: list[str], new: list[str]) -> Iterator[tuple[int, int]]:
    """Pairs of (new, old) line indexes. Matching the ends first is exact, and quick in long files."""
    head = shared_start(old, new)
    tail = shared_start(old[head:][::-1], new[head:][::-1])
    yield from ((index, index) for index in range(head))
    yield from ((len(new) - back, len(old) - back) for back in range(1, tail + 1))
    middle = SequenceMatcher(None, old[head : len(old) - tail], new[head : len(new) - tail])
    for old_start, new_start, size in middle.get_matching_blocks():
        yield from ((head + new_start + step, head + old_start + step) for step in range(size))
