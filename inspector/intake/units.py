"""A packed day as one row for each unit, so that two readings of it can be compared and put together."""

from collections.abc import Sequence
from datetime import date
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa
from numpy.typing import NDArray

from inspector.core.codes import LABELS
from inspector.history.packing import PackedDay, pack_day, unpack_scores, unpack_table
from inspector.metrics.tally import has_left, tally
from inspector.shifts import Calendar

SHIFT = ["line", "station", "shift"]
# What only escapes have, and what other units hold in its place.
NO_ESCAPE: dict[str, Any] = {"escape": False, "time": 0, "unit": "", "caught_by": ""}


def counts_in(packed: bytes) -> pd.DataFrame:
    """Packed tallies as a frame. A day stored before there were stations or marks reads as having none."""
    counts: pd.DataFrame = unpack_table(packed).to_pandas()
    blanks = dict.fromkeys(LABELS, "") | {"marks": np.int8(0)}
    return counts.assign(**{name: blank for name, blank in blanks.items() if name not in counts})


def escapes_of(packed: PackedDay) -> pd.DataFrame:
    """A day's escapes, with `time` in microseconds."""
    escapes: pd.DataFrame = packed.escapes.set_column(0, "time", packed.escapes[0].cast("int64")).to_pandas()
    return escapes.astype({"score": float})


def units_of(packed: PackedDay) -> pd.DataFrame:
    """One row for each unit, with its tally's keys and its score. Each `escape` also has its time and serial."""
    counts = counts_in(packed.tallies)
    sizes = counts["units"].to_numpy()
    tally_of = np.repeat(np.arange(len(counts)), sizes)
    is_scored = np.arange(len(tally_of)) - (np.cumsum(sizes) - sizes)[tally_of] < counts["scored"].to_numpy()[tally_of]
    owners = counts[["line", "truth"]].drop_duplicates().itertuples(index=False, name=None)
    scores = np.full(len(tally_of), np.nan)
    scores[is_scored] = np.concatenate([[], *(unpack_scores(packed.scores[o]) for o in owners if o in packed.scores)])
    units = counts.drop(columns=["units", "scored", "end"]).take(tally_of).reset_index(drop=True)
    units = units.assign(score=scores, **NO_ESCAPE)

    escapes = escapes_of(packed).assign(escape=True)
    left = units[has_left(pa.Table.from_pandas(units[["truth", "rejected", "marks"]]))]
    found = pair(left, escapes, ["line", "shift", *LABELS, "score"])
    copy_paired(units, escapes, found, list(NO_ESCAPE))
    return units


def packed_from(units: pd.DataFrame, day: date, calendar: Calendar) -> PackedDay | None:
    """The reverse of `units_of`."""
    if units.empty:
        return None
    unused = [name for name in LABELS if (units[name] == "").all()]
    rows = units.assign(place=places_of(units, day, calendar)).drop(columns=["start", "shift", "escape", *unused])
    table = pa.Table.from_pandas(rows, preserve_index=False)
    plain = [field.with_type(pa.string()) if field.type == pa.large_string() else field for field in table.schema]
    return pack_day([tally(table.cast(pa.schema(plain)), day, calendar)])


def places_of(units: pd.DataFrame, day: date, calendar: Calendar) -> NDArray[np.int8]:
    """The place of each unit's shift in its day."""
    places = np.zeros(len(units), np.int8)
    for line in units["line"].unique():
        own = (units["line"] == line).to_numpy()
        order = {shift.name: place for place, shift in enumerate(calendar.rota(line).shifts(day))}
        places[own] = units["shift"][own].map(order)
    return places


def fingerprints(units: pd.DataFrame, keys: Sequence[str]) -> "pd.Series[int]":
    """A number for each unit, the same for those that agree in `keys`. Two missing scores agree."""
    # pandas hashes bits, which differ between widths of a negative number and between kinds of NaN.
    plain: dict[str, pd.Series] = {"truth": units["truth"].astype("int64")} if "truth" in keys else {}
    plain |= {"score": units["score"].fillna(np.inf)} if "score" in keys else {}
    chosen = pd.DataFrame({key: plain[key] if key in plain else units[key] for key in keys}, copy=False)
    return pd.util.hash_pandas_object(chosen, index=False)


def pair(ours: pd.DataFrame, theirs: pd.DataFrame, keys: Sequence[str]) -> "pd.Series[int]":
    """The label in `theirs` of each of our rows that is found there. Rows that agree in `keys` pair off in order."""

    def numbered(rows: pd.DataFrame) -> pd.Index:
        prints = fingerprints(rows, keys)
        return pd.Index(prints + prints.groupby(prints, sort=False).cumcount().astype("uint64"))

    if ours.empty or theirs.empty:
        return pd.Series(ours.index[:0], ours.index[:0], dtype=int)
    found = numbered(theirs).get_indexer(numbered(ours))
    return pd.Series(theirs.index[found[found >= 0]], ours.index[found >= 0], dtype="int64")


def copy_paired(ours: pd.DataFrame, theirs: pd.DataFrame, pairs: "pd.Series[int]", names: Sequence[str]) -> None:
    """Gives our paired rows their counterparts' values."""
    for name in names if len(pairs) else ():
        ours.loc[pairs.index, name] = theirs.loc[pairs.to_numpy(), name].array
