"""Lets a request in only with a known Host, no foreign Origin, a token or a session, and within its rate."""

import re
import secrets
import time
from collections import OrderedDict
from typing import Annotated

from fastapi import Depends
from sqlalchemy.exc import OperationalError
from starlette.concurrency import run_in_threadpool
from starlette.datastructures import MutableHeaders
from starlette.requests import HTTPConnection
from starlette.responses import JSONResponse, RedirectResponse, Response
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from fixsmith.api.service.access import Access, Service
from fixsmith.store.callers import digest_of

LOOPBACK = ("127.0.0.1", "localhost", "::1")
BURST_SECONDS = 10
STRANGERS_PER_SECOND = 20
MAX_REMEMBERED = 10_000
SESSION_SECONDS = 14 * 86_400
# The cards' own routes tell public agents from private ones.
_OPEN = re.compile(r"/health|/login|/\.well-known/agent-cards|/a2a/[^/]+/\.well-known/agent-card\.json")
_HEADERS = {"X-Content-Type-Options": "nosniff", "X-Frame-Options": "DENY", "Referrer-Policy": "same-origin"}


def access_of(connection: HTTPConnection) -> Access:
    access: Access = connection.scope["fixsmith.access"]
    return access


Caller = Annotated[Access, Depends(access_of)]


def refusal(status: int, message: str, **headers: str) -> Response:
    return JSONResponse({"error": message.encode(errors="replace").decode()}, status, headers)


def without_port(host: str) -> str:
    return re.sub(r"^(\[.*\]|[^:]*):\d+$", r"\1", host.lower()).strip("[]")


class Sessions:
    """A browser holds a random name for a token, since cookies go to every port of a host."""

    def __init__(self, port: int) -> None:
        self.cookie = f"fixsmith_{port}"
        self.link_code = secrets.token_urlsafe(24)
        self._digests: OrderedDict[str, tuple[str, float]] = OrderedDict()

    def open(self, digest: str, response: Response, *, secure: bool) -> None:
        name = secrets.token_urlsafe(32)
        self._digests[name] = digest, time.monotonic() + SESSION_SECONDS
        if len(self._digests) > MAX_REMEMBERED:
            self._digests.popitem(last=False)
        response.set_cookie(self.cookie, name, SESSION_SECONDS, httponly=True, secure=secure, samesite="lax")

    def close(self, connection: HTTPConnection) -> None:
        self._digests.pop(connection.cookies.get(self.cookie, ""), None)

    def digest(self, connection: HTTPConnection) -> str | None:
        """Of the token that a request shows, by itself or by its session."""
        scheme, _, token = connection.headers.get("authorization", "").partition(" ")
        if scheme.lower() == "bearer":
            return digest_of(token.strip())
        digest, end = self._digests.get(connection.cookies.get(self.cookie, ""), (None, 0))
        return digest if time.monotonic() < end else None


class _Buckets:
    def __init__(self) -> None:
        self._levels: OrderedDict[str, tuple[float, float]] = OrderedDict()

    def take(self, name: str, rate: float) -> bool:
        now, size = time.monotonic(), max(1, rate * BURST_SECONDS)
        level, then = self._levels.pop(name, (size, now))
        level = min(size, level + (now - then) * rate)
        self._levels[name] = level - (level >= 1), now
        if len(self._levels) > MAX_REMEMBERED:
            self._levels.popitem(last=False)
        return level >= 1


class Guard:
    def __init__(self, app: ASGIApp, service: Service, sessions: Sessions) -> None:
        self._app, self._service, self._sessions = app, service, sessions
        self._hosts = {*LOOPBACK, *map(without_port, service.settings.serve.hosts)}
        self._buckets = _Buckets()

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        if scope["type"] == "lifespan":
            return await self._app(scope, receive, send)

        async def with_headers(message: Message) -> None:
            if message["type"] == "http.response.start":
                MutableHeaders(scope=message).update(_HEADERS)
            await send(message)

        try:
            refused = await self._refusal(HTTPConnection(scope))
        except OperationalError:
            refused = store_down()
        if refused and scope["type"] == "websocket":
            return await send({"type": "websocket.close", "code": 1008})
        return await (refused or self._app)(scope, receive, with_headers)

    async def _refusal(self, request: HTTPConnection) -> Response | None:
        host, origin = request.headers.get("host", "").lower(), request.headers.get("origin")
        if without_port(host) not in self._hosts:
            return refusal(421, "This server does not answer to that name. Add it to serve.hosts.")
        if origin is not None and origin.lower() not in (f"http://{host}", f"https://{host}"):
            return refusal(403, "Requests from other sites are refused.")
        digest = self._sessions.digest(request)
        service = self._service
        if digest is None or digest == service.owner_digest:
            access = service.admit(digest) if digest else None
        else:
            access = await run_in_threadpool(service.admit, digest)
        request.scope["fixsmith.access"] = access
        # For a page that stays open.
        request.scope["fixsmith.readmit"] = lambda: service.admit(self._sessions.digest(request) or "")
        who = access.caller.name if access else f"@{request.client.host if request.client else ''}"
        rate = service.settings.serve.requests_per_second if access else STRANGERS_PER_SECOND
        if request.scope["path"] != "/health" and not self._buckets.take(who, rate):
            return refusal(429, f"More than {rate:g} requests a second. Slow down.", **{"Retry-After": "1"})
        if access or _OPEN.fullmatch(request.scope["path"]):
            return None
        if request.scope.get("method") == "GET" and "text/html" in request.headers.get("accept", ""):
            return RedirectResponse("/login", 303)
        return unauthorised()


def store_down() -> Response:
    return refusal(503, "The store does not answer. Try again shortly.", **{"Retry-After": "5"})


def unauthorised() -> Response:
    return refusal(401, "Send a token: Authorization: Bearer TOKEN.", **{"WWW-Authenticate": "Bearer"})
