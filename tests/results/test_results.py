"""What a plant sees as its results arrive, change and go."""

import pandas as pd
import pytest

from inspector.api import metrics_from_predictions, open_snapshot
from inspector.views.plant_view import PlantView
from tests.plant import SHIFTS, START, simulate

pytestmark = pytest.mark.usefixtures("without_shift_metrics")
DAY = pd.Timedelta(days=1)
COLUMNS = {"unit": "unit", "truth": "truth", "changed_at": "at"}
ROWS = simulate(days=3, units=40, recall=0.7)
REVIEWS = ROWS[["unit", "truth"]].assign(at=ROWS["time"] + pd.Timedelta(minutes=5))
GOOD_PASSES = ROWS.index[(ROWS["truth"] == "OK") & (ROWS["verdict"] == "OK")]
ESCAPES = ROWS.index[(ROWS["truth"] == "NG") & (ROWS["verdict"] == "OK")]


def put(plant, results, table="reviews"):
    results.to_sql(table, plant.engine(), if_exists="replace", index=False)


def set_up(plant, results=REVIEWS, rows=ROWS, columns=COLUMNS, **source):
    put(plant, results)
    entry = {"table": "reviews", "columns": columns}
    return plant.load(rows.drop(columns="truth"), source={"truth_from": entry} | source)


def data_alerts(plant):
    return [alert["message"] for alert in plant.alerts() if alert["kind"] == "data" and not alert["resolved"]]


def with_more(unit, truth, at):
    return pd.concat([REVIEWS, pd.DataFrame({"unit": [unit], "truth": truth, "at": at})], ignore_index=True)


def changed(row, **values):
    results = REVIEWS.copy()
    results.loc[row, list(values)] = list(values.values())
    return results


def test_results_outlive_their_source_until_a_rebuild(plant):
    set_up(plant).run()
    before = plant.metrics()
    put(plant, REVIEWS[:0])
    plant.run()
    assert (plant.metrics(), data_alerts(plant)) == (before, [])
    put(plant, REVIEWS.drop(ESCAPES))
    plant.run("--rebuild", "--from", START.date())
    assert plant.total()["fn"] == 0


@pytest.mark.parametrize(
    ("later", "escapes_lost"),
    [
        (changed(ESCAPES[1], truth="OK"), 1),
        (changed(ESCAPES[1], truth="OK", at=START + 3 * DAY), 1),
        (with_more(ROWS["unit"][ESCAPES[1]], "OK", START + 3 * DAY), 0),
        (with_more(ROWS["unit"][ESCAPES[1]], "OK", START + 3 * DAY)[ESCAPES[1] + 1 :], 0),
        (with_more(ROWS["unit"][ESCAPES[1]], "OK", START + 3 * DAY)[-1:], 0),
    ],
    ids=["corrected", "corrected with a new time", "checked again", "and purged", "and all else gone"],
)
def test_only_a_correction_takes_a_defect_back(plant, later, escapes_lost):
    set_up(plant).run()
    put(plant, later)
    plant.run()
    assert plant.total()["fn"] == len(ESCAPES) - escapes_lost


@pytest.mark.parametrize(
    ("unit", "truth", "at", "said", "alerts"),
    [
        ("TYPO", "NG", START + DAY, "1 unmatched, with 1 defect", 1),
        ("NOREAD", "NG", START + DAY, "1 unmatched, with 1 defect", 1),
        ("TYPO", "OK", START + DAY, "1 unmatched", 0),
        ("OLD", "NG", START - DAY, "older than the history", 0),
        ("L1-1000000000", "NG", START + DAY, "older than the history", 0),
        ("NEW", "NG", START + 3 * DAY, "yet to arrive", 0),
        (ROWS["unit"][GOOD_PASSES[0]], "hmm", START + DAY, "Set aside 1 row", 1),
    ],
)
def test_a_result_that_cannot_be_used_is_counted_and_a_lost_defect_alerts(plant, unit, truth, at, said, alerts):
    assert said in set_up(plant, with_more(unit, truth, at)).run().output
    assert len(data_alerts(plant)) == alerts
    put(plant, REVIEWS)
    plant.run()
    assert len(data_alerts(plant)) == (truth == "hmm")


