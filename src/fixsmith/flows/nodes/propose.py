"""Gathers candidate patches: the search and the model work side by side on one pool."""

from concurrent.futures import FIRST_COMPLETED, Future, wait
from typing import TYPE_CHECKING, Any

from fixsmith.contracts.control import Deadline, in_background
from fixsmith.contracts.diagnosis import Diagnosis
from fixsmith.contracts.errors import BudgetSpent, FixsmithError
from fixsmith.contracts.places import Places
from fixsmith.contracts.repair import Attempt, Problem, Proposal, Suspect
from fixsmith.contracts.run import Stop
from fixsmith.contracts.testing import SuiteResult
from fixsmith.flows.node import Outputs, RunContext
from fixsmith.flows.proving import Frozen
from fixsmith.flows.roles import is_filled, outsider_for
from fixsmith.proof.judge import Judge
from fixsmith.proof.wording import count, some
from fixsmith.search.groups import Combined, search_each, separate_bugs
from fixsmith.search.pool import Pool
from fixsmith.search.run import search
from fixsmith.search.suspects import rank_suspects

if TYPE_CHECKING:
    from fixsmith.agents.propose import ModelRound

SEARCH_SECONDS = 120
"""The search alone rarely finds anything later."""
SEARCH_SECONDS_BESIDE_MODEL = 12
"""Nearly all that the search finds comes early, and a local model needs the cores."""
KEPT_SUSPECTS = 40
RANKED_FAILURES = 3


class Inputs(Frozen):
    places: Places | None = None
    diagnosis: Diagnosis | None = None
    plan: str = ""
    """The diagnosis as text, which a debate may have revised."""
    contested: Proposal | None = None
    conventions: str = ""
    attempts: tuple[Attempt, ...] = ()
    round: int = 1


class Candidates(Outputs):
    proposals: tuple[Proposal, ...]
    suspects: tuple[Suspect, ...]
    attempts: tuple[Attempt, ...]
    gave_up: str
    contested: Proposal | None
    cut_short: Stop | None
    """Set when the round did not get to its end."""


def propose(run: RunContext, given: Inputs) -> Candidates:
    deadline = run.deadline.within(run.deadline.remaining - _time_for_proof(given.baseline, run.deadline))
    if is_filled(run, "coder"):
        run.step(f"Round {given.round} of {run.settings.rounds}")
    bench = run.bench.starting_from(given.start(run.base))
    cases = given.baseline.cases | {case.id: case for case in given.problem.targets}
    baseline = given.baseline.model_copy(update={"cases": cases})
    # With no target there is nothing to trace or to screen, so the judge gets no time.
    with Judge(bench, given.problem, baseline, deadline if given.problem.targets else Deadline(0)) as judge:
        suspects = rank_suspects(judge)
        if given.round == 1 and suspects:
            run.step(f"Suspects: {some([f'{suspect.path}:{suspect.line}' for suspect in suspects])}")
        pool = Pool(judge)
        try:
            from_model, combined, failure = _gather(run, given, pool, suspects, deadline)
            proposals = [*(from_model.proposals if from_model else ()), *pool.proposals()]
            proposals += [combined.proposal] if combined and combined.complete else []
            out_of_time = deadline.expired
        finally:
            deadline.cancel()
        partial = combined.proposal if combined else pool.second_best()
    judged = pool.judged + (combined.judged if combined else 0)
    run.step(f"Tried {count(judged, 'edit')}; {count(len(proposals), 'candidate')} to prove")
    if failure and proposals:
        run.warn(str(failure))
    if out_of_time and not failure:
        failure = BudgetSpent("Time ran out before a patch was proven.")
    return Candidates(
        proposals=tuple(proposals or filter(None, [partial])),
        suspects=tuple(suspects[:KEPT_SUSPECTS]),
        attempts=(*given.attempts, *(from_model.attempts if from_model else ())),
        gave_up=from_model.gave_up if from_model else "",
        contested=(from_model and from_model.contested) or given.contested,
        cut_short=Stop.of(failure) if failure else None,
    )


def _time_for_proof(baseline: SuiteResult, deadline: Deadline) -> float:
    hung = sum(case.seconds for case in baseline.cases.values() if case.outcome == "timeout")
    return min(2 * (baseline.seconds - hung) + 4, deadline.remaining / 3)


def _gather(
    run: RunContext, given: Inputs, pool: Pool, suspects: list[Suspect], deadline: Deadline
) -> tuple["ModelRound | None", Combined | None, FixsmithError | None]:
    seconds = SEARCH_SECONDS_BESIDE_MODEL if is_filled(run, "coder") else SEARCH_SECONDS
    search_deadline = deadline.within(seconds if given.round == 1 else 0)
    if not is_filled(run, "coder"):
        return None, _search(run, pool, suspects, search_deadline), None
    model_deadline = deadline.within(float("inf"))
    searching = in_background(lambda: _search(run, pool, suspects, search_deadline))
    if (recalled := run.settings.learning.recalled) and not given.problem.report:
        wait([searching], timeout=min(recalled.routes.head_start, deadline.remaining / 2))
    asking = in_background(lambda: _ask_model(run, given, pool, suspects, model_deadline))
    both: list[Future[Any]] = [asking, searching]
    wait(both, return_when=FIRST_COMPLETED)
    # A report may ask for more than the tests check, and only a model reads it.
    needless = not asking.done() and pool.settled and not given.problem.report
    if needless:
        model_deadline.cancel()
    from_model, failure = None, None
    try:
        from_model = asking.result()
    except FixsmithError as error:
        failure = None if needless else error
    if from_model and from_model.proposals:
        search_deadline.cancel()
    return from_model, searching.result(), failure


def _search(run: RunContext, pool: Pool, suspects: list[Suspect], deadline: Deadline) -> Combined | None:
    """What a single edit can do goes into the pool."""
    if groups := separate_bugs(pool.judge):
        combined = search_each(pool.judge, groups, deadline, run.progress)
        if combined:
            return combined
    search(pool, suspects, deadline, run.progress)
    return None


def _ask_model(
    run: RunContext, given: Inputs, pool: Pool, suspects: list[Suspect], deadline: Deadline
) -> "ModelRound":
    from fixsmith.agents.leads import leads_of
    from fixsmith.agents.propose import Brief, propose_with_model
    from fixsmith.models.router import Router

    router = Router(run.settings, run.journal, run.redact, deadline)
    learning = run.settings.learning
    if learning.recalled and learning.allowances and not given.problem.report:
        router.allowances = learning.recalled.routes.allowances
    traced = bool(pool.judge.coverage().failing)
    leads = leads_of(given.places or (None if traced else _rank(run, given.problem)), given.diagnosis)
    brief = Brief(
        problem=given.problem,
        suspects=tuple(suspects or (Suspect(path=lead.path, line=lead.start, score=1) for lead in leads)),
        leads=leads,
        diagnosis=given.plan,
        conventions=given.conventions,
        attempts=given.attempts,
        round=given.round,
    )
    outsider = outsider_for(run, "coder", deadline)
    return propose_with_model(router, pool.judge.workbench, pool, brief, deadline, run.progress, outsider)


def _rank(run: RunContext, problem: Problem) -> Places:
    """Stands in for coverage, which only pytest gives."""
    from fixsmith.repo.index import Index

    failures = (f"{case.id}\n{case.message}\n{case.output}" for case in problem.targets[:RANKED_FAILURES])
    return Index.open(run.base.root, run.home).locate("\n".join([problem.report, *failures]).strip())
