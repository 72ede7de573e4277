"""Has a test written that shows the report, unless one does already, and freezes it as the target."""

from typing import Literal

from fixsmith.contracts.base import Contract
from fixsmith.contracts.diagnosis import Diagnosis
from fixsmith.contracts.errors import BudgetSpent
from fixsmith.contracts.places import Places
from fixsmith.contracts.repair import Problem
from fixsmith.contracts.reproduction import Reproduction
from fixsmith.contracts.run import Outcome
from fixsmith.contracts.testing import SuiteResult
from fixsmith.flows.node import Outputs, RunContext
from fixsmith.flows.roles import is_filled, outsider_for
from fixsmith.models.errors import WindowExceeded
from fixsmith.proof.wording import some

BUDGET_SHARE = 0.3
NO_MODEL = (
    "No failing test shows this report, and there is no model to write one. Add a test that fails "
    "because of the bug, name one in the report, or pass --model PROVIDER:NAME."
)
OTHER_FAILURES = "To repair the tests that fail now, run `fixsmith fix` without a report."


class Inputs(Contract):
    problem: Problem
    baseline: SuiteResult
    places: Places | None = None
    diagnosis: Diagnosis | None = None


class Reproduced(Outputs):
    route: Literal["ready", "none"]
    problem: Problem
    reproduction: Reproduction | None = None
    outcome: Outcome | None = None


def reproduce(run: RunContext, given: Inputs) -> Reproduced:
    if given.problem.targets:
        return Reproduced(route="ready", problem=given.problem)
    if not is_filled(run, "tester"):
        others = (OTHER_FAILURES,) if given.baseline.failing() else ()
        outcome = Outcome(verdict="unproven", reasons=(NO_MODEL, *others))
        return Reproduced(route="none", problem=given.problem, outcome=outcome)
    if given.baseline.coarse:
        return _without(run, given, "the test command does not report each test")
    return _write_test(run, given)


def _write_test(run: RunContext, given: Inputs) -> Reproduced:
    from fixsmith.agents.brief import Brief
    from fixsmith.agents.leads import leads_of
    from fixsmith.agents.tester import Tester

    deadline = run.deadline.within(run.deadline.remaining * BUDGET_SHARE)
    diagnosis = given.diagnosis.as_text() if given.diagnosis else ""
    brief = Brief(problem=given.problem, leads=leads_of(given.places, given.diagnosis), diagnosis=diagnosis)
    tester = Tester(run.bench, brief, given.baseline, deadline)
    try:
        if outsider := outsider_for(run, "tester", deadline):
            tester.ask_outsider(outsider)
        else:
            channel = run.router.channel("tester", run.settings.rounds, deadline, f"{run.scope}tester/")
            tester.ask_model(channel, int(run.settings.max_tokens * BUDGET_SHARE), run.progress)
    except WindowExceeded as error:
        tester.problem = str(error)
    except BudgetSpent:
        # Only this step's share of the time may run out without stopping the run.
        if run.deadline.expired or not deadline.expired:
            raise
        tester.problem = "its share of the time ran out"
    if not tester.drafts.shown:
        return _without(run, given, tester.problem)
    tested, failing = tester.drafts.shown
    tests, failure = tuple(case.id for case in failing), failing[0].message.partition("\n")[0][:300]
    run.step(f"Reproduced by a model's test, now frozen: {some(tests)} ({failure})")
    return Reproduced(
        route="ready",
        problem=given.problem.model_copy(update={"targets": tuple(failing)}),
        reproduction=Reproduction(patch=run.base.diff(tested), tests=tests, failure=failure),
    )


def _without(run: RunContext, given: Inputs, why: str) -> Reproduced:
    run.warn(f"No test reproduces the report: {why.rstrip('.')}. A patch can at best be unproven.")
    return Reproduced(route="ready", problem=given.problem)
