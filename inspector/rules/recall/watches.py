"""The evidence that a run of shifts gives each rule: a fall of the line, a shift name or a product, or a rise."""

import math
from collections.abc import Iterator
from dataclasses import dataclass, replace

import numpy as np
from scipy.special import expit

from inspector.core.arrays import Flags, Floats, Ints
from inspector.rules.recall import likelihood as ev
from inspector.rules.recall.baseline import Baseline, expect
from inspector.rules.recall.budget import IMPROVEMENT, Thresholds
from inspector.rules.recall.defects import DefectRecord
from inspector.rules.recall.levels import COARSE, FINE, Moves, moves_from

# A line's scatter is learnt from this many of its latest shifts.
SCATTER_MEMORY = 360
# The new level is given the scatter known this many shifts ago, before the change itself passed for scatter.
SCATTER_LAG = 12


@dataclass(frozen=True)
class Watch:
    """One rule's evidence, for some of a run's shifts (rows) and each new level (columns)."""

    shifts: Ints
    steps: Floats
    moves: Moves
    chances: Floats
    threshold: float
    # For every shift of the record.
    handicap: Floats
    fell: bool = True
    one_name: bool = False
    lasting: int = 0
    may_alarm: Flags | None = None

    def on(self, rows: Flags) -> "Watch":
        return replace(
            self,
            shifts=self.shifts[rows],
            steps=self.steps[rows],
            moves=Moves(self.moves.sizes[rows], self.moves.prior[rows]),
            chances=self.chances[rows],
            may_alarm=None if self.may_alarm is None else self.may_alarm[rows],
        )

    def alarm(self, not_before: int) -> tuple[int, float] | None:
        """The first shift at which the evidence reaches the threshold, and the evidence there."""
        by_level = ev.accumulate(self.steps, ev.log(self.moves.prior * self.chances[:, None]))
        # A level that the baseline has since passed is no longer a change in this direction.
        evidence = ev.log_sum(np.where((self.moves.sizes > 0) == self.fell, by_level, -np.inf))
        alarms = (evidence >= self.threshold + self.handicap[self.shifts]) & (self.shifts >= not_before)
        if self.may_alarm is not None:
            alarms &= self.may_alarm
        if self.lasting and alarms.any():
            # Most of the evidence must come from onsets that are old enough.
            total, age = np.cumsum(self.steps, axis=0), self.lasting
            alarms[:age] = False
            alarms[age:] &= ev.log_sum(by_level[:-age] + total[age:] - total[:-age]) >= evidence[age:] - math.log(2)
        at = ev.first(alarms)
        return None if at is None else (int(self.shifts[at]), float(evidence[at]))


def watch_run(
    record: DefectRecord, baseline: Baseline, fit: Floats, start: int, stop: int, thresholds: Thresholds, lasting: int
) -> tuple[list[Watch], Floats, Floats]:
    """Also returns, for each shift and way of scattering, its log likelihood and the weight known before it."""
    expected = expect(record, baseline, start, stop)
    line, shifts = expected.shifts, np.arange(start, stop)
    new_fit = ev.healthy_fit(line)
    scatter, earlier_scatter = _scatter(np.concatenate([fit[:start], new_fit]), shifts)

    def watch(sample: ev.Sample, healthy: Floats, moves: Moves, at: Ints, threshold: float) -> Watch:
        moved = ev.fit_at(sample, sample.log_odds[:, None] + moves.sizes, earlier_scatter[at])
        chances = record.chances[start + at] * (sample.defects > 0)
        unmoved = ev.log_sum(healthy + ev.log(scatter[at])) + chances / ev.FADE
        return Watch(start + at, moved - unmoved[:, None], moves, chances, threshold, record.handicap)

    def falls() -> Iterator[Watch]:
        fall = watch(line, new_fit, moves_from(expected.line_level, FINE), shifts - start, thresholds.line)
        new_model = record.new_model_chances[shifts] * (fall.chances > 0)
        yield replace(fall, chances=fall.chances * _overshoot(line) + new_model)
        for name in np.unique(record.name[shifts]):
            yield replace(fall.on(record.name[shifts] == name), threshold=thresholds.shift_name, one_name=True)

    def rise() -> Watch:
        rise = watch(line, new_fit, moves_from(expected.line_level, COARSE, fell=False), shifts - start, IMPROVEMENT)
        rise = replace(rise, fell=False, lasting=lasting, may_alarm=_still_better(line, lasting) if lasting else None)
        return rise.on(~record.provisional[shifts])

    def product_falls() -> Iterator[Watch]:
        at = expected.shift
        moves = moves_from(expected.line_level[at] if baseline.by_name else expected.cell_level, COARSE)
        fall = watch(expected.cells, ev.healthy_fit(expected.cells), moves, at, thresholds.product)
        # The products of a shift share its chances. Until a second product shows, the line's own rule is enough.
        mixed = np.logical_or.accumulate(record.cells.product != record.cells.product[0])[record.rows(start, stop)]
        fall = replace(fall, chances=fall.chances * mixed / np.bincount(at)[at])
        for product in np.unique(expected.product):
            yield fall.on(expected.product == product)

    return [*falls(), rise(), *(product_falls() if len(record.products) > 1 else ())], new_fit, scatter


def _overshoot(sample: ev.Sample) -> Floats:
    """Evidence that comes in large steps crosses a threshold less often by chance, so it may be given more chances."""
    return np.asarray(np.clip((_expected_escapes(sample) / 0.15) ** 0.35, 0.8, 1.6))


def _still_better(sample: ev.Sample, lasting: int) -> Flags:
    """A few splendid days long ago are no lasting rise: its last third must have a quarter fewer escapes too."""
    saved = 0.75 * _expected_escapes(sample) - sample.escaped
    return np.convolve(saved, np.ones(lasting // 3))[: len(saved)] > 0


def _expected_escapes(sample: ev.Sample) -> Floats:
    return np.asarray(sample.defects * expit(sample.log_odds))


def _scatter(fit: Floats, shifts: Ints) -> tuple[Floats, Floats]:
    """The weight of each way of scattering before each shift, and as it stood a little earlier."""
    total = np.concatenate([np.zeros((1, fit.shape[1])), np.cumsum(fit - fit[:, :1], axis=0)])
    until = np.maximum(np.arange(shifts[0] - SCATTER_LAG, shifts[-1] + 1), 0)
    score = np.log(ev.SCATTER_PRIOR) + total[until] - total[np.maximum(until - SCATTER_MEMORY, 0)]
    weights = np.exp(score - ev.log_sum(score)[:, None])
    weights += np.outer(weights @ ev.LENT, ev.WOBBLE.max() == ev.WOBBLE) - weights * ev.LENT
    return weights[SCATTER_LAG:], weights[:-SCATTER_LAG]
