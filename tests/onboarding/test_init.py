"""`init`, as a new user meets it."""

import re
import shutil

import numpy as np
import pandas as pd
import pytest

from tests.plant import Plant, simulate
from tests.servers import PASSWORD
from tests.source.expected import NOW, assert_holds, assert_reads_as, usual_rows

ROWS = usual_rows(days=4, units=60)
NAMES = {
    "english": ["LineID", "lot_no", "SerialNumber", "inspected_at", "defect_prob", "AI_Result", "final_result"],
    "korean": ["호기", "로트번호", "바코드", "검사일시", "불량확률", "AI판정", "최종판정"],
}


def initialised(plant, source, *options):
    """With the one edit that every user makes."""
    plant.cli("init", source, *options)
    return edited(plant, {r"timezone: \S+": "timezone: Asia/Seoul"})


def edited(plant, edits):
    """Only marked lines may change."""
    before = after = plant.config_path.read_text("utf-8")
    for pattern, replacement in edits.items():
        after, found = re.subn(pattern, replacement, after, count=1)
        assert found, pattern
    assert all("CHECK" in line for line in set(before.splitlines()) - set(after.splitlines()))
    plant.config_path.write_text(after, "utf-8")
    return plant


def exported(plant, rows):
    rows.to_csv(path := plant.folder / "export.csv", index=False)
    return path


def test_the_die_casting_line_needs_edits_only_where_it_is_marked(plant, real_data):
    initialised(plant, shutil.copy(real_data / "diecasting.csv", plant.folder))
    edited(plant, {r"shifts: \{.*?\}": 'shifts: {day: "08:00", night: "20:00"}', "# exclude": "exclude"})
    plant.cli("check")
    plant.run(now="2019-04-01 08:00", report=True)
    assert [plant.total()[cell] for cell in ("tp", "fn", "fp", "tn")] == [47, 15, 1855, 15811]


@pytest.mark.parametrize("language", NAMES)
@pytest.mark.parametrize("good_is_high", [False, True])
def test_columns_and_the_direction_of_the_score_are_guessed(plant, language, good_is_high):
    rows = ROWS.assign(score=-ROWS["score"]) if good_is_high else ROWS
    if language == "korean":
        rows = rows.replace({"NG": "불량", "OK": "양품"})
    initialised(plant, exported(plant, rows.set_axis(NAMES[language], axis=1).iloc[:, ::-1]))
    assert_reads_as(plant, ROWS)


@pytest.mark.parametrize(
    "words", [("scrap", "released"), ("0", "1"), ("N", "Y"), ("-1", "1"), ("진성", "과검")], ids="/".join
)
def test_a_plants_own_words_are_guessed_and_marked(plant, words):
    rows = ROWS.assign(truth=ROWS["truth"].map(dict(zip(("NG", "OK"), words, strict=True))))
    assert_reads_as(initialised(plant, exported(plant, rows)), ROWS)
    assert re.search(r"truth: \{defect: .* # CHECK", plant.config_path.read_text("utf-8"))


def test_trial_shots_are_pointed_at_and_not_left_out_unasked(plant):
    kind = np.where(ROWS.index % 10 == 0, "master", "normal")
    initialised(plant, exported(plant, ROWS.assign(kind=kind))).run(now=NOW)
    assert_holds(plant, ROWS)
    edited(plant, {"# exclude": "exclude"}).run(now=NOW)
    assert_holds(plant, ROWS[kind == "normal"])


def test_an_open_order_of_day_and_month_is_left_to_the_user(plant):
    rows = usual_rows(start="2026-03-03 06:00")
    initialised(plant, exported(plant, rows.assign(time=rows["time"].dt.strftime("%d/%m/%Y %H:%M:%S"))))
    assert "`source.time_format`" in plant.run(now=NOW, expect=2).stderr
    edited(plant, {"# time_format": "time_format"}).run(now=NOW)
    assert_holds(plant, rows)


def test_the_likeliest_table_is_found_and_a_password_is_never_written(tmp_path, postgres_url, monkeypatch):
    plant = Plant(tmp_path, postgres_url)
    for table, rows in (("a_users", pd.DataFrame({"name": ["a"]})), ("results_bak", ROWS[:9]), ("results", ROWS)):
        rows.to_sql(table, plant.engine(), index=False)
    assert PASSWORD not in plant.cli("init", postgres_url).output + plant.config_path.read_text("utf-8")
    assert "SOURCE_PASSWORD is not set" in plant.run(now=NOW, expect=2).stderr
    monkeypatch.setenv("SOURCE_PASSWORD", PASSWORD)
    edited(plant, {r"timezone: \S+": "timezone: Asia/Seoul"}).run(now=NOW)
    assert_holds(plant, ROWS)


