"""The figures of several subjects at once, such as every line of a plant. Each grouping is computed once for all."""

from collections import defaultdict
from collections.abc import Collection
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike

from inspector.analysis.regimes import Extremes, score_extremes
from inspector.analysis.selection import Selection
from inspector.analysis.snapshot import Slice, Snapshot
from inspector.core.arrays import Floats
from inspector.core.codes import DEFECT
from inspector.core.errors import ConfigError
from inspector.metrics.groups import Groups, ratio
from inspector.metrics.histogram import histograms
from inspector.metrics.weights import SHIFT, unit_weights

# One group's keys and figures, under the names that `inspector metrics` uses.
Row = dict[str, Any]
BySubject = defaultdict[str, list[Row]]

# No column of the plant's can have these names, since ours are stripped of outer spaces.
SUBJECT, PART = " subject", " part"
# Grouping by these gives every shift of every line, in order of time.
EACH_SHIFT = ("start", "end", *SHIFT)
_BINS = 40
# The share of tallies whose outermost score may lie off a histogram's scale, so that one wild score cannot squash it.
_OUTLIERS = 0.01
_FARTHEST = 1e100


@dataclass(frozen=True)
class Distribution:
    """The share of each class in each bin. Higher scores mean defect."""

    edges: Floats
    goods: Floats
    defects: Floats


def rows_of(table: pd.DataFrame) -> list[Row]:
    names = list(table.columns)
    return [dict(zip(names, row, strict=True)) for row in zip(*(c.tolist() for _, c in table.items()), strict=True)]


def select_some(snapshot: Snapshot, part: Slice, by: Collection[str]) -> Selection:
    """For a slice that a user asked for: one with no units is a mistake, not a clean record."""
    selection = snapshot.select(part, by)
    if selection.tallies.empty:
        advice = "Check the batch and the days." if snapshot.lines else "The history is empty: see `inspector check`."
        raise ConfigError(f"There are no units in this slice. {advice}")
    return selection


@dataclass(frozen=True)
class Study:
    selection: Selection

    @classmethod
    def of(cls, selection: Selection, subject: ArrayLike | pd.Series) -> "Study":
        """`subject` names the subject of each tally, or of all."""
        names = pd.Series(subject, selection.tallies.index, dtype="category")
        return cls(replace(selection, kept=selection.kept or {})).having(**{SUBJECT: names})

    @property
    def tallies(self) -> pd.DataFrame:
        return self.selection.tallies

    def having(self, **columns: Any) -> "Study":
        return Study(replace(self.selection, tallies=self.tallies.assign(**columns)))

    def where(self, keep: ArrayLike) -> "Study":
        return self if np.all(keep) else Study(self.selection.where(keep))

    def counts(self, *keys: str) -> BySubject:
        return _by_subject(rows_of(self.selection.counts([SUBJECT, *keys])) if len(self.tallies) else [])

    def ranked(self, *keys: str, curves: bool = True) -> BySubject:
        """With the figures that need scores, and each group's `curve`."""
        if self.tallies.empty:
            return _by_subject([])
        grouped = self.selection.grouped([SUBJECT, *keys])
        rows = rows_of(grouped.figures)
        return _by_subject([row | {"curve": grouped.curve(at)} for at, row in enumerate(rows)] if curves else rows)

    def varies(self, column: str) -> bool:
        """Whether any subject has more than one value of a column."""
        return Groups.by(self.tallies, (SUBJECT, column)).count > Groups.by(self.tallies, (SUBJECT,)).count

    def periods(self, most: int, apart: ArrayLike = False) -> BySubject:
        """Each subject's figures in about `most` runs of days. No run reaches across a change in `apart`."""
        if self.tallies.empty:
            return _by_subject([])
        each = Groups.by(self.tallies, (SUBJECT, "start"))
        shifts = each.shared(self.tallies[[SUBJECT, "start", "end", "day"]].assign(apart=apart))
        day, sides = (shifts["day"] - shifts["day"].min()).dt.days, shifts[[SUBJECT, "apart"]]
        era = (sides != sides.shift()).any(axis=1).cumsum()
        day_of_era = day - day.groupby(era).transform("min")
        length, days = day_of_era.groupby(era).transform("max") + 1, -(-(int(day.max()) + 1) // most)
        part = era * most + day_of_era * (length // days).clip(1) // length
        edges = rows_of(shifts.groupby(part).agg(start=("start", "min"), end=("end", "max")))
        pooled = self.having(**{PART: each.spread(part.to_numpy())}).selection.counts([SUBJECT, PART])
        return _by_subject([row | edge | {"days": days} for row, edge in zip(rows_of(pooled), edges, strict=True)])

    def batches(self) -> BySubject:
        """Each batch of each line, with the `first` and `last` day it was inspected."""
        if self.tallies.empty:
            return _by_subject([])
        keys = [SUBJECT, "line", "batch"]
        table = self.selection.counts(keys)
        days = self.tallies["day"].groupby(Groups.by(self.tallies, keys).of_row)
        dated = {"first": days.min().dt.date.to_numpy(), "last": days.max().dt.date.to_numpy()}
        return _by_subject(rows_of(table.assign(**dated)))

    @cached_property
    def extremes(self) -> Extremes:
        return score_extremes(self.selection)

    def distributions(self, part: pd.Categorical | pd.Series) -> dict[tuple[str, str], Distribution]:
        """For each subject and part with scores. A subject's parts share their bins."""
        tallies = self.tallies.assign(**{PART: pd.Categorical(part)})
        subjects, groups = Groups.by(tallies, (SUBJECT,)), Groups.by(tallies, (SUBJECT, PART))
        low, high = np.zeros((2, groups.count))
        for subject in range(subjects.count):
            if (own := (subjects.of_row == subject) & np.isfinite(self.extremes[0])).any():
                low[groups.of_row[own]] = np.quantile(self.extremes[0][own], _OUTLIERS, method="lower")
                high[groups.of_row[own]] = np.quantile(self.extremes[1][own], 1 - _OUTLIERS, method="higher")
        # Some controllers write the largest number for "none", and a scale that wide would overflow.
        low, high = (ends.clip(-_FARTHEST, _FARTHEST) for ends in (low, high))
        high = np.where(high - low > 1 / _FARTHEST, high, low)
        cells = 2 * groups.of_row + (tallies["truth"].to_numpy() == DEFECT)
        scores = self.selection.scores(cells, unit_weights(tallies, groups)[0])
        weight = histograms(low.repeat(2), high.repeat(2), _BINS, scores)
        shares = np.nan_to_num(ratio(weight, weight.sum(axis=1, keepdims=True))).reshape(-1, 2, _BINS)
        return {
            (row[SUBJECT], row[PART]): Distribution(np.linspace(low[at], high[at], _BINS + 1), *shares[at])
            for at, row in enumerate(rows_of(groups.shared(tallies[[SUBJECT, PART]])))
            if high[at] > low[at] and shares[at].any()
        }


def _by_subject(rows: list[Row]) -> BySubject:
    found: BySubject = defaultdict(list)
    for row in rows:
        found[row[SUBJECT]].append(row)
    return found
