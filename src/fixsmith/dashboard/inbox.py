"""The inbox: what came in, and what waits for a person. It keeps itself up to date."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import partial

from nicegui import ui
from starlette.requests import Request

from fixsmith.api.runs import get_marks
from fixsmith.api.service import records
from fixsmith.api.service.access import Access
from fixsmith.api.triage import list_feedback_groups
from fixsmith.config.serving import is_url
from fixsmith.contracts.feedback import FeedbackGroup
from fixsmith.contracts.review import INBOX, FindingPage
from fixsmith.contracts.run import ACTIVE
from fixsmith.contracts.serving import RunSummary
from fixsmith.dashboard.findings import finding_line, fix_button
from fixsmith.dashboard.frame import frame
from fixsmith.dashboard.groups import group_entry, root_cause
from fixsmith.dashboard.intake import Intake
from fixsmith.dashboard.parts import Part, box, empty, faint, panel, tag
from fixsmith.dashboard.runs import run_lines
from fixsmith.dashboard.visit import Visit
from fixsmith.proof.wording import count

SHOWN_GROUPS = 20
SHOWN = 5
COUNTED = 99
POLL_SECONDS = 5


@dataclass(frozen=True)
class _Contents:
    group_count: int
    groups: list[tuple[FeedbackGroup, str]]
    """Those on this page, each with its root cause."""
    waiting: Sequence[RunSummary]
    ready: Sequence[RunSummary]
    active: Sequence[RunSummary]
    findings: FindingPage


async def inbox_page(request: Request) -> None:
    with frame(request, "/") as visit:
        inbox = _Inbox(visit)
        await inbox.refresh()
        visit.every(POLL_SECONDS, inbox.refresh)


class _Inbox:
    def __init__(self, visit: Visit) -> None:
        self._visit, self._skip = visit, int(visit.number("from"))
        self._is_here = not is_url(visit.repositories[visit.repo])
        self._tiles = Part(self._draw_tiles)
        with box("split"):
            with box("stack"):
                if visit.may("operator"):
                    Intake(visit, self.refresh, triages=self._is_here)
                with panel("Reports") as head:
                    with head:
                        self._group_count = faint()
                    self._groups = [Part(partial(group_entry, visit)) for _ in range(SHOWN_GROUPS)]
                    self._more = Part(self._draw_more)
            with box("stack"):
                self._waiting, self._ready, self._active = (Part(self._draw_runs) for _ in range(3))
                self._findings = Part(self._draw_findings)

    async def refresh(self) -> None:
        now = await self._visit.read(self._read)
        self._tiles.show(len(now.waiting), len(now.ready), len(now.active), now.findings.total)
        self._group_count.text = f"{count(now.group_count, 'group')}, gravest first" if now.groups else ""
        for at, part in enumerate(self._groups):
            part.show(*now.groups[at] if at < len(now.groups) else (None, ""))
        self._more.show(now.group_count)
        self._waiting.show("Waiting for approval", now.waiting[:SHOWN], "No run is waiting for you.")
        self._ready.show("Patches to apply", now.ready[:SHOWN], "None. Choose Fix on a report to get one.")
        self._active.show("In progress", now.active[:SHOWN], "")
        self._findings.show(now.findings)

    def _read(self, access: Access) -> _Contents:
        repo = self._visit.repo
        runs = partial(records.list_runs, access, repo=repo, limit=COUNTED + 1)
        groups = list_feedback_groups(repo=access.folder(repo)) if self._is_here else []
        proven = runs(verdict="proven", status="finished").runs
        marks = get_marks([each.run for each in proven])
        return _Contents(
            group_count=len(groups),
            groups=[(each, root_cause(access, each)) for each in groups[self._skip :][:SHOWN_GROUPS]],
            waiting=runs(status="waiting_for_approval").runs,
            ready=[run for run in proven if marks[run.run] == "draft" and not (run.applied or run.blocked)],
            active=[run for status in reversed(ACTIVE) for run in runs(status=status).runs],
            findings=records.list_findings(access, INBOX, repo=repo, limit=SHOWN),
        )

    def _draw_tiles(self, waiting: int, ready: int, active: int, findings: int) -> None:
        def tile(name: str, number: str, tone: str, address: str) -> None:
            with ui.link(target=address).classes("panel tile"):
                tag("strong", number).classes(tone if number != "0" else "")
                faint(name)

        def capped(number: int) -> str:
            return f"{COUNTED}+" if number > COUNTED else str(number)

        runs = partial(self._visit.address, "/runs")
        with box("tiles"):
            tile("Waiting for approval", capped(waiting), "doubt", runs(status="waiting_for_approval"))
            tile("Patches to apply", capped(ready), "good", runs(verdict="proven"))
            tile("In progress", capped(active), "busy", runs())
            high = self._visit.address("/findings", severity="high", state="open")
            tile("Open high findings", f"{findings:,}", "bad", high)

    def _draw_more(self, groups: int) -> None:
        if not self._is_here:
            empty("Triage needs a repository that is registered by its folder, and this one has a URL.")
        elif not groups:
            empty("None yet. Paste or upload some, or in a terminal:", "fixsmith triage FILE")
        pages = {"Graver groups": max(0, self._skip - SHOWN_GROUPS)} if self._skip else {}
        if groups > self._skip + SHOWN_GROUPS:
            pages["Less grave groups"] = self._skip + SHOWN_GROUPS
        if pages:
            with box("entry"), box("line"):
                for name, skip in pages.items():
                    ui.link(name, self._visit.address("/", **{"from": skip}))

    def _draw_runs(self, title: str, runs: Sequence[RunSummary], if_none: str) -> None:
        if runs or if_none:
            with panel(title):
                run_lines(self._visit, runs)
                if not runs:
                    empty(if_none)

    def _draw_findings(self, page: FindingPage) -> None:
        with panel("Open high findings"):
            if not page.findings:
                empty("None. Findings come from a review of a patch:", "fixsmith review")
            for finding in page.findings:
                with box("entry"), box("line top"):
                    finding_line(finding)
                    fix_button(self._visit, finding)
