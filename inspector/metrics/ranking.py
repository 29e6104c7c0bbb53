"""How good units rank among defects: the one count under every curve and area.

A ROC curve turns only at the scores of defects, which are few. So each group's scale is cut at those scores, and good
units stream past and are counted into the bins. That is exact, needs no large sort, and memory follows the defects.
"""

from collections.abc import Iterable
from dataclasses import dataclass
from functools import cached_property

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from inspector.core.arrays import Floats, Ints
from inspector.metrics.groups import Groups, ratio


@dataclass(frozen=True)
class Scores:
    """The scores of some tallies, one tally after another, ordered by group."""

    values: Floats
    # For each tally:
    lengths: Ints
    groups: NDArray[np.intp]
    weights: Floats


@dataclass(frozen=True)
class Ranking:
    """Bins in rising order of score within each group: below the lowest defect score, at it, between it and the
    next, and so on to above the highest. `score` is NaN for the bins between."""

    bins: Groups
    score: Floats
    # Rows: the sum of weights, the sum of their squares, and the units seen.
    defects: Floats
    goods: Floats

    @cached_property
    def total_defects(self) -> Floats:
        return self.bins.sum(self.defects[0])

    @cached_property
    def total_goods(self) -> Floats:
        return self.bins.sum(self.goods[0])

    @cached_property
    def at_or_above(self) -> tuple[Floats, Floats]:
        """The weight of defects, and of good units, that a cut-off at each bin would reject."""
        falling = pd.DataFrame({"defects": self.defects[0, ::-1], "goods": self.goods[0, ::-1]})
        summed = falling.groupby(self.bins.of_row[::-1], sort=False).cumsum().to_numpy()[::-1]
        return summed[:, 0], summed[:, 1]

    def auc(self) -> tuple[Floats, Floats]:
        """The area under the ROC curve, and its standard error (DeLong, DeLong and Clarke-Pearson, 1988)."""
        bins, (defects_above, goods_above) = self.bins, self.at_or_above
        goods_beaten = 1 - ratio(goods_above - self.goods[0] / 2, bins.spread(self.total_goods))
        beaten_by = ratio(defects_above - self.defects[0] / 2, bins.spread(self.total_defects))
        auc = ratio(bins.sum(self.defects[0] * goods_beaten), self.total_defects)

        def variance(units: Floats, placements: Floats, total: Floats) -> Floats:
            seen = bins.sum(units[2])
            return ratio(bins.sum(units[1] * (placements - bins.spread(auc)) ** 2) * seen, total**2 * (seen - 1))

        of_defects = variance(self.defects, goods_beaten, self.total_defects)
        of_goods = variance(self.goods, beaten_by, self.total_goods)
        return auc.clip(0, 1), np.sqrt(of_defects + of_goods)

    def average_precision(self) -> Floats:
        defects, goods = self.at_or_above
        precision = np.nan_to_num(ratio(defects, defects + goods))
        return ratio(self.bins.sum(self.defects[0] * precision), self.total_defects)


def rank(groups: int, defects: Iterable[Scores], goods: Iterable[Scores]) -> Ranking:
    nothing = Scores(np.empty(0), np.empty(0, np.int64), np.empty(0, np.intp), np.empty(0))
    parts = [nothing, *defects]
    values = np.concatenate([part.values for part in parts])
    owners = np.concatenate([part.groups.repeat(part.lengths) for part in parts])
    weights = np.concatenate([part.weights.repeat(part.lengths) for part in parts])
    order = np.lexsort((values, owners))
    values, owners, weights = values[order], owners[order], weights[order]
    is_new = (np.diff(owners, prepend=-1) != 0) | (values != np.roll(values, 1))
    levels, level_owners = values[is_new], owners[is_new]

    # A group with n levels has 2n + 1 bins, so level i of all lies in bin 2i + 1 + its group's number.
    first_level = np.searchsorted(level_owners, np.arange(groups + 1))
    bins = Groups(np.arange(groups).repeat(2 * np.diff(first_level) + 1), groups)
    level_bins = 2 * np.arange(len(levels)) + 1 + level_owners
    score = np.full(len(bins.of_row), np.nan)
    score[level_bins] = levels

    defect_sums, good_sums = np.zeros((2, 3, len(score)))
    _add(defect_sums, level_bins[np.cumsum(is_new) - 1], weights)
    bounds = bin_edges(levels)
    for part in goods:
        _count_goods(good_sums, part, bounds, 2 * first_level)
    return Ranking(bins, score, defect_sums, good_sums)


def bin_edges(levels: Floats) -> Floats:
    """Each level followed by the next number above it: the edges of the bin that holds its ties."""
    return np.column_stack([levels, np.nextafter(levels, np.inf)]).ravel()


def _count_goods(sums: Floats, scores: Scores, bounds: Floats, first_bound: NDArray[np.intp]) -> None:
    firsts = np.flatnonzero(np.diff(scores.groups, prepend=-1))
    groups, edges = scores.groups[firsts], np.append(0, np.cumsum(np.add.reduceat(scores.lengths, firsts)))
    runs = np.column_stack([groups, first_bound[groups], first_bound[groups + 1], edges[:-1], edges[1:]]).tolist()
    if (scores.weights == 1).all():
        # Sorting, then looking up the few bounds, is quicker than looking up each score.
        seen = np.zeros(sums.shape[1], np.int64)
        for group, low, high, start, end in runs:
            under = np.sort(scores.values[start:end]).searchsorted(bounds[low:high])
            seen[low + group : high + group] += under
            seen[low + group + 1 : high + group + 1] -= under
            seen[high + group] += end - start
        sums += seen
    else:
        found = [
            low + group + bounds[low:high].searchsorted(scores.values[a:b], "right") for group, low, high, a, b in runs
        ]
        _add(sums, np.concatenate(found), scores.weights.repeat(scores.lengths))


def _add(sums: Floats, bins: NDArray[np.intp], weights: Floats) -> None:
    sums += [np.bincount(bins, each, sums.shape[1]) for each in (weights, weights**2, None)]
