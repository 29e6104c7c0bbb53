"""Replays a line's record in order: its drops, and the baseline that each shift was held to."""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from datetime import datetime

import numpy as np

from inspector.core.arrays import Floats
from inspector.rules.recall.baseline import Baseline, baseline_recall
from inspector.rules.recall.budget import WORSENING, Thresholds
from inspector.rules.recall.defects import DefectRecord
from inspector.rules.recall.likelihood import SCATTER_PRIOR
from inspector.rules.recall.recovery import Course, follow
from inspector.rules.recall.scan import LevelChange, next_change

# A rise becomes the baseline once it has lasted this many shifts: two weeks of three-shift work.
LASTING_RISE = 42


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
    record: DefectRecord
    thresholds: Thresholds
    accepted: dict[int, int]
    # For each shift and way of scattering: the shift's log likelihood, and the weight known before it.
    fit: Floats
    scatter: Floats
    # The baseline recall of each cell.
    held_to: Floats
    drops: list[Drop] = field(default_factory=list)
    # The shifts at which the level moved, up or down.
    turns: list[int] = field(default_factory=list)

    def advance(
        self, baseline: Baseline, start: int, stop: int, thresholds: Thresholds, lasting: int
    ) -> tuple[LevelChange | None, Baseline]:
        """Moves on to the next change, or to `stop`."""
        scan = next_change(self.record, baseline, self.fit, start, stop, thresholds, lasting)
        seen = slice(start, start + len(scan.fit))
        self.fit[seen], self.scatter[seen] = scan.fit, scan.scatter
        if scan.change:
            self.turns.append(scan.change.onset)
            # A change of level says nothing about scatter.
            self.fit[scan.change.onset : seen.stop] = 0
        return scan.change, replace(baseline, by_name=scan.by_name)

    def hold(self, baseline: Baseline, start: int, stop: int) -> None:
        self.held_to[self.record.rows(start, stop)] = baseline_recall(self.record, baseline, start, stop)


def place_acceptances(record: DefectRecord, times: Sequence[datetime]) -> dict[int, int]:
    """Maps the last shift with evidence before each time to the position of the last shift of any kind.

    The position dates the acceptance, since it does not move when late truth fills in the shifts between.
    """
    positions = sorted(int((record.calendar.starts < time).sum()) - 1 for time in times)
    placed: dict[int, int] = {}
    for position in positions:
        placed.setdefault(int(np.searchsorted(record.position, position, side="right")) - 1, position)
    return placed


def replay_drops(record: DefectRecord, thresholds: Thresholds, accepted: dict[int, int]) -> Replay:
    end = len(record)
    shape = (end, len(SCATTER_PRIOR))
    replay = Replay(
        record, thresholds, accepted, np.zeros(shape), np.zeros(shape), np.full(len(record.cells.shift), np.nan)
    )
    baseline, start = Baseline(np.ones(end, dtype=bool)), 0
    while start < end:
        change, baseline = replay.advance(baseline, start, end, thresholds, LASTING_RISE)
        replay.hold(baseline, start, change.detected + 1 if change else end)
        if change is None:
            break
        if change.fell:
            accepted_at = next((shift for shift in accepted if shift >= change.detected), None)
            baseline, start = _live_through(replay, baseline, change, accepted_at)
        else:
            baseline, start = baseline.between(change.onset), change.detected + 1
    return replay


def _live_through(
    replay: Replay, baseline: Baseline, change: LevelChange, accepted: int | None
) -> tuple[Baseline, int]:
    """Records a drop. Returns the baseline after it, and the first shift to judge by that."""
    record = replay.record
    frozen = baseline.between(0, change.onset)
    stop = len(record) if accepted is None else accepted + 1
    course = follow(record, frozen, replay.scatter[change.onset], change, stop)
    if course.resolved is not None:
        stop, accepted = course.resolved + 1, None

    # The dropped level is watched like a baseline, to see it get worse. It may hold on some shift names only.
    present = Baseline(np.arange(len(record)) >= change.onset, by_name=True)
    later, start = [], change.detected + 1
    while start < stop:
        step, present = replay.advance(present, start, stop, replay.thresholds.raised(WORSENING), lasting=0)
        if step is None:
            break
        later.append(step)
        present, start = present.between(step.onset), step.detected + 1

    replay.drops.append(Drop(change, frozen, course, later, accepted))
    if course.repaired is not None:
        replay.turns.append(course.repaired)
    replay.hold(frozen, change.onset, stop)
    if accepted is not None:
        return replace(present, by_name=baseline.by_name or course.scope.name is not None), stop
    replay.fit[change.onset : stop] = 0
    return replace(frozen, members=frozen.members | (np.arange(len(record)) >= stop)), stop
