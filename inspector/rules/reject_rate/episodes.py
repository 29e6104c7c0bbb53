"""Finds the stretches of shifts in which a count collapsed or jumped (steps 3 to 5)."""

import math
from dataclasses import dataclass

import numpy as np
from scipy.special import xlogy

from inspector.core.arrays import Flags, Floats
from inspector.core.evidence import Direction, Measure
from inspector.rules.record import first
from inspector.rules.reject_rate.usual_rate import (
    TINY,
    WIDTHS,
    Counts,
    Windows,
    before_window,
    window_sums,
    windows,
)

# Every number here is a judgement; benchmarks/early_warnings.py checks them together. Arrays go with WIDTHS.
FEWEST_REFERENCE_SHIFTS = 3
# Multiples of the usual level. A brief jump has to be large, because bad lots are brief.
COLLAPSE, BACK_TO_USUAL = 0.5, 0.7
JUMP = np.array([5, 4, 3, 2.5, 2, 2, 2])[:, None]
BEYOND_PEAK = 1.5
HIGHEST_ORDINARY_PEAK = np.array([8, 6, 5, 3, 2, 1.5, 1.5])[:, None]
# A collapse needs more than this many expected, and a jump this many extra.
FEWEST_IN_A_COLLAPSE, FEWEST_IN_A_JUMP = 4, 10
# Catches can jump only over this many shifts.
LONGER_THAN_A_LOT = 6
# Log likelihood ratios. A count of zero needs less: it is a single outcome, and what a blind camera gives.
THRESHOLD, ZERO_THRESHOLD, SHIFT_NAME_THRESHOLD = 9.5, 7.6, 10.5
RECOVERY = np.array([np.inf, np.inf, 8, 7, 6, 4, 2])[:, None]
# Onsets within this log likelihood of the best are plausible.
ONSET_MARGIN = 3
# A shift name or product in which trouble was seen is waited for this many shifts.
WAIT_FOR_SLICE = 24

OPPOSITE: dict[Direction, Direction] = {"down": "up", "up": "down"}


@dataclass(frozen=True)
class Counted:
    """What is counted, "rejects" or "catches", on the whole line or in the shifts of one name."""

    measure: Measure
    shift: str | None = None

    @property
    def is_all_rejects(self) -> bool:
        """The other counts cover much the same units, so they leave close calls to this one."""
        return self.measure == "rejects" and self.shift is None


@dataclass(frozen=True)
class RateChange:
    """A move away from the usual level, with its counts from `onset` to `detected`. Times are shift numbers."""

    counted: Counted
    earliest_onset: int
    onset: int
    detected: int
    count: float
    expected: float
    units: float

    @property
    def level(self) -> float:
        return self.count / self.expected


@dataclass(frozen=True)
class Episode:
    direction: Direction
    # The change that opened it, and then each that made it clearly worse.
    changes: list[RateChange]
    resolved: int | None
    accepted: bool = False

    @property
    def detected(self) -> int:
        return self.changes[0].detected

    def is_open_at(self, shift: int) -> bool:
        return self.detected <= shift and (self.resolved is None or shift < self.resolved)


def find_episodes(counted: Counted, counts: Counts, judge_from: int) -> list[Episode]:
    """The episodes in order. Shifts in trouble never join the usual level, so lasting trouble stays open."""
    episodes: list[Episode] = []
    healthy = np.ones(len(counts.shift), bool)
    begins_from = dict.fromkeys(OPPOSITE, judge_from)
    while len(counts.shift):
        view = windows(counts, healthy)
        alarms = {way: _alarms(counted, view, way, begins_from[way]) for way in OPPOSITE}
        detected = first((alarms["down"] | alarms["up"])[:, judge_from:])
        if detected is None:
            break
        detected += judge_from
        direction: Direction = "down" if alarms["down"][:, detected].any() else "up"
        change = _locate(counted, counts, view, alarms[direction], detected, begins_from[direction])

        # Products that first run during the trouble have no earlier level to protect.
        established = np.isin(counts.product, counts.product[counts.shift <= detected])
        troubled = established & (counts.shift >= change.onset)
        episode = _follow(counts, healthy & ~troubled, direction, change)
        episodes.append(episode)
        if episode.resolved is None:
            break
        healthy &= ~(troubled & (counts.shift <= episode.resolved))
        begins_from = {way: max(begins_from[way], detected + 1) for way in OPPOSITE}
        begins_from[direction] = episode.resolved + 1
        judge_from = episode.resolved
    return episodes


def _log_ratio(seen: Floats, expected: Floats, dispersion: Floats) -> Floats:
    """The negative binomial log-likelihood ratio of a count at its own level against the expected one."""
    shape = 1 / dispersion
    ratio = xlogy(seen, seen / expected) - (seen + shape) * np.log((seen + shape) / (expected + shape))
    # Upwards, rates have a longer tail, so it is capped at the z²/2 of a log-normal with this variance.
    capped = np.minimum(ratio, np.log(np.maximum(seen / expected, 1)) ** 2 / (2 * np.log1p(dispersion)))
    return np.asarray(np.where(seen > expected, capped, ratio))


