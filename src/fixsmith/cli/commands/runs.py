"""The commands for stored runs."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Literal

import typer

from fixsmith.cli.options import Apply, AsJson, IgnoredRepo, Run, read_bytes
from fixsmith.cli.run_options import run_options
from fixsmith.contracts.errors import BadInput

if TYPE_CHECKING:
    from fixsmith.config.loading import Options

app = typer.Typer()

Mark = Literal["draft", "published", "deferred"]


@app.command()
def runs(
    repo: Annotated[Path | None, typer.Option(metavar="DIR", help="Only this project's runs.")] = None,
    limit: Annotated[int, typer.Option(metavar="N", min=1, help="How many to list.")] = 20,
    mark: Annotated[
        Mark | None, typer.Option(case_sensitive=False, help="Only those with this mark.")
    ] = None,
    as_json: AsJson = False,
) -> None:
    """List runs, newest first."""
    from rich.console import Group

    from fixsmith.api import runs as api
    from fixsmith.cli import output, views

    found = api.list_runs(repo=repo, limit=limit, mark=mark)
    marks = api.get_marks([each.run for each in found])
    data = [each.model_dump() | {"mark": marks[each.run]} for each in found]
    table = views.run_table(found) if found or not mark else f"No run is marked {mark}."
    marked = [f"{run} is {each}." for run, each in marks.items() if each != "draft"]
    output.answer({"runs": data}, Group(table, *marked), as_json)


@app.command()
def show(
    run: Annotated[str, typer.Argument(metavar="RUN", help="A run's id, or the start of it.")] = "",
    patch: Annotated[bool, typer.Option("--patch", help="Print only the patch, for git apply.")] = False,
    transcript: Annotated[bool, typer.Option("--transcript", help="Print the Markdown transcript.")] = False,
    replay: Annotated[
        bool, typer.Option("--replay", help="Replay the transcript; RUN may be a file.")
    ] = False,
    speed: Annotated[
        float, typer.Option(metavar="N", min=0, help="Replay with the run's pauses, N times as fast.")
    ] = 0,
    file: Annotated[
        str | None, typer.Option(metavar="PATH", help="A transcript to replay; - is stdin.")
    ] = None,
    as_json: AsJson = False,
    _repo: IgnoredRepo = None,
) -> None:
    """Show a run's steps, patch and proof, or its transcript."""
    replay = replay or file is not None
    if patch + transcript + replay > 1 or bool(run) == (file is not None):
        raise BadInput("Name one run or one --file, and at most one of --patch, --transcript and --replay.")
    if transcript or replay:
        from fixsmith.cli.replay import show_replay, show_transcript

        if transcript:
            return show_transcript(run, as_json)
        # A run's id has neither a dot nor a slash.
        file = file or (run if run == "-" or "." in run or "/" in run or Path(run).is_file() else None)
        return show_replay(run if file is None else read_bytes(file), speed, as_json)

    from fixsmith.api import runs as api
    from fixsmith.cli import output, views

    result, events = api.get_run(run), api.get_events(run)
    if patch:
        return output.raw(result.patch)
    view = views.run_view(result, api.readable_patch(run), events)
    extra = {"events": events, "mark": api.get_marks([result.run])[result.run]}
    return output.answer(output.run_data(result) | extra, view, as_json)


@app.command()
def mark(
    run: Run,
    mark: Annotated[Mark, typer.Argument(case_sensitive=False)],
    as_json: AsJson = False,
    _repo: IgnoredRepo = None,
) -> None:
    """Mark a run as draft, published or deferred."""
    from fixsmith.api import runs as api
    from fixsmith.cli import output

    name = api.mark_run(run, mark)
    output.answer({"run": name, "mark": mark}, f"Run {name} is marked {mark}.", as_json)


@app.command()
def draft(
    run: Run,
    kind: Annotated[
        Literal["pr", "blog"],
        typer.Option("--as", case_sensitive=False, help="A pull request or a blog post."),
    ] = "pr",
    commit: Annotated[
        str | None, typer.Option(metavar="REF", help="The commit that holds the change.")
    ] = None,
    as_json: AsJson = False,
    _repo: IgnoredRepo = None,
) -> None:
    """Write a run up, with its diff and the commands that verified it."""
    from fixsmith.api import drafts as api
    from fixsmith.cli import output

    written = api.draft(run, kind, commit=commit)
    return output.answer(written, "", as_json) if as_json else output.raw(written.body)


@app.command()
@run_options(without=("test",))
def resume(
    run: Run,
    apply: Apply = False,
    as_json: AsJson = False,
    _repo: IgnoredRepo = None,
    *,
    options: "Options",
) -> int:
    """Carry on a run that was interrupted or ran out of budget."""
    from fixsmith.api import running as api
    from fixsmith.cli import output

    with output.live_progress() as on_event:
        result = api.resume(run, options=options, on_event=on_event)
    return output.finish(result, apply=apply, as_json=as_json)


@app.command()
def approve(
    run: Run,
    refuse: Annotated[bool, typer.Option("--refuse", help="Say no instead.")] = False,
    apply: Apply = False,
    as_json: AsJson = False,
    _repo: IgnoredRepo = None,
) -> int:
    """Answer a run that waits for a person, and carry it on."""
    from fixsmith.api import running as api
    from fixsmith.cli import output

    with output.live_progress() as on_event:
        result = api.approve(run, refuse=refuse, on_event=on_event)
    return output.finish(result, apply=apply, as_json=as_json)


@app.command()
def cancel(run: Run, as_json: AsJson = False, _repo: IgnoredRepo = None) -> None:
    """Stop a run, whichever process has it."""
    from fixsmith.api import running as api
    from fixsmith.cli import output

    result = api.cancel(run)
    state = "is cancelled" if result.status == "cancelled" else "will stop in a moment"
    output.answer(output.run_data(result), f"Run {result.run} {state}.", as_json)


@app.command()
def apply(
    run: Run,
    force: Annotated[bool, typer.Option("--force", help="Apply a patch that is not proven.")] = False,
    as_json: AsJson = False,
    _repo: IgnoredRepo = None,
) -> None:
    """Write a run's patch to the checkout."""
    from fixsmith.api import runs as api
    from fixsmith.cli import output

    written = api.apply(run, force=force)
    output.answer(written, f"Changed {', '.join(written.files)}. Undo: fixsmith undo {written.run}", as_json)


@app.command()
def undo(run: Run, as_json: AsJson = False, _repo: IgnoredRepo = None) -> None:
    """Take an applied patch out of the checkout."""
    from fixsmith.api import runs as api
    from fixsmith.cli import output

    written = api.undo(run)
    output.answer(written, f"Restored {', '.join(written.files)}.", as_json)


@app.command()
def gc(
    older_than: Annotated[
        float, typer.Option(metavar="DAYS", min=0, max=36500, help="Delete runs older than this.")
    ] = 30,
    as_json: AsJson = False,
    _repo: IgnoredRepo = None,
) -> None:
    """Free disk space: private copies, caches and old runs."""
    from fixsmith.api import runs as api
    from fixsmith.cli import output

    freed = api.collect_garbage(older_than_days=older_than)
    output.answer(freed, f"Freed {freed.bytes / 2**20:,.1f} MB. Runs deleted: {freed.runs}.", as_json)
