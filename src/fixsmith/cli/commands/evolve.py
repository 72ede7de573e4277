"""`evolve`."""

from typing import TYPE_CHECKING, Annotated

import typer

from fixsmith.cli.bench_options import Jobs, Levels, Limit, Only, Suites, TaskFolder, selection
from fixsmith.cli.options import HERE, AsJson, Repo
from fixsmith.cli.run_options import run_options

if TYPE_CHECKING:
    from fixsmith.config.loading import Options

app = typer.Typer()


@app.command()
@run_options()
def evolve(
    budget: Annotated[int, typer.Option(metavar="N", help="The most runs to start.")] = 60,
    seed: Annotated[int, typer.Option(metavar="N", help="Sets the split and the mutations.")] = 0,
    suites: Suites = None,
    only: Only = None,
    levels: Levels = None,
    limit: Limit = None,
    folder: TaskFolder = None,
    jobs: Jobs = None,
    repo: Repo = HERE,
    as_json: AsJson = False,
    *,
    options: "Options",
) -> int:
    """Evolve the rules, and promote a variant that wins on tasks kept apart."""
    from fixsmith.api import evolve as api
    from fixsmith.cli import lesson_views, output

    chosen = selection(suites, only, levels, limit, folder)
    with output.live_progress() as on_event:
        evolved = api.evolve(
            chosen, repo=repo, options=options, budget=budget, seed=seed, jobs=jobs, on_event=on_event
        )
    output.answer(evolved, lesson_views.evolved_view(evolved), as_json)
    return int(bool(evolved.on_level_1 and evolved.on_level_1.blockers))