def test_a_defect_of_a_purged_day_is_too_late(plant):
    set_up(plant).run()
    plant.sql(f"DELETE FROM inspections WHERE time < '{START + DAY}'")
    assert "too late" not in plant.run().output
    put(plant, with_more(ROWS["unit"][GOOD_PASSES[0]], "NG", START + 3 * DAY))
    for _ in range(2):
        assert "1 too late, with 1 defect" in plant.run().output
        assert len(data_alerts(plant)) == 1


@pytest.mark.parametrize("keep_serials", ["180d", "1d"])
def test_a_changed_result_makes_a_skipped_day_due(plant, monkeypatch, keep_serials):
    rows = simulate(days=30, units=5, recall=1)
    rows.loc[[20, 100], ["verdict", "truth"]] = "OK"
    results = rows[["unit", "truth"]].assign(at=rows["time"])
    set_up(plant, results.drop(100), rows, keep_serials=keep_serials).run()
    old = {(START + day * DAY).date() for day in range(15)}
    monkeypatch.setattr("inspector.intake.ingest._unchanged_days", lambda *_: set(old))
    assert "in 15 production days" in plant.run().output
    for row, escapes in ((20, 1), (100, 2)):
        results.loc[row, "truth"] = "NG"
        put(plant, results if row == 100 else results.drop(100))
        assert "1 day new or changed" in plant.run().output
        assert (plant.total()["fn"], data_alerts(plant)) == (escapes, [])


@pytest.mark.parametrize("form", ["%Y-%m-%d", "%Y%m%d", "%d %b %Y"])
def test_a_review_dated_by_its_production_day_joins(plant, form):
    set_up(plant, REVIEWS.assign(at=(ROWS["time"] - pd.Timedelta(hours=6)).dt.strftime(form))).run()
    assert plant.total()["verified"] == len(ROWS)


def test_a_serial_is_read_loosely_only_where_that_leaves_one_unit(plant):
    rows = ROWS[:5].assign(unit=["007", "07", "0042", "ab-1", "0"], verdict="OK")
    results = pd.DataFrame({"unit": ["07", "7", "42.0", " AB-1 "], "truth": "NG"})
    said = set_up(plant, results, rows, {"unit": "unit", "truth": "truth"}).run().output
    assert sorted(escape["unit"] for escape in plant.listed("escapes")) == ["0042", "07", "ab-1"]
    assert "1 ambiguous" in said


def test_a_batch_tells_apart_serials_that_start_anew(plant):
    rows = ROWS.assign(unit=ROWS.groupby("batch").cumcount() + 1)
    set_up(plant, rows, rows, {name: name for name in ("unit", "truth", "batch")}).run()
    assert (plant.total()["verified"], plant.total()["fn"]) == (len(ROWS), len(ESCAPES))


@pytest.mark.parametrize("order", [1, -1])
def test_returns_add_escapes_and_stay_out_of_the_audit(plant, tmp_path, order):
    audited = REVIEWS[(ROWS["verdict"] == "NG") | (ROWS.index % 2 == 0)]
    alone = type(plant)(tmp_path / "alone")
    alone.folder.mkdir()
    set_up(alone, audited).run()
    put(plant, REVIEWS.loc[GOOD_PASSES[GOOD_PASSES % 2 == 1][:5]].assign(truth="NG", code="leak"), "returns")
    returns = {"table": "returns", "columns": COLUMNS | {"defect_type": "code"}}
    set_up(plant, audited, truth_from=[{"table": "reviews", "columns": COLUMNS}, returns][::order]).run(report=True)
    assert (plant.total()["recall"], plant.total()["fn"]) == (alone.total()["recall"], alone.total()["fn"] + 5)
    assert sum((row["truth_source"], row["defect_type"]) == ("returns", "leak") for row in plant.listed("escapes")) == 5


