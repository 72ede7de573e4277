"""Opens the store for several processes at once: SQLite in the home folder, or a shared PostgreSQL."""

import fcntl
import functools
import os
import sqlite3
from pathlib import Path

import sqlalchemy as sa

from fixsmith.contracts.errors import BadInput, EnvironmentFailure

MIGRATIONS = Path(__file__).parent / "migrations"
REVISION = max(path.name[:4] for path in (MIGRATIONS / "versions").glob("[0-9]*.py"))
# A variable, not a setting: settings are stored with each run, and the address may hold a password.
SHARED_STORE = "FIXSMITH_STORE"
_MIGRATION_LOCK = 0x66697873


def shared_store() -> sa.URL | None:
    if not (address := os.environ.get(SHARED_STORE)):
        return None
    try:
        url = sa.make_url(address)
    except (sa.exc.ArgumentError, ValueError):
        url = None
    if url is None or url.get_backend_name() not in ("postgresql", "postgres"):
        raise BadInput(f"{SHARED_STORE} must look like postgresql://USER@HOST/DATABASE.")
    return url.set(drivername="postgresql+psycopg")


def sqlite_engine(path: Path) -> sa.Engine:
    engine = sa.create_engine(
        sa.URL.create("sqlite", database=str(path)),
        connect_args={"timeout": 30, "isolation_level": "IMMEDIATE"},
        pool_timeout=300,
    )

    @sa.event.listens_for(engine, "connect")
    def configure(connection: sqlite3.Connection, _: object) -> None:
        connection.execute("PRAGMA foreign_keys = ON")
        connection.execute("PRAGMA synchronous = NORMAL")
        # In KiB. A server has dozens of connections, and the system caches the file for all of them.
        connection.execute("PRAGMA cache_size = -256")

    # Switching to WAL does not wait for other connections, so processes take turns.
    with open(path.with_suffix(".lock"), "w") as lock:
        fcntl.flock(lock, fcntl.LOCK_EX)
        with engine.connect() as connection:
            connection.exec_driver_sql("PRAGMA journal_mode = WAL")
    return engine


def _postgres_engine(url: sa.URL) -> sa.Engine:
    engine = sa.create_engine(
        url, pool_pre_ping=True, max_overflow=3, pool_timeout=300, connect_args={"connect_timeout": 5}
    )

    @sa.event.listens_for(engine, "before_cursor_execute", retval=True)
    def without_nul(_: object, __: object, statement: str, values: object, *rest: object) -> object:
        return statement, _storable(values)

    return engine


def _storable(values: object) -> object:
    """PostgreSQL's text cannot hold NUL, which tests and models do print."""
    if isinstance(values, dict):
        return {name: _storable(value) for name, value in values.items()}
    if isinstance(values, list):
        return [*map(_storable, values)]
    return values.replace("\0", "\ufffd") if isinstance(values, str) else values


def open_database(home: Path) -> sa.Engine:
    return _open(shared_store() or home / "store.sqlite")


@functools.cache
def _open(place: sa.URL | Path) -> sa.Engine:
    local = isinstance(place, Path)
    try:
        engine = sqlite_engine(place) if isinstance(place, Path) else _postgres_engine(place)
        with engine.connect() as connection:
            if _revision(connection) != REVISION:
                connection.exec_driver_sql(
                    "BEGIN IMMEDIATE" if local else f"SELECT pg_advisory_xact_lock({_MIGRATION_LOCK})"
                )
                _migrate(connection, str(place))
                connection.commit()
    except sa.exc.DatabaseError as error:
        cause = str(error.orig).partition("\n")[0]
        # Only a damaged store is to be moved: it takes its runs with it.
        remedy = (
            "Check the disk's free space" if isinstance(error, sa.exc.OperationalError) else "Move it away"
        )
        advice = f"{remedy}, or set FIXSMITH_HOME to another folder" if local else f"Check {SHARED_STORE}"
        raise EnvironmentFailure(f"Cannot open {place}: {cause}. {advice}.") from error
    return engine


def _revision(connection: sa.Connection) -> str | None:
    if not connection.dialect.has_table(connection, "alembic_version"):
        return None
    return connection.exec_driver_sql("SELECT version_num FROM alembic_version").scalar()


def _migrate(connection: sa.Connection, place: str) -> None:
    from alembic import command
    from alembic.config import Config

    if (_revision(connection) or "") > REVISION:
        raise EnvironmentFailure(f"{place} was written by a newer Fixsmith. Upgrade Fixsmith to open it.")
    config = Config(attributes={"connection": connection})
    config.set_main_option("script_location", str(MIGRATIONS).replace("%", "%%"))
    command.upgrade(config, "head")
