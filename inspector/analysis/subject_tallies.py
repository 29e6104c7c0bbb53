"""The figures of several subjects at once, such as every line of a plant. Each grouping is computed once for all."""

from collections import defaultdict
from collections.abc import Iterable
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import repeat
from typing import TypeVar

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike

from inspector.analysis.keyed_figures import BatchFigures, GroupFigures, PeriodFigures, ShiftFigures
from inspector.analysis.regimes import Extremes, score_extremes
from inspector.analysis.slice_tallies import SliceTallies
from inspector.core.arrays import Floats
from inspector.core.codes import DEFECT, RecallStatus
from inspector.core.figures import Figures
from inspector.metrics.groups import Groups, ratio
from inspector.metrics.histogram import histograms
from inspector.metrics.weights import SHIFT, unit_weights

Item = TypeVar("Item")
BySubject = defaultdict[str, list[Item]]

# No column of the plant's can have these names, since ours are stripped of outer spaces.
SUBJECT, PART, STATION = " subject", " part", " station"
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


@dataclass(frozen=True)
class SubjectTallies:
    """Figures that need scores are slow, so they are filled in only where `ranked` is asked for."""

    selection: SliceTallies

    @classmethod
    def of(cls, selection: SliceTallies, subject: str | pd.Series) -> "SubjectTallies":
        """`subject` names the subject of each tally, or of all."""
        names = pd.Series(subject, selection.tallies.index, dtype="category")
        # `station` may also name a breakdown.
        ours = {SUBJECT: names, STATION: selection.tallies["station"]}
        return cls(replace(selection, tallies=selection.tallies.assign(**ours), kept=selection.kept or {}))

    @classmethod
    def by_station(cls, selection: SliceTallies) -> "SubjectTallies":
        """Each station of each line, or line with none, is a subject, named by `subject_of`."""
        tallies = selection.tallies
        if not any(tallies["station"].cat.categories):
            return cls.of(selection, tallies["line"])
        places = Groups.by(tallies, ("line", "station"))
        names = [subject_of(*place) for place in places.shared(tallies[["line", "station"]]).to_numpy()]
        return cls.of(selection, pd.Series(pd.Categorical.from_codes(places.of_row, pd.Index(names)), tallies.index))

    @property
    def tallies(self) -> pd.DataFrame:
        return self.selection.tallies

    def having(self, column: str, values: "pd.Series | pd.Categorical[str] | np.ndarray") -> "SubjectTallies":
        return SubjectTallies(replace(self.selection, tallies=self.tallies.assign(**{column: values})))

    def where(self, keep: ArrayLike) -> "SubjectTallies":
        return self if np.all(keep) else SubjectTallies(self.selection.where(keep))

    def totals(self, ranked: bool = False) -> dict[str, Figures]:
        if self.tallies.empty:
            return {}
        table = self._table(ranked)
        return dict(zip(table[SUBJECT], _figures(table), strict=True))

    def shifts(self, ranked: bool = False) -> BySubject[ShiftFigures]:
        """Every shift of every line and station, in order of time."""
        if self.tallies.empty:
            return defaultdict(list)
        table = self._table(ranked, "start", "end", *SHIFT, STATION)
        keys = table["start"], table["end"], table["line"], table["day"].dt.date, table["shift"], table[STATION]
        return by_subject(table[SUBJECT], map(ShiftFigures, _figures(table), *keys))

    def groups(self, column: str, ranked: bool = False) -> BySubject[GroupFigures]:
        """One for each value of a column."""
        if self.tallies.empty:
            return defaultdict(list)
        grouped = self.selection.grouped([SUBJECT, column]) if ranked else None
        table = grouped.figures if grouped else self._table(False, column)
        curves = (grouped.curve(at) if grouped else None for at in range(len(table)))
        return by_subject(table[SUBJECT], map(GroupFigures, _figures(table), table[column], curves))

    def varies(self, column: str) -> bool:
        """Whether any subject has more than one value of a column."""
        return Groups.by(self.tallies, (SUBJECT, column)).count > Groups.by(self.tallies, (SUBJECT,)).count

    def periods(self, most: int, apart: pd.Series | np.ndarray | bool = False) -> BySubject[PeriodFigures]:
        """Each subject's figures in about `most` runs of days. No run reaches across a change in `apart`."""
        if self.tallies.empty:
            return defaultdict(list)
        each = Groups.by(self.tallies, (SUBJECT, "start"))
        shifts = each.shared(self.tallies[[SUBJECT, "start", "end", "day"]].assign(apart=apart))
        day, sides = (shifts["day"] - shifts["day"].min()).dt.days, shifts[[SUBJECT, "apart"]]
        era = (sides != sides.shift()).any(axis=1).cumsum()
        day_of_era = day - day.groupby(era).transform("min")
        length, days = day_of_era.groupby(era).transform("max") + 1, -(-(int(day.max()) + 1) // most)
        part = era * most + day_of_era * (length // days).clip(1) // length
        starts, ends = shifts["start"].groupby(part).min(), shifts["end"].groupby(part).max()
        pooled = self.having(PART, each.spread(part.to_numpy())).selection.counts([SUBJECT, PART])
        return by_subject(pooled[SUBJECT], map(PeriodFigures, _figures(pooled), starts, ends, repeat(days)))

    def batches(self) -> BySubject[BatchFigures]:
        """Each batch of each line and station, with the `first` and `last` day it was inspected."""
        if self.tallies.empty:
            return defaultdict(list)
        keys = [SUBJECT, "line", "batch", STATION]
        table = self.selection.counts(keys)
        days = self.tallies["day"].groupby(Groups.by(self.tallies, keys).of_row)
        own = table["line"], table["batch"], days.min().dt.date, days.max().dt.date, table[STATION]
        return by_subject(table[SUBJECT], map(BatchFigures, _figures(table), *own))

    @cached_property
    def extremes(self) -> Extremes:
        return score_extremes(self.selection)

    def distributions(self, extremes: Extremes) -> dict[tuple[str, str], Distribution]:
        """The scores of each subject and value of PART that has any. A subject's parts share their bins."""
        tallies = self.tallies
        subjects, groups = Groups.by(tallies, (SUBJECT,)), Groups.by(tallies, (SUBJECT, PART))
        low, high = np.zeros((2, groups.count))
        for subject in range(subjects.count):
            if (own := (subjects.of_row == subject) & np.isfinite(extremes[0])).any():
                low[groups.of_row[own]] = np.quantile(extremes[0][own], _OUTLIERS, method="lower")
                high[groups.of_row[own]] = np.quantile(extremes[1][own], 1 - _OUTLIERS, method="higher")
        # Some controllers write the largest number for "none", and a scale that wide would overflow.
        low, high = (ends.clip(-_FARTHEST, _FARTHEST) for ends in (low, high))
        high = np.where(high - low > 1 / _FARTHEST, high, low)
        cells = 2 * groups.of_row + (tallies["truth"].to_numpy() == DEFECT)
        scores = self.selection.scores(cells, unit_weights(tallies, groups).unit)
        weight = histograms(low.repeat(2), high.repeat(2), _BINS, scores)
        shares = np.nan_to_num(ratio(weight, weight.sum(axis=1, keepdims=True))).reshape(-1, 2, _BINS)
        return {
            (subject, part): Distribution(np.linspace(low[at], high[at], _BINS + 1), *shares[at])
            for at, (subject, part) in enumerate(groups.shared(tallies[[SUBJECT, PART]]).to_numpy())
            if high[at] > low[at] and shares[at].any()
        }

    def _table(self, ranked: bool, *keys: str) -> pd.DataFrame:
        return (self.selection.figures if ranked else self.selection.counts)([SUBJECT, *keys])


def subject_of(line: str, station: str) -> str:
    """One name for a line's station, joined by the character that ASCII keeps for separating fields."""
    return f"{line}\x1f{station}" if station else line


def by_subject(subjects: Iterable[str], items: Iterable[Item]) -> BySubject[Item]:
    found: BySubject[Item] = defaultdict(list)
    for subject, item in zip(subjects, items, strict=True):
        found[subject].append(item)
    return found


def _figures(table: pd.DataFrame) -> Iterable[Figures]:
    columns = [table[name].tolist() for name in Figures._fields[1:] if name in table]
    return map(Figures, map(RecallStatus, table["status"].tolist()), *columns)
