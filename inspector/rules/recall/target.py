"""Stretches in which recall, over the mix of products really made, is under the target (steps 5 and 7)."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import numpy as np
from scipy.special import logit

from inspector.core.arrays import Floats
from inspector.rules.recall.baseline import BEST_LOG_ODDS
from inspector.rules.recall.defects import NEW_MODEL_WEIGHT, Defects
from inspector.rules.recall.likelihood import DISCOUNT, Sample, fit_at, healthy_fit, log_ratios_at
from inspector.rules.recall.onset import likely_onset, log, log_sum, onset_evidence, shiryaev_roberts
from inspector.rules.recall.recovery import Course, recovery
from inspector.rules.recall.scan import LevelChange
from inspector.rules.record import first

# All judgements: distances from the target in log odds of an escape, their priors, and the evidence for a recovery.
UNDER, UNDER_PRIOR = np.array(
    [(0.2, 0.1), (0.4, 0.2), (0.7, 0.25), (1.1, 0.2), (1.7, 0.1), (2.7, 0.05), (4.5, 0.04), (9, 0.06)]
).T
OVER, OVER_PRIOR = np.array([(-0.25, 0.2), (-0.6, 0.35), (-1.2, 0.3), (-2.5, 0.15)]).T
RECOVERY = np.log(350)


@dataclass(frozen=True, kw_only=True)
class Shortfall(Course):
    change: LevelChange


def find_shortfalls(
    defects: Defects, target: float, dispersion: Floats, threshold: float, recoveries: Sequence[tuple[int, int]]
) -> list[Shortfall]:
    """The shortfalls in order. Each ends on its own evidence, or with one of `recoveries`: (repaired, resolved)."""
    level = max(logit(1 - target), BEST_LOG_ODDS)
    thinnest = defects.reject_weight / defects.pass_weight
    sample = _as_if_even(defects, level, thinnest, defects.by_shift(defects.weighted[1]) / defects.pass_weight)
    samples = [sample, *_lower_bounds(defects, level, thinnest)]

    def ratios(sample: Sample) -> Floats:
        on_target = log_sum(healthy_fit(sample) + log(dispersion)) + defects.onset_weight / DISCOUNT
        return fit_at(sample, sample.log_odds[:, None] + UNDER, dispersion) - on_target[:, None]

    under, prior = np.hstack([*map(ratios, samples)]), np.tile(UNDER_PRIOR, len(samples)) / len(samples)
    onset_weight = defects.onset_weight + defects.new_model_weight
    # The first shift is the first sight of its model.
    onset_weight[0] += NEW_MODEL_WEIGHT
    falls = np.log(onset_weight[:, None] * prior)

    shortfalls: list[Shortfall] = []
    start = 0
    while True:
        evidence = log_sum(shiryaev_roberts(under[start:], falls[start:]))
        if (at := first(evidence >= threshold + defects.late_margin[start:])) is None:
            return shortfalls
        detected, log_evidence = start + at, float(evidence[at])
        terms = onset_evidence(under[start : detected + 1], np.log(prior))
        earliest, onset = likely_onset(defects, np.arange(start, detected + 1), terms)
        # The first shift's extra weight counts in dating too.
        if earliest == 0 and log_sum(terms[1:]) < terms[0] + np.log(NEW_MODEL_WEIGHT):
            onset = 0
        change = LevelChange(True, start, earliest, onset, detected, log_evidence)
        ends = [(max(repaired, detected + 1), resolved) for repaired, resolved in recoveries if resolved > detected]
        # The dispersion is taken as it stood, since a repair passes for dispersion until it has lasted.
        over = log_ratios_at(sample, OVER, dispersion[detected])
        may_show = ~defects.provisional & ~defects.unaudited_part & (np.arange(len(defects)) > detected)
        if back := recovery(over, np.log(OVER_PRIOR), RECOVERY, may_show, may_show):
            ends.append(back)
        if not ends:
            return [*shortfalls, Shortfall(change=change)]
        repaired, resolved = min(ends, key=lambda end: end[1])
        shortfalls.append(Shortfall(change=change, repaired=repaired, resolved=resolved))
        start = resolved + 1


def _as_if_even(defects: Defects, level: float, thinning: Floats, escaped: Floats) -> Sample:
    """The shifts at `level`, given the escapes that an even audit with this `thinning` would have found."""
    certain = np.zeros(len(defects))
    return Sample(defects.by_shift(defects.caught), escaped, level + np.log(thinning), certain, certain)


def _lower_bounds(defects: Defects, level: float, thinnest: Floats) -> Iterator[Sample]:
    """Where the audit leans, the least that heavier even audits would have found: no escape counts more than once.

    The escapes near the cut-off can so prove a shortfall on their own, but never a recovery.
    """
    if not defects.leans.any():
        return
    bands, weighted = defects.bands, defects.by_shift(defects.weighted[1]) / defects.pass_weight
    usual = np.maximum(defects.by_shift(bands.mean_thinning) / np.bincount(defects.shift), thinnest)
    for thinning in (np.sqrt(usual * thinnest), usual):
        escaped = defects.by_shift(
            (bands.escaped * np.minimum(thinning[defects.shift] / bands.thinning, 1)).sum(axis=0)
        )
        yield _as_if_even(defects, level, *np.where(defects.leans, [thinning, escaped], [thinnest, weighted]))
