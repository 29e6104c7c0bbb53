"""One line's counts as plain arrays, and the running sums with which the warnings replay them."""

from dataclasses import dataclass
from datetime import datetime

import numpy as np
import pandas as pd

from inspector.core.arrays import Flags, Floats, Ints
from inspector.core.evidence import NamedShift

DAY = 86_400


@dataclass(frozen=True)
class LineRecord:
    """Rows of (shift, model, product), with the shifts numbered in order from 0."""

    rows: pd.DataFrame
    shift_of_row: Ints
    first_row: Ints
    starts: Ints

    @classmethod
    def of(cls, rows: pd.DataFrame) -> "LineRecord":
        worked = rows["units"].to_numpy() > 0
        rows = rows if worked.all() else rows[worked]
        starts, first_row, shift_of_row = np.unique(seconds(rows["start"]), return_index=True, return_inverse=True)
        return cls(rows, shift_of_row, first_row, starts)

    @property
    def line(self) -> str:
        return str(self.rows["line"].iloc[0])

    def total(self, column: str) -> Floats:
        """A column summed for each shift."""
        return sum_by(self.shift_of_row, self.rows[column].to_numpy(float), len(self.starts))

    def start(self, shift: int) -> datetime:
        return start_of(self.rows, self.first_row[shift])

    def name(self, shift: int) -> NamedShift:
        return name_of(self.rows, self.first_row[shift])


def seconds(times: pd.Series) -> Ints:
    return np.asarray(times.to_numpy("datetime64[s]")).astype(np.int64)


def start_of(shifts: pd.DataFrame, row: int) -> datetime:
    start: datetime = shifts["start"].iloc[row].to_pydatetime()
    return start


def name_of(shifts: pd.DataFrame, row: int) -> NamedShift:
    return NamedShift(str(shifts["shift"].iloc[row]), shifts["day"].iloc[row].date())


def sum_by(group: Ints, values: Floats, groups: int) -> Floats:
    return np.asarray(np.bincount(group, values, groups), dtype=float)


def running_sum(values: Floats | Flags) -> Floats:
    """Along the last axis: entry i is the sum of the first i values."""
    sums = np.zeros((*values.shape[:-1], values.shape[-1] + 1))
    np.cumsum(values, axis=-1, out=sums[..., 1:])
    return sums


def group_starts(sorted_groups: Ints) -> Ints:
    """For each entry, where its group begins."""
    begins = np.diff(sorted_groups, prepend=-1) != 0
    return np.maximum.accumulate(np.arange(len(sorted_groups)) * begins)


def sum_before(values: Floats, usable: Flags, memory: int, group_start: Ints | None = None) -> Floats:
    """For each entry along the last axis, the sum of the last `memory` usable values before it in its group."""
    seen: Ints = np.cumsum(usable) - usable
    oldest = np.maximum(seen - memory, 0 if group_start is None else seen[group_start])
    sums = running_sum(values.compress(usable, axis=-1))
    return np.asarray(sums.take(seen, axis=-1) - sums.take(oldest, axis=-1))


def first(flags: Flags) -> int | None:
    """The first shift at which any row is set."""
    shifts = np.flatnonzero(np.atleast_2d(flags).any(axis=0))
    return int(shifts[0]) if len(shifts) else None
