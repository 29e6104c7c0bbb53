"""Finds the stretches of shifts in which a count collapsed or jumped."""

import math
from dataclasses import dataclass
from enum import StrEnum

import numpy as np
from scipy.special import xlogy

from inspector.core.arrays import Flags, Floats
from inspector.core.evidence import Measure
from inspector.rules.record import first
from inspector.rules.reject_rate.usual_rate import (
    TINY,
    WIDTHS,
    Counts,
    Windows,
    before_window,
    forecast,
    window_sums,
    windows,
)

# Shifts compared with a usual level before any is judged.
LEAST_EXPERIENCE = 3

# Multiples of the usual level. A brief jump has to be large, because bad lots are brief.
COLLAPSE = 0.5
JUMP = np.array([5, 4, 3, 2.5, 2, 2, 2])[:, None]
BEYOND_PEAK = 1.5
HIGHEST_ORDINARY_PEAK = np.array([8, 6, 5, 3, 2, 1.5, 1.5])[:, None]
BACK_TO_USUAL = 0.7
FEWEST_IN_A_JUMP = 10
LONGER_THAN_A_LOT = 6

# Log-likelihood ratios. No count at all needs less: it is a single outcome, and what a blind camera gives.
NEWS = 9.5
NEWS_OF_NOTHING = 7.6
NEWS_OF_ONE_SHIFT_NAME = 10.5
RECOVERY = np.array([np.inf, np.inf, 8, 7, 6, 4, 2])[:, None]
ONSET_DOUBT = 3
# A shift name or product in which trouble was seen is waited for this many shifts.
WAIT_FOR_SLICE = 24


class Direction(StrEnum):
    DOWN = "down"
    UP = "up"


@dataclass(frozen=True)
class Counted:
    """What is counted, "rejects" or "catches", on the whole line or in the shifts of one name."""

    measure: Measure
    shift: str | None = None

    @property
    def leads(self) -> bool:
        """All rejects of the line. The other watches see much the same units, so they leave close calls to this one."""
        return self.measure == "rejects" and self.shift is None


@dataclass(frozen=True)
class RateChange:
    """A move away from the usual level, with its counts from `onset` to `detected`. Times are shift numbers."""

    watch: Counted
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


def find_episodes(watch: Counted, counts: Counts, judge_from: int) -> list[Episode]:
    """Replays the counts. Shifts in trouble never join the usual level, so lasting trouble stays open."""
    episodes: list[Episode] = []
    healthy = np.ones(len(counts.shift), bool)
    begins_from = dict.fromkeys(Direction, judge_from)
    while len(counts.shift):
        usual = forecast(counts, healthy)
        view = windows(counts, usual, healthy)
        alarms = {way: _alarms(watch, view, way, begins_from[way]) for way in Direction}
        detected = first((alarms[Direction.DOWN] | alarms[Direction.UP])[:, judge_from:])
        if detected is None:
            break
        detected += judge_from
        direction = Direction.DOWN if alarms[Direction.DOWN][:, detected].any() else Direction.UP
        change = _locate(watch, counts, usual.expected, view, alarms[direction], detected, begins_from[direction])

        # Products that first run during the trouble have no earlier level to protect.
        established = np.isin(counts.product, counts.product[counts.shift <= detected])
        troubled = established & (counts.shift >= change.onset)
        episode = _follow(counts, healthy & ~troubled, direction, change)
        episodes.append(episode)
        if episode.resolved is None:
            break
        healthy &= ~(troubled & (counts.shift <= episode.resolved))
        begins_from = {way: max(begins_from[way], detected + 1) for way in Direction}
        begins_from[direction] = episode.resolved + 1
        judge_from = episode.resolved
    return episodes


def _surprise(seen: Floats, expected: Floats, swing: Floats) -> Floats:
    """The negative binomial log-likelihood ratio of a count at its own level against the expected one."""
    shape = 1 / swing
    ratio = xlogy(seen, seen / expected) - (seen + shape) * np.log((seen + shape) / (expected + shape))
    # Upwards, rates have the longer tail of a log-normal.
    capped = np.minimum(ratio, np.log(np.maximum(seen / expected, 1)) ** 2 / (2 * np.log1p(swing)))
    return np.asarray(np.where(seen > expected, capped, ratio))