def _alarms(counted: Counted, view: Windows, direction: Direction, begins_from: int, level: float = 1) -> Flags:
    """The windows that are far from `level` times the usual count, both in size and beyond chance."""
    expected = view.expected * level
    if direction == "down":
        seen: Floats = view.seen + view.awaited
        far = (seen <= COLLAPSE * expected) & (expected > FEWEST_IN_A_COLLAPSE)
    else:
        seen = view.seen
        needed = np.maximum(JUMP, BEYOND_PEAK * np.minimum(view.peak / level, HIGHEST_ORDINARY_PEAK))
        far = seen - expected >= np.maximum((needed - 1) * level * view.expected_in_full, FEWEST_IN_A_JUMP)
        far &= counted.is_all_rejects | ((WIDTHS >= LONGER_THAN_A_LOT) & (counted.shift is None))
    rows, shifts = np.nonzero(far)
    begins = shifts + 1 - WIDTHS[rows, 0]
    history = view.history[np.maximum(begins, 0)]
    at = rows, shifts
    is_zero = (seen[at] == 0) & counted.is_all_rejects
    # New lines get a lower threshold for a count of zero, since they have too little record to reach the usual one.
    for_zero = np.minimum(ZERO_THRESHOLD, np.log(20 * (history + 3))) + 0.5 * (rows > 0)
    threshold = np.where(is_zero, for_zero, THRESHOLD if counted.shift is None else SHIFT_NAME_THRESHOLD)
    dispersion = view.dispersion[at] + view.dispersion_error[at] * ~(is_zero & (rows == 0))
    significant = _log_ratio(seen[at], expected[at], dispersion) >= threshold
    far[at] = significant & (begins >= begins_from) & (history >= FEWEST_REFERENCE_SHIFTS)
    return far


def _locate(
    counted: Counted, counts: Counts, view: Windows, alarms: Flags, detected: int, begins_from: int, base: float = 1
) -> RateChange:
    """The change from `base` times the usual count that the narrowest alarming window shows, with its onset."""
    row = int(alarms[:, detected].argmax())
    level = max(view.seen[row, detected], 0.5) / (base * view.expected[row, detected])
    oldest = max(begins_from, detected + 1 - 2 * int(WIDTHS.max()))
    known = view.usual > 0
    seen, expected, units = (
        counts.by_shift(values)[oldest : detected + 1][::-1]
        for values in (counts.count * known, base * view.usual, counts.units * known)
    )
    shape = 1 / view.dispersion[0, detected]

    def evidence_since(level: float, among: Flags) -> Floats:
        evidence = seen * math.log(level) - (seen + shape) * np.log((level * expected + shape) / (expected + shape))
        return np.where(among & (expected > 0), np.cumsum(evidence * among), -np.inf)

    since = evidence_since(level, expected > 0)
    back = int(since.argmax())
    # Trouble may have been milder at first, or kept to this shift's name, or begun late in the shift before.
    names = counts.shift_names[oldest : detected + 1][::-1]
    milder = [
        evidence_since(COLLAPSE if level < 1 else 1 / COLLAPSE, among) for among in (expected > 0, names == names[0])
    ]
    likely = np.flatnonzero(since >= since[back] - ONSET_MARGIN)
    furthest = max(int(likely[-1]), *(int(evidence.argmax()) for evidence in milder)) + 1
    count, usual_count, among = (float(values[: back + 1].sum()) for values in (seen, expected, units))
    return RateChange(counted, max(detected - furthest, 0), detected - back, detected, count, usual_count / base, among)


def _follow(counts: Counts, healthy: Flags, direction: Direction, opening: RateChange) -> Episode:
    """The episode that a change opens, judged by the level before it, until it recovers or moves the other way."""
    view, counted = windows(counts, healthy), opening.counted
    reversals = _alarms(counted, view, OPPOSITE[direction], opening.detected + 1)
    resolved = first(reversals | _recoveries(counts, view, direction, opening))
    changes = [opening]
    while changes[-1].count > 0:
        after = changes[-1].detected + 1
        alarms = _alarms(counted, view, direction, after, changes[-1].level)
        worsened = first(alarms[:, :resolved])
        if worsened is None:
            break
        changes.append(_locate(counted, counts, view, alarms, worsened, after, changes[-1].level))
    return Episode(direction, changes, resolved)


def _recoveries(counts: Counts, view: Windows, direction: Direction, opening: RateChange) -> Flags:
    """The windows that are near the usual level again, and clearly away from the level of the trouble so far."""
    down = direction == "down"
    usual = view.usual * (counts.settled & (counts.shift >= opening.onset))
    count = (counts.count if down else counts.count + counts.awaited) * (usual > 0)
    # After a large jump, any level that would not itself be a jump will do.
    highest = np.clip(opening.level / 3, 1 / BACK_TO_USUAL, JUMP.min())

    def recovered(among: Flags) -> tuple[Flags, Flags]:
        by_shift = [counts.by_shift(values * among) for values in (count, usual)]
        seen, expected = (window_sums(values) for values in by_shift)
        ran = expected > TINY
        near = ran & (seen >= BACK_TO_USUAL * expected if down else seen <= highest * expected)
        seen_so_far, usual_so_far = (before_window(np.cumsum(values))[near] for values in by_shift)
        level = (seen_so_far + opening.count + 1) / (usual_so_far + opening.expected)
        level = np.minimum(level, COLLAPSE) if down else np.maximum(level, JUMP.min())
        evidence = _log_ratio(seen[near], level * expected[near], view.dispersion[near])
        near[near] = evidence >= np.broadcast_to(RECOVERY, near.shape)[near]
        return near, ran

    over, _ = recovered(usual > 0)
    # Good day shifts do not clear a camera that is blind at night, nor does one product clear another.
    opened = (counts.shift >= opening.onset) & (counts.shift <= opening.detected)
    for slices in (counts.shift_names[counts.shift], counts.product):
        over_in_slice, ran = recovered(np.isin(slices, slices[opened]))
        over &= np.where(ran, over_in_slice, WIDTHS >= WAIT_FOR_SLICE)
    over &= np.arange(over.shape[1]) - WIDTHS >= opening.detected
    return over
