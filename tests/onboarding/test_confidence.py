"""A score that is the confidence in the verdict given, and ordinary scores that look somewhat like one."""

import numpy as np
import pytest
from sklearn.metrics import roc_auc_score

from inspector.intake.score_clues import ConfidenceClues
from tests.onboarding.test_init import exported, initialised
from tests.plant import simulate

ROWS = simulate(units=300).drop(columns="actual")
SURE = np.maximum(ROWS["score"], 1 - ROWS["score"])
RNG = np.random.default_rng(0)
DEFECT = RNG.random(5000) < 0.1
CHANCE = 1 / (1 + np.exp(-RNG.normal(np.where(DEFECT, 2, -4), 2)))
OF_VERDICT, PRODUCT = np.maximum(CHANCE, 1 - CHANCE), np.arange(5000) % 2


@pytest.mark.parametrize(
    ("name", "scores", "rejected", "is_confidence"),
    [
        ("score", OF_VERDICT, CHANCE > 0.5, True),
        ("score", (100 * OF_VERDICT).round(), CHANCE > 0.5, True),
        ("score", 0.4 + 1.2 * (OF_VERDICT - 0.5), CHANCE > 0.5, True),
        ("confidence", -OF_VERDICT, CHANCE > 0.5, True),
        ("confidence", CHANCE, CHANCE > 0.5, False),
        ("confidence", 1 - CHANCE, CHANCE > 0.5, False),
        ("confidence", 2 * CHANCE - 1, CHANCE > 0.5, False),
        ("confidence", CHANCE, DEFECT, False),
        ("confidence", 0.5 + CHANCE / 2, CHANCE > 0.5, False),
        ("confidence", 1 - CHANCE / 2, CHANCE > 0.1, False),
        ("confidence", 0.5 + CHANCE / 2, np.where(PRODUCT, 0.1, 0.9) < CHANCE, False),
        ("confidence", 1 - CHANCE / 5 - PRODUCT / 4, CHANCE > 0.5, False),
        ("score", RNG.uniform(0.5, 1, 5000), CHANCE > 0.5, False),
    ],
)
def test_which_scores_are_confidences(name, scores, rejected, is_confidence):
    clues = ConfidenceClues.of(scores, rejected.astype(np.int8), DEFECT.astype(np.int8))
    assert clues.show_a_confidence(name) == is_confidence


def test_init_sets_it_and_the_curve_is_that_of_the_defect_score(plant):
    initialised(plant, exported(plant, ROWS.assign(score=SURE))).run(now="2026-03-05")
    assert plant.total()["roc_auc"] == pytest.approx(roc_auc_score(ROWS["truth"] == "NG", ROWS["score"]))


def test_a_first_run_and_check_stop_without_it(plant):
    plant.load(ROWS.assign(score=SURE))
    assert "Set `source.score_is: confidence`" in plant.run(expect=2).stderr
    assert "Set `source.score_is: confidence`" in plant.cli("check", expect=2).stderr


def test_an_ordinary_score_is_refused_as_a_confidence(plant):
    assert "Drop `source.score_is`" in plant.load(ROWS, source={"score_is": "confidence"}).run(expect=2).stderr
