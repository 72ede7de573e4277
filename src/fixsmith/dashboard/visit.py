"""One open page: who looks at it, and a way to act on that person's behalf."""

import asyncio
import math
from collections.abc import Awaitable, Callable
from contextlib import suppress
from typing import Any, TypeVar
from urllib.parse import urlencode

from nicegui import ui
from starlette.requests import Request

from fixsmith.api.service.access import Access
from fixsmith.contracts.errors import FixsmithError
from fixsmith.contracts.run import RunResult
from fixsmith.contracts.serving import CallerRole, Forbidden
from fixsmith.dashboard.parts import complain

Result = TypeVar("Result")
MAX_QUERY_CHARACTERS = 500


class Visit:
    def __init__(self, request: Request) -> None:
        self.request, self._client = request, ui.context.client
        first: Access = request.scope["fixsmith.access"]
        self.caller, self.settings = first.caller, first.service.settings
        self.repositories = first.service.repositories
        named = self.text("repo")
        self.repo = named if named in self.repositories else next(iter(self.repositories))

    def may(self, role: CallerRole) -> bool:
        """For hiding what would be refused."""
        return self.caller.has(role)

    def text(self, name: str) -> str:
        """From the page's address."""
        return self.request.query_params.get(name, "")[:MAX_QUERY_CHARACTERS]

    def number(self, name: str) -> float:
        """From the page's address. Anything but a positive number counts as 0."""
        with suppress(ValueError):
            number = float(self.text(name))
            return min(number, 2.0**53) if 0 < number < math.inf else 0
        return 0

    def address(self, path: str, **query: Any) -> str:
        repo = {"repo": self.repo} if len(self.repositories) > 1 else {}
        given = urlencode({name: value for name, value in (repo | query).items() if value}, doseq=True)
        return f"{path}?{given}" if given else path

    def run_link(self, run: str, text: str = "") -> ui.link:
        return ui.link(text or run, self.address(f"/runs/{run}"))

    def open_run(self, result: RunResult) -> None:
        ui.navigate.to(self.address(f"/runs/{result.run}"))

    async def read(self, work: Callable[[Access], Result]) -> Result:
        return await asyncio.to_thread(lambda: work(self._access()))

    def action(
        self,
        work: Callable[[Access], Result],
        then: Callable[[Result], object] = lambda _: None,
        otherwise: Callable[[str], object] = complain,
    ) -> Callable[[], Awaitable[None]]:
        """A handler that does `work` off the event loop, and shows its error if it has one."""

        async def handle() -> None:
            # Not within the button that was pressed, which may be gone by the time the work is done.
            with self._client.content:
                try:
                    if isinstance(following := then(await self.read(work)), Awaitable):
                        await following
                except FixsmithError as error:
                    otherwise(str(error))

        return handle

    def every(self, seconds: float, refresh: Callable[[], Awaitable[None]]) -> ui.timer:
        async def tick() -> None:
            try:
                await refresh()
            except FixsmithError:
                # The new page says what is wrong, or asks for a login.
                timer.deactivate()
                ui.navigate.reload()

        timer = ui.timer(seconds, tick, immediate=False)
        return timer

    def _access(self) -> Access:
        """Looked up each time, so that a page which is open stops working when its token is revoked."""
        access: Access | None = self.request.scope["fixsmith.readmit"]()
        if access is None:
            raise Forbidden("You have been logged out. Reload the page.")
        return access
