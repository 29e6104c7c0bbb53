"""Finds the next change of level: the first of the rules to reach its threshold."""

import math
from dataclasses import dataclass, replace

from inspector.core.arrays import Floats
from inspector.rules.recall import likelihood as ev
from inspector.rules.recall.baseline import Baseline
from inspector.rules.recall.budget import Thresholds
from inspector.rules.recall.defects import DefectRecord
from inspector.rules.recall.onset import likely_onset
from inspector.rules.recall.watches import Watch, watch_run

# A shift name that fell against the line must also have fallen against its own past, on this much less evidence.
OWN_PAST_ALLOWANCE = math.log(50)
# Changes come in runs, so a short look ahead often saves scanning the rest of a long record.
FIRST_LOOK = 300


@dataclass(frozen=True)
class LevelChange:
    """As it looked when it was detected."""

    fell: bool
    # The first shift of the run in which it was looked for.
    watched_from: int
    earliest: int
    onset: int
    detected: int
    log_evidence: float


@dataclass(frozen=True)
class Scan:
    """What was found, and what the shifts up to there taught."""

    change: LevelChange | None
    by_name: bool
    # For each shift and way of scattering: the shift's log likelihood, and the weight known before it.
    fit: Floats
    scatter: Floats


def next_change(
    record: DefectRecord, baseline: Baseline, fit: Floats, start: int, stop: int, thresholds: Thresholds, lasting: int
) -> Scan:
    """`fit` is what earlier scans returned for the shifts before `start`. A rise must last `lasting` shifts."""

    def scan(baseline: Baseline, stop: int, not_before: int) -> Scan:
        watches, new_fit, scatter = watch_run(record, baseline, fit, start, stop, thresholds, lasting)
        alarms = [(*alarm, watch) for watch in watches if (alarm := watch.alarm(not_before))]
        if not alarms:
            return Scan(None, baseline.by_name, new_fit, scatter)
        shift, strength, watch = min(alarms, key=lambda alarm: (alarm[0], not alarm[2].fell, -alarm[1]))
        if watch.one_name and not baseline.by_name:
            apart = replace(baseline, by_name=True)
            lenient = thresholds.raised(-OWN_PAST_ALLOWANCE)
            own_past = watch_run(record, apart, fit, start, shift + 1, lenient, lasting)[0]
            if not any(own.alarm(shift) for own in own_past if own.fell):
                later = scan(apart, stop, shift + 1)
                # What was known of the earlier shifts at the time must stand.
                later.scatter[: shift + 1 - start] = scatter[: shift + 1 - start]
                return later
        seen = slice(shift + 1 - start)
        return Scan(_change(record, watch, start, shift, strength), baseline.by_name, new_fit[seen], scatter[seen])

    if stop - start > 2 * FIRST_LOOK and (near := scan(baseline, start + FIRST_LOOK, start)).change:
        return near
    return scan(baseline, stop, start)


def _change(record: DefectRecord, watch: Watch, start: int, detected: int, strength: float) -> LevelChange:
    seen = watch.on(watch.shifts <= detected)
    terms = ev.onset_evidence(seen.steps, ev.log(seen.moves.prior * (seen.chances > 0)[:, None]))
    return LevelChange(watch.fell, start, *likely_onset(record, seen.shifts, terms), detected, strength)
