"""Finds the units that one station passed and another rejected.

Such a defect never left the line. And such a pass was checked because of that reject, so it is no part of an audit.
"""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

from inspector.core.arrays import Flags
from inspector.core.arrow_text import as_text, coded_or_blank
from inspector.core.codes import GOOD, UNVERIFIED, Mark
from inspector.metrics.tally import has_left
from inspector.source.serials import are_zeros

_KEYS = ["line", "batch", "unit", "station"]


class CrossingUnits(NamedTuple):
    """What one day's units may mean for the days beside it, where they reach the stations on different days."""

    # _KEYS, and whether each was `caught`: not known to be good, nor passed on a retest.
    rejects: pd.DataFrame
    # The serials of the checked passes that no other station is known to have rejected.
    passes: pa.Array

    @classmethod
    def of(cls, marked: pa.Table) -> "CrossingUnits":
        unmarked = _checked_passes(marked) & (marked["marks"].to_numpy() & Mark.REJECTED_ELSEWHERE == 0)
        return cls(_rejects(marked), as_text(marked["unit"].filter(unmarked)))

    def meets(self, rejects: pd.DataFrame) -> bool:
        return bool(pc.is_in(self.passes, pa.array(rejects["unit"], pa.string())).true_count)


def rejects_known_from(escapes: pd.DataFrame) -> pd.DataFrame:
    """The rejects at other stations that stored escapes tell of."""
    return escapes.assign(station=escapes["caught_by"]).loc[escapes["caught_by"] != "", _KEYS].assign(caught=True)


def with_other_rejects(units: pa.Table, nearby: Sequence[pd.DataFrame] = ()) -> pa.Table:
    """One day's units, marked where another station rejected them, and with `caught_by` for defects that it caught.

    `nearby` are the rejects of the days before and after.
    """
    rejects = _rejects(units)
    serials = pa.array(pd.concat([rejects, *nearby])["unit"], pa.string())
    seen = _named(units, np.flatnonzero(np.asarray(pc.is_in(units["unit"], serials))))
    # Where a station saw the serial today too, the other day's unit is another one with the same number.
    today = pd.MultiIndex.from_frame(seen[_KEYS])
    rejects = pd.concat([rejects, *(own[~pd.MultiIndex.from_frame(own[_KEYS]).isin(today)] for own in nearby)])

    zeros = seen[are_zeros(pa.array(seen["unit"], pa.string()))]
    placeholders = ["", *zeros.loc[zeros.duplicated(_KEYS), "unit"].unique()]
    passed = seen[_checked_passes(units)[seen["row"]] & ~seen["unit"].isin(placeholders)]
    pairs = passed.merge(rejects[[*_KEYS, "caught"]], on=["line", "unit"], suffixes=("", "_other"))
    # A station that records no batch matches any.
    same_batch = (pairs["batch"] == pairs["batch_other"]) | (pairs["batch"] == "") | (pairs["batch_other"] == "")
    pairs = pairs[same_batch & (pairs["station"] != pairs["station_other"])]
    catches = pairs[pairs["caught"] & has_left(units)[pairs["row"]]].sort_values("station_other").drop_duplicates("row")

    marks, catcher = units["marks"].to_numpy().copy(), np.zeros(units.num_rows, np.int32)
    marks[pairs["row"]] |= Mark.REJECTED_ELSEWHERE
    marks[catches["row"]] |= Mark.CAUGHT_ELSEWHERE
    catcher[catches["row"]] = np.arange(len(catches)) + 1
    marked = units.set_column(units.column_names.index("marks"), "marks", pa.array(marks))
    return marked.append_column("caught_by", pa.array(["", *catches["station_other"]]).take(catcher))


def _checked_passes(units: pa.Table) -> Flags:
    return np.asarray(
        has_left(units) | ((units["rejected"].to_numpy() == 0) & (units["truth"].to_numpy() != UNVERIFIED))
    )


def _rejects(units: pa.Table) -> pd.DataFrame:
    rejected, truth, marks = (units[name].to_numpy() for name in ("rejected", "truth", "marks"))
    rows = np.flatnonzero(rejected)
    return _named(units, rows).assign(caught=(truth[rows] != GOOD) & (marks[rows] & Mark.PASSED_ON_RETEST == 0))


def _named(units: pa.Table, rows: NDArray[np.intp]) -> pd.DataFrame:
    own = units.select([name for name in _KEYS if name in units.column_names]).take(rows)
    columns = {name: (text := coded_or_blank(own, name)).values.take(text.codes) for name in _KEYS}
    named: pd.DataFrame = pa.table(columns | {"row": rows}).to_pandas()
    return named
