"""The confusion matrix of each group, weighted for partial truth, and every figure that follows from it."""

from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from inspector.core.arrays import Floats
from inspector.core.fields import COUNTS
from inspector.metrics.groups import Groups, ratio
from inspector.metrics.intervals import Estimate, share_interval
from inspector.metrics.weights import next_weights, unit_weights

CELLS = ("tp", "fp", "fn", "tn")


@dataclass(frozen=True)
class Matrix:
    """Estimated units in each cell, for each group; NaN where truth is missing."""

    tp: Floats
    fp: Floats
    fn: Floats
    tn: Floats

    def rates(self) -> dict[str, Floats]:
        tp, fp, fn, tn = self.tp, self.fp, self.fn, self.tn
        recall, specificity = ratio(tp, tp + fn), ratio(tn, tn + fp)
        determinant = tp * tn - fp * fn
        return {
            "recall": recall,
            "specificity": specificity,
            "fpr": ratio(fp, tn + fp),
            "accuracy": ratio(tp + tn, tp + fp + fn + tn),
            "f1": ratio(2 * tp, 2 * tp + fp + fn),
            "g_mean": np.sqrt(recall * specificity),
            "balanced_accuracy": (recall + specificity) / 2,
            "mcc": ratio(determinant, np.sqrt((tp + fp) * (tp + fn) * (tn + fp) * (tn + fn))),
            "kappa": ratio(2 * determinant, (tp + fp) * (fp + tn) + (tp + fn) * (fn + tn)),
        }


def confusion(tallies: pd.DataFrame, groups: Groups) -> pd.DataFrame:
    """The figures of each group, a row each, with the matrix as `estimated_tp` and so on, and `sampled_escapes`."""
    count = {name: tallies[name].to_numpy() for name in (*COUNTS, "audited")}
    weight, reject_weight, pass_weight, exact = weights = unit_weights(tallies, groups)
    covered, passes = weights.covered, count["units"] - count["rejected"]

    def estimate(cell: str, weight: Floats, one_more: Floats, clustering: Floats | float = 1.0) -> Estimate:
        return Estimate(groups.sum(count[cell] * weight), groups.sum(count[cell] * weight**2 * clustering), one_more)

    clustering = np.where(pass_weight > 1, tallies["clustering"], 1)
    next_reject, next_pass = next_weights(tallies, groups, covered, reject_weight, pass_weight * clustering)
    tp, fp = (estimate(cell, weight, next_reject) for cell in ("tp", "fp"))
    fn, tn = estimate("fn", weight, next_pass, clustering), estimate("tn", weight, next_pass)

    # A slice of a shift, such as a batch, may have missed the shift's sample altogether.
    in_view = covered & ~tallies["ignored"].to_numpy()
    unseen_passes = groups.any(in_view * (passes - count["fn"] - count["tn"])) & (fn.total + tn.total == 0)
    unseen_rejects = groups.any(in_view * count["rejected"]) & (tp.total + fp.total == 0)
    defined = np.where(groups.any(covered) & ~unseen_passes & ~unseen_rejects, 1, np.nan)

    # In a shift with a blind part, unchecked passes weigh as good ones, but for the escapes that the audit infers.
    inferred = groups.sum(count["fn"] * (weight - 1).clip(0) * tallies["in_blind_shift"].to_numpy())
    unchecked = groups.sum((passes - tallies["verified"].to_numpy() * (passes > 0)) * weight * (count["tn"] == 0))
    tn = replace(tn, total=tn.total + (unchecked - inferred).clip(0), squares=tn.squares + unchecked)

    # Escapes found outside the audit are a floor on the estimate. Adding them would count them twice.
    known = groups.sum(covered * count["fn"])
    escapes = np.maximum(fn.total, known)
    good_passes = np.maximum(tn.total - (escapes - fn.total), 0)
    matrix = Matrix(*(defined * cell for cell in (tp.total, fp.total, escapes, good_passes)))
    by_audit, by_floor = share_interval(tp, fn), share_interval(tp, Estimate(known, known, np.ones(groups.count)))
    recall_interval = np.where(known > fn.total, np.fmin(by_audit, by_floor), by_audit)

    # Precision needs no audit, so it takes in the shifts that await one.
    [next_reviewed] = next_weights(tallies, groups, ~np.isnan(reject_weight), reject_weight)
    caught, false_calls = (estimate(cell, np.nan_to_num(reject_weight), next_reviewed) for cell in ("tp", "fp"))
    totals = {name: groups.sum(values).astype(np.int64) for name, values in count.items()}
    covered_passes, all_passes = groups.sum(covered * passes), groups.sum(passes)
    figures: dict[str, NDArray[Any]] = totals | matrix.rates()
    figures |= {f"estimated_{cell}": getattr(matrix, cell) for cell in CELLS}
    figures |= {f"squares_{cell}": one.squares for cell, one in zip(CELLS, (tp, fp, fn, tn), strict=True)}
    figures |= {"next_reject": tp.next_weight, "next_pass": fn.next_weight}
    figures |= {
        "precision": ratio(caught.total, caught.total + false_calls.total),
        "reject_rate": ratio(totals["rejected"], totals["units"]),
        "estimated_escapes": np.maximum(matrix.fn, totals["fn"]),
        "escape_ppm": 1e6 * ratio(matrix.fn, covered_passes),
        "coverage": np.nan_to_num(defined) * np.where(all_passes > 0, ratio(covered_passes, all_passes), 1),
        "sampled_escapes": groups.sum(count["fn"] * (weight > 0)),
        "partly_audited": fn.next_weight > 1,
    }
    for name, (low, high) in (
        ("recall", defined * recall_interval),
        ("precision", share_interval(caught, false_calls)),
        ("fpr", defined * np.array(share_interval(fp, tn))),
    ):
        figures |= {f"{name}_low": np.minimum(low, figures[name]), f"{name}_high": np.maximum(high, figures[name])}
    # Passes that had no chance of an audit may hide any number of escapes.
    figures["is_upper_bound"] = groups.any(tallies["unaudited_part"] & covered & ~exact) & ~np.isnan(figures["recall"])
    figures["recall_low"] = figures["recall_low"] * ~figures["is_upper_bound"]
    return pd.DataFrame(figures)


def class_report(tp: float, fp: float, fn: float, tn: float) -> pd.DataFrame:
    """Precision, recall, F1 and support of each class, and their macro and weighted means."""
    right, called, support = np.array([tn, tp]), np.array([tn + fn, tp + fp]), np.array([tn + fp, tp + fn])
    rates = {
        "precision": ratio(right, called),
        "recall": ratio(right, support),
        "f1": ratio(2 * right, called + support),
    }
    columns = {
        name: [*rate, rate.mean(), float(ratio(np.where(support > 0, rate * support, 0).sum(), support.sum()))]
        for name, rate in rates.items()
    }
    index = pd.Index(["good", "defect", "macro mean", "weighted mean"], name="class")
    return pd.DataFrame(columns | {"support": [*support, support.sum(), support.sum()]}, index)
