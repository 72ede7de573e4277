"""Reads the edits in an answer given as text: fenced code, SEARCH/REPLACE blocks or a diff."""

import re
from collections.abc import Iterator, Sequence
from contextlib import suppress
from typing import NamedTuple

from fixsmith.agents.merging import is_whole_file, merge, overlap, parse_snippet, parsed
from fixsmith.agents.workspace import RuleBroken, Workspace
from fixsmith.contracts.errors import BadInput, EditRefused
from fixsmith.contracts.repair import Suspect
from fixsmith.proof.line_edit import split_lines
from fixsmith.repo.roles import is_source
from fixsmith.sandbox.edits import refuse_elision

MAX_ANSWER_CHARACTERS = 400_000
_FENCE = re.compile(r"([ \t]*)(`{3,}|~{3,})([^`]*)")
_SEARCH = re.compile(r"(?m)^<{5,9} SEARCH *\n")
_DIVIDER = re.compile(r"(?m)^={5,9} *\n")
_REPLACE = re.compile(r"(?m)^>{5,9} REPLACE *$")
_DIFF = re.compile(r"^--- \S.*\n\+\+\+ \S|^@@ ", re.MULTILINE)
_PATH = re.compile(r"(?<![\w./-])[\w./-]{1,200}\.[A-Za-z]\w{0,9}\b")
# Tell the name of a new file from an attribute such as `self.items`.
_COMMON_SUFFIXES = (".py", ".pyi", ".md", ".rst", ".txt", ".json", ".toml", ".yaml", ".yml", ".js", ".ts")
_NOT_A_FILE = ("bash", "sh", "shell", "console", "output", "pytb")


class Fenced(NamedTuple):
    heading: str
    """The last line of prose before the block."""
    language: str
    text: str
    closed: bool


def fenced_blocks(answer: str) -> list[Fenced]:
    blocks: list[Fenced] = []
    opening: re.Match[str] | None = None
    heading, body, depth = "", "", 0
    for line in split_lines(answer):
        fence = _FENCE.fullmatch(line.rstrip())
        if not opening:
            opening, body, depth = fence, "", 1
            heading = heading if fence or not line.strip() else line.strip()
            continue
        if fence and fence[2].startswith(opening[2]) and len(fence[1]) <= len(opening[1]):
            # A fence that names a language opens a block within the block.
            depth += 1 if fence[3] else -1
        if depth:
            body += line.removeprefix(opening[1])
        else:
            blocks.append(Fenced(heading, opening[3].strip(), body, True))
            opening, heading = None, ""
    return blocks + ([Fenced(heading, opening[3].strip(), body, False)] if opening else [])


def apply_answer(answer: str, workspace: Workspace, suspects: Sequence[Suspect]) -> None:
    """Makes all of the answer's edits or, raising BadInput, none."""
    before = workspace.snapshot
    try:
        _Answer(workspace, suspects).apply(answer.replace("\r\n", "\n"))
    except BadInput:
        workspace.snapshot = before
        raise
    if workspace.snapshot.id == before.id:
        raise RuleBroken(
            "the answer changes nothing",
            "give the file's path and then the corrected function in a fenced block",
        )


