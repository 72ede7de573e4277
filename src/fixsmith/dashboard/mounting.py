"""Adds the dashboard's pages to the server."""

from fastapi import FastAPI
from nicegui import ui
from starlette.middleware.gzip import GZipMiddleware
from starlette.routing import Match, Mount
from starlette.types import Scope

from fixsmith.dashboard.agents import agents_page
from fixsmith.dashboard.builder import builder_page
from fixsmith.dashboard.debate import debate_page
from fixsmith.dashboard.findings import EXPORT_PATH, export, findings_page
from fixsmith.dashboard.frame import missing_page
from fixsmith.dashboard.inbox import inbox_page
from fixsmith.dashboard.learning import learning_page
from fixsmith.dashboard.run import run_page
from fixsmith.dashboard.runs import runs_page

PAGE_SECONDS = 60


class _Pages(Mount):
    """Leaves the API its own answers for a wrong path or method."""

    def matches(self, scope: Scope) -> tuple[Match, Scope]:
        return (Match.NONE, {}) if scope["path"].startswith(("/api/", "/a2a/")) else super().matches(scope)


def mount_dashboard(app: FastAPI) -> None:
    pages = {
        "/": inbox_page,
        "/runs": runs_page,
        "/runs/{run}": run_page,
        "/findings": findings_page,
        "/debate": debate_page,
        "/flows": builder_page,
        "/learning": learning_page,
        "/agents": agents_page,
        "/{unknown}": missing_page,
    }
    for path, page in pages.items():
        ui.page(path, response_timeout=PAGE_SECONDS)(page)  # type: ignore[arg-type]
    app.add_api_route(EXPORT_PATH, export, include_in_schema=False)
    # Tailwind compiles in the browser on each load, and style.css does its work.
    ui.run_with(
        app,
        favicon="🔧",
        dark=None,
        language="en-US",
        tailwind=False,
        binding_refresh_interval=None,
        reconnect_timeout=30,
        show_welcome_message=False,
        # Scripts are compressed anew for each browser, and the highest level takes longer than it saves.
        gzip_middleware_factory=lambda inner: GZipMiddleware(inner, compresslevel=1),
    )
    mounted = app.router.routes.pop()
    assert isinstance(mounted, Mount)
    app.router.routes.append(_Pages("", mounted.app))
