"""Search-and-replace edits as models write them, with refusals that tell a model how to try again."""

import re
from collections import Counter
from difflib import SequenceMatcher, get_close_matches
from math import gcd

from fixsmith.contracts.errors import EditRefused
from fixsmith.repo.textfile import split_lines, unify_line_ends

MAX_LINES_SHOWN = 12

_ENDS_BLOCK = re.compile(r"\s*([])}]|(else|elif|except|finally)\b)")
_COMMENT = re.compile(r"(?:^|\s)(?:#|//|\{?/\*|<!--|--\s)\s*(.*?)\s*(?:\*/\}?|-->)?$")
_READ_OF_A_LINE = 400
"""The pattern above takes time by the square of a line's length."""
_PLACEHOLDER = re.compile(
    r"""(?ix) ^\W*(\.\.\.|…)\W*$
    | ^\W*(\.\.\.|…).*\b(rest|existing|remaining|other|previous|original|same|unchanged|more|code|omitted)\b
    | ^\W*(keep\ )?(the\ )?(rest\ of\ (the\ )?|(existing|remaining|previous|original|other)\ )(\w+\ )?
        (code|implementation|logic|methods?|functions?|class|file|body|imports|tests|content)
        (\W*$|.*\b(here|unchanged|same|before|omitted)\W*$)
    | \b(code|implementation|logic|methods?|functions?|class|file|body|rest|else)
        \ (remains?|stays?)\ (the\ same|unchanged)\W*$
    | \bfor\ brevity\b
    | ^\W*(same\ as\ before|as\ before|unchanged|no\ changes?(\ here)?|omitted|snip)\W*$
    | \b(code|implementation|body)\ (goes\ here|omitted|unchanged)\W*$"""
)


def replace_text(text: str, old: str, new: str, path: str) -> str:
    """Replaces the one exact match of `old`, or else the one apart from indentation and trailing space."""
    old, new = unify_line_ends(old), unify_line_ends(new)
    if not old.strip() and text != old:
        raise EditRefused(f"The text to replace in {path} is blank. Quote the lines next to the change.")
    starts = [match.start() for match in re.finditer(f"(?={re.escape(old)})", text)]
    if len(starts) > 1:
        raise _ambiguous(path, [text.count("\n", 0, start) + 1 for start in starts])
    if starts and not _lacks_indentation(text, starts[0], old, new):
        return text[: starts[0]] + new + text[starts[0] + len(old) :]

    lines, old_lines, new_lines = split_lines(text), split_lines(old), split_lines(new)
    for end in (0, -1):
        while not old_lines[end].strip():
            old_lines.pop(end)
            if new_lines and not new_lines[end].strip():
                new_lines.pop(end)
    bare, wanted = [line.strip() for line in lines], [line.strip() for line in old_lines]
    found = [
        at for at, line in enumerate(bare) if line == wanted[0] and bare[at : at + len(wanted)] == wanted
    ]
    if not found:
        raise _absent(path, lines, wanted)
    if len(found) > 1:
        raise _ambiguous(path, [at + 1 for at in found])
    start, end = found[0], found[0] + len(wanted)
    replacement = "".join(_reindent(new_lines, old_lines, lines[start:end], lines, path))
    if not lines[end - 1].endswith("\n"):
        replacement = replacement.removesuffix("\n")
    return "".join([*lines[:start], replacement, *lines[end:]])


def refuse_elision(old: str, new: str, path: str) -> None:
    """Refuses an edit that removes code and adds a placeholder such as `# ... existing code ...`."""
    before, after = (Counter(filter(None, map(str.strip, split_lines(text)))) for text in (old, new))
    if all(_COMMENT.match(line[:_READ_OF_A_LINE]) for line in before - after):
        return
    for line in after - before:
        comment = _COMMENT.search(line[:_READ_OF_A_LINE])
        says_so = comment and _PLACEHOLDER.search(comment[1]) and comment[0].strip() not in old
        # A bare `...` is valid Python, but in place of several lines it stands for them.
        is_bare = line in ("...", "…") and (before - after).total() > 1 and not path.endswith(".pyi")
        if says_so or is_bare:
            raise EditRefused(
                f"The edit to {path} puts {line!r} in place of code. Write the code out in full."
            )


def _lacks_indentation(text: str, start: int, old: str, new: str) -> bool:
    """Whether a match starts inside a line's indentation, and the replacement's lines are short of it too."""
    skipped = text[text.rfind("\n", 0, start) + 1 : start]
    covers_lines = old.endswith("\n") or not text[start + len(old) :].partition("\n")[0].strip()
    if not skipped or skipped.strip() or not covers_lines or "\n" in old.strip():
        return False
    if not new.strip():
        return old.endswith("\n")
    # A second line at the file's own depth shows that only the first line's indentation was left off.
    first, second, *_ = [*split_lines(new), ""]
    if not second.strip() or _ENDS_BLOCK.match(second):
        return False
    if first.rstrip().endswith((":", "(", "[", "{")):
        return _width(second) <= _width(skipped + old)
    return _width(second) == _width(first)


