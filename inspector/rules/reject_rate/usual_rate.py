"""What a line usually rejects or catches, and how widely that swings. Every figure comes from earlier shifts alone."""

from dataclasses import dataclass

import numpy as np

from inspector.core.arrays import Flags, Floats, Ints
from inspector.rules.record import group_starts, running_sum, sum_before, sum_by

# Counts are judged over this many shifts at once. Arrays of windows have a row for each width, and a column for each
# shift at which a window ends.
WIDTHS = np.array([1, 2, 3, 6, 12, 24, 48])[:, None]

# All in shifts.
RATE_MEMORY = 270
SWING_MEMORY = 1095
PRODUCT_IS_NEW_FOR = 3

# A swing is the variance of the true rate, relative to its usual level. No real line is perfectly steady.
LEAST_SWING = 0.005
# A line with this many products, which spends this share of its time on new ones, is judged on those too.
MANY_PRODUCTS = 10
MOSTLY_NEW = 1 / 3
TINY = 1e-9


@dataclass(frozen=True)
class Counts:
    """Rejects or catches, with one entry for each product in each shift, sorted by product and then by shift."""

    product: Ints
    shift: Ints
    count: Floats
    # The units among which `count` was found.
    units: Floats
    # Further catches that may be waiting among rejects whose review is late.
    awaited: Floats
    settled: Flags
    # For each shift, a code for its name.
    shift_names: Ints

    def by_shift(self, values: Floats) -> Floats:
        return sum_by(self.shift, values, len(self.shift_names))


@dataclass(frozen=True)
class Forecast:
    """The usual count of each entry, which is 0 where none is known, and the earlier record that it rests on."""

    expected: Floats
    count_behind: Floats
    shifts_behind: Floats
    # The extra swing of a product that is judged by the rate of others.
    novelty: Floats


@dataclass(frozen=True)
class Windows:
    seen: Floats
    awaited: Floats
    expected: Floats
    swing: Floats
    # The standard error of `swing`.
    swing_error: Floats
    # The expected count if no shift were short, so that a bad hour is not taken for a bad shift.
    expected_in_full: Floats
    # The highest multiple of the usual level in earlier windows.
    peak: Floats
    # For each shift, how many were compared with a usual level before it.
    experience: Floats


def window_sums(values: Floats) -> Floats:
    sums = running_sum(values)
    return sums[1:] - before_window(sums[1:])


def before_window(values: Floats) -> Floats:
    """For each window, the value at the shift before its first. `values` has one row, or one for each width."""
    earlier = np.zeros((len(WIDTHS), values.shape[-1]))
    for row, width in enumerate(WIDTHS[:, 0]):
        earlier[row, width:] = (values[row] if values.ndim == 2 else values)[:-width]
    return earlier


def forecast(counts: Counts, healthy: Flags) -> Forecast:
    """Each product at its own rate over its latest healthy entries, so that a change of mix is no surprise."""
    usable = healthy & counts.settled
    log_rate = np.log((counts.count + 0.5) / counts.units)
    terms = np.stack([counts.count, counts.units, counts.units * log_rate, np.ones(len(log_rate))])
    behind = sum_before(terms, usable, RATE_MEMORY, group_starts(counts.product))
    new = behind[3] < PRODUCT_IS_NEW_FOR
    expected = np.where(new, 0, counts.units * _rate(behind))
    novelty = np.zeros(len(expected))
    if counts.product[-1] + 1 >= MANY_PRODUCTS:
        # A line that keeps changing product would never be judged, so its new products stand in for each other.
        pooled = _line_sums(counts, terms, usable & new)
        guess = counts.units * _rate(pooled)
        misses = np.stack([np.clip(_excess(counts.count, guess)[0], 0, 4), terms[3]])
        missed, guesses = _line_sums(counts, misses, usable & new & (pooled[3] > 0))
        debuts = counts.by_shift((np.diff(counts.product, prepend=-1) != 0) * 1.0)
        all_units, new_units = _line_sums(counts, np.stack([counts.units, counts.units * new]), usable)
        stand_in = new & (np.cumsum(debuts)[counts.shift] >= MANY_PRODUCTS) & (new_units > MOSTLY_NEW * all_units)
        expected = np.where(stand_in, guess, expected)
        novelty = stand_in * missed / np.maximum(guesses, 1)
        behind = np.where(stand_in, pooled, behind)
    return Forecast(expected, behind[0], behind[3], novelty)


def _rate(behind: Floats) -> Floats:
    count, units, log_rate = behind[0], np.maximum(behind[1], TINY), behind[2]
    # The geometric mean caps the plain one, which a few bad lots would lift far above the everyday level.
    return np.asarray(np.minimum((count + 0.5) / units, 1.05 * np.exp(log_rate / units)))


