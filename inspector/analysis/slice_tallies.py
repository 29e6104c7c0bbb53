"""Weighed tallies in memory, and the figures of any grouping of them. Scores stay in the history and stream past."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from datetime import date

import numpy as np
import pandas as pd
import sqlalchemy as sa
from numpy.typing import ArrayLike, NDArray

from inspector.core.arrays import Floats
from inspector.core.codes import BREAKDOWN, DEFECT
from inspector.core.fields import KEYS
from inspector.history.tallies import load_scores
from inspector.metrics.curves import Curve, curve_of
from inspector.metrics.figure_table import figures
from inspector.metrics.groups import Groups
from inspector.metrics.ranking import Ranking, Scores, rank
from inspector.metrics.weights import unit_weights

_SCORES_AT_ONCE = 500_000
_SCORES_KEPT = 4_000_000
# Runs of scores this long are quicker to copy whole than to pick one by one.
_LONG_RUN = 50
_PERIODS = {"week": "%G-W%V", "month": "%Y-%m"}


def column_of(key: str) -> str:
    return key if key in KEYS else BREAKDOWN + key


@dataclass(frozen=True)
class Grouped:
    """Row i of `figures` is group i of `ranking`."""

    figures: pd.DataFrame
    ranking: Ranking

    def curve(self, group: int) -> Curve | None:
        return None if np.isnan(self.figures["roc_auc"].iloc[group]) else curve_of(self.ranking, group)


@dataclass(frozen=True)
class SliceTallies:
    connection: sa.Connection
    tallies: pd.DataFrame
    # Set by those who go through the scores many times: the arrays already unpacked, by day, line and truth.
    kept: dict[tuple[date, str, int], Floats] | None = None

    def where(self, keep: ArrayLike) -> "SliceTallies":
        """Some of the tallies, still with the weights of their whole shifts."""
        return replace(self, tallies=self.tallies[np.asarray(keep)])

    def counts(self, by: Sequence[str] = ()) -> pd.DataFrame:
        """Every figure that needs no scores, which is much quicker. One row a group, keys first."""
        keys, groups = self._groups(by)
        return pd.concat([keys, figures(self.tallies, groups, None)], axis=1)

    def grouped(self, by: Sequence[str] = ()) -> Grouped:
        keys, groups = self._groups(by)
        weights = unit_weights(self.tallies, groups).unit
        is_defect = self.tallies["truth"].to_numpy() == DEFECT
        ranking = rank(
            groups.count,
            self.scores(groups.of_row, weights * is_defect),
            self.scores(groups.of_row, weights * ~is_defect),
        )
        return Grouped(pd.concat([keys, figures(self.tallies, groups, ranking)], axis=1), ranking)

    def figures(self, by: Sequence[str] = ()) -> pd.DataFrame:
        return self.grouped(by).figures

    def scores(self, groups: NDArray[np.intp], weights: Floats) -> Iterator[Scores]:
        """The scores (higher means defect) of the tallies that have weight, given a group and a weight for each."""
        lengths, offsets, truths = (self.tallies[name].to_numpy() for name in ("scored", "offset", "truth"))
        wanted = (weights > 0) & (lengths > 0)

        def gathered(parts: list[tuple[NDArray[np.intp], Floats]]) -> Scores:
            rows = np.concatenate([rows for rows, _ in parts])
            sizes = np.array([len(values) for _, values in parts])
            starts = offsets[rows] + (np.cumsum(sizes) - sizes).repeat([len(rows) for rows, _ in parts])
            order = np.argsort(groups[rows], kind="stable")
            rows, starts = rows[order], starts[order]
            values, counts = np.concatenate([values for _, values in parts]), lengths[rows]
            shifts = starts - (np.cumsum(counts) - counts)
            if counts.mean() >= _LONG_RUN:
                values = np.concatenate([values[a:b] for a, b in np.column_stack([starts, starts + counts]).tolist()])
            elif shifts.any() or counts.sum() != len(values):
                values = values.take(shifts.repeat(counts) + np.arange(counts.sum()))
            return Scores(values, counts, groups[rows], weights[rows])

        for truth in np.unique(truths[wanted]).tolist():
            parts, size = [], 0
            for part in self._stored_scores(np.flatnonzero(wanted & (truths == truth)), truth):
                parts.append(part)
                if (size := size + len(part[1])) >= _SCORES_AT_ONCE:
                    yield gathered(parts)
                    parts, size = [], 0
            if parts:
                yield gathered(parts)

    def _stored_scores(self, rows: NDArray[np.intp], truth: int) -> Iterator[tuple[NDArray[np.intp], Floats]]:
        """Each stored array of scores, with those of `rows` that point into it."""
        owners = self.tallies[["day", "stored_line"]].take(rows)
        stored = Groups.by(owners, ("day", "stored_line"))
        keys, members = stored.shared(owners), rows[np.argsort(stored.of_row, kind="stable")]
        names = zip(keys["day"].dt.date, keys["stored_line"], strict=True)
        rows_of = dict(zip(names, np.split(members, np.cumsum(np.bincount(stored.of_row))[:-1]), strict=True))
        kept = self.kept or {}
        room = _SCORES_KEPT - sum(map(len, kept.values()))
        for day, line in [owner for owner in rows_of if (*owner, truth) in kept]:
            yield rows_of.pop((day, line)), kept[day, line, truth]
        for day, line, values in load_scores(self.connection, rows_of.keys(), truth):
            if self.kept is not None and (room := room - len(values)) >= 0:
                self.kept[day, line, truth] = values
            yield rows_of[day, line], values

    def _groups(self, by: Sequence[str]) -> tuple[pd.DataFrame, Groups]:
        keys = pd.DataFrame({key: self._key(key) for key in by}, index=self.tallies.index)
        groups = Groups.by(keys, by)
        shared = groups.shared(keys)
        return shared.astype({key: "str" for key in by if shared[key].dtype == "category"}), groups

    def _key(self, key: str) -> pd.Series:
        tallies = self.tallies
        if key in _PERIODS:
            codes, days = pd.factorize(tallies["day"])
            return pd.Series(pd.Categorical(pd.DatetimeIndex(days).strftime(_PERIODS[key])).take(codes), tallies.index)
        if key == "shift":
            # In the order in which they are worked, not the alphabet's.
            into_day = tallies["start"].dt.tz_localize(None) - tallies["day"]
            return tallies[key].cat.set_categories(
                into_day.groupby(tallies[key], observed=True).min().sort_values().index.tolist()
            )
        # A plant that maps no stations may have a breakdown of that name.
        is_ours = key in tallies and not (key == "station" and column_of(key) in tallies)
        return tallies[key if is_ours else column_of(key)]
