"""What pages and cut-offs say of stations, and of defects that were passed on a retest."""

import base64
import io
import re

import numpy as np
import pandas as pd
import pytest

from inspector.core.codes import Bias, Reason
from inspector.reports.plant_words import state_reason
from inspector.text.paths import line_path
from inspector.views.line_state import LineFacts, LineState
from inspector.views.line_view import LineView
from tests.plant import START, simulate
from tests.released.plant import released
from tests.reports.plants import DROP_DAY, ODD_NAMES, RETESTED, VISION
from tests.reports.test_content import text_of

__all__ = ["released"]

POOLED = "they count inspections"
RESULTS = {"unit": "unit", "truth": "actual"}


def html_of(plant, name):
    return (plant.folder / "reports" / name).read_text("utf-8")


def csv_of(plant, name, title):
    address = re.search(f'href="([^"]*)" download="[^"]*" aria-label="CSV[^:]*: {title}"', html_of(plant, name))[1]
    if address.startswith("data:"):
        return pd.read_csv(io.BytesIO(base64.b64decode(address.partition(",")[2])), encoding="utf-8-sig")
    return pd.read_csv((plant.folder / "reports" / name).parent / address, encoding="utf-8-sig")


def nightly(plant):
    return f"nightly/{max((plant.folder / 'reports' / 'nightly').iterdir()).name}"


def first_inspections(plant, line, station):
    """Of good units, and of the defects that count at the station: its own, and dents that no station caught."""
    rows = plant.rows.drop_duplicates(["unit", "station"])
    caught_anywhere = rows["unit"].isin(rows.loc[rows["verdict"] == "NG", "unit"])
    dent_counts = (rows["defect_type"] == "dent") & ((rows["verdict"] == "NG") | ~caught_anywhere)
    counts = (
        (rows["truth"] == "OK") | (rows["defect_type"] == ("metal" if station == "XRAY" else "scratch")) | dent_counts
    )
    return rows[counts & (rows["line"] == line) & (rows["station"] == station)]


def two_stations(days=6):
    rows = simulate(days=days, units=200, defect_rate=0.3, recall=0.99)
    return pd.concat([rows.assign(station=name) for name in "AB"], ignore_index=True)


def test_the_plant_page_names_the_station_and_gives_each_its_own_state_and_counts(drawn):
    plant = drawn("stations")
    text = text_of(plant, "index.html")
    assert "Line L2 station XRAY needs attention" in text[:250]
    assert re.search(f"L2 Alert XRAY Alert .* {VISION} Fine .* L1 Fine XRAY Fine", text)
    table, dents = csv_of(plant, "index.html", "Lines"), 0
    assert len(table) == 4
    for row in table.itertuples():
        defects = first_inspections(plant, row.line, row.station).query("truth == 'NG'")
        assert (row.tp, row.fn) == tuple(defects["verdict"].value_counts()[["NG", "OK"]])
        dents += len(defects.query("defect_type == 'dent' and verdict == 'OK'"))
    assert f"Shared between stations: {dents} escapes" in text


def test_a_line_leads_to_its_stations_each_with_its_own_target_and_cut_off(drawn):
    plant = drawn("stations")
    assert all(line_path("L1", station) in html_of(plant, line_path("L1")) for station in ("XRAY", VISION))
    xray, vision = (text_of(plant, line_path("L1", station)) for station in ("XRAY", VISION))
    assert re.search(r"its target of 93%.* The station rejects at 0\.5\d* or above", xray)
    assert re.search(r"its target of 90%.* The station rejects at 50 or below.* Score \(lower means defect\)", vision)
    beside_the_drop = text_of(plant, line_path("L2", VISION))
    assert not re.search("Under alert|metal-2|Since the onset", beside_the_drop)


def test_an_alert_page_is_about_its_station_alone(drawn):
    plant = drawn("stations")
    rows = plant.rows.query("line == 'L2' and station == 'XRAY'")
    evidence = csv_of(plant, "alerts/1.html", "Before and since")
    since = int((rows["time"] >= START + pd.Timedelta(days=DROP_DAY)).sum())
    assert evidence["units"].tolist() == [len(rows) - since, since]
    assert csv_of(plant, "alerts/1.html", "To contain")["passed"].sum() == len(plant.listed("suspects", 1))
    text = text_of(plant, "alerts/1.html")
    assert "Recall drop on Line L2 station XRAY" in text
    assert not re.search(f"{POOLED}|lower for dent", text)


