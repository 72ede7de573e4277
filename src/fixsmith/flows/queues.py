"""Hands jobs to workers through DBOS queues, and moves a dead worker's jobs to the living."""

import hashlib
import secrets
import socket
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from dbos import DBOS, SetEnqueueOptions, SetWorkflowID

from fixsmith.contracts.control import in_background
from fixsmith.flows.durable import executor, launch
from fixsmith.store.claims import Claims
from fixsmith.store.database import shared_store
from fixsmith.store.jobs import Job

SHARED = "shared"
"""For work that any machine can do."""
POLL_SECONDS = 0.1
MAX_DELAY_SECONDS = 10

Handler = Callable[[Any], Any]
_handlers: dict[str, Handler] = {}


def own_queue(home: Path) -> str:
    """For work on the folders of this machine."""
    if not shared_store():
        # A laptop's name changes with its network, and a container's with each start.
        return "local"
    return hashlib.sha256(f"{socket.gethostname()}\0{home}".encode(errors="replace")).hexdigest()[:16]


def _enqueue(home: Path, queue: str, name: str, kind: str, payload: Any, delay: float | None = None) -> None:
    """A second call with the same `name` adds nothing."""
    launch(home)
    with SetWorkflowID(name), SetEnqueueOptions(delay_seconds=delay):
        DBOS.enqueue_workflow(queue, _job, kind, payload)


def dispatch(home: Path, job: Job, turn: int = 0) -> None:
    """Each later turn comes after a longer wait. Named after its run, a turn is deleted with it."""
    delay = min(turn / 2, MAX_DELAY_SECONDS) or None
    _enqueue(home, job.order.queue, f"{job.run}/job-{job.id}-{turn}", "run", [job.id, turn], delay)


def have_done(home: Path, kind: str, payload: Any) -> Any:
    """Waits for any worker's result. The payload may be large, so it is not kept."""
    _enqueue(home, SHARED, name := f"{kind}-{secrets.token_hex(16)}", kind, payload)
    try:
        return DBOS.retrieve_workflow(name).get_result(polling_interval_sec=POLL_SECONDS * 5)
    finally:
        DBOS.delete_workflow(name)


@contextmanager
def working(home: Path, handlers: dict[str, Handler], concurrency: int) -> Iterator[None]:
    """The lock shows other workers that this one lives."""
    _handlers.update(handlers)
    queues = [own_queue(home), SHARED]
    with Claims(home).hold(f"worker-{executor()}"):
        launch(home, queues)
        for queue in queues:
            DBOS.register_queue(queue, worker_concurrency=concurrency, polling_interval_sec=POLL_SECONDS)
        yield


def rescue(home: Path) -> int:
    """Queues again the jobs of workers that have died, and says how many."""

    def started(**more: Any) -> list[Any]:
        return DBOS.list_workflows(status="PENDING", name="job", load_input=False, load_output=False, **more)

    claims, moved = Claims(home), 0
    for other in {job.executor_id for job in started()} - {executor()}:
        with claims.hold(f"worker-{other}") as dead:
            # Listed again under the lock, since another worker may just have moved them.
            for job in started(executor_id=other) if dead else ():
                DBOS.resume_workflow(job.workflow_id, queue_name=job.queue_name)
                moved += 1
    return moved


@DBOS.workflow(name="job")
def _job(kind: str, payload: Any) -> Any:
    # In a thread of its own, a run's checkpoints are workflows of their own, which any worker can read.
    return in_background(lambda: _handlers[kind](payload)).result()
