import re

import numpy as np
import pandas as pd
import pytest

from inspector.onboarding import trial
from tests.plant import simulate


def checked(plant, expect=0):
    return " ".join(plant.cli("check", "--now", "2026-03-20", expect=expect).output.split())


def test_it_shows_how_the_rows_are_read_and_changes_nothing(plant):
    rows = simulate(units=400, audit=0.2)
    plant.load(rows.assign(changed_at=rows["time"] + pd.Timedelta(hours=30)))
    before = {path: path.read_bytes() for path in plant.folder.iterdir()}
    said = checked(plant)
    assert f"NG reject {(rows['verdict'] == 'NG').sum()}" in said
    assert f"(empty) not checked {rows['truth'].isna().sum()}" in said
    assert "night 22:00 06:00 3 1200" in said
    assert "half of all truth arrives within 30 hours" in said
    assert "as a random sample would" in said
    assert {path: path.read_bytes() for path in plant.folder.iterdir()} == before


def test_the_index_that_it_advises_can_be_made(plant):
    plant.sql(re.search("CREATE INDEX .*?;", checked(plant.load(simulate())))[0])
    assert "'time' has an index" in checked(plant)


def test_an_audit_of_only_the_doubtful_passes_is_a_problem(plant):
    rows = simulate(units=400)
    said = checked(plant.load(rows.assign(truth=rows["truth"].where(rows["score"] > 0.3))), expect=1)
    assert re.search(r"upper bound, since the audit took none of the passes on Line L1 that score under 0.[23]", said)


def test_an_audit_that_favours_the_doubtful_passes_is_no_problem(plant):
    rows = simulate(units=400)
    said = checked(plant.load(rows.assign(truth=rows["truth"].where((rows["score"] > 0.3) | (rows.index % 5 == 0)))))
    assert "Each part is weighed by its own audited share" in said


def test_an_unknown_word_and_a_mistyped_line_are_problems(plant):
    rows = simulate()
    plant.load(rows.assign(truth=np.where(rows.index < 7, "rework", rows["truth"])), lines={"l1": {"shutdowns": []}})
    said = checked(plant, expect=1)
    assert "rework NOT UNDERSTOOD 7" in said
    assert "`lines.l1`: the rows read have no such line. Did you mean 'L1'?" in said


def test_an_empty_source_is_a_problem(plant):
    assert "holds no rows" in checked(plant.load(simulate()[:0]), expect=1)


def test_scores_that_cannot_be_read_are_reported_once(plant):
    rows = simulate()
    said = checked(plant.load(rows.assign(score=rows["score"].astype(str).mask(rows.index == 3, "#DIV/0!"))), expect=1)
    assert said.count("#DIV/0!") == 1


def two_stations():
    rows = simulate(units=200, audit=0.5).drop(columns="actual").assign(role="live")
    rows = rows.assign(defect_type=np.where(rows["truth"] == "NG", np.where(rows.index % 2, "metal", "fold"), ""))
    other = rows.assign(station="VISION", time=rows["time"] + pd.Timedelta(seconds=20))
    return pd.concat([rows.assign(station="XRAY"), other, other.assign(role="shadow")], ignore_index=True)


SHADOW = {"shadow": {"role": ["shadow"]}}


@pytest.mark.parametrize(
    ("settings", "code", "words"),
    [
        ({"stations": {"XRAY": {"looks_for": ["metal", "fold", "pinhole"]}}}, 0, "no defect read is a 'pinhole'"),
        ({"stations": {"GONE": {"retired": True}}}, 0, "on L1 VISION, L1 XRAY, as a random sample would"),
        ({"source": {"exclude": {"role": ["master"]}}}, 0, "no 'master' in 'role'"),
        ({"stations": {"XRAI": {"threshold": 0.5}}}, 1, "no such station. Did you mean 'XRAY'?"),
        ({"stations": {"XRAY": {"looks_for": ["metl", "fold"]}}}, 1, "Did you mean 'metal'?"),
        ({"stations": {"XRAY": {"looks_for": ["foreign body", "fold"]}}}, 1, "no defect read is a 'foreign body'"),
        ({"source": {"shadow": {"role": ["shadw"]}}}, 1, "no 'shadw' in 'role'. Did you mean 'shadow'?"),
        ({"lines": {"L1": {"formerly": ["L0"]}}}, 1, "`lines.L1.formerly`"),
        ({"source": {"columns": {"station": None}}}, 2, "`source.columns.station`"),
        ({"source": {"columns": {"verdict": None}}, "stations": {"XRAY": {"threshold": 0.5}}}, 1, "VISION.threshold`"),
        ({"source": {"columns": {"verdict": None}, "threshold": -1}}, 1, "the threshold rejects 100%"),
    ],
)
def test_settings_that_do_not_fit_the_rows(plant, settings, code, words):
    assert words in checked(plant.load(two_stations(), source=SHADOW).configure(**settings), code)


