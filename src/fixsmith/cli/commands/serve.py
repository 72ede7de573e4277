"""`serve`, `mcp`, `worker` and `token`."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Literal

import typer

from fixsmith.cli.options import HERE, AsJson, IgnoredRepo, Repo
from fixsmith.cli.run_options import run_options

IgnoredJson = Annotated[bool, typer.Option("--json", hidden=True)]
"""These print no answer, but scripts pass `--json` to every command."""

if TYPE_CHECKING:
    from fixsmith.config.loading import Options

app = typer.Typer()
tokens = typer.Typer(help="Issue, list and revoke the server's tokens.")
app.add_typer(tokens, name="token")


@app.command()
@run_options()
def serve(
    repo: Annotated[
        Path | None,
        typer.Option(metavar="DIR", help="Serve it beside those in config.toml (else: this folder)."),
    ] = None,
    port: Annotated[int, typer.Option(metavar="N", min=0, max=65535, help="0 takes a free one.")] = 8765,
    host: Annotated[
        str, typer.Option(metavar="ADDRESS", help="Beyond loopback, set serve.hosts.")
    ] = "127.0.0.1",
    worker: Annotated[bool, typer.Option(help="Do the runs on this machine too.")] = True,
    as_json: AsJson = False,
    *,
    options: "Options",
) -> None:
    """Serve the dashboard, the HTTP API, MCP and A2A."""
    import os
    import sys

    from fixsmith.config.extras import require_extra

    require_extra("server", "uvicorn")
    require_extra("server", "nicegui")
    # The SDK would add a span for each of its own methods to our traces.
    os.environ.setdefault("OTEL_INSTRUMENTATION_A2A_SDK_ENABLED", "false")
    from fixsmith.cli import output
    from fixsmith.server import serving

    def ready(where: serving.Serving) -> None:
        lines = [f"Serving {', '.join(where.repositories)} at {where.url}", f"Open {where.login}"]
        lines += [f"Token: {where.token}"] if where.token else []
        output.answer(where, "\n".join(lines), as_json)
        sys.stdout.flush()

    serving.serve(host=host, port=port, repo=repo, options=options, worker=worker, ready=ready)


@app.command()
@run_options()
def mcp(
    repo: Repo = HERE,
    _as_json: IgnoredJson = False,
    *,
    options: "Options",
) -> None:
    """Offer locate, map, diagnose, verify, review and fix to a coding agent, on stdio."""
    from fixsmith.config.extras import require_extra

    require_extra("mcp", "mcp")
    from fixsmith.server.stdio import serve_stdio

    serve_stdio(repo, options)


@app.command()
@run_options(without=("test",))
def worker(
    concurrency: Annotated[
        int | None, typer.Option(metavar="N", min=1, max=1000, help="Runs at a time, for each worker (4).")
    ] = None,
    attached: Annotated[bool, typer.Option("--attached", hidden=True)] = False,
    _repo: IgnoredRepo = None,
    _as_json: IgnoredJson = False,
    *,
    options: "Options",
) -> None:
    """Do queued runs: this home's, or with FIXSMITH_STORE those of many machines."""
    import sys
    import threading

    from fixsmith.api.worker import work

    # The short interval that speeds one run up makes hundreds of threads fight for the interpreter.
    sys.setswitchinterval(0.005)
    stop = threading.Event()

    def until_stdin_closes() -> None:
        sys.stdin.read()
        stop.set()

    if attached:
        threading.Thread(target=until_stdin_closes, daemon=True).start()
    work(options=options, concurrency=concurrency, stop=stop, say=lambda text: print(text, file=sys.stderr))


@tokens.command()
def create(
    name: str,
    role: Annotated[Literal["viewer", "operator", "admin"], typer.Option()] = "viewer",
    daily_tokens: Annotated[int | None, typer.Option(metavar="N", help="In place of the server's.")] = None,
    as_json: AsJson = False,
    _repo: IgnoredRepo = None,
) -> None:
    """Issue a token. It is shown once."""
    from fixsmith.api.tokens import create_token
    from fixsmith.cli import output

    issued = create_token(name, role, daily_tokens)
    output.answer(issued, issued.token, as_json)


@tokens.command("list")
def list_all(as_json: AsJson = False, _repo: IgnoredRepo = None) -> None:
    """List the tokens' names and roles."""
    from fixsmith.api.tokens import list_tokens
    from fixsmith.cli import output

    found = list_tokens()
    lines = [f"{each.name}: {'revoked' if each.revoked else each.role}" for each in found]
    output.answer({"tokens": found}, "\n".join(lines) or "None yet: fixsmith token create NAME", as_json)


@tokens.command()
def revoke(name: str, as_json: AsJson = False, _repo: IgnoredRepo = None) -> None:
    """Stop a token from working, at once."""
    from fixsmith.api.tokens import revoke_token
    from fixsmith.cli import output

    revoke_token(name)
    output.answer({"revoked": name}, f"Revoked {name}.", as_json)