def test_a_defect_in_either_place_stands(plant):
    set_up(
        plant,
        changed(GOOD_PASSES[0], truth="NG").assign(truth=lambda own: own["truth"].mask(own.index.isin(ESCAPES), "OK")),
    )
    plant.load(ROWS).run()
    assert plant.total()["fn"] == len(ESCAPES) + 1


def test_no_line_is_fine_while_a_defect_has_not_joined(plant):
    set_up(plant, with_more("TYPO", "NG", START + DAY)).run()
    with open_snapshot(plant.config, (START + 3 * DAY).tz_localize("Asia/Seoul")) as snapshot:
        assert [line.state for line in PlantView(snapshot, {}).lines.values()] == ["alert"]


def test_the_hold_list_shows_the_truth_that_was_joined(plant):
    rows = pd.concat([simulate(days=10, units=60, recall=1), simulate(2, units=60, recall=0, start=START + 10 * DAY)])
    set_up(plant, rows.assign(at=rows["time"]), rows).run()
    alert = next(alert for alert in plant.alerts() if alert["kind"].startswith("recall"))
    held = {unit["unit"]: unit["truth"] for unit in plant.listed("suspects", alert["id"])}
    truth = rows.set_index("unit")["truth"].map({"NG": "defect", "OK": "good"})
    assert "defect" in held.values() and held == truth[list(held)].to_dict()


def test_the_dataframe_api_joins_results_from_a_file(tmp_path):
    REVIEWS.to_csv(tmp_path / "reviews.csv", index=False)
    entry = {"files": str(tmp_path / "reviews.csv"), "columns": COLUMNS}
    figures = metrics_from_predictions(ROWS.drop(columns="truth"), timezone="UTC", shifts=SHIFTS, truth_from=entry)
    assert figures["fn"].sum() == len(ESCAPES)


def test_a_first_run_on_which_nothing_joins_stops(plant):
    said = set_up(plant, REVIEWS.assign(unit="X" + REVIEWS["unit"])).run(expect=2).output
    assert "no result in 'reviews' joins" in said and "'XL1-" in said and "'L1-" in said


def test_another_database_leaves_no_trace_and_changes_nothing_while_away(plant, monkeypatch):
    REVIEWS.to_sql("reviews", plant.engine("sqlite:///qms.db"), index=False)
    set_up(plant, REVIEWS[:0], truth_from={"url": "${QMS}", "table": "reviews", "columns": COLUMNS})
    monkeypatch.setenv("QMS", "sqlite:///qms.db")
    plant.run()
    assert b"qms.db" not in (plant.folder / "history.db").read_bytes()
    (plant.folder / "qms.db").unlink()
    assert "`source.truth_from.url`" in plant.run(expect=2).output
    monkeypatch.delenv("QMS")
    assert plant.total()["verified"] == len(ROWS)


def test_a_folder_whose_files_were_cleared_away_loses_nothing(plant):
    (folder := plant.folder / "reviews").mkdir()
    REVIEWS.to_csv(folder / "march.csv", index=False)
    set_up(plant, truth_from={"files": "reviews/*.csv", "columns": COLUMNS}).run()
    (folder / "march.csv").unlink()
    plant.run()
    assert plant.total()["verified"] == len(ROWS)
    folder.rmdir()
    assert "`source.truth_from.files`" in plant.run(expect=2).output


def test_an_undated_defect_outlasts_a_purge_but_not_a_correction(plant):
    undated, columns = REVIEWS.drop(columns="at"), {"unit": "unit", "truth": "truth"}
    first, last = (undated.loc[[ESCAPES[at]]].assign(truth="OK") for at in (0, -1))
    set_up(plant, undated[: ESCAPES[-1]], columns=columns).run(now="2026-03-19")
    put(plant, undated)
    plant.run(now="2026-03-20")
    put(plant, pd.concat([undated[ESCAPES[0] + 2 :].drop(last.index), first, last]))
    plant.run(now="2026-03-21")
    assert [row["unit"] for row in plant.listed("escapes")] == ROWS["unit"][ESCAPES[:-1]].tolist()


