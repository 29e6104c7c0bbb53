"""When a change began: the likeliest shift, and the earliest that is plausible."""

import math
from collections.abc import Callable

import numpy as np

from inspector.core.arrays import Floats, Ints
from inspector.rules.recall import likelihood as ev
from inspector.rules.recall.defects import DefectRecord

# The earliest onset leaves this much probability before it.
EARLY_RISK = 0.01
# How much likelier an onset is at a model change than at another shift. It never moves the earliest onset later.
NEW_MODEL_ODDS = math.log(30)
# Shifts after an alert still tell how deep the drop is, and so which earlier shifts could be part of it.
HINDSIGHT = 21
# A drop may come at once or build up, as dirt does. A build-up spends this many shifts on each of the stairs, which
# are shares of the whole drop.
STAIRS = (1 / 3, 2 / 3)
STAIR_SHIFTS, STAIR_PRIOR = (0, 3, 9), (0.8, 0.15, 0.05)


def likely_onset(record: DefectRecord, shifts: Ints, terms: Floats) -> tuple[int, int]:
    """The earliest plausible onset and the likeliest, from the evidence for each of `shifts`."""
    likeliest = int(np.argmax(terms + NEW_MODEL_ODDS * np.isin(shifts, list(record.model_changes))))
    mass = np.cumsum(np.exp(terms - terms.max()))
    earliest = int(np.searchsorted(mass, EARLY_RISK * mass[-1]))
    return int(shifts[min(earliest, likeliest)]), int(shifts[likeliest])


def in_hindsight(steps_at: Callable[[float], Floats], entries: Floats) -> Floats:
    """The evidence for an onset at each of a run's first shifts, given the shifts that followed them too.

    `steps_at` gives the run's log likelihood ratios (shift by level) for a share of the way to each level.
    `entries` are the log priors of the levels, for as many shifts as could be the onset.
    """
    totals = [np.pad(np.cumsum(steps_at(share), axis=0), ((1, 0), (0, 0))) for share in (*STAIRS, 1)]
    onsets, full = np.arange(len(entries)), totals[-1]
    # A repair that is not yet proved must not water the drop down, so the run ends where the evidence peaks.
    best_start = (entries - full[onsets]).max(axis=0)
    end = len(entries) + int(ev.log_sum(full[len(entries) :] + best_start).argmax())
    terms = []
    for length, prior in zip(STAIR_SHIFTS, STAIR_PRIOR, strict=True):
        edges = [*(np.minimum(onsets + stair * length, end) for stair in range(len(totals))), np.array(end)]
        gain = sum(total[edges[stair + 1]] - total[edges[stair]] for stair, total in enumerate(totals))
        terms.append(ev.log_sum(entries + gain) + math.log(prior))
    return ev.log_sum(np.column_stack(terms))
