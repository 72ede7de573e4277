"""`triage`."""

import signal
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any, Literal

import typer
from typer import Argument, Option

from fixsmith.cli.options import HERE, AsJson, Repo, read_bytes
from fixsmith.cli.run_options import run_options
from fixsmith.contracts.errors import BadInput

if TYPE_CHECKING:
    from fixsmith.config.loading import Options

app = typer.Typer()


@app.command()
@run_options()
def triage(
    files: Annotated[
        list[str] | None, Argument(metavar="FILE...", help="Exports, logs, text or folders; - is stdin.")
    ] = None,
    file: Annotated[list[str] | None, Option("--file", hidden=True)] = None,
    repo: Repo = HERE,
    diagnose: Annotated[bool, Option("--diagnose", help="Diagnose each bug and crash, worst first.")] = False,
    fix: Annotated[bool, Option("--fix", help="Look for a patch for each. None is applied.")] = False,
    limit: Annotated[
        int | None, Option(metavar="N", min=0, help="The most groups to diagnose or fix.")
    ] = None,
    watch: Annotated[
        Path | None, Option(metavar="DIR", help="Take in files as they come, and diagnose them.")
    ] = None,
    stored: Annotated[bool, Option("--list", help="Take the stored groups instead of files.")] = False,
    group: Annotated[str | None, Option(metavar="ID", help="Show, diagnose or fix one stored group.")] = None,
    split: Annotated[
        Literal["auto", "lines", "paragraphs", "none"], Option(help="How to cut plain text into items.")
    ] = "auto",
    as_json: AsJson = False,
    *,
    options: "Options",
) -> int:
    """Sort reviews, issues and crash logs, group the duplicates, and locate each group."""
    from fixsmith.api import triage as api
    from fixsmith.cli import output
    from fixsmith.cli.triage_view import items_view, triage_view
    from fixsmith.contracts.feedback import FollowUp, Upload

    names = [*(files or ()), *(file or ())]
    if sum([bool(names), watch is not None, stored, group is not None]) > 1:
        raise BadInput("Give only one of: files, --watch, --list and --group.")
    if diagnose and fix:
        raise BadInput("Give --diagnose or --fix, not both.")
    then: FollowUp | None = "fix" if fix else "diagnose" if diagnose else None
    if group is not None and then is None:
        items = api.list_feedback_items(group, repo=repo, limit=None)
        output.answer({"items": items}, items_view(items), as_json)
        return 0
    sources = [Upload(name="stdin", data=read_bytes(name)) if name == "-" else name for name in names]
    if group is not None and then is not None:
        with output.live_progress() as on_event:
            run = api.follow_up_group(group, then, repo=repo, options=options, on_event=on_event)
        return output.finish(run, apply=False, as_json=as_json)
    with output.live_progress() as on_event:
        shared: dict[str, Any] = {"repo": repo, "limit": limit, "options": options, "on_event": on_event}
        if watch is not None:
            # A service manager's stop ends the watch as Ctrl-C does.
            signal.signal(signal.SIGTERM, signal.default_int_handler)
            result = api.watch(watch, then=then or "diagnose", split=split, **shared)
        elif stored:
            result = api.triage_stored(then=then, **shared)
        else:
            result = api.triage(sources, then=then, split=split, **shared)
    output.answer(result, "" if as_json else triage_view(result), as_json)
    return result.exit_code
