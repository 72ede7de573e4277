"""Named locks that are let go however their process ends: files, or PostgreSQL's advisory locks."""

import fcntl
import functools
import hashlib
import threading
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

import sqlalchemy as sa

from fixsmith.store.database import open_database

Release = Callable[[], object]


class _Session:
    """One connection holds all of a process's locks, so its threads take turns by a list of their own."""

    def __init__(self, engine: sa.Engine) -> None:
        self._engine, self._turn, self._held = engine, threading.RLock(), set[int]()
        self._connect()

    def _connect(self) -> None:
        self._connection = self._engine.connect().execution_options(isolation_level="AUTOCOMMIT")
        # So that the server notices a machine that vanished without closing the connection.
        for setting in ("idle = 10", "interval = 5", "count = 3"):
            self._connection.exec_driver_sql(f"SET tcp_keepalives_{setting}")

    def take(self, name: str) -> Release | None:
        key = int.from_bytes(hashlib.sha256(name.encode()).digest()[:8], signed=True)
        with self._turn:
            if not self._held:
                self._revive()
            if key in self._held or not self.ask(sa.func.pg_try_advisory_lock(sa.cast(key, sa.BigInteger))):
                return None
            self._held.add(key)
        return lambda: self._release(key)

    def _revive(self) -> None:
        """With no lock to lose, a connection that has dropped can be replaced."""
        try:
            self.ask(sa.true())
        except sa.exc.SQLAlchemyError:
            self._connection.close()
            self._connect()

    def _release(self, key: int) -> None:
        # A connection that has dropped has let go already.
        with self._turn, suppress(sa.exc.SQLAlchemyError):
            self._held.remove(key)
            self.ask(sa.func.pg_advisory_unlock(sa.cast(key, sa.BigInteger)))

    def ask(self, question: sa.ColumnElement[bool]) -> bool:
        with self._turn:
            return bool(self._connection.scalar(sa.select(question)))


_session = functools.cache(_Session)
_opening = threading.Lock()


class Claims:
    def __init__(self, home: Path) -> None:
        self._engine = open_database(home)
        self._folder = home / "locks"
        self._folder.mkdir(exist_ok=True)

    @contextmanager
    def hold(self, name: str, patience: float = 0) -> Iterator[bool]:
        """Gives whether the lock was had within `patience` seconds."""
        end = time.monotonic() + patience
        while not (release := self._take(name)) and time.monotonic() < end:
            time.sleep(0.01)
        try:
            yield release is not None
        finally:
            if release:
                release()

    def confirm(self) -> None:
        """Raises if this process's locks are lost, as when its connection has dropped."""
        if session := self._session:
            session.ask(sa.true())

    def forget(self, name: str) -> None:
        (self._folder / name).unlink(missing_ok=True)

    @property
    def _session(self) -> _Session | None:
        with _opening:
            return _session(self._engine) if self._engine.dialect.name == "postgresql" else None

    def _take(self, name: str) -> Release | None:
        if session := self._session:
            return session.take(name)
        lock = open(self._folder / name, "w")  # noqa: SIM115
        try:
            fcntl.flock(lock, fcntl.LOCK_EX | fcntl.LOCK_NB)
        except BlockingIOError:
            lock.close()
            return None
        return lock.close
