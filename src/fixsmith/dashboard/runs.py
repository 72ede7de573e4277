"""The list of runs."""

from collections.abc import Sequence
from typing import get_args

from starlette.requests import Request

from fixsmith.api.service import records
from fixsmith.api.service.access import Access
from fixsmith.contracts.proof import BEST_TO_WORST
from fixsmith.contracts.run import Status
from fixsmith.contracts.serving import RunPage, RunSummary
from fixsmith.dashboard.frame import frame
from fixsmith.dashboard.listing import Filters, Listing
from fixsmith.dashboard.parts import box, duration, empty, faint, panel, pill, state_of, when
from fixsmith.dashboard.visit import Visit
from fixsmith.proof.wording import count

SHOWN = 30


def run_lines(visit: Visit, runs: Sequence[RunSummary]) -> None:
    for run in runs:
        with box("entry tight"):
            with box("line top"):
                visit.run_link(run.run, run.title or f"{run.flow} {run.run}").classes("lead words subject")
                if run.applied:
                    pill("applied")
                pill(state_of(run))
            faint(run.flow, when(run.started), count(run.tokens, "token"), duration(run.seconds))


async def runs_page(request: Request) -> None:
    with frame(request, "/runs") as visit:

        def read(access: Access, filters: Filters, before: float) -> RunPage:
            equal = {name: filters[name] for name in ("status", "verdict") if filters[name]}
            if not filters["q"].strip():
                return records.list_runs(access, repo=visit.repo, before=before or None, limit=SHOWN, **equal)
            alike = records.search_runs(access, filters["q"], repo=visit.repo, limit=SHOWN).runs
            return RunPage(runs=tuple(run for run in alike if equal.items() <= dict(run).items()))

        def draw(page: RunPage) -> None:
            with panel("The most alike" if listing.filters["q"].strip() else "Newest first"):
                run_lines(visit, page.runs)
                if not page.runs and (listing.start or any(listing.filters.values())):
                    empty("No run meets these filters.")
                elif not page.runs:
                    empty("No runs yet. Start one from the inbox, or in a terminal:", "fixsmith fix")
                listing.pager(Newest=0 if listing.start else None, Older=page.next)

        listing = Listing(visit, read, draw)
        listing.by_text("q", "Search by likeness")
        listing.by_choice("status", "Status", get_args(Status))
        listing.by_choice("verdict", "Verdict", BEST_TO_WORST)
        await listing.load()
