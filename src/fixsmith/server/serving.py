"""Runs the server, with a worker beside it."""

import os
import socket
import subprocess
import sys
import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager

import uvicorn

from fixsmith.api.project import Folder
from fixsmith.api.service.access import Service
from fixsmith.api.tracing import start_tracing
from fixsmith.config.loading import Options
from fixsmith.contracts.base import Contract
from fixsmith.contracts.control import settle_in
from fixsmith.contracts.errors import BadInput
from fixsmith.flows.durable import launch
from fixsmith.flows.queues import dispatch
from fixsmith.server.app import create_app
from fixsmith.server.guard import LOOPBACK, Sessions, without_port
from fixsmith.store.callers import new_token
from fixsmith.store.jobs import find_jobs

TOKEN_VARIABLE = "FIXSMITH_TOKEN"
RESTART_SECONDS = 2
KEEP_ALIVE_SECONDS = 75
"""Longer than clients and proxies keep an idle connection, or one could close under a request."""


class Serving(Contract):
    url: str
    login: str
    token: str | None
    """Unless the user chose it."""
    repositories: dict[str, str]


def serve(
    *,
    host: str,
    port: int,
    repo: Folder | None,
    options: Options,
    worker: bool,
    ready: Callable[[Serving], None],
) -> None:
    chosen = os.environ.get(TOKEN_VARIABLE, "").strip()
    token = chosen or new_token()
    service = Service(token, repo, options)
    hosts = service.settings.serve.hosts
    if host not in LOOPBACK and not hosts:
        raise BadInput(
            "To serve beyond this machine, list the server's names under serve.hosts in config.toml."
        )
    try:
        family = socket.AF_INET6 if ":" in host else socket.AF_INET
        listener = socket.create_server((host, port), family=family, backlog=2048)
    except OSError as error:
        raise BadInput(f"Cannot listen on {host}:{port}: {error.strerror}. Choose another --port.") from error
    port = listener.getsockname()[1]
    start_tracing(service.settings.serve.traces_endpoint)
    launch(service.home)
    # A server that died between storing a job and queueing it.
    for job in find_jobs(service.store.engine, open=True):
        dispatch(service.home, job)
    sessions = Sessions(port)
    config = uvicorn.Config(
        create_app(service, sessions),
        log_level="warning",
        timeout_graceful_shutdown=1,
        server_header=False,
        timeout_keep_alive=KEEP_ALIVE_SECONDS,
    )
    name = host if host in LOOPBACK else without_port(hosts[0])
    url = f"http://{f'[{name}]' if ':' in name else name}:{port}"
    login = f"{url}/login?code={sessions.link_code}"
    with _worker(options, wanted=worker):
        ready(
            Serving(url=url, login=login, token=None if chosen else token, repositories=service.repositories)
        )
        settle_in()
        uvicorn.Server(config).run([listener])


@contextmanager
def _worker(options: Options, *, wanted: bool) -> Iterator[None]:
    """A process of its own, so that busy runs do not slow the answers. It ends when its stdin closes."""
    given = options.model_dump(exclude={"test"}, exclude_none=True)
    flags = [f"--{name.replace('_', '-')}={value}" for name, value in given.items()]
    command = [sys.executable, "-P", "-m", "fixsmith", "worker", "--attached", *flags]
    over = threading.Event()

    def keep_running() -> None:
        while not over.is_set():
            with subprocess.Popen(command, stdin=subprocess.PIPE, stdout=sys.stderr) as process:
                process.wait()
            over.wait(RESTART_SECONDS)

    if wanted:
        threading.Thread(target=keep_running, daemon=True).start()
    try:
        yield
    finally:
        over.set()
