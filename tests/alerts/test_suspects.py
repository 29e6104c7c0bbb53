import json

import pandas as pd
import pytest

from tests.alerts.test_life import ONSET, day, story
from tests.plant import Plant

ROWS = story((20, 0.97), (6, 0.5), lines=("L1",))
PASSED = ROWS[(ROWS["time"] >= ONSET) & (ROWS["verdict"] == "OK")]


@pytest.fixture(scope="module")
def after_first_run(tmp_path_factory):
    plant = Plant(tmp_path_factory.mktemp("alerted"))
    other_line = story((26, 0.97), lines=("L2",))
    plant.load(pd.concat([ROWS, other_line], ignore_index=True)).run()
    return plant


@pytest.fixture
def alerted(after_first_run, tmp_path):
    return after_first_run.copy(tmp_path)


def test_suspects_are_the_lines_passed_units_from_a_little_before_the_onset(alerted):
    found = pd.DataFrame(alerted.listed("suspects", 1))
    assert set(PASSED["unit"]) < set(found["unit"]) <= set(ROWS.loc[ROWS["verdict"] == "OK", "unit"])
    assert found["time"].min() > str(day(17).date())
    assert f"{found['batch'].nunique()} batches to check" in alerted.alerts()[0]["message"]
    assert PASSED["batch"].iloc[-1] in alerted.cli("suspects", 1).stdout


def test_the_fix_ends_the_window(alerted):
    fixed = day(23) + pd.Timedelta(hours=3)
    alerted.cli("ack", 1, "--note", "Rolled back", "--fixed-at", fixed)
    found = alerted.listed("suspects", 1)
    assert found[-1]["unit"] == PASSED.loc[PASSED["time"] < fixed, "unit"].iloc[-1]
    assert {row["note"] for row in found} == {None}


def test_units_passed_on_retest_or_with_an_unknown_word_are_listed(alerted):
    rejected = ROWS[(ROWS["time"] >= ONSET) & (ROWS["verdict"] == "NG")].head(1)
    retest = rejected.assign(verdict="OK", time=rejected["time"] + pd.Timedelta(minutes=1))
    odd = PASSED.tail(1).assign(unit="odd", truth="rework")
    alerted.load(pd.concat([alerted.rows, retest, odd])).run()
    assert {retest["unit"].item(), "odd"} <= {row["unit"] for row in alerted.listed("suspects", 1)}


def test_batches_whose_serials_are_purged_are_named(alerted):
    before = alerted.listed("suspects", 1)
    alerted.load(alerted.rows[alerted.rows["time"] > day(22) + pd.Timedelta(hours=2)]).run()
    after = alerted.listed("suspects", 1)
    assert {row["batch"] for row in after} == {row["batch"] for row in before}
    assert sum(row["units"] for row in after) == len(before)
    assert {row["note"] for row in after if row["unit"] is None} == {"serials purged from the source"}


def test_without_the_source_the_batches_are_still_listed(alerted):
    (alerted.folder / "plant.db").unlink()
    result = alerted.cli("suspects", 1, "--format", "json", expect=1)
    assert {row["batch"] for row in json.loads(result.stdout)} >= set(PASSED["batch"])
    assert "without serials" in result.stderr
