"""Alerts from the command line, over several nights."""

import pandas as pd
import pytest

from tests.history.stored import from_one_run
from tests.plant import START, simulate

pytestmark = pytest.mark.usefixtures("without_shift_metrics")

ONSET = START + pd.Timedelta(days=20)
KNOWN_FOR_GOOD = ("id", "kind", "line", "state", "onset", "detected", "message", "resolved", "resolution")


def story(*chapters, **options):
    """Each chapter: days, recall."""
    parts, start = [], START
    for number, (days, recall) in enumerate(chapters):
        part = simulate(days, recall=recall, start=start, seed=number, **{"units": 150} | options)
        parts.append(part.assign(model=f"v{number + 1}"))
        start += pd.Timedelta(days=days)
    return pd.concat(parts, ignore_index=True)


def day(number):
    return START + pd.Timedelta(days=number)


def summary(plant):
    return [(alert["id"], alert["kind"], alert["state"]) for alert in plant.alerts("--all")]


def events(plant):
    return plant.sql("SELECT who, what FROM events ORDER BY id", "sqlite:///history.db")


def test_a_drop_opens_one_alert_that_keeps_its_id_and_what_was_known_at_first(plant):
    plant.load(story((20, 0.97), (10, 0.7)), alerts={"recall_target": 0.9})
    plant.run("--fail-on-alert", now=day(20))
    plant.run("--fail-on-alert", now=day(23), expect=3)
    (first,) = plant.alerts()
    plant.run(now=day(30))
    (later,) = plant.alerts("--all")
    assert (later["id"], later["kind"], later["line"], later["state"]) == (1, "recall_drop", "L1", "open")
    assert later["onset"] == "2026-03-21T06:00:00+09:00" <= later["detected"]
    assert "model v2" in later["message"]
    assert later["message"].endswith("batches to check.")
    (kept,) = plant.sql("SELECT first_message FROM alerts", "sqlite:///history.db")[0]
    assert first["message"].startswith(kept)
    assert not later["message"].startswith(kept)


def test_an_acknowledged_alert_reopens_when_it_worsens_and_resolves_on_recovery(plant):
    plant.load(story((20, 0.97), (8, 0.8), (3, 0.2), (15, 0.97))).run(now=day(26))
    plant.cli("ack", 1, "--note", "Looking into it", "--by", "night lead")
    plant.run(now=day(28))
    assert [(a["state"], a["acknowledged_by"], a["note"]) for a in plant.alerts()] == [
        ("acknowledged", "night lead", "Looking into it")
    ]
    plant.run(now=day(31))
    assert summary(plant) == [(1, "recall_drop", "open")]
    plant.run()
    assert (plant.alerts(), summary(plant)) == ([], [(1, "recall_drop", "resolved")])
    assert [what for _, what in events(plant)] == ["opened", "acknowledged", "reopened", "recovered"]


def test_an_alert_never_resolves_for_lack_of_data(plant):
    plant.load(story((20, 0.97), (5, 0.6))).run()
    plant.run(now=day(100))
    assert summary(plant) == [(1, "recall_drop", "open"), (2, "no_data", "open")]


def test_corrected_truth_withdraws_an_alert_and_its_return_reopens_it(plant):
    rows = story((20, 0.97), (4, 0.97))
    mislabelled = (rows["time"] >= ONSET) & (rows["verdict"] == "OK") & (rows.index % 20 == 0)
    wrong = rows.assign(truth=rows["truth"].mask(mislabelled, "NG"))
    plant.load(wrong).run()
    plant.load(rows).run()
    assert [(alert["state"], alert["resolution"]) for alert in plant.alerts("--all")] == [("resolved", "withdrawn")]
    plant.load(wrong).run()
    assert summary(plant) == [(1, "recall_drop", "open")]


@pytest.mark.parametrize("target", [None, 0.9])
def test_accepting_a_level_ends_the_drop_but_does_not_silence_the_target(plant, target):
    plant.load(story((20, 0.97), (20, 0.75)), alerts={"recall_target": target}).run(now=day(30))
    plant.cli("ack", 1, "--accept", "--note", "New product is harder")
    plant.run()
    still = [(2, "recall_below_target", "open")] if target else []
    assert summary(plant) == [(1, "recall_drop", "resolved"), *still]
    assert plant.alerts("--all")[0]["resolution"] == "accepted"
    if target:
        assert "target" in plant.cli("ack", 2, "--accept", "--note", "x", expect=2).stderr


def test_a_blind_camera_is_flagged_tonight_and_confirmed_under_the_same_id(plant):
    rows = story((20, 0.97), (1, 0.97), audit=0.3)
    blind = rows["time"] >= day(21) - pd.Timedelta(hours=8)
    rows.loc[blind, "verdict"] = "OK"
    plant.load(rows.assign(truth=rows["truth"].mask(blind))).run()
    assert summary(plant) == [(1, "reject_rate", "open")]
    plant.cli("ack", 1, "--note", "Lens cap")
    plant.load(rows.assign(truth=rows["truth"].mask(blind, rows["actual"]))).run()
    assert summary(plant) == [(1, "recall_drop", "acknowledged")]


def test_twenty_defects_all_passed_give_an_alert_and_fifty_good_units_none(plant):
    rows = simulate(days=1, units=50).head(50).assign(verdict="OK", truth="OK", score=0.1)
    plant.load(rows).run()
    assert plant.alerts() == []
    plant.load(rows.assign(truth=rows["truth"].mask(rows.index < 20, "NG"))).run()
    assert [alert["kind"] for alert in plant.alerts()] == ["recall_below_target"]


