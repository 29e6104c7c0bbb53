"""Follows an open drop against the baseline it left: where it is confined, and when it ends (steps 6 and 7)."""

import math
from collections.abc import Iterator
from dataclasses import dataclass, replace

import numpy as np
from scipy.special import expit, logit

from inspector.core.arrays import Flags, Floats, Ints
from inspector.rules.recall.baseline import Baseline, Expectation, expect
from inspector.rules.recall.defects import WHOLE_LINE, Defects, Scope
from inspector.rules.recall.likelihood import log_ratios_at
from inspector.rules.recall.onset import log, log_sum, onset_evidence, shiryaev_roberts
from inspector.rules.recall.scan import FIRST_LOOK, LevelChange
from inspector.rules.record import first

# Every number here is a judgement; the parts `life` and `shapes` of benchmarks/detection check them.
# The sizes of drop, in log odds, all equally likely.
SIZES = np.array([0.35, 0.5, 0.7, 0.9, 1.1, 1.4, 1.8, 2.4, 3.2, 4.5, 7, 12])
SIZE_PRIOR = np.full(len(SIZES), -math.log(len(SIZES)))
# The evidence that ends a drop, by its size. A shallow drop looks like a recovery far more often than a deep one.
DROP_SIZES, DROP_RECOVERY = (0.8, 1.5), (math.log(10_000), math.log(200))
# Recovery must beat a small remaining drop, or a partial repair would pass for a whole one. Small is this much in log
# odds beyond the baseline's error, or two points of recall if that is more, and at most this share of the drop.
SMALL_DROP, SMALL_POINTS, SHARE_OF_DROP = 0.62, 0.02, 0.8
# An audit that leans to the cut-off may see only this share of a drop, as the other escapes lie lower.
SEEN_NEAR = 0.6
# Where a shift should find fewer escapes than this, a repair in it is that much less likely beforehand. Otherwise a
# drop on a thinly audited line would end by merely growing old.
FULL_SHIFT = 0.3
# The last shifts before a recovery is declared must hold none that speaks ten to one against it.
CLEAN_SHIFTS, BAD_SHIFT = 3, -math.log(10)

# A shift name or product is named on CLEAR evidence that is also SINGLED_OUT above the line's, and a shift name needs
# REPEATED without its worst shift. It is not named if the rest fell too: CLEAR since the onset, or REST_FELL_LATER.
CLEAR, SINGLED_OUT, REPEATED, REST_FELL_LATER = math.log(100), math.log(10), math.log(3), math.log(20_000)


@dataclass(frozen=True)
class Course:
    scope: Scope = WHOLE_LINE
    # The shift where recall most likely came back, and the shift that proved it.
    repaired: int | None = None
    resolved: int | None = None


@dataclass(frozen=True)
class ScopeTerms:
    scope: Scope
    # For each shift since the onset: the log likelihood ratio of each size of drop, whether the shift can show a
    # recovery, and whether the part is singled out by then.
    log_ratios: Floats
    may_show: Flags
    named: Flags


def follow(defects: Defects, baseline: Baseline, dispersion: Floats, drop: LevelChange, stop: int) -> Course:
    """The drop's scope, and its end if that comes before `stop`."""
    course = _first_course(defects, baseline, dispersion, drop, stop)
    if course.resolved is None or not defects.leans[course.resolved]:
        return course

    def fell(part: Defects, stop: int) -> bool:
        sample = expect(part, baseline, drop.onset, stop, course.scope).shifts
        return bool(_since_onset(log_ratios_at(sample, SIZES, dispersion)).max() >= CLEAR)

    # Calm near the cut-off is no repair of a drop that never showed there.
    if (drop.hidden or fell(defects.far, course.resolved + 1)) and not fell(defects.near, course.resolved + 1):
        far = _first_course(defects.far, baseline, dispersion, drop, stop)
        return far if far.resolved is None else replace(far, resolved=max(far.resolved, course.resolved))
    return course


def _first_course(defects: Defects, baseline: Baseline, dispersion: Floats, drop: LevelChange, stop: int) -> Course:
    near = drop.detected + FIRST_LOOK
    if near < stop and (course := _follow(defects, baseline, dispersion, drop, near)).resolved is not None:
        return course
    return _follow(defects, baseline, dispersion, drop, stop)


def recovery(
    log_ratios: Floats, prior: Floats, needed: Floats | float, may_show: Flags, may_end: Flags
) -> tuple[int, int] | None:
    """The shift where a recovery most likely began and the shift that proved it, if any did.

    `log_ratios` are for recovered levels. Shifts outside `may_show` can only count against it.
    """
    log_ratios = np.where(may_show[:, None], log_ratios, np.minimum(log_ratios, 0))
    log_priors = np.where(may_show[:, None], prior, -np.inf)
    # On a busy line one good shift is proof. Trouble that returns every night must not end every morning.
    bad = (log_ratios.max(axis=1) < BAD_SHIFT) | ~_ever(may_show)
    clean = np.convolve(bad, np.ones(CLEAN_SHIFTS))[: len(bad)] == 0
    proved = first((log_sum(shiryaev_roberts(log_ratios, log_priors)) >= needed) & clean & may_show & may_end)
    if proved is None:
        return None
    return int(onset_evidence(log_ratios[: proved + 1], log_priors[: proved + 1]).argmax()), proved


