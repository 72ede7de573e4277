"""Reads unified diffs, from git or from diff, into the change to each file."""

import codecs
import os
import re
from collections import deque
from dataclasses import dataclass, field

from fixsmith.contracts.errors import EditRefused

MAX_FILES = 50_000
_LONGEST_NAMES = 8192

_HUNK = re.compile(rb"@@ -(\d{1,9})(?:,(\d{1,9}))? \+\d{1,9}(?:,(\d{1,9}))? @@")
_UNUSABLE = re.compile(rb"@@ -\d|Binary files .* differ|diff --cc |@@@ ")
_NAME = rb'"(?:[^"\\]|\\.)*+"'
_GIT_NAMES = [
    re.compile(rb"(%b) (.+)" % _NAME),
    re.compile(rb"(.+) (%b)" % _NAME),
    re.compile(rb"(?P<old>[^/ ]+/(?P<path>.+)) (?P<new>[^/ ]+/(?P=path))"),
    re.compile(rb"(?P<old>.+) (?P<new>(?P=old))"),
    re.compile(rb"(.+?) (.+)"),
]
_MOVE = re.compile(rb"(rename|copy) (from|to) (.+)")
_DETAIL = re.compile(rb"(old|new|new file|deleted file) mode \d+$|index \w+\.\.\w+|(dis)?similarity index ")
_BINARY_LINE = re.compile(rb"(literal|delta) \d+|[A-Za-z][!-~]{5,}|")
_ABSENT = re.compile(rb"/dev/null(\s|$)|.*\t(1970-01-01|1969-12-31) \d\d:\d\d:00(\.0+)? ")


@dataclass
class Hunk:
    label: str
    start: int
    lines: list[bytes]


@dataclass
class FileChange:
    """Names are as written, prefix and all, except those of a `move`. None is a file that does not exist."""

    old: str | None
    new: str | None
    from_git: bool = False
    move: str = ""
    details: list[bytes] = field(default_factory=list)
    hunks: list[Hunk] = field(default_factory=list)
    binary: list[bytes] = field(default_factory=list)

    @property
    def names(self) -> list[str]:
        return [name for name in (self.new, self.old) if name is not None]

    def refusal(self, problem: str, *, hunk: Hunk | None = None) -> EditRefused:
        hunk = hunk or next(iter(self.hunks), None)
        name = self.names[0] if self.names[0].isprintable() else ascii(self.names[0])
        return EditRefused(f"{name}, {hunk.label}: {problem}" if hunk else f"{name}: {problem}")


def read_changes(patch: bytes) -> list[FileChange]:
    """Text around the changes, such as a commit message, is skipped."""
    lines = deque(patch.removesuffix(b"\n").split(b"\n"))
    changes = []
    while lines:
        if lines[0].startswith(b"diff --git "):
            changes.append(_read_git_change(lines))
        elif _at_file_header(lines):
            changes.append(_read_hunks(lines, FileChange(*_read_file_header(lines))))
        elif _UNUSABLE.match(line := lines.popleft()):
            shown = line[:80].decode(errors="replace")
            raise EditRefused(f"Cannot use the patch at {shown!r}. Make it again with `git diff --binary`.")
        if len(changes) > MAX_FILES:
            raise EditRefused(f"The patch changes over {MAX_FILES:,} files. Split it.")
    return changes


def _unquote(name: bytes) -> str:
    if re.fullmatch(_NAME, name):
        try:
            name = codecs.decode(name[1:-1], "unicode_escape").encode("latin-1")
        except UnicodeError as error:
            raise EditRefused(f"The patch has a damaged file name, {name!r}. Make it again.") from error
    return os.fsdecode(name)


def _at_file_header(lines: deque[bytes]) -> bool:
    return len(lines) > 2 and (lines[0][:4], lines[1][:4], lines[2][:2]) == (b"--- ", b"+++ ", b"@@")


def _read_file_header(lines: deque[bytes]) -> tuple[str | None, str | None]:
    texts = [lines.popleft()[4:].rstrip(b" ") for _ in range(2)]
    old, new = (None if _ABSENT.match(text) else _unquote(text.partition(b"\t")[0]) for text in texts)
    if old is None and new is None:  # Some archives date every file to 1970.
        old, new = (_unquote(text.partition(b"\t")[0]) for text in texts)
    return old, new


def _read_git_change(lines: deque[bytes]) -> FileChange:
    names = lines.popleft().removeprefix(b"diff --git ")
    patterns = _GIT_NAMES if len(names) <= _LONGEST_NAMES else []
    match = next(filter(None, (pattern.fullmatch(names) for pattern in patterns)), None)
    if not match:
        raise EditRefused(f"The patch has a damaged header, {names[:80]!r}. Make it again.")
    old, new = _unquote(match[1]), _unquote(match.groups()[-1])
    change = FileChange(old, new, from_git=True)
    while lines:
        if move := _MOVE.fullmatch(lines[0]):
            change.move = move[1].decode()
            setattr(change, "old" if move[2] == b"from" else "new", _unquote(move[3]))
        elif _DETAIL.match(lines[0]):
            change.details.append(lines[0])
        else:
            break
        lines.popleft()
    if any(detail.startswith(b"new file") for detail in change.details):
        change.old = None
    elif any(detail.startswith(b"deleted file") for detail in change.details):
        change.new = None
    if _at_file_header(lines):
        header = _read_file_header(lines)
        if not change.move:
            change.old, change.new = header
        return _read_hunks(lines, change)
    if lines and lines[0] == b"GIT binary patch":
        change.binary.append(lines.popleft())
        while lines and _BINARY_LINE.fullmatch(lines[0]):
            change.binary.append(lines.popleft())
    if not (change.move or change.details or change.binary):
        raise change.refusal("nothing follows its header. Save the whole patch, with LF or CRLF line ends.")
    return change


def _read_hunks(lines: deque[bytes], change: FileChange) -> FileChange:
    while lines and lines[0].startswith(b"@@"):
        header = _HUNK.match(lines.popleft())
        number = len(change.hunks) + 1
        if not header:
            raise change.refusal("its @@ line has no line numbers.", hunk=Hunk(f"hunk {number}", 0, []))
        hunk = Hunk(f"hunk {number} ({header[0].decode()})", int(header[1]), [header[0]])
        change.hunks.append(hunk)
        old, new = int(header[2] or 1), int(header[3] or 1)
        while lines and (old > 0 or new > 0 or lines[0].startswith(b"\\")):
            # Editors strip the space from an empty line of context.
            line = b" " + lines[0] if lines[0] in (b"", b"\r") else lines[0]
            if line[:1] not in b" +-\\":
                break
            old -= line[:1] in b" -"
            new -= line[:1] in b" +"
            hunk.lines.append(line)
            lines.popleft()
        # Git would silently drop lines past the stated count. Only those of context do not matter.
        while lines and lines[0].startswith(b" "):
            lines.popleft()
        overrun = lines and lines[0][:1] in (b"+", b"-") and lines[0].strip() != b"--"
        if old or new or (overrun and not _at_file_header(lines)):
            raise change.refusal("its lines do not match its @@ counts. Make the patch again.", hunk=hunk)
    return change
