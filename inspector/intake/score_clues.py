"""Evidence of what a column of scores means. All of it adds up across days."""

import math
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from inspector.core.arrays import Floats
from inspector.core.codes import DEFECT, GOOD

Classes = NDArray[np.int8]

# Of each class in a day: enough to tell a direction, at a cost that does not grow with the day.
_SAMPLE = 500
# Judgements. How far from chance, in standard errors, and in AUC, a score must be to run plainly one way.
_PLAIN_Z, _PLAIN_AUC = 4.0, 0.15
# Judgements. A lean of this many standard errors is a hint, and fewer scores of a verdict than this show no range.
_HINT_Z, _FEW_SCORES = 2.0, 10
# The likelier of two classes has a chance of at least a half. With more classes it may have less, though seldom.
_HALF, _NEAR_HALF, _SELDOM = 0.5, 0.65, 0.25
_CONFIDENCE = ("conf", "certain", "신뢰", "확신")


@dataclass(frozen=True)
class ScoreGap:
    """Whether one class scores above another: a Mann-Whitney statistic."""

    excess: float = 0.0
    # Also the variance of `excess` when the classes score alike.
    weight: float = 0.0

    @classmethod
    def of(cls, scores: Floats, classes: Classes) -> "ScoreGap":
        high, low = (_sample(scores[classes == wanted]) for wanted in (DEFECT, GOOD))
        if not (len(high) and len(low)):
            return cls()
        auc = (np.searchsorted(low, high, "left") + np.searchsorted(low, high, "right")).mean() / (2 * len(low))
        weight = 12 * len(high) * len(low) / (len(high) + len(low) + 1)
        return cls(weight * (float(auc) - 0.5), weight)

    def __add__(self, other: "ScoreGap") -> "ScoreGap":
        return ScoreGap(self.excess + other.excess, self.weight + other.weight)

    @property
    def direction(self) -> int:
        plain = abs(self.excess) > max(_PLAIN_Z * math.sqrt(self.weight), _PLAIN_AUC * self.weight)
        return int(math.copysign(1, self.excess)) if plain else 0

    @property
    def z(self) -> float:
        return self.excess / math.sqrt(self.weight) if self.weight else 0.0


@dataclass(frozen=True)
class VerdictScores:
    """How the units of one verdict score, as shares of 1."""

    scored: int = 0
    under_half: int = 0
    near_half: int = 0
    # Within the range of the other verdict's scores, where no cut-off could have put them.
    among_others: int = 0
    by_truth: ScoreGap = ScoreGap()

    @classmethod
    def of(cls, shares: Floats, truth: Classes, others: Floats) -> "VerdictScores":
        among = (shares >= others.min(initial=np.inf)) & (shares <= others.max(initial=-np.inf))
        counts = (int(np.count_nonzero(flags)) for flags in (shares < _HALF, shares < _NEAR_HALF, among))
        under, near, among_others = counts
        return cls(len(shares), under, near, among_others, ScoreGap.of(shares, truth))

    def __add__(self, other: "VerdictScores") -> "VerdictScores":
        return VerdictScores(*(mine + getattr(other, name) for name, mine in vars(self).items()))

    @property
    def mostly_high(self) -> bool:
        return self.scored >= _FEW_SCORES and self.under_half <= _SELDOM * self.scored


@dataclass(frozen=True)
class ConfidenceClues:
    """Evidence of whether the score is the confidence in the verdict given, and so high for sure passes too."""

    rejects: VerdictScores = VerdictScores()
    passes: VerdictScores = VerdictScores()
    # Scores that are no share or percentage.
    out_of_range: int = 0

    @classmethod
    def of(cls, scores: Floats, rejected: Classes, truth: Classes) -> "ConfidenceClues":
        step = len(scores) // (20 * _SAMPLE) + 1
        kept = np.flatnonzero(~np.isnan(scores[::step])) * step
        scores, rejected, truth = scores[kept], rejected[kept], truth[kept]
        # Under `higher_score_is: good`, scores arrive negated.
        scores = -scores if (scores <= 0).all() else scores
        shares = scores / 100 if (scores > 1).any() else scores
        rejects, passes = rejected == DEFECT, rejected == GOOD
        return cls(
            VerdictScores.of(shares[rejects], truth[rejects], shares[passes]),
            VerdictScores.of(shares[passes], truth[passes], shares[rejects]),
            int(np.count_nonzero((shares < 0) | (shares > 1))),
        )

    def __add__(self, other: "ConfidenceClues") -> "ConfidenceClues":
        return ConfidenceClues(*(mine + getattr(other, name) for name, mine in vars(self).items()))

    def show_a_confidence(self, column: str) -> bool:
        """Whether both verdicts score high, no cut-off parts them, and something else bears that out.

        That is the column's name, a floor at one half, or that the wrong verdicts of both kinds are the less sure ones.
        An ordinary score with a cut-off for each product overlaps too, but its defects lean one way throughout.
        """
        both = self.rejects, self.passes
        if self.out_of_range or not all(own.mostly_high for own in both):
            return False
        leans = self.rejects.by_truth.z, -self.passes.by_truth.z
        if max(own.among_others / own.scored for own in both) < _HALF or min(leans) <= -_HINT_Z:
            return False
        has_floor = all(own.near_half and not own.under_half for own in both) and max(leans) >= _HINT_Z
        return has_floor or min(leans) >= _HINT_Z or any(word in column.lower() for word in _CONFIDENCE)


def _sample(scores: Floats) -> Floats:
    sample = scores[:: len(scores) // _SAMPLE + 1]
    return np.sort(sample[~np.isnan(sample)])
