"""Places the onset of a drop or a shortfall in the calendar, beside the model change that may explain it (step 6)."""

from dataclasses import dataclass, replace

import numpy as np

from inspector.rules.model_changes import ModelChange
from inspector.rules.recall.baseline import expect
from inspector.rules.recall.defects import Defects, Scope
from inspector.rules.recall.drops import Drop, Replay
from inspector.rules.recall.levels import FINE, moves_from, moves_into_hiding
from inspector.rules.recall.likelihood import fit_at, healthy_fit
from inspector.rules.recall.onset import in_hindsight, likely_onset, log, log_sum

# Judgements: a drop is dated from this many shifts before its earliest onset at detection, and after its alert.
LOOK_BACK, LOOK_AHEAD = 90, 21


@dataclass(frozen=True)
class Onset:
    # The first observed shift, then the likeliest and the earliest onset as positions in the record.
    shift: int
    position: int
    earliest: int
    model_change: ModelChange | None


def date_drop(replay: Replay, drop: Drop, latest: int) -> Onset:
    """The onset, no later than `latest`, worked out anew now that the drop's depth and scope are known."""
    defects, change, scope = replay.defects, drop.change, drop.course.scope
    start = max(change.scanned_from, change.earliest - LOOK_BACK)
    ends = [len(defects), change.detected + 1 + LOOK_AHEAD, *(further.onset for further in drop.later)]
    stop = min(ends) if drop.ended is None else min(*ends, drop.ended + 1)
    expected = expect(defects.far if change.hidden else defects, replace(drop.baseline, whole=True), start, stop, scope)
    sample, dispersion = expected.shifts, replay.dispersion[change.onset]
    # A drop begins within its scope, and after there is a baseline to drop from.
    possible = defects.by_shift(scope.holds(defects) & np.isfinite(replay.in_force))[start : latest + 1] > 0
    moves = moves_into_hiding(expected.line_level) if change.hidden else moves_from(expected.line_level, FINE)
    log_priors = log(moves.prior[: len(possible)] * possible[:, None])
    if not np.isfinite(log_priors).any():
        # What the drop is confined to showed only later.
        return place(defects, scope, min(change.earliest, latest), min(change.onset, latest), latest)
    unmoved = log_sum(healthy_fit(sample) + log(dispersion))[:, None]
    terms = in_hindsight(
        lambda share: fit_at(sample, sample.log_odds[:, None] + share * moves.sizes, dispersion) - unmoved, log_priors
    )
    return place(defects, scope, *likely_onset(defects, np.arange(start, latest + 1), terms), latest)


def place(defects: Defects, scope: Scope, earliest: int, onset: int, detected: int) -> Onset:
    """The onset in the record, moved to a model change in that observed shift or the one before."""
    # The trouble may have begun late in the last shift that looked well, or in unaudited shifts after it.
    own = scope.holds(defects) & (defects.shift < earliest)
    first = int(defects.position[defects.shift[own][-1]]) if own.any() else 0
    made = defects.product[defects.rows(onset, detected + 1)]
    for shift in (onset, onset - 1):
        for change in defects.model_changes.get(shift, []):
            if change.product in made and scope.product in (None, change.product):
                return Onset(shift, change.shift, min(first, change.shift), change)
    return Onset(onset, int(defects.position[onset]), first, None)
