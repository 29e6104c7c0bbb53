"""Follows an open drop against the baseline it left: where it is confined, and when it is over."""

import math
from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np
from scipy.special import expit, logit

from inspector.core.arrays import Flags, Floats, Ints
from inspector.rules.recall import likelihood as ev
from inspector.rules.recall.baseline import Baseline, Expected, expect
from inspector.rules.recall.budget import DROP_RECOVERY, DROP_SIZES
from inspector.rules.recall.defects import WHOLE_LINE, DefectRecord, Scope
from inspector.rules.recall.scan import FIRST_LOOK, LevelChange

SIZES = np.array([0.35, 0.5, 0.7, 0.9, 1.1, 1.4, 1.8, 2.4, 3.2, 4.5, 7, 12])
SIZE_PRIOR = np.full(len(SIZES), -math.log(len(SIZES)))

# Recovery must beat a small remaining drop, or a partial repair would pass for a whole one. Small is this much in log
# odds beyond the baseline's own doubt, or two points of recall if that is more, and always less than the drop itself.
SMALL_DROP = 0.62
SMALL_POINTS = 0.02
SHARE_OF_DROP = 0.8
# The last shifts before a recovery is declared must hold none that speaks ten to one against it.
CLEAN_SHIFTS = 3
BAD_SHIFT = -math.log(10)

# A shift name or product is named on ten times the line's evidence, unless the rest of the line has dropped too.
SINGLED_OUT = math.log(10)
REPEATED = math.log(3)
CLEAR = math.log(100)
REST_FELL_LATER = math.log(20_000)


@dataclass(frozen=True)
class Course:
    scope: Scope
    # The shift where recall most likely came back, and the shift that proved it.
    repaired: int | None = None
    resolved: int | None = None


@dataclass(frozen=True)
class Part:
    scope: Scope
    # For each shift since the onset: the log likelihood ratio of each size of drop, whether the shift can show a
    # recovery, and whether the part is singled out by then.
    steps: Floats
    witness: Flags
    named: Flags


def follow(record: DefectRecord, baseline: Baseline, scatter: Floats, drop: LevelChange, stop: int) -> Course:
    near = drop.detected + FIRST_LOOK
    if near < stop and (course := _follow(record, baseline, scatter, drop, near)).resolved is not None:
        return course
    return _follow(record, baseline, scatter, drop, stop)


def recovery(
    steps: Floats, prior: Floats, needed: Floats | float, may_show: Flags, may_end: Flags
) -> tuple[int, int] | None:
    """The shift where a recovery most likely began and the shift that proved it, if any did.

    `steps` are log likelihood ratios for recovered levels. Shifts outside `may_show` can only count against it.
    """
    steps = np.where(may_show[:, None], steps, np.minimum(steps, 0))
    entries = np.where(may_show[:, None], prior, -np.inf)
    # On a busy line one good shift is proof. Trouble that returns every night must not end every morning.
    bad = (steps.max(axis=1) < BAD_SHIFT) | ~_ever(may_show)
    clean = np.convolve(bad, np.ones(CLEAN_SHIFTS))[: len(bad)] == 0
    proved = ev.first((ev.log_sum(ev.accumulate(steps, entries)) >= needed) & clean & may_show & may_end)
    if proved is None:
        return None
    return int(ev.onset_evidence(steps[: proved + 1], entries[: proved + 1]).argmax()), proved


def _follow(record: DefectRecord, baseline: Baseline, scatter: Floats, drop: LevelChange, stop: int) -> Course:
    expected = expect(record, baseline.between(0, drop.onset), drop.onset, stop)
    opened = drop.detected - drop.onset
    parts = list(_parts(record, expected, scatter, drop.onset, opened))
    strength = [np.where(part.named, _since_onset(part.steps), -np.inf) for part in parts[1:]]
    in_charge = np.argmax([np.full(stop - drop.onset, -1e300), *strength], axis=0)
    settled = ~record.provisional[drop.onset : stop]
    small = _small_drop(expected, opened)

    courses = []
    for index in np.unique(in_charge[opened:]):
        part = parts[index]
        first_named = opened + int(np.argmax(in_charge[opened:] == index))
        size = SIZES[np.cumsum(part.steps, axis=0).argmax(axis=1)]
        needed = np.interp(size, DROP_SIZES, DROP_RECOVERY)
        remaining = np.abs(SIZES - min(small, SHARE_OF_DROP * size[first_named])).argmin()
        may_show = part.witness & settled & (np.arange(len(settled)) > opened)
        if back := recovery(-part.steps[:, [remaining]], np.zeros(1), needed, may_show, in_charge == index):
            courses.append(Course(part.scope, drop.onset + back[0], drop.onset + back[1]))
    return min(courses, key=lambda course: course.resolved or 0, default=Course(parts[in_charge[-1]].scope))


