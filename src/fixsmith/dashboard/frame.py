"""What every page has: the bar, the title, and a place for its error."""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from nicegui import ui
from starlette.requests import Request

from fixsmith.contracts.errors import FixsmithError, NotFound
from fixsmith.dashboard.parts import box, faint, heading, tag, words
from fixsmith.dashboard.visit import Visit

PAGES = {
    "/": ("Inbox", "What came in, and what waits for you."),
    "/runs": ("Runs", "Every run on this repository, from any interface."),
    "/findings": ("Findings", "What reviews found."),
    "/debate": ("Debate", "How five roles voted on each plan, and how far each is trusted."),
    "/flows": ("Flows", "Change a flow in its graph or in its YAML. Each follows the other."),
    "/learning": ("Learning", "Benchmark scores, and what earlier runs taught."),
    "/agents": ("Agents and audit", "What other programs can call, and the record of what was decided."),
}
_THEME_COOKIE = "fixsmith_theme"
_STYLE = Path(__file__).with_name("style.css").read_text(encoding="utf-8")


@contextmanager
def frame(request: Request, path: str, *, titled: bool = True) -> Iterator[Visit]:
    visit = Visit(request)
    ui.add_css(_STYLE)
    ui.colors(primary="#2f5bd3", negative="#b92626", positive="#15753a", dark="#1a202b", dark_page="#11151c")
    _bar(visit, path)
    name, purpose = PAGES.get(path, ("Not found", ""))
    ui.page_title(f"{name} · Fixsmith")
    with ui.element("main").classes("page") as main:
        ui.skip_link(target=main)
        if titled:
            with box("title"):
                heading(name, level=1)
                faint(purpose)
        try:
            yield visit
        except FixsmithError as error:
            ui.status_code(404 if isinstance(error, NotFound) else 400)
            with main.clear(), box("panel banner bad").props("role=alert"):
                heading("Not found" if isinstance(error, NotFound) else f"{name} cannot be shown", level=1)
                words(str(error))
                ui.link("Back to the inbox", visit.address("/"))


def missing_page(request: Request) -> None:
    with frame(request, ""):
        raise NotFound("There is no page at this address.")


def _bar(visit: Visit, path: str) -> None:
    with ui.element("header").classes("bar"):
        with ui.link(target=visit.address("/")).classes("brand"):
            ui.icon("build")
            tag("span", "Fixsmith")
        with ui.element("nav").props('aria-label="Pages"'):
            for target, (name, _) in PAGES.items():
                ui.link(name, visit.address(target)).props("aria-current=page" if target == path else "")
        with box("line own"):
            if len(visit.repositories) > 1:
                ui.select(
                    [*visit.repositories],
                    value=visit.repo,
                    on_change=lambda event: ui.navigate.to(visit.address(path or "/", repo=event.value)),
                ).props('dense outlined options-dense aria-label="Repository"')
            else:
                ui.label(visit.repo).classes("text-weight-medium")
            faint(f"{visit.caller.name} ({visit.caller.role})").classes("roomy")
            _theme_switch(visit)
            with ui.element("form").props("method=post action=/logout"):
                _icon_button("logout", "Log out").props("type=submit")


def _theme_switch(visit: Visit) -> None:
    """Until it is pressed, the theme is the system's."""
    dark = ui.dark_mode({"dark": True, "light": False}.get(visit.request.cookies.get(_THEME_COOKIE, "")))

    async def switch() -> None:
        dark.value = not await ui.run_javascript("Quasar.Dark.isActive", timeout=30)
        chosen = "dark" if dark.value else "light"
        ui.run_javascript(
            f"document.cookie = '{_THEME_COOKIE}={chosen}; path=/; max-age=31536000; samesite=lax'"
        )

    _icon_button("contrast", "Light or dark").on_click(switch)


def _icon_button(icon: str, name: str) -> ui.button:
    return ui.button(icon=icon, color=None).props(f'flat round dense aria-label="{name}" title="{name}"')
