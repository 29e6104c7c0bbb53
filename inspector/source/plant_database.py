"""Opens the plant's database, read-only, and streams rows out of it."""

import re
import sqlite3
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress
from dataclasses import dataclass
from datetime import timedelta
from itertools import chain
from typing import Any
from zoneinfo import ZoneInfo

import pyarrow as pa
import sqlalchemy as sa

from inspector.config import Config
from inspector.core.background import interruptible
from inspector.core.errors import ConfigError, SourceUnavailable, first_line, suggest
from inspector.core.urls import create_engine, database_file, database_url
from inspector.shifts import from_micros
from inspector.source import instants, sql
from inspector.source.column_map import CLOCK, match_fields, with_whole_time
from inspector.source.file_copy import private_copy
from inspector.source.request import Chunks, ReadRequest
from inspector.source.times import EARLIEST
from inspector.source.transport import stream, to_arrow

_REFUSED_LOGIN = (
    "authentication failed",
    "access denied",
    "login failed",
    "no password",
    "does not exist",
    "unknown data",
)
_SQLITE_BUSY_SECONDS = 60
WITH_INDEXES = ("sqlite", "postgresql", "mysql", "mariadb", "mssql", "oracle")


@contextmanager
def connect(
    url: sa.URL, timeout: timedelta = timedelta(minutes=30), key: str = "source.url"
) -> Iterator[sa.Connection]:
    """A connection that cannot write, where the engine has such a thing, and that is never committed.

    A plant's database file is read through a copy.
    """
    path = database_file(url)
    if path and not path.is_file():
        # A share that is not mounted takes the folder with it, and may come back.
        failure = ConfigError if path.parent.is_dir() else SourceUnavailable
        raise failure(f"`{key}`: there is no database file at {path}. Check the path.")
    with ExitStack() as stack:
        if path and key != "history":
            url = url.set(database=str(stack.enter_context(private_copy(path, url.get_backend_name(), timeout, key))))
        connection = stack.enter_context(_read_only(url, timeout, key))
        # No server ends a query on a file, and one that still runs in DuckDB as Python exits aborts the process.
        if stop := getattr(connection.connection.driver_connection, "interrupt", None):
            stack.enter_context(interruptible(stop))
        yield connection


def _read_only(url: sa.URL, timeout: timedelta, key: str) -> sa.Connection:
    options: dict[str, Any] = {}
    path = database_file(url)
    if path and url.get_backend_name() == "sqlite":
        uri = f"{path.absolute().as_uri()}?mode=ro"
        options["creator"] = lambda: sqlite3.connect(uri, uri=True, timeout=_SQLITE_BUSY_SECONDS)
    elif path:
        options["connect_args"] = {"read_only": True}
    engine = create_engine(url, key, poolclass=sa.NullPool, **options)
    try:
        connection = engine.connect()
    except sa.exc.SQLAlchemyError as error:
        cause, name = first_line(error), key.partition(".")[0]
        if any(words in cause.lower() for words in _REFUSED_LOGIN):
            raise ConfigError(f"The {name} refused us: {cause}. Check user, password and name in `{key}`.") from None
        raise SourceUnavailable(f"Cannot reach the {name}: {cause}. Check `{key}`, and that it is up.") from None

    # At each beginning, since some of them end with their transaction.
    @sa.event.listens_for(connection, "begin")
    def take_precautions(_: sa.Connection) -> None:
        for statement in sql.precautions(engine.dialect.name, timeout):
            connection.exec_driver_sql(statement)

    return connection