def test_a_config_is_never_overwritten(plant):
    before = plant.load(simulate()).config_path.read_bytes()
    assert "exists already" in plant.cli("init", plant.folder / "plant.db", expect=2).stderr
    assert plant.config_path.read_bytes() == before


def test_a_column_that_cannot_be_guessed_is_asked_for(plant):
    said = plant.cli("init", exported(plant, ROWS.drop(columns="truth"))).stdout
    assert "name the column with what a later check found" in said
    assert "source.columns.truth: is required" in plant.run(now=NOW, expect=2).stderr


def test_a_source_that_is_not_there_leaves_nothing_behind(plant):
    for name in ("none.csv", "none.db"):
        assert name in plant.cli("init", plant.folder / name, expect=2).stderr
    assert not list(plant.folder.iterdir())


def live(plant):
    """The lines of the config that are switched on, without their comments."""
    lines = (line.partition("#")[0].strip() for line in plant.config_path.read_text("utf-8").splitlines())
    return list(filter(None, lines))


@pytest.mark.parametrize("share", [0.6, 0.75, 0.95])
def test_where_defects_are_the_majority_neither_labels_nor_score_are_turned_round(plant, share):
    label = (np.arange(len(ROWS)) % 20 < 20 * share).astype(int)
    initialised(plant, exported(plant, ROWS[["time"]].assign(label=label, score=15 + 25 * label + ROWS.index % 7)))
    assert "set `threshold`" in plant.run(now=NOW, expect=2).stderr
    edited(plant, {r"# threshold: \d+": "threshold: 30", r"# truth: \{.*?\}": "truth: {defect: [1], good: [0]}"}).run(
        now=NOW
    )
    assert (plant.total()["tp"], plant.total()["fn"]) == (label.sum(), 0)


@pytest.mark.parametrize("words", [("1", "0"), ("A", "B")], ids="/".join)
def test_words_that_only_their_frequency_explains_are_a_question(plant, words):
    mostly_defects = np.where(ROWS.index % 10 > 0, *words)
    score = (mostly_defects == words[0]) + ROWS["score"] / 2
    initialised(plant, exported(plant, ROWS.assign(verdict=mostly_defects, truth=mostly_defects, score=score)))
    assert "higher_score_is: good" not in live(plant)
    assert "`source.values`" in plant.run(now=NOW, expect=2).stderr


@pytest.mark.parametrize(
    "names",
    [("PCBResultBefore", "PCBResultAfter"), ("result_before_review", "result_after_review"), ("최초판정", "최종판정")],
    ids="/".join,
)
def test_results_before_and_after_review_are_verdict_and_truth(plant, names):
    before = np.where(ROWS["verdict"] == "NG", 13, 11)
    after = np.where(before == 11, 11, np.where(ROWS["truth"] == "NG", 13, 12))
    board = np.where(ROWS.index % 4, "BRD-A", "BRD-B")
    rows = ROWS[["time"]].assign(PCBModel=board, **{names[1]: after, names[0]: before})
    initialised(plant, exported(plant, rows))
    assert {f"verdict: {names[0]}", f"truth: {names[1]}", "product: PCBModel"} <= set(live(plant))
    assert "`source.values`" in plant.run(now=NOW, expect=2).stderr


def test_two_results_that_nothing_tells_apart_are_a_question(plant):
    rows = ROWS[["time"]].assign(result_a=ROWS["truth"].fillna("OK"), result_b=ROWS["verdict"])
    assert "`verdict`" in initialised(plant, exported(plant, rows)).run(now=NOW, expect=2).stderr


@pytest.mark.parametrize(
    ("name", "filled_by", "otherwise", "is_taken"),
    [
        ("defect_code", "truth", "", True),
        ("defect_code", "truth", "NONE", True),
        ("defect_code", "verdict", "", False),
        ("defect_code", "verdict", "OK", False),
        ("ng_type", "verdict", "0", False),
        ("pred_defect_type", "verdict", "", False),
    ],
)
def test_the_models_own_code_is_not_taken_for_the_defect_type(plant, name, filled_by, otherwise, is_taken):
    rows = simulate(recall=0.5).drop(columns="actual")
    codes = np.where(rows[filled_by] == "NG", np.where(rows.index % 2, "dent", "pore"), otherwise)
    initialised(plant, exported(plant, rows.assign(**{name: codes})))
    assert (f"defect_type: {name}" in live(plant)) == is_taken