def test_trouble_that_was_over_before_the_first_run_is_only_recorded(plant):
    plant.load(story((20, 0.97), (3, 0.5), (15, 0.97))).run("--fail-on-alert")
    assert events(plant) == [("inspector", "recorded")]


def test_a_shutdown_is_not_silence_and_retiring_a_line_closes_its_alerts(plant):
    plant.load(story((20, 0.97)), shutdowns=[{"from": "2026-03-21", "to": "2026-03-31"}]).run(now=day(31))
    assert plant.alerts() == []
    plant.run(now=day(40))
    assert summary(plant) == [(1, "no_data", "open")]
    plant.configure(lines={"L1": {"retired": True}}).run(now=day(41))
    assert [alert["resolution"] for alert in plant.alerts("--all")] == ["retired"]
    assert plant.total()["units"] == len(plant.rows)
    assert "targets" in [what for _, what in events(plant)]


def test_an_unknown_word_is_named_until_it_is_explained(plant):
    rows = story((3, 0.97))
    plant.load(rows.assign(truth=rows["truth"].mask(rows.index == 5, "rework"))).run()
    assert ["'rework'" in alert["message"] for alert in plant.alerts()] == [True]
    assert plant.metrics()[0]["status"] == "incomplete"
    plant.cli("ack", 1, "--note", "Asked the lab")
    plant.run()
    assert summary(plant) == [(1, "data", "acknowledged")]
    plant.load(plant.rows.assign(truth=plant.rows["truth"].mask(rows.index == 9, "hold"))).run()
    assert summary(plant) == [(1, "data", "open")]
    plant.configure(source={"values": {"truth": {"defect": "rework", "unknown": "hold"}}}).run()
    assert summary(plant) == [(1, "data", "resolved")]


@pytest.mark.parametrize("truth", ["only escapes", "filled in", "misspelt audit"])
def test_truth_that_contradicts_the_config_is_a_data_alert_and_no_recall_alert(plant, truth):
    rows, setting = story((20, 0.9), audit=0.5), "unverified_passes"
    passed = rows["verdict"] == "OK"
    if truth == "only escapes":
        plant.load(rows.assign(truth=rows["actual"].mask(passed & (rows["actual"] == "OK"))))
    elif truth == "filled in":
        plant.load(rows.assign(truth=rows["actual"].mask(passed, "OK")), truth=None)
    else:
        plant.load(rows.assign(truth_source="audit"), truth={"audit": "audti"})
        setting = "truth.audit"
    plant.run()
    assert [(alert["kind"], setting in alert["message"]) for alert in plant.alerts()] == [("data", True)]
    assert plant.total()["recall"] is None


def test_the_real_regression_opens_one_alert_that_names_the_model(plant, real_data):
    shifts = [
        pd.read_csv(real_data / f"casting_{model}.csv").assign(model=model, time=START + pd.Timedelta(hours=8 * number))
        for number, model in enumerate(["resnet18"] * 9 + ["baseline"] * 3)
    ]
    values = {"defect": [1], "good": [0]}
    source = {"columns": {"truth": "label", "verdict": "pred", "score": "prob_defect"}}
    plant.load(pd.concat(shifts), source=source | {"values": {"truth": values, "verdict": values}}).run()
    assert [(a["kind"], "model baseline" in a["message"]) for a in plant.alerts("--all")] == [("recall_drop", True)]
    cells = [[row[name] for name in ("tp", "fn", "fp", "tn", "roc_auc")] for row in plant.metrics()[8:10]]
    assert cells == [[451, 2, 0, 262, 1], [386, 67, 0, 262, pytest.approx(0.989291, abs=1e-6)]]


@pytest.mark.parametrize(
    ("scale", "nights_apart"), [(1, 4), *(pytest.param(scale, 1, marks=pytest.mark.slow) for scale in (1, 7))]
)
@pytest.mark.usefixtures("read_as_a_large_source")
def test_one_run_gives_the_same_alerts_as_nightly_runs(plant, scale, nights_apart):
    chapters = ((16 * scale, 0.97), (4 * scale, 0.7), (20 * scale, 0.97), (2 * scale, 0), (10 * scale + 1, 0.8))
    steady = simulate(52 * scale + 1, ("L2",), units=60, recall=0.95)
    gap = steady["time"].between(day(25), day(31))
    plant.load(pd.concat([story(*chapters, units=100), steady[~gap]]), alerts={"recall_target": 0.9})
    for night in range(1, 52 * scale + 2, nights_apart):
        plant.run(now=day(night))
    nightly, once = (
        [{name: alert[name] for name in KNOWN_FOR_GOOD} for alert in history.alerts("--all")]
        for history in (plant, from_one_run(plant, day(night)))
    )
    assert len(once) >= 3
    assert nightly == once


def test_mistakes_in_ack_get_a_message(plant):
    plant.load(story((20, 0.97), (5, 0.6))).run()
    assert "inspector alerts" in plant.cli("ack", 7, "--note", "x", expect=2).stderr
    assert "--fixed-at" in plant.cli("ack", 1, "--note", "x", "--fixed-at", "2020-01-01", expect=2).stderr
    assert "--fixed-at" in plant.cli("ack", 1, "--note", "x", "--fixed-at", "soon", expect=2).stderr
    assert summary(plant) == [(1, "recall_drop", "open")]
