"""Changes that a source makes without a word: what is kept, what follows, and when someone is told."""

import pandas as pd
import pytest

from inspector.history.database import open_history
from inspector.history.days import DayState, load_days
from inspector.intake import plan
from tests.history.stored import contents, contents_afresh, take_in
from tests.plant import START, Plant, simulate

DAYS = 5
NOW = START + pd.Timedelta(days=20)
ROWS = pd.concat(
    [simulate(DAYS, ("A",), 60, 0.15, 0.6, audit=0.5), simulate(DAYS, ("B",), 2, 0.15, 0.6, audit=0.5, seed=1)],
    ignore_index=True,
)
HOUR = (ROWS["time"] - START) / pd.Timedelta(hours=1)
DAY, SHIFT, ON_A = HOUR // 24, HOUR // 8, ROWS["line"] == "A"
PASSED, UNCHECKED = ROWS["verdict"] == "OK", ROWS["truth"].isna()
ESCAPE, CATCH = PASSED & (ROWS["truth"] == "NG"), ~PASSED & (ROWS["truth"] == "NG")
COLUMNS = {"all columns": [], "no serial, score or batch": ["unit", "score", "batch"]}
FIGURES = ("tallies", "scores", "escapes", "set_aside", "shift_metrics")


def first(among, rows=1):
    return among & (among.cumsum() <= rows)


def labelled(among, truth, rows=ROWS):
    return rows.assign(truth=rows["truth"].mask(among, truth))


def moved(among, hours, rows=ROWS):
    return rows.assign(time=rows["time"].mask(among, rows["time"] + pd.Timedelta(hours=hours, seconds=1)))


def held(plant):
    with open_history(plant.config) as history, history.reading() as connection:
        return [day.day - 1 for day, own in load_days(connection).items() if own.state is DayState.HELD]


def figures(stored):
    return {name: stored[name] for name in FIGURES}


@pytest.fixture(scope="module", params=COLUMNS)
def first_run(request, tmp_path_factory):
    plant = Plant(tmp_path_factory.mktemp("quiet")).load(ROWS.drop(columns=COLUMNS[request.param]))
    take_in(plant, NOW)
    return plant


@pytest.fixture
def stored(first_run, tmp_path):
    return first_run.copy(tmp_path)


def change(plant, rows, now=NOW):
    take_in(plant.load(rows[plant.rows.columns]), now)
    return plant


# The source afterwards, and the days that are held for it.
KEPT = {
    "an old escape's label": (labelled(first(ESCAPE & (DAY == 2)), None), [2]),
    "the very first escape's row": (ROWS[~first(ESCAPE)], [0]),
    "a catch's label": (labelled(first(CATCH & (DAY == 3)), None), [3]),
    "a small line": (ROWS[ON_A], list(range(DAYS))),
    "a small line's recent days": (ROWS[ON_A | (DAY < 3)], [3, 4]),
    "an old shift": (ROWS[SHIFT != 7], [2]),
    "old days in the middle": (ROWS[~DAY.isin([2, 3])], [2, 3]),
    "every label": (labelled(HOUR >= 0, None), list(range(DAYS))),
    "a purge in mid-shift": (ROWS[HOUR >= 50], []),
    "a purge of the first rows": (ROWS[HOUR >= 0.2], []),
    "a purge of one line": (ROWS[~ON_A | (HOUR >= 75)], []),
    "a purge of old labels": (labelled(HOUR < 75, None), []),
    "a purge of old passes": (ROWS[~PASSED | (HOUR >= 75)], []),
    "a purge of old unchecked passes": (ROWS[~UNCHECKED | (HOUR >= 75)], []),
    "a purge of rows, and of labels further on": (labelled(HOUR < 100, None)[HOUR >= 50], []),
    "a purge, and a hole beyond it": (ROWS[(HOUR >= 50) & (SHIFT != 13)], [4]),
}


