"""Small pieces that pages share. Each shows what it is given as text."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import contextmanager
from datetime import datetime
from typing import Any, Generic, ParamSpec

from nicegui import ui
from nicegui.elements.mixins.text_element import TextElement

Shown = ParamSpec("Shown")
Cell = str | int | Callable[[], object]
"""A text, a number, or a function that draws."""
DOUBLE_CLICK_SECONDS = 0.6
_TONES = {
    "good": "proven done agreed approve approved fixed passed passes public published applied active saved",
    "bad": "rejected blocked block high critical crash veto vetoed object refused failed fails partial "
    "not_undone environment_failed bad_input",
    "doubt": "unproven inconclusive medium bug waiting_for_approval out_of_budget interrupted undecided "
    "approve_with_notes flaky rolled_back unsaved",
    "busy": "queued running",
}
_TONE_OF = {state: tone for tone, states in _TONES.items() for state in states.split()}


class Part(Generic[Shown]):
    """A place that is drawn again only when its content changes, so that focus and open folds stay."""

    def __init__(self, draw: Callable[Shown, object]) -> None:
        self._draw, self._holder = draw, box("part")
        self._shown: object = None

    def show(self, *args: Shown.args, **kwargs: Shown.kwargs) -> None:
        if (args, kwargs) != self._shown:
            self._shown = args, kwargs
            with self._holder.clear():
                self._draw(*args, **kwargs)


def tag(name: str, text: str) -> TextElement:
    return TextElement(tag=name, text=text)


def box(kind: str) -> ui.element:
    """`line`, `entry`, `stack`, `split` and the like, as in style.css."""
    return ui.element().classes(kind)


def heading(text: str, level: int = 2) -> ui.element:
    return tag(f"h{level}", text)


@contextmanager
def panel(title: str) -> Iterator[ui.element]:
    """Gives the line of its heading, which has room for more."""
    with ui.element("section").classes("panel") as section:
        section.props["aria-label"] = title
        with box("line") as head:
            heading(title).classes("lead")
        yield head


def fold(title: str, *, is_open: bool = False) -> ui.element:
    with ui.element("details").props("open" if is_open else "") as details:
        tag("summary", title)
    return details


def late_fold(title: str, draw: Callable[[], object], *, is_open: bool = False) -> None:
    """Its content is drawn when it is first opened."""

    def fill() -> None:
        with details:
            draw()

    details = fold(title, is_open=is_open)
    if is_open:
        fill()
    else:
        details.on("toggle.once", fill, [])


@contextmanager
def dialog(title: str) -> Iterator[ui.dialog]:
    # Quasar lets the pointer reach only a `div`.
    with ui.dialog(value=True) as window, box("sheet"), panel(title) as head:
        window.props["aria-label"] = title
        window.on("hide", window.delete)
        with head:
            button("Close", window.close)
        yield window


def words(text: str) -> ui.label:
    return ui.label(text).classes("words")


def faint(*texts: str) -> ui.label:
    return ui.label(" · ".join(filter(None, texts))).classes("faint")


def empty(text: str, command: str = "") -> None:
    """Says why there is nothing, and what to do about it."""
    with box("empty"):
        faint(text)
        if command:
            tag("code", command)


def tone_of(state: str) -> str:
    return _TONE_OF.get(state.lower(), "")


def pill(state: str) -> None:
    ui.label(state.replace("_", " ").lower()).classes(f"pill {tone_of(state)}")


def meter(share: float, text: str, tone: str = "busy") -> None:
    with box("measure"):
        box(f"meter {tone}").style(f"--share: {min(1, max(0, share)):.1%}")
        tag("span", text)


def state_of(run: Any) -> str:
    """Of a result, or of a summary of one."""
    if run.status != "finished":
        return str(run.status)
    return "blocked" if getattr(run, "blocked", False) else run.verdict or "done"


def when(time: datetime) -> str:
    return f"{time.astimezone():%Y-%m-%d %H:%M}"


def duration(seconds: float) -> str:
    return f"{seconds:.1f}\N{NO-BREAK SPACE}s"


def tell(text: str) -> None:
    ui.notify(text, multi_line=len(text) > 80)


def complain(text: str) -> None:
    closing = [{"label": "Close", "color": "white", "noCaps": True}]
    ui.notify(text, type="negative", multi_line=len(text) > 80, actions=closing, timeout=15_000)


def button(text: str, handler: Callable[[], Any] | None = None, *, main: bool = False) -> ui.button:
    """It shows that it is at work, and a double click presses it once."""
    element = ui.button(text, color="primary" if main else None).props("no-caps unelevated :ripple=false")

    async def press() -> None:
        if handler and hasattr(work := handler(), "__await__"):
            element.props("loading")
            try:
                await work
            finally:
                if not element.is_deleted:
                    element.props(remove="loading")

    element.on("click", press, [], throttle=DOUBLE_CLICK_SECONDS, trailing_events=False)
    return element.classes("action" if main else "action plain")


def field(label: str, value: str = "", **more: Any) -> ui.input:
    return ui.input(label, value=value, **more).props("dense outlined debounce=250").classes("grow")


def choice(label: str, options: Any, value: Any, **more: Any) -> ui.select:
    element = ui.select(options, label=label, value=value, **more)
    return element.props("dense outlined options-dense").classes("grow")


def table(titles: Sequence[str], rows: Iterable[Sequence[Cell]]) -> None:
    with box("sideways"), ui.element("table"):
        with ui.element("thead"), ui.element("tr"):
            for title in titles:
                tag("th", title)
        with ui.element("tbody"):
            for row in rows:
                with ui.element("tr"):
                    for cell in row:
                        if callable(cell):
                            with ui.element("td"):
                                cell()
                        else:
                            tag("td", cell if isinstance(cell, str) else f"{cell:,}")
