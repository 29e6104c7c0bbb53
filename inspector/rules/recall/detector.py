"""Both recall rules on one line's record."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from datetime import datetime

import numpy as np
import pandas as pd

from inspector.core.finding import Finding
from inspector.rules.recall.budget import USUAL_BUDGET, thresholds_for
from inspector.rules.recall.defects import WHOLE_LINE, DefectRecord, read_record
from inspector.rules.recall.drops import Replay, place_acceptances, replay_drops
from inspector.rules.recall.findings import to_findings
from inspector.rules.recall.stretch import figures
from inspector.rules.recall.target import Shortfall, find_shortfalls

# With no target, a line that never worked has nothing to fall from. It is held to catching half its defects.
FLOOR = 0.5


@dataclass(frozen=True)
class RecallJudgement:
    findings: list[Finding]
    # The baseline recall in force, by the start of each shift. NaN while there is none.
    baseline: pd.Series


def judge_recall(
    shifts: pd.DataFrame,
    *,
    target: float | None = None,
    false_alerts_per_year: float = USUAL_BUDGET,
    accepted: Sequence[datetime] = (),
) -> RecallJudgement:
    """Replays one line's counts, one row for each shift, model and product, in order of `start`.

    No decision looks ahead, so a longer record never moves a finding's `detected` or `resolved`. A finding that
    opened as `recall_below_target` turns into a `recall_drop`, with the same `detected`, if it proves to be one.
    `accepted` holds the times at which a user made an open drop's level the baseline.
    """
    thresholds = thresholds_for(false_alerts_per_year)
    if target is not None and not 0 < target <= 1:
        raise ValueError(f"the recall target must be above 0 and at most 1, such as 0.9; got {target}")
    if shifts.empty:
        return RecallJudgement([], pd.Series(index=pd.DatetimeIndex(shifts["start"]), dtype=float, name="baseline"))
    record = read_record(shifts)
    if not len(record):
        return RecallJudgement([], pd.Series(np.nan, record.calendar.starts, name="baseline"))

    accepted_shifts = place_acceptances(record, accepted)
    replay = replay_drops(record, thresholds, accepted_shifts)
    bar = FLOOR if target is None else target
    shortfalls = find_shortfalls(record, bar, replay.scatter, thresholds.target, _recoveries(replay, bar))
    if target is None:
        shortfalls = _until_accepted(shortfalls, accepted_shifts)
    return RecallJudgement(to_findings(replay, shortfalls, target), _baseline_by_shift(record, replay))


def _recoveries(replay: Replay, target: float) -> list[tuple[int, int]]:
    """The return to a baseline that meets the target ends a shortfall too."""
    recoveries = []
    for drop in replay.drops:
        repaired, resolved = drop.course.repaired, drop.course.resolved
        if repaired is not None and resolved is not None:
            before = figures(replay.record, WHOLE_LINE, int(drop.baseline.members.argmax()), drop.change.onset)
            after = figures(replay.record, WHOLE_LINE, repaired, resolved + 1)
            if min(before.recall or 0, after.recall or 0) >= target:
                recoveries.append((repaired, resolved))
    return recoveries


def _until_accepted(shortfalls: list[Shortfall], accepted: dict[int, int]) -> list[Shortfall]:
    """The floor is nobody's target, so it gives way for good to a user who accepts a level under it."""
    for index, shortfall in enumerate(shortfalls):
        for shift in accepted:
            if shortfall.change.detected <= shift and (shortfall.resolved is None or shift < shortfall.resolved):
                return [*shortfalls[:index], replace(shortfall, repaired=None, resolved=shift)]
    return shortfalls


def _baseline_by_shift(record: DefectRecord, replay: Replay) -> pd.Series:
    defects = (record.cells.caught + record.cells.escaped) * np.isfinite(replay.held_to)
    with np.errstate(invalid="ignore"):
        recall = record.by_shift(defects * np.nan_to_num(replay.held_to)) / record.by_shift(defects)
    starts = record.calendar.starts
    # Shifts without evidence keep the baseline of the last one that had some.
    return pd.Series(recall, starts[record.position], name="baseline").reindex(starts, method="ffill")
