"""Code and diffs, highlighted. The dashboard writes HTML by hand only here, with all text escaped."""

import re
from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from difflib import SequenceMatcher
from html import escape
from itertools import groupby, pairwise

from nicegui import ui
from pygments.lexer import Lexer
from pygments.lexers import get_lexer_by_name
from pygments.token import Comment, Keyword, Name, Number, Operator, String, is_token_subtype
from pygments.util import ClassNotFound

from fixsmith.dashboard.parts import box, faint, tag

MAX_LINES = 2000
MAX_CHARACTERS = 20_000
MAX_COLOURED_LINE = 300
MAX_LINE = 2000
_LANGUAGES = {"mjs": "js", "cjs": "js", "kt": "kotlin", "h": "c", "hpp": "cpp", "cc": "cpp", "yml": "yaml"}
_COLOURS = (
    ("comment", Comment),
    ("string", String),
    ("number", Number),
    ("keyword", Keyword),
    ("keyword", Operator.Word),
    ("name", Name.Function),
    ("name", Name.Class),
    ("name", Name.Builtin),
)
_KINDS = {"+": "added", "-": "removed", "@": "hunk", "\\": "hunk"}
_HUNK = re.compile(r"@@ -(\d{1,9})(?:,\d+)? \+(\d{1,9})")
_NOTES = ("new file", "deleted file", "old mode", "new mode", "rename ", "Binary", "GIT binary")
# They could make code read otherwise than it runs.
_UNSEEN = re.compile("[\0-\x08\x0b-\x1f\x7f-\x9f\u200b\u2028-\u202e\u2066-\u2069]")


@dataclass
class Line:
    sign: str
    text: str
    numbers: tuple[int | None, ...] = (None, None)


@dataclass
class ChangedFile:
    path: str
    lines: list[Line] = field(default_factory=list)


def code(text: str) -> None:
    rest = len(text) - MAX_CHARACTERS
    shown = _visible(text[:MAX_CHARACTERS]) + (f"\n… and {rest:,} more characters" if rest > 0 else "")
    tag("pre", shown).classes("code").props("tabindex=0")


def excerpt(path: str, numbered: str) -> None:
    """Of lines that start with their numbers. A bare quotation has none."""
    found = [re.fullmatch(r" *(\d{1,9})  (.*)", line) for line in numbered.split("\n")]
    if all(found):
        _listing(path, [Line("", each[2], (int(each[1]),)) for each in found if each])
    elif numbered:
        code(numbered)


def diff(patch: str) -> None:
    room = MAX_LINES
    for file in changed_files(patch):
        if room <= 0:
            break
        with box("file"):
            with box("line"):
                tag("code", _visible(file.path)).classes("lead")
                for sign, tone in (("+", "good"), ("-", "bad")):
                    tag("span", f"{sign}{sum(line.sign == sign for line in file.lines)}").classes(tone)
            _listing(file.path, file.lines[:room])
        room -= max(len(file.lines), 20)
    if room <= 0:
        faint("The patch is too long to show whole. Download it to read the rest.")


def changed_files(patch: str) -> list[ChangedFile]:
    """Of a diff as git writes it. Within a hunk, `--- x` is a removed line like any other."""
    files: list[ChangedFile] = []
    old = new = -1
    for text in patch.removesuffix("\n").split("\n"):
        if text.startswith("diff --git ") or not files:
            files.append(ChangedFile(text.rpartition(" b/")[2]))
            old = new = -1
        elif hunk := _HUNK.match(text):
            old, new = int(hunk[1]), int(hunk[2])
            files[-1].lines.append(Line("@", text))
        elif old >= 0:
            sign = text[:1] or " "
            in_old, in_new = sign in " -", sign in " +"
            files[-1].lines.append(Line(sign, text[1:], (old if in_old else None, new if in_new else None)))
            old, new = old + in_old, new + in_new
        elif text.startswith(("--- ", "+++ ")) and text[4:] != "/dev/null":
            files[-1].path = text[4:].strip('"\t')[2:]
        elif text.startswith(_NOTES):
            files[-1].lines.append(Line("@", text))
    return files


def _listing(path: str, lines: Sequence[Line]) -> None:
    ui.html(as_html(path, lines), sanitize=False).classes("listing").props("tabindex=0")


def as_html(path: str, lines: Sequence[Line]) -> str:
    lexer, ending = None, path.rpartition(".")[2].lower()
    with suppress(ClassNotFound):
        lexer = get_lexer_by_name(_LANGUAGES.get(ending, ending), stripnl=False, ensurenl=False)
    tokens = [_tokens(line.text, None if line.sign in ("@", "\\") else lexer) for line in lines]
    changed = {*_changed_tokens(lines, tokens)}
    rows = []
    for at, line in enumerate(lines):
        numbers = "".join(f'<i data-number="{number or ""}"></i>' for number in line.numbers)
        sign = line.sign if line.sign in ("+", "-", " ") else ""
        spans = (
            f'<span class="{kind}">{escape(text)}</span>' if kind else escape(text)
            for place, (colour, text) in enumerate(tokens[at])
            for kind in [f"{colour} changed" if (at, place) in changed else colour]
        )
        rows.append(f'<div class="{_KINDS.get(line.sign, "")}">{numbers}{sign}{"".join(spans)}</div>')
    return f"<div>{''.join(rows)}</div>"


def _tokens(text: str, lexer: Lexer | None) -> list[tuple[str, str]]:
    """A line at a time, since a hunk may start within a string."""
    text = _visible(text.removesuffix("\r"))
    if lexer is None or len(text) > MAX_COLOURED_LINE:
        return [("", text[:MAX_LINE] + ("… (the line goes on)" if text[MAX_LINE:] else ""))]
    tokens = [
        (
            next((colour for colour, family in _COLOURS if is_token_subtype(kind, family)), ""),
            part.rstrip("\n"),
        )
        for kind, part in lexer.get_tokens(text + "\n")
    ]
    # Colour is not worth a character that a lexer drops.
    return tokens if "".join(part for _, part in tokens) == text else [("", text)]


def _changed_tokens(lines: Sequence[Line], tokens: list[list[tuple[str, str]]]) -> Iterator[tuple[int, int]]:
    """By line and place, where lines were replaced one for one by similar ones."""
    blocks = [(sign, [*places]) for sign, places in groupby(range(len(lines)), lambda at: lines[at].sign)]
    for (first, removed), (second, added) in pairwise(blocks):
        if (first, second) == ("-", "+") and len(removed) == len(added):
            for old, new in zip(removed, added, strict=True):
                matcher = SequenceMatcher(None, tokens[old], tokens[new])
                for kind, start, end, new_start, new_end in matcher.get_opcodes():
                    if kind != "equal" and matcher.ratio() > 0.5:
                        yield from ((old, place) for place in range(start, end))
                        yield from ((new, place) for place in range(new_start, new_end))


def _visible(text: str) -> str:
    return _UNSEEN.sub(lambda match: ascii(match[0])[1:-1], text.replace("\r\n", "\n"))
