"""Reads a station's cut-off from its scores and verdicts."""

from typing import NamedTuple

import numpy as np

from inspector.core.arrays import Floats
from inspector.core.codes import DEFECT, GOOD, UNVERIFIED
from inspector.intake.score_clues import Classes
from inspector.metrics.sampling import FEW_CORRECTIONS, HARDLY_ANY

# A judgement: a cut-off that explains fewer verdicts than this is not the one in use.
_EXPLAINED = 0.8


class Cutoff(NamedTuple):
    """On our scale, on which a unit is rejected at `score` or above."""

    score: float
    # The verdicts that contradict it.
    against: int
    # Those all agree with the truth, and one kind of error has vanished.
    overwritten: bool


def implied_cutoff(scores: Floats, rejected: Classes, truth: Classes) -> Cutoff | None:
    """The roundest cut-off that explains the most verdicts, if one explains nearly all."""
    known = ~np.isnan(scores) & (rejected >= GOOD)
    scores, rejects, truth = scores[known], rejected[known] == DEFECT, truth[known]
    values, places = np.unique(scores, return_inverse=True)
    if len(values) < 2 or rejects.all() or not rejects.any():
        return None
    # A verdict that agrees with its truth may have been corrected, so it says less about the cut-off.
    weights = np.where(truth == rejects, 1, 10)
    lowest_rejected = int(np.cumsum(np.bincount(places, np.where(rejects, weights, -weights)))[:-1].argmin()) + 1
    cutoff = _roundest(values[lowest_rejected - 1], values[lowest_rejected])
    against = rejects != (scores >= cutoff)
    if against.mean() > 1 - _EXPLAINED:
        return None
    unexplained = (against & (truth != rejects)).sum()
    errors = (truth != UNVERIFIED) & (truth != rejects)
    # Where passes are never checked, no error has vanished: such rejects may have a second rule or cut-off behind them.
    overwritten = bool((truth[~rejects] != UNVERIFIED).any()) and any(
        (corrected := (against & (truth == rejects) & own).sum()) >= FEW_CORRECTIONS
        and unexplained + (errors & ~own).sum() <= HARDLY_ANY * corrected
        for own in (rejects, ~rejects)
    )
    return Cutoff(cutoff, int(against.sum()), overwritten)


def _roundest(above: float, up_to: float) -> float:
    candidates = (round(end, digits) for digits in range(-6, 16) for end in ((above + up_to) / 2, up_to))
    return float(next((number for number in candidates if above < number <= up_to), up_to))
