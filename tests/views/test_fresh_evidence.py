"""A line is fine only on fresh evidence that covers all of it, through whole runs."""

import numpy as np
import pandas as pd
import pytest

from tests.plant import START, Plant, simulate

DAYS = 24
DAY = pd.Timedelta(days=1)


def healthy(days=DAYS, audit=0.3):
    rows = simulate(days, units=200, defect_rate=0.2, recall=0.98, audit=audit)
    shift = (rows.time - START) // pd.Timedelta(hours=8)
    return rows.assign(day=shift // 3, night=shift % 3 == 2, passed=rows.verdict == "OK", shift_number=shift)


def unchecked(rows, where):
    return rows.assign(truth=rows.truth.mask(where))


def run(plant, rows, **settings):
    """The plant page and the newest nightly report."""
    plant.load(rows, alerts={"recall_target": 0.8}, **settings).run(report=True)
    reports = plant.folder / "reports"
    return (reports / "index.html").read_text("utf-8"), max((reports / "nightly").glob("2*.html")).read_text("utf-8")


@pytest.fixture
def line(tmp_path):
    return Plant(tmp_path)


UNMEASURED = {
    "nights": (lambda rows: rows.night & rows.passed, "The night shift is unmeasured: it has had no audit"),
    "nights, lately": (
        lambda rows: rows.night & rows.passed & (rows.day >= 19),
        "for 5 working days, from 20 Mar 2026",
    ),
    "the rejects of nights": (lambda rows: rows.night & ~rows.passed, "it has had no review of rejects"),
    "a product": (lambda rows: (rows["product"] == "B") & rows.passed, "Product B is unmeasured"),
    "a new model": (lambda rows: (rows.model == "v2") & rows.passed, "has had no audit of passes for 4 working days"),
    "a rotating crew": (lambda rows: (rows.crew == "c0") & rows.passed, "Crew c0 is unmeasured"),
    "all passes": (lambda rows: rows.passed & (rows.day >= 20), "Its evidence is stale"),
    "low scores, lately": (
        lambda rows: (rows.score < 0.35) & (rows.day >= 18),
        "no audit that covers all its passes for 6 working days",
    ),
    "low scores": (lambda rows: rows.score < 0.35, "the audit took none of the passes that score under 0.3"),
    "all rejects": (lambda rows: ~rows.passed & (rows.day >= 20), "this line has had no review of rejects"),
}


@pytest.mark.parametrize("case", UNMEASURED)
def test_a_part_without_truth_is_named_and_the_line_is_not_fine(line, case):
    rows, (where, said) = healthy(), UNMEASURED[case]
    rows["product"] = np.where(rows.day % 3 == 0, "B", "A")
    rows["model"] = np.where(rows.day >= 20, "v2", "v1")
    rows["crew"] = "c" + ((rows.shift_number + rows.day // 2) % 3).astype(str)
    for page in run(line, unchecked(rows, where(rows)), source={"breakdowns": ["crew"]}):
        assert "is fine" not in page
        assert said in page


FINE = {
    "a thin audit": lambda rows: rows.passed & (np.random.default_rng(1).random(len(rows)) > 0.06),
    "results take three days": lambda rows: rows.day >= DAYS - 3,
    "a weekly audit whose results take three days": lambda rows: rows.passed & ((rows.day % 7 != 0) | (rows.day > 20)),
    "no audit at weekends": lambda rows: rows.passed & (rows.day % 7).isin([1, 2]),
    "nights are audited again": lambda rows: rows.passed & rows.night & (rows.day < 18),
}


@pytest.mark.parametrize("case", FINE)
def test_ordinary_gaps_leave_a_line_fine(line, case):
    rows = healthy()
    assert "Line L1 is fine" in run(line, unchecked(rows, FINE[case](rows)))[0]


def test_a_reviewer_column_is_no_unmeasured_part(line):
    rows = healthy()
    rows["reviewer"] = np.where(rows.truth.isna(), "nobody", "Kim")
    assert "Line L1 is fine" in run(line, rows, source={"breakdowns": ["reviewer"]})[0]


def test_a_weekly_audit_that_stops_goes_stale(line):
    rows = healthy(days=28)
    assert "Its evidence is stale" in run(line, unchecked(rows, rows.passed & ~rows.day.isin([0, 7, 14])))[0]


def test_runs_learn_that_results_take_six_days_and_still_see_them_stop(line):
    rows, fine = healthy(), {}
    for day in (16, 17, 18, 19, 20, 21, 22):
        known = unchecked(rows, rows.day >= min(day, 20) - 6)
        fine[day] = "is fine" in run(line, known[known.day < day])[0]
    # The first run cannot tell late results from none.
    assert fine == {16: False, 17: True, 18: True, 19: True, 20: True, 21: False, 22: False}


def test_a_first_run_believes_settles_after(line):
    rows = healthy()
    assert "is fine" in run(line, unchecked(rows, rows.day >= DAYS - 6), truth={"settles_after": "6d"})[0]
