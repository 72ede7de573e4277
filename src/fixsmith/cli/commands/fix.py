"""`fix`."""

from typing import TYPE_CHECKING, Annotated

import typer

from fixsmith.cli.options import HERE, Apply, AsJson, Repo, TextFile, read_text
from fixsmith.cli.run_options import run_options

if TYPE_CHECKING:
    from fixsmith.config.loading import Options

app = typer.Typer()


@app.command()
@run_options()
def fix(
    text: Annotated[str | None, typer.Argument(help="The bug report, if there is one.")] = None,
    file: TextFile = None,
    repo: Repo = HERE,
    apply: Apply = False,
    as_json: AsJson = False,
    *,
    options: "Options",
) -> int:
    """Find a patch for a report or for the failing tests, and prove it."""
    from fixsmith.api import fix as api
    from fixsmith.cli import output

    report = read_text(text, file)
    with output.live_progress() as on_event:
        result = api.fix(report, repo=repo, options=options, on_event=on_event)
    return output.finish(result, apply=apply, as_json=as_json)
