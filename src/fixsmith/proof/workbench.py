"""Runs a project's tests cold: a fresh copy, a fresh process, inside the sandbox."""

import copy
import re
import time
from collections.abc import Callable, Sequence
from pathlib import Path

from fixsmith.config.loading import read_project_settings
from fixsmith.config.settings import ProjectSettings, UserSettings
from fixsmith.contracts.control import Deadline
from fixsmith.contracts.errors import BudgetSpent
from fixsmith.contracts.testing import CaseResult, SuiteResult
from fixsmith.proof.output import last_error_line
from fixsmith.proof.runners.base import Launch, Request
from fixsmith.proof.runners.discover import find_runner
from fixsmith.proof.runners.start import Plan, Start, start
from fixsmith.proof.runners.suite import Suite
from fixsmith.repo.secrets import Redactor, secret_values
from fixsmith.sandbox.isolation import Sandbox
from fixsmith.sandbox.snapshot import Snapshot

SMALL_SUITE = 300
MAX_RESTARTS = 20
OUTPUT_TAIL = 4000
CANNOT_START = (126, 127)


class Workbench:
    def __init__(
        self,
        base: Snapshot,
        sandbox: Sandbox,
        settings: ProjectSettings,
        redact: Callable[[str], str] = str,
        tests_from: Snapshot | None = None,
    ) -> None:
        """`tests_from` is searched for tests as well, since a patch may bring a project's first."""
        self.redact = redact
        self.base = base
        self.sandbox = sandbox
        self.settings = settings
        self.runner = find_runner([base, tests_from] if tests_from else [base], settings, sandbox.environment)
        self.not_run = self.runner.not_run
        """The project's suites that are left out, each with the reason."""

    def starting_from(self, snapshot: Snapshot) -> "Workbench":
        """The same runner and sandbox, for trying edits on top of a patch."""
        bench = copy.copy(self)
        bench.base = snapshot
        return bench

    def pytest_launch(self, scratch: Path, only: Sequence[str] | None, copy: Path | None = None) -> Launch:
        """How to start the project's tests in `copy`, for a caller that adds a plugin of its own."""
        request = Request(self.base, scratch, self.sandbox.workdir(copy or self.base.root), only)
        return self.runner.suites[0].launch(request, self.sandbox.environment.path_entries)

    def run(
        self,
        snapshot: Snapshot,
        deadline: Deadline,
        only: Sequence[str] | None = None,
        *,
        patience: float | None = None,
        total: float | None = None,
    ) -> SuiteResult:
        """Runs the suites, starting a runner again after a test that crashes or stalls it.

        Busy loops are cut short early, so a `timeout` is provisional. With `patience`, each test gets that
        many seconds instead, and the run ends at the first one that needs more. A run that takes more than
        `total` seconds is ended, with a `problem`.
        """
        started = time.monotonic()
        allowed = deadline.within(total or float("inf"))
        parts = []
        for suite in self.runner.suites:
            if not only or len(self.runner.suites) == 1 or suite.may_hold(only):
                plan = Plan(
                    snapshot, only, self.settings.test_seconds, patience, 0 if patience else SMALL_SUITE
                )
                parts.append(self._run_suite(suite, plan, allowed, deadline))
        return SuiteResult(
            cases={name: self._redacted(case) for part in parts for name, case in part.cases.items()},
            seconds=time.monotonic() - started,
            problem=self.redact("; ".join(part.problem for part in parts if part.problem)),
            output=self.redact("\n".join(part.output for part in parts)),
            exit_code=next((part.exit_code for part in parts if part.exit_code), 0),
            coarse=any(part.coarse for part in parts),
            foreign_modules=tuple(path for part in parts for path in part.foreign_modules),
        )

    def _run_suite(self, suite: Suite, plan: Plan, allowed: Deadline, deadline: Deadline) -> SuiteResult:
        cases: dict[str, CaseResult] = {}
        foreign: list[str] = []
        for _ in range(MAX_RESTARTS):
            done = start(suite, plan, self.base, self.sandbox, allowed)
            overran = done.finished.timed_out and not done.stalled_for
            if overran and deadline.expired:
                raise BudgetSpent(
                    "Time ran out while the tests were running. "
                    "Allow more with --max-seconds, or name fewer tests with --test."
                )
            suite.seen = list(dict.fromkeys(suite.seen + done.report.runners))
            stuck = done.report.fatal | ({} if overran else _stuck_cases(done))
            news = stuck.keys() - cases.keys()
            cases = done.report.cases | stuck | cases
            foreign += done.report.foreign_modules
            gave_up_waiting = bool(stuck and done.stalled_for and plan.patience)
            if not news or overran or gave_up_waiting:
                break
            plan.skip, plan.stuck = list(cases), [*plan.stuck, *news]
            if done.stalled_for:
                plan.impatient_up_to = 2**31
        if coarse := not overran and _gave_only_a_status(suite, done):
            cases = {suite.command: _whole_command(suite, done)}
        problem = "" if coarse or gave_up_waiting else self._problem(suite, done)
        if not problem and not coarse and plan.only is None:
            self._note_unreached(suite, done)
        return SuiteResult(
            cases=cases,
            seconds=done.finished.seconds,
            problem=problem,
            output=done.finished.output[-OUTPUT_TAIL:],
            exit_code=done.finished.exit_code,
            coarse=coarse,
            foreign_modules=tuple(_twins(foreign, plan.snapshot)),
        )

    def _note_unreached(self, suite: Suite, done: Start) -> None:
        for runner in suite.expected if len(suite.expected) > 1 else ():
            note = f"{runner} in `{suite.command}`: the command ended before it, in at least one run"
            if runner not in done.report.runners and note not in self.not_run:
                self.not_run.append(note)

    def _redacted(self, case: CaseResult) -> CaseResult:
        if not case.message and not case.output:
            return case
        return case.model_copy(
            update={"message": self.redact(case.message), "output": self.redact(case.output)}
        )

    def _problem(self, suite: Suite, done: Start) -> str:
        report, finished = done.report, done.finished
        if finished.timed_out and not done.stalled_for:
            where = "".join(f" in {name}" for name in list(report.running)[-1:])
            return f"`{suite.command}` hung{where}: it was ended after {finished.seconds:.0f} s"
        # These runners give no sign of their own that they got through.
        unexplained = (
            finished.exit_code != 0
            and report.runners[-1:] in (["junit"], ["go test"], ["cargo test"])
            and not any(case.failing for case in report.cases.values())
        )
        if report.ended and not report.running and not unexplained:
            return ""
        if done.stalled_for:
            return f"`{suite.command}` hung outside any test, silent for {done.stalled_for:g} s"
        what = "stopped before the end of the tests" if report.runners else "ran no tests"
        cause = self.sandbox.explain(finished.output) or last_error_line(finished.output)
        return f"`{suite.command}` {what} (exit status {finished.exit_code}): {cause.rstrip('.')}"


