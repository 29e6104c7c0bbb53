import re

import numpy as np
import pandas as pd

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
    assert "not a random sample" in said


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
