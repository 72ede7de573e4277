"""Works with stored runs."""

from collections.abc import Collection
from datetime import UTC, datetime, timedelta
from pathlib import Path
from typing import get_args

from fixsmith.api.project import Folder, project_root
from fixsmith.config.home import find_home
from fixsmith.contracts.base import Contract
from fixsmith.contracts.errors import BadInput
from fixsmith.contracts.run import ACTIVE, Event, RunResult
from fixsmith.contracts.transcript import Mark
from fixsmith.sandbox.checkout import write_changes
from fixsmith.sandbox.snapshot import Snapshot
from fixsmith.store.runs import RunRequest, RunStore
from fixsmith.store.transcripts import read_marks, write_mark


class Written(Contract):
    run: str
    files: tuple[str, ...]


class Collected(Contract):
    runs: int
    bytes: int


def list_runs(
    *, repo: Folder | None = None, limit: int | None = 20, mark: Mark | None = None
) -> list[RunResult]:
    """Newest first."""
    found = RunStore(find_home()).newest(None if mark else limit, project_root(repo) if repo else None)
    marks = get_marks([each.run for each in found]) if mark else {}
    return [each for each in found if marks.get(each.run) == mark][:limit]


def get_marks(runs: Collection[str]) -> dict[str, Mark]:
    """A run is a draft until it is marked otherwise."""
    return read_marks(RunStore(find_home()).engine, runs)


def mark_run(run: str, mark: Mark) -> str:
    """Gives the run's whole id."""
    if mark not in get_args(Mark):
        raise BadInput(f"`{mark}` is not a mark. Choose from {', '.join(get_args(Mark))}.")
    store = RunStore(find_home())
    name = store.get(run)[1].run
    write_mark(store.engine, name, mark)
    return name


def get_run(run: str) -> RunResult:
    return RunStore(find_home()).get(run)[1]


def get_events(run: str) -> list[Event]:
    store = RunStore(find_home())
    return [*store.events(store.get(run)[1].run)]


def readable_patch(run: str) -> str:
    """The patch as text, also where `patch` has to be binary because a file is not UTF-8."""
    request, result = RunStore(find_home()).get(run)
    if "GIT binary patch" not in result.patch:
        return result.patch
    old, new = _states(request, result)
    return old.readable_diff(new)


def apply(run: str, *, force: bool = False) -> Written:
    """Writes a run's patch to the checkout. Only a proven one, unless forced."""
    result = get_run(run)
    if not result.patch:
        raise BadInput(f"Run {result.run} has no patch to apply.")
    if not (result.is_ready or force):
        state = "blocked" if result.blocked else result.verdict or "not proven"
        raise BadInput(f"The patch of run {result.run} is {state}. To apply it anyway, add --force.")
    return _write(result.run, applied=True)


def undo(run: str) -> Written:
    """Takes an applied patch out of the checkout again."""
    result = get_run(run)
    if not result.applied:
        raise BadInput(f"Run {result.run} is not applied, so there is nothing to undo.")
    return _write(result.run, applied=False)


def collect_garbage(*, older_than_days: float = 30) -> Collected:
    """Frees private copies and caches, and deletes old runs, but not live, published or deferred ones."""
    from fixsmith.flows.engine import forget
    from fixsmith.sandbox.copies import free_space
    from fixsmith.store.mirror import is_mirrored, unmirrored_runs

    home = find_home()
    store = RunStore(home)
    cutoff = datetime.now(UTC) - timedelta(days=older_than_days)
    runs = store.newest(None)
    old = {result.run for result in runs if result.started < cutoff and result.status not in ACTIVE}
    old = {run for run, mark in get_marks(old).items() if mark == "draft"}
    old -= unmirrored_runs(store) if is_mirrored() else set()
    for run in old:
        with store.claim(run):
            forget(run, home)
            store.delete(run)
    freed = free_space(home, {Path(result.repo) for result in runs if result.run not in old})
    return Collected(runs=len(old), bytes=freed)


def _write(run: str, *, applied: bool) -> Written:
    store = RunStore(find_home())
    with store.claim(run):
        request, result = store.get(run)
        old, new = _states(request, result)
        old, new = (old, new) if applied else (new, old)
        files = write_changes(old, new)
        try:
            store.save(result.model_copy(update={"applied": applied}))
        except BaseException:
            # A change that the store does not know of could not be undone.
            write_changes(new, old)
            raise
    return Written(run=run, files=tuple(files))


def _states(request: RunRequest, result: RunResult) -> tuple[Snapshot, Snapshot]:
    old = Snapshot.open(project_root(result.repo), find_home(), request.snapshot)
    return old, old.with_patch(result.patch)
