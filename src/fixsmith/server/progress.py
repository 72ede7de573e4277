"""Does an MCP tool's work in a thread, and tells the client how it goes."""

import asyncio
import re
import threading
from collections.abc import Callable
from concurrent.futures import Future
from contextlib import suppress
from typing import Any, TypeVar

from mcp.server.mcpserver import Context
from mcp.server.mcpserver.exceptions import ToolError

from fixsmith.api.project import Listener
from fixsmith.contracts.control import in_background
from fixsmith.contracts.errors import FixsmithError
from fixsmith.contracts.run import Event, RunResult

Result = TypeVar("Result")
Call = Context[Any, Any]
# The work of a run waits for a worker or a model. That of the other tools keeps this machine busy.
_at_once = threading.Semaphore(8)


async def in_thread(call: Call, work: Callable[[Listener], Result]) -> Result:
    def in_turn(listen: Listener) -> Result:
        with _at_once:
            return work(listen)

    return await _with_progress(call, in_turn)


async def as_run(call: Call, work: Callable[[Listener], RunResult]) -> RunResult:
    """If the client gives up, the run is cancelled, so that nothing is spent on an answer for nobody."""
    named = Future[str]()

    def watched(listen: Listener) -> RunResult:
        def note(event: Event) -> None:
            if not named.done() and (found := re.fullmatch(r"Run (\w+)", event.text)):
                named.set_result(found[1])
            listen(event)

        return work(note)

    try:
        return await _with_progress(call, watched)
    except asyncio.CancelledError:
        named.add_done_callback(lambda run: in_background(lambda: _cancel(run.result())))
        raise


def _cancel(run: str) -> None:
    from fixsmith.api.running import cancel

    with suppress(FixsmithError):
        cancel(run)


async def _with_progress(call: Call, work: Callable[[Listener], Result]) -> Result:
    loop, events = asyncio.get_running_loop(), asyncio.Queue[Event | None]()

    def listen(event: Event | None) -> None:
        loop.call_soon_threadsafe(events.put_nowait, event)

    working = in_background(lambda: work(listen))
    working.add_done_callback(lambda _: listen(None))
    told = 0
    while event := await events.get():
        if event.kind != "node":
            await call.report_progress(told := told + 1, message=event.text)
    try:
        return working.result()
    except FixsmithError as error:
        raise ToolError(str(error)) from error
