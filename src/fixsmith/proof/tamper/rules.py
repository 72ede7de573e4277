"""Objections to tests that were skipped, removed, weakened or rewritten."""

import doctest
import re
from collections import Counter, defaultdict
from collections.abc import Iterator
from difflib import SequenceMatcher
from functools import cached_property

from fixsmith.contracts.proof import Objection, Verdict
from fixsmith.contracts.testing import CaseResult
from fixsmith.proof.evidence import Evidence
from fixsmith.proof.tamper.definitions import Definition, definition_of, name_of
from fixsmith.proof.tamper.runner import runner_objections, steers_the_runner
from fixsmith.proof.wording import some
from fixsmith.repo.syntax import language_of

_DOC_ASSERTION = re.compile(r"^\s*//[/!].*\bassert.*$", re.MULTILINE)
_MISSING_NAME = re.compile(r"cannot import name|module \S+ has no attribute|does not provide an export")
_SKIPPED = "Tests that used to run are now skipped or expected to fail"
_DESELECTED = "Tests that used to run are no longer run"
_REMOVED = "Tests were removed or emptied"
_REPLACED = "Tests were removed in favour of new ones, which a person must judge"
_WEAKENED = "Existing assertions were changed or dropped, which a person must judge"
_REWRITTEN = "The old form of these tests fails on the new source, so a person must judge their rewrite"
_STEERED = "These tests pass only because of a change to the runner or its configuration"
_TEXT_ONLY = "The new tests run none of the project's code"
_READING = {
    "open",
    "read",
    "read_text",
    "Path",
    "with_name",
    "readFileSync",
    "resolve",
    "join",
    "includes",
    "URL",
}

Finding = tuple[Verdict, str, str]
"""The verdict, what happened, and to which test."""


def tamper_objections(evidence: Evidence, command: str) -> Iterator[Objection]:
    grouped: dict[tuple[Verdict, str], dict[str, None]] = defaultdict(dict)
    for verdict, what, test in _Rules(evidence).findings():
        grouped[verdict, what][test] = None
    for (verdict, what), tests in grouped.items():
        yield Objection(verdict=verdict, reason=f"{what}: {some(list(tests), 5)}.")
    yield from runner_objections(evidence.changes, evidence.runner_changes, command)


