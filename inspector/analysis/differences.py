"""The groups of one key, such as shifts or defect types, whose figures are worse than the rest by more than chance."""

from collections.abc import Sequence
from itertools import compress
from math import isnan
from typing import NamedTuple

import numpy as np

from inspector.analysis.keyed_figures import GroupFigures
from inspector.core.arrays import Floats
from inspector.core.codes import RecallStatus
from inspector.core.figures import Rate, RateName
from inspector.metrics.comparison import ErrorCounts, under_the_best, worse_than_rest
from inspector.metrics.intervals import Estimate


class Difference(NamedTuple):
    # The worst first. Empty if the differences could be chance.
    worse: Sequence[GroupFigures]
    # What they were set against, and its pooled rate.
    rest: Sequence[GroupFigures]
    rest_rate: float


def comparable(key: str, groups: Sequence[GroupFigures]) -> list[GroupFigures]:
    """The groups whose rates do not follow from how they were defined.

    A label that is given by the verdict or by a check, such as a bin, a reviewer or a defect code, sorts units by
    their outcome. Its rates would differ on any line.
    """
    if key == "defect_type":
        # A defect often has a type only if it was rejected, or only if it came back.
        return [one for one in groups if one.name]
    passes, rejects, verified, fn, tn = (_each(groups, name) for name in ("passes", "rejected", "verified", "fn", "tn"))
    by_verdict = 2 * passes[rejects == 0].sum() > passes.sum() and 2 * rejects[passes == 0].sum() > rejects.sum()
    by_check = (unchecked := passes > fn + tn).any() and not verified[unchecked].any()
    if by_verdict or by_check:
        return []
    ordinary = [one for one in groups if one.figures.passes > one.figures.fn]
    # If one group has all the good passes, and lacks catches or false calls, it is the units that got no label.
    if len(ordinary) == 1 and not (ordinary[0].name and ordinary[0].figures.tp and ordinary[0].figures.fp):
        return [one for one in groups if one is not ordinary[0]]
    return list(groups)


def difference(rate: RateName, groups: Sequence[GroupFigures]) -> Difference | None:
    """How `comparable` groups differ in recall, false-call rate or AUC. None unless two of them have that rate."""
    groups = [one for one in groups if _is_known(rate, one)]
    if len(groups) < 2:
        return None
    groups.sort(key=lambda one: getattr(one.figures, rate), reverse=rate == "fpr")
    if rate == "roc_auc":
        worse, best = under_the_best([Rate.of(one.figures, rate) for one in groups])
        return Difference(list(compress(groups, worse)), [groups[best]], groups[best].figures.roc_auc)
    tp, fp = (_estimate(groups, cell, "next_reject") for cell in ("tp", "fp"))
    fn, tn = (_estimate(groups, cell, "next_pass") for cell in ("fn", "tn"))
    if rate == "fpr":
        part, other, worse = fp, tn, worse_than_rest(ErrorCounts(fp, tn))
    else:
        escapes, caught, ones = _each(groups, "fn"), np.maximum(_each(groups, "tp"), tp.total), np.ones(len(groups))
        known = ErrorCounts(Estimate(escapes, escapes, ones), Estimate(caught, caught * tp.next_weight, tp.next_weight))
        part, other, worse = tp, fn, worse_than_rest(ErrorCounts(fn, tp), known)
    rest_rate = float(part.total[~worse].sum() / (part.total + other.total)[~worse].sum())
    # The test weighs the rest by its audits, and a page must not name a group whose figure reads no worse.
    worse &= (_each(groups, rate) - rest_rate) * (1 if rate == "fpr" else -1) > 0
    return Difference(list(compress(groups, worse)), list(compress(groups, ~worse)), rest_rate)


def of_own_types(groups: Sequence[GroupFigures]) -> list[GroupFigures]:
    """Without the defect types that the station does not look for, unless they make up most of its escapes.

    It misses nearly all of those in the best of times, so they would always be named as the place to look.
    """
    if 2 * _each(groups, "shared_escapes").sum() >= _each(groups, "fn").sum():
        return list(groups)
    return [one for one in groups if not one.figures.shared_escapes]


def _is_known(rate: RateName, group: GroupFigures) -> bool:
    figures = group.figures
    if isnan(sum(Rate.of(figures, rate))):
        return False
    # Neither an upper bound, nor an AUC that has seen no escape, is a figure to compare.
    is_bound = figures.status is RecallStatus.UPPER_BOUND or (rate == "roc_auc" and figures.auc_optimistic)
    return rate == "fpr" or not is_bound


def _estimate(groups: Sequence[GroupFigures], cell: str, next_weight: str) -> Estimate:
    total = _each(groups, f"estimated_{cell}")
    # Escapes found outside the audit may have raised the total. Each of those stands for itself.
    return Estimate(total, np.maximum(_each(groups, f"squares_{cell}"), total), np.fmax(_each(groups, next_weight), 1))


def _each(groups: Sequence[GroupFigures], name: str) -> Floats:
    return np.array([getattr(one.figures, name) for one in groups], float)