@pytest.mark.parametrize(("rows", "days"), KEPT.values(), ids=KEPT)
def test_what_the_source_loses_is_kept_and_only_a_purge_goes_without_an_alert(stored, rows, days):
    before = contents(stored)
    assert held(change(stored, rows)) == days
    assert take_in(stored, NOW).changed_days == []
    assert (held(stored), figures(contents(stored))) == (days, figures(before))
    assert contents(change(stored, ROWS)) == before


BATCH = ON_A & (SHIFT == 9)
PLAIN = first(UNCHECKED & (DAY == 1))
FOLLOWED = {
    "an escape is corrected to good": labelled(first(ESCAPE & (DAY == 2)), "OK"),
    "a catch is corrected to good": labelled(first(CATCH & (DAY == 2)), "OK"),
    "an escape's verdict is corrected": ROWS.assign(verdict=ROWS["verdict"].mask(first(ESCAPE & (DAY == 2)), "NG")),
    "a row is deleted and truth arrives": labelled(DAY == 3, ROWS["actual"])[~first(UNCHECKED & (DAY == 3))],
    "a day is scored again": ROWS.assign(score=ROWS["score"].mask(DAY == 3, ROWS["score"] / 2)),
    "batches are renamed": ROWS.assign(batch=ROWS["batch"].mask(DAY == 3, "other")),
    "a line is renamed": ROWS.replace({"line": {"A": "C"}}),
    "a shift moves within its day": moved(BATCH, 8),
    "a shift moves a day, and a row is deleted": moved(BATCH, 24)[~PLAIN],
    "the first shift moves": moved(SHIFT == 0, 48),
}


@pytest.mark.parametrize("rows", FOLLOWED.values(), ids=FOLLOWED)
def test_corrections_follow_the_source_and_count_once(stored, rows):
    assert held(change(stored, rows)) == []
    assert figures(contents(stored)) == figures(contents_afresh(stored, NOW))


def test_units_with_scores_are_followed_when_all_times_move_by_an_hour(plant):
    take_in(plant.load(ROWS), NOW)
    assert held(change(plant, moved(HOUR < 110, 1))) == []
    assert figures(contents(plant)) == figures(contents_afresh(plant, NOW))


def test_a_held_shift_takes_new_truth_and_keeps_the_escape_that_it_hides(stored):
    lost = first(ESCAPE & (DAY == 2))
    found = UNCHECKED & ON_A & SHIFT.isin(SHIFT[lost])
    confirmed = "SELECT time, confirmed_at FROM escapes"
    before = set(stored.sql(confirmed, "sqlite:///history.db"))
    whole = labelled(first(found, 2), "NG", labelled(found, "OK"))
    for rows in (labelled(lost, None, whole), whole[~lost]):
        assert held(change(stored, rows, NOW + pd.Timedelta(hours=1))) == [2]
        assert before < set(stored.sql(confirmed, "sqlite:///history.db"))
        kept = figures(contents(stored))
        assert kept == figures(contents_afresh(stored.load(whole[stored.rows.columns]), NOW))


def test_a_slow_drip_stops_at_the_tolerance(stored):
    for rows in (2, 3, 4, 5):
        assert held(change(stored, ROWS[~first(BATCH & UNCHECKED, rows)])) == ([3] if rows > 3 else [])
    assert stored.total()["units"] == len(ROWS) - 3


def test_a_restore_loses_half_a_shift_and_production_fills_the_other_half(first_run, plant):
    take_in(plant.load(ROWS.loc[HOUR < 100, first_run.rows.columns]), START + pd.Timedelta(hours=100))
    assert held(change(plant, ROWS[(HOUR < 96) | (HOUR >= 100)])) == [4]
    assert figures(contents(plant)) == figures(contents(first_run))


@pytest.mark.parametrize("hours", [72, -72])
def test_a_move_between_old_days_of_a_large_source_counts_once_whichever_is_read_first(stored, monkeypatch, hours):
    monkeypatch.setattr(plan, "SMALL_SOURCE_ROWS", 0)
    rows = moved(ON_A & ((1 if hours > 0 else 10) == SHIFT), hours)
    assert held(change(stored, rows, NOW + pd.Timedelta(hours=1))) == []
    assert figures(contents(stored)) == figures(contents_afresh(stored, NOW))


