"""Verdicts and scores that are not what they seem, and lines that change their name."""

import numpy as np
import pandas as pd
import pytest
from sklearn.metrics import roc_auc_score

from tests.metrics.rows import pooled
from tests.plant import START, simulate

ROWS = simulate(days=6, units=300, recall=0.7, audit=0.3)
CHECKED = ROWS["truth"].notna()


@pytest.mark.parametrize("which", [CHECKED, ROWS["truth"] == "NG", ROWS["truth"] == "OK"], ids=["all", "NG", "OK"])
def test_verdicts_overwritten_with_the_truth_withhold_recall(plant, which):
    plant.load(ROWS.assign(verdict=ROWS["verdict"].mask(which, ROWS["truth"])), source={"threshold": 0.5}).run()
    assert [(alert["kind"], "overwrite" in alert["message"]) for alert in plant.alerts()] == [("data", True)]
    assert (plant.total()["recall"], plant.total()["status"]) == (None, "withheld")
    plant.configure(source={"columns": {"verdict": None}}).run()
    assert plant.total()["recall"] == pooled(ROWS)["recall"]


@pytest.mark.parametrize("audit", [0.02, 0.3, 1])
@pytest.mark.parametrize("threshold", [0.3, 0.48, 0.52, 0.8])
def test_a_stale_threshold_is_not_taken_for_overwriting(threshold, audit):
    assert pooled(simulate(days=6, units=300, recall=0.97, audit=audit), threshold=threshold)["status"] == "measured"


@pytest.mark.parametrize("top", [1, 100])
def test_a_confidence_in_the_verdict_ranks_as_the_score_behind_it(top):
    rows = simulate()
    found = pooled(rows.assign(score=top * np.maximum(rows["score"], 1 - rows["score"])), score_is="confidence")
    assert found["roc_auc"] == pytest.approx(roc_auc_score(rows["truth"] == "NG", rows["score"]))


def test_a_renamed_line_is_hinted_at_and_keeps_its_baseline_once_joined(plant):
    later = simulate(5, ["Cell A"], recall=0.7, start=START + pd.Timedelta(days=20), seed=1)
    rows = pd.concat([simulate(20, recall=0.97), later])
    plant.load(rows).run()
    assert [(a["kind"], "Line Cell A began as it stopped" in a["message"]) for a in plant.alerts()] == [
        ("no_data", True)
    ]
    plant.configure(lines={"Cell A": {"formerly": "L1"}}).run()
    assert [(alert["kind"], alert["line"]) for alert in plant.alerts()] == [("recall_drop", "Cell A")]
    joined = pooled(rows.assign(line="Cell A"))
    (line,) = plant.metrics("line", "--line", "Cell A")
    assert [line[name] for name in ("units", "fn", "roc_auc")] == pytest.approx(
        joined[["units", "fn", "roc_auc"]].tolist()
    )
    assert len(plant.listed("escapes", "--line", "Cell A")) == joined["fn"]