def _line_sums(counts: Counts, terms: Floats, usable: Flags) -> Floats:
    by_shift = np.stack([counts.by_shift(term * usable) for term in terms])
    return sum_before(by_shift, np.ones(by_shift.shape[1], bool), RATE_MEMORY)[:, counts.shift]


def windows(counts: Counts, usual: Forecast, healthy: Flags) -> Windows:
    """Seen beside expected counts, with the swing that earlier windows of the same width showed."""
    known = usual.expected > 0
    seen_by_shift, expected_by_shift = counts.by_shift(counts.count * known), counts.by_shift(usual.expected)
    seen, expected = window_sums(seen_by_shift), window_sums(expected_by_shift)
    teaches = (expected_by_shift > 0) & (counts.by_shift(1.0 * ~(healthy & counts.settled)) == 0)
    swing, samples = _swing(seen_by_shift, expected_by_shift, teaches)
    error = (swing + 1 / np.maximum(expected, 1)) * np.sqrt(2 / (samples + 1))

    # The usual rate is itself an estimate, whose error does not average out over a window.
    unsure = 1 / (usual.count_behind + 0.5) + 2 * swing[0, counts.shift] / np.maximum(usual.shifts_behind, 1)
    spread = np.sqrt(counts.by_shift(usual.expected**2 * (unsure + usual.novelty)))
    units = counts.by_shift(counts.units * known)
    usual_units, experience = sum_before(np.stack([units, np.ones(len(units))]), teaches, SWING_MEMORY)
    shortness = np.maximum(usual_units / np.maximum(experience * units, TINY), 1)
    expected = np.maximum(expected, TINY)
    in_full = np.maximum(window_sums(expected_by_shift * np.where(units > 0, shortness, 0)), expected)
    # Fewer lots average out in a short shift.
    swing = swing * np.sqrt(in_full / expected) + (window_sums(spread) / expected) ** 2
    awaited = window_sums(counts.by_shift(counts.awaited * known))
    peak = _peak(1 + (seen - np.sqrt(seen) - expected) / np.maximum(in_full, 1))
    return Windows(seen, awaited, expected, swing, error, in_full, peak, experience)


def _swing(seen: Floats, expected: Floats, teaches: Flags) -> tuple[Floats, Floats]:
    """The variance beyond counting noise, and the number of separate windows that it rests on.

    Measuring it for each width takes care of swings that last for days.
    """
    excess, noise = _excess(window_sums(seen * teaches), window_sums(expected * teaches), without_bad_lots=True)
    weight = teaches / (0.1 + noise) ** 2
    own_share = teaches / np.maximum(window_sums(teaches * 1.0), 1)
    total, weights, samples = (_remembered(term) for term in (weight * excess, weight, own_share))
    swing = np.maximum(total / (weights + 30), LEAST_SWING)
    # Until a width has been seen often, it is assumed to swing as widely as single shifts do.
    samples = np.maximum(samples - np.log(WIDTHS), 0)  # the first windows of a record are incomplete
    swing = (samples * swing + 2 * swing[0]) / (samples + 2)
    # Each window is judged on those that ended before it began.
    return np.maximum(before_window(swing), LEAST_SWING), before_window(samples)


def _excess(seen: Floats, expected: Floats, without_bad_lots: bool = False) -> tuple[Floats, Floats]:
    """Each count's own estimate of the swing, and the counting noise taken out, on Anscombe's square-root scale."""
    noise = 1 / np.maximum(expected, 0.01)
    residual = 2 * (np.sqrt(seen + 3 / 8) - np.sqrt(expected + 1 / 8)) * np.sqrt(noise)
    if without_bad_lots:
        # They say nothing of how low the rate can go, so they count as no more than a high ordinary shift.
        residual = np.minimum(residual, np.maximum(0.85, 2.5 * np.sqrt(noise)))
    return residual**2 - noise, noise


def _remembered(values: Floats) -> Floats:
    sums = np.cumsum(values, axis=-1)
    sums[..., SWING_MEMORY:] -= sums[..., :-SWING_MEMORY].copy()
    return sums


def _peak(levels: Floats) -> Floats:
    """The highest level in this and the previous stretch of SWING_MEMORY shifts."""
    peak = np.empty_like(levels)
    previous = np.ones((len(WIDTHS), 1))
    for start in range(0, levels.shape[1], SWING_MEMORY):
        stretch = np.maximum.accumulate(levels[:, start : start + SWING_MEMORY], axis=1)
        peak[:, start : start + SWING_MEMORY] = np.maximum(stretch, previous)
        previous = stretch[:, -1:]
    return before_window(peak)
