"""Brings the index up to date with the folder, reading only the files that changed."""

import marshal
import os
import sqlite3
import stat
import time
from array import array
from collections import defaultdict
from collections.abc import Callable, Iterable
from contextlib import closing
from functools import partial
from pathlib import Path

from fixsmith.repo.index.database import COUNT_BITS, MAX_COUNT, TABLE_NAMES, read_files
from fixsmith.repo.index.links import Linker, Uses
from fixsmith.repo.index.reading import Reading, Rows, read_all
from fixsmith.repo.index.records import Field

_PAIRS_IN_MEMORY = 2_000_000
_FILES_PER_NOTICE = 250
_MIN_WASTE = 200
# A file's times move in ticks, so one written just now could change again and keep them.
_SETTLING_NANOSECONDS = 50_000_000

Progress = Callable[[str], None]


def refresh(connection: sqlite3.Connection, root: Path, paths: Iterable[str], progress: Progress) -> None:
    """All or nothing: an interrupted refresh leaves the index as it was."""
    stamps = _stamps(root, paths)
    known = dict(connection.execute("select path, stamp from seen"))
    if stamps == known and all(stamps.values()):
        return
    with connection:
        connection.execute("begin immediate")
        if _is_mostly_waste(connection):
            known = {}
            for table in TABLE_NAMES:
                connection.execute(f"delete from {table}")
        writer = _Writer(connection)
        for path in known.keys() - stamps.keys():
            writer.forget(path)
        changed = [path for path, stamp in stamps.items() if not stamp or known.get(path) != stamp]
        wanted = [(path, writer.digest_of(path)) for path in changed]
        with closing(read_all(root, wanted)) as readings:
            for done, (path, reading) in enumerate(zip(changed, readings, strict=False), 1):
                if done % _FILES_PER_NOTICE == 0:
                    progress(f"Indexing: {done:,} of {len(changed):,} files")
                writer.take(path, stamps[path], reading)
        writer.finish()


def _stamps(root: Path, paths: Iterable[str]) -> dict[str, int]:
    """For each regular file, a number that changes when it does, or 0 if that cannot be relied on yet."""
    stamps, prefix, settled = {}, os.fsencode(root) + b"/", time.time_ns() - _SETTLING_NANOSECONDS
    for path in paths:
        # A name that is not valid text could be neither stored nor printed.
        try:
            status = os.lstat(prefix + path.encode())
        except (OSError, UnicodeError):
            continue
        if stat.S_ISREG(status.st_mode):
            stamp = hash((status.st_mtime_ns, status.st_ctime_ns, status.st_size, status.st_ino))
            stamps[path] = stamp if status.st_ctime_ns < settled else 0
    return stamps


def _is_mostly_waste(connection: sqlite3.Connection) -> bool:
    """Whether most postings are of files that have since changed."""
    living, ever = connection.execute("select count(*), max(id) from files").fetchone()
    return bool((ever or 0) > 2 * living + _MIN_WASTE)


class _Writer:
    def __init__(self, connection: sqlite3.Connection) -> None:
        self._connection = connection
        self._execute = connection.execute
        self._pairs: dict[Field, dict[str, array[int]]] = defaultdict(
            lambda: defaultdict(partial(array, "I"))
        )
        self._pending = 0
        self._changed = False

    def forget(self, path: str) -> None:
        for [file] in self._execute("select file from seen where path = ?", (path,)).fetchall():
            self._execute("delete from seen where path = ?", (path,))
            self._execute("delete from files where id = ?", (file,))
            self._execute("delete from details where file = ?", (file,))
            self._execute("delete from symbols where file = ?", (file,))
            self._changed = True

    def digest_of(self, path: str) -> bytes:
        row = self._execute("select digest from seen where path = ?", (path,)).fetchone()
        return bytes(row[0]) if row else b""

    def take(self, path: str, stamp: int, reading: Reading) -> None:
        digest, trouble, rows = reading
        # A fresh checkout or a switch of branch changes many times and few contents.
        if self._execute(
            "update seen set stamp = ? where path = ? and digest = ?", (stamp, path, digest)
        ).rowcount:
            return
        self.forget(path)
        file = self._add(path, rows) if rows else None
        self._execute("insert into seen values (?, ?, ?, ?, ?)", (path, stamp, digest, file, trouble))

    def finish(self) -> None:
        if not self._changed:
            return
        self._write_postings()
        files = read_files(self._connection)
        defined = self._execute(
            "select name, file from symbols where kind != 'variable' and instr(name, '.') = 0"
        )
        linker = Linker(files, defined)
        links = {
            file: used
            for file, uses in self._execute("select file, uses from details")
            if (used := linker.used_by(files[file], Uses(*marshal.loads(uses))))
        }
        self._execute("delete from graph")
        self._execute("insert into graph values (?)", (marshal.dumps(links),))

    def _add(self, path: str, rows: Rows) -> int:
        self._changed = True
        role, length, details, symbols, terms = rows
        facts = (path, role, length, len(symbols))
        file = self._execute("insert into files values (null, ?, ?, ?, ?)", facts).lastrowid or 0
        self._execute("insert into details values (?, ?, ?)", (file, *details))
        self._connection.executemany(
            "insert into symbols values (?, ?, ?, ?, ?, ?, ?)", [(file, *symbol) for symbol in symbols]
        )
        shifted = file << COUNT_BITS
        for field, counts in terms.items():
            pairs = self._pairs[field]
            for term, count in counts.items():
                pairs[term].append(shifted + (count if count < MAX_COUNT else MAX_COUNT))
            self._pending += len(counts)
        if self._pending > _PAIRS_IN_MEMORY:
            self._write_postings()
        return file

    def _write_postings(self) -> None:
        self._connection.executemany(
            "insert into postings values (?, ?, ?) "
            "on conflict (field, term) do update set pairs = cast(pairs || excluded.pairs as blob)",
            (
                (field, term, pairs[term].tobytes())
                for field, pairs in self._pairs.items()
                for term in sorted(pairs)
            ),
        )
        self._pairs.clear()
        self._pending = 0
