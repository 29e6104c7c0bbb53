"""Carries rows from a database as Arrow batches: directly where a driver offers them, else through SQLAlchemy."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from datetime import datetime
from importlib.util import find_spec
from typing import Any

import pyarrow as pa
import sqlalchemy as sa

from inspector.core.urls import database_file

CHUNK_ROWS = 65_536
_POSTGRESQL_CHUNK_BYTES = 6_000_000
# Otherwise each retry would leave one more abandoned query at work. Servers before 14, or on Windows, refuse it.
_END_WITH_THE_CLIENT = (
    "DO $$ BEGIN SET LOCAL client_connection_check_interval = '2s'; EXCEPTION WHEN OTHERS THEN NULL; END $$"
)


def stream(connection: sa.Connection, statement: sa.Select[Any]) -> Iterator[pa.RecordBatch]:
    if connection.dialect.name == "sqlite" and database_file(connection.engine.url):
        return _from_sqlite(connection, statement)
    if connection.dialect.name == "postgresql" and find_spec("adbc_driver_postgresql"):
        return _from_postgresql(connection, statement)
    if connection.dialect.name == "duckdb":
        return _from_duckdb(connection, statement)
    return from_sqlalchemy(connection, statement)


def from_sqlalchemy(connection: sa.Connection, statement: sa.Select[Any]) -> Iterator[pa.RecordBatch]:
    with connection.execute(statement, execution_options={"yield_per": CHUNK_ROWS}) as result:
        names = list(result.keys())
        for part in result.partitions(CHUNK_ROWS):
            yield pa.record_batch([to_arrow(values) for values in zip(*part, strict=True)], names=names)


def to_arrow(values: Sequence[Any]) -> pa.Array:
    """The values as an array. What Arrow might round or refuse, such as a long serial or a decimal, goes as text."""
    kinds = set(map(type, values)) - {type(None)}
    if len(kinds) == 1 and kinds <= {str, float, bool, datetime}:
        return pa.array(values)
    return pa.array([None if value is None else _text(value) for value in values], pa.string())


def _text(value: Any) -> str:
    if isinstance(value, bytes):
        # A BIT column arrives as one byte.
        return str(value[0]) if value in (b"\0", b"\1") else value.decode(errors="backslashreplace")
    return str(value)


def _from_duckdb(connection: sa.Connection, statement: sa.Select[Any]) -> Iterator[pa.RecordBatch]:
    import duckdb

    driver: Any = connection.connection.driver_connection
    try:
        yield from driver.sql(_literal_sql(statement, connection)).to_arrow_reader(CHUNK_ROWS)
    except duckdb.Error as error:
        raise OSError(str(error)) from None


def _from_sqlite(connection: sa.Connection, statement: sa.Select[Any]) -> Iterator[pa.RecordBatch]:
    from adbc_driver_sqlite import dbapi

    # The driver guesses types from the first rows: it fails on a value after many NULLs, and rounds a column of
    # numbers that holds one text. As text, every column comes through whole, with all 17 digits.
    as_text = [sa.func.ifnull(sa.cast(column, sa.Text), "").label(column.name) for column in statement.selected_columns]
    path = database_file(connection.engine.url)
    assert path is not None
    with _adbc_cursor(dbapi, f"{path.absolute().as_uri()}?mode=ro") as cursor:
        cursor.adbc_statement.set_options(**{"adbc.sqlite.query.batch_rows": str(CHUNK_ROWS)})
        cursor.execute(_literal_sql(statement.with_only_columns(*as_text), connection))
        yield from cursor.fetch_record_batch()


def _from_postgresql(connection: sa.Connection, statement: sa.Select[Any]) -> Iterator[pa.RecordBatch]:
    from adbc_driver_postgresql import dbapi

    # SQLAlchemy writes a space as it is, or as a + among the options. libpq takes only %20.
    address = connection.engine.url.set(drivername="postgresql").render_as_string(hide_password=False)
    login, mark, options = address.partition("?")
    uri = (login + mark + options.replace("+", " ")).replace(" ", "%20")
    setting = connection.exec_driver_sql("SELECT setting FROM pg_settings WHERE name = 'lock_timeout'")
    lock_timeout = int(setting.scalar_one())
    # The probe's transaction would otherwise sit idle for the whole pull, and servers end those.
    connection.rollback()
    with _adbc_cursor(dbapi, uri) as cursor:
        cursor.execute("SET TRANSACTION READ ONLY")
        cursor.execute(f"SET LOCAL lock_timeout = {lock_timeout}")
        cursor.execute(_END_WITH_THE_CLIENT)
        types = cursor.adbc_execute_schema(_literal_sql(statement, connection)).types
        columns = zip(statement.selected_columns, types, strict=True)
        exact = [column if _is_exact(kind) else sa.cast(column, sa.Text).label(column.name) for column, kind in columns]
        cursor.adbc_statement.set_options(**{"adbc.postgresql.batch_size_hint_bytes": str(_POSTGRESQL_CHUNK_BYTES)})
        cursor.execute(_literal_sql(statement.with_only_columns(*exact), connection))
        yield from cursor.fetch_record_batch()


def _is_exact(kind: pa.DataType) -> bool:
    """Whether values of this type mean in Arrow what they print as. A REAL 0.7 does not: it widens to 0.699999988."""
    plain = (pa.string(), pa.float64(), pa.bool_(), pa.int16(), pa.int32(), pa.int64())
    return kind in plain or pa.types.is_timestamp(kind)


@contextmanager
def _adbc_cursor(dbapi: Any, uri: str) -> Iterator[Any]:
    try:
        with dbapi.connect(uri) as connection, connection.cursor() as cursor:
            yield cursor
    except dbapi.Error as error:
        raise OSError(str(error)) from None


def _literal_sql(statement: sa.Select[Any], connection: sa.Connection) -> str:
    """The statement with its values written in. That is safe, since they are only time bounds of our own making."""
    # With named parameters, SQLAlchemy leaves a % in the user's query as it is.
    dialect = type(connection.dialect)(paramstyle="named")  # type: ignore[call-arg]
    return str(statement.compile(dialect=dialect, compile_kwargs={"literal_binds": True}))
