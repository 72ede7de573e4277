"""The MCP tools for the server's callers, whose runs go through the queue and its budgets."""

import time
from pathlib import Path

from pydantic import JsonValue

from fixsmith.api.project import Listener
from fixsmith.api.service import orders
from fixsmith.api.service.access import Access
from fixsmith.config.loading import Options
from fixsmith.contracts.errors import BadInput
from fixsmith.contracts.run import ACTIVE, Event, RunResult
from fixsmith.contracts.serving import Submission
from fixsmith.server.following import POLL_SECONDS
from fixsmith.server.guard import access_of
from fixsmith.server.progress import Call


def _access(call: Call) -> Access:
    assert call.request_context.request is not None
    return access_of(call.request_context.request)


class Queued:
    def __init__(self, options: Options) -> None:
        self.options = options

    def folder(self, call: Call, repo: str | None, *, runs_code: bool) -> Path:
        _access(call).caller.require("operator" if runs_code else "viewer")
        return _access(call).folder(repo)

    def run(
        self,
        call: Call,
        repo: str | None,
        flow: str,
        inputs: dict[str, JsonValue],
        test: str | None,
        listener: Listener,
    ) -> RunResult:
        if flow == "review" and not inputs.get("patch"):
            raise BadInput("Give the `patch` to review: this server's working tree is not yours.")
        access, last = _access(call), 0
        result = orders.submit(access, Submission(flow=flow, inputs=inputs, repo=repo, test=test or None))
        listener(Event(kind="progress", text=f"Run {result.run}"))
        while result.status in ACTIVE:
            time.sleep(POLL_SECONDS * 2)
            result = access.run(result.run)
            for event in access.service.store.events(result.run, last):
                last = event.id
                listener(event)
        return result
