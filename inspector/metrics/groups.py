"""Adds up rows by group, for any number of groups at once."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike, NDArray

from inspector.core.arrays import Flags, Floats
from inspector.core.arrow_text import combined


@dataclass(frozen=True)
class Groups:
    """The group of each row. Groups are numbered in the order of their keys."""

    of_row: NDArray[np.intp]
    count: int

    @classmethod
    def by(cls, rows: pd.DataFrame, keys: Sequence[str]) -> "Groups":
        codes = [
            rows[key].cat.codes.to_numpy() if rows[key].dtype == "category" else pd.factorize(rows[key], sort=True)[0]
            for key in keys
        ]
        of_row = combined(codes) if codes else np.zeros(len(rows), np.intp)
        return cls(of_row, int(of_row.max(initial=-1)) + 1)

    def sum(self, values: ArrayLike) -> Floats:
        return np.bincount(self.of_row, np.asarray(values, np.float64), self.count).astype(np.float64, copy=False)

    def any(self, values: ArrayLike) -> Flags:
        return self.sum(values) > 0

    def distinct(self, column: pd.Series) -> NDArray[np.intp]:
        """How many of a categorical column's values each group holds."""
        present = np.zeros((self.count, len(column.cat.categories)), bool)
        present[self.of_row, column.cat.codes.to_numpy()] = True
        return np.asarray(present.sum(axis=1))

    def spread(self, by_group: NDArray[Any]) -> NDArray[Any]:
        """Gives each row its group's value."""
        return by_group.take(self.of_row)

    def shared(self, rows: pd.DataFrame) -> pd.DataFrame:
        """One row for each group, for columns that its rows agree in."""
        member = np.empty(self.count, np.intp)
        member[self.of_row] = np.arange(len(self.of_row))
        return rows.take(member).reset_index(drop=True)


def ratio(numerator: ArrayLike, denominator: ArrayLike) -> Floats:
    """The quotient, or NaN where the denominator is 0: an undefined rate is neither 0 nor 1."""
    above, below = np.broadcast_arrays(np.asarray(numerator, np.float64), np.asarray(denominator, np.float64))
    quotient = np.full(above.shape, np.nan)
    np.divide(above, below, out=quotient, where=below != 0)
    return quotient
