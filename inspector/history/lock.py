"""One run at a time. The lock belongs to a connection, so it goes when its process does."""

import sqlite3
from collections.abc import Iterator
from contextlib import ExitStack, closing, contextmanager, suppress
from pathlib import Path

import sqlalchemy as sa

from inspector.core.errors import InspectorError, first_line
from inspector.core.urls import database_file
from inspector.history.database import History

# Long enough for a server to notice that the last holder has just died.
WAIT_SECONDS = 3
_RUN_LOCK = 0x1235_0002
_LOCK_NOT_AVAILABLE = "55P03"
_POSTGRESQL_SETTINGS = {
    "statement_timeout": 0,
    "idle_in_transaction_session_timeout": 0,
    # A host that loses power closes no connection. These find it out within two minutes.
    "tcp_keepalives_idle": 60,
    "tcp_keepalives_interval": 10,
    "tcp_keepalives_count": 6,
}


class RunInProgress(InspectorError):
    def __init__(self) -> None:
        super().__init__(
            "Another run is at work on this history, so this one did nothing. Try again when it has ended."
        )


@contextmanager
def run_lock(history: History) -> Iterator[None]:
    """Holds up other runs only: reading and acknowledging go on."""
    with ExitStack() as held:
        if history.engine.dialect.name == "postgresql":
            _lock_postgresql(history.engine, held)
        elif path := database_file(history.engine.url):
            _lock_file(Path(f"{path.resolve()}.lock"), held)
        yield


def _lock_file(path: Path, held: ExitStack) -> None:
    """An empty database beside the history: its lock works on every system and share where the history's does."""
    try:
        connection = held.enter_context(closing(sqlite3.connect(path, timeout=WAIT_SECONDS, isolation_level=None)))
        connection.execute("PRAGMA journal_mode = OFF")
        connection.execute("BEGIN IMMEDIATE")
    except sqlite3.Error as error:
        if error.sqlite_errorcode == sqlite3.SQLITE_BUSY:
            raise RunInProgress from None
        raise InspectorError(f"Cannot lock {path}: {error}. Let this user write to it and to its folder.") from None


def _lock_postgresql(engine: sa.Engine, held: ExitStack) -> None:
    """A transaction's lock, since a connection pooler would hand a session's lock on to strangers."""

    def release(connection: sa.Connection) -> None:
        # If the connection is gone, so is the lock.
        with suppress(sa.exc.DBAPIError):
            connection.close()

    try:
        held.callback(release, connection := engine.connect())
        for name, value in {**_POSTGRESQL_SETTINGS, "lock_timeout": WAIT_SECONDS * 1000}.items():
            connection.exec_driver_sql(f"SET LOCAL {name} = {value}")
        connection.exec_driver_sql(f"SELECT pg_advisory_xact_lock({_RUN_LOCK}, hashtext(current_schema()))")
    except sa.exc.DBAPIError as error:
        if getattr(error.orig, "sqlstate", None) == _LOCK_NOT_AVAILABLE:
            raise RunInProgress from None
        raise InspectorError(f"Cannot lock the history: {first_line(error)}. Check `history`.") from None
