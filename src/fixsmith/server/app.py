"""Puts the server together."""

import logging
import warnings
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from importlib.metadata import version

from fastapi import Depends, FastAPI, Request, Response
from fastapi.exceptions import RequestValidationError
from fastapi.security import HTTPBearer
from mcp.server.transport_security import TransportSecuritySettings
from prometheus_client import CONTENT_TYPE_LATEST
from pydantic.warnings import UnsupportedFieldAttributeWarning
from sqlalchemy.exc import OperationalError
from starlette.exceptions import HTTPException
from starlette.types import ASGIApp

from fixsmith.api.service.access import Service
from fixsmith.contracts.base import Contract
from fixsmith.contracts.errors import BadInput, Conflict, FixsmithError, NotFound
from fixsmith.contracts.serving import DayUsedUp, Forbidden
from fixsmith.dashboard.mounting import mount_dashboard
from fixsmith.server import records, runs
from fixsmith.server.agents import Agents
from fixsmith.server.following import Follower
from fixsmith.server.guard import Guard, Sessions, refusal, store_down
from fixsmith.server.login import login_routes
from fixsmith.server.metrics import Metrics
from fixsmith.server.queued import Queued
from fixsmith.server.tools import mcp_server

# What is not the caller's fault is a repository's or a remote's, so it is never a 5xx.
_STATUSES = {Forbidden: 403, NotFound: 404, Conflict: 409, DayUsedUp: 429, BadInput: 400, FixsmithError: 424}


class Problem(Contract):
    error: str


class Health(Contract):
    status: str


def create_app(service: Service, sessions: Sessions) -> ASGIApp:
    # FastAPI names each body with an alias that a model built on first use does not need.
    warnings.filterwarnings("ignore", category=UnsupportedFieldAttributeWarning)
    follower, metrics = Follower(service.store), Metrics(service.store)
    agents, tools = Agents(service, follower), mcp_server(Queued(service.options))
    limit = service.settings.serve.body_mb * 2**20
    # The guard checks Host and Origin for every route.
    unchecked = TransportSecuritySettings(enable_dns_rebinding_protection=False)
    mcp = tools.streamable_http_app(
        stateless_http=True, transport_security=unchecked, max_request_body_size=limit
    )

    @asynccontextmanager
    async def lifespan(_: FastAPI) -> AsyncIterator[None]:
        await agents.start()
        async with tools.session_manager.run():
            yield
        await agents.close()

    app = FastAPI(
        title="Fixsmith",
        version=version("fixsmith"),
        # Those pages load their scripts from a CDN.
        docs_url=None,
        redoc_url=None,
        lifespan=lifespan,
        max_body_size=limit,
        telemetry={"auto_configure": False, "metrics": False, "logs": False},
        generate_unique_id_function=lambda route: route.name,
        exception_handlers=dict.fromkeys(
            (FixsmithError, RequestValidationError, HTTPException, UnicodeError, OperationalError), _explain
        ),
    )
    app.state.follower = follower
    # It only describes the token in OpenAPI. The guard has checked it.
    bearer = [Depends(HTTPBearer(auto_error=False))]

    @app.get("/health", tags=["server"])
    async def health() -> Health:
        return Health(status="ok")

    @app.get("/metrics", tags=["server"], dependencies=bearer, response_class=Response)
    def get_metrics() -> Response:
        return Response(metrics.text(), media_type=CONTENT_TYPE_LATEST)

    for router in (runs.router, records.router):
        app.include_router(router, prefix="/api", dependencies=bearer, responses={"4XX": {"model": Problem}})
    app.include_router(login_routes(service, sessions))
    app.include_router(agents.routes())
    app.router.routes += mcp.routes
    mount_dashboard(app)
    return metrics.timing(Guard(app, service, sessions))


async def _explain(_: Request, error: Exception) -> Response:
    if isinstance(error, HTTPException):
        return refusal(error.status_code, f"{error.detail}.", **(error.headers or {}))
    if isinstance(error, RequestValidationError):
        problem = error.errors()[0]
        reason = "is not a known field" if problem["type"] == "extra_forbidden" else problem["msg"]
        return refusal(422, f"`{'.'.join(map(str, problem['loc']))[:200]}`: {reason}.")
    if isinstance(error, OperationalError):
        logging.getLogger(__name__).error("The store does not answer: %s", error.orig)
        return store_down()
    if isinstance(error, UnicodeError):
        return refusal(400, "The request holds half of a surrogate pair, which is not text.")
    return refusal(next(status for kind, status in _STATUSES.items() if isinstance(error, kind)), str(error))
