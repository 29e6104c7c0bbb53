"""How long each line's truth takes to arrive.

One look at the source cannot tell results that are late from an audit that has stopped. So each run notes how far the
truth has come, and later runs see how long the shifts that did get theirs had to wait.
"""

from datetime import timedelta

import numpy as np
import pandas as pd
import sqlalchemy as sa

from inspector.analysis.snapshot import Snapshot
from inspector.analysis.subject_tallies import subject_of
from inspector.core.arrays import Flags, to_seconds
from inspector.core.finding import Watched
from inspector.history.log import load_state, save_state
from inspector.metrics.groups import Groups

# A judgement: any lab may close for a weekend.
LEAST_DELAY = timedelta(days=2)
# Judgements. Two weeks of notes take in a lab's weekly round, and from then on say more than `settles_after` does.
_ENOUGH_NOTES, _NOTES_KEPT = 14, 30
_KEY, _DAY = "truth_progress", 86_400

# For each subject, a note a day: the ends, in seconds, of its newest shift and of its newest one with truth.
_Progress = dict[str, list[list[int]]]


def has_truth(rows: pd.DataFrame) -> Flags:
    """Which of one station's weighed rows lie in a shift with both a usable audit and a review of rejects."""
    shifts = Groups.by(rows, ("start",))
    usable = (rows["reject_weight"] + rows["pass_weight"]).notna() & ~rows["part_awaited"]
    return np.asarray(shifts.spread(shifts.any(rows["audited"])) & usable.to_numpy())


def note_progress(connection: sa.Connection, snapshot: Snapshot) -> None:
    """Stores how far each line's truth has come, once for each day of production."""
    before, after = _progress(snapshot), {}
    for watched, rows in snapshot.watched.items():
        notes, ends = before.get(subject_of(*watched), []), to_seconds(rows["end"])
        if (known := has_truth(rows)).any() and not (notes and notes[-1][0] // _DAY == ends.max() // _DAY):
            notes = [*notes, [int(ends.max()), int(ends[known].max())]]
        after[subject_of(*watched)] = notes[-_NOTES_KEPT:]
    if after != before:
        save_state(connection, _KEY, after)


def truth_delays(snapshot: Snapshot) -> dict[Watched, timedelta]:
    """For each line or station, the longest that a shift ordinarily waits for its first truth."""
    progress, delays = _progress(snapshot), {}
    for watched, rows in snapshot.watched.items():
        known = np.unique(to_seconds(rows["end"])[has_truth(rows)])
        newest, reached = np.array(progress.get(subject_of(*watched), []), np.int64).reshape(-1, 2).T
        # A shift that is still without truth shows no delay: its audit may never have been taken.
        following = known.searchsorted(reached, "right")
        came = following < len(known)
        seen = timedelta(seconds=int((newest[came] - known[following[came]]).max(initial=0)))
        stated = snapshot.config.truth_for(watched.line).settles_after if came.sum() < _ENOUGH_NOTES else None
        delays[watched] = max(LEAST_DELAY, seen, stated or seen)
    return delays


def _progress(snapshot: Snapshot) -> _Progress:
    return load_state(snapshot.connection, _KEY) or {}
