"""Stores production days, each with its state: current, purged or held."""

from collections import Counter
from collections.abc import Collection, Iterator, Mapping
from dataclasses import dataclass
from datetime import date, datetime
from enum import StrEnum
from typing import Any, NamedTuple

import pyarrow as pa
import sqlalchemy as sa

from inspector.core.codes import Reason
from inspector.history import schema
from inspector.history.packing import PackedDay
from inspector.metrics.tally import INSTANT
from inspector.shifts import from_micros, to_micros
from inspector.source.census import DayCount, SetAsideKey


class DayState(StrEnum):
    """The state of a shift. A day is held if any of its shifts is, and else purged if any is."""

    # What is stored is what the source holds.
    CURRENT = "current"
    # The source has let go of some or all of it; the stored figures are kept.
    PURGED = "purged"
    # The source has lost what no purge or correction explains; the figures are kept, with an alert.
    HELD = "held"


class ShiftLoss(NamedTuple):
    """What the source has lost of one line, station and shift. All three are empty for a day that is kept whole."""

    line: str
    station: str
    shift: str
    state: DayState = DayState.CURRENT
    # What the history keeps and the source lacks.
    rows: int = 0
    labels: int = 0
    escapes: int = 0
    # What the history has let go as a slight loss.
    rows_let_go: int = 0
    labels_let_go: int = 0
    # What the source has and the history cannot take in, on a day that is kept whole.
    uncounted_escapes: int = 0


class Losses(NamedTuple):
    # The digest of the day as the source had it, when these were counted.
    source: str
    shifts: tuple[ShiftLoss, ...]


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
    # None where nothing is lost, where the whole day is purged, and in a history from before losses were recorded.
    losses: Losses | None = None

    def shifts_that_are(self, state: DayState) -> list[ShiftLoss]:
        if self.losses:
            return [shift for shift in self.losses.shifts if shift.state is state]
        rows, labels = max(self.count.rows - self.source_rows, 0), max(self.count.labels - self.source_labels, 0)
        return [ShiftLoss("", "", "", state, rows, labels)] if self.state is state else []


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
            _losses_from(row.losses) if row.losses else None,
        )
        for row in connection.execute(schema.days.select().order_by(schema.days.c.day))
    }


def _losses_from(saved: dict[str, Any]) -> Losses:
    shifts = (ShiftLoss(**shift | {"state": DayState(shift["state"])}) for shift in saved["shifts"])
    return Losses(saved["source"], tuple(shifts))


def load_packed(connection: sa.Connection, day: date) -> PackedDay | None:
    """A day as `replace_tallies` stored it, but for its digest. None if its rows were all set aside."""
    tallies, scores, escapes = schema.tallies, schema.scores, schema.escapes
    if (row := connection.execute(tallies.select().where(tallies.c.day == day)).first()) is None:
        return None
    texts = {column.name: pa.string() for column in escapes.c if isinstance(column.type, sa.Text)}
    escaped = connection.execute(escapes.select().where(escapes.c.day == day)).mappings()
    table = pa.Table.from_pylist(list(map(dict, escaped)), pa.schema({"time": INSTANT, **texts, "score": pa.float64()}))
    packed = {
        (own.line, own.truth): own.packed for own in connection.execute(scores.select().where(scores.c.day == day))
    }
    return PackedDay(row.counts, row.summary, packed, table, "")


def load_summaries(connection: sa.Connection, days: Collection[date]) -> Iterator[tuple[date, bytes]]:
    table, wanted = schema.tallies, set(days)
    if wanted:
        found = sa.select(table.c.day, table.c.summary).where(table.c.day.between(min(wanted), max(wanted)))
        yield from ((day, summary) for day, summary in connection.execute(found) if day in wanted)


def load_set_aside(connection: sa.Connection, day: date) -> Counter[SetAsideKey]:
    rows = connection.execute(schema.set_aside.select().where(schema.set_aside.c.day == day))
    return Counter({SetAsideKey(day, r.line, r.shift, Reason(r.reason), r.value, r.station): r.rows for r in rows})


def last_read(connection: sa.Connection) -> datetime | None:
    moment: datetime | None = connection.scalar(sa.select(sa.func.max(schema.days.c.read_at)))
    return moment


def save_day(connection: sa.Connection, day: date, stored: StoredDay) -> None:
    count, row = stored.count, vars(stored) | {"day": day, "standing": stored.state}
    del row["count"], row["state"], row["losses"]
    if losses := stored.losses:
        row["losses"] = {"source": losses.source, "shifts": [shift._asdict() for shift in losses.shifts]}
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
    # The earliest comes last, and so stands.
    known = escapes.select().where(escapes.c.day == day).order_by(escapes.c.confirmed_at.desc())
    confirmed = {key: row["confirmed_at"] for row in connection.execute(known).mappings() for key in _names_of(row)}
    delete_day(connection, day)
    if packed is None:
        return
    connection.execute(schema.tallies.insert(), {"day": day, "summary": packed.summary, "counts": packed.tallies})
    scores = [{"day": day, "line": line, "truth": truth, "packed": own} for (line, truth), own in packed.scores.items()]
    escaped = [
        {**row, "day": day, "confirmed_at": next(filter(None, map(confirmed.get, _names_of(row))), now)}
        for row in packed.escapes.to_pylist()
    ]
    for table, rows in ((schema.scores, scores), (escapes, escaped)):
        if rows:
            connection.execute(table.insert(), rows)


def _names_of(escape: Mapping[Any, Any]) -> list[tuple[Any, ...]]:
    """What an escape is known by. One with a serial is still the same after its time or its line was corrected."""
    time, line, unit = escape["time"], escape["line"], escape["unit"]
    return [(time, line, unit), *([(time, unit), (line, escape["batch"], unit, escape["score"])] if unit else [])]


def replace_set_aside(connection: sa.Connection, day: date | None, aside: Mapping[SetAsideKey, int]) -> None:
    connection.execute(schema.set_aside.delete().where(schema.set_aside.c.day == day))
    if rows := [{**kind._asdict(), "rows": count} for kind, count in aside.items()]:
        connection.execute(schema.set_aside.insert(), rows)