def _alarms(watch: Counted, view: Windows, direction: Direction, begins_from: int, level: float = 1) -> Flags:
    """The windows that are far from `level` times the usual count, both in size and beyond chance."""
    expected = view.expected * level
    if direction is Direction.DOWN:
        seen: Floats = view.seen + view.awaited
        far = (seen <= COLLAPSE * expected) & (expected > 4)
    else:
        seen = view.seen
        needed = np.maximum(JUMP, BEYOND_PEAK * np.minimum(view.peak / level, HIGHEST_ORDINARY_PEAK))
        far = seen - expected >= np.maximum((needed - 1) * level * view.expected_in_full, FEWEST_IN_A_JUMP)
        far &= watch.leads | ((WIDTHS >= LONGER_THAN_A_LOT) & (watch.shift is None))
    rows, shifts = np.nonzero(far)
    begins = shifts + 1 - WIDTHS[rows, 0]
    experience = view.experience[np.maximum(begins, 0)]
    at = rows, shifts
    nothing = (seen[at] == 0) & watch.leads
    # A line is young only once, so it can afford a lower bar for blindness while its record is too short to be sure of.
    bar = np.where(nothing, np.minimum(NEWS_OF_NOTHING, np.log(20 * (experience + 3))) + 0.5 * (rows > 0), NEWS)
    bar += 0 if watch.shift is None else NEWS_OF_ONE_SHIFT_NAME - NEWS
    swing = view.swing[at] + view.swing_error[at] * ~(nothing & (rows == 0))
    news = _surprise(seen[at], expected[at], swing) >= bar
    far[at] = news & (begins >= begins_from) & (experience >= LEAST_EXPERIENCE)
    return far


def _locate(
    watch: Counted,
    counts: Counts,
    usual: Floats,
    view: Windows,
    alarms: Flags,
    detected: int,
    begins_from: int,
    base: float = 1,
) -> RateChange:
    """The likeliest onset of the change from `base` times the usual count that the narrowest alarming window shows."""
    row = int(alarms[:, detected].argmax())
    level = max(view.seen[row, detected], 0.5) / (base * view.expected[row, detected])
    oldest = max(begins_from, detected + 1 - 2 * int(WIDTHS.max()))
    known = usual > 0
    seen, expected, units = (
        counts.by_shift(values)[oldest : detected + 1][::-1]
        for values in (counts.count * known, base * usual, counts.units * known)
    )
    shape = 1 / view.swing[0, detected]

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
    likely = np.flatnonzero(since >= since[back] - ONSET_DOUBT)
    furthest = max(int(likely[-1]), *(int(evidence.argmax()) for evidence in milder)) + 1
    count, usual_count, among = (float(values[: back + 1].sum()) for values in (seen, expected, units))
    return RateChange(watch, max(detected - furthest, 0), detected - back, detected, count, usual_count / base, among)


def _follow(counts: Counts, healthy: Flags, direction: Direction, opening: RateChange) -> Episode:
    """Follows a change against the level from before it, until the count recovers or swings the other way."""
    usual = forecast(counts, healthy)
    view = windows(counts, usual, healthy)
    watch = opening.watch
    opposite = Direction.UP if direction is Direction.DOWN else Direction.DOWN
    over = _alarms(watch, view, opposite, opening.detected + 1) | _recoveries(
        counts, usual.expected, view, direction, opening
    )
    resolved = first(over)
    changes = [opening]
    while changes[-1].count > 0:
        after = changes[-1].detected + 1
        alarms = _alarms(watch, view, direction, after, changes[-1].level)
        worsened = first(alarms[:, :resolved])
        if worsened is None:
            break
        changes.append(_locate(watch, counts, usual.expected, view, alarms, worsened, after, changes[-1].level))
    return Episode(direction, changes, resolved)


def _recoveries(counts: Counts, usual: Floats, view: Windows, direction: Direction, opening: RateChange) -> Flags:
    """The windows that are near the usual level again, and clearly away from the level of the trouble so far."""
    down = direction is Direction.DOWN
    usual = usual * (counts.settled & (counts.shift >= opening.onset))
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
        surprise = _surprise(seen[near], level * expected[near], view.swing[near])
        near[near] = surprise >= np.broadcast_to(RECOVERY, near.shape)[near]
        return near, ran

    over, _ = recovered(usual > 0)
    # Good day shifts do not clear a camera that is blind at night, nor does one product clear another.
    opened = (counts.shift >= opening.onset) & (counts.shift <= opening.detected)
    for slices in (counts.shift_names[counts.shift], counts.product):
        over_in_slice, ran = recovered(np.isin(slices, slices[opened]))
        over &= np.where(ran, over_in_slice, WIDTHS >= WAIT_FOR_SLICE)
    over &= np.arange(over.shape[1]) - WIDTHS >= opening.detected
    return over
