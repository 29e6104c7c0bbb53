"""Warns when a line's data, or its truth, has stopped for longer than its own habits explain (docs/warnings.md)."""

import math
from dataclasses import dataclass
from datetime import timedelta

import numpy as np

from inspector.core.arrays import Flags, Floats, Ints, to_seconds
from inspector.core.evidence import MissingChecks, NoData, NoTruth, TruthCheck
from inspector.core.finding import Finding
from inspector.rules.record import DAY, Record, Timeline, first, group_starts, running_sum, sum_before

# Every number here is a judgement unless it says otherwise; benchmarks/early_warnings.py checks them together.
HABIT_MEMORY = 400 * DAY
FEWEST_MISSED_SHIFTS = 2
WEEKS_REMEMBERED = 8
# Days of silence that open a warning even on a line with no weekly pattern.
LONG_SILENCE = 5

# Working days without truth, beyond the delay. Fewer can be a weekend at the lab.
FEWEST_DAYS_WITHOUT_TRUTH = 3
# With the days above, a first run lets truth be a week late and then some.
ASSUMED_DELAY = timedelta(days=6)
# Checks seen in fewer shifts than this may be a monthly event.
FEWEST_CHECKED_SHIFTS = 5
DAYS_WITHOUT_RARE_CHECKS = 45
CHANCE_OF_GAP = 1e-4


def no_data_findings(record: Record, calendar: Timeline) -> list[Finding]:
    """Past and lasting gaps in the record. `calendar` has its shifts that have ended, without shutdowns."""
    if not len(record) or not len(calendar):
        return []
    starts, ends = calendar.seconds, to_seconds(calendar.rows["end"])
    next_data = np.searchsorted(record.seconds, starts)
    idle = (record.seconds[np.minimum(next_data, len(record) - 1)] != starts) & (starts > record.seconds[0])
    if not idle.any():
        return []
    firsts, lasts = _runs(idle, next_data)
    # Both tell how long a gap is: the shifts that the line usually works, and all shifts in days.
    missed = running_sum(_usually_worked(calendar, idle, firsts, lasts))
    elapsed = running_sum((ends - starts) / DAY)
    gap_missed, gap_days = missed[lasts + 1] - missed[firsts], elapsed[lasts + 1] - elapsed[firsts]

    findings = []
    reported = np.zeros(len(firsts), bool)
    for gap in np.flatnonzero((gap_missed >= FEWEST_MISSED_SHIFTS) | (gap_days >= LONG_SILENCE)):
        begin, end = firsts[gap], lasts[gap] + 1
        past = slice(np.searchsorted(starts[firsts], starts[begin] - HABIT_MEMORY), gap)
        too_many = FEWEST_MISSED_SHIFTS + math.floor(1.5 * _usual_gap(gap_missed[past], reported[past], brief=6))
        too_long = max(LONG_SILENCE, 2 * _usual_gap(gap_days[past], reported[past], brief=LONG_SILENCE + 2))
        missed_so_far = missed[begin + 1 : end + 1] - missed[begin]
        late = first((missed_so_far >= too_many) | (elapsed[begin + 1 : end + 1] - elapsed[begin] >= too_long))
        if late is None:
            continue
        reported[gap] = True
        onset = begin + (first(missed_so_far[: late + 1] > 0) or 0)
        back = int(next_data[begin])
        evidence = NoData(
            shifts=int(end - onset),
            hours=float(ends[end - 1] - starts[onset]) / 3600,
            since=calendar.name(onset),
            last_data=record.start(back - 1),
        )
        finding = record.finding(
            evidence,
            onset=calendar.start(onset),
            earliest_onset=calendar.start(begin),
            detected=calendar.start(begin + late),
            resolved=None if back == len(record) else record.start(back),
        )
        findings.append(finding)
    return findings


def _runs(missing: Flags, group: Ints) -> tuple[Ints, Ints]:
    """The first and the last position of each run of missing items, which `group` tells apart."""
    at = np.flatnonzero(missing)
    return at[np.diff(group[at], prepend=-1) != 0], at[np.diff(group[at], append=-1) != 0]


def _usual_gap(gaps: Floats, reported: Flags, brief: float) -> float:
    """The longest gap that is a habit. One that was reported has to come twice if it is brief, and else three times."""
    third, second = np.sort(np.append(gaps, [0, 0, 0]))[-3:-1]
    return float(max(gaps[~reported].max(initial=0), min(second, brief), third))


def _usually_worked(calendar: Timeline, idle: Flags, firsts: Ints, lasts: Ints) -> Floats:
    """From 0 to 1, how surely earlier weeks say that the line works this shift on this weekday."""
    weekday = (calendar.days + 3) % 7  # day 0 was a Thursday
    slot = calendar.shift_names.codes * 7 + weekday
    # A gap of over a week, give or take a clock change, is a stoppage, and says nothing about the weekly pattern.
    regular = np.ones(len(idle), bool)
    for gap in np.flatnonzero(calendar.seconds[lasts] - calendar.seconds[firsts] >= 6.9 * DAY):
        regular[firsts[gap] : lasts[gap] + 1] = False
    order = np.argsort(slot, kind="stable")
    slot_start = group_starts(slot[order])
    terms = np.stack([np.ones(len(idle)), idle[order]])
    weeks, idle_weeks = sum_before(terms, regular[order], WEEKS_REMEMBERED, slot_start)
    idle_lately = sum_before(terms[1], regular[order], 2, slot_start)
    # A weekend or two of work may have been overtime.
    confidence = np.where(weekday[order] >= 5, np.clip(weeks - 2, 0, 2), np.minimum(weeks, 2)) / 2
    worked = np.empty(len(idle))
    worked[order] = confidence * ((idle_weeks * WEEKS_REMEMBERED <= weeks) & (idle_lately == 0))
    return worked


