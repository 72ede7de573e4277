"""A list whose filters and page are kept in the address, so that a link shows another person the same."""

from collections.abc import Callable, Iterable, Mapping
from typing import Any, Generic, TypeVar

from nicegui import ui

from fixsmith.api.service.access import Access
from fixsmith.dashboard.parts import box, button, choice, field
from fixsmith.dashboard.visit import Visit

Page = TypeVar("Page")
Filters = Mapping[str, Any]


class Listing(Generic[Page]):
    def __init__(
        self, visit: Visit, read: Callable[[Access, Filters, float], Page], draw: Callable[[Page], None]
    ) -> None:
        """`read` gets the filters' values, and where the page starts: 0 for the first."""
        self._visit, self._read, self._draw = visit, read, draw
        self._fields: dict[str, Any] = {}
        self._asked = 0
        self.start = visit.number("from")
        self.bar, self._holder = box("line filters").props("role=search"), box("stack").props("tabindex=-1")

    @property
    def filters(self) -> Filters:
        return {name: each.value or "" for name, each in self._fields.items()}

    def by_text(self, name: str, label: str) -> None:
        with self.bar:
            self._add(name, field(label, self._visit.text(name)).props("maxlength=500"))

    def by_choice(self, name: str, label: str, known: Iterable[str], *, several: bool = False) -> None:
        options = {each: each.replace("_", " ") for each in known}
        given = [each for each in options if each in self._visit.request.query_params.getlist(name)]
        value = given if several else next(iter(given), None)
        with self.bar:
            self._add(name, choice(label, options, value, multiple=several, clearable=True))

    def pager(self, **starts: float | None) -> None:
        """A button for each name that has a start."""
        if offered := {name: start for name, start in starts.items() if start is not None}:
            with box("entry"), box("line"):
                for name, start in offered.items():
                    button(name, lambda start=start: self._turn(start))  # type: ignore[misc]

    async def load(self) -> None:
        self._asked += 1
        asked, filters, start = self._asked, self.filters, self.start

        def draw(page: Page) -> None:
            # An answer to an older filter may come after a newer one.
            if asked == self._asked:
                with self._holder.clear():
                    self._draw(page)

        await self._visit.action(lambda access: self._read(access, filters, start), draw)()

    def _add(self, name: str, element: Any) -> None:
        self._fields[name] = element.on_value_change(lambda: self._show(0))

    async def _show(self, start: float) -> None:
        self.start = start
        query = {**self.filters, "from": int(start) if start % 1 == 0 else start}
        ui.navigate.history.replace(self._visit.address(self._visit.request.url.path, **query))
        await self.load()

    async def _turn(self, start: float) -> None:
        # The button is about to go, and the keyboard carries on from the top of the new page.
        ui.run_javascript(f"getHtmlElement({self._holder.id}).focus(); scroll(0, 0)")
        await self._show(start)
