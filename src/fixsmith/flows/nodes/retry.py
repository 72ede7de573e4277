"""Decides whether another round is worth it."""

from typing import Literal

from pydantic import Field

from fixsmith.contracts.base import Contract
from fixsmith.contracts.repair import Attempt
from fixsmith.contracts.run import Outcome, Stop
from fixsmith.flows.node import Outputs, RunContext
from fixsmith.flows.roles import is_filled
from fixsmith.proof.wording import count

MOST_ROUNDS = 100


class Inputs(Contract):
    max_rounds: int | None = Field(
        None, ge=1, le=MOST_ROUNDS, description="Tries in all, counted by this step. Unset: `rounds`."
    )
    round: int = 1
    attempts: tuple[Attempt, ...] = ()
    gave_up: str = ""
    cut_short: Stop | None = None
    outcome: Outcome | None = None


class Decision(Outputs):
    route: Literal["again", "give_up"]
    round: int
    outcome: Outcome | None = None


def retry(run: RunContext, given: Inputs) -> Decision:
    best = given.outcome
    if best is None and given.max_rounds and not given.attempts:
        best = Outcome(blocked=True)
    elif best is None or (best.verdict == "unproven" and not (best.proof and best.proof.fixed)):
        best = Outcome(verdict="rejected")
    if given.cut_short:
        return Decision(route="again", round=given.round, outcome=best, pause=given.cut_short)
    reason = _why_stop(run, given)
    if reason is None:
        # A loop that judges no patch must be able to end well.
        again = Decision(route="again", round=given.round + 1)
        return again.model_copy(update={"outcome": best}) if given.outcome else again
    outcome = best.model_copy(update={"reasons": (*best.reasons, run.redact(reason))})
    return Decision(route="give_up", round=given.round, outcome=outcome)


def _way_on(run: RunContext) -> str:
    runner, model = run.bench.runner.name, "--model PROVIDER:NAME"
    if "pytest" in runner:
        return f"For a larger change, pass {model}."
    if runner == "unittest":
        return (
            f"It needs pytest, which runs unittest's tests too: install it in the project, or pass {model}."
        )
    return f"It works only on Python that pytest tests, so pass {model}."


def _why_stop(run: RunContext, given: Inputs) -> str | None:
    if not (is_filled(run, "coder") or given.max_rounds):
        if given.outcome and given.outcome.proof and given.outcome.proof.fixed:
            return "The search found no small edit that does better."
        return f"The search found no small edit that makes all the target tests pass. {_way_on(run)}"
    if given.gave_up:
        return f"The model gave up: {given.gave_up}"
    last = next((attempt.errors[-1] for attempt in reversed(given.attempts) if attempt.errors), "")
    detail = f" Last problem: {last.strip().splitlines()[0][:200]}" if last.strip() else ""
    if given.max_rounds:
        if run.visit >= given.max_rounds:
            return f"Step `{run.step_name}` gave up after {count(run.visit, 'round')}.{detail}"
    # A flow can pin `round`, but not the number of visits.
    elif given.round >= run.settings.rounds or run.visit >= MOST_ROUNDS:
        return f"No patch was proven in {given.round} rounds.{detail} Try a stronger model, or add a report."
    patches = [attempt.patch for attempt in given.attempts if attempt.patch and attempt.source == "agent"]
    if len(patches) > 2 and patches[-1] in patches[:-1]:
        return "The model keeps returning to patches that have failed. Try a stronger model, or add a report."
    return None
