"""Reads back what is stored of a range of production days."""

from collections.abc import Collection, Iterator
from datetime import date
from typing import Any, TypeVarTuple

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc
import sqlalchemy as sa

from inspector.core.arrays import Floats
from inspector.core.arrow_text import coded
from inspector.core.codes import SUMMARY_LABELS
from inspector.history import schema
from inspector.history.packing import unpack_scores, unpack_table
from inspector.metrics.tally import INSTANT, coarser, has_stations

Row = TypeVarTuple("Row")

_DAYS_A_QUERY = 4
_ALWAYS = {"line": pa.string(), "shift": pa.string(), "start": INSTANT, "end": INSTANT, "truth_source": pa.string()}
_ALWAYS |= {"station": pa.string(), "marks": pa.int8()}
_ALWAYS |= {"rejected": pa.int8(), "truth": pa.int8(), "units": pa.int64(), "scored": pa.int64()}


def load_tallies(
    connection: sa.Connection,
    first: date | None,
    last: date | None,
    labels: Collection[str],
    lines: Collection[str] | None = None,
) -> pd.DataFrame:
    """Tallies with the given labels. `offset` is where their scores start among those of the line and truth."""
    table, from_summary = schema.tallies, set(labels) <= set(SUMMARY_LABELS)
    shape = pa.schema(_ALWAYS | dict.fromkeys(labels, pa.string()))
    stored = _within(sa.select(table.c.day, table.c.summary if from_summary else table.c.counts), table, first, last)
    days, parts = [], []
    for day, packed in connection.execute(stored.order_by(table.c.day)):
        part = unpack_table(packed)
        # Where there are stations, the type of a defect decides where it counts.
        names = dict.fromkeys([*shape.names, *(["defect_type"] if has_stations(part) else [])])
        part = (part if from_summary else coarser(part, names)).select([n for n in names if n in part.schema.names])
        parts.append(part if lines is None else part.filter(pc.is_in(part["line"], pa.array(lines))))
        days.append(day)
    # A day stored before a breakdown or stations were added has no such column, and reads as empty.
    whole = pa.concat_tables([shape.empty_table(), *parts], promote_options="default")
    columns = {"day": np.repeat(np.array(days, "datetime64[s]"), [part.num_rows for part in parts])}
    frame = pd.DataFrame(columns | {name: _column(whole[name]) for name in whole.column_names}, copy=False)
    ends = frame.groupby(["day", "line", "truth"], observed=True, sort=False)["scored"].cumsum()
    return frame.assign(offset=ends - frame["scored"])


def load_scores(
    connection: sa.Connection, owners: Collection[tuple[date, str]], truth: int
) -> Iterator[tuple[date, str, Floats]]:
    """The scores of one truth for each of the given days and lines."""
    table, days, lines = schema.scores, sorted({day for day, _ in owners}), sorted({line for _, line in owners})
    wanted = sa.select(table.c.day, table.c.line, table.c.packed).where(table.c.truth == truth, table.c.line.in_(lines))
    # A few days at a time, since PostgreSQL's driver holds a whole result in memory.
    for start in range(0, len(days), _DAYS_A_QUERY):
        for day, line, packed in connection.execute(wanted.where(table.c.day.in_(days[start : start + _DAYS_A_QUERY]))):
            if (day, line) in owners:
                yield day, line, unpack_scores(packed)


def load_escapes(connection: sa.Connection, first: date | None, last: date | None) -> pd.DataFrame:
    table = schema.escapes
    statement = _within(table.select(), table, first, last)
    return _frame(connection, statement.order_by(table.c.time, table.c.line, table.c.station, table.c.unit))


def load_set_aside(connection: sa.Connection) -> pd.DataFrame:
    return _frame(connection, schema.set_aside.select()).sort_values(
        ["day", "line", "station", "shift", "reason", "value"]
    )


def replace_shift_metrics(
    connection: sa.Connection, basis: dict[date, str], by_line: pd.DataFrame, by_station: pd.DataFrame
) -> None:
    """Replaces the rows of the days in `basis`, and notes what they were computed from."""
    wanted = [{"wanted": day, "metrics_basis": digest} for day, digest in basis.items()]
    connection.execute(schema.days.update().where(schema.days.c.day == sa.bindparam("wanted")), wanted)
    for table, figures in ((schema.shift_metrics, by_line), (schema.station_metrics, by_station)):
        connection.execute(table.delete().where(table.c.day == sa.bindparam("wanted")), wanted)
        if len(figures):
            columns = figures.assign(day=figures["day"].dt.date)[table.c.keys()]
            connection.execute(table.insert(), pa.Table.from_pandas(columns, nthreads=1).to_pylist())


def _within(statement: sa.Select[*Row], table: sa.Table, first: date | None, last: date | None) -> sa.Select[*Row]:
    return statement.where(table.c.day.between(first or date.min, last or date.max))


def _frame(connection: sa.Connection, statement: sa.Select[Any]) -> pd.DataFrame:
    result = connection.execute(statement)
    frame = pd.DataFrame(result.all(), columns=list(result.keys()))
    for column in statement.selected_columns:
        if isinstance(column.type, schema.Instant):
            frame[column.name] = pd.to_datetime(frame[column.name], utc=True)
    return frame.astype({"day": "datetime64[s]"})


def _column(column: pa.ChunkedArray) -> pd.Categorical | pd.Series:
    if column.type != pa.string():
        return pd.Series((column.fill_null(0) if column.null_count else column).to_pandas(), copy=False)
    text = coded(column)
    return pd.Categorical.from_codes(text.codes, pd.Index(text.values, dtype="str"), validate=False)
