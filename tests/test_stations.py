"""Several inspections of one unit: each station has figures and alerts of its own."""

import numpy as np
import pandas as pd
import pytest
from sklearn.metrics import roc_auc_score

from inspector import ConfigError
from tests.metrics.rows import figures, pooled
from tests.plant import START, simulate
from tests.released.plant import released  # noqa: F401

LOOKS_FOR = {"XRAY": {"looks_for": ["metal"]}, "VISION": {"looks_for": ["Scratch"]}}
CELLS = ["units", "tp", "fp", "fn", "tn"]


def two_stations(days=20, units=100, xray_recall=lambda day: 0.97, lag="2min", seed=0):
    """X-ray catches metal and vision scratches. Both rows of a unit hold its truth. Vision scores good units high."""
    rng, size = np.random.default_rng(seed), days * 3 * units
    time = START + pd.to_timedelta(np.arange(size) * 8 * 3600 // units, unit="s")
    kind = rng.choice(["", "metal", "scratch"], size, p=[0.8, 0.1, 0.1])
    unit = pd.DataFrame({"line": "L1", "unit": [f"U{n}" for n in range(size)], "defect_type": kind})
    unit = unit.assign(truth=np.where(kind == "", "OK", "NG"), batch=[f"B{n // 500}" for n in range(size)])
    recall = np.array([xray_recall(day) for day in range(days)]).repeat(3 * units)

    def station(name, own, recall, time, sign):
        rejected = rng.random(size) < np.where(kind == own, recall, 0.01)
        score = sign * (rejected + rng.random(size)) / 2
        return unit.assign(time=time, station=name, verdict=np.where(rejected, "NG", "OK"), score=score)

    rows = [station("XRAY", "metal", recall, time, 1), station("VISION", "scratch", 0.97, time + pd.Timedelta(lag), -1)]
    return pd.concat(rows, ignore_index=True)


STATIONS = LOOKS_FOR | {"VISION": LOOKS_FOR["VISION"] | {"higher_score_is": "good"}}


def one_unit(xray, vision, defect_type, hours=(1, 2), truth="NG", **columns):
    rows = pd.DataFrame({"station": ["XRAY", "VISION"], "verdict": [xray, vision]})
    times = START + pd.to_timedelta(list(hours), unit="h")
    return rows.assign(time=times, truth=truth, defect_type=defect_type, **{"unit": "U1"} | columns)


def outcomes(rows, stations=LOOKS_FOR):
    table = figures(rows, ["station"], stations=stations).set_index("station")
    return ["".join(cell * table.loc[name, cell] for cell in CELLS[1:]) for name in ("XRAY", "VISION")]


@pytest.mark.parametrize(
    ("xray", "vision", "defect_type", "stations", "expected"),
    [
        ("NG", "OK", "metal", LOOKS_FOR, ["tp", ""]),
        ("OK", "OK", "metal", LOOKS_FOR, ["fn", ""]),
        ("OK", "NG", "metal", LOOKS_FOR, ["fn", ""]),
        ("NG", "NG", " SCRATCH", LOOKS_FOR, ["", "tp"]),
        ("OK", "OK", "", LOOKS_FOR, ["fn", "fn"]),
        ("OK", "NG", "", LOOKS_FOR, ["", "tp"]),
        ("OK", "OK", "dent", LOOKS_FOR, ["fn", "fn"]),
        ("NG", "OK", "dent", LOOKS_FOR, ["tp", ""]),
        ("NG", "OK", "metal", {}, ["tp", ""]),
        ("OK", "OK", "metal", {"XRAY": LOOKS_FOR["XRAY"]}, ["fn", "fn"]),
        ("NG", "OK", "metal", {"XRAY": LOOKS_FOR["XRAY"]}, ["tp", ""]),
        ("NG", "OK", "metal", {name: {"looks_for": "metal"} for name in LOOKS_FOR}, ["tp", "fn"]),
    ],
)
def test_where_a_defect_counts(xray, vision, defect_type, stations, expected):
    assert outcomes(one_unit(xray, vision, defect_type), stations) == expected


@pytest.mark.parametrize("hours", [(23.9, 24.1), (24.1, 23.9)])
def test_a_catch_on_the_next_production_day_excuses_a_pass(hours):
    assert outcomes(one_unit("OK", "NG", "", hours)) == ["", "tp"]


@pytest.mark.parametrize("apart", [{"batch": ["a", "b"]}, {"line": ["L1", "L2"]}, {"unit": ["NOREAD", "NOREAD"]}])
def test_the_catch_of_another_unit_excuses_nothing(apart):
    assert outcomes(one_unit("OK", "NG", "", **apart)) == ["fn", "tp"]


def test_a_serial_that_starts_anew_each_day_is_not_excused_by_tomorrows():
    assert outcomes([one_unit("OK", "OK", ""), one_unit("NG", "NG", "", (25, 26))]) == ["tpfn", "tpfn"]


def test_an_excused_defect_stays_so_when_the_day_of_its_catch_is_purged(plant):
    rows = pd.concat([one_unit("NG", "OK", "", (23.9, 24.1)), one_unit("OK", "OK", "", (50, 51), "OK", unit="U2")])
    plant.load(rows).run()
    plant.load(rows[1:]).run()
    assert (plant.listed("escapes"), plant.total()["fn"]) == ([], 0)


def test_passes_that_were_checked_for_another_stations_reject_are_no_audit():
    kinds = [("OK", "OK", None, 90), ("OK", "OK", "OK", 8), ("OK", "OK", "NG", 2), ("OK", "NG", "OK", 30)]
    kinds += [("OK", "NG", "NG", 1), ("NG", "OK", "NG", 79)]
    each = [kind[:3] for kind in kinds for _ in range(kind[3])]
    rows = [one_unit(x, v, "metal", truth=truth, unit=f"U{n}") for n, (x, v, truth) in enumerate(each)]
    xray = figures(rows, ["station"], stations=LOOKS_FOR).set_index("station").loc["XRAY"]
    assert (xray["audited"], xray["fn"], xray["estimated_escapes"], xray["recall"]) == (10, 3, 21, 0.79)


def test_each_station_has_its_own_figures_scale_and_table(plant):
    rows = two_stations(days=2)
    plant.load(rows, stations=STATIONS).run()
    for found, (own, sign) in zip(plant.metrics("station"), [("scratch", -1), ("metal", 1)], strict=True):
        seen = rows[(rows["station"] == found["station"]) & rows["defect_type"].isin(["", own])]
        cells = pd.crosstab(seen["verdict"], seen["truth"]).to_numpy().ravel().tolist()
        assert [found[cell] for cell in CELLS] == [600, *cells]
        assert found["roc_auc"] == pytest.approx(roc_auc_score(seen["truth"] == "NG", sign * seen["score"]))
        missed = seen[(seen["truth"] == "NG") & (seen["verdict"] == "OK")]
        listed = plant.listed("escapes", "--station", found["station"])
        assert [(row["unit"], row["score"]) for row in listed] == list(
            zip(missed["unit"], missed["score"], strict=True)
        )
    total = plant.total()
    assert (total["units"], total["stations"], total["roc_auc"]) == (1200, 2, None)
    assert "counts inspections at 2 stations" in plant.cli("metrics", "--by", "line").stdout
    sums = "SELECT count(*), sum(units), sum(fn) FROM "
    assert plant.sql(sums + "shift_metrics", "sqlite:///history.db") == [(6, 1200, total["fn"])]
    assert plant.sql(sums + "station_metrics", "sqlite:///history.db") == [(12, 1200, total["fn"])]


def test_a_stations_threshold_gives_its_verdicts():
    rows = one_unit(None, None, "", score=[0.45, 30]).drop(columns="verdict")
    stations = {"XRAY": {"threshold": 0.4}, "VISION": {"threshold": 20, "higher_score_is": "good"}}
    assert figures(rows, ["station"], stations=stations)["rejected"].tolist() == [0, 1]


def test_a_station_whose_score_runs_the_other_way_stops_the_first_run():
    with pytest.raises(ConfigError, match=r"`stations.VISION.higher_score_is: good`"):
        pooled(two_stations(days=2), stations=LOOKS_FOR)


def test_a_drop_names_its_station_and_holds_only_what_that_station_passed(plant):
    rows = two_stations(days=25, xray_recall=lambda day: 0.97 if day < 20 else 0.6)
    plant.load(rows, stations=STATIONS).run()
    (alert,) = plant.alerts("--all")
    assert (alert["kind"], alert["line"], alert["station"]) == ("recall_drop", "L1", "XRAY")
    assert alert["message"].startswith("Line L1 station XRAY recall fell from 9")
    assert plant.alerts("--station", "VISION") == []
    held = pd.DataFrame(plant.listed("suspects", 1))
    passed = rows[(rows["station"] == "XRAY") & (rows["verdict"] == "OK") & (rows["time"] >= held["time"].min()[:19])]
    assert held["unit"].tolist() == passed["unit"].tolist()


def test_a_line_that_stops_is_one_alert_and_a_station_that_stops_is_named(plant):
    rows, late = two_stations(days=28, units=10), START + pd.Timedelta(days=24)
    plant.load(rows[rows["time"] < late], stations=STATIONS).run(now=late + pd.Timedelta(days=2))
    assert [(alert["kind"], alert["station"]) for alert in plant.alerts()] == [("no_data", None)]
    plant.load(rows[(rows["time"] < late) | (rows["station"] == "XRAY")]).run()
    assert [(alert["kind"], alert["station"]) for alert in plant.alerts()] == [("no_data", "VISION")]
    plant.configure(stations={"VISION": {"retired": True}}).run()
    assert plant.alerts("--all")[-1]["resolution"] == "retired"


def test_a_breakdown_may_be_named_station(plant):
    rows = simulate(days=1).assign(station=lambda rows: np.where(rows.index % 3, "a", "b"))
    plant.load(rows, source={"columns": {"station": None}, "breakdowns": ["station"]}).run()
    assert [(row["station"], row["units"]) for row in plant.metrics("station")] == [("a", 200), ("b", 100)]
    assert plant.total()["roc_auc"] == figures(rows, breakdowns=["station"])["roc_auc"][0] > 0.9
    assert "source.columns.station" in plant.cli("metrics", "--station", "a", expect=2).stderr


def test_a_released_history_keeps_its_units_and_alerts_when_stations_are_mapped(released):  # noqa: F811
    def alerts():
        return [(a["id"], a["kind"], a["line"], a["state"], a["note"]) for a in released.alerts("--all")]

    def held():
        return {row["unit"] or row["batch"] for row in released.listed("suspects", 6, "--now", released.now)}

    before, days, hold_list = alerts(), released.metrics("line,day"), held()
    released.configure(source={"columns": {"station": "station"}})
    for _ in range(2):
        released.run()
        assert alerts() == before
    assert [[row[cell] for cell in CELLS] for row in released.metrics("line,day")] == [
        [row[cell] for cell in CELLS] for row in days
    ]
    assert held() >= hold_list
    assert {row["station"] for row in released.metrics("station", "--to", "2026-03-03")} == {None}


def test_an_alert_from_before_stations_stays_until_accepted_when_its_days_are_purged(plant):
    rows = two_stations(days=27, xray_recall=lambda day: 0.97 if day < 20 else 0.6).query("station == 'XRAY'")
    rows = rows[rows["defect_type"] != "scratch"]
    plant.load(rows, source={"columns": {"station": None}}).run()
    plant.load(rows[rows["time"] >= START + pd.Timedelta(days=24)], source={"columns": {"station": "station"}}).run()
    assert [(alert["id"], alert["state"]) for alert in plant.alerts("--all")] == [(1, "open")]
    assert plant.total()["units"] == len(rows)
    plant.cli("ack", 1, "--accept", "--note", "Watched by station now")
    plant.run()
    assert plant.alerts() == []


@pytest.mark.parametrize(("passes", "escapes"), [(1, 0), (3, 3)])
def test_zeros_that_come_again_are_no_serial_for_another_station_to_catch(passes, escapes):
    rows = one_unit("NG", "OK", "", unit="0000")
    rows = pd.concat([rows[:1], *(rows[1:].assign(time=START + pd.Timedelta(minutes=n)) for n in range(passes))])
    assert outcomes(rows, {}) == ["tp", "fn" * escapes]