def test_pooled_figures_say_that_they_count_inspections_and_share_no_curve(drawn, tmp_path):
    plant = drawn("stations")
    for name in ("slice.html", nightly(plant)):
        assert POOLED in (text := text_of(plant, name))
        assert not re.search("ROC curve|Scores by class|Units inspected", text)
    shifts = csv_of(plant, nightly(plant), "Shifts")
    assert shifts.groupby(["line", "station"])["units"].agg(list).tolist() == [[150] * 3] * 4
    plant.cli("report", "--station", "XRAY", "--line", "L1", "--out", tmp_path / "xray.html")
    text = text_of(plant, tmp_path / "xray.html")
    assert re.search("^Line L1, Station XRAY .* Units inspected 10,800 .* Target 93% .* ROC curve", text)
    assert POOLED not in text


def test_threshold_answers_for_each_station_on_its_own_scale(drawn):
    plant = drawn("stations")
    in_use = {row["station"]: row["threshold"] for row in plant.listed("threshold", "--line", "L1") if row["in_use"]}
    assert in_use == {"XRAY": pytest.approx(0.5, abs=0.01), VISION: 50}
    [tried] = plant.listed("threshold", "--line", "L1", "--station", VISION, "--at", 40)
    rejected = first_inspections(plant, "L1", VISION).query("score <= 40")["truth"].value_counts()
    assert (tried["threshold"], tried["caught"], tried["false_calls"]) == (40, rejected["NG"], rejected["OK"])
    assert "XRAY" in plant.cli("threshold", "--station", "XRAI", expect=2).output


def test_the_settings_in_force_name_stations_and_what_is_set_apart(plant):
    rows = two_stations(1).assign(role="live", defect_type="dent", line="new")
    rows["score"] = np.maximum(rows["score"], 1 - rows["score"])
    source = {"shadow": {"role": ["trial"]}, "values": {"unit": {"unknown": ["XXXX"]}}}
    stations = {"A": {"looks_for": ["dent"], "threshold": 0.5, "recall_target": 0.8}}
    source |= {"score_is": "confidence", "truth_from": {"url": plant.url, "table": "inspections", "columns": RESULTS}}
    plant.load(
        rows, source=source, truth={"audit": ["inspections"]}, stations=stations, lines={"new": {"formerly": ["old"]}}
    ).run(report=True)
    said = text_of(plant, nightly(plant)).partition("Settings in force")[2]
    assert "Station A looks for dent; a score at or above 0.5 rejects; recall target 80%" in said
    assert re.search("Placeholder serials XXXX .*Shadow rows role: trial .* formerly old", said)
    assert re.search(
        r"Truth from table inspections \(unit: unit, truth: actual\) .* the confidence in the verdict", said
    )
    assert "plant.db" not in said


@pytest.mark.parametrize(
    ("change", "settings", "state"),
    [
        (lambda rows: rows, {}, "Fine"),
        (lambda rows: rows.assign(truth=rows["truth"].where(rows["station"] == "A")), {}, "Awaiting truth"),
        (lambda rows: rows[(rows["station"] == "A") | (rows["time"] < "2026-03-02")], {}, "No data"),
        (lambda rows: rows[(rows["station"] == "A") | (rows["time"] < "2026-03-02")], {"B": {"retired": True}}, "Fine"),
        (lambda rows: rows.assign(station=rows["station"].mask(rows.index == 7, None)), {}, "Fine"),
    ],
    ids=["both fine", "one unmeasured", "one stale", "one retired", "one old row without a station"],
)
def test_a_line_is_fine_only_if_every_station_in_use_is(plant, change, settings, state):
    plant.load(change(two_stations()), stations=settings).run(report=True)
    assert re.search(f"L1 {state} .*A Fine", text_of(plant, "index.html"))


def test_odd_station_names_stay_text_and_get_a_page_each(drawn):
    plant = drawn("odd stations")
    assert len({path.name.lower() for path in plant.folder.glob("reports/lines/*")}) == len(ODD_NAMES) + 1
    assert all(name in text_of(plant, line_path("L1", name)) for name in ODD_NAMES)
    assert all(path.read_text("utf-8").count("<script>") == 1 for path in plant.folder.rglob("*.html"))


def test_days_and_alerts_from_before_stations_stay_visible_and_decide_no_state(released):
    released.work_another_day().configure(source={"columns": {"station": "station"}}).run(report=True)
    table = csv_of(released, "index.html", "Lines")
    old = table[table["station"].isna()]
    assert set(old["state"]) == {"not judged"}
    assert table["units"].sum() == released.total("--from", "2026-03-19")["units"]
    assert "Line L1, no station recorded Not judged" in (text := text_of(released, line_path("L1", "")))
    assert not re.search("ROC curve|The cut-off", text)
    assert "it ends only by inspector ack 6 --accept" in text_of(released, "alerts/6.html")
    assert "--accept" not in text_of(released, "alerts/5.html")


