"""Which groups err more often than the rest by more than chance, judged on the counts behind their rates."""

from collections.abc import Sequence
from math import comb, hypot
from typing import NamedTuple

import numpy as np
from scipy.special import digamma, gammaln, ndtr, ndtri, polygamma

from inspector.core.arrays import Flags, Floats
from inspector.core.figures import Rate
from inspector.metrics.groups import ratio
from inspector.metrics.intervals import TAIL, Estimate, Z

# The chance of naming any group where all are alike: that of a 95% interval missing the truth.
RISK = 2 * TAIL
# A choice: the shares of that risk for finding one bad group, and two to four that make each other look ordinary.
_RISK_SHARES = (0.7, 0.1, 0.1, 0.1)
# Derived: this many halvings place a saddle point within a thousandth, among counts of up to a billion.
_HALVINGS = 40


class ErrorCounts(NamedTuple):
    """For each group: the wrong units, such as escapes, and the right ones of their class, such as catches."""

    wrong: Estimate
    right: Estimate


def worse_than_rest(counts: ErrorCounts, known: ErrorCounts | None = None) -> Flags:
    """Which groups have a higher share of wrong units than those that are not named.

    `known` holds what was seen of the same units without weights, in or outside a sample: the least that is wrong.
    A named group leaves the rest, and the others are tried again (Holm's step-down).
    """
    odds = ratio(counts.wrong.total, counts.wrong.total + counts.right.total)
    worst_first, named = np.argsort(-odds, kind="stable"), np.zeros(len(odds), bool)
    # A group counts in the rest as far as its errors can be seen, so that a thin audit does not blur a full one.
    seen = 1 / counts.wrong.next_weight
    parts = np.array([[one.total * seen, one.squares * seen**2] for one in counts]).reshape(4, -1)
    while len(left := worst_first[~named[worst_first]]) > 1:
        tried, rests, bars = [], [], []
        for together, share in enumerate(_RISK_SHARES[: len(left) - 1], 1):
            own, others = left[:together], parts[:, left[together:]].sum(axis=1, keepdims=True)
            if together == 1:
                own, others = left, parts[:, left].sum(axis=1, keepdims=True) - parts[:, left]
            tried.append(own)
            rests.append(np.broadcast_to(others.clip(0), (4, len(own))))
            bars.append(np.full(len(own), RISK * share / (together * comb(len(left), together))))
        group, sums = np.concatenate(tried), np.hstack(rests)
        rest = ErrorCounts(*(Estimate(total, squares, np.ones(len(group))) for total, squares in (sums[:2], sums[2:])))
        chances = [chance_of_excess(_taken(one, group), rest) for one in (counts, known) if one]
        if not (found := np.min(chances, axis=0) < np.concatenate(bars)).any():
            break
        # The best group always stays, as what the others are worse than.
        if not len(newly := np.setdiff1d(group[found], left[-1])):
            break
        named[newly] = True
    return named


def _taken(counts: ErrorCounts, at: np.ndarray) -> ErrorCounts:
    return ErrorCounts(*(Estimate(one.total[at], one.squares[at], one.next_weight[at]) for one in counts))


def chance_of_excess(group: ErrorCounts, rest: ErrorCounts) -> Floats:
    """The one-sided p-value of the group's excess of wrong units. 1 where there is plainly none.

    Each count is a gamma variable, as in `share_interval`. With equal weights this is Fisher's exact test (Altham,
    1969). The tail of the log odds ratio is found by the saddle-point method (Barndorff-Nielsen's r*).
    """
    cells = (group.wrong, rest.right, group.right.with_one_more(), rest.wrong.with_one_more())
    totals, squares = np.array([one.total for one in cells]), np.array([one.squares for one in cells])
    sign, usable = np.array([[1], [1], [-1], [-1]]), (totals > 0).all(axis=0) & (squares > 0).all(axis=0)
    shape, scale = (np.where(usable, part, 1) for part in (ratio(totals**2, squares), ratio(squares, totals)))
    offset = (sign * np.log(scale)).sum(axis=0)
    low, high = -shape[:2].min(axis=0), np.zeros(len(offset))
    for _ in range(_HALVINGS):
        point = (low + high) / 2
        above = offset + (sign * digamma(shape + sign * point)).sum(axis=0) > 0
        low, high = np.where(above, low, point), np.where(above, point, high)
    moved = shape + sign * point
    root = np.sqrt((-2 * (offset * point + (gammaln(moved) - gammaln(shape)).sum(axis=0))).clip(0))
    # Near the middle of the distribution the formula is 0 / 0, and the answer is of no interest.
    usable &= root > 0.5
    slope = -point * np.sqrt(polygamma(1, moved).sum(axis=0))
    root, slope = np.where(usable, root, 1), np.where(usable, slope, 1)
    return np.where(usable, ndtr(-root - np.log(slope / root) / root), 1)


def separation(lower: Rate, higher: Rate) -> float:
    """The difference over its 95% margin (Newcombe's square-and-add, 1998). Above 1 is more than chance."""
    margin = hypot(lower.high - lower.value, higher.value - higher.low)
    return (higher.value - lower.value) / max(margin, 1e-12)


def under_the_best(rates: Sequence[Rate]) -> tuple[Flags, int]:
    """For rates with no counts behind them, such as AUC: which lie under the surest best one, and its place."""
    best = max(range(len(rates)), key=lambda at: rates[at].low)
    bar = -ndtri(TAIL / comb(len(rates), 2)) / Z
    return np.array([separation(rate, rates[best]) > bar for rate in rates]), best
