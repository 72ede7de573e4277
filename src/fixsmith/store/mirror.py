"""Copies traces, memories and the audit log to MongoDB, and searches the memories there.

The local store is the record. Copies replace each other by id, so a repeated one doubles nothing.
"""

import functools
import os
import time
from collections.abc import Collection, Iterator
from contextlib import contextmanager, suppress
from typing import Any

import sqlalchemy as sa

from fixsmith.config.extras import require_extra
from fixsmith.config.settings import UserSettings
from fixsmith.contracts.errors import BadInput, EnvironmentFailure
from fixsmith.contracts.serving import Memory
from fixsmith.store.audit import audit
from fixsmith.store.likeness import HASHED, cosine, vector_of
from fixsmith.store.memory import NEWEST_VECTORS, memories
from fixsmith.store.runs import RunStore
from fixsmith.store.tables import runs

# A variable, not a setting: settings are stored with each run, and the address may hold a password.
MONGODB_URI = "FIXSMITH_MONGODB_URI"
VECTOR_INDEX = "likeness"
BATCH = 200
REST_SECONDS = 15
"""After a failure, so that an outage does not cost each run and each search its time-out."""
# MongoDB takes documents of up to 16 MiB.
MAX_TRACE_BYTES = 15 * 2**20
_OUTLINE = ("_id", "run", "title", "flow", "repo", "status", "verdict", "started", "usage")

_failures: dict[str, tuple[float, str]] = {}


class MirrorDown(EnvironmentFailure):
    pass


def is_mirrored() -> bool:
    return bool(os.environ.get(MONGODB_URI))


def unmirrored_runs(store: RunStore) -> set[str]:
    with store.engine.connect() as connection:
        return {*connection.scalars(sa.select(runs.c.id).where(runs.c.unmirrored > 0))}


@functools.cache
def _database(uri: str) -> Any:
    import pymongo

    options = {} if "serverselectiontimeoutms" in uri.lower() else {"serverSelectionTimeoutMS": 2000}
    try:
        client: Any = pymongo.MongoClient(uri, socketTimeoutMS=20_000, **options)  # type: ignore[arg-type]
    except (pymongo.errors.InvalidURI, ValueError) as error:
        raise BadInput(f"{MONGODB_URI} must look like mongodb://HOST/DATABASE.") from error
    return client.get_default_database("fixsmith")


@contextmanager
def _reaching() -> Iterator[None]:
    require_extra("mongodb", "pymongo")
    from pymongo.errors import OperationFailure, PyMongoError

    until, reason = _failures.get(uri := os.environ[MONGODB_URI], (0, ""))
    if time.monotonic() < until:
        raise MirrorDown(reason)
    try:
        yield
    except PyMongoError as error:
        reason = f"MongoDB cannot be reached ({type(error).__name__})"
        if isinstance(error, OperationFailure):
            reason = f"MongoDB refused: {(error.details or {}).get('errmsg') or type(error).__name__}"
        _failures[uri] = time.monotonic() + REST_SECONDS, reason
        raise MirrorDown(reason) from error


def _storable(trace: dict[str, Any]) -> dict[str, Any]:
    """A run that MongoDB cannot hold would hold up every later one, so only its outline is copied."""
    import bson

    with suppress(bson.errors.InvalidDocument, OverflowError, UnicodeError):
        if len(bson.encode(trace)) <= MAX_TRACE_BYTES:
            return trace
    return {name: trace[name] for name in _OUTLINE} | {"shortened": True}


