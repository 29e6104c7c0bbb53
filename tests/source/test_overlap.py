"""Exports that overlap, are made again or are deleted."""

import os
import time

import numpy as np
import pandas as pd
import pytest

from inspector.intake import plan
from inspector.source.files import merge, survey
from tests.source.expected import NOW, assert_holds, assert_reads_as, usual_rows, with_files

ROWS = usual_rows(days=6)
DAY = (ROWS["time"] - ROWS["time"].min()).dt.days


@pytest.fixture(params=["unit", None], ids=["with serials", "without"])
def plant(plant, request):
    return with_files(plant, columns={"unit": request.param})


def export(plant, name, rows, hours_ago=0, **options):
    rows.to_csv(path := plant.folder / "exports" / f"{name}.csv", index=False, **options)
    os.utime(path, (time.time() - 3600 * hours_ago,) * 2)
    return path


@pytest.mark.parametrize("copied_together", [False, True])
def test_rolling_exports_count_each_unit_once_with_its_latest_truth(plant, copied_together, monkeypatch):
    monkeypatch.setattr(merge, "HELD_BYTES", 10**6 * copied_together)
    for last in range(6):
        known = ROWS.assign(truth=ROWS["truth"].where((last > DAY) | (last == 5)))
        export(plant, f"week {9 - last}", known[DAY.between(last - 2, last)], 0 if copied_together else 9 - last)
    assert_reads_as(plant, ROWS)


def test_a_new_export_brings_its_corrections_and_deletions(plant):
    export(plant, "old", ROWS, hours_ago=2)
    corrected = ROWS.drop(index=[100, 101])
    corrected.loc[110, "time"] += pd.Timedelta(hours=8, seconds=1)
    corrected.loc[120:125, "truth"] = "NG"
    export(plant, "new", corrected[corrected["time"].between("2026-03-14", "2026-03-16")], hours_ago=1)
    assert_reads_as(plant, corrected)


def test_a_copy_that_lost_its_seconds_in_a_spreadsheet_adds_nothing(plant):
    export(plant, "a", ROWS, hours_ago=2)
    export(plant, "a - Copy", ROWS, hours_ago=1, date_format="%Y-%m-%d %H:%M")
    plant.run(now=NOW)
    assert_holds(plant, ROWS)


@pytest.mark.parametrize("by", [ROWS["line"], ROWS.index % 2], ids=["lines", "cameras"])
def test_files_of_different_lines_or_cameras_add_up(plant, by):
    for age, (name, part) in enumerate(ROWS.groupby(by)):
        export(plant, name, part, age)
    assert_reads_as(plant, ROWS)


def test_a_file_of_late_results_replaces_only_the_rows_that_it_repeats(plant):
    late = (ROWS["truth"] == "NG") & (ROWS["verdict"] == "OK")
    export(plant, "all", ROWS.assign(truth=ROWS["truth"].mask(late)), hours_ago=2)
    export(plant, "returns", ROWS[late], hours_ago=1)
    assert_reads_as(plant, ROWS)


@pytest.mark.parametrize("seed", range(4))
def test_any_cuts_of_the_same_rows_add_up_to_them(plant, seed):
    rng = np.random.default_rng(seed)
    rows = ROWS.sort_values("time").assign(time=lambda rows: rows["time"].dt.floor("h"))
    edges = [0, *np.sort(rng.integers(0, len(rows), 5)), len(rows)]
    for place, age in enumerate(rng.permutation(6)):
        export(plant, place, rows[max(edges[place] - rng.integers(0, 3) * 40, 0) : edges[place + 1]], age)
    assert_reads_as(plant, rows)


def test_deleting_old_files_loses_no_history(plant):
    paths = [export(plant, day, ROWS[day == DAY], 9 - day) for day in range(6)]
    plant.run(now="2026-03-19 07:00")
    for path in paths[:4]:
        path.unlink()
    assert "The history keeps them" in plant.run(now="2026-03-19 08:00").stderr
    assert_holds(plant, ROWS)


def test_a_large_folder_gets_an_index_and_a_new_file_for_an_old_day_is_read_tonight(plant, monkeypatch):
    monkeypatch.setattr(plan, "SMALL_SOURCE_ROWS", 0)
    monkeypatch.setattr(survey, "INDEX_FROM_ROWS", 0)
    for day in range(6):
        export(plant, day, ROWS.assign(truth=ROWS["truth"].mask(DAY == 4))[day == DAY], 9 - day)
    plant.run(now=NOW)
    index = plant.folder / survey.INDEX_NAME
    assert "3.csv" in index.read_text()
    export(plant, "4 again", ROWS[DAY == 4])
    plant.run(now=NOW)
    assert_holds(plant, ROWS)
    index.write_text("damaged")
    plant.run("--full", now=NOW)
    assert_holds(plant, ROWS)


def test_one_file_settles_the_order_of_day_and_month_for_the_rest(plant):
    rows = usual_rows(days=3, start="2026-03-11 06:00")
    for age, (day, part) in enumerate(rows.groupby(rows["time"].dt.day)):
        export(plant, day, part, age, date_format="%d/%m/%Y %H:%M:%S")
    assert_reads_as(plant, rows)
