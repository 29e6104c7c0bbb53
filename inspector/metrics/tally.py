"""Cuts the clean rows of a production day into tallies.

A tally counts the units that agree in line, shift, batch, every other label, verdict, truth and marks, and keeps
their exact scores. Every figure for every slice can be had from tallies alone.
"""

from collections.abc import Collection, Sequence
from dataclasses import dataclass
from datetime import date

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

from inspector.core.arrays import Flags, Floats
from inspector.core.arrow_text import coded, coded_or_blank, combined
from inspector.core.codes import BREAKDOWN, DEFECT, LABELS, Mark
from inspector.shifts import Calendar

INSTANT = pa.timestamp("us", "UTC")
_SUMS = ("units", "scored")


@dataclass(frozen=True)
class Tallies:
    # One row a tally: its keys, `units`, and how many of those are `scored`. Sorted by line, truth,
    # shift, verdict, marks and labels, the batch last, so that tallies that differ only in a fine label are neighbours.
    counts: pa.Table
    # For each line and truth: the scores of its tallies, one tally after another, each in rising order.
    scores: dict[tuple[str, int], Floats]
    # One row for each defect that was passed, at first or on a retest.
    escapes: pa.Table


def tally(rows: pa.Table, day: date, calendar: Calendar) -> Tallies:
    """The tallies, scores and escapes of one day's rows, whatever their order."""
    breakdowns = sorted(name for name in rows.column_names if name.startswith(BREAKDOWN))
    names = ("line", *LABELS[:-1], *breakdowns, LABELS[-1])
    labels = {name: coded(rows[name]) for name in names if name in rows.column_names}
    truth, place, rejected, marks = (rows[name].to_numpy() for name in ("truth", "place", "rejected", "marks"))
    line, *others = (label.codes for label in labels.values())
    tally_of = combined([line, truth + 1, place, rejected, marks, *others])

    units = np.bincount(tally_of)
    member = np.empty(len(units), np.intp)
    member[tally_of] = np.arange(len(tally_of))
    keys = {name: label.values.take(label.codes[member]) for name, label in labels.items()}
    keys |= {name: pa.repeat("", len(units)) for name in LABELS if name not in keys}
    keys |= _shift_columns(labels["line"].values.to_pylist(), line[member], place[member], day, calendar)
    sorted_scores, scored = _scores_by_tally(rows["score"].to_numpy(), tally_of, len(units))
    codes = {"rejected": rejected[member], "truth": truth[member], "marks": marks[member]}
    counts = pa.table(keys | codes | {"units": units, "scored": scored})

    firsts = np.flatnonzero(np.diff(line[member] * 3 + truth[member], prepend=-2))
    parts = np.split(sorted_scores, (np.cumsum(scored) - scored)[firsts[1:]])
    owners = zip(keys["line"].take(firsts).to_pylist(), truth[member][firsts].tolist(), strict=True)
    scores = {owner: part for owner, part in zip(owners, parts, strict=True) if len(part)}

    escaped = np.flatnonzero(has_left(rows))
    return Tallies(counts, scores, _escapes(rows, escaped, counts.take(tally_of[escaped])))


def has_left(units: pa.Table) -> Flags:
    """Which units are defects that their station passed, at first or on a retest."""
    truth, rejected, marks = (units[name].to_numpy() for name in ("truth", "rejected", "marks"))
    return np.asarray((truth == DEFECT) & ((rejected == 0) | (marks & Mark.PASSED_ON_RETEST > 0)))


def has_stations(counts: pa.Table) -> bool:
    return "station" in counts.column_names and bool(pc.max(counts["station"]).as_py())


def coarser(counts: pa.Table, labels: Collection[str]) -> pa.Table:
    """Keeps only the given labels, and joins the neighbours that then agree. Their scores still lie side by side."""
    is_label = {name: name in LABELS or name.startswith(BREAKDOWN) for name in counts.column_names if name not in _SUMS}
    keys = counts.select([name for name in is_label if name in labels or not is_label[name]])
    differs = np.logical_or.reduce([pc.not_equal(key[1:], key[:-1]).to_numpy() for key in keys.columns])
    firsts = np.flatnonzero(np.append(True, differs))
    joined = keys.take(firsts)
    for name in _SUMS:
        joined = joined.append_column(name, pa.array(np.add.reduceat(counts[name].to_numpy(), firsts)))
    return joined


def _scores_by_tally(scores: Floats, tally_of: NDArray[np.intp], tallies: int) -> tuple[Floats, NDArray[np.intp]]:
    if (missing := np.isnan(scores)).any():
        scores, tally_of = scores[~missing], tally_of[~missing]
    by_score = np.argsort(scores)
    # NumPy sorts 16-bit numbers in linear time.
    by_tally = np.argsort(tally_of.astype(np.min_scalar_type(tallies)).take(by_score), kind="stable")
    return scores.take(by_score.take(by_tally)), np.bincount(tally_of, minlength=tallies)


def _shift_columns(
    names: Sequence[str], lines: NDArray[np.int32], places: NDArray[np.int8], day: date, calendar: Calendar
) -> dict[str, pa.Array]:
    pairs, index = np.unique(lines * 128 + places, return_inverse=True)
    shifts = [calendar.shift(names[pair // 128], day.toordinal(), pair % 128) for pair in pairs.tolist()]
    return {
        "shift": pa.array([shift.name for shift in shifts]).take(index),
        "start": pa.array([shift.start for shift in shifts], INSTANT).take(index),
        "end": pa.array([shift.end for shift in shifts], INSTANT).take(index),
    }


def _escapes(rows: pa.Table, escaped: NDArray[np.intp], their_tallies: pa.Table) -> pa.Table:
    own = rows.take(escaped)
    texts = {name: coded_or_blank(own, name) for name in ("unit", "caught_by")}
    escapes = pa.table(
        {
            "time": own["time"].cast(INSTANT),
            **{name: their_tallies[name] for name in ("line", "shift", *LABELS)},
            **{name: text.values.take(text.codes) for name, text in texts.items()},
            "passed_on": pa.array(["first", "retest"]).take(own["rejected"]),
            "score": pa.array(own["score"].to_numpy(), from_pandas=True),
        }
    )
    return escapes.sort_by([(name, "ascending") for name in escapes.column_names])
