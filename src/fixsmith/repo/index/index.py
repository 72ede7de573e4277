"""The index as its callers see it."""

import fcntl
import hashlib
import os
import re
import shutil
import sqlite3
import sys
import threading
from collections.abc import Iterator
from contextlib import contextmanager
from functools import cached_property
from pathlib import Path
from typing import Self

from fixsmith.contracts.errors import BadInput, EnvironmentFailure
from fixsmith.contracts.places import Places
from fixsmith.repo.index.database import FORMAT, Corpus, connect
from fixsmith.repo.index.mapping import draw_map
from fixsmith.repo.index.outline import outline
from fixsmith.repo.index.ranking.evidence import Inquiry
from fixsmith.repo.index.ranking.places import rank
from fixsmith.repo.index.ranking.traces import Tracer
from fixsmith.repo.index.ranking.weights import Weights, fitted_weights
from fixsmith.repo.index.reading import read_source
from fixsmith.repo.index.records import Symbol, short_name
from fixsmith.repo.index.refresh import Progress, refresh
from fixsmith.repo.index.report import read_report
from fixsmith.repo.index.selection import candidates
from fixsmith.repo.index.terms import fold
from fixsmith.repo.syntax import grammar_of

INDEXES = "indexes"
_TESTS_SEARCHED = 40
_STEERING_PLACES = 8


def index_folder(root: Path, home: Path) -> Path:
    """Its name changes with anything that would make the stored index unreadable."""
    key = repr((os.fsencode(root), FORMAT, sys.version_info[:2], sys.byteorder))
    return home / INDEXES / hashlib.sha256(key.encode()).hexdigest()[:16]


class Index:
    """A project as it stood when opened. Threads may share one, and it closes itself when dropped."""

    def __init__(self, root: Path, folder: Path, connection: sqlite3.Connection) -> None:
        self._root, self._folder = root, folder
        self._turn = threading.RLock()
        self.corpus = Corpus(connection)
        self.left_out = self.corpus.troubles()
        """The files that are too large or unreadable, and which of the two."""

    @classmethod
    def open(cls, root: Path, home: Path, progress: Progress = lambda _: None) -> Self:
        """Reads the files that changed since any process last opened it."""
        root, home = root.resolve(), home.resolve()
        folder = index_folder(root, home)
        folder.parent.mkdir(mode=0o700, parents=True, exist_ok=True)
        with folder.with_suffix(".lock").open("ab") as lock:
            fcntl.flock(lock, fcntl.LOCK_EX)
            paths = candidates(root, home)
            try:
                return cls._refreshed(root, folder, paths, progress)
            except EnvironmentFailure:
                if folder.exists():
                    raise
                return cls._refreshed(root, folder, paths, progress)

    @classmethod
    def _refreshed(cls, root: Path, folder: Path, paths: list[str], progress: Progress) -> Self:
        folder.mkdir(exist_ok=True)
        with _failures(folder):
            connection = connect(folder / "index.sqlite")
            try:
                refresh(connection, root, paths, progress)
                return cls(root, folder, connection)
            except BaseException:
                connection.close()
                raise

    def locate(self, report: str, top: int = 10) -> Places:
        """The `top` files and the `top` functions that a fix is likeliest to change."""
        if top < 1:
            raise BadInput("--top must be at least 1.")
        weights = fitted_weights()
        with self._turn, _failures(self._folder):
            return rank(self.inquire(report, weights), self.corpus, weights, top)

    def inquire(self, report: str, weights: Weights) -> Inquiry:
        """The first pass alone, which is where fitting starts."""
        return Inquiry(read_report(report), self.corpus, self._tracer, weights)

    def map(self, tokens: int, report: str = "") -> str:
        """Key files, their main symbols and what they use. With a report, its likely places come first."""
        places = self.locate(report, _STEERING_PLACES) if report.strip() else Places()
        with self._turn, _failures(self._folder):
            return draw_map(self.corpus, tokens, places)

    def find_symbol(self, name: str) -> list[Symbol]:
        """Definitions of `name`, `Class.name` or `module.name`: in source, else tests, else other case."""
        steps = re.findall(r"[\w$~?!]+", name)
        if not steps:
            return []
        with self._turn, _failures(self._folder):
            alike = [symbol for _, symbol in self.corpus.symbols_named(fold(steps[-1]))]
            return (
                _called(steps, alike)
                or _called(steps, list(self._in_tests(steps[-1])))
                or [symbol for symbol in alike if symbol.name.lower().endswith(".".join(steps).lower())]
            )

    def _in_tests(self, name: str) -> Iterator[Symbol]:
        """Tests are parsed only when asked about."""
        holders = sorted(self.corpus.files[file].path for file in self.corpus.postings("test", fold(name)))
        for path in holders[:_TESTS_SEARCHED]:
            source, _ = read_source(self._root, path)
            if (grammar := grammar_of(path)) and name.encode() in source:
                yield from outline(path, grammar, source)

    @cached_property
    def _tracer(self) -> Tracer:
        return Tracer(self.corpus)


def _called(steps: list[str], symbols: list[Symbol]) -> list[Symbol]:
    """Each qualifier must be one of the symbol's classes or folders."""
    return [
        symbol
        for symbol in symbols
        if short_name(symbol.name) == steps[-1]
        and set(steps) <= set(re.split(r"[/.]", f"{symbol.path}.{symbol.name}"))
    ]


@contextmanager
def _failures(folder: Path) -> Iterator[None]:
    """A damaged index is only a cache, so it is dropped."""
    try:
        yield
    except sqlite3.DatabaseError as error:
        if getattr(error, "sqlite_errorname", "").startswith(("SQLITE_CORRUPT", "SQLITE_NOTADB")):
            shutil.rmtree(folder, ignore_errors=True)
            raise EnvironmentFailure(
                f"The index in {folder} was damaged. Run again to rebuild it."
            ) from error
        raise EnvironmentFailure(f"Cannot use the index in {folder} ({error}). Check free space.") from error
