"""Finds the next change of level: the first statistic to reach its threshold (step 5)."""

import math
from dataclasses import dataclass, replace

from inspector.core.arrays import Floats
from inspector.rules.recall.baseline import Baseline
from inspector.rules.recall.change_statistics import statistics_of
from inspector.rules.recall.defects import Defects
from inspector.rules.recall.onset import likely_onset, log, onset_evidence
from inspector.rules.recall.thresholds import Thresholds

# A judgement: a shift name that fell against the line must also fall against its own past, on this much less evidence.
OWN_PAST_ALLOWANCE = math.log(50)
# For speed alone. Changes come in runs, so a short look ahead often saves scanning the rest of a long record.
FIRST_LOOK = 300


@dataclass(frozen=True)
class LevelChange:
    """A fall or a rise, as it looked when it was detected."""

    fell: bool
    # The first shift of the run in which it was looked for.
    scanned_from: int
    earliest: int
    onset: int
    detected: int
    log_evidence: float
    # Whether it was seen in the far bands alone.
    hidden: bool = False


@dataclass(frozen=True)
class Scan:
    change: LevelChange | None
    by_name: bool
    # For each shift up to the change, and each dispersion model: its log likelihood, and its weight before the shift.
    fit: Floats
    dispersion: Floats


def next_change(
    defects: Defects, baseline: Baseline, fit: Floats, start: int, stop: int, thresholds: Thresholds, lasting: int
) -> Scan:
    """The first change from `start` on. `fit` is that of earlier scans, and a rise must last `lasting` shifts."""

    def scan(baseline: Baseline, stop: int, not_before: int) -> Scan:
        statistics, new_fit, dispersion = statistics_of(defects, baseline, fit, start, stop, thresholds, lasting)
        alarms = [(*alarm, statistic) for statistic in statistics if (alarm := statistic.alarm(not_before))]
        if not alarms:
            return Scan(None, baseline.by_name, new_fit, dispersion)
        shift, log_evidence, statistic = min(alarms, key=lambda alarm: (alarm[0], not alarm[2].fell, -alarm[1]))
        if statistic.one_name and not baseline.by_name:
            apart = replace(baseline, by_name=True)
            lenient = thresholds.raised(-OWN_PAST_ALLOWANCE)
            own_past = statistics_of(defects, apart, fit, start, shift + 1, lenient, lasting)[0]
            if not any(own.alarm(shift) for own in own_past if own.fell):
                later = scan(apart, stop, shift + 1)
                # What was known of the earlier shifts at the time must stand.
                later.dispersion[: shift + 1 - start] = dispersion[: shift + 1 - start]
                return later
        seen = statistic.on(statistic.shifts <= shift)
        terms = onset_evidence(seen.log_ratios, log(seen.moves.prior * (seen.onset_weight > 0)[:, None]))
        earliest, onset = likely_onset(defects, seen.shifts, terms)
        change = LevelChange(statistic.fell, start, earliest, onset, shift, log_evidence, statistic.hidden)
        return Scan(change, baseline.by_name, new_fit[: shift + 1 - start], dispersion[: shift + 1 - start])

    if stop - start > 2 * FIRST_LOOK and (near := scan(baseline, start + FIRST_LOOK, start)).change:
        return near
    return scan(baseline, stop, start)
