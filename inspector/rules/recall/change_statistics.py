"""The Shiryaev-Roberts statistics of a run of shifts (step 4): a fall of the line, a name or a product, or a rise."""

import math
from collections.abc import Iterator
from dataclasses import dataclass, replace

import numpy as np
from scipy.special import expit

from inspector.core.arrays import Flags, Floats, Ints
from inspector.rules.recall.baseline import Baseline, expect
from inspector.rules.recall.defects import Defects
from inspector.rules.recall.levels import COARSE, FINE, Moves, moves_from, moves_into_hiding
from inspector.rules.recall.likelihood import DISCOUNT, MODEL_PRIOR, SHIFT_SD, TAIL_SHARE, Sample, fit_at, healthy_fit
from inspector.rules.recall.onset import log, log_sum, shiryaev_roberts
from inspector.rules.recall.thresholds import Thresholds
from inspector.rules.record import first

# Every number here is a judgement; benchmarks/detection checks them together.
# Dispersion is learnt from this many of the latest shifts.
DISPERSION_MEMORY = 360
# The new level is given the dispersion known this many shifts ago, before the change itself passed for dispersion.
DISPERSION_LAG = 12
# The evidence for a rise. It opens no alert, so it does not depend on the budget.
IMPROVEMENT = math.log(30_000)


@dataclass(frozen=True)
class Statistic:
    """The terms of one statistic, for some of a run's shifts (rows) and each new level (columns)."""

    shifts: Ints
    log_ratios: Floats
    moves: Moves
    onset_weight: Floats
    threshold: float
    # For every shift of the record.
    late_margin: Floats
    fell: bool = True
    one_name: bool = False
    hidden: bool = False
    lasting: int = 0
    may_alarm: Flags | None = None

    def on(self, rows: Flags) -> "Statistic":
        return replace(
            self,
            shifts=self.shifts[rows],
            log_ratios=self.log_ratios[rows],
            moves=Moves(self.moves.sizes[rows], self.moves.prior[rows]),
            onset_weight=self.onset_weight[rows],
            may_alarm=None if self.may_alarm is None else self.may_alarm[rows],
        )

    def alarm(self, not_before: int) -> tuple[int, float] | None:
        """The first shift at which the evidence reaches the threshold, and the evidence there."""
        by_level = shiryaev_roberts(self.log_ratios, log(self.moves.prior * self.onset_weight[:, None]))
        # A level that the baseline has since passed is no longer a change in this direction.
        evidence = log_sum(np.where((self.moves.sizes > 0) == self.fell, by_level, -np.inf))
        alarms = (evidence >= self.threshold + self.late_margin[self.shifts]) & (self.shifts >= not_before)
        if self.may_alarm is not None:
            alarms &= self.may_alarm
        if self.lasting and alarms.any():
            # Most of the evidence must come from onsets that are old enough.
            total, age = np.cumsum(self.log_ratios, axis=0), self.lasting
            alarms[:age] = False
            alarms[age:] &= log_sum(by_level[:-age] + total[age:] - total[:-age]) >= evidence[age:] - math.log(2)
        at = first(alarms)
        return None if at is None else (int(self.shifts[at]), float(evidence[at]))