class _Answer:
    def __init__(self, workspace: Workspace, suspects: Sequence[Suspect]) -> None:
        self._workspace, self._suspects = workspace, suspects

    def apply(self, answer: str) -> None:
        if len(answer) > MAX_ANSWER_CHARACTERS:
            raise RuleBroken("the answer is too long", "give only the functions that change")
        if _SEARCH.search(answer) and _REPLACE.search(answer):
            return self._search_and_replace(answer)
        blocks = fenced_blocks(answer) or [Fenced("", "", answer, True)]
        diffs = [block for block in blocks if block.language == "diff" or _DIFF.search(block.text)]
        for block in diffs:
            self._diff(block)
        for block in () if diffs else blocks:
            self._code(block, alone=block is blocks[-1])
        return None

    def _search_and_replace(self, answer: str) -> None:
        path = None
        above, *blocks = _SEARCH.split(answer)
        for block in blocks:
            divider = _DIVIDER.search(block)
            if not (divider and (end := _REPLACE.search(block, divider.end()))):
                raise RuleBroken("a SEARCH block is unfinished", "give each its ======= and >>>>>>> REPLACE")
            path = next(filter(None, map(self._named, reversed(above.splitlines()))), path)
            self._replace(path, block[: divider.start()], block[divider.end() : end.start()])
            above = block[end.end() :]

    def _diff(self, block: Fenced) -> None:
        workspace = self._workspace
        with suppress(EditRefused):
            return workspace.accept(workspace.snapshot.with_patch(block.text))
        # Models miscount lines, so each hunk is placed by its text.
        for path, old, new in _hunks(block.text):
            if old != new:
                self._replace(self._named(path or block.heading), old, new)
        return None

    def _replace(self, path: str | None, old: str, new: str) -> None:
        workspace = self._workspace
        first = old.strip().partition("\n")[0]
        path = path or next((each for each in self._likely() if first and first in self._text(each)), None)
        if path is None:
            raise RuleBroken("an edit names no file, and its old text was not found", "put the path above it")
        if old.strip() or workspace.path(path) in workspace.snapshot.paths():
            workspace.replace(path, old, new)
        else:
            workspace.write(path, new)

    def _code(self, block: Fenced, *, alone: bool) -> None:
        workspace, text = self._workspace, block.text
        first, _, rest = text.partition("\n")
        commented = self._named(first) if re.fullmatch(r"(#|//) *(\w+: *)?\S+", first) else None
        path = self._named(block.language) or commented or self._named(block.heading)
        text = rest if commented else text
        snippet = parse_snippet(text)
        if block.language in _NOT_A_FILE or not text.strip():
            return
        if path and path not in workspace.snapshot.paths():
            self._write_whole(path, text, block)
        elif path and not (path.endswith(".py") and parsed(path, self._text(path))):
            self._write_whole(path, text, block, alone=alone)
        elif snippet:
            sources = filter(
                None, (parsed(each, self._text(each)) for each in ([path] if path else self._likely()))
            )
            source = next((each for each in sources if path or overlap(each, snippet)), None)
            if source and is_whole_file(source, snippet):
                self._write_whole(source.path, text, block)
            elif source:
                lines = [suspect.line for suspect in self._suspects if suspect.path == source.path]
                merged = merge(source, snippet, lines)
                if merged != source.text:
                    # Merging drops a comment that stands in for code, so look for one first.
                    refuse_elision(_removed(source.text, merged), text, source.path)
                    workspace.write(source.path, merged)
        elif block.language.startswith("py") and re.search(r"^[ \t]*def ", text, re.MULTILINE):
            raise RuleBroken(
                "the code in the answer does not parse", "write the whole function in valid Python"
            )

    def _write_whole(self, path: str, text: str, block: Fenced, *, alone: bool = True) -> None:
        """`alone` is false if more blocks follow, which a fence inside this one would also look like."""
        ambiguous = not alone and "```" in self._text(path) and "```" not in text
        if not block.closed or ambiguous:
            raise RuleBroken(f"it is unclear where the text of {path} ends", "enclose it in a longer fence")
        if len(text) < len(self._text(path)) / 2:
            raise RuleBroken(f"the block is only part of {path}", "use SEARCH/REPLACE blocks")
        self._workspace.write(path, text)

    def _named(self, line: str) -> str | None:
        """The file that a line mentions, or the new one that it consists of."""
        words = [re.sub(r"^\./", "", word) for word in _PATH.findall(line[:1000])]
        paths = self._workspace.snapshot.paths()
        known = [
            path
            for word in words
            for path in (
                word,
                re.sub("^[ab]/", "", word),
                *(p for p in self._likely() if p.endswith(f"/{word}")),
            )
            if path in paths
        ]
        alone = len(words) == 1 and len(re.findall(r"\w+", line.replace(words[0], ""))) <= 2
        if alone and known:
            return known[0]
        if alone and ("/" in words[0] or words[0].endswith(_COMMON_SUFFIXES)):
            return re.sub("^b/", "", words[0])
        return next(filter(is_source, known), None)

    def _likely(self) -> list[str]:
        """Where an edit that names no file may belong."""
        paths = sorted(
            path for path in self._workspace.snapshot.paths() if path.endswith(".py") and is_source(path)
        )
        suspects = [suspect.path for suspect in self._suspects]
        return list(dict.fromkeys(suspects + (paths if len(paths) <= 50 else [])))

    def _text(self, path: str) -> str:
        try:
            return self._workspace.read(path)
        except BadInput:
            return ""


def _removed(old: str, new: str) -> str:
    kept = set(split_lines(new))
    return "".join(line for line in split_lines(old) if line not in kept)


def _hunks(diff: str) -> Iterator[tuple[str, str, str]]:
    """The path, old text and new text of each."""
    path, old, new = "", "", ""
    lines = split_lines(diff.rstrip("\n") + "\n")
    for line, following in zip(lines, [*lines[1:], ""], strict=True):
        header = line.startswith("--- ") and following.startswith("+++ ")
        if header or line.startswith(("@@", "diff ")):
            yield path, old, new
            path, old, new = following[4:].split("\t")[0].strip() if header else path, "", ""
        elif line.startswith(("-", "+", " ", "\n")) and not line.startswith(f"+++ {path or ' '}"):
            old += "" if line[0] == "+" else line[1:] or "\n"
            new += "" if line[0] == "-" else line[1:] or "\n"
    yield path, old, new