@dataclass(frozen=True)
class Lapse:
    """A stretch in which one kind of check found no unit. Times are shift numbers."""

    check: TruthCheck
    onset: int
    detected: int
    resolved: int | None
    shifts: int
    units: int


def no_truth_findings(record: Record, truth_delay: timedelta | None = None) -> list[Finding]:
    """Past and lasting stops in the audits of passes, or in the reviews of rejects.

    `truth_delay` is how long a shift ordinarily waits for its first truth, at the longest; None if that is not known.
    """
    if not len(record):
        return []
    wait = (ASSUMED_DELAY if truth_delay is None else 1.25 * truth_delay).total_seconds()
    rejected = record.total("rejected")
    lapses = [
        *_lapses(record, "audits", record.total("units") - rejected, record.total("audited"), wait),
        *_lapses(record, "reviews", rejected, record.total("tp") + record.total("fp"), wait),
    ]
    # When both checks stop, that is one problem.
    groups: list[list[Lapse]] = []
    for lapse in sorted(lapses, key=lambda lapse: lapse.detected):
        if groups and any(other.resolved is None or lapse.detected <= other.resolved for other in groups[-1]):
            groups[-1].append(lapse)
        else:
            groups.append([lapse])
    return [_no_truth(record, group) for group in groups]


def _lapses(record: Record, check: TruthCheck, units: Floats, checked: Floats, wait: float) -> list[Lapse]:
    shifts = np.flatnonzero(units > 0)
    has_truth = checked[shifts] > 0
    checked_so_far = np.cumsum(has_truth.astype(np.int64))
    firsts, lasts = _runs(~has_truth & (checked_so_far > 0), checked_so_far)
    starts = record.seconds[shifts]
    working_day = np.cumsum(np.diff(record.days[shifts], prepend=0) != 0)
    sizes = lasts + 1.0 - firsts

    lapses = []
    reported = np.zeros(len(firsts), bool)
    for gap in np.flatnonzero(working_day[lasts] - working_day[firsts - 1] >= FEWEST_DAYS_WITHOUT_TRUTH):
        begin, end = firsts[gap], lasts[gap] + 1
        past = slice(np.searchsorted(starts[firsts], starts[begin] - HABIT_MEMORY), gap)
        # Where checks fall on shifts at random, long gaps come by chance. Derived: their length is geometric.
        recent = has_truth[max(begin - 90, int(has_truth.argmax())) : begin]
        by_chance = math.log(CHANCE_OF_GAP) / math.log(1 - recent.sum() / (len(recent) + 2))
        usual = _usual_gap(sizes[past], reported[past], brief=12)
        if len(sizes[past]) >= FEWEST_CHECKED_SHIFTS:
            # Enough gaps were seen to tell a timetable from chance.
            by_chance = min(by_chance, 3 * usual + 3)
        too_many = max(by_chance, 2 * usual + 1)
        overdue = (np.arange(1, end - begin + 1) >= too_many) & (
            working_day[begin:end] - working_day[begin - 1] >= FEWEST_DAYS_WITHOUT_TRUTH
        )
        if checked_so_far[begin] < FEWEST_CHECKED_SHIFTS:
            overdue &= starts[begin:end] - starts[begin] >= DAYS_WITHOUT_RARE_CHECKS * DAY
        late = first(overdue)
        if late is None:
            continue
        reported[gap] = True
        detected = int(np.searchsorted(record.seconds, starts[begin + late] + wait))
        if detected < len(record):
            resolved = max(int(shifts[end]), detected) if end < len(shifts) else None
            unchecked = int(units[shifts[begin:end]].sum())
            lapses.append(Lapse(check, int(shifts[begin]), detected, resolved, int(end - begin), unchecked))
    return lapses


def _no_truth(record: Record, lapses: list[Lapse]) -> Finding:
    ends = [lapse.resolved for lapse in lapses if lapse.resolved is not None]
    lasting = len(ends) < len(lapses)
    current = [lapse for lapse in lapses if lapse.resolved is None] if lasting else lapses
    onset = record.start(lapses[0].onset)
    missing = tuple(MissingChecks(one.check, one.shifts, one.units, record.name(one.onset)) for one in current)
    return record.finding(
        NoTruth(missing=missing),
        onset=onset,
        detected=record.start(lapses[0].detected),
        resolved=None if lasting else record.start(max(ends)),
        worsened=record.start(lapses[-1].detected) if lapses[-1].onset > lapses[0].detected else None,
        earliest_onset=onset,
    )
