"""What a line usually rejects or catches, and how widely that varies (steps 1 and 2), from earlier shifts alone."""

from dataclasses import dataclass

import numpy as np

from inspector.core.arrays import Flags, Floats, Ints
from inspector.rules.record import group_starts, running_sum, sum_before, sum_by

# Every number here is a judgement unless it says otherwise; benchmarks/early_warnings.py checks them together.
# Counts are judged over this many shifts at once. Arrays of windows have a row for each width, and a column for each
# shift at which a window ends.
WIDTHS = np.array([1, 2, 3, 6, 12, 24, 48])[:, None]
# In shifts: 90 days and a year of three-shift work.
RATE_MEMORY, DISPERSION_MEMORY = 270, 1095
PRODUCT_IS_NEW_FOR = 3
# Dispersion is the variance of the true rate, relative to its usual level. No real line is perfectly steady.
LEAST_DISPERSION = 0.005
# A line with this many products, which spends this share of its time on new ones, is judged on those too.
MANY_PRODUCTS, MOSTLY_NEW = 10, 1 / 3
# Guards against division by zero.
TINY = 1e-9


@dataclass(frozen=True)
class Counts:
    """Rejects or catches, with one row for each product in each shift, sorted by product and then by shift."""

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

    def by_shift(self, values: Floats | Flags) -> Floats:
        return sum_by(self.shift, values, len(self.shift_names))


@dataclass(frozen=True)
class UsualCounts:
    """The usual count of each row, which is 0 where none is known, and the earlier record that it rests on."""

    expected: Floats
    count_behind: Floats
    shifts_behind: Floats
    # The extra dispersion of a product that is judged by the rate of others.
    pooling_error: Floats


@dataclass(frozen=True)
class Windows:
    # The usual count of each row of Counts. The rest are by width and shift.
    usual: Floats
    seen: Floats
    awaited: Floats
    expected: Floats
    dispersion: Floats
    # The standard error of `dispersion`.
    dispersion_error: Floats
    # The expected count if no shift were short, so that a bad hour is not taken for a bad shift.
    expected_in_full: Floats
    # The highest multiple of the usual level in earlier windows.
    peak: Floats
    # For each shift, the reference shifts before it: healthy, settled, and with a usual level.
    history: Floats


def window_sums(values: Floats | Flags) -> Floats:
    sums = running_sum(values)
    return sums[1:] - before_window(sums[1:])


def before_window(values: Floats) -> Floats:
    """For each window, the value at the shift before its first. `values` has one row, or one for each width."""
    earlier = np.zeros((len(WIDTHS), values.shape[-1]))
    for row, width in enumerate(WIDTHS[:, 0]):
        earlier[row, width:] = (values[row] if values.ndim == 2 else values)[:-width]
    return earlier


def _forecast(counts: Counts, healthy: Flags) -> UsualCounts:
    """The usual counts, each product at its own rate in its latest healthy shifts, so that the mix may change."""
    usable = healthy & counts.settled
    log_rate = np.log((counts.count + 0.5) / counts.units)
    terms = np.stack([counts.count, counts.units, counts.units * log_rate, np.ones(len(log_rate))])
    behind = sum_before(terms, usable, RATE_MEMORY, group_starts(counts.product))
    new = behind[3] < PRODUCT_IS_NEW_FOR
    expected = np.where(new, 0, counts.units * _rate(behind))
    pooling_error = np.zeros(len(expected))
    if counts.product[-1] + 1 >= MANY_PRODUCTS:
        # A line that keeps changing product would never be judged, so its new products stand in for each other.
        pooled = _line_sums(counts, terms, usable & new)
        guess = counts.units * _rate(pooled)
        misses = np.stack([np.clip(_excess(counts.count, guess)[0], 0, 4), terms[3]])
        missed, guesses = _line_sums(counts, misses, usable & new & (pooled[3] > 0))
        first_runs = counts.by_shift(np.diff(counts.product, prepend=-1) != 0)
        all_units, new_units = _line_sums(counts, np.stack([counts.units, counts.units * new]), usable)
        stand_in = new & (np.cumsum(first_runs)[counts.shift] >= MANY_PRODUCTS) & (new_units > MOSTLY_NEW * all_units)
        expected = np.where(stand_in, guess, expected)
        pooling_error = stand_in * missed / np.maximum(guesses, 1)
        behind = np.where(stand_in, pooled, behind)
    return UsualCounts(expected, behind[0], behind[3], pooling_error)


def _rate(behind: Floats) -> Floats:
    count, units, log_rate = behind[0], np.maximum(behind[1], TINY), behind[2]
    # The geometric mean caps the plain one, which a few bad lots would lift far above the everyday level.
    return np.asarray(np.minimum((count + 0.5) / units, 1.05 * np.exp(log_rate / units)))


