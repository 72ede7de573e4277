"""Each flow as an A2A agent, in versions 1.0 and 0.3."""

import logging
from collections.abc import Awaitable, Callable
from contextlib import suppress
from typing import Any

from a2a.server.context import ServerCallContext
from a2a.server.request_handlers.response_helpers import agent_card_to_dict, build_error_response
from a2a.server.routes import DefaultServerCallContextBuilder, create_agent_card_routes, create_jsonrpc_routes
from a2a.server.tasks import DatabaseTaskStore
from a2a.utils.errors import ContentTypeNotSupportedError
from fastapi import APIRouter, Request, Response
from fastapi.responses import JSONResponse
from sqlalchemy.ext.asyncio import create_async_engine
from starlette.concurrency import run_in_threadpool

from fixsmith.api import flows
from fixsmith.api.service.access import OWNER, Access, Service
from fixsmith.contracts.errors import BadInput, NotFound
from fixsmith.contracts.flows import FlowCard
from fixsmith.server.cards import agent_card
from fixsmith.server.executor import FlowExecutor
from fixsmith.server.following import Follower
from fixsmith.server.guard import access_of, unauthorised
from fixsmith.server.tasks import TaskHandler

Endpoint = Callable[[Request], Awaitable[Response]]
_IDLE_SECONDS = 600
_BODY_TYPES = ("application/json", "application/a2a+json")


class _WithAccess(DefaultServerCallContextBuilder):
    def build(self, request: Request) -> ServerCallContext:
        context = super().build(request)
        context.state.update(access=access_of(request), agent=request.path_params["name"])
        return context


def _owner(context: ServerCallContext) -> str:
    """A task belongs to one caller of one agent."""
    return f"{context.state['access'].caller.name}/{context.state['agent']}"


class Agents:
    def __init__(self, service: Service, follower: Follower) -> None:
        self._service, self._follower = service, follower
        self._folder = Access(service, OWNER).flow_folder(None)
        self._engine = create_async_engine(
            f"sqlite+aiosqlite:///{service.home / 'a2a.sqlite'}", pool_size=1, max_overflow=0
        )
        self._tasks = DatabaseTaskStore(self._engine, owner_resolver=_owner)
        self._handlers: dict[str, tuple[FlowExecutor, TaskHandler, Endpoint]] = {}

    def routes(self) -> APIRouter:
        router = APIRouter(include_in_schema=False)
        router.get("/.well-known/agent-cards")(self._list)
        router.get("/a2a/{name}/.well-known/agent-card.json")(self._card)
        for path in ("/a2a/{name}", "/a2a/{name}/"):
            router.post(path)(self._call)
        return router

    async def start(self) -> None:
        # The SDK logs a traceback for each malformed request, which it has already answered.
        for name in ("a2a.server.routes.jsonrpc_dispatcher", "a2a.compat.v0_3.jsonrpc_adapter"):
            logging.getLogger(name).addFilter(lambda record: not str(record.msg).startswith("Failed to"))
        await self._tasks.initialize()

    async def close(self) -> None:
        for _, handler, _ in self._handlers.values():
            await handler.aclose()
        await self._engine.dispose()

    def _flow(self, name: str) -> FlowCard:
        """Read each time, since flows may be edited while the server runs."""
        if not any(path.stem == name for _, path in flows.library(self._folder).paths()):
            raise NotFound(f"There is no agent `{name}`.")
        return flows.flow_card(name, repo=self._folder).model_copy(update={"name": name})

    def _list(self, request: Request) -> dict[str, Any]:
        """The public agents, and with a token the private ones too."""
        public = self._service.settings.serve.public_agents
        known = request.scope["fixsmith.access"] and [
            each.name for each in flows.list_flows(repo=self._folder)
        ]
        cards = []
        for name in dict.fromkeys(known or public):
            with suppress(BadInput):
                cards.append(agent_card_to_dict(agent_card(self._flow(name), _address(request, name))))
        return {"agents": cards}

    async def _card(self, request: Request, name: str) -> Response:
        # The same answer for a private agent and for none, so that names cannot be guessed.
        public = name in self._service.settings.serve.public_agents
        if not (public or request.scope["fixsmith.access"]):
            return unauthorised()
        card = agent_card(await run_in_threadpool(self._flow, name), _address(request, name))
        [route] = create_agent_card_routes(
            card, cache_control=f"{'public' if public else 'private'}, max-age=60"
        )
        response: Response = await route.endpoint(request)
        return response

    async def _call(self, request: Request, name: str) -> Response:
        access_of(request).caller.require("operator")
        flow = await run_in_threadpool(self._flow, name)
        if request.headers.get("content-type", "").partition(";")[0].strip().lower() not in _BODY_TYPES:
            wrong_type = ContentTypeNotSupportedError("Send Content-Type: application/json.")
            return JSONResponse(build_error_response(None, wrong_type))
        if name not in self._handlers:
            executor = FlowExecutor(flow, self._follower)
            handler = TaskHandler(
                executor,
                self._tasks,
                agent_card(flow, _address(request, name)),
                validate_input_modes=True,
                interrupted_task_timeout=_IDLE_SECONDS,
            )
            [route] = create_jsonrpc_routes(handler, "/", _WithAccess(), enable_v0_3_compat=True)
            self._handlers[name] = executor, handler, route.endpoint
        executor, _, endpoint = self._handlers[name]
        executor.flow = flow
        return await endpoint(request)


def _address(request: Request, name: str) -> str:
    return str(request.base_url.replace(path=f"/a2a/{name}"))