@dataclass(frozen=True)
class Database:
    config: Config

    @property
    def url(self) -> sa.URL:
        return database_url(self.config.source.url or "", self.config.folder, "source.url")

    def read(self, request: ReadRequest) -> Chunks:
        """All rows, in one statement, but for those that SQL can tell are not requested."""
        source, zone = self.config.source, self.config.source_zone
        rows = sql.relation(source.table, source.query)
        with connect(self.url, source.timeout) as connection:
            hint = {"changed_at": source.columns.changed_at} if source.columns.changed_at else {}
            label = f"the table '{source.table}'" if source.table else "the query"
            names = match_fields(
                {**request.fields, **hint}, column_names(connection, source.table, source.query), label
            )
            columns = {ours: sql.column_named(theirs, connection.dialect) for ours, theirs in names.items()}
            try:
                dialect, conditions = connection.dialect.name, []
                times = [
                    ours
                    for ours in ("time", "changed_at")
                    if ours in columns and (ours != "time" or CLOCK not in columns)
                ]
                zoned = [ours for ours in times if holds_instants(connection, rows, columns[ours])]

                def example(ours: str) -> Any:
                    return sql.Instants(dialect) if ours in zoned else example_of(connection, rows, columns[ours])

                if request.skip and CLOCK not in columns:
                    conditions += sql.outside(columns["time"], example("time"), request.skip, zone, source.time_format)
                if request.changed_since:
                    changed = sql.since(columns["changed_at"], example("changed_at"), request.changed_since, zone)
                    if changed is None:
                        return
                    conditions.append(changed)
                read = [ours for ours in columns if ours in request.fields or ours == CLOCK]
                chosen = [instants.in_utc(dialect, columns[ours]) if ours in zoned else columns[ours] for ours in read]
                for chunk in stream(connection, sql.select_rows(rows, chosen, conditions)):
                    named = zip(read, chunk.columns, strict=True)
                    cells = [instants.as_timestamps(own) if ours in zoned else own for ours, own in named]
                    yield with_whole_time(pa.record_batch(cells, names=read))
            except (sa.exc.SQLAlchemyError, OSError, pa.ArrowException) as error:
                raise _reading_failed(error) from None

    def errors_without_zone(self, zone: ZoneInfo) -> list[timedelta]:
        """How late the oldest and the newest time come out if the driver's value is taken to be in `zone`.

        Empty unless `time` is of a type whose zone the driver drops.
        """
        source, dialect = self.config.source, self.url.get_backend_name()
        if dialect not in instants.DIALECTS:
            return []
        rows = sql.relation(source.table, source.query)
        with connect(self.url, source.timeout) as connection:
            present = column_names(connection, source.table, source.query)
            names = match_fields({"time": source.columns.time}, present, "the source")
            time = sql.column_named(names["time"], connection.dialect)
            try:
                if CLOCK in names or not holds_instants(connection, rows, time):
                    return []
                both = sql.select_rows(rows, [time, instants.in_utc(dialect, time)], [])
                dated = both.where(time >= instants.bound(dialect, from_micros(EARLIEST))).limit(1)
                ends: list[Any] = [
                    row for order in (time, time.desc()) for row in connection.execute(dated.order_by(order))
                ]
            except sa.exc.SQLAlchemyError as error:
                raise _reading_failed(error) from None
        right = instants.as_timestamps(to_arrow([utc for _, utc in ends])).to_pylist()
        return [wall.replace(tzinfo=zone) - moment for (wall, _), moment in zip(ends, right, strict=True)]


def _reading_failed(error: Exception) -> SourceUnavailable:
    return SourceUnavailable(f"Reading the source failed: {first_line(error)}. Nothing was changed.")


def holds_instants(connection: sa.Connection, rows: sa.FromClause, column: sa.ColumnClause[Any]) -> bool:
    """Whether the column is of a type whose zone the driver drops."""
    if connection.dialect.name not in instants.DIALECTS:
        return False
    with connection.execute(sql.select_nothing(rows).with_only_columns(column)) as result:
        return instants.is_instant(connection.dialect.name, result.cursor.description[0][1])


def example_of(connection: sa.Connection, rows: sa.FromClause, column: sa.ColumnClause[Any]) -> Any:
    # DuckDB takes no other statement until a result has been fetched to its end.
    return next(iter(connection.scalars(sql.select_example(rows, column)).all()), None)


def column_names(connection: sa.Connection, table: str | None, query: str | None = None) -> list[str]:
    try:
        with connection.execute(sql.select_nothing(sql.relation(table, query))) as result:
            return list(result.keys())
    except sa.exc.DBAPIError as error:
        cause = first_line(error)
        if error.connection_invalidated or re.search(r"\block(ed| timeout| wait| request)", cause, re.IGNORECASE):
            raise SourceUnavailable(f"Cannot read the source: {cause}. Try again once it is free.") from None
    connection.rollback()
    if not table:
        raise ConfigError(f"`source.query` failed: {cause}. It must be one SELECT that the database accepts.")
    hint = "Check `source.url` too."
    with suppress(sa.exc.SQLAlchemyError):
        named = sql.table_named(table)
        known = table_names(connection, named.schema)
        hint = "Check that this user may read it." if named.name in known else suggest(named.name, known)
    raise ConfigError(f"`source.table`: cannot read '{table}' ({cause}). {hint}")


def table_names(connection: sa.Connection, schema: str | None = None) -> list[str]:
    catalog = sa.inspect(connection)
    return [*catalog.get_table_names(schema), *catalog.get_view_names(schema)]


def indexed_columns(connection: sa.Connection, table: sa.TableClause) -> list[str] | None:
    """The columns that lead the primary key or an index; None for a view, or where the catalogue will not say."""
    if connection.dialect.name in WITH_INDEXES:
        with suppress(sa.exc.SQLAlchemyError):
            catalog = sa.inspect(connection)
            if table.name not in catalog.get_view_names(table.schema):
                primary = catalog.get_pk_constraint(table.name, table.schema)["constrained_columns"]
                keys = [index["column_names"][:1] for index in catalog.get_indexes(table.name, table.schema)]
                return [name for name in chain(primary[:1], *keys) if name]
    return None