def _line_sums(counts: Counts, terms: Floats, usable: Flags) -> Floats:
    by_shift = np.stack([counts.by_shift(term * usable) for term in terms])
    return sum_before(by_shift, np.ones(by_shift.shape[1], bool), RATE_MEMORY)[:, counts.shift]


def windows(counts: Counts, healthy: Flags) -> Windows:
    """Seen beside expected counts, with the dispersion that earlier windows of the same width showed."""
    usual = _forecast(counts, healthy)
    known = usual.expected > 0
    seen_by_shift, expected_by_shift = counts.by_shift(counts.count * known), counts.by_shift(usual.expected)
    seen, expected = window_sums(seen_by_shift), window_sums(expected_by_shift)
    reference = (expected_by_shift > 0) & (counts.by_shift(~(healthy & counts.settled)) == 0)
    dispersion, samples = _dispersion(seen_by_shift, expected_by_shift, reference)
    # Derived: the standard error of a variance. The halves added to counts, here and above, are Jeffreys' prior.
    error = (dispersion + 1 / np.maximum(expected, 1)) * np.sqrt(2 / (samples + 1))

    # The usual rate is itself an estimate, whose error does not average out over a window.
    variance = 1 / (usual.count_behind + 0.5) + 2 * dispersion[0, counts.shift] / np.maximum(usual.shifts_behind, 1)
    spread = np.sqrt(counts.by_shift(usual.expected**2 * (variance + usual.pooling_error)))
    units = counts.by_shift(counts.units * known)
    usual_units, history = sum_before(np.stack([units, np.ones(len(units))]), reference, DISPERSION_MEMORY)
    shortness = np.maximum(usual_units / np.maximum(history * units, TINY), 1)
    expected = np.maximum(expected, TINY)
    in_full = np.maximum(window_sums(expected_by_shift * np.where(units > 0, shortness, 0)), expected)
    # Fewer lots average out in a short shift.
    dispersion = dispersion * np.sqrt(in_full / expected) + (window_sums(spread) / expected) ** 2
    awaited = window_sums(counts.by_shift(counts.awaited * known))
    peak = _peak(1 + (seen - np.sqrt(seen) - expected) / np.maximum(in_full, 1))
    return Windows(usual.expected, seen, awaited, expected, dispersion, error, in_full, peak, history)


def _dispersion(seen: Floats, expected: Floats, reference: Flags) -> tuple[Floats, Floats]:
    """The variance beyond counting noise, and the number of separate windows that it rests on.

    Measuring it for each width takes care of moves that last for days.
    """
    excess, noise = _excess(window_sums(seen * reference), window_sums(expected * reference), without_bad_lots=True)
    weight = reference / (0.1 + noise) ** 2
    own_share = reference / np.maximum(window_sums(reference), 1)
    total, weights, samples = (_recent_sums(term) for term in (weight * excess, weight, own_share))
    dispersion = np.maximum(total / (weights + 30), LEAST_DISPERSION)
    # Until a width has been seen often, it is assumed to vary as widely as single shifts do.
    samples = np.maximum(samples - np.log(WIDTHS), 0)  # the first windows of a record are incomplete
    dispersion = (samples * dispersion + 2 * dispersion[0]) / (samples + 2)
    # Each window is judged on those that ended before it began.
    return np.maximum(before_window(dispersion), LEAST_DISPERSION), before_window(samples)


def _excess(seen: Floats, expected: Floats, without_bad_lots: bool = False) -> tuple[Floats, Floats]:
    """Each count's own estimate of the dispersion, and the counting noise taken out."""
    noise = 1 / np.maximum(expected, 0.01)
    # Anscombe's transform: for a Poisson count, √(count + 3/8) has mean about √(expected + 1/8) and variance 1/4.
    residual = 2 * (np.sqrt(seen + 3 / 8) - np.sqrt(expected + 1 / 8)) * np.sqrt(noise)
    if without_bad_lots:
        # They say nothing of how low the rate can go, so they count as no more than a high ordinary shift.
        residual = np.minimum(residual, np.maximum(0.85, 2.5 * np.sqrt(noise)))
    return residual**2 - noise, noise


def _recent_sums(values: Floats) -> Floats:
    sums = np.cumsum(values, axis=-1)
    sums[..., DISPERSION_MEMORY:] -= sums[..., :-DISPERSION_MEMORY].copy()
    return sums


def _peak(levels: Floats) -> Floats:
    """The highest level in this and the previous stretch of DISPERSION_MEMORY shifts."""
    peak = np.empty_like(levels)
    previous = np.ones((len(WIDTHS), 1))
    for start in range(0, levels.shape[1], DISPERSION_MEMORY):
        stretch = np.maximum.accumulate(levels[:, start : start + DISPERSION_MEMORY], axis=1)
        peak[:, start : start + DISPERSION_MEMORY] = np.maximum(stretch, previous)
        previous = stretch[:, -1:]
    return before_window(peak)
