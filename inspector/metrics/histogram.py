"""Where the scores lie."""

from collections.abc import Iterable

import numpy as np

from inspector.core.arrays import Floats
from inspector.metrics.ranking import Scores


def extremes(groups: int, parts: Iterable[Scores]) -> tuple[Floats, Floats]:
    """The lowest and the highest score of each group; infinite, and the wrong way round, for a group with none."""
    low, high = np.full(groups, np.inf), np.full(groups, -np.inf)
    for part in parts:
        firsts = np.cumsum(part.lengths) - part.lengths
        np.minimum.at(low, part.groups, np.minimum.reduceat(part.values, firsts))
        np.maximum.at(high, part.groups, np.maximum.reduceat(part.values, firsts))
    return low, high


def histograms(low: Floats, high: Floats, bins: int, parts: Iterable[Scores]) -> Floats:
    """For each group, the weight in equal bins from its `low` to its `high`. Scores outside go to the end bins."""
    weight = np.zeros((len(low), bins))
    scale = bins / np.where(high > low, high - low, 1)
    for part in parts:
        ends = np.append(0, np.cumsum(part.lengths))
        for group in np.unique(part.groups):
            first, last = np.searchsorted(part.groups, [group, group + 1])
            places = part.values[ends[first] : ends[last]].clip(low[group], high[group]) - low[group]
            weights = part.weights[first:last].repeat(part.lengths[first:last])
            weight[group] += np.bincount((places * scale[group]).astype(np.intp).clip(max=bins - 1), weights, bins)
    return weight
