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
