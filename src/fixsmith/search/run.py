"""Tries small edits of the suspect lines, likeliest first, on every core."""

import heapq
import threading
from collections import defaultdict
from collections.abc import Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor, wait
from itertools import count, takewhile

from fixsmith.contracts.control import Deadline, Progress
from fixsmith.contracts.repair import Suspect
from fixsmith.proof.forkserver import LANES
from fixsmith.proof.judge import Judge
from fixsmith.search.mutations import Mutation, mutations
from fixsmith.search.pool import Pool

SHARPNESS = 2
"""The chance that a line is the faulty one grows with this power of its score."""
MIN_PRIOR = 2e-6
"""An edit less likely than this would not be offered even if it passed."""
MORE_PATIENCE = 10
MAX_PATIENCE = 100
RETRY_DISCOUNT = 100
"""An edit whose failure is provisional is tried again, this much later."""
IMPORT_DISCOUNT = 8
"""For an edit that needs the project imported anew, which takes the time of many others."""
PROGRESS_SECONDS = 2.0


def search(pool: Pool, suspects: Sequence[Suspect], deadline: Deadline, progress: Progress) -> None:
    """Returns when looking on would change little, the edits are used up, or the deadline ends."""
    if deadline.expired:
        return
    deadline = deadline.within(float("inf"))
    queue = _Queue(pool.judge, suspects, deadline)

    def work() -> None:
        try:
            while not deadline.expired and not pool.searched_out and (turn := queue.take()):
                pool.frontier, patience, mutation = turn
                edit = mutation.edit
                summary = f"{mutation.summary} at {edit.path}:{edit.start}"
                judgement = pool.offer(edit, "search", mutation.prior, summary, patience=patience)
                if judgement and judgement.provisional and patience < MAX_PATIENCE:
                    queue.put(turn[0] / RETRY_DISCOUNT, patience * MORE_PATIENCE, mutation)
        except BaseException:
            deadline.cancel()
            raise

    # One thread more than lanes prepares the next edit while the lanes are busy.
    with ThreadPoolExecutor(LANES + 1) as threads:
        workers = [threads.submit(work) for _ in range(LANES + 1)]
        try:
            while wait(workers, PROGRESS_SECONDS).not_done:
                progress(f"Searching small edits: {pool.judged:,} tried")
        finally:
            deadline.cancel()
    for worker in workers:
        worker.result()


def candidates(
    judge: Judge, suspects: Sequence[Suspect], deadline: Deadline | None = None
) -> Iterator[Mutation]:
    """The edits of all suspect lines, likeliest first."""
    total = sum(suspect.score**SHARPNESS for suspect in suspects)
    files: dict[str, dict[int, float]] = defaultdict(dict)
    for suspect in suspects:
        files[suspect.path][suspect.line] = suspect.score**SHARPNESS / total
    types = judge.coverage().types
    streams = [mutations(judge.source(path), lines, types, deadline) for path, lines in files.items()]
    return heapq.merge(*streams, key=lambda mutation: -mutation.prior)


class _Queue:
    """New edits, merged with those that are put off."""

    def __init__(self, judge: Judge, suspects: Sequence[Suspect], deadline: Deadline) -> None:
        self._judge = judge
        edits = candidates(judge, suspects, deadline)
        self._stream = takewhile(lambda mutation: mutation.prior >= MIN_PRIOR, edits)
        self._lock = threading.RLock()
        self._order = count()
        self._newest = 1.0
        self._waiting: list[tuple[float, int, float, Mutation]] = []

    def take(self) -> tuple[float, float, Mutation] | None:
        """The next edit with its priority and patience."""
        with self._lock:
            if not self._waiting or -self._waiting[0][0] < self._newest:
                for mutation in self._stream:
                    self._newest = mutation.prior
                    quick = self._judge.is_quick(mutation.edit)
                    self.put(mutation.prior / (1 if quick else IMPORT_DISCOUNT), 1, mutation)
                    if -self._waiting[0][0] >= mutation.prior:
                        break
            if not self._waiting:
                return None
            priority, _, patience, mutation = heapq.heappop(self._waiting)
            return -priority, patience, mutation

    def put(self, priority: float, patience: float, mutation: Mutation) -> None:
        with self._lock:
            if patience == 1 or priority >= MIN_PRIOR:
                heapq.heappush(self._waiting, (-priority, next(self._order), patience, mutation))
