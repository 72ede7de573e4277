"""`learn`, and the commands that manage what was learned."""

from typing import TYPE_CHECKING, Annotated

import typer

from fixsmith.cli.bench_options import handed_on
from fixsmith.cli.options import HERE, AsJson, Repo
from fixsmith.cli.run_options import run_options
from fixsmith.contracts.errors import BadInput

if TYPE_CHECKING:
    from fixsmith.api.learn import Learned
    from fixsmith.config.loading import Options

app = typer.Typer()
group = typer.Typer(invoke_without_command=True)
app.add_typer(group, name="learn")


def _version(name: str) -> int:
    number = name.strip().lower().removeprefix("v")
    if not (number.isdecimal() and len(number) < 10):
        raise BadInput(f"`{name}` is not a version. Write it like 2 or v2.")
    return int(number)


Version = Annotated[int, typer.Argument(parser=_version, metavar="VERSION")]
OptionalVersion = Annotated[int | None, typer.Argument(parser=_version, metavar="[VERSION]")]
Draft = Annotated[bool, typer.Option("--draft", help="Store the new version without making it active.")]


@group.callback()
@run_options(without=("test",))
def learn(
    context: typer.Context,
    draft: Draft = False,
    repo: Repo = HERE,
    as_json: AsJson = False,
    *,
    options: "Options",
) -> int:
    """Draw rules, examples and routes from the repository's runs."""
    if handed_on(context, repo, as_json):
        return 0
    from fixsmith.api import learn as api
    from fixsmith.cli import output

    with output.live_progress() as on_event:
        learned = api.learn(repo=repo, options=options, draft=draft, on_event=on_event)
    return _finish(learned, as_json)


@group.command()
def show(version: OptionalVersion = None, repo: Repo = HERE, as_json: AsJson = False) -> None:
    """List the lessons of a version, by default the active one."""
    from fixsmith.api import learn as api
    from fixsmith.cli import lesson_views, output

    found = api.get_lessons(version, repo=repo)
    output.answer(found, lesson_views.version_view(found), as_json)


@group.command()
def versions(repo: Repo = HERE, as_json: AsJson = False) -> None:
    """List the versions."""
    from fixsmith.api import learn as api
    from fixsmith.cli import lesson_views, output

    found = api.lesson_versions(repo=repo)
    output.answer(found, lesson_views.version_table(found), as_json)


@group.command()
def diff(before: Version, after: OptionalVersion = None, repo: Repo = HERE, as_json: AsJson = False) -> None:
    """Show what changed from one version to another, by default the active one."""
    from fixsmith.api import learn as api
    from fixsmith.cli import output, views

    changes = api.diff_lessons(before, after, repo=repo)
    output.answer({"changes": changes}, views.diff_view("\n".join(changes) or "No difference."), as_json)


@group.command()
def edit(
    add: Annotated[list[str] | None, typer.Option(metavar="TEXT", help="A rule of your own.")] = None,
    remove: Annotated[list[str] | None, typer.Option(metavar="NAME", help="r1, p1 or an example.")] = None,
    accept: Annotated[list[str] | None, typer.Option(metavar="NAME", help="A proposed rule: p1.")] = None,
    draft: Draft = False,
    repo: Repo = HERE,
    as_json: AsJson = False,
) -> int:
    """Change the active lessons, as a new version."""
    from fixsmith.api import learn as api

    edited = api.edit_lessons(add=add or (), remove=remove or (), accept=accept or (), draft=draft, repo=repo)
    return _finish(edited, as_json)


@group.command()
def promote(version: Version, repo: Repo = HERE, as_json: AsJson = False) -> int:
    """Make a measured version active, unless it is worse at level 1."""
    from fixsmith.api import learn as api

    return _finish(api.promote(version, repo=repo), as_json)


@group.command()
def rollback(version: OptionalVersion = None, repo: Repo = HERE, as_json: AsJson = False) -> int:
    """Go back to the previous version, or to any other."""
    from fixsmith.api import learn as api

    return _finish(api.rollback(version, repo=repo), as_json)


@group.command()
def forget(
    yes: Annotated[bool, typer.Option("--yes", help="This cannot be undone.")] = False,
    repo: Repo = HERE,
    as_json: AsJson = False,
) -> None:
    """Delete all that was learned and measured for the repository."""
    from fixsmith.api import learn as api
    from fixsmith.cli import output

    if not yes:
        raise BadInput("This deletes the repository's lessons and benchmark history for good. Add --yes.")
    api.forget_lessons(repo=repo)
    output.answer({"active": 0}, "Forgotten. Version 0 is active.", as_json)


def _finish(learned: "Learned", as_json: bool) -> int:
    from fixsmith.cli import lesson_views, output

    output.answer(learned, lesson_views.learned_view(learned), as_json)
    return int(bool(learned.blockers))