def _follow(defects: Defects, baseline: Baseline, dispersion: Floats, drop: LevelChange, stop: int) -> Course:
    expected = expect(defects, baseline.between(0, drop.onset), drop.onset, stop)
    opened = drop.detected - drop.onset
    parts = list(_parts(defects, expected, dispersion, drop.onset, opened))
    by_part = [np.where(part.named, _since_onset(part.log_ratios), -np.inf) for part in parts[1:]]
    leading = np.argmax([np.full(stop - drop.onset, -1e300), *by_part], axis=0)
    settled = ~defects.provisional[drop.onset : stop]
    small = _small_drop(expected, opened) * (SEEN_NEAR if defects.leans[drop.detected] else 1)

    courses = []
    for index in np.unique(leading[opened:]):
        part = parts[index]
        first_named = opened + int(np.argmax(leading[opened:] == index))
        size = SIZES[np.cumsum(part.log_ratios, axis=0).argmax(axis=1)]
        # Few escapes are ever found in the far bands, so whatever showed there was deep.
        needed = DROP_RECOVERY[1] if defects.bands.are_far else np.interp(size, DROP_SIZES, DROP_RECOVERY)
        remaining = np.abs(SIZES - min(small, SHARE_OF_DROP * size[first_named])).argmin()
        may_show = part.may_show & settled & (np.arange(len(settled)) > opened)
        escapes = expected.shifts.defects * expit(expected.shifts.log_odds + SIZES[remaining])
        prior = log(np.minimum(escapes / FULL_SHIFT, 1))[:, None]
        if back := recovery(-part.log_ratios[:, [remaining]], prior, needed, may_show, leading == index):
            courses.append(Course(part.scope, drop.onset + back[0], drop.onset + back[1]))
    return min(courses, key=lambda course: course.resolved or 0, default=Course(parts[leading[-1]].scope))


def _small_drop(expected: Expectation, opened: int) -> float:
    """The size of a small drop. It grows by twice the baseline's standard error, since that level is unproved."""
    level = expected.line_level[0]
    by_points = logit(min(expit(level) + SMALL_POINTS, 0.9999)) - level
    error = np.sqrt(np.median(expected.shifts.count_variance[: opened + 1]))
    return float(max(SMALL_DROP + 2 * min(error, 0.6), by_points))


def _parts(
    defects: Defects, expected: Expectation, dispersion: Floats, onset: int, opened: int
) -> Iterator[ScopeTerms]:
    """The whole line, then every shift name and product that is ever singled out."""
    line = log_ratios_at(expected.shifts, SIZES, dispersion)
    counted = expected.shifts.defects > 0
    if len(defects.record.products.names) > 1:
        yield from _line_and_products(expected, line, dispersion, opened)
    else:
        yield ScopeTerms(WHOLE_LINE, line, counted, counted)

    names = defects.name[onset : onset + len(line)]
    for name in np.unique(names):
        own = line * (names == name)[:, None]
        repeated = _since_onset(own) - np.maximum.accumulate(log_sum(own + SIZE_PRIOR)) >= REPEATED
        if (named := _singled_out(own, line, opened, repeated)).any():
            yield ScopeTerms(Scope(name=int(name)), own, counted & (names == name), named)


def _line_and_products(expected: Expectation, line: Floats, dispersion: Floats, opened: int) -> list[ScopeTerms]:
    by_product = log_ratios_at(expected.by_product, SIZES, dispersion)
    whole = _by_shift(by_product, expected.shift, len(line))
    counted = expected.by_product.defects > 0
    parts, may_show = [], np.zeros(len(line), dtype=bool)
    for product in np.unique(expected.product[counted]):
        rows = counted & (expected.product == product)
        own = _by_shift(by_product[rows], expected.shift[rows], len(line))
        made = np.isin(np.arange(len(line)), expected.shift[rows])
        # A changeover to a product that never fell is no repair.
        may_show |= made & (made[: opened + 1].any() | _ever(_since_onset(own) >= CLEAR))
        if (named := _singled_out(own, whole, opened)).any():
            parts.append(ScopeTerms(Scope(product=int(product)), own, made, named))
    return [ScopeTerms(WHOLE_LINE, line, may_show, may_show), *parts]


def _singled_out(own: Floats, whole: Floats, opened: int, allowed: Flags | bool = True) -> Flags:
    evidence = _since_onset(own)
    is_open = np.arange(len(own)) >= opened
    stands_out = allowed & is_open & (evidence >= np.maximum(CLEAR, _since_onset(whole) + SINGLED_OUT))
    if not stands_out.any():
        return stands_out
    rest = whole - own
    rest_lately = log_sum(shiryaev_roberts(rest, np.where(rest.any(axis=1, keepdims=True), SIZE_PRIOR, -np.inf)))
    rest_fell = (_since_onset(rest) >= CLEAR) | (rest_lately >= REST_FELL_LATER)
    return _ever(stands_out) & ~_ever(rest_fell)


def _ever(flags: Flags) -> Flags:
    return np.cumsum(flags) > 0


def _since_onset(log_ratios: Floats) -> Floats:
    return log_sum(np.cumsum(log_ratios, axis=0) + SIZE_PRIOR)


def _by_shift(log_ratios: Floats, shift: Ints, length: int) -> Floats:
    sums = np.zeros((length, log_ratios.shape[1]))
    np.add.at(sums, shift, log_ratios)
    return sums
