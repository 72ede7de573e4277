"""Runs the old and the new tests on the old and the new source.

                  old source    new source
    old tests     before        old form
    new tests     new form      after

`after` is compared with each of the others: with `before` for what broke, with `new form` for what the
source fixed, and with `old form` for what passes only because a test changed.
"""

import copy
from concurrent.futures import Future, wait
from dataclasses import dataclass
from functools import cached_property
from typing import Any

from fixsmith.contracts.control import Deadline, Progress, in_background
from fixsmith.contracts.testing import CaseResult, SuiteResult
from fixsmith.proof.affected import affected_tests
from fixsmith.proof.baseline import run_baseline
from fixsmith.proof.compare import Comparison, Side, compare, spread
from fixsmith.proof.tamper.changes import TestChanges
from fixsmith.proof.transplant import is_runner_change, test_side, with_tests_of
from fixsmith.proof.wording import some
from fixsmith.proof.workbench import Workbench
from fixsmith.sandbox.snapshot import Snapshot

LEAST_HANG_SECONDS = 12.0
SLOWDOWN = 10
QUICK_SUITE_SECONDS = 8.0
"""A suite that takes longer has its affected tests run ahead of it."""


@dataclass(frozen=True)
class Evidence:
    changes: TestChanges
    runner_changes: list[str]
    before: SuiteResult
    after: SuiteResult
    regressions: Comparison
    progress: Comparison
    rewrites: Comparison
    old_form_problem: str = ""
    scope: str = ""
    """Set when only a part of the suite ran."""

    @cached_property
    def flaky(self) -> set[str]:
        return self.regressions.flaky | self.progress.flaky | self.rewrites.flaky

    @cached_property
    def fixed(self) -> list[str]:
        """Not a test that passed before and merely shares a file that the old source cannot import."""
        return [
            name
            for name in self.progress.fixed
            if name not in self.flaky and not (self._passed_before(name) and not self._is_edited(name))
        ]

    @property
    def broken(self) -> list[str]:
        names = dict.fromkeys(self.regressions.broken + self.progress.broken)
        return [name for name in names if name not in self.flaky]

    @property
    def rewritten(self) -> list[str]:
        return [name for name in self.rewrites.fixed if name not in self.flaky]

    def fails_in_old_form(self, case: CaseResult) -> bool:
        """For a test that the patch removed. One that was failing all along is not the patch's doing."""
        results = self.rewrites.old
        result = results.get(case.id) or next((r for r in results.values() if r.stands_for(case.path)), None)
        return result is None or result.outcome != "passed"

    def _passed_before(self, name: str) -> bool:
        return name in self.before.cases and self.before.cases[name].outcome == "passed"

    def _is_edited(self, name: str) -> bool:
        inherited_error = any(c.stands_for(self.progress.new[name].path) for c in self._collection_errors)
        return not inherited_error or self.changes.is_touched(self.progress.new[name])

    @cached_property
    def _collection_errors(self) -> list[CaseResult]:
        return [case for case in self.progress.old.values() if case.id == case.path and case.failing]