def _small_drop(expected: Expected, opened: int) -> float:
    """It grows with the baseline's own uncertainty: a line cannot be held to a level it never proved."""
    level = expected.line_level[0]
    by_points = logit(min(expit(level) + SMALL_POINTS, 0.9999)) - level
    doubt = np.sqrt(np.median(expected.shifts.count_variance[: opened + 1]))
    return float(max(SMALL_DROP + 2 * min(doubt, 0.6), by_points))


def _parts(record: DefectRecord, expected: Expected, scatter: Floats, onset: int, opened: int) -> Iterator[Part]:
    """The whole line, then every shift name and product that is ever singled out."""
    line = _steps(expected.shifts, scatter)
    counted = expected.shifts.defects > 0

    if len(record.products) > 1:
        yield from _line_and_products(expected, line, scatter, opened)
    else:
        yield Part(WHOLE_LINE, line, counted, counted)

    names = record.name[onset : onset + len(line)]
    for name in np.unique(names):
        own = line * (names == name)[:, None]
        # One bad night is no pattern, so the shift name must stand out without its worst shift.
        repeated = _since_onset(own) - np.maximum.accumulate(ev.log_sum(own + SIZE_PRIOR)) >= REPEATED
        if (named := _singled_out(own, line, opened, repeated)).any():
            yield Part(Scope(name=int(name)), own, counted & (names == name), named)


def _line_and_products(expected: Expected, line: Floats, scatter: Floats, opened: int) -> list[Part]:
    cells = _steps(expected.cells, scatter)
    whole = _by_shift(cells, expected.shift, len(line))
    counted = expected.cells.defects > 0
    parts, witness = [], np.zeros(len(line), dtype=bool)
    for product in np.unique(expected.product[counted]):
        rows = counted & (expected.product == product)
        own = _by_shift(cells[rows], expected.shift[rows], len(line))
        made = np.isin(np.arange(len(line)), expected.shift[rows])
        # A changeover to a product that never fell is no repair.
        witness |= made & (made[: opened + 1].any() | _ever(_since_onset(own) >= CLEAR))
        if (named := _singled_out(own, whole, opened)).any():
            parts.append(Part(Scope(product=int(product)), own, made, named))
    return [Part(WHOLE_LINE, line, witness, witness), *parts]


def _singled_out(own: Floats, whole: Floats, opened: int, allowed: Flags | bool = True) -> Flags:
    evidence = _since_onset(own)
    is_open = np.arange(len(own)) >= opened
    stands_out = allowed & is_open & (evidence >= np.maximum(CLEAR, _since_onset(whole) + SINGLED_OUT))
    if not stands_out.any():
        return stands_out
    rest = whole - own
    rest_lately = ev.log_sum(ev.accumulate(rest, np.where(rest.any(axis=1, keepdims=True), SIZE_PRIOR, -np.inf)))
    rest_fell = (_since_onset(rest) >= CLEAR) | (rest_lately >= REST_FELL_LATER)
    return _ever(stands_out) & ~_ever(rest_fell)


def _ever(flags: Flags) -> Flags:
    return np.cumsum(flags) > 0


def _steps(sample: ev.Sample, scatter: Floats) -> Floats:
    fit = ev.fit_at(sample, sample.log_odds[:, None] + np.append(0, SIZES), scatter)
    return fit[:, 1:] - fit[:, :1]


def _since_onset(steps: Floats) -> Floats:
    return ev.log_sum(np.cumsum(steps, axis=0) + SIZE_PRIOR)


def _by_shift(steps: Floats, shift: Ints, length: int) -> Floats:
    sums = np.zeros((length, steps.shape[1]))
    np.add.at(sums, shift, steps)
    return sums
