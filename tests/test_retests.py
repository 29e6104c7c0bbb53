import pandas as pd
import pytest

from inspector import ConfigError
from tests.metrics.rows import figures, one_shift, pooled
from tests.plant import START, simulate


def attempts(*rows, **columns):
    """Each row: hours into the day, verdict, truth."""
    table = pd.DataFrame(rows, columns=["time", "verdict", "truth"])
    return table.assign(time=START + pd.to_timedelta(table["time"], unit="h"), **{"unit": "U1"} | columns)


def test_the_first_verdict_counts_and_a_defect_on_any_attempt_stands():
    table = figures(attempts((9, "NG", "NG"), (1, "OK", "OK"), (10, "OK", None)), ["shift"])
    assert table[["shift", "units", "fn"]].to_numpy().tolist() == [["day", 1, 1]]
    assert table.attrs["set_aside"] == {"retest": 2}


def test_the_same_serial_in_another_batch_line_or_day_is_another_unit():
    rows = attempts(*[(hour, "OK", "OK") for hour in (1, 2, 3, 25)], batch=["a", "b", "a", "a"], line=list("AABA"))
    assert pooled(rows)["units"] == 4


def test_rows_with_no_serial_are_never_retests():
    assert pooled(attempts(*[(1, "OK", "OK")] * 4, unit=[None, None, "", " "]))["units"] == 4


def test_an_audited_unit_stays_in_the_sample_when_a_later_check_finds_its_defect():
    again = attempts((1, "OK", "OK"), (2, "OK", "NG"), truth_source=["audit", "sort"])
    ours = pooled([again, one_shift(tp=6, tn=1, passes=2, truth_source="audit")], truth={"audit": "audit"})
    assert (ours["audited"], ours["estimated_escapes"]) == (2, 2)


def test_a_tray_position_mapped_as_the_unit_stops_the_run(plant):
    rows = simulate()
    plant.load(rows.assign(unit=rows.index % 8))
    assert "`source.columns.unit`" in plant.run(expect=2).stderr
    assert plant.metrics() == []


@pytest.mark.parametrize(
    ("rows", "passed_on", "cell"),
    [
        ([(1, "NG", None), (2, "OK", "NG")], ["retest"], "tp"),
        ([(1, "NG", "NG"), (2, "OK", None)], ["retest"], "tp"),
        ([(1, "NG", "OK"), (2, "OK", "NG"), (2, "OK", "OK")], ["retest"], "tp"),
        ([(1, "NG", "NG"), (2, "OK", "OK")], [], "tp"),
        ([(1, "NG", "NG"), (2, "OK", None), (3, "NG", None)], [], "tp"),
        ([(1, "NG", "OK"), (2, "OK", None)], [], "fp"),
        ([(1, "OK", None), (2, "NG", "NG")], ["first"], "fn"),
    ],
    ids=["returned", "confirmed", "two reviews", "repaired", "rejected at last", "false call", "passed at first"],
)
def test_a_defect_that_passed_on_a_retest_is_listed_and_the_first_verdict_counts(plant, rows, passed_on, cell):
    plant.load(attempts(*rows)).run()
    assert [row["passed_on"] for row in plant.listed("escapes")] == passed_on
    assert plant.total()[cell] == 1


def test_equal_rows_are_reviews_of_one_inspection_and_the_audit_keeps_it():
    reviews = attempts((1, "OK", "NG"), (1, "OK", "OK"), truth_source=["a return", "audit"], defect_type=["dent", None])
    table = figures([reviews, one_shift(tp=1)], ["defect_type"], truth={"audit": "audit"})
    assert table.loc[1, ["defect_type", "units", "fn", "audited"]].tolist() == ["dent", 1, 1, 1]
    assert table.attrs["set_aside"] == {"review": 1}


@pytest.mark.parametrize("placeholder", ["NOREAD", " No Read", "n/a", "????", "000000", "0", "미인식", "lost"])
def test_units_with_a_placeholder_are_apart(placeholder):
    rows = attempts((1, "NG", "NG"), (2, "OK", "NG"), (3, "OK", "OK"), unit=placeholder)
    assert pooled(rows, values={"unit": {"unknown": "LOST"}})[["units", "recall"]].tolist() == [3, 0.5]