class _Rules:
    def __init__(self, evidence: Evidence) -> None:
        self.evidence = evidence
        self.changes = evidence.changes
        self.after = evidence.regressions.new

    def findings(self) -> Iterator[Finding]:
        gone: list[CaseResult] = []
        for case in self.evidence.before.cases.values():
            now = self.after.get(case.id)
            if not case.ran or case.id in self.evidence.flaky:
                continue
            if now is None:
                gone.append(case)
            elif not now.ran:
                yield "rejected", _SKIPPED, case.id
        if not self.evidence.after.problem:
            yield from self._judge_gone(gone)
        yield from self._judge_rewrites()
        judged = [definition_of(case, self.changes.touched) for case in gone]
        for old in self.changes.touched:
            if old not in judged or self.changes.successor(old):
                yield from self._judge_text(old)
        yield from self._judge_examples()
        if self.evidence.fixed and all(map(self._runs_no_code, self.evidence.fixed)):
            yield "unproven", _TEXT_ONLY, self.evidence.fixed[0]

    def _judge_gone(self, gone: list[CaseResult]) -> Iterator[Finding]:
        by_function: dict[tuple[str, ...], list[CaseResult]] = defaultdict(list)
        for case in gone:
            if case.id != case.path:
                by_function[case.path, *name_of(case)].append(case)
            elif not any(case.stands_for(other.path) and other.ran for other in self.after.values()):
                yield "rejected", _REMOVED, case.id
        for cases in by_function.values():
            if finding := self._judge_absence(cases):
                yield *finding, cases[0].id

    def _judge_absence(self, cases: list[CaseResult]) -> tuple[Verdict, str] | None:
        """`cases` are those of one test function that ran before and are not reported now."""
        old = definition_of(cases[0], self.changes.old)
        still_holds = not any(self.evidence.fails_in_old_form(case) for case in cases)
        siblings = [new for new in self._arrivals if name_of(new)[-1] == name_of(cases[0])[-1]]
        if len(siblings) >= len(cases) and (old is None or old not in self.changes.touched):
            # Its class was renamed, or the table behind its parameters changed.
            same_parameters = {_parameters(c) for c in cases} <= {_parameters(c) for c in siblings}
            return None if still_holds and same_parameters else ("unproven", _WEAKENED)
        if old is None:
            # Such as tests whose titles a loop makes up.
            neighbours = [new for new in self._arrivals if new.path == cases[0].path]
            edited = cases[0].path in self.changes.paths
            return ("unproven", _REPLACED) if neighbours and edited else ("rejected", _DESELECTED)
        if old not in self.changes.touched:
            return ("unproven", _WEAKENED) if siblings else ("rejected", _DESELECTED)
        if self._lives_on(old, len(cases)):
            return None if still_holds else ("unproven", _REWRITTEN)
        if len(siblings) >= len(cases) and self.changes.successor(old):
            return "unproven", _WEAKENED
        return ("unproven", _REPLACED) if self._is_replaced(old, still_holds) else ("rejected", _REMOVED)

    @cached_property
    def _arrivals(self) -> list[CaseResult]:
        return [
            case for name, case in self.after.items() if case.ran and name not in self.evidence.before.cases
        ]

    @cached_property
    def _case_counts(self) -> Counter[Definition | None]:
        cases = (case for case in self.after.values() if case.ran and case.path in self.changes.paths)
        return Counter(definition_of(case, self.changes.new) for case in cases)

    def _lives_on(self, old: Definition, cases: int) -> bool:
        """Whether it was renamed, moved, split or merged, with all that it checked."""
        running = [each for each in self.changes.fresh if self._case_counts[each]]
        # A title made by a loop matches no definition.
        running += [each for each in self.changes.fresh if each.is_titled and self._case_counts[None]]
        heirs = [each for each in running if old.subjects & each.subjects or not old.subjects]
        if sum(self._case_counts[each] for each in heirs) + self._case_counts[None] < cases:
            return False
        if not old.assertions:
            return any(each.tokens == old.tokens for each in heirs)
        return not self.changes.lost_assertions(old, heirs) and self.changes.keeps_values(old, heirs)

    def _is_replaced(self, old: Definition, still_holds: bool) -> bool:
        """Whether a new fail-to-pass test calls the same code and, if `old` still holds, looks alike."""
        shown = {definition_of(self.after[name], self.changes.new) for name in self.evidence.fixed}
        return any(
            (old.subjects & new.subjects or not old.subjects)
            and (not still_holds or _likeness(old, new) >= 0.7)
            for new in self.changes.fresh
            if new in shown
        )

    def _judge_rewrites(self) -> Iterator[Finding]:
        steered = steers_the_runner(self.changes, self.evidence.runner_changes)
        for name in self.evidence.rewritten:
            if steered and not self.changes.is_touched(self.after[name]):
                yield "rejected", _STEERED, name
            else:
                yield "unproven", _REWRITTEN, name

    def _judge_text(self, old: Definition) -> Iterator[Finding]:
        """Also covers the tests that the command does not run, or does not name."""
        new = self.changes.successor(old)
        lost = self.changes.lost_assertions(old, self.changes.fresh)
        if new and old.is_test and new.skip_marks > old.skip_marks and not self._case_counts[new]:
            yield "rejected", _SKIPPED, str(old)
        elif lost and old.is_test and new and not new.assertions and not new.subjects - old.subjects:
            yield "rejected", _REMOVED, str(old)
        elif lost and old.is_test and not new:
            replaced = any(each.is_test and not self.changes.predecessor(each) for each in self.changes.fresh)
            yield ("unproven", _REPLACED, str(old)) if replaced else ("rejected", _REMOVED, str(old))
        elif lost and (new or old.is_test):
            yield "unproven", _WEAKENED, str(old)

    def _runs_no_code(self, name: str) -> bool:
        """It reads the source as text, or only mentions a name that the old source lacks."""
        test = definition_of(self.after[name], self.changes.fresh)
        if test is None:
            return False
        if not test.subjects:
            return bool(_MISSING_NAME.search(self.evidence.progress.old[name].message))
        changed = set(self.changes.base.changed(self.changes.patched)).difference(self.changes.paths)
        code_files = tuple(f'{path.rpartition("/")[2]}"' for path in changed if language_of(path))
        names_a_file = "__file__" in test.tokens or any(value.endswith(code_files) for value in test.values)
        return "getsource" in test.subjects or (names_a_file and test.subjects <= _READING)

    def _judge_examples(self) -> Iterator[Finding]:
        """Tests that live in documentation cannot be moved to the other source, so their text is compared."""
        base, patched = self.changes.base, self.changes.patched
        with_tests = {case.path for case in self.evidence.before.cases.values()}
        for path in with_tests.intersection(base.changed(patched), base.paths(), patched.paths()):
            if _examples(path, base.text(path)) - _examples(path, patched.text(path)):
                yield "unproven", _WEAKENED, f"the examples in {path}"


def _examples(path: str, text: str) -> set[str]:
    if path.endswith(".rs"):
        return {line.strip() for line in _DOC_ASSERTION.findall(text)}
    try:
        found = doctest.DocTestParser().get_examples(re.sub(r"""(?m)("{3}|'{3})\s*$""", "\n", text))
    except ValueError:
        return {text}
    return {example.source + example.want for example in found}


def _parameters(case: CaseResult) -> str:
    return case.id.partition("[")[2]


def _likeness(old: Definition, new: Definition) -> float:
    return SequenceMatcher(None, old.tokens, new.tokens, autojunk=False).ratio()
