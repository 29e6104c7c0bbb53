"""The SELECT statements that we send. They use nothing but comparisons, so that every engine takes them."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from datetime import UTC, date, datetime, timedelta
from decimal import Decimal
from itertools import pairwise
from typing import Any
from zoneinfo import ZoneInfo

import sqlalchemy as sa
from sqlalchemy.ext.compiler import compiles
from sqlalchemy.sql.compiler import SQLCompiler

from inspector.source import instants
from inspector.source.request import Span

# Far below every engine's limit on parameters and on the depth of an expression.
MAX_RANGES = 200
# The server waits this much longer than we do, so that the message is ours.
LOCK_MARGIN_SECONDS = 5
_CLOCK_CHANGE = timedelta(hours=2)
# Text may carry any offset, so its date says only this much about its instant.
_MOST_EAST, _MOST_WEST = timedelta(hours=14), timedelta(hours=12)


@dataclass(frozen=True)
class Instants:
    """Stands for the example of a column that holds instants, where the driver's value would not show that."""

    dialect: str


class _Rarely(sa.FunctionElement[bool]):
    """A comparison that few rows meet. Without the hint, SQLite gives up its index at about eight ranges."""

    inherit_cache = True


@compiles(_Rarely)
def _with_hint(element: _Rarely, compiler: SQLCompiler, **options: Any) -> str:
    comparison = compiler.process(element.clauses, **options)
    return f"unlikely({comparison})" if compiler.dialect.name == "sqlite" else comparison


def precautions(dialect: str, timeout: timedelta) -> list[str]:
    """The statements that forbid writing, and that keep an abandoned query from waiting for a lock for ever."""
    seconds = min(int(timeout.total_seconds()) + LOCK_MARGIN_SECONDS, 86_400)
    if dialect == "postgresql":
        return ["SET TRANSACTION READ ONLY", f"SET LOCAL lock_timeout = '{seconds}s'"]
    if dialect in ("mysql", "mariadb"):
        return ["SET SESSION TRANSACTION READ ONLY", f"SET SESSION lock_wait_timeout = {seconds}"]
    if dialect == "mssql":
        return [f"SET LOCK_TIMEOUT {seconds * 1000}"]
    return ["SET TRANSACTION READ ONLY"] if dialect == "oracle" else []


def relation(table: str | None, query: str | None = None) -> sa.FromClause:
    if query is not None:
        # The newline ends a trailing comment; the backslashes keep SQLAlchemy from seeing parameters.
        text = query.strip().rstrip(";").replace(":", r"\:") + "\n"
        return sa.text(text).columns().subquery("src")
    return table_named(table or "")


def table_named(name: str) -> sa.TableClause:
    schema, _, table = name.rpartition(".")
    return sa.table(table.strip('"[]`'), schema=schema.strip('"[]`') or None)


def column_named(name: str, dialect: sa.Dialect) -> sa.ColumnClause[Any]:
    """The column, quoted unless SQLAlchemy reports names in another case than the engine's, as for Oracle."""
    return sa.column(sa.quoted_name(name, quote=None if dialect.requires_name_normalize else True))


def select_nothing(rows: sa.FromClause) -> sa.Select[Any]:
    """A statement that gives only the column names. Reflection would not work on a query, nor on every engine."""
    return sa.select(sa.literal_column("*")).select_from(rows).where(sa.literal_column("1") == sa.literal_column("0"))


def select_example(rows: sa.FromClause, column: sa.ColumnClause[Any]) -> sa.Select[Any]:
    return sa.select(column).select_from(rows).where(column.is_not(None)).limit(1)


def select_rows(
    rows: sa.FromClause, columns: Sequence[sa.ColumnElement[Any]], conditions: Sequence[sa.ColumnElement[bool]]
) -> sa.Select[Any]:
    labelled = [column.label(f"c{place}") for place, column in enumerate(columns)]
    return sa.select(*labelled).select_from(rows).where(*conditions)


