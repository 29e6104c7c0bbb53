"""Replays the record in order: its drops, and the baseline in force in each shift (step 7)."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from datetime import datetime

import numpy as np

from inspector.core.arrays import Floats
from inspector.rules.recall.baseline import Baseline, baseline_recall
from inspector.rules.recall.defects import Defects
from inspector.rules.recall.likelihood import MODEL_PRIOR
from inspector.rules.recall.recovery import Course, follow
from inspector.rules.recall.scan import LevelChange, next_change
from inspector.rules.recall.thresholds import Thresholds

# Judgements. A rise becomes the baseline once it has lasted this many shifts: two weeks of three-shift work.
LASTING_RISE = 42
# A further fall sends an open alert again, and needs this much more evidence than the first.
WORSENING = math.log(10)


@dataclass(frozen=True)
class Drop:
    change: LevelChange
    baseline: Baseline
    course: Course
    # Further falls, and partial repairs, while it was open.
    later: list[LevelChange]
    # The last shift before a user accepted it.
    accepted: int | None

    @property
    def ended(self) -> int | None:
        return self.accepted if self.course.resolved is None else self.course.resolved


@dataclass
class Replay:
    defects: Defects
    thresholds: Thresholds
    accepted: dict[int, int]
    # As in Scan, for every shift.
    fit: Floats
    dispersion: Floats
    # The baseline recall of each row.
    in_force: Floats
    drops: list[Drop] = field(default_factory=list)
    # The shifts at which the level moved, up or down.
    level_changes: list[int] = field(default_factory=list)

    def advance(
        self, baseline: Baseline, start: int, stop: int, thresholds: Thresholds, lasting: int
    ) -> tuple[LevelChange | None, Baseline]:
        """The next change before `stop`, if any, and the baseline to go on with."""
        scan = next_change(self.defects, baseline, self.fit, start, stop, thresholds, lasting)
        seen = slice(start, start + len(scan.fit))
        self.fit[seen], self.dispersion[seen] = scan.fit, scan.dispersion
        if scan.change:
            self.level_changes.append(scan.change.onset)
            # A change of level says nothing about dispersion.
            self.fit[scan.change.onset : seen.stop] = 0
        return scan.change, replace(baseline, by_name=scan.by_name)

    def put_in_force(self, baseline: Baseline, start: int, stop: int) -> None:
        self.in_force[self.defects.rows(start, stop)] = baseline_recall(self.defects, baseline, start, stop)


def place_acceptances(defects: Defects, times: Sequence[datetime]) -> dict[int, int]:
    """Maps the last observed shift before each time to the position of the last shift of any kind.

    The position dates the acceptance, since it does not move when late truth fills in the shifts between.
    """
    placed: dict[int, int] = {}
    for position in sorted(map(defects.record.last_shift_before, times)):
        placed.setdefault(int(np.searchsorted(defects.position, position, side="right")) - 1, position)
    return placed


def replay_drops(defects: Defects, thresholds: Thresholds, accepted: dict[int, int]) -> Replay:
    end = len(defects)
    fit, dispersion = np.zeros((2, end, len(MODEL_PRIOR)))
    replay = Replay(defects, thresholds, accepted, fit, dispersion, np.full(len(defects.shift), np.nan))
    baseline, start = Baseline(np.ones(end, dtype=bool)), 0
    while start < end:
        change, baseline = replay.advance(baseline, start, end, thresholds, LASTING_RISE)
        replay.put_in_force(baseline, start, change.detected + 1 if change else end)
        if change is None:
            break
        if change.fell:
            baseline, start = _add_drop(replay, baseline, change)
        else:
            baseline, start = baseline.between(change.onset), change.detected + 1
    return replay


def _add_drop(replay: Replay, baseline: Baseline, change: LevelChange) -> tuple[Baseline, int]:
    """Records a drop. Returns the baseline after it, and the first shift to judge by that."""
    defects, frozen = replay.defects, baseline.between(0, change.onset)
    accepted = next((shift for shift in replay.accepted if shift >= change.detected), None)
    stop = len(defects) if accepted is None else accepted + 1
    course = follow(defects, frozen, replay.dispersion[change.onset], change, stop)
    if course.resolved is not None:
        stop, accepted = course.resolved + 1, None

    # The dropped level is judged like a baseline, to see it get worse. It may hold on some shift names only.
    present = Baseline(np.arange(len(defects)) >= change.onset, by_name=True)
    later, start = [], change.detected + 1
    while start < stop:
        further, present = replay.advance(present, start, stop, replay.thresholds.raised(WORSENING), lasting=0)
        if further is None:
            break
        later.append(further)
        present, start = present.between(further.onset), further.detected + 1

    replay.drops.append(Drop(change, frozen, course, later, accepted))
    if course.repaired is not None:
        replay.level_changes.append(course.repaired)
    replay.put_in_force(frozen, change.onset, stop)
    if accepted is not None:
        return replace(present, by_name=baseline.by_name or course.scope.name is not None), stop
    replay.fit[change.onset : stop] = 0
    return replace(frozen, members=frozen.members | (np.arange(len(defects)) >= stop)), stop
