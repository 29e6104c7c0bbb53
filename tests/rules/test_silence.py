from datetime import timedelta

import numpy as np
import pytest

from benchmarks import early_warnings as bench
from inspector.rules.record import Record, Timeline
from inspector.rules.silence import no_data_findings, no_truth_findings
from inspector.text.messages import wording

AT_ONCE = timedelta(0)


def plant(days, first_day="2025-01-06", zone="Asia/Seoul"):
    """A line that works and is checked in every shift, from a Monday unless told otherwise, and its calendar."""
    calendar = bench.make_calendar(3 * days, first_day, zone)
    return calendar.assign(line="3", units=1000, rejected=10, tp=8, fp=2, audited=50), calendar


def without(rows, columns, shifts):
    rows = rows.copy()
    rows.loc[rows.index.isin(shifts), columns] = 0
    return rows


def test_a_line_that_goes_quiet_is_flagged_in_its_second_silent_shift():
    rows, calendar = plant(31)
    (finding,) = no_data_findings(Record(rows[:90]), Timeline(calendar))
    assert (finding.onset, finding.detected, finding.resolved) == (rows.start[90], rows.start[91], None)
    assert wording(finding).message.startswith(
        "Line 3 has sent no data for 3 shifts (24 hours), starting with the day shift of 5 Feb"
    )
    assert no_data_findings(Record(rows[:90]), Timeline(calendar[:91])) == []


def test_a_long_silence_stays_open_until_data_returns_even_in_a_running_shift():
    rows, calendar = plant(600)
    (lasting,) = no_data_findings(Record(rows[:90]), Timeline(calendar))
    (over,) = no_data_findings(Record(rows.drop(range(90, 1799))), Timeline(calendar[:-1]))
    assert lasting.resolved is None
    assert (over.onset, over.resolved) == (lasting.onset, rows.start[1799])


def test_a_long_outage_does_not_excuse_the_next():
    rows, calendar = plant(101)
    _, second = no_data_findings(Record(rows[:300].drop(range(90, 290))), Timeline(calendar))
    assert second.detected == rows.start[301]


@pytest.mark.parametrize("first_day", range(6, 11))
@pytest.mark.parametrize("days_a_week", [4, 5, 6])
def test_weekends_and_idle_nights_are_not_news_from_the_first_week(first_day, days_a_week):
    rows, calendar = plant(70, f"2025-01-{first_day:02}")
    rows = rows[(rows.day.dt.day_of_week < days_a_week) & (rows["shift"] != "night")]
    assert no_data_findings(Record(rows), Timeline(calendar[calendar.start >= rows.start.min()])) == []


def test_a_weekday_line_that_does_not_come_back_is_flagged_on_monday():
    rows, calendar = plant(29)
    (finding,) = no_data_findings(Record(rows[(rows.day.dt.day_of_week < 5) & (rows.index < 84)]), Timeline(calendar))
    assert (finding.onset, finding.detected) == (rows.start[84], rows.start[85])


def test_a_line_that_stops_in_its_first_week_is_flagged():
    rows, calendar = plant(7)
    (finding,) = no_data_findings(Record(rows[:3]), Timeline(calendar))
    assert (finding.onset, finding.resolved) == (rows.start[3], None)


def test_giving_up_weekends_is_news_once():
    rows, calendar = plant(200)
    assert (
        len(no_data_findings(Record(rows[(rows.index < 147) | (rows.day.dt.day_of_week < 5)]), Timeline(calendar))) == 1
    )


def test_listed_shutdowns_and_clock_changes_are_not_news():
    rows, calendar = plant(330, zone="Europe/Berlin")
    rows, calendar = rows.drop(range(600, 660)), calendar.drop(range(600, 660))
    assert no_data_findings(Record(rows), Timeline(calendar)) == no_truth_findings(Record(rows), AT_ONCE) == []


@pytest.mark.parametrize("shifts", [0, 1])
def test_a_record_too_short_to_have_habits_gives_nothing(shifts):
    rows, calendar = plant(1)
    assert (
        no_data_findings(Record(rows[:shifts]), Timeline(calendar[:0]))
        == no_truth_findings(Record(rows[:shifts]))
        == []
    )


@pytest.mark.parametrize(
    ("days", "delay", "flagged"),
    [(7, None, False), (8, None, False), (9, None, True), (2, 0, False), (3, 0, True), (30, 30, False), (41, 30, True)],
)
def test_missing_audits_are_news_only_beyond_their_delay(days, delay, flagged):
    rows, _ = plant(60 + days)
    rows = without(rows, "audited", rows.index[180:])
    findings = no_truth_findings(Record(rows), None if delay is None else timedelta(days=delay))
    assert [(f.onset, f.resolved) for f in findings] == [(rows.start[180], None)] * flagged


def test_audits_that_resume_resolve_it():
    rows, _ = plant(90)
    (finding,) = no_truth_findings(Record(without(rows, "audited", range(90, 150))), AT_ONCE)
    assert finding.resolved == rows.start[150]
    assert wording(finding).message == (
        "Line 3 had no audit of passes for 60 shifts (59,400 units), starting with the day shift of 5 February."
    )


def test_a_line_without_audits_is_watched_for_its_reviews_alone():
    rows = plant(60)[0].assign(audited=0)
    assert no_truth_findings(Record(rows)) == []
    (finding,) = no_truth_findings(Record(without(rows, ["tp", "fp"], range(90, 180))))
    assert [gap.check for gap in finding.evidence.missing] == ["reviews"]


def test_no_rejects_means_no_reviews_are_owed():
    assert no_truth_findings(Record(without(plant(60)[0], ["rejected", "tp", "fp"], range(90, 180)))) == []


@pytest.mark.parametrize(("reviews_stop", "worsened"), [(90, False), (200, True)])
def test_both_checks_stopping_is_one_finding(reviews_stop, worsened):
    rows = without(without(plant(90)[0], "audited", range(90, 270)), ["tp", "fp"], range(reviews_stop, 270))
    (finding,) = no_truth_findings(Record(rows))
    assert {gap.check for gap in finding.evidence.missing} == {"audits", "reviews"}
    assert (finding.worsened is not None) == worsened


def test_weekly_audits_are_quiet_until_they_stop():
    rows, _ = plant(120)
    rows = rows.assign(audited=50 * (rows.index % 21 == 0))
    assert no_truth_findings(Record(rows), AT_ONCE) == []
    (finding,) = no_truth_findings(Record(without(rows, "audited", range(211, 360))), AT_ONCE)
    assert finding.detected <= rows.start[210] + timedelta(days=28)


@pytest.mark.parametrize("seed", range(3))
def test_one_run_agrees_with_nightly_runs(seed):
    rng = np.random.default_rng(seed)
    rows, calendar = plant(120)
    stop, lapse = rng.integers(60, 120), rng.integers(180, 260)
    rows = without(rows, "audited", range(lapse, lapse + 60)).drop(range(stop, stop + rng.integers(15, 50)))
    rows = rows[(rng.random(len(rows)) > 0.05) & (rows.day.dt.day_of_week < 6)]

    def findings(now):
        known = Record(rows[rows.start <= now])
        return no_data_findings(known, Timeline(calendar[calendar.start <= now])) + no_truth_findings(known)

    final = findings(calendar.start.max())
    assert {f.kind for f in final} == {"no_data", "no_truth"}
    for now in calendar.start[2::3]:
        expected = [
            (f.kind, f.onset, f.detected, f.resolved if f.resolved and f.resolved <= now else None)
            for f in final
            if f.detected <= now
        ]
        assert [(f.kind, f.onset, f.detected, f.resolved) for f in findings(now)] == expected
