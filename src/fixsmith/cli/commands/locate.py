"""`locate` and `map`."""

from typing import Annotated

import typer

from fixsmith.cli.options import HERE, AsJson, Repo, TextFile, read_text

app = typer.Typer()

IgnoredModel = Annotated[str | None, typer.Option("--model", hidden=True)]
"""Neither command uses a model, but scripts pass `--model none` to every command."""


@app.command()
def locate(
    text: Annotated[str | None, typer.Argument(help="A bug report, a stack trace or a log.")] = None,
    file: TextFile = None,
    repo: Repo = HERE,
    top: Annotated[int, typer.Option(metavar="N", min=1, help="How many of each (10 unless set).")] = 10,
    as_json: AsJson = False,
    _model: IgnoredModel = None,
) -> None:
    """Rank the files and functions that a report points at, with no model."""
    from fixsmith.api import locate as api
    from fixsmith.cli import output
    from fixsmith.cli.sections.places import ranking_view

    report = read_text(text, file)
    with output.live_progress() as on_event:
        places = api.locate(report, repo=repo, top=top, on_event=on_event)
    output.answer(places, ranking_view(places), as_json)


@app.command("map")
def repository_map(
    text: Annotated[str | None, typer.Argument(help="A report or a task to steer the map by.")] = None,
    file: TextFile = None,
    repo: Repo = HERE,
    tokens: Annotated[
        int, typer.Option("--tokens", "--max-tokens", metavar="N", help="Its budget (1,500 unless set).")
    ] = 1500,
    as_json: AsJson = False,
    _model: IgnoredModel = None,
) -> None:
    """Print the key files, their main symbols and how they connect."""
    from fixsmith.api import locate as api
    from fixsmith.cli import output
    from fixsmith.repo.excerpts import estimate_tokens

    report = read_text(text, file)
    with output.live_progress() as on_event:
        drawn = api.repository_map(report, repo=repo, tokens=tokens, on_event=on_event)
    output.answer({"map": drawn, "tokens": estimate_tokens(drawn)}, drawn.rstrip("\n"), as_json)
