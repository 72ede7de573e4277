"""Findings: filtered, changed and exported."""

from collections.abc import Iterable
from typing import Annotated, Any, get_args

from fastapi import Query, Response
from nicegui import ui
from starlette.requests import Request

from fixsmith.api.exports import MEDIA_TYPES, Format, export_findings
from fixsmith.api.service import orders, records
from fixsmith.api.service.access import Access
from fixsmith.contracts.review import GRAVEST_FIRST, Finding, FindingFilter, FindingPage, Severity, State
from fixsmith.contracts.serving import Submission
from fixsmith.dashboard.frame import frame
from fixsmith.dashboard.listing import Filters, Listing
from fixsmith.dashboard.parts import box, button, complain, empty, faint, panel, pill, tell, words
from fixsmith.dashboard.source import code
from fixsmith.dashboard.visit import Visit
from fixsmith.proof.wording import count

SHOWN = 25
EXPORT_PATH = "/findings/export"
STATES: tuple[State, ...] = get_args(State)


def finding_line(finding: Finding) -> None:
    with box("grow"):
        with box("line top"):
            pill("critical" if finding.critical else finding.severity)
            words(finding.summary).classes("lead subject")
        faint(finding.location, finding.category, f"by {', '.join(finding.agents)}")


def finding_details(finding: Finding) -> None:
    if finding.evidence:
        code(finding.evidence)
    if finding.fix:
        faint(f"Fix: {finding.fix}")


def fix_button(visit: Visit, finding: Finding) -> None:
    if visit.may("operator"):
        report = f"{finding}\n\n{finding.evidence}\n\n{finding.fix}"
        submission = Submission(inputs={"report": report}, repo=visit.repo)
        button("Fix", visit.action(lambda access: orders.submit(access, submission), visit.open_run))


async def findings_page(request: Request) -> None:
    with frame(request, "/findings") as visit:
        await _Findings(visit).listing.load()


def export(
    request: Request,
    format: Format,
    severity: Annotated[tuple[Severity, ...], Query()] = (),
    state: Annotated[tuple[State, ...], Query()] = (),
    agent: str = "",
    location: str = "",
    text: str = "",
    repo: str | None = None,
) -> Response:
    """Not through the page's socket, which a large export would hold up."""
    wanted = _wanted(severity, state, agent=agent, location=location, text=text)
    found = records.list_findings(request.scope["fixsmith.access"], wanted, repo=repo, limit=None)
    name = f"findings.{'md' if format == 'markdown' else format}"
    headers = {"Content-Disposition": f'attachment; filename="{name}"'}
    return Response(export_findings(found.findings, format), media_type=MEDIA_TYPES[format], headers=headers)


def _wanted(severity: Iterable[Severity], state: Iterable[State], **parts: Any) -> FindingFilter:
    return FindingFilter(severities=tuple(severity), states=tuple(state), **parts)


class _Findings:
    def __init__(self, visit: Visit) -> None:
        self._visit = visit
        self.listing = Listing(visit, self._read, self._draw)
        self.listing.by_choice("severity", "Severity", GRAVEST_FIRST, several=True)
        self.listing.by_choice("state", "State", STATES, several=True)
        for name in ("agent", "location", "text"):
            self.listing.by_text(name, name.capitalize())

    def _read(self, access: Access, filters: Filters, start: float) -> FindingPage:
        wanted = _wanted(**filters)
        return records.list_findings(access, wanted, repo=self._visit.repo, limit=SHOWN, offset=int(start))

    def _draw(self, page: FindingPage) -> None:
        end = page.offset + len(page.findings)
        with panel(count(page.total, "finding")) as head:
            if page.findings:
                with head, box("line"):
                    faint(
                        f"{page.offset + 1:,} to {end:,} shown. Export all as"
                        if page.total > SHOWN
                        else "Export as"
                    )
                    with box("line"):
                        for format in get_args(Format):
                            self._export(format)
            elif page.offset or any(self.listing.filters.values()):
                empty("None here. Loosen a filter, or show them all.")
                ui.link("Show all findings", self._visit.address("/findings")).classes("text-center")
            else:
                empty("None yet. They come from a review of a patch:", "fixsmith review")
            for finding in page.findings:
                self._entry(finding)
            self.listing.pager(
                Previous=max(0, page.offset - SHOWN) if page.offset and page.findings else None,
                Next=end if end < page.total else None,
            )

    def _export(self, format: Format) -> None:
        def download() -> None:
            ui.download.from_url(self._visit.address(EXPORT_PATH, format=format, **self.listing.filters))
            tell("The export is on its way to your downloads.")

        button("Markdown" if format == "markdown" else format.upper(), download)

    def _entry(self, finding: Finding) -> None:
        with box("entry"):
            with box("line top"):
                finding_line(finding)
                with box("line"):
                    if self._visit.may("operator"):
                        self._state(finding)
                    else:
                        pill(finding.state)
                    fix_button(self._visit, finding)
            finding_details(finding)

    def _state(self, finding: Finding) -> None:
        stored = finding.state

        def changed(found: list[Finding]) -> None:
            nonlocal stored
            stored = found[0].state
            tell(f"Marked as {stored}.")

        def refused(problem: str) -> None:
            picker.value = stored
            complain(problem)

        change = self._visit.action(
            lambda access: records.set_finding_state(access, [finding.id], picker.value), changed, refused
        )
        picker = ui.select([*STATES], value=stored).classes("small")
        picker.props('dense outlined options-dense aria-label="Its state"')
        picker.on_value_change(lambda: change() if picker.value != stored else None)
