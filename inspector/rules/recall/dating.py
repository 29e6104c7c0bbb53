"""Places the onset of a drop or a shortfall in the calendar, beside the model change that may explain it."""

from dataclasses import dataclass, replace

import numpy as np

from inspector.rules.recall import likelihood as ev
from inspector.rules.recall.baseline import expect
from inspector.rules.recall.defects import DefectRecord, ModelChange, Scope
from inspector.rules.recall.drops import Drop, Replay
from inspector.rules.recall.levels import FINE, moves_from
from inspector.rules.recall.onset import HINDSIGHT, in_hindsight, likely_onset

# Shifts before the earliest onset, as it stood at detection, that are still worth a second look.
LOOK_BACK = 90


@dataclass(frozen=True)
class Onset:
    # The first shift with evidence, and positions in the calendar.
    shift: int
    position: int
    earliest: int
    model_change: ModelChange | None


def date_drop(replay: Replay, drop: Drop, latest: int) -> Onset:
    """Dates a drop anew, now that its depth and scope are known. It began by the shift `latest`."""
    record, change, scope = replay.record, drop.change, drop.course.scope
    start = max(change.watched_from, change.earliest - LOOK_BACK)
    ends = [len(record), change.detected + 1 + HINDSIGHT, *(step.onset for step in drop.later)]
    stop = min(ends) if drop.ended is None else min(*ends, drop.ended + 1)
    expected = expect(record, replace(drop.baseline, whole=True), start, stop, scope)
    sample, scatter = expected.shifts, replay.scatter[change.onset]
    # A drop begins within its scope, and after there is a baseline to drop from.
    possible = record.by_shift(scope.holds(record) & np.isfinite(replay.held_to))[start : latest + 1] > 0
    moves = moves_from(expected.line_level, FINE)
    entries = ev.log(moves.prior[: len(possible)] * possible[:, None])
    if not np.isfinite(entries).any():
        # What the drop is confined to showed only later.
        return place(record, scope, min(change.earliest, latest), min(change.onset, latest), latest)
    unmoved = ev.log_sum(ev.healthy_fit(sample) + ev.log(scatter))[:, None]
    terms = in_hindsight(
        lambda share: ev.fit_at(sample, sample.log_odds[:, None] + share * moves.sizes, scatter) - unmoved, entries
    )
    return place(record, scope, *likely_onset(record, np.arange(start, latest + 1), terms), latest)


def place(record: DefectRecord, scope: Scope, earliest: int, onset: int, detected: int) -> Onset:
    # The trouble may have begun late in the last shift that looked well, or in unaudited shifts after it.
    own = scope.holds(record) & (record.cells.shift < earliest)
    first = int(record.position[record.cells.shift[own][-1]]) if own.any() else 0
    made = record.cells.product[record.rows(onset, detected + 1)]
    for shift in (onset, onset - 1):
        for change in record.model_changes.get(shift, []):
            if change.product in made and scope.product in (None, change.product):
                return Onset(shift, change.position, min(first, change.position), change)
    return Onset(onset, int(record.position[onset]), first, None)
