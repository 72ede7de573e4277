"""Findings: filtered, changed and exported."""

from typing import get_args

from nicegui import ui
from starlette.requests import Request

from fixsmith.api.exports import Format, export_findings
from fixsmith.api.service import orders, records
from fixsmith.api.service.access import Access
from fixsmith.contracts.review import GRAVEST_FIRST, Finding, FindingFilter, FindingPage, State
from fixsmith.contracts.serving import Submission
from fixsmith.dashboard.frame import frame
from fixsmith.dashboard.listing import Filters, Listing
from fixsmith.dashboard.parts import box, button, complain, empty, faint, panel, pill, tell, words
from fixsmith.dashboard.source import code
from fixsmith.dashboard.visit import Visit
from fixsmith.proof.wording import count

SHOWN = 25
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


class _Findings:
    def __init__(self, visit: Visit) -> None:
        self._visit = visit
        self.listing = Listing(visit, self._read, self._draw)
        self.listing.by_choice("severity", "Severity", GRAVEST_FIRST, several=True)
        self.listing.by_choice("state", "State", STATES, several=True)
        for name in ("agent", "location", "text"):
            self.listing.by_text(name, name.capitalize())

    def _read(self, access: Access, filters: Filters, start: float, limit: int | None = SHOWN) -> FindingPage:
        parts = dict(filters)
        wanted = FindingFilter(
            severities=tuple(parts.pop("severity")), states=tuple(parts.pop("state")), **parts
        )
        return records.list_findings(access, wanted, repo=self._visit.repo, limit=limit, offset=int(start))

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
        def write(access: Access) -> str:
            return export_findings(self._read(access, self.listing.filters, 0, None).findings, format)

        name = f"findings.{'md' if format == 'markdown' else format}"
        label = "Markdown" if format == "markdown" else format.upper()
        button(label, self._visit.action(write, lambda text: ui.download.content(text, name)))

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