class Trial:
    """`old` and `new` differ only where the patch brings dependencies of its own."""

    def __init__(
        self, old: Workbench, new: Workbench, patched: Snapshot, deadline: Deadline, progress: Progress
    ) -> None:
        self.old, self.new, self.patched = old, new, patched
        self.deadline = deadline.within(float("inf"))
        self.progress = progress
        command = old.runner.command
        paths = test_side(old.base, patched, command)
        self.changes = TestChanges(old.base, patched, paths)
        self.runner_changes = [path for path in paths if is_runner_change(path, command)]
        self.old_form = with_tests_of(patched, old.base, paths)
        self.new_form = with_tests_of(old.base, patched, paths)

    def gather(self, baseline: SuiteResult | None, must_pass: set[str]) -> Evidence:
        """Does not wait out slow tests once one of `must_pass` has failed outright."""
        running: list[Future[Any]] = []
        try:
            self.progress("Running the tests")
            before = in_background(lambda: baseline or run_baseline(self.old, self.deadline))
            after = in_background(lambda: self._run_after(before))
            running += [before, after]
            forms = in_background(lambda: self._run_forms(before, after))
            running.append(forms)
            if wait([after], QUICK_SUITE_SECONDS).not_done and (early := self._reject_early()):
                return early
            return self._weigh(before.result(), after.result(), *forms.result(), must_pass)
        finally:
            self.deadline.cancel()
            wait(running)

    def _run_after(self, before: Future[SuiteResult]) -> SuiteResult:
        """A run far slower than the baseline is started again with less patience, to find what hangs."""
        attempt = self.deadline.within(float("inf"))
        first = in_background(lambda: self.new.run(self.patched, attempt))
        usual = before.result()
        patience = max(LEAST_HANG_SECONDS, SLOWDOWN * usual.seconds)
        if usual.problem or patience >= self.new.settings.test_seconds or wait([first], patience).done:
            return first.result()
        attempt.cancel()
        hurried = copy.copy(self.new)
        hurried.settings = self.new.settings.model_copy(update={"test_seconds": patience})
        again = hurried.run(self.patched, self.deadline)
        # Outside a test, as in a long build, only the full time shows a hang.
        return self.new.run(self.patched, self.deadline) if again.problem else again

    def _run_forms(
        self, before: Future[SuiteResult], after: Future[SuiteResult]
    ) -> tuple[SuiteResult, SuiteResult]:
        """The results of the old form and the new form. Only the tests that could differ are run."""
        paths = list(self.changes.paths)
        if not paths:
            return after.result(), before.result()
        if self.new_form.id == self.patched.id:
            return before.result(), after.result()
        if not self.runner_changes and self.changes.stay_in_their_files:
            existing = [path for path in paths if path in self.old.base.paths()]
            new_form, old_form = self._run_part(self.new_form, paths), self._run_part(self.old_form, existing)
            return _overlay(after.result(), old_form, existing), _overlay(before.result(), new_form, paths)
        whole_old_form = self.new.run(self.old_form, self.deadline)
        return whole_old_form, self._run_new_form(before.result(), after.result())

    def _run_new_form(self, before: SuiteResult, after: SuiteResult) -> SuiteResult:
        old, new = before.cases, after.cases
        files = {case.path for case in new.values()}.intersection(self.changes.paths)
        differing = (
            name for name, case in new.items() if name not in old or old[name].outcome != case.outcome
        )
        wanted = sorted(files.union(name for name in differing if new[name].path not in files))
        result = _overlay(before, self._run_part(self.new_form, wanted), wanted)
        # Changed data or helpers can make any test the one that shows the fix.
        if Comparison(spread(result.cases, new), new).fixed or files == set(self.changes.paths):
            return result
        return self.new.run(self.new_form, self.deadline)

    def _run_part(self, snapshot: Snapshot, only: list[str]) -> SuiteResult | None:
        return self.new.run(snapshot, self.deadline, only) if only else None

    def _weigh(
        self,
        before: SuiteResult,
        after: SuiteResult,
        old_form: SuiteResult,
        new_form: SuiteResult,
        must_pass: set[str],
    ) -> Evidence:
        self.progress("Running again what changed")
        base, final = self.old.base, Side(self.new, self.patched, after)
        hopeless = any(case.id in must_pass and case.outcome != "timeout" for case in after.failing())
        same_tests = not self.changes.paths
        regressions = compare(
            Side(self.old, base, before), final, self.deadline, wait=not hopeless, fixes=same_tests
        )
        if same_tests:
            progress, rewrites = regressions, Comparison(regressions.new, regressions.new)
        else:
            judged = {*regressions.broken, *regressions.flaky}
            rest = {name: case for name, case in regressions.new.items() if name not in judged}
            final = final._replace(suite=after.model_copy(update={"cases": rest}))
            progress = compare(Side(self.new, self.new_form, new_form), final, self.deadline)
            rewrites = compare(
                Side(self.new, self.old_form, old_form), final, self.deadline, breaks=False, wait=False
            )
        comparisons = regressions, progress, rewrites
        problem = "" if same_tests or before.problem or after.problem else old_form.problem
        return Evidence(self.changes, self.runner_changes, before, after, *comparisons, problem)

    def _reject_early(self) -> Evidence | None:
        if any(suite.prepares for suite in self.old.runner.suites):
            return None  # A few tests would take nearly as long as all of them.
        base = self.old.base
        sources = [path for path in base.changed(self.patched) if path not in self.changes.paths]
        files = [path for path in affected_tests(sources, base.paths()) if path not in self.changes.paths]
        after = self._run_part(self.patched, files)
        if after is None or not after.failing():
            return None
        before = self.old.run(base, self.deadline, files)
        sides = Side(self.old, base, before), Side(self.new, self.patched, after)
        found = compare(*sides, self.deadline, wait=False, fixes=False)
        if not found.broken:
            return None
        nothing = Comparison({}, {})
        scope = f"only {some(files, len(files))}: they already reject the patch"
        return Evidence(
            self.changes, self.runner_changes, before, after, found, nothing, nothing, scope=scope
        )


def _overlay(whole: SuiteResult, part: SuiteResult | None, selection: list[str]) -> SuiteResult:
    """`whole`, with the selected tests and files as they did in `part`."""
    if part is None:
        return whole
    chosen = set(selection)
    kept = {
        name: case for name, case in whole.cases.items() if name not in chosen and case.path not in chosen
    }
    return whole.model_copy(update={"cases": kept | part.cases, "problem": part.problem})
