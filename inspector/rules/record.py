"""The record that every rule reads, and the running sums with which rules replay it."""

from datetime import datetime
from functools import cached_property
from typing import NamedTuple

import numpy as np
import pandas as pd

from inspector.core.arrays import Flags, Floats, Ints, to_seconds
from inspector.core.evidence import Evidence, NamedShift
from inspector.core.finding import Finding, Watched

DAY = 86_400


class Factor(NamedTuple):
    codes: Ints
    names: list[str]


class Timeline:
    """The shifts in a table with the columns `start`, `day` and `shift`, numbered in order from 0."""

    def __init__(self, rows: pd.DataFrame) -> None:
        self.rows = rows
        self.seconds, self.first_row, self.shift_of_row = np.unique(
            to_seconds(rows["start"]), return_index=True, return_inverse=True
        )

    def __len__(self) -> int:
        return len(self.seconds)

    @cached_property
    def starts(self) -> pd.DatetimeIndex:
        return pd.DatetimeIndex(self.rows["start"].array[self.first_row])

    @cached_property
    def days(self) -> Ints:
        """Each shift's production day, counted from 1 January 1970."""
        return to_seconds(self.rows["day"])[self.first_row] // DAY

    @cached_property
    def shift_names(self) -> Factor:
        """With a code for each shift."""
        codes, names = _factor(self.rows["shift"])
        return Factor(codes[self.first_row], names)

    def start(self, shift: int) -> datetime:
        return self.starts[shift].to_pydatetime()

    def name(self, shift: int) -> NamedShift:
        row = self.first_row[shift]
        return NamedShift(str(self.rows["shift"].iloc[row]), self.rows["day"].iloc[row].date())

    def last_shift_before(self, time: datetime) -> int:
        return int(np.searchsorted(self.seconds, time.timestamp())) - 1


class Record(Timeline):
    """The counts of one thing that is watched: its rows of `Snapshot.shifts`, one for each shift, model and product."""

    def __init__(self, rows: pd.DataFrame, station: str = "") -> None:
        self.station = station
        worked = rows["units"].to_numpy() > 0
        super().__init__(rows if worked.all() else rows[worked])

    @cached_property
    def line(self) -> str:
        return str(self.rows["line"].iloc[0])

    @property
    def watched(self) -> Watched:
        return Watched(self.line, self.station)

    @cached_property
    def products(self) -> Factor:
        """With a code for each row."""
        return _factor(self.rows["product"])

    def column(self, name: str) -> Floats:
        return self.rows[name].to_numpy(float)

    def flags(self, name: str) -> Flags:
        """A column that the table has only if it is set somewhere."""
        return self.rows[name].to_numpy(bool) if name in self.rows else np.zeros(len(self.rows), bool)

    def total(self, name: str) -> Floats:
        """A column summed for each shift."""
        return sum_by(self.shift_of_row, self.column(name), len(self))

    def finding(
        self,
        evidence: Evidence,
        *,
        onset: datetime,
        earliest_onset: datetime,
        detected: datetime,
        resolved: datetime | None,
        worsened: datetime | None = None,
        topic: str = "",
    ) -> Finding:
        """A finding that names what is watched, so that no rule needs to know what that is."""
        times = {"onset": onset, "earliest_onset": earliest_onset, "detected": detected}
        return Finding(
            evidence=evidence,
            line=self.line,
            station=self.station or None,
            topic=topic,
            worsened=worsened,
            resolved=resolved,
            **times,
        )


def _factor(column: pd.Series) -> Factor:
    codes, values = pd.factorize(column, use_na_sentinel=False)
    return Factor(codes, [str(value) for value in values])


def sum_by(group: Ints, values: Floats | Flags, groups: int = 0) -> Floats:
    return np.asarray(np.bincount(group, values, groups), dtype=float)


def running_sum(values: Floats | Flags) -> Floats:
    """Along the last axis: item i is the sum of the first i values."""
    sums = np.zeros((*values.shape[:-1], values.shape[-1] + 1))
    np.cumsum(values, axis=-1, out=sums[..., 1:])
    return sums


def group_starts(sorted_groups: Ints) -> Ints:
    """For each item, where its group begins."""
    begins = np.diff(sorted_groups, prepend=-1) != 0
    return np.maximum.accumulate(np.arange(len(sorted_groups)) * begins)


def sum_before(values: Floats, usable: Flags, memory: int, group_start: Ints | None = None) -> Floats:
    """For each item along the last axis, the sum of the last `memory` usable values before it in its group."""
    seen: Ints = np.cumsum(usable) - usable
    oldest = np.maximum(seen - memory, 0 if group_start is None else seen[group_start])
    sums = running_sum(values.compress(usable, axis=-1))
    return np.asarray(sums.take(seen, axis=-1) - sums.take(oldest, axis=-1))


def first(flags: Flags) -> int | None:
    """The first shift at which any row is set."""
    shifts = np.flatnonzero(np.atleast_2d(flags).any(axis=0))
    return int(shifts[0]) if len(shifts) else None