def _indent(line: str) -> str:
    return line[: len(line) - len(line.lstrip(" \t"))]


def _width(line: str) -> int:
    return len(_indent(line).expandtabs(4))


def _step(lines: list[str]) -> int:
    """The commonest growth in indentation from one line to the next, or 0."""
    widths = [_width(line) for line in lines if line.strip()]
    steps = Counter(
        widths[at] - widths[at - 1] for at in range(1, len(widths)) if widths[at] > widths[at - 1]
    )
    return steps.most_common(1)[0][0] if steps else 0


def _reindent(new: list[str], old: list[str], matched: list[str], file: list[str], path: str) -> list[str]:
    pairs = [(quoted, real) for quoted, real in zip(old, matched, strict=True) if real.strip()]
    first_as_quoted = _width(pairs[0][0])
    levels: dict[int, str] = {}
    # Models often leave off the indentation of just the first line, so that line does not define a level.
    for quoted, real in pairs[1:]:
        if levels.setdefault(_width(quoted), _indent(real)) != _indent(real) and new:
            raise EditRefused(f"The text to replace is nested differently in {path}. Copy its indentation.")
    levels.setdefault(first_as_quoted, _indent(pairs[0][1]))
    tabs = Counter(line[0] for line in matched if line[0] in " \t" and line.strip()) or Counter(
        line[0] for line in file if line[0] in " \t" and line.strip()
    )
    uses_tabs = tabs["\t"] > tabs[" "]
    given_step = _step(old) or _step(new) or gcd(*map(_width, filter(str.strip, new))) or 4
    file_step = _step(matched) if _step(old) and _step(matched) else _step(file) or given_step

    def indentation(width: int) -> str:
        if width in levels:
            return levels[width]
        anchor = max((level for level in levels if level < width), default=min(levels))
        depth, alignment = divmod(width - anchor, given_step)
        columns = max(0, _width(levels[anchor]) + depth * file_step + alignment)
        return "\t" * (columns // 4) + " " * (columns % 4) if uses_tabs else " " * columns

    # Lines that the edit only repeats keep their trailing space.
    originals = {(_indent(line), line.strip()): line.removesuffix("\n") for line in matched}
    result = []
    for number, line in enumerate(new):
        starts_alike = number == 0 and _width(line) == first_as_quoted
        indent = _indent(pairs[0][1]) if starts_alike else indentation(_width(line))
        fresh = indent + line.lstrip(" \t").removesuffix("\n") if line.strip() else ""
        result.append(originals.get((indent, line.strip()), fresh) + "\n")
    return result


def _ambiguous(path: str, numbers: list[int]) -> EditRefused:
    shown = ", ".join(map(str, numbers[:MAX_LINES_SHOWN]))
    return EditRefused(
        f"The text to replace occurs {len(numbers)} times in {path}, at lines {shown}. "
        "Include more of the lines around the one you mean."
    )


def _absent(path: str, lines: list[str], wanted: list[str]) -> EditRefused:
    bare = [line.strip()[:200] for line in lines]
    distinct = set(bare)
    offsets = {line[:200]: offset for offset, line in enumerate(wanted) if line}
    anchors = {
        close: offsets[line]
        for line in sorted(offsets, key=len, reverse=True)[:3]
        for close in get_close_matches(line, distinct, n=2, cutoff=0.5)
    }
    starts = [max(0, at - anchors[line]) for at, line in enumerate(bare) if line in anchors][:50]
    if not starts:
        return EditRefused(
            f"The text to replace is not in {path}, nor is anything like it. Read the file again."
        )
    size = min(len(wanted), MAX_LINES_SHOWN)
    quoted = "\n".join(wanted[:size])[:2000]
    start = max(starts, key=lambda at: SequenceMatcher(None, "\n".join(bare[at : at + size]), quoted).ratio())
    # In a long quotation, show the part where it first goes wrong.
    agreeing = next((n for n, line in enumerate(wanted) if bare[start + n : start + n + 1] != [line]), 0)
    start += max(0, agreeing - size + 2) if len(wanted) > size else 0
    closest = "".join(line[:200].removesuffix("\n") + "\n" for line in lines[start : start + size])
    return EditRefused(
        f"The text to replace is not in {path}. Copy it exactly. "
        f"The closest is at line {start + 1}:\n{closest}"
    )