def test_a_name_that_part_of_a_source_lacks_is_only_a_remark(plant, monkeypatch):
    monkeypatch.setattr(trial, "ROWS", 100)
    plant.load(simulate(), lines={"L2": {"formerly": ["L0"]}})
    assert "no such line" in checked(plant)


def test_an_unfair_audit_is_found_at_its_own_station(plant):
    rows = two_stations()
    rows["truth"] = rows["truth"].where((rows["station"] == "XRAY") | (rows["score"] > 0.3))
    said = checked(plant.load(rows, source=SHADOW), 1)
    assert "the audit took none of the passes on Line L1 station VISION that score under" in said
    assert "station XRAY that" not in said


@pytest.mark.parametrize("threshold", [None, 0.5])
@pytest.mark.parametrize("changed", [["NG"], ["OK"], ["NG", "OK"]], ids="+".join)
def test_overwritten_verdicts_are_a_problem(plant, threshold, changed):
    rows = simulate(units=300, recall=0.7, audit=0.4)
    rows["verdict"] = rows["truth"].where(rows["truth"].isin(changed), rows["verdict"])
    assert "operators overwrite" in checked(plant.load(rows, source={"threshold": threshold}), 1)


def test_the_models_own_code_as_the_defect_type_is_a_problem(plant):
    rows = simulate(recall=0.5)
    plant.load(rows.assign(defect_type=np.where(rows["verdict"] == "NG", "dent", "")))
    assert "the model's own code" in checked(plant, 1)


def test_a_history_from_a_newer_release_gets_the_answer_of_a_run(plant):
    plant.load(simulate()).run()
    plant.sql("UPDATE alembic_version SET version_num = '9999'", "sqlite:///history.db")
    assert " ".join(plant.run(expect=1).stderr.split()).removeprefix("Error: ") in checked(plant, 1)


def test_what_the_next_run_would_hold_as_lost_is_a_problem_and_the_history_stays_as_it_is(plant):
    rows = simulate(start="2026-03-15 06:00")
    plant.load(rows).run()
    before = (plant.folder / "history.db").read_bytes()
    checked(plant)
    assert "The source has lost 100 rows" in checked(plant.load(rows.drop(range(400, 500))), 1)
    assert (plant.folder / "history.db").read_bytes() == before


def test_a_former_name_may_be_only_in_the_history(plant):
    plant.load(simulate(lines=["old"])).run()
    checked(plant.load(simulate(start="2026-03-04 06:00"), lines={"L1": {"formerly": ["old"]}}))


@pytest.mark.parametrize("audit", [0, 0.1, 1])
def test_a_cutoff_for_each_product_is_not_taken_for_overwritten_verdicts(plant, audit):
    rows = simulate(units=300, recall=0.95, audit=audit)
    checked(plant.load(rows.assign(score=rows["score"] * np.where(rows.index % 4, 1, 0.5))))


def test_a_line_that_stops_as_another_begins_is_a_problem_until_the_config_explains_it(plant):
    plant.load(pd.concat([simulate(lines=["old"]), simulate(start="2026-03-04 06:00")]))
    assert "`lines.L1.formerly`" in checked(plant, 1)
    checked(plant.configure(lines={"old": {"retired": True}}))
    checked(plant.configure(lines={"old": None, "L1": {"formerly": ["old"]}}))