def test_results_of_the_next_batch_correct_none_of_the_last(plant):
    day = (ROWS["time"] - START).dt.days
    rows = ROWS.assign(batch=day.astype(str), unit="U" + ROWS.groupby(day).cumcount().astype(str))
    results = rows[["unit", "batch", "truth"]].assign(at=REVIEWS["at"])
    set_up(plant, results[day == 0], rows, COLUMNS | {"batch": "batch"}).run()
    put(plant, results[day == 1])
    plant.run()
    assert (plant.total()["fn"], data_alerts(plant)) == ((day[ESCAPES] < 2).sum(), [])


@pytest.mark.parametrize(("at", "escapes", "alerts"), [("61s", ["L2"], 0), ("1h", [], 1), (None, [], 1)])
@pytest.mark.parametrize("station", ["AOI1", "AOI2"])
def test_one_result_never_joins_the_units_of_two_lines(plant, station, at, escapes, alerts):
    later = ROWS.assign(line="L2", station=station, time=ROWS["time"] + pd.Timedelta(minutes=1))
    rows = pd.concat([ROWS.assign(line="L1", station="AOI1"), later], ignore_index=True)
    rows.loc[0, "unit"], at = "ONLY", at and ROWS["time"][ESCAPES[1]] + pd.Timedelta(at)
    results = pd.DataFrame({"unit": [ROWS["unit"][ESCAPES[1]], "ONLY"], "truth": ["NG", "OK"], "at": at})
    set_up(plant, results, rows).run()
    assert ([row["line"] for row in plant.listed("escapes")], len(data_alerts(plant))) == (escapes, alerts)


def test_a_defect_is_too_late_for_as_long_as_one_of_its_stations_has_purged_it(plant):
    rows = pd.concat([ROWS.assign(station="X"), ROWS.assign(station="V")], ignore_index=True)
    set_up(plant, REVIEWS.drop(ESCAPES[0]), rows).run()
    set_up(plant, REVIEWS, rows[(rows["station"] == "V") | (rows["time"] >= START + DAY)])
    assert all("1 too late, with 1 defect" in plant.run().output for _ in range(2))
    assert "too late" not in set_up(plant, REVIEWS, rows).run().output
    assert plant.total()["fn"] == 2 * len(ESCAPES)


def test_a_return_of_a_day_that_was_purged_before_the_join_began_is_too_late(plant):
    plant.load(ROWS).run()
    returned = pd.DataFrame({"unit": [ROWS["unit"].min()], "truth": "NG", "at": START + 3 * DAY})
    kept = ROWS["time"] >= START + DAY
    assert "1 too late, with 1 defect" in set_up(plant, pd.concat([REVIEWS[kept], returned]), ROWS[kept]).run().output


def test_a_table_of_results_that_does_not_reach_back_takes_no_stored_label(plant):
    old = ROWS["time"] < START + 2 * DAY
    before = plant.load(ROWS[old]).run() and plant.total()
    late = [GOOD_PASSES[0], ROWS.index[old][-1]]
    set_up(plant, pd.concat([REVIEWS[~old], REVIEWS.loc[late]])).run()
    assert plant.total("--to", (START + DAY).date()) == before


def test_a_return_on_a_day_that_the_new_table_does_not_reach_is_reported(plant):
    old = ROWS["time"] < START + 2 * DAY
    plant.load(ROWS[old]).run()
    returned = REVIEWS.loc[[GOOD_PASSES[0]]].assign(truth="NG", at=START + 3 * DAY)
    set_up(plant, pd.concat([REVIEWS[~old], returned]))
    for _ in range(2):
        plant.run()
        assert [f"leave out 1 escape of {START.date()}" in message for message in data_alerts(plant)] == [True]
    set_up(plant, pd.concat([REVIEWS.drop(GOOD_PASSES[0]), returned])).run()
    assert (plant.total()["fn"], data_alerts(plant)) == (len(ESCAPES) + 1, [])