class Mirror:
    """Its methods raise MirrorDown when the server does not answer."""

    def __init__(self, store: RunStore, settings: UserSettings) -> None:
        self._store, self._settings = store, settings.memory
        self._model = settings.memory.embeddings or HASHED
        with _reaching():
            self._database = _database(os.environ[MONGODB_URI])
        if objection := settings.operate.identity.own_objection("mongodb_databases", self._database.name):
            raise BadInput(f"Nothing is mirrored: {objection}.")

    def catch_up(self) -> None:
        # One copier at a time, or an older state of a run could replace a newer one.
        with self._store.claims.hold("mirror", patience=5) as held, _reaching():
            while held and (self._copy_runs() | self._copy_audit()):
                pass

    def nearest(self, text: str, repos: Collection[str], limit: int) -> list[Memory]:
        self.catch_up()
        # An index by dot product takes only vectors of length one.
        if not any(query := vector_of(text, self._settings)):
            return []
        with _reaching():
            found = self._candidates(query, {"repo": {"$in": [*repos]}, "model": {"$eq": self._model}}, limit)
        ranked = (
            Memory(
                **{name: each[name] for name in ("run", "repo", "kind", "text")},
                likeness=round(cosine(query, each["vector"]), 3),
            )
            for each in found
        )
        return sorted((each for each in ranked if each.likeness > 0), key=lambda each: -each.likeness)[:limit]

    def _candidates(self, query: list[float], scope: dict[str, object], limit: int) -> list[Any]:
        from pymongo.errors import OperationFailure

        search: dict[str, object] = {
            "index": VECTOR_INDEX,
            "path": "vector",
            "queryVector": query,
            "filter": scope,
        }
        search |= {"limit": limit, "numCandidates": min(10_000, 20 * limit)}
        try:
            found = [*self._database.memories.aggregate([{"$vectorSearch": search}])]
        except OperationFailure:
            found = []
        # A plain server refuses the stage, and Atlas without the index finds nothing.
        return found or [*self._database.memories.find(scope).sort("started", -1).limit(NEWEST_VECTORS)]

    def _copy_runs(self) -> bool:
        """Returns whether there may be more."""
        engine = self._store.engine
        with engine.connect() as connection:
            rows = connection.execute(sa.select(runs).where(runs.c.unmirrored > 0).limit(BATCH)).all()
        if rows:
            self._database.memories.create_index([("repo", 1), ("model", 1), ("started", -1)])
        for row in rows:
            events = [event.model_dump() for event in self._store.events(row.id)]
            trace = row.result | {"_id": row.id, "title": row.title, "events": events}
            self._replace("traces", [_storable(trace)])
            with engine.connect() as connection:
                own = connection.execute(sa.select(memories).filter_by(run=row.id).order_by("id")).all()
            remembered = [
                {"_id": f"{row.id}/{place}", "run": row.id, "repo": row.repo, "started": row.started}
                | {"kind": each.kind, "text": each.text, "model": self._model}
                | {"vector": vector_of(each.text, self._settings)}
                for place, each in enumerate(own)
            ]
            self._replace("memories", remembered)
            copied = runs.update().where(runs.c.id == row.id)
            with engine.begin() as connection:
                connection.execute(copied.values(unmirrored=runs.c.unmirrored - row.unmirrored))
        return len(rows) == BATCH

    def _copy_audit(self) -> bool:
        with self._store.engine.connect() as connection:
            # Several stores may share a database, and a log's first digest tells it from the others.
            if not (log := connection.scalar(sa.select(audit.c.digest).where(audit.c.number == 1))):
                return False
        self._database.audit.create_index([("log", 1), ("number", -1)])
        last = self._database.audit.find_one({"log": log}, sort=[("number", -1)])
        later = sa.select(audit).where(audit.c.number > (last["number"] if last else 0))
        with self._store.engine.connect() as connection:
            rows = connection.execute(later.order_by(audit.c.number).limit(BATCH)).mappings().all()
        self._replace("audit", [{**row, "_id": row["digest"], "log": log} for row in rows])
        return len(rows) == BATCH

    def _replace(self, collection: str, documents: list[dict[str, Any]]) -> None:
        from pymongo import ReplaceOne

        if documents:
            writes = [ReplaceOne({"_id": each["_id"]}, each, upsert=True) for each in documents]
            self._database[collection].bulk_write(writes)
