"""`diagnose`."""

from typing import TYPE_CHECKING, Annotated

import typer

from fixsmith.cli.options import HERE, AsJson, Repo, TextFile, read_text
from fixsmith.cli.run_options import run_options

if TYPE_CHECKING:
    from fixsmith.config.loading import Options

app = typer.Typer()


@app.command()
@run_options(without=("test",))
def diagnose(
    text: Annotated[str | None, typer.Argument(help="The bug report.")] = None,
    file: TextFile = None,
    repo: Repo = HERE,
    as_json: AsJson = False,
    *,
    options: "Options",
) -> int:
    """Find a reported bug's root cause, with every file, line and quotation checked."""
    from fixsmith.api import diagnose as api
    from fixsmith.cli import output

    with output.live_progress() as on_event:
        result = api.diagnose(read_text(text, file), repo=repo, options=options, on_event=on_event)
    return output.finish(result, apply=False, as_json=as_json)
