"""`inspector audit`: the plan, the serials to pull, and what their results then show."""

from hashlib import sha256

import numpy as np
import pandas as pd
import pytest

import inspector
from tests.guided_plant import scored
from tests.plant import START, Plant

ROWS = scored()
PASSES = ROWS[ROWS["verdict"] == "OK"]
NOW = START + pd.Timedelta(days=4, hours=1)


@pytest.fixture(scope="module")
def line(tmp_path_factory):
    plant = Plant(tmp_path_factory.mktemp("guided")).load(ROWS)
    plant.run()
    return plant


def shares_by(plan, scores):
    """The share of each score, as a diverter would read the plan."""
    inside = [~(scores < band.score_from) & ~(scores >= band.score_to) for band in plan.itertuples()]
    assert (np.sum(inside, axis=0) == 1).all()
    return plan["share"].to_numpy() @ inside


def picks(plant, *arguments):
    return pd.DataFrame(plant.listed("audit", "--passes", 100, "--pick", "--now", NOW, *arguments))


@pytest.mark.parametrize("passes", [10, 100, 1_500])
def test_the_plan_pulls_as_many_as_asked_and_half_of_them_at_random(line, passes):
    shares = shares_by(inspector.audit_plan(line.config_path, passes), PASSES["score"].to_numpy())
    assert shares.sum() / 12 == pytest.approx(passes, rel=0.1)
    assert shares.min() >= 0.499 * passes / (len(PASSES) / 12)
    assert (np.diff(shares[np.argsort(PASSES["score"].to_numpy())]) >= 0).all()


def test_the_command_gives_the_plan_of_the_api(line):
    listed, plan = pd.DataFrame(line.listed("audit", "--passes", 40)), inspector.audit_plan(line.config_path, 40)
    assert listed["line"].tolist() == ["L1"] * 4
    for name in ("score_from", "score_to", "share"):
        np.testing.assert_allclose(listed[name], plan[name])
    assert "An even audit of this size would take" in line.cli("audit", "--passes", 40).output


def test_a_score_that_runs_the_other_way_gets_the_same_audit(line, plant):
    plant.load(ROWS.assign(score=1 - ROWS["score"]), source={"higher_score_is": "good"}).run()
    ours, theirs = (inspector.audit_plan(one.config_path, 40) for one in (line, plant))
    scores = PASSES["score"].to_numpy()
    assert np.mean(np.isclose(shares_by(ours, scores), shares_by(theirs, 1 - scores))) > 0.99


def test_a_plan_gives_its_edges_as_confidences_where_the_score_is_one(plant):
    chance = ROWS["score"] ** 7.25
    plant.load(ROWS.assign(score=chance.where(ROWS["verdict"] == "NG", 1 - chance)), source={"score_is": "confidence"})
    plant.run()
    plan = inspector.audit_plan(plant.config_path, 40)
    assert f"end at a confidence of {100 - 100 * plan['score_from'][0]:.4g}%, " in plan.attrs["notes"][0]


def test_with_no_scores_the_plan_is_even(plant):
    plant.load(ROWS.drop(columns="score")).run()
    assert [band["share"] for band in plant.listed("audit", "--passes", 40)] == [pytest.approx(0.02, rel=0.05)]


def test_a_smaller_fall_or_less_time_takes_more_passes(line):
    asked = (("10%", "14d"), ("5%", "14d"), ("5%", "7d"))
    plans = [inspector.audit_plan(line.config_path, fall=fall, within=within).iloc[0] for fall, within in asked]
    assert plans[0]["passes"] < plans[1]["passes"] < plans[2]["passes"]
    assert plans[0]["slide_shifts"] <= 42


def test_a_unit_is_picked_by_its_hash_whatever_results_arrive(line, tmp_path):
    first = picks(line)
    assert set(zip(first["day"], first["shift"], strict=True)) == {(str(START.date() + pd.Timedelta(days=3)), "night")}
    assert 70 < len(first) < 130
    assert first["unit"].isin(PASSES["unit"]).all()
    for one in first.itertuples():
        assert int(sha256(f"L1||{one.day}|{one.unit}".encode()).hexdigest()[:8], 16) / 2**32 < one.share

    later = line.copy(tmp_path).load(ROWS.assign(truth=ROWS["truth"].mask(ROWS["unit"].isin(first["unit"]), "NG")))
    later.run()
    assert picks(later).equals(first)


def test_a_batch_gets_its_part_of_the_days_picks(line):
    day = picks(line, "--from", START.date() + pd.Timedelta(days=2))
    batch = day["batch"].unique()[2]
    assert picks(line, "--batch", batch)["unit"].tolist() == day["unit"][day["batch"] == batch].tolist()


@pytest.mark.parametrize(
    ("arguments", "words"),
    [
        (["--passes", 0], "whole number above 0"),
        (["--fall", "much"], "like 5%"),
        (["--passes", 5, "--within", "7d"], "only one"),
        (["--shift", "night"], "add --pick"),
        (["--pick", "--fall", "5%"], "--pick takes --passes"),
        (["--line", "L9"], "no line 'L9'"),
    ],
)
def test_a_question_that_cannot_be_answered_is_refused(line, arguments, words):
    assert words in line.cli("audit", *arguments, expect=2).output


def test_following_the_picks_measures_recall_and_finds_a_slide_within_days(plant):
    before, after = scored(20, recall=0.95), scored(6, recall=0.8, start=START + pd.Timedelta(days=20), seed=1)
    rows = pd.concat([before, after], ignore_index=True)
    plant.load(rows).run()
    picked = inspector.audit_picks(plant.config_path, 40, first=START.date())
    plant.load(rows.assign(truth=rows["truth"].mask(rows["unit"].isin(picked["unit"]), rows["actual"]))).run(
        report=True
    )

    assert len(picked) == pytest.approx(40 * 78, rel=0.1)
    seen = before[(before["actual"] == "NG") & (before["unit"].isin(picked["unit"]) | (before["verdict"] == "NG"))]
    weights = 1 / seen["unit"].map(picked.set_index("unit")["share"]).fillna(1)
    by_true_chances = np.average(seen["verdict"] == "NG", weights=weights)
    assert plant.total("--to", START.date() + pd.Timedelta(days=19))["recall"] == pytest.approx(
        by_true_chances, abs=0.01
    )
    assert [alert["kind"] for alert in plant.alerts("--all")] == ["recall_drop"]
    [page] = (plant.folder / "reports").glob("lines/*.html")
    assert "Which passes to audit" in page.read_text(encoding="utf-8")


def test_a_last_shift_with_no_pass_is_not_taken_for_a_purge(plant):
    last = ROWS["time"] >= START + pd.Timedelta(days=4, hours=-8)
    plant.load(ROWS[~last | (ROWS["verdict"] == "NG")]).run()
    assert "has no passes" in plant.cli("audit", "--passes", 9, "--pick", "--now", NOW, expect=2).output
