"""Both recall rules on one record."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from datetime import datetime

import numpy as np
import pandas as pd

from inspector.core.finding import Finding
from inspector.metrics.groups import ratio
from inspector.rules.recall.defects import WHOLE_LINE, confirmed_defects
from inspector.rules.recall.drops import Replay, place_acceptances, replay_drops
from inspector.rules.recall.findings import to_findings
from inspector.rules.recall.target import Shortfall, find_shortfalls
from inspector.rules.recall.thresholds import USUAL_BUDGET, thresholds_for
from inspector.rules.record import Record

# A judgement. With no target, a line that never worked has nothing to fall from, so it must catch half its defects.
FLOOR = 0.5


@dataclass(frozen=True)
class RecallJudgement:
    findings: list[Finding]
    # The baseline recall in force, by the start of each shift. NaN while there is none.
    baseline: pd.Series


def judge_recall(
    record: Record,
    *,
    target: float | None = None,
    false_alerts_per_year: float = USUAL_BUDGET,
    accepted: Sequence[datetime] = (),
) -> RecallJudgement:
    """Past and lasting recall findings. At each `accepted` time, an open drop's level becomes the baseline.

    No decision looks ahead, so a longer record never moves a finding's `detected` or `resolved`. A finding that
    opened as `recall_below_target` turns into a `recall_drop`, with the same `detected`, if it proves to be one.
    """
    thresholds = thresholds_for(false_alerts_per_year)
    if target is not None and not 0 < target <= 1:
        raise ValueError(f"the recall target must be above 0 and at most 1, such as 0.9; got {target}")
    if not len(record) or not len(defects := confirmed_defects(record)):
        return RecallJudgement([], pd.Series(np.nan, record.starts, name="baseline"))

    accepted_shifts = place_acceptances(defects, accepted)
    replay = replay_drops(defects, thresholds, accepted_shifts)
    bar = FLOOR if target is None else target
    shortfalls = find_shortfalls(defects, bar, replay.dispersion, thresholds.target, _recoveries(replay, bar))
    if target is None:
        shortfalls = _until_accepted(shortfalls, accepted_shifts)
    return RecallJudgement(to_findings(replay, shortfalls, target), _baseline_by_shift(replay))


def _recoveries(replay: Replay, target: float) -> list[tuple[int, int]]:
    """The (repaired, resolved) shifts of drops that came back to a baseline that meets the target."""
    recoveries = []
    for drop in replay.drops:
        repaired, resolved = drop.course.repaired, drop.course.resolved
        if repaired is not None and resolved is not None:
            before = replay.defects.recall(WHOLE_LINE, int(drop.baseline.members.argmax()), drop.change.onset)
            after = replay.defects.recall(WHOLE_LINE, repaired, resolved + 1)
            if (
                min(before or 0, after or 0) >= target
                and not replay.defects.unaudited_part[repaired : resolved + 1].any()
            ):
                recoveries.append((repaired, resolved))
    return recoveries


def _until_accepted(shortfalls: list[Shortfall], accepted: dict[int, int]) -> list[Shortfall]:
    """The shortfalls up to the first that a user accepted, which ends there. FLOOR is nobody's target."""
    for index, shortfall in enumerate(shortfalls):
        for shift in accepted:
            if shortfall.change.detected <= shift and (shortfall.resolved is None or shift < shortfall.resolved):
                return [*shortfalls[:index], replace(shortfall, repaired=None, resolved=shift)]
    return shortfalls


def _baseline_by_shift(replay: Replay) -> pd.Series:
    defects, starts = replay.defects, replay.defects.record.starts
    weights = (defects.caught + defects.escaped) * np.isfinite(replay.in_force)
    recall = ratio(defects.by_shift(weights * np.nan_to_num(replay.in_force)), defects.by_shift(weights))
    # A shift that was not observed keeps the baseline of the last that was.
    return pd.Series(recall, starts[defects.position], name="baseline").reindex(starts, method="ffill")
