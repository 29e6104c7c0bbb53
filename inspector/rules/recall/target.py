"""Stretches in which recall, over the mix of products really made, is under the target."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from scipy.special import logit

from inspector.core.arrays import Floats
from inspector.rules.recall import likelihood as ev
from inspector.rules.recall.baseline import BEST_LOG_ODDS
from inspector.rules.recall.budget import RECOVERY
from inspector.rules.recall.defects import NEW_MODEL_CHANCES, DefectRecord
from inspector.rules.recall.onset import likely_onset
from inspector.rules.recall.recovery import recovery
from inspector.rules.recall.scan import LevelChange

# Distances from the target, in log odds of an escape, and how likely each is beforehand.
UNDER, UNDER_PRIOR = np.array(
    [(0.2, 0.1), (0.4, 0.2), (0.7, 0.25), (1.1, 0.2), (1.7, 0.1), (2.7, 0.05), (4.5, 0.04), (9, 0.06)]
).T
OVER, OVER_PRIOR = np.array([(-0.25, 0.2), (-0.6, 0.35), (-1.2, 0.3), (-2.5, 0.15)]).T


@dataclass(frozen=True)
class Shortfall:
    change: LevelChange
    # The shift where recall most likely came back, and the shift that proved it.
    repaired: int | None
    resolved: int | None


def find_shortfalls(
    record: DefectRecord, target: float, scatter: Floats, threshold: float, recoveries: Sequence[tuple[int, int]]
) -> list[Shortfall]:
    """`recoveries` are the (repaired, resolved) shifts of drops that came back to a baseline over the target."""
    log_odds = np.maximum(logit(1 - target), BEST_LOG_ODDS) + record.audit_offset
    certain = np.zeros(len(record))
    sample = ev.Sample(
        record.by_shift(record.cells.caught), record.by_shift(record.cells.escaped), log_odds, certain, certain
    )
    on_target = ev.log_sum(ev.healthy_fit(sample) + ev.log(scatter)) + record.chances / ev.FADE

    under = ev.fit_at(sample, log_odds[:, None] + UNDER, scatter) - on_target[:, None]
    chances = record.chances + record.new_model_chances
    # The first shift is the first sight of its model.
    chances[0] += NEW_MODEL_CHANCES
    falls = np.log(chances[:, None] * UNDER_PRIOR)

    shortfalls: list[Shortfall] = []
    start = 0
    while fall := _crossing(under, falls, start, threshold + record.handicap):
        detected, strength = fall
        terms = ev.onset_evidence(under[start : detected + 1], np.log(UNDER_PRIOR))
        earliest, onset = likely_onset(record, np.arange(start, detected + 1), terms)
        if earliest == 0 and ev.log_sum(terms[1:]) < terms[0] + np.log(NEW_MODEL_CHANCES):
            onset = 0
        change = LevelChange(True, start, earliest, onset, detected, strength)
        ends = [(max(repaired, detected + 1), resolved) for repaired, resolved in recoveries if resolved > detected]
        # The scatter is taken as it stood, since a repair passes for scatter until it has lasted.
        fit = ev.fit_at(sample, log_odds[:, None] + np.append(0, OVER), scatter[detected])
        may_show = ~record.provisional & (np.arange(len(record)) > detected)
        if back := recovery(fit[:, 1:] - fit[:, :1], np.log(OVER_PRIOR), RECOVERY, may_show, may_show):
            ends.append(back)
        if not ends:
            return [*shortfalls, Shortfall(change, None, None)]
        repaired, resolved = min(ends, key=lambda end: end[1])
        shortfalls.append(Shortfall(change, repaired, resolved))
        start = resolved + 1
    return shortfalls


def _crossing(steps: Floats, entries: Floats, start: int, threshold: Floats) -> tuple[int, float] | None:
    evidence = ev.log_sum(ev.accumulate(steps[start:], entries[start:]))
    at = ev.first(evidence >= threshold[start:])
    return None if at is None else (start + at, float(evidence[at]))
