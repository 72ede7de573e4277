"""`bench`, and its `history`, `compare` and `check`."""

from typing import TYPE_CHECKING, Annotated

import typer

from fixsmith.cli.bench_options import Jobs, Levels, Limit, Only, Suites, TaskFolder, handed_on, selection
from fixsmith.cli.options import HERE, AsJson, Repo
from fixsmith.cli.run_options import run_options

if TYPE_CHECKING:
    from fixsmith.config.loading import Options

app = typer.Typer()
group = typer.Typer(invoke_without_command=True)
app.add_typer(group, name="bench")

Models = Annotated[
    list[str] | None, typer.Option("--model", metavar="NAME", help="A model to measure. May be repeated.")
]
BaseUrls = Annotated[
    list[str] | None,
    typer.Option("--base-url", metavar="URL", help="One for all the models, or one for each."),
]
Side = Annotated[str, typer.Argument(help="A version of the lessons, such as v2, or a benchmark's id.")]


@group.callback()
@run_options(without=("model", "base_url"))
def bench(
    context: typer.Context,
    listing: Annotated[bool, typer.Option("--list", help="List the scenarios and bugs.")] = False,
    suites: Suites = None,
    only: Only = None,
    levels: Levels = None,
    limit: Limit = None,
    folder: TaskFolder = None,
    models: Models = None,
    base_urls: BaseUrls = None,
    lessons: Annotated[int | None, typer.Option(metavar="N", help="A version other than the active.")] = None,
    record: Annotated[bool, typer.Option("--learn/--no-learn", help="Let `learn` use these runs.")] = True,
    resume: Annotated[str | None, typer.Option(metavar="ID", help="Finish a stopped benchmark.")] = None,
    jobs: Jobs = None,
    repo: Repo = HERE,
    as_json: AsJson = False,
    *,
    options: "Options",
) -> int:
    """Measure models and lessons on tasks with hidden tests."""
    if handed_on(context, repo, as_json):
        return 0
    from fixsmith.api import bench as api
    from fixsmith.cli import bench_views, output

    if listing:
        tasks = api.list_tasks(folder)
        output.answer(tasks, bench_views.task_list(tasks), as_json)
        return 0
    with output.live_progress() as on_event:
        if resume is not None:
            report = api.resume_bench(resume, repo=repo, on_event=on_event)
        else:
            report = api.bench(
                selection(suites, only, levels, limit, folder),
                repo=repo,
                options=options,
                models=models or (),
                base_urls=base_urls or (),
                lessons=lessons,
                record=record,
                jobs=jobs,
                on_event=on_event,
            )
    output.answer(report, bench_views.report_view(report), as_json)
    return report.exit_code


@group.command()
def history(repo: Repo = HERE, as_json: AsJson = False) -> None:
    """List the repository's benchmarks. With --json, export them whole."""
    from fixsmith.api import bench as api
    from fixsmith.cli import bench_views, output

    reports = api.bench_history(repo=repo)
    output.answer({"benches": reports}, bench_views.history_table(reports), as_json)


@group.command()
def compare(before: Side, after: Side, repo: Repo = HERE, as_json: AsJson = False) -> int:
    """Compare two versions or benchmarks. A fall at level 1 exits with 1."""
    from fixsmith.api import bench as api
    from fixsmith.cli import bench_views, output

    comparison = api.compare_benches(before, after, repo=repo)
    output.answer(comparison, bench_views.comparison_view(comparison), as_json)
    return int(bool(comparison.blockers))


@group.command()
def check(
    suites: Suites = None,
    only: Only = None,
    levels: Levels = None,
    folder: TaskFolder = None,
    repo: Repo = HERE,
    as_json: AsJson = False,
) -> int:
    """Show that the reference solutions pass their hidden tests."""
    from fixsmith.api import bench as api
    from fixsmith.cli import bench_views, output

    with output.live_progress() as on_event:
        chosen = selection(suites, only, levels, None, folder)
        checks = api.check_references(chosen, repo=repo, on_event=on_event)
    output.answer({"references": checks}, bench_views.reference_list(checks), as_json)
    return int(any(each.tests_passed < each.tests_total for each in checks))
