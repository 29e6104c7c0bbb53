"""Finds the defects that one station passed and another caught, which therefore never left the line."""

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from inspector.core.arrow_text import coded_or_blank
from inspector.core.codes import GOOD, Mark
from inspector.metrics.tally import has_left

# A catch is a row of these: `station` rejected the unit for good.
CATCH = ["line", "batch", "unit", "station"]


def catches_among(units: pa.Table) -> pd.DataFrame:
    rejected, truth, marks = (units[name].to_numpy() for name in ("rejected", "truth", "marks"))
    return _named(units, np.flatnonzero((rejected > 0) & (truth != GOOD) & (marks & Mark.PASSED_ON_RETEST == 0)))


def with_other_catches(units: pa.Table, nearby: pd.DataFrame | None = None) -> pa.Table:
    """One day's units, with `caught_by` and its mark on each passed defect that another station caught.

    `nearby` are catches of the days before and after, for units that reached the stations on different days.
    """
    passed = _named(units, np.flatnonzero(has_left(units)))
    seen = np.flatnonzero(np.asarray(pc.is_in(units["unit"], pa.array(passed["unit"], pa.string()))))
    catches = catches_among(units.take(seen))
    if nearby is not None:
        # Where a station saw the serial today too, the other day's unit is another one with the same number.
        today = pd.MultiIndex.from_frame(_named(units, seen)[CATCH])
        catches = pd.concat([catches, nearby[~pd.MultiIndex.from_frame(nearby[CATCH]).isin(today)]])
    found = same_unit_elsewhere(passed, catches).sort_values("station_other").drop_duplicates("row")
    rows, marks = found["row"].to_numpy(), units["marks"].to_numpy().copy()
    marks[rows] |= Mark.CAUGHT_ELSEWHERE
    catcher = np.zeros(units.num_rows, np.int32)
    catcher[rows] = np.arange(len(rows)) + 1
    marked = units.set_column(units.column_names.index("marks"), "marks", pa.array(marks))
    return marked.append_column("caught_by", pa.array(["", *found["station_other"]]).take(catcher))


def same_unit_elsewhere(passed: pd.DataFrame, catches: pd.DataFrame) -> pd.DataFrame:
    """Each passed unit beside each catch of it at another station. A station that records no batch matches any."""
    pairs = passed.merge(catches[CATCH], on=["line", "unit"], suffixes=("", "_other"))
    same_batch = (pairs["batch"] == pairs["batch_other"]) | (pairs["batch"] == "") | (pairs["batch_other"] == "")
    return pairs[same_batch & (pairs["station"] != pairs["station_other"]) & (pairs["unit"] != "")]


def _named(units: pa.Table, rows: np.ndarray) -> pd.DataFrame:
    own = units.take(rows)
    columns = {name: (text := coded_or_blank(own, name)).values.take(text.codes) for name in CATCH}
    named: pd.DataFrame = pa.table(columns | {"row": rows}).to_pandas()
    return named
