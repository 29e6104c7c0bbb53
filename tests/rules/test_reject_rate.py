from dataclasses import replace

import numpy as np
import pandas as pd
import pytest

from benchmarks import early_warnings as bench
from inspector.rules.record import Record
from inspector.rules.reject_rate.rule import reject_rate_findings
from inspector.text.messages import wording


def line(*stretches, units=1000, **columns):
    """A line from (shifts, rejects in each) pairs. Unless told otherwise, every reject is a confirmed defect."""
    rejected = np.concatenate([np.resize(rejects, shifts) for shifts, rejects in stretches])
    rows = bench.make_calendar(len(rejected)).assign(line="3", model="v7", product="", units=units, rejected=rejected)
    return rows.assign(**{"tp": rejected, "fp": 0, "provisional": False, **columns})


def findings(rows, accepted=()):
    return reject_rate_findings(Record(rows), accepted)


@pytest.mark.parametrize("record", [21, 42, 300])
def test_a_camera_that_goes_blind_tonight_is_flagged_tonight(record):
    rows = line((record, [7, 12, 10, 14, 6, 9, 12]), (1, 0))
    (finding,) = findings(rows)
    assert finding.onset == finding.detected == rows.start[record]
    assert finding.earliest_onset < finding.onset
    assert finding.resolved is None
    evidence = finding.evidence
    assert (evidence.direction, evidence.measure, evidence.level) == ("down", "rejects", 0)
    assert evidence.usual == pytest.approx(0.01, rel=0.02)


def test_the_message_gives_the_counts_and_the_model_that_went_in():
    (finding,) = findings(line((62, 20), (1, 1), model=["v7"] * 62 + ["v8"]))
    assert wording(finding).message == (
        "Line 3 rejects fell from 2% to 0.1% (1 of 1,000 units, where about 20 is usual) in the night shift of "
        "26 January, when model v8 went in. Check that the inspection still sees defects."
    )


@pytest.mark.parametrize(
    ("model", "product", "named"),
    [
        pytest.param(["a"] * 50 + ["b"] * 10 + ["a"] * 3, "", "a", id="a return to an earlier model"),
        pytest.param(["a"] * 30 + ["b"] * 33, "", None, id="an old change"),
        pytest.param(["b"] * 10 + ["a"] * 50 + ["b"] * 3, ["B"] * 10 + ["A"] * 50 + ["B"] * 3, None, id="a changeover"),
    ],
)
def test_only_a_model_change_at_the_onset_is_named(model, product, named):
    (finding,) = findings(line((60, 20), (3, 0), model=model, product=product))
    assert finding.evidence.model == named


@pytest.mark.parametrize("level", [0, 6, 120])
def test_a_lasting_change_never_becomes_usual(level):
    rows = line((90, 20), (1500, level))
    (finding,) = findings(rows)
    assert (finding.onset, finding.resolved, finding.worsened) == (rows.start[90], None, None)


def test_a_repair_resolves_and_a_relapse_is_news_again():
    rows = line((90, 20), (30, 0), (30, 20), (1, 0))
    repaired, relapse = findings(rows)
    assert rows.start[120] <= repaired.resolved <= rows.start[125]
    assert (relapse.detected, relapse.resolved) == (rows.start[150], None)


def test_a_partial_repair_stays_open():
    (finding,) = findings(line((90, 30), (6, 0), (300, [9, 14, 12, 16, 10])))
    assert finding.resolved is None


def test_a_collapse_that_deepens_is_the_same_finding_worsened():
    rows = line((90, 100), (20, 30), (5, 0), units=10_000)
    (finding,) = findings(rows)
    assert (finding.onset, finding.worsened) == (rows.start[90], rows.start[110])


def test_going_blind_long_after_a_collapse_is_dated_by_itself():
    rows = line((6, 200), (90, 10), (1, 0))
    (finding,) = findings(rows)
    assert (finding.worsened, finding.evidence.level) == (rows.start[96], 0)


def test_going_blind_during_a_jump_is_flagged():
    rows = line((90, 20), (30, 200), (1, 0))
    jump, blind = (findings(rows)[index] for index in (0, -1))
    assert jump.evidence.direction == "up"
    assert (blind.evidence.direction, blind.detected) == ("down", rows.start[120])


@pytest.mark.parametrize("at_night", [0, 7])
def test_trouble_on_nights_only_is_one_finding(at_night):
    rows = line((90, 20), (150, [20, 20, at_night]))
    (finding,) = findings(rows)
    assert (finding.onset, finding.resolved, finding.worsened) == (rows.start[92], None, None)


def test_an_accepted_level_becomes_usual_and_is_watched_in_turn():
    rows = line((90, 100), (100, 25), (1, 0), units=10_000)
    accepted, blind = findings(rows, [rows.end[99]])
    assert (accepted.resolved, accepted.evidence.accepted) == (rows.start[99], True)
    assert blind.detected == rows.start[190]
    assert blind.evidence.usual == pytest.approx(0.0025, rel=0.02)