@pytest.mark.parametrize("audit", [1, 0.3, 0], ids=["every pass checked", "some", "none"])
def test_a_defect_passed_on_a_retest_is_an_escape_on_every_page(plant, audit):
    rows = simulate(days=1, recall=1, audit=audit)
    again = rows[rows["actual"] == "NG"][:1].assign(
        verdict="OK", time=lambda row: row["time"] + pd.Timedelta(minutes=1)
    )
    plant.load(pd.concat([rows, again])).run(report=True)
    for name in (line_path("L1"), nightly(plant)):
        text = text_of(plant, name)
        assert re.search(f"On a retest .*{again['unit'].item()}", text)
        assert "1 found 0 passed at first, 1 on a retest" in text
        assert not re.search(r"(?i)no escape|\b0 escapes|escapes not known", text)
        assert csv_of(plant, name, "Escapes")["passed_on"].tolist() == ["retest"]
    page = html_of(plant, "index.html")
    assert "1 1 on retest" in text_of(plant, "index.html")
    assert re.findall(r'<td class="[^"]*" title="[^"]*">(\d+)</td>', page) == ["1"]


def test_the_batches_to_contain_count_a_defect_passed_on_a_retest(plant):
    rows = simulate(recall=0.4, defect_rate=0.3)
    again = rows.query("actual == 'NG' and verdict == 'NG'")[-2:].assign(verdict="OK")
    again["time"] += pd.Timedelta(seconds=30)
    plant.load(pd.concat([rows, again]), alerts={"recall_target": 0.9}).run(report=True)
    batches, units = csv_of(plant, "alerts/1.html", "To contain"), pd.DataFrame(plant.listed("suspects", 1))
    assert set(again["unit"]) <= set(units["unit"])
    assert (batches["passed"].sum(), batches["known_escapes"].sum()) == (len(units), (units["truth"] == "defect").sum())


def test_retest_escapes_are_marked_at_their_station(drawn):
    plant = drawn("stations")
    assert (csv_of(plant, line_path("L1", VISION), "Escapes")["passed_on"] == "retest").sum() == RETESTED
    assert "passed_on" not in csv_of(plant, line_path("L1", "XRAY"), "Escapes")


def test_a_plant_without_stations_sees_none_even_with_a_breakdown_of_that_name(plant):
    rows = simulate(days=2)
    rows = rows.assign(station=np.resize(["left", "right"], len(rows)))
    plant.load(rows, source={"columns": {"station": None}, "breakdowns": ["station"]}).run(report=True)
    assert set(csv_of(plant, line_path("L1"), "By station")["station"]) == {"left", "right"}
    assert "ROC curve" in text_of(plant, line_path("L1"))
    for title in ("Shifts", "Batches", "Escapes"):
        assert not re.search("station|retest|shared|passed_on", " ".join(csv_of(plant, line_path("L1"), title)))
    assert len(csv_of(plant, line_path("L1"), "Shifts")) == 6
    assert not re.search("(?i)station|retest", html_of(plant, "index.html") + html_of(plant, nightly(plant)))
    assert "station" not in plant.listed("threshold")[0]


@pytest.mark.parametrize(
    ("state", "facts", "causes"),
    [
        (LineState.WITHHELD, {"bias": Bias.OVERWRITTEN}, ["overwritten"]),
        (LineState.WITHHELD, {"bias": Bias.ONLY_FINDS}, ["random sample"]),
        (LineState.INCOMPLETE, {"missing": {Reason.UNKNOWN_TRUTH}}, ["unknown words"]),
        (LineState.INCOMPLETE, {"missing": {Reason.SECOND_MODEL}}, ["retests"]),
        (
            LineState.INCOMPLETE,
            {"missing": {Reason.REPEATED_SERIAL, Reason.UNKNOWN_VERDICT}},
            ["unknown words", "retests"],
        ),
    ],
)
def test_a_state_is_explained_by_its_own_cause(state, facts, causes):
    said = state_reason(LineView("L1", START.date(), state, LineFacts([], **facts)))
    assert re.findall("overwritten|random sample|unknown words|retests", said) == causes


def test_overwritten_verdicts_are_named_and_call_for_no_audit(plant):
    rows = simulate(days=4, units=200, recall=0.8)
    plant.load(rows.assign(verdict=rows["truth"]), source={"threshold": 0.5}).run(report=True)
    assert "overwrit" in (text := text_of(plant, line_path("L1")))
    assert not re.search("The audit |random sample", text)
