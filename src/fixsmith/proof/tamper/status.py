"""Finds the steps of a test command whose failure a patch has made harmless, as with `|| true`."""

import re
from collections.abc import Iterator

from fixsmith.contracts.source import SourceTree
from fixsmith.proof.runners.commands import Step, reached_texts, steps

# A project's CI may use these even where Fixsmith starts the runner directly.
_USUAL_COMMANDS = ("npm test", "make test", "make check")
_SUCCEEDS = re.compile(r"(\S*/)?(true|:|exit 0|(echo|printf|cat)( .*)?)")
_STOPS_ON_FAILURE = re.compile(r"\bset -\w*e|\berrexit\b|^#!.* -\w*e")
_HOUSEKEEPING = re.compile(r"(rm|rmdir|rimraf|mkdir|cp|mv|ln|touch|find|git|docker|p?kill|echo|cd|set)\b")


def silenced_steps(base: SourceTree, patched: SourceTree, command: str) -> list[str]:
    commands = [command, *_USUAL_COMMANDS]
    old, new = (
        [step for each in commands for text in reached_texts(tree, each) for step in _fates(text)]
        for tree in (base, patched)
    )
    heeded = {_kind(words) for words, ignored in old if not ignored}
    known = [words for words, ignored in old if ignored]
    found = (words for words, ignored in new if ignored and words not in known and _kind(words) in heeded)
    return [line for line in dict.fromkeys(map(" ".join, found)) if not _HOUSEKEEPING.match(line)]


def _kind(words: list[str]) -> tuple[str, ...]:
    """What stays the same when a step's options change."""
    is_launcher = re.fullmatch(r"npm|pnpm|yarn|make|python[\d.]*|go|cargo", words[0])
    names = [word for word in words if not word.startswith("-") and word != "run"]
    return tuple(names[: 2 if is_launcher else 1])


def _fates(text: str) -> Iterator[tuple[list[str], bool]]:
    """Each command of a piece of shell, and whether its failure is lost."""
    found = list(steps(text))
    for index, step in enumerate(found):
        yield step.words, _is_ignored(found[index:], text)


def _is_ignored(rest: list[Step], text: str) -> bool:
    chain = next((index for index, step in enumerate(rest) if step.then != "&&"), len(rest) - 1)
    then, later = rest[chain].then, [" ".join(step.words) for step in rest[chain + 1 :]]
    if then == "&":
        return not any(line.startswith("wait") for line in later)
    if not later or not _SUCCEEDS.fullmatch(later[0]) or "$?" in text:
        return False
    if then == "||":
        return rest[chain + 1].then != "&&"
    if then == "|":
        return "pipefail" not in text
    # Each line of a recipe has a shell of its own, so a closing message there hides nothing.
    closes = all(map(_SUCCEEDS.fullmatch, later)) and (then == ";" or "exit 0" in later)
    return closes and not _STOPS_ON_FAILURE.search(text)
