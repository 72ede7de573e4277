"""`operate`."""

from typing import TYPE_CHECKING, Annotated

import typer

from fixsmith.cli.options import HERE, AsJson, Repo, TextFile, read_text
from fixsmith.cli.run_options import run_options

if TYPE_CHECKING:
    from fixsmith.config.loading import Options

app = typer.Typer()


@app.command()
@run_options(without=("test",))
def operate(
    text: Annotated[str | None, typer.Argument(help="What is to be done.")] = None,
    file: TextFile = None,
    plan: Annotated[str | None, typer.Option(metavar="PATH", help="Your own plan, in YAML or JSON.")] = None,
    dry_run: Annotated[bool, typer.Option("--dry-run", help="Show the plan, and run nothing.")] = False,
    repo: Repo = HERE,
    apply: Annotated[bool, typer.Option("--apply", help="Write the patch to the checkout if done.")] = False,
    as_json: AsJson = False,
    *,
    options: "Options",
) -> int:
    """Carry out a request with commands: debated, guarded, checked, and undone on failure."""
    from fixsmith.api import operate as api
    from fixsmith.cli import output

    request, own = read_text(text, file), api.parse_plan(read_text(None, plan)) if plan else None
    with output.live_progress() as on_event:
        result = api.operate(
            request, plan=own, dry_run=dry_run, repo=repo, options=options, on_event=on_event
        )
    return output.finish(result, apply=apply, as_json=as_json)
