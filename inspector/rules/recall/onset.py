"""Sums over the shifts at which a change could have begun (step 4), and the likeliest and earliest onset (step 6)."""

import math
from collections.abc import Callable

import numpy as np

from inspector.core.arrays import Floats, Ints
from inspector.rules.recall.defects import Defects

# All judgements; the parts `life` and `shapes` of benchmarks/detection check them.
# The earliest onset leaves this much probability before it.
EARLY_RISK = 0.01
# How much likelier an onset is at a model change than at another shift. It never moves the earliest onset later.
NEW_MODEL_ODDS = math.log(30)
# A drop may come at once or build up, as dirt does, spending RAMP_SHIFTS at each of these shares of its depth.
RAMP = (1 / 3, 2 / 3)
RAMP_SHIFTS, RAMP_PRIOR = (0, 3, 9), (0.8, 0.15, 0.05)


def log(values: Floats) -> Floats:
    with np.errstate(divide="ignore"):
        return np.log(values)


def log_sum(terms: Floats) -> Floats:
    """log Σ exp over the last axis, several times as fast as SciPy's. The bounds keep within a float's range."""
    top = terms.max(axis=-1, initial=-1e300)
    result: Floats = top + log(np.exp(np.maximum(terms - top[..., None], -700)).sum(axis=-1))
    return result


def shiryaev_roberts(log_ratios: Floats, log_priors: Floats) -> Floats:
    """The Shiryaev-Roberts sum over onsets, for each shift (rows) and new level (columns).

    `log_ratios` are the shifts' log likelihood ratios, and `log_priors` the log weights of an onset at each shift.
    """
    total = np.cumsum(log_ratios, axis=0)
    return np.asarray(total + np.logaddexp.accumulate(log_priors - (total - log_ratios), axis=0))


def onset_evidence(log_ratios: Floats, log_priors: Floats) -> Floats:
    """The terms of that sum at the last shift: how well each onset explains what followed."""
    return log_sum(log_priors + np.cumsum(log_ratios[::-1], axis=0)[::-1])


def likely_onset(defects: Defects, shifts: Ints, terms: Floats) -> tuple[int, int]:
    """The earliest plausible onset and the likeliest, from the evidence for each of `shifts`."""
    likeliest = int(np.argmax(terms + NEW_MODEL_ODDS * np.isin(shifts, list(defects.model_changes))))
    mass = np.cumsum(np.exp(terms - terms.max()))
    earliest = int(np.searchsorted(mass, EARLY_RISK * mass[-1]))
    return int(shifts[min(earliest, likeliest)]), int(shifts[likeliest])


def in_hindsight(ratios_at: Callable[[float], Floats], log_priors: Floats) -> Floats:
    """The evidence for an onset at each of a run's first shifts, given the shifts that followed them too.

    `ratios_at` gives the run's log likelihood ratios (shift by level) for a share of the way to each level.
    `log_priors` are those of the levels, for as many shifts as could be the onset.
    """
    totals = [np.pad(np.cumsum(ratios_at(share), axis=0), ((1, 0), (0, 0))) for share in (*RAMP, 1)]
    onsets, full = np.arange(len(log_priors)), totals[-1]
    # A repair that is not yet proved must not water the drop down, so the run ends where the evidence peaks.
    best_start = (log_priors - full[onsets]).max(axis=0)
    end = len(log_priors) + int(log_sum(full[len(log_priors) :] + best_start).argmax())
    terms = []
    for length, prior in zip(RAMP_SHIFTS, RAMP_PRIOR, strict=True):
        edges = [*(np.minimum(onsets + stage * length, end) for stage in range(len(totals))), np.array(end)]
        gain = sum(total[edges[stage + 1]] - total[edges[stage]] for stage, total in enumerate(totals))
        terms.append(log_sum(log_priors + gain) + math.log(prior))
    return log_sum(np.column_stack(terms))
