"""`build`."""

from typing import TYPE_CHECKING, Annotated

import typer

from fixsmith.cli import options as shared
from fixsmith.cli.run_options import run_options

if TYPE_CHECKING:
    from fixsmith.config.loading import Options

app = typer.Typer()


@app.command()
@run_options()
def build(
    text: Annotated[str | None, typer.Argument(help="What to build.")] = None,
    file: shared.TextFile = None,
    repo: shared.Repo = shared.HERE,
    branch: Annotated[
        str, typer.Option(metavar="NAME", help="Commit a proven build to this new branch.")
    ] = "",
    pr: Annotated[
        bool, typer.Option("--pr", help="Push a new branch and open a pull request with gh.")
    ] = False,
    apply: shared.Apply = False,
    as_json: shared.AsJson = False,
    *,
    options: "Options",
) -> int:
    """Build a feature or a new project from a task: tests first, then code, with proof."""
    from fixsmith.api import build as api
    from fixsmith.cli import output

    task = shared.read_text(text, file)
    with output.live_progress() as on_event:
        result = api.build(
            task, repo=repo, options=options, on_event=on_event, branch=branch, pull_request=pr
        )
    return output.finish(result, apply=apply, as_json=as_json)
