"""What each cut-off would have done to one group's units, and how sure that is. Higher scores mean defect."""

from bisect import bisect_left
from dataclasses import dataclass
from math import ceil, log

import numpy as np
from numpy.typing import ArrayLike, NDArray

from inspector.core.arrays import Floats
from inspector.metrics.intervals import TAIL, Estimate, share_interval
from inspector.metrics.ranking import Ranking

_ROUNDING = 1e-12
_USUAL_RECALLS = (0.8, 0.9, 0.95, 0.98, 0.99, 0.995, 1.0)
_USUAL_FPRS = (0.001, 0.01, 0.05)


@dataclass(frozen=True)
class Outcome:
    """Of rejecting the scores at or above `threshold`. Counts are estimates where truth is partial."""

    threshold: float
    in_use: bool
    caught: float
    escapes: float
    false_calls: float
    recall: float
    recall_low: float
    recall_high: float
    fpr: float
    fpr_low: float
    fpr_high: float


@dataclass(frozen=True)
class Choice:
    """`best` reaches the goal on the units seen. `sure` does so with its whole interval, if any cut-off does."""

    best: Outcome
    sure: Outcome | None


@dataclass(frozen=True)
class Cutoffs:
    # Falling, so that each rejects more than the one before.
    threshold: Floats
    # Rows: the weight that each cut-off rejects, and the sum of its squares. One more column holds the totals.
    defects: Floats
    goods: Floats
    # Infinite if the line rejected nothing, so that its cut-off is not known.
    in_use: float
    # What one more checked unit would have weighed.
    reject_weight: float
    pass_weight: float

    def outcomes(self, places: ArrayLike) -> list[Outcome]:
        at: NDArray[np.intp] = np.asarray(places, np.intp)
        threshold = self.threshold[at]
        above = np.where(threshold < self.in_use, self.pass_weight, self.reject_weight)

        def split(units: Floats) -> tuple[Floats, Floats, Floats, Floats, Floats]:
            taken, left = units[:, at], np.maximum(units[:, -1:] - units[:, at], 0)
            rest = Estimate(left[0], left[1], np.full(len(at), self.pass_weight))
            low, high = share_interval(Estimate(taken[0], taken[1], above), rest)
            return taken[0], left[0], taken[0] / units[0, -1], low, high

        caught, escapes, *recall = split(self.defects)
        false_calls, _, *fpr = split(self.goods)
        columns = (threshold, threshold == self.in_use, caught, escapes, false_calls, *recall, *fpr)
        return [Outcome(*row) for row in zip(*(column.tolist() for column in columns), strict=True)]

    def at(self, place: int) -> Outcome:
        return self.outcomes([place])[0]

    def of(self, threshold: float) -> Outcome | None:
        """None unless `threshold` is one of the cut-offs."""
        return next(iter(self.outcomes(np.flatnonzero(self.threshold == threshold))), None)

    @property
    def present(self) -> Outcome | None:
        return self.of(self.in_use)

    def for_recall(self, recall: float) -> Choice:
        """The cut-off with the fewest false calls that reaches `recall`."""
        best, count = self._reaching(recall), len(self.threshold)
        sure = bisect_left(range(count), True, best, key=lambda place: self.at(place).recall_low >= recall)
        return Choice(self.at(best), self.at(sure) if sure < count else None)

    def for_fpr(self, fpr: float) -> Choice | None:
        """The cut-off that catches most within a false-call rate. None if that rate allows no catch at all."""
        if (best := self._within(fpr)) is None:
            return None
        beyond = bisect_left(range(best + 1), True, key=lambda place: self.at(place).fpr_high > fpr)
        return Choice(self.at(best), self.at(beyond - 1) if beyond else None)

    def landmarks(self) -> list[Outcome]:
        """The cut-off in use, and those that reach round recalls and false-call rates."""
        places = {*map(self._reaching, _USUAL_RECALLS), *map(self._within, _USUAL_FPRS)}
        return falling(self.present, *self.outcomes([place for place in places if place is not None]))

    def _reaching(self, recall: float) -> int:
        return int(np.searchsorted(self.defects[0, :-1], self.defects[0, -1] * (recall - _ROUNDING)))

    def _within(self, fpr: float) -> int | None:
        allowed = int(np.searchsorted(self.goods[0, :-1], self.goods[0, -1] * (fpr + _ROUNDING), "right"))
        if not allowed or not (caught := self.defects[0, allowed - 1]):
            return None
        return int(np.searchsorted(self.defects[0], caught))


def falling(*outcomes: Outcome | None) -> list[Outcome]:
    """Each cut-off once, the highest first."""
    distinct = {outcome.threshold: outcome for outcome in outcomes if outcome}
    return [distinct[threshold] for threshold in sorted(distinct, reverse=True)]


def cutoffs_of(ranking: Ranking, group: int, in_use: float, reject_weight: float, pass_weight: float) -> Cutoffs:
    """One cut-off for each level of the ranking. The group must have a scored defect and a scored good unit."""
    own = slice(*np.searchsorted(ranking.bins.of_row, [group, group + 1]))
    score = ranking.score[own][::-1]
    levels = np.flatnonzero(~np.isnan(score))
    defects, goods = (
        units[:2, own][:, ::-1].cumsum(axis=1)[:, np.append(levels, -1)] for units in (ranking.defects, ranking.goods)
    )
    return Cutoffs(score[levels], defects, goods, in_use, reject_weight, pass_weight)


def defects_to_prove(recall: float) -> int | None:
    """How many defects in a row must be caught for the interval to lie above `recall`. No number proves 100%."""
    return ceil(log(TAIL) / log(recall)) if recall < 1 else None


def fewest_contradictions(verdicts: Ranking, group: int) -> tuple[float, int]:
    """Given rejects ranked among passes: the cut-off that contradicts the fewest verdicts, and how many."""
    own = slice(*np.searchsorted(verdicts.bins.of_row, [group, group + 1]))
    rejects, passes = (units[own] for units in verdicts.at_or_above)
    wrong = np.where(np.isnan(verdicts.score[own]), np.inf, rejects[0] - rejects + passes)
    return float(verdicts.score[own][wrong.argmin()]), int(wrong.min())