def test_accepting_before_the_trouble_excuses_nothing():
    rows = line((90, 20), (10, 0))
    assert findings(rows, [rows.start[0], rows.end[88]]) == findings(rows) != []


def test_product_mix_and_new_products_are_not_news():
    products = np.repeat(["A", "B", "A", "B", "C"], 60)
    assert findings(line((60, 100), (60, 5), (60, 100), (60, 5), (60, 0), product=products)) == []


def test_lost_catches_are_seen_behind_steady_rejects_and_provisional_truth_cannot_resolve_them():
    tp = np.repeat([15, 0, 15], [90, 10, 20])
    rows = line((120, 20), tp=tp, fp=20 - tp)
    (settled,) = findings(rows)
    (provisional,) = findings(rows.assign(provisional=rows.index >= 90))
    assert settled.evidence.measure == "catches"
    assert settled.detected == provisional.detected == rows.start[90]
    assert settled.resolved is not None
    assert provisional.resolved is None


@pytest.mark.parametrize("false_calls_cleared", [0, 45])
def test_late_reviews_are_not_lost_catches(false_calls_cleared):
    late = np.arange(120) >= 99
    assert findings(line((120, 60), tp=15 * ~late, fp=np.where(late, false_calls_cleared, 45))) == []


def test_shifts_without_rejects_are_no_collapse_while_reviews_are_behind():
    rows = line((400, [0, 3, 0, 1]))
    assert findings(rows.assign(tp=rows.tp * (rows.index < 300))) == []


@pytest.mark.parametrize("rejects", [0, 12])
def test_the_first_minutes_of_a_shift_prove_little(rejects):
    assert findings(line((90, 10), (1, rejects), units=[1000] * 90 + [60])) == []


@pytest.mark.parametrize(
    "rows", [line((1, 3)).head(0), line((1, 3)), line((99, 0)), line((99, 1000)), line((9, 0), units=0)]
)
def test_records_with_nothing_to_compare_give_nothing(rows):
    assert findings(rows) == []


def test_categories_and_rows_split_by_model_change_nothing():
    rows = line((90, 20), (5, 0))
    half = rows.assign(units=500, rejected=rows.rejected // 2, tp=rows.tp // 2)
    split = pd.concat([half, half.assign(model="v6")]).sort_values("start")
    split = split.astype(dict.fromkeys(["line", "shift", "model", "product"], "category"))
    assert findings(split) == findings(rows) != []


@pytest.mark.parametrize("seed", range(4))
def test_one_run_agrees_with_nightly_runs(seed):
    scenario = replace(bench.BUSY, products=(0.5, 1, 2), bad_lots=0.03, new_product_spread=0.3 * (seed % 2), campaign=4)
    rows, _ = bench.simulate(scenario, 240, seed, bench.Fault(120, 170, catches=0, false_calls=0, ramp=10))
    final = findings(rows)
    assert final
    for night in range(1, len(rows), 3):
        now = rows.start[night]
        expected = [
            (f.onset, f.earliest_onset, f.detected, f.resolved if f.resolved and f.resolved <= now else None)
            for f in final
            if f.detected <= now
        ]
        nightly = findings(rows[rows.start <= now])
        assert [(f.onset, f.earliest_onset, f.detected, f.resolved) for f in nightly] == expected


@pytest.mark.parametrize("scenario", bench.HEALTHY)
def test_a_healthy_line_has_at_most_one_warning_a_year(scenario):
    assert sum(bench.false_warnings(bench.HEALTHY[scenario], lines=8, seed=7, years=2).values()) <= 1


def test_nearly_every_simulated_blind_shift_is_flagged_at_once_after_a_week_of_record():
    delay, stays_open = bench.delays(*bench.FAULTS["blind, 10 rejects, one week of record"], lines=40, seed=7)
    assert np.mean(delay == 1) >= 0.95
    assert np.mean(stays_open) >= 0.95


def test_the_false_call_storms_of_a_real_line_are_found_and_end(real_data):
    shots = pd.read_csv(real_data / "diecasting.csv", parse_dates=["registration_time"]).query("tryshot_signal != 'D'")
    since_eight = shots.registration_time - pd.Timedelta("8h")
    shots = shots.assign(
        day=since_eight.dt.floor("D"),
        shift=np.where(since_eight.dt.hour < 12, "day", "night"),
        start=(since_eight.dt.floor("12h") + pd.Timedelta("8h")).dt.tz_localize("Asia/Seoul"),
        product=shots.mold_code.astype(str),
        units=1,
        rejected=shots.pred_xgb,
        tp=shots.pred_xgb * shots.truth,
        fp=shots.pred_xgb * (1 - shots.truth),
    )
    rows = shots.groupby(["start", "day", "shift", "product"])[["units", "rejected", "tp", "fp"]].sum().reset_index()
    found = findings(rows.assign(line="", model="", provisional=False))
    assert [(f.topic, f"{f.onset:%d %H}") for f in found] == [("up", "19 08"), ("up", "24 20")]
    assert all(f.resolved for f in found)
