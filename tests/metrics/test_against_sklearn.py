import math
import warnings

import numpy as np
import pandas as pd
import pytest
from sklearn import config_context
from sklearn import metrics as sk

from inspector.analysis import slice_tallies
from tests.metrics.rows import evaluated, figures
from tests.plant import simulate

GROUPINGS = [(), ("line",), ("line", "day", "shift"), ("shift",), ("batch",), ("crew", "week")]


def random_plant(seed, partial):
    rng = np.random.default_rng(seed)
    rows = simulate(2, ("A", "B"), int(rng.integers(20, 120)), rng.uniform(0.02, 0.3), rng.uniform(0.5, 1), seed=seed)
    rows["score"] = (rows["score"] + rng.normal(0, 0.2, len(rows))).round(int(rng.choice([1, 2, 17])))
    rows.loc[rng.random(len(rows)) < rng.choice([0, 0.2]), "score"] = np.nan
    rows["crew"] = rng.choice(["x", "y"], len(rows))
    rows["day"] = (rows["time"] - pd.Timedelta(hours=6)).dt.floor("D")
    rows["shift"] = np.array(["day", "swing", "night"])[(rows["time"].dt.hour - 6) % 24 // 8]
    rows["week"] = rows["day"].dt.strftime("%G-W%V")
    if partial:
        strata = rows.groupby(["line", "day", "shift", "verdict"])
        share = rng.uniform(0.3, 0.9, strata.ngroups)[strata.ngroup()]
        rows["truth"] = rows["truth"].where((rng.random(len(rows)) < share) | (strata.cumcount() == 0))
    strata = rows.groupby(["line", "day", "shift", "verdict"])["truth"]
    return rows.assign(weight=strata.transform("size") / strata.transform("count"))


def by_sklearn(rows):
    seen = rows.dropna(subset="truth")
    # scikit-learn takes far longer to check a Series than an array.
    y, called = (seen[name].to_numpy() == "NG" for name in ("truth", "verdict"))
    w = {"sample_weight": seen["weight"].to_numpy()}
    tn, fp, fn, tp = sk.confusion_matrix(y, called, labels=[False, True]).ravel()
    recall = sk.recall_score(y, called, zero_division=np.nan, **w)
    specificity = sk.recall_score(y, called, pos_label=False, zero_division=np.nan, **w)
    varied = len(set(y)) == 2 and len(set(called)) == 2
    scored = seen.dropna(subset="score")
    ranked = (scored["truth"].to_numpy() == "NG", scored["score"].to_numpy())
    with warnings.catch_warnings(action="ignore"), config_context(skip_parameter_validation=True):
        return {
            "units": len(rows),
            "verified": len(seen),
            **{"tp": tp, "fp": fp, "fn": fn, "tn": tn},
            "recall": recall,
            "specificity": specificity,
            "fpr": 1 - specificity,
            "g_mean": math.sqrt(recall * specificity),
            "precision": sk.precision_score(y, called, zero_division=np.nan, **w),
            "f1": sk.f1_score(y, called, zero_division=np.nan, **w),
            "accuracy": sk.accuracy_score(y, called, **w),
            "balanced_accuracy": sk.balanced_accuracy_score(y, called, **w) if len(set(y)) == 2 else np.nan,
            "mcc": sk.matthews_corrcoef(y, called, **w) if varied else np.nan,
            "kappa": sk.cohen_kappa_score(y, called, labels=[False, True], **w),
            "roc_auc": sk.roc_auc_score(*ranked, sample_weight=scored["weight"]),
            "average_precision": (
                sk.average_precision_score(*ranked, sample_weight=scored["weight"]) if ranked[0].any() else np.nan
            ),
            "reject_rate": (rows["verdict"] == "NG").mean(),
            "estimated_escapes": seen["weight"][y & ~called].sum(),
        }


@pytest.mark.parametrize("partial", [False, True])
@pytest.mark.parametrize("seed", range(12))
def test_every_figure_equals_scikit_learns(seed, partial, monkeypatch):
    monkeypatch.setattr(slice_tallies, "_SCORES_AT_ONCE", [1, 500_000][seed // 6])
    rows, by = random_plant(seed, partial), list(GROUPINGS[seed % len(GROUPINGS)])
    table = figures(rows, by, breakdowns=["crew"])
    assert table["units"].sum() == len(rows)
    for ours in table.to_dict("records"):
        own = rows[(rows[by] == [ours[key] for key in by]).all(axis=1)]
        if (own.groupby("verdict")["truth"].count() == 0).any():
            assert math.isnan(ours["recall"])
            continue
        expected = by_sklearn(own)
        assert {name: ours[name] for name in expected} == pytest.approx(expected, abs=1e-9, nan_ok=True)


@pytest.mark.parametrize("partial", [False, True])
@pytest.mark.parametrize("seed", range(4))
def test_curves_and_the_class_report_equal_scikit_learns(seed, partial):
    rows = random_plant(seed, partial)
    ours, seen = evaluated(rows), rows.dropna(subset="truth")
    report = sk.classification_report(seen["truth"], seen["verdict"], sample_weight=seen["weight"], output_dict=True)
    for mine, theirs in zip(ours.class_report.to_numpy(), ["OK", "NG", "macro avg", "weighted avg"], strict=True):
        assert list(mine) == pytest.approx(list(report[theirs].values()), abs=1e-9)

    scored = seen.dropna(subset="score")
    ranked, w = (scored["truth"] == "NG", scored["score"]), {"sample_weight": scored["weight"]}
    fpr, recall, thresholds = sk.roc_curve(*ranked, drop_intermediate=False, **w)
    precision = dict(zip(*sk.precision_recall_curve(*ranked, **w)[2::-2], strict=False))
    curve, points = ours.curve, dict(zip(thresholds, zip(fpr, recall, strict=True), strict=True))
    assert np.isfinite(curve.threshold).all()
    for at, threshold in enumerate(curve.threshold):
        theirs = thresholds[thresholds >= threshold].min()
        expected = (*points[theirs], precision.get(theirs, np.nan))
        found = curve.fpr[at], curve.recall[at], curve.precision[at]
        assert found == pytest.approx(expected, abs=1e-9, nan_ok=True)
    for limit in (0.013, 0.1, 0.5, 1):
        assert curve.partial_auc(limit) == pytest.approx(sk.roc_auc_score(*ranked, max_fpr=limit, **w), abs=1e-9)
        assert curve.recall_at(limit) == pytest.approx(recall[fpr <= limit + 1e-12].max(), abs=1e-9)
        assert curve.fpr_at(limit) == pytest.approx(fpr[recall >= limit - 1e-12].min(), abs=1e-9)


def test_the_spread_across_shifts_leaves_out_the_partly_verified():
    rows = random_plant(3, partial=False)
    rows.loc[0, "truth"] = None
    whole = [part for _, part in rows.groupby(["line", "day", "shift"]) if part["truth"].notna().all()]
    accuracies = [sk.accuracy_score(part["truth"], part["verdict"]) for part in whole]
    expected = [np.mean(accuracies), np.std(accuracies, ddof=1), 11]
    assert list(evaluated(rows).spread.loc["accuracy"]) == pytest.approx(expected)