def again(rows, share=1.0, seconds=40, **columns):
    """The rows with some of them inspected once more, and scored anew."""
    later = rows.sample(frac=share, random_state=0)
    later = later.assign(time=later["time"] + pd.Timedelta(seconds=seconds), **columns)
    return pd.concat([rows, later.assign(score=later["score"] * 0.999) if "score" in rows else later])


ROWS = simulate(days=1, units=200).assign(model="v1")
UNSCORED = ROWS.drop(columns="score")
CANNOT_BE_RETESTS = {
    "a second station": (again(ROWS), "source.columns.station"),
    "a station that sees a sample": (again(ROWS, 0.1), "source.columns.station"),
    "four stations": (again(again(ROWS), seconds=90), "source.columns.station"),
    "a slow line": (again(ROWS.head(8)), "source.columns.station"),
    "two sides with one time and no score": (again(UNSCORED, seconds=0, verdict="OK"), "source.columns.station"),
    "a shadow model": (again(ROWS, seconds=0, model="v2"), "source.shadow"),
    "a shadow model that scores later": (again(ROWS, seconds=1, model="v2", verdict="NG"), "source.shadow"),
    "an unknown placeholder": (ROWS.assign(unit=ROWS["unit"].mask(ROWS.index % 30 == 0, "?!")), r"'\?!'.*values.unit"),
}


@pytest.mark.parametrize("case", CANNOT_BE_RETESTS)
def test_repeats_that_cannot_be_retests_stop_a_first_run(case):
    rows, named = CANNOT_BE_RETESTS[case]
    with pytest.raises(ConfigError, match=named):
        pooled(rows)


REJECTS = ROWS[ROWS["verdict"] == "NG"]
ORDINARY = {
    "every reject is retested twice": pd.concat(
        [ROWS, again(REJECTS)[len(REJECTS) :], again(REJECTS, seconds=90, verdict="OK")[len(REJECTS) :]]
    ),
    "a tray is loaded twice": again(ROWS, 0.03),
    "rejects get a second opinion later": pd.concat([ROWS, again(REJECTS, model="v2")[len(REJECTS) :]]),
    "checks are logged as later rows": pd.concat([ROWS, ROWS.assign(time=ROWS["time"] + pd.Timedelta(seconds=9))[::3]]),
    "every row was written twice": pd.concat([ROWS, ROWS]),
}


@pytest.mark.parametrize("case", ORDINARY)
def test_ordinary_repeats_are_folded(case):
    assert pooled(ORDINARY[case])[["units", "status"]].tolist() == [600, "measured"]


def test_a_plant_may_vouch_for_its_retests():
    assert pooled(again(ROWS, 0.5), repeats="retests")[["units", "status"]].tolist() == [600, "measured"]


def test_a_shadow_model_that_appears_later_opens_an_alert_until_it_is_named(plant):
    rows = simulate(days=2, recall=0.5).assign(model="v1")
    plant.load(rows).run()
    live, today = plant.total(), rows[rows["time"] >= START + pd.Timedelta(days=1)]
    plant.load(pd.concat([rows, today.assign(model="v2", verdict=today["actual"])])).run()
    assert any("`source.shadow`" in alert["message"] for alert in plant.alerts())
    assert [(day["status"], day["recall"] is None) for day in plant.metrics("day")] == [
        ("measured", False),
        ("incomplete", True),
    ]
    assert "300 rows: scored by a `shadow` model" in plant.configure(source={"shadow": {"model": "v2"}}).run().stdout
    assert (plant.total(), plant.alerts()) == (live, [])


def test_a_shadow_model_that_goes_live_leaves_the_past_as_it_was(plant):
    live = simulate(days=2, units=40, recall=0.5).assign(model="v1")
    rows = pd.concat([live, live.assign(model="v2", verdict=live["truth"])], ignore_index=True)
    plant.load(rows, source={"shadow": {"model": ["v2"]}}).run()
    assert "shadow_changes" in plant.load(rows, source={"shadow": {"model": ["v1"]}}).run(expect=2).output

    switch = live["time"].iloc[len(live) // 2]
    plant.load(rows, source={"shadow": {"model": ["v2"]}, "shadow_changes": {str(switch): {"model": ["v1"]}}}).run()
    missed = (live["truth"] == "NG") & (live["verdict"] == "OK") & (live["time"] < switch)
    assert (plant.total()["units"], plant.total()["fn"]) == (len(live), missed.sum())
