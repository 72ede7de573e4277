"""How long-running work learns that it should stop, and says what it is doing."""

import ast
import gc
import sys
import threading
import time
from collections.abc import Callable
from concurrent.futures import Future, ThreadPoolExecutor
from typing import Any, TypeVar

Progress = Callable[[str], None]
Result = TypeVar("Result")

# In these releases, two threads inside `ast.parse` can raise SystemError. Libraries call it too.
if (3, 11, 5) <= sys.version_info < (3, 11, 8) or (3, 12) <= sys.version_info < (3, 12, 2):
    _parsing, _parse = threading.RLock(), ast.parse

    def _parse_in_turn(*args: Any, **options: Any) -> Any:
        with _parsing:
            return _parse(*args, **options)

    ast.parse = _parse_in_turn


def in_background(work: Callable[[], Result]) -> Future[Result]:
    pool = ThreadPoolExecutor(1)
    future = pool.submit(work)
    pool.shutdown(wait=False)
    return future


def settle_in() -> None:
    """For a process that stays. A command collects so seldom that garbage would pile up for minutes."""
    gc.collect()
    # What start-up made is not scanned again, which keeps each collection short.
    gc.freeze()
    gc.set_threshold(5000, 5, 5)


class Deadline:
    """Ends after `seconds`, when cancelled, or when its parent ends."""

    def __init__(self, seconds: float, parent: "Deadline | None" = None) -> None:
        self._end = time.monotonic() + seconds
        self._parent = parent
        self._cancelled = threading.Event()

    @property
    def remaining(self) -> float:
        own = 0.0 if self._cancelled.is_set() else max(0.0, self._end - time.monotonic())
        return min(own, self._parent.remaining) if self._parent else own

    @property
    def expired(self) -> bool:
        return self.remaining == 0

    def cancel(self) -> None:
        self._cancelled.set()

    def within(self, seconds: float) -> "Deadline":
        return Deadline(seconds, self)