def open_workbench(
    base: Snapshot, settings: UserSettings, test: str | None, tests_from: Snapshot | None = None
) -> Workbench:
    project = read_project_settings(base, test)
    sandbox = Sandbox.open(base.root, settings.sandbox)
    return Workbench(base, sandbox, project, Redactor(secret_values(base.root)), tests_from=tests_from)


def _gave_only_a_status(suite: Suite, done: Start) -> bool:
    """Never true of a command that is known to report each test: it must have ended early."""
    return not (suite.expected or suite.seen or done.finished.exit_code in CANNOT_START) and not re.search(
        r"(?m)^make.*\] Error 12[67]$", done.finished.output[-OUTPUT_TAIL:]
    )


def _whole_command(suite: Suite, done: Start) -> CaseResult:
    finished = done.finished
    case = CaseResult(id=suite.command, outcome="passed", seconds=finished.seconds)
    if done.stalled_for:
        return case.model_copy(update=_timeout(done))
    if finished.exit_code == 0:
        return case
    message = f"exit status {finished.exit_code}: {last_error_line(finished.output)}"
    return case.model_copy(
        update={"outcome": "failed", "message": message, "output": finished.output[-OUTPUT_TAIL:]}
    )


def _timeout(done: Start) -> dict[str, object]:
    limit = done.stalled_for
    return {"outcome": "timeout", "seconds": limit, "message": f"did not finish in {limit:g} s"}


def _stuck_cases(done: Start) -> dict[str, CaseResult]:
    """The tests that were running when the runner died or stalled."""
    death = {
        "message": f"the test process ended during this test (exit status {done.finished.exit_code})",
        "output": done.finished.output[-OUTPUT_TAIL:],
    }
    update = _timeout(done) if done.stalled_for else death
    return {name: case.model_copy(update=update) for name, case in done.report.running.items()}


def _twins(foreign_modules: list[str], snapshot: Snapshot) -> list[str]:
    """The project's files for which a module of the same name was imported from elsewhere."""
    modules = set(foreign_modules)
    names = {module.rpartition("/")[2] for module in modules}
    paths = snapshot.paths()
    twins = []
    for path in (path for path in paths if path.rpartition("/")[2] in names):
        parts = path.split("/")
        start = len(parts) - 1
        while start > 0 and "/".join([*parts[:start], "__init__.py"]) in paths:
            start -= 1
        if "/".join(parts[start:]) in modules:
            twins.append(path)
    return twins
