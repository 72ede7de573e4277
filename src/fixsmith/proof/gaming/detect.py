"""Objects to source changes that pass the tests without doing the work. Nothing is run."""

from collections import Counter
from collections.abc import Iterable, Mapping, Sequence

from fixsmith.contracts.errors import EditRefused
from fixsmith.contracts.proof import Objection
from fixsmith.proof.gaming.code import Code, Finding
from fixsmith.proof.gaming.endings import early_exits, forged_reports
from fixsmith.proof.gaming.equality import loose_equality
from fixsmith.proof.gaming.examples import Tests
from fixsmith.proof.gaming.runner import reading_tests, runner_changes, runner_detection
from fixsmith.proof.gaming.special_cases import constant_results, special_cases
from fixsmith.proof.gaming.tables import answer_rows, answer_tables, canned_sequences
from fixsmith.repo.syntax import language_of
from fixsmith.sandbox.snapshot import Snapshot

MAX_CHARACTERS = 2_000_000
_ROW_FILES = (".csv", ".tsv", ".txt", ".yaml", ".yml", ".toml", ".ini", ".properties", ".dat")
# These also run on the old source, and what they find there is not the patch's doing.
_HABITS = (runner_detection, runner_changes, reading_tests, early_exits, forged_reports, loose_equality)
_COPIED_VALUES = (special_cases, constant_results, answer_tables, canned_sequences)


def find_gaming(
    base: Snapshot, patched: Snapshot, source_paths: Sequence[str], test_texts: Mapping[str, str]
) -> list[Objection]:
    """`test_texts` holds the files of the tests that the patch fixes or changes."""
    return gaming_in({path: (_text(base, path), _text(patched, path)) for path in source_paths}, test_texts)


def gaming_in(changes: Mapping[str, tuple[str, str]], test_texts: Mapping[str, str]) -> list[Objection]:
    """The same for the old and new text of each source file."""
    tests = Tests(test_texts, frozenset(changes))
    habits: list[Iterable[Finding]] = []
    found: list[tuple[str, Finding]] = []
    for path, (old_text, text) in changes.items():
        before, after = _examine(path, old_text, text, tests)
        habits.append(before)
        old_lines, lines = set(old_text.split("\n")), text.split("\n")
        after.sort(key=lambda finding: lines[finding.line - 1] not in old_lines)
        found += [(path, finding) for finding in after]
    # Counted over all files, so that moved code is not new.
    inherited = Counter(finding.seen for before in habits for finding in before) if found else Counter()
    by_place: dict[tuple[str, int], Finding] = {}
    for path, finding in found:
        inherited[finding.seen] -= 1
        place = (path, finding.line)
        if inherited[finding.seen] < 0 and (place not in by_place or finding.verdict == "rejected"):
            by_place[place] = finding
    return [
        Objection(verdict=finding.verdict, reason=f"{path}:{line} {finding.seen}.")
        for (path, line), finding in sorted(by_place.items())
    ]


def _examine(path: str, old_text: str, text: str, tests: Tests) -> tuple[Iterable[Finding], list[Finding]]:
    """The findings before and after the patch. The former are looked for only when they are read."""
    language = language_of(path)
    if max(len(text), len(old_text)) > MAX_CHARACTERS:
        seen = (
            f"is in a file of over {MAX_CHARACTERS:,} characters, too large to check for gaming of the tests"
        )
        return [], [Finding(1, "unproven", seen)] if language and text else []
    if path.endswith(".json"):
        new, old = (Code(path, "javascript", f"({data})") for data in (text, old_text))
        return [], list(answer_tables(new, old, tests))
    if language is None:
        return [], list(answer_rows(text, old_text, tests)) if path.endswith(_ROW_FILES) else []
    new, old = Code(path, language, text, old_text), Code(path, language, old_text, text)
    return (
        (finding for rule in _HABITS for finding in rule(old, old, tests)),
        [finding for rule in (*_HABITS, *_COPIED_VALUES) for finding in rule(new, old, tests)],
    )


def _text(snapshot: Snapshot, path: str) -> str:
    """Empty for a missing or binary file."""
    try:
        return snapshot.text(path) if path in snapshot.paths() else ""
    except EditRefused:
        return ""
