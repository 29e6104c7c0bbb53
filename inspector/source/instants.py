"""Reads the column types that hold instants, but whose drivers give them as times without a zone.

These are TIMESTAMP on MySQL and MariaDB, and TIMESTAMP WITH [LOCAL] TIME ZONE on Oracle. The session's zone is left
alone, so NOW() and conversions in a plant's query or view mean what they do in its own tools.
"""

from datetime import UTC, datetime
from typing import Any

import pyarrow as pa
import pyarrow.compute as pc
import sqlalchemy as sa

# MYSQL_TYPE_TIMESTAMP in the client protocol.
_MYSQL_TIMESTAMP = 7
_ORACLE_TYPES = ("DB_TYPE_TIMESTAMP_TZ", "DB_TYPE_TIMESTAMP_LTZ")
DIALECTS = ("mysql", "mariadb", "oracle")


def is_instant(dialect: str, type_code: Any) -> bool:
    """Whether a column is of such a type, going by the driver's description of it."""
    if dialect == "oracle":
        return getattr(type_code, "name", None) in _ORACLE_TYPES
    return dialect in DIALECTS and type_code == _MYSQL_TIMESTAMP


def in_utc(dialect: str, column: sa.ColumnElement[Any]) -> sa.ColumnElement[Any]:
    """What to select in the column's place. `as_timestamps` reads the result."""
    # UNIX_TIMESTAMP gives a column's stored value, so the hour that a clock change repeats is no trouble.
    return sa.func.sys_extract_utc(column) if dialect == "oracle" else sa.func.unix_timestamp(column)


def as_timestamps(values: pa.Array) -> pa.Array:
    if not pa.types.is_timestamp(values.type):
        seconds = values.cast(pa.decimal128(18, 6))
        values = pc.multiply(seconds, pa.scalar(1_000_000, pa.decimal128(7))).cast(pa.int64())
    return values.cast(pa.timestamp("us", "UTC"))


def bound(dialect: str, moment: datetime) -> sa.ColumnElement[Any]:
    """The moment, in a form that such a column can be compared with through its index."""
    if dialect == "oracle":
        # The driver would drop a parameter's zone.
        utc = sa.literal(moment.astimezone(UTC).replace(tzinfo=None))
        return sa.func.from_tz(sa.cast(utc, sa.TIMESTAMP), sa.literal_column("'+00:00'"))
    return sa.func.from_unixtime(sa.literal(int(moment.timestamp())))
