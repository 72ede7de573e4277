"""The buttons of a run: those that steer it, and those for its patch."""

import json
from collections.abc import Awaitable, Callable
from typing import get_args

from nicegui import ui

from fixsmith.api.drafts import Draft, draft
from fixsmith.api.runs import Written
from fixsmith.api.service import orders, story
from fixsmith.api.service.access import Access
from fixsmith.contracts.run import ACTIVE, RunResult
from fixsmith.contracts.serving import Budget
from fixsmith.contracts.transcript import Mark
from fixsmith.dashboard.parts import button, dialog, faint, tag, tell
from fixsmith.dashboard.visit import Visit
from fixsmith.proof.wording import some

Refresh = Callable[[object], Awaitable[None]]


def steering(visit: Visit, result: RunResult, refresh: Refresh) -> None:
    act, run, asked = visit.action, result.run, result.approval

    def resume(access: Access) -> RunResult:
        more = Budget(max_tokens=result.usage.tokens + access.service.settings.max_tokens)
        return orders.resume(access, run, more if result.status == "out_of_budget" else None)

    if result.status == "waiting_for_approval":
        button("Approve", act(lambda a: orders.approve(a, run, approval=asked), refresh), main=True)
        button("Refuse", act(lambda a: orders.approve(a, run, refuse=True, approval=asked), refresh))
    elif result.status not in (*ACTIVE, "finished"):
        button("Resume", act(resume, refresh), main=True)
    if result.status not in ("finished", "cancelled"):
        button("Cancel", act(lambda access: orders.cancel(access, run), refresh))
    if result.status == "out_of_budget":
        faint(f"Resuming allows {visit.settings.max_tokens:,} more tokens.")


def patch_actions(visit: Visit, result: RunResult, refresh: Refresh) -> None:
    run = result.run

    async def written(done: Written) -> None:
        tell(f"{'Restored' if result.applied else 'Changed'} {some(done.files)}.")
        await refresh(done)

    if visit.may("admin") and (result.applied or result.is_ready):
        write = visit.action(lambda access: story.write(access, run, undo=result.applied), written)
        button("Undo" if result.applied else "Apply", write, main=not result.applied)
    button("Download the patch", lambda: ui.download.content(result.patch, f"{run}.patch", "text/x-diff"))
    button("Copy the draft", visit.action(lambda access: draft(access.run(run).run), _copy))


def marking(visit: Visit, run: str, mark: Mark, refresh: Refresh) -> None:
    with ui.element().classes("marks").props('role=group aria-label="Mark it as"'):
        for each in get_args(Mark):
            change = visit.action(lambda access, each=each: story.mark(access, run, each), refresh)  # type: ignore[misc]
            button(each.capitalize(), change).props(f"aria-pressed={str(each == mark).lower()}")


async def _copy(made: Draft) -> None:
    text = f"{made.title}\n\n{made.body}"
    # A browser refuses on plain HTTP beyond this machine, and may whenever the click is long past.
    copying = f"navigator.clipboard?.writeText({json.dumps(text)}).then(() => true, () => false) ?? false"
    if await ui.run_javascript(copying, timeout=60):
        tell("The pull request's draft is on your clipboard.")
        return
    with dialog("The draft"):
        faint("This browser does not let the page copy. Select the text, and copy it yourself.")
        tag("pre", text).classes("code whole").props("tabindex=0")
