"""`init` and `doctor`."""

from typing import TYPE_CHECKING

import typer

from fixsmith.cli.options import HERE, AsJson, Repo
from fixsmith.cli.run_options import run_options

if TYPE_CHECKING:
    from fixsmith.config.loading import Options

app = typer.Typer()


@app.command()
def init(repo: Repo = HERE, as_json: AsJson = False) -> None:
    """Write a starting configuration for this project and for you."""
    from fixsmith.api import setup as api
    from fixsmith.cli import output

    files = api.init(repo=repo)
    lines = [f"{'Wrote' if written else 'Kept'} {path}" for path, written in files.items()]
    data = {"files": [{"path": path, "written": written} for path, written in files.items()]}
    output.answer(data, "\n".join(lines), as_json)


@app.command()
@run_options(without=("max_tokens",))
def doctor(
    repo: Repo = HERE,
    as_json: AsJson = False,
    *,
    options: "Options",
) -> int:
    """Check the sandbox, the project's tests and the models."""
    from fixsmith.api import setup as api
    from fixsmith.cli import output, views
    from fixsmith.contracts.errors import EnvironmentFailure

    checks = api.doctor(repo=repo, options=options)
    ok = all(check.ok for check in checks)
    output.answer({"ok": ok, "checks": checks}, views.check_list(checks), as_json)
    return 0 if ok else EnvironmentFailure.exit_code
