"""One group of reports in the inbox: where it points, why it happens, and its runs."""

from functools import partial
from typing import get_args

from nicegui import ui

from fixsmith.api.service import records
from fixsmith.api.service.access import Access
from fixsmith.api.triage import list_feedback_items
from fixsmith.contracts.diagnosis import Diagnosis
from fixsmith.contracts.feedback import FeedbackGroup, FeedbackItem, FollowUp
from fixsmith.dashboard.outputs import output
from fixsmith.dashboard.parts import box, button, faint, fold, pill, state_of, tag, words
from fixsmith.dashboard.source import code
from fixsmith.dashboard.visit import Visit
from fixsmith.proof.wording import count

SHOWN_REPORTS = 10


def root_cause(access: Access, group: FeedbackGroup) -> str:
    """From the newest of its runs that has a diagnosis."""
    found = (output(access.run(each.run), "diagnosis", Diagnosis) for each in reversed(group.runs))
    return next((each.root_cause for each in found if each), "")


def group_entry(visit: Visit, group: FeedbackGroup | None, cause: str = "") -> None:
    if group is None:
        return
    with box("entry"):
        with box("line top"):
            words(group.title).classes("lead subject")
            pill(group.kind)
            pill("closed" if group.closed else group.severity)
        if cause:
            words(cause).classes("quote")
        with box("line"):
            with box("lead"):
                _place(group)
            for run in group.runs[-2:]:
                with ui.link(target=visit.address(f"/runs/{run.run}")).classes("line"):
                    faint(run.flow)
                    pill(state_of(run))
            with box("line"):
                for flow in get_args(FollowUp) if visit.may("operator") else ():
                    start = partial(records.follow_up, group=group.id, flow=flow, repo=visit.repo)
                    button(flow.capitalize(), visit.action(start, visit.open_run))
        _reports(visit, group)


def _place(group: FeedbackGroup) -> None:
    if group.places and group.places.functions:
        best = group.places.functions[0]
        tag("code", f"{best.path}:{best.start} {best.name}")
    elif group.places and group.places.files:
        tag("code", group.places.files[0].path)
    elif group.locatable:
        faint("Nothing in the code matches it." if group.places else "Not located yet.")
    else:
        faint("It names nothing to look for.")


def _reports(visit: Visit, group: FeedbackGroup) -> None:
    def read(access: Access) -> list[FeedbackItem]:
        return list_feedback_items(group.id, repo=access.folder(visit.repo), limit=SHOWN_REPORTS)

    def draw(items: list[FeedbackItem]) -> None:
        with holder:
            for item in items:
                with box("line"):
                    faint(item.source, item.reference, f"rated {item.rating}" if item.rating else "")
                    if item.url:
                        ui.link("Open the original", item.url, new_tab=True).props("rel=noreferrer")
                code(item.text)
            if group.count > len(items):
                faint(f"And {group.count - len(items):,} more.")

    holder = fold(count(group.count, "report")).on("toggle.once", visit.action(read, draw), [])
