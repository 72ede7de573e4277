"""The A2A agents, and the audit log."""

from typing import get_args
from urllib.parse import quote

from nicegui import ui
from starlette.requests import Request

from fixsmith.api.audit import check_audit, search_audit
from fixsmith.api.flows import FlowSummary, list_flows
from fixsmith.api.service.access import Access
from fixsmith.contracts.audit import AuditCheck, AuditKind, AuditPage
from fixsmith.dashboard.frame import frame
from fixsmith.dashboard.listing import Filters, Listing
from fixsmith.dashboard.parts import Part, box, button, empty, faint, fold, heading, panel, pill, when, words
from fixsmith.dashboard.source import code
from fixsmith.dashboard.visit import Visit

SHOWN = 30
SHOWN_CHARACTERS = 400


async def agents_page(request: Request) -> None:
    with frame(request, "/agents") as visit:
        flows = await visit.read(lambda access: list_flows(repo=access.flow_folder(None)))
        with panel("Agents"):
            faint("Each flow is an A2A agent. Its card needs a token, unless serve.public_agents lists it.")
            with box("cards"):
                for flow in flows:
                    _card(flow, public=flow.name in visit.settings.serve.public_agents)
        with panel("Audit log") as head:
            if visit.may("admin"):
                await _audit(visit, head)
            else:
                empty("Only an admin may read it.")


def _card(flow: FlowSummary, *, public: bool) -> None:
    with box("card"):
        with box("line"):
            heading(flow.name, level=3).classes("lead")
            pill("not served" if flow.problem else "public" if public else "private")
        words(flow.problem or flow.description).classes("faint bad" if flow.problem else "faint")
        with box("line"):
            faint(flow.origin).classes("lead")
            if not flow.problem:
                card = ui.link("Card", f"/a2a/{quote(flow.name)}/.well-known/agent-card.json", new_tab=True)
                card.props["aria-label"] = f"The card of {flow.name}"


async def _audit(visit: Visit, head: ui.element) -> None:
    def read(access: Access, filters: Filters, before: float) -> AuditPage:
        access.caller.require("admin")
        place, kind = access.place(visit.repo), filters["kind"] or None
        return search_audit(filters["q"], kind=kind, repo=place, before=int(before) or None, limit=SHOWN)

    def draw(page: AuditPage) -> None:
        if not page.entries:
            searched = listing.start or any(listing.filters.values())
            empty("No entry matches." if searched else "None yet. Decisions, approvals and commands go here.")
        for entry in page.entries:
            with box("entry"):
                with box("line"):
                    pill(entry.kind)
                    faint(f"No. {entry.number}", when(entry.time), entry.user, entry.step).classes("lead")
                    visit.run_link(entry.run)
                if entry.text[SHOWN_CHARACTERS:]:
                    with fold(entry.text[:SHOWN_CHARACTERS] + "…"):
                        code(entry.text)
                else:
                    words(entry.text)
        listing.pager(Newest=0 if listing.start else None, Older=page.next)

    def check(access: Access) -> AuditCheck:
        access.caller.require("admin")
        return check_audit()

    def checked(result: AuditCheck) -> None:
        text = result.problem or f"All {result.entries:,} entries are intact."
        words(text).classes("quote good" if result.intact else "quote bad")

    with box("status").props("role=status"):
        verdict = Part(checked)
    with head:
        button("Check for alteration", visit.action(check, verdict.show))
    listing = Listing(visit, read, draw)
    listing.by_text("q", "Search the log")
    listing.by_choice("kind", "Kind", get_args(AuditKind))
    await listing.load()
