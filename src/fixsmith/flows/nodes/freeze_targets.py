"""Freezes the tests that a patch must make pass."""

from typing import Literal

from fixsmith.contracts.base import Contract
from fixsmith.contracts.errors import EnvironmentFailure
from fixsmith.contracts.repair import Problem
from fixsmith.contracts.run import Outcome
from fixsmith.contracts.testing import CaseResult, SuiteResult
from fixsmith.flows.node import Outputs, RunContext
from fixsmith.proof.causes import environment_cause
from fixsmith.proof.targets import related_tests
from fixsmith.proof.wording import count, some

NOTHING_FAILS = "No test fails, so nothing could show a fix. Describe the bug, or add a test that shows it."


class Inputs(Contract):
    report: str
    baseline: SuiteResult


class Targets(Outputs):
    route: Literal["found", "unshown", "none"]
    """`unshown`: there is a report, and no failing test is about it."""
    problem: Problem
    outcome: Outcome | None = None


def freeze_targets(run: RunContext, given: Inputs) -> Targets:
    failing = given.baseline.failing()
    causes = {case.id: cause for case in failing if (cause := environment_cause(case, run.bench))}
    if causes:
        name, cause = next(iter(causes.items()))
        others_run = len(causes) < len(failing) or any(
            c.outcome == "passed" for c in given.baseline.cases.values()
        )
        wanted = _wanted(run, given, failing)
        if not others_run or (wanted and all(case.id in causes for case in wanted)):
            name = wanted[0].id if wanted else name
            raise EnvironmentFailure(f"{name} cannot run: {causes[name]}.")
        run.warn(f"Leaving out {count(len(causes), 'test')} that cannot run, such as {name}: {cause}.")
    runnable = [case for case in failing if case.id not in causes]
    targets = _wanted(run, given, runnable)
    problem = Problem(report=given.report, targets=tuple(targets))
    if targets:
        run.step(f"Must pass: {some([case.id for case in targets])}")
        return Targets(route="found", problem=problem)
    if not given.report:
        return Targets(
            route="none", problem=problem, outcome=Outcome(verdict="unproven", reasons=(NOTHING_FAILS,))
        )
    if runnable:
        run.step(f"Failing, but not about this report: {some([case.id for case in runnable])}")
    return Targets(route="unshown", problem=problem)


def _wanted(run: RunContext, given: Inputs, failing: list[CaseResult]) -> list[CaseResult]:
    # A command that gives only an exit status has no tests to choose from.
    if not given.report or (all(not case.path for case in failing) and given.baseline.coarse):
        return failing
    return related_tests(given.report, failing, run.base, run.test or "")
