"""Stores production days, each with its state: current, purged or held."""

from collections.abc import Mapping
from dataclasses import dataclass
from datetime import date, datetime
from enum import StrEnum

import sqlalchemy as sa

from inspector.history import schema
from inspector.history.packing import PackedDay
from inspector.shifts import from_micros, to_micros
from inspector.source.census import DayCount, SetAsideKey


class DayState(StrEnum):
    # The stored day is what the source holds.
    CURRENT = "current"
    # The source has let go of some or all of it; the stored figures are kept.
    PURGED = "purged"
    # The source has lost too much of a recent day for that to be a correction; its figures are kept for now.
    HELD = "held"


@dataclass(frozen=True)
class StoredDay:
    count: DayCount
    digest: str
    settings: str
    state: DayState
    source_rows: int
    source_labels: int
    read_at: datetime
    metrics_basis: str | None = None


def load_days(connection: sa.Connection) -> dict[date, StoredDay]:
    return {
        row.day: StoredDay(
            DayCount(row.rows, row.labels, to_micros(row.first_time), to_micros(row.last_time)),
            row.digest,
            row.settings,
            DayState(row.standing),
            row.source_rows,
            row.source_labels,
            row.read_at,
            row.metrics_basis,
        )
        for row in connection.execute(schema.days.select().order_by(schema.days.c.day))
    }


def last_read(connection: sa.Connection) -> datetime | None:
    moment: datetime | None = connection.scalar(sa.select(sa.func.max(schema.days.c.read_at)))
    return moment


def save_day(connection: sa.Connection, day: date, stored: StoredDay) -> None:
    count, row = stored.count, vars(stored) | {"day": day, "standing": stored.state}
    del row["count"], row["state"]
    times = {"first_time": from_micros(count.first), "last_time": from_micros(count.last)}
    connection.execute(schema.days.delete().where(schema.days.c.day == day))
    connection.execute(schema.days.insert(), {"rows": count.rows, "labels": count.labels, **times, **row})


def delete_day(connection: sa.Connection, day: date) -> None:
    figures = (schema.shift_metrics, schema.station_metrics)
    for table in (schema.days, schema.tallies, schema.scores, schema.escapes, schema.set_aside, *figures):
        connection.execute(table.delete().where(table.c.day == day))


def replace_tallies(connection: sa.Connection, day: date, packed: PackedDay | None, now: datetime) -> None:
    """Replaces all that is stored of a day. `packed` is None if its rows were all set aside."""
    escapes = schema.escapes
    known = sa.select(escapes.c.time, escapes.c.line, escapes.c.unit, escapes.c.confirmed_at).where(
        escapes.c.day == day
    )
    confirmed = {tuple(key): confirmed_at for *key, confirmed_at in connection.execute(known)}
    delete_day(connection, day)
    if packed is None:
        return
    connection.execute(schema.tallies.insert(), {"day": day, "summary": packed.summary, "counts": packed.tallies})
    scores = [{"day": day, "line": line, "truth": truth, "packed": own} for (line, truth), own in packed.scores.items()]
    escaped = [
        {**row, "day": day, "confirmed_at": confirmed.get((row["time"], row["line"], row["unit"]), now)}
        for row in packed.escapes.to_pylist()
    ]
    for table, rows in ((schema.scores, scores), (escapes, escaped)):
        if rows:
            connection.execute(table.insert(), rows)


def replace_set_aside(connection: sa.Connection, day: date | None, aside: Mapping[SetAsideKey, int]) -> None:
    connection.execute(schema.set_aside.delete().where(schema.set_aside.c.day == day))
    if rows := [{**kind._asdict(), "rows": count} for kind, count in aside.items()]:
        connection.execute(schema.set_aside.insert(), rows)