def statistics_of(
    defects: Defects, baseline: Baseline, fit: Floats, start: int, stop: int, thresholds: Thresholds, lasting: int
) -> tuple[list[Statistic], Floats, Floats]:
    """The statistics, and for each shift and dispersion model its log likelihood and its weight before the shift."""
    expected = expect(defects, baseline, start, stop)
    line, shifts = expected.shifts, np.arange(start, stop)
    new_fit = healthy_fit(line)
    dispersion, lagged = _dispersion(np.concatenate([fit[:start], new_fit]), shifts)

    def statistic(sample: Sample, healthy: Floats, moves: Moves, at: Ints, threshold: float) -> Statistic:
        moved = fit_at(sample, sample.log_odds[:, None] + moves.sizes, lagged[at])
        onset_weight = defects.onset_weight[start + at] * (sample.defects > 0)
        unmoved = log_sum(healthy + log(dispersion[at])) + onset_weight / DISCOUNT
        return Statistic(start + at, moved - unmoved[:, None], moves, onset_weight, threshold, defects.late_margin)

    def falls() -> Iterator[Statistic]:
        fall = statistic(line, new_fit, moves_from(expected.line_level, FINE), shifts - start, thresholds.line)
        new_model = defects.new_model_weight[shifts] * (fall.onset_weight > 0)
        yield replace(fall, onset_weight=fall.onset_weight * _overshoot(line) + new_model)
        for name in np.unique(defects.name[shifts]):
            yield replace(fall.on(defects.name[shifts] == name), threshold=thresholds.shift_name, one_name=True)
        if defects.leans[shifts].any():
            far = expect(defects.far, baseline, start, stop)
            moves = moves_into_hiding(far.line_level)
            hiding = statistic(far.shifts, healthy_fit(far.shifts), moves, shifts - start, thresholds.hidden)
            leans = defects.leans[shifts]
            yield replace(hiding, onset_weight=hiding.onset_weight * leans, hidden=True, may_alarm=leans)

    def rise() -> Statistic:
        moves = moves_from(expected.line_level, COARSE, fell=False)
        rise = statistic(line, new_fit, moves, shifts - start, IMPROVEMENT)
        rise = replace(rise, fell=False, lasting=lasting, may_alarm=_still_better(line, lasting) if lasting else None)
        return rise.on(~defects.provisional[shifts])

    def product_falls() -> Iterator[Statistic]:
        at = expected.shift
        moves = moves_from(expected.line_level[at] if baseline.by_name else expected.product_level, COARSE)
        fall = statistic(expected.by_product, healthy_fit(expected.by_product), moves, at, thresholds.product)
        # The products of a shift share its onset weight. Until a second product shows, the line's statistic is enough.
        mixed = np.logical_or.accumulate(defects.product != defects.product[0])[defects.rows(start, stop)]
        fall = replace(fall, onset_weight=fall.onset_weight * mixed / np.bincount(at)[at])
        for product in np.unique(expected.product):
            yield fall.on(expected.product == product)

    return [*falls(), rise(), *(product_falls() if len(defects.record.products.names) > 1 else ())], new_fit, dispersion


def _overshoot(sample: Sample) -> Floats:
    """A factor on the onset weight. Evidence that comes in large jumps crosses a threshold less often by chance."""
    return np.asarray(np.clip((_expected_escapes(sample) / 0.15) ** 0.35, 0.8, 1.6))


def _still_better(sample: Sample, lasting: int) -> Flags:
    """Whether the last third of `lasting` shifts had a quarter fewer escapes, as a few good days long ago do not."""
    saved = 0.75 * _expected_escapes(sample) - sample.escaped
    return np.convolve(saved, np.ones(lasting // 3))[: len(saved)] > 0


def _expected_escapes(sample: Sample) -> Floats:
    return np.asarray(sample.defects * expit(sample.log_odds))


def _dispersion(fit: Floats, shifts: Ints) -> tuple[Floats, Floats]:
    """The weight of each dispersion model before each shift, and as it stood DISPERSION_LAG shifts earlier."""
    total = np.concatenate([np.zeros((1, fit.shape[1])), np.cumsum(fit - fit[:, :1], axis=0)])
    until = np.maximum(np.arange(shifts[0] - DISPERSION_LAG, shifts[-1] + 1), 0)
    score = np.log(MODEL_PRIOR) + total[until] - total[np.maximum(until - DISPERSION_MEMORY, 0)]
    weights = np.exp(score - log_sum(score)[:, None])
    weights += np.outer(weights @ TAIL_SHARE, SHIFT_SD.max() == SHIFT_SD) - weights * TAIL_SHARE
    return weights[DISPERSION_LAG:], weights[:-DISPERSION_LAG]