def can_range(example: Any, time_format: str | None) -> bool:
    if isinstance(example, str) and time_format and not time_format.startswith("%Y-%m-%d"):
        return False
    return any(_ranges(example, (datetime(2020, 1, 1, tzinfo=UTC), datetime(2020, 2, 1, tzinfo=UTC)), ZoneInfo("UTC")))


def outside(
    column: sa.ColumnClause[Any], example: Any, spans: Sequence[Span], zone: ZoneInfo, time_format: str | None
) -> list[sa.ColumnElement[bool]]:
    """Conditions that leave out only rows that surely lie within `spans`; none where SQL cannot tell.

    `example` is a value from the column. Saying what to leave out, not what to take, means that a row with a strange
    time is read and accounted for, never missed.
    """
    if not can_range(example, time_format):
        return []
    bounds = [(low, high) for span in spans for low, high in _ranges(example, span, zone) if low < high][-MAX_RANGES:]
    ranges = [(_bound(example, low), _bound(example, high)) for low, high in bounds]
    if not ranges:
        return []
    gaps = [sa.and_(_Rarely(column >= end), _Rarely(column < start)) for (_, end), (start, _) in pairwise(ranges)]
    return [sa.or_(_Rarely(column < ranges[0][0]), *gaps, _Rarely(column >= ranges[-1][1]), column.is_(None))]


def since(
    column: sa.ColumnClause[Any], example: Any, moment: datetime, zone: ZoneInfo
) -> sa.ColumnElement[bool] | None:
    """A condition that takes at least the rows from `moment` on, if SQL can tell."""
    # A range lies within its span, so the span starts early enough for any offset.
    ranges = _ranges(example, (moment - timedelta(days=2), moment + timedelta(days=2)), zone)
    return next((column >= _bound(example, low) for low, _ in ranges), None)


def _bound(example: Any, value: Any) -> sa.ColumnElement[Any]:
    # A bare value's parameter would be named after the column, and Oracle is strict about such names.
    return instants.bound(example.dialect, value) if isinstance(example, Instants) else sa.literal(value)


def _ranges(example: Any, span: Span, zone: ZoneInfo) -> Iterator[tuple[Any, Any]]:
    """Ranges of column values, in the form of `example`, that lie within the span."""
    start, end = (moment.astimezone(UTC) for moment in span)
    walls = (
        (start + _CLOCK_CHANGE).astimezone(zone).replace(tzinfo=None),
        (end - _CLOCK_CHANGE).astimezone(zone).replace(tzinfo=None),
    )
    if isinstance(example, Instants):
        # MySQL compares in the session's zone, whose clocks may change.
        yield start + _CLOCK_CHANGE, end - _CLOCK_CHANGE
    elif isinstance(example, datetime):
        yield (start, end) if example.tzinfo else walls
    elif isinstance(example, str) and re.match(r"\d{4}-\d\d-\d\d", example):
        yield from _date_ranges((start + _MOST_EAST).date() + timedelta(days=1), (end - _MOST_WEST).date())
    elif isinstance(example, int | float | Decimal) and example > 0:
        digits = len(str(int(example))) if example < 1e20 else 0
        if digits in (10, 13):
            yield int(start.timestamp()) * 10 ** (digits - 10), int(end.timestamp()) * 10 ** (digits - 10)
        elif digits == 14:
            yield int(f"{walls[0]:%Y%m%d%H%M%S}"), int(f"{walls[1]:%Y%m%d%H%M%S}")


def _date_ranges(first: date, end: date) -> Iterator[tuple[str, str]]:
    """Ranges of ISO dates, one a month: text in another form, such as 2026/03/12 or 2026-1-5, sorts between months."""
    while first < end:
        next_month = (first.replace(day=1) + timedelta(days=31)).replace(day=1)
        yield first.isoformat(), end.isoformat() if end < next_month else f"{first:%Y-%m}-32"
        first = next_month
