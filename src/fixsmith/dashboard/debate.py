"""Debates, and the ratings of their roles."""

from collections.abc import Sequence
from functools import partial
from itertools import groupby

from nicegui import ui
from starlette.requests import Request

from fixsmith.api.ratings import get_ratings, rating_history
from fixsmith.api.service import records
from fixsmith.api.service.access import Access
from fixsmith.contracts.debate import FIRST_RATING, Debate, Rating, RatingChange, Vote, consensus
from fixsmith.contracts.serving import RunSummary
from fixsmith.dashboard.charts import lines_chart
from fixsmith.dashboard.frame import frame
from fixsmith.dashboard.parts import (
    box,
    empty,
    faint,
    fold,
    late_fold,
    meter,
    panel,
    pill,
    table,
    when,
    words,
)
from fixsmith.dashboard.source import code
from fixsmith.dashboard.visit import Visit
from fixsmith.proof.wording import count
from fixsmith.store.listing import summaries

SHOWN_CHANGES = 300
SHOWN_DEBATES = 6
MAX_DEBATES = 500


def show_debate(debate: Debate) -> None:
    for veto in (vote for vote in debate.votes if vote.is_veto):
        words(f"Vetoed by {veto.role}: {' '.join(veto.reasons)}").classes("quote bad")
    rounds = sorted({vote.round for vote in debate.votes})
    with box("rounds"):
        for number in rounds:
            reached = consensus([vote for vote in debate.votes if vote.round <= number], debate.weights)
            with box(""):
                faint(f"Consensus in round {number + 1}")
                won = number == rounds[-1] and debate.decision == "agreed"
                meter(reached, f"{reached:.2f}", "good" if won else "doubt")
    for number in rounds:
        votes = [vote for vote in debate.votes if vote.round == number]
        objections = count(sum(vote.stance == "object" for vote in votes), "objection")
        title = f"Round {number + 1}: {count(len(votes), 'vote')}, {objections}"
        late_fold(title, partial(_round, debate, votes), is_open=number == rounds[-1])


def _round(debate: Debate, votes: Sequence[Vote]) -> None:
    with box("votes"):
        table(["Role", "Vote", "Confidence", "Weight", "Reasons"], (_row(debate, vote) for vote in votes))
    with fold("The plan"):
        code(debate.plans[votes[0].round])


def _row(debate: Debate, vote: Vote) -> tuple[str, partial[None], str, str, str]:
    stance = partial(pill, "veto" if vote.is_veto else vote.stance)
    weight = debate.weights[vote.role]
    return vote.role, stance, f"{vote.confidence:.2f}", f"{weight:.2f}", " ".join(vote.reasons)


async def debate_page(request: Request) -> None:
    with frame(request, "/debate") as visit:
        skip = min(int(visit.number("from")), MAX_DEBATES)

        def read(access: Access) -> list[tuple[RunSummary, Debate]]:
            held = records.list_debates(access, repo=visit.repo, limit=skip + SHOWN_DEBATES + 1)[skip:]
            runs = {each.run: each for each in summaries(access.service.store, [run for run, _ in held])}
            return [(runs[run], debate) for run, debate in held if run in runs]

        ratings, changes = await visit.read(lambda _: (get_ratings(), rating_history(limit=SHOWN_CHANGES)))
        with box("split"):
            with box("stack"):
                _debates(visit, await visit.read(read), skip)
            with box("stack"):
                with panel("Ratings now"):
                    rows = ((each.role, str(each.rating), f"{each.weight:.2f}") for each in ratings)
                    table(["Role", "Rating", "Weight of its vote"], rows)
                    faint(
                        f"A plan needs a consensus of {visit.settings.debate.threshold:g}. Security can veto."
                    )
                with panel("Ratings over time"):
                    if changes:
                        _history(ratings, changes[::-1])
                    else:
                        empty(f"Every role starts at {FIRST_RATING}. Duels in a debate move it.")


def _debates(visit: Visit, held: Sequence[tuple[RunSummary, Debate]], skip: int) -> None:
    if not held:
        with panel("Debates"):
            empty(
                "None yet. Plans are debated in build and operate, and in fix when the risk is high.",
                'fixsmith operate "REQUEST" --model NAME',
            )
    for run, debate in held[:SHOWN_DEBATES]:
        with box("panel"):
            with box("line top"):
                with box("lead"):
                    visit.run_link(run.run, run.title or f"{run.flow} {run.run}").classes("words subject")
                    faint(run.flow, when(run.started))
                pill(debate.decision)
            show_debate(debate)
    with box("line"):
        if skip:
            ui.link("Newest debates", visit.address("/debate"))
        if held[SHOWN_DEBATES:] and skip < MAX_DEBATES:
            ui.link("Older debates", visit.address("/debate", **{"from": skip + SHOWN_DEBATES}))


def _history(ratings: Sequence[Rating], changes: Sequence[RatingChange]) -> None:
    """A point for each run, since the changes of one duel belong together."""
    moved = {each.role for each in changes}
    now = {each.role: each.rating for each in ratings if each.role in moved}
    now |= {each.role: each.rating - each.change for each in reversed(changes)}
    steps, points = ["before"], [dict(now)]
    for _, together in groupby(changes, lambda change: change.run):
        for change in together:
            now[change.role] = change.rating
        steps.append(f"{change.time.astimezone():%m-%d %H:%M}")
        points.append(dict(now))
    lines_chart("Ratings over time", steps, {role: [point[role] for point in points] for role in now})
