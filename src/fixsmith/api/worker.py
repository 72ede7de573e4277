"""Takes jobs from the queues, and holds each to its caller's budget for the day."""

import logging
import threading
from collections.abc import Callable
from pathlib import Path

from sqlalchemy.exc import SQLAlchemyError

from fixsmith.api import running
from fixsmith.api.project import project_root
from fixsmith.api.remembering import remembered
from fixsmith.api.tracing import start_tracing, traced
from fixsmith.config.home import find_home
from fixsmith.config.loading import Options, read_user_settings, with_options
from fixsmith.config.settings import UserSettings
from fixsmith.contracts.control import in_background, settle_in
from fixsmith.contracts.errors import BudgetSpent, Conflict, EnvironmentFailure, FixsmithError
from fixsmith.contracts.run import ACTIVE, RunResult, Stop
from fixsmith.flows.queues import dispatch, rescue, working
from fixsmith.learning.recall import with_active_lessons, with_recalled
from fixsmith.models.router import check_names, preload
from fixsmith.sandbox.remotes import checkout
from fixsmith.sandbox.snapshot import Snapshot
from fixsmith.store.jobs import Job, close_job, find_jobs, spending, today, update_job
from fixsmith.store.journal import StoredJournal
from fixsmith.store.mirror import Mirror, is_mirrored
from fixsmith.store.runs import RunRequest, RunStore

MAX_TRIES = 4
"""A job that has outlived this many workers is taken to be what kills them."""
ROUND_SECONDS = 1
_CLAIM_SECONDS = 10
_log = logging.getLogger(__name__)


def work(
    *,
    options: Options | None = None,
    concurrency: int | None = None,
    stop: threading.Event | None = None,
    say: Callable[[str], None] = lambda _: None,
) -> None:
    """Until `stop`. Models, keys and grants are this machine's own. End the process when this returns."""
    home, stop = find_home(), stop or threading.Event()
    worker = Worker(home, options or Options(), say)
    settings = worker.settings()
    check_names(settings)
    start_tracing(settings.serve.traces_endpoint)
    preload(settings)
    concurrency = concurrency or settings.serve.concurrency
    with working(home, {"run": worker.do, "trial": worker.examine}, concurrency):
        settle_in()
        say(f"Ready for {concurrency} runs at a time")
        if is_mirrored():
            mirror = Mirror(worker.store, settings)
            in_background(lambda: _keep_mirroring(mirror, stop))
        while not stop.wait(ROUND_SECONDS):
            try:
                worker.store.claims.confirm()
            except Exception as error:
                # Others now take this worker for dead, and its runs must not go on in two places.
                raise EnvironmentFailure("The store has dropped this worker. Start it again.") from error
            if moved := rescue(home):
                say(f"Runs taken over from a dead worker: {moved}")


def _keep_mirroring(mirror: Mirror, stop: threading.Event) -> None:
    while not stop.wait(ROUND_SECONDS * 5):
        try:
            mirror.catch_up()
        except (FixsmithError, SQLAlchemyError) as error:
            _log.warning("%s", error)


class _DayHeld(Conflict):
    """The caller's other runs hold what is left of the day."""


class Worker:
    def __init__(self, home: Path, options: Options, say: Callable[[str], None]) -> None:
        self.home, self.store = home, RunStore(home)
        self._options, self._say = options, say

    def settings(self) -> UserSettings:
        return with_options(read_user_settings(self.home), self._options)

    def examine(self, payload: object) -> object:
        from fixsmith.api.bench import run_task
        from fixsmith.api.spreading import do_trial
        from fixsmith.learning.trials import Examiner

        return do_trial(Examiner(self.home, run_task, lambda _: None), self.settings(), payload)

    def do(self, payload: tuple[str, int]) -> None:
        """A job that must wait goes back on the queue: the one that it waits for may need its place."""
        name, turn = payload
        [job] = find_jobs(self.store.engine, id=name)
        try:
            if job.open:
                with self.store.claim(job.run, _CLAIM_SECONDS):
                    self._do_claimed(name)
        except (Conflict, SQLAlchemyError):
            dispatch(self.home, job, turn + 1)

    def _do_claimed(self, name: str) -> None:
        [job] = find_jobs(self.store.engine, id=name)
        if not job.open:
            return
        request, result = self.store.get(job.run)
        try:
            if result.status in ACTIVE:
                result = self._sit(job, request, result)
        except _DayHeld:
            raise
        except FixsmithError as error:
            result = self._stopped(job, Stop.of(error))
        except Exception as error:
            _log.exception("Run %s failed", job.run)
            reason = f"Fixsmith failed ({type(error).__name__}). The worker's log has more."
            result = self._stopped(job, Stop(status="environment_failed", reason=reason))
        close_job(self.store.engine, name, self._used(job))
        self._say(f"Run {result.run}: {result.status.replace('_', ' ')}")

    def _sit(self, job: Job, request: RunRequest, result: RunResult) -> RunResult:
        if job.run in self.store.cancelling():
            return self._stopped(job, Stop(status="cancelled", reason="Cancelled."))
        if job.tries >= MAX_TRIES:
            raise EnvironmentFailure(
                f"{MAX_TRIES} workers have died during this run. Resume it to try again."
            )
        asked = Options(max_tokens=job.order.max_tokens, max_seconds=job.order.max_seconds)
        settings = with_options(self.settings(), asked)
        if settings.models or settings.agents.outside:
            job = job if job.day else self._set_aside(job, settings.max_tokens)
            settings = settings.model_copy(update={"max_tokens": job.used_before + job.tokens})
        update_job(self.store.engine, job, tries=job.tries + 1)
        root = (
            checkout(result.repo, request.commit, self.home) if request.commit else project_root(result.repo)
        )
        # A commit gives the same files on every machine.
        kept = request.snapshot and not request.commit
        base = Snapshot.open(root, self.home, request.snapshot) if kept else Snapshot.take(root, self.home)
        if recalled := request.settings.learning.recalled:
            settings = with_recalled(settings, recalled)
        settings = with_active_lessons(settings, self.home, root, None)
        request = request.model_copy(update={"snapshot": base.id, "settings": settings})
        with traced(result) as listener:
            return running.sit(self.store, request, result, base, listener)

    def _set_aside(self, job: Job, wanted: int) -> Job:
        """As much of the run's total as the caller's day covers."""
        with self.store.claims.hold(f"budget-{job.caller}", _CLAIM_SECONDS) as held:
            spent, promised = spending(self.store.engine, job.caller)
            used, left = self._used(job), job.order.daily_tokens - spent
            needed = min(max(0, wanted - used), left)
            if left <= 0:
                raise BudgetSpent(f"`{job.caller}` has used today's tokens. Resume after 00:00 UTC.")
            if not held or needed > left - promised:
                raise _DayHeld
            return update_job(self.store.engine, job, day=today(), tokens=needed, used_before=used)

    def _used(self, job: Job) -> int:
        return StoredJournal(self.store.engine, job.run).usage().tokens

    def _stopped(self, job: Job, stop: Stop) -> RunResult:
        request, result = self.store.get(job.run)
        result = result.model_copy(update={"status": stop.status, "reasons": (stop.reason,)})
        with remembered(self.store, request, result, self._say):
            self.store.save(result)
        return result