def test_a_clock_far_ahead_turns_no_loss_into_a_purge(stored):
    change(stored, ROWS[ON_A], NOW + pd.Timedelta(days=40))
    assert held(change(stored, ROWS[ON_A])) == list(range(DAYS))


STATIONS = pd.concat([ROWS.assign(side="top"), ROWS[ON_A & (ROWS.index % 20 == 0)].assign(side="edge")])


def test_a_small_station_that_drops_out_is_named_and_the_advice_accepts_it(plant):
    rows = STATIONS.rename(columns={"side": "station"})
    take_in(plant.load(rows), NOW)
    plant.load(rows[(rows["station"] == "top") | (rows["time"] < START + pd.Timedelta(days=3))]).run(now=NOW)
    (message,) = [alert["message"] for alert in plant.alerts() if "has lost" in alert["message"]]
    assert "18 rows" in message and "edge" in message and "top" not in message
    plant.run(*message.split("inspector run ")[1].split(), now=NOW)
    assert (held(plant), figures(contents(plant))) == ([], figures(contents_afresh(plant, NOW)))


def test_mapping_a_station_tallies_again_what_the_source_holds_whole(plant):
    rows = ROWS.assign(side="top")
    take_in(plant.load(rows), NOW)
    take_in(plant.load(rows[HOUR >= 30], source={"columns": {"station": "side"}}), NOW)
    assert held(plant) == []
    assert [row["units"] for row in plant.metrics("station")] == [(DAY < 2).sum(), (DAY >= 2).sum()]


def test_a_loss_on_the_night_that_the_shifts_change_is_held_and_ignored_truth_is_told(plant):
    take_in(plant.load(ROWS), NOW)
    rows = labelled(first(ESCAPE & (DAY == 2)), None)
    take_in(plant.load(rows, shifts={"early": "08:00", "late": "20:00"}), NOW)
    assert (held(plant), plant.total()["units"], plant.total()["fn"]) == ([2], len(ROWS), ESCAPE.sum())
    assert "2 new labels" in plant.load(labelled(first(UNCHECKED & (DAY == 2), 2), "OK", rows)).run(now=NOW).stderr


def test_a_slight_loss_is_told_and_logged_once(plant):
    take_in(plant.load(ROWS), NOW)
    assert ["lost 1 row" in plant.load(ROWS[~PLAIN]).run(now=NOW).stderr for _ in range(2)] == [True, False]
    assert plant.sql("SELECT count(*) FROM events WHERE what = 'loss'", "sqlite:///history.db") == [(1,)]


def test_a_lost_catch_has_not_moved_because_a_new_unit_scores_the_same(plant):
    rows, lost, new = ROWS.drop(columns="batch"), first(CATCH & (DAY == 2)), first(CATCH & (DAY == 4))
    rows.loc[new, "score"] = rows.loc[lost, "score"].item()
    take_in(plant.load(rows[DAY < 4]), NOW)
    assert held(change(plant, rows[~lost])) == [2]
    assert plant.total()["tp"] == CATCH.sum()


@pytest.mark.parametrize(("role", "row_is_lost"), [("shadow", True), ("shadow", False), ("master", False)])
def test_a_row_that_is_newly_set_aside_does_not_hide_a_lost_catch(plant, role, row_is_lost):
    rows, lost = ROWS.assign(role="live"), first(CATCH & (DAY == 2))
    take_in(plant.load(rows, source={"shadow": {"role": "shadow"}, "exclude": {"role": "master"}}), NOW)
    others = rows[~lost] if row_is_lost else labelled(lost, None, rows)
    assert held(change(plant, pd.concat([others, rows[lost].assign(role=role, truth=None)]))) == [2]
    assert plant.total()["tp"] == CATCH.sum()
