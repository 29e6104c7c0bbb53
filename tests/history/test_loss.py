"""History outlives the source."""

from itertools import product

import pandas as pd
import pytest

from tests.history.stored import contents, contents_afresh, take_in, units_by_day
from tests.plant import START, Plant, simulate

# At NOW, days 0 to 6 are old and days 7 to 11 are recent.
ROWS = simulate(days=12, lines=("A", "B"), units=20)
DAY = (ROWS["time"] - START).dt.days
NOW = START + pd.Timedelta(days=21)
CUT = START + pd.Timedelta(days=5, hours=11)


@pytest.fixture(scope="module")
def after_first_run(tmp_path_factory):
    plant = Plant(tmp_path_factory.mktemp("stored"))
    plant.load(ROWS).run(now=NOW)
    return plant


@pytest.fixture(scope="module")
def first_figures(after_first_run):
    return after_first_run.metrics(), after_first_run.listed("escapes")


@pytest.fixture
def stored(after_first_run, tmp_path):
    return after_first_run.copy(tmp_path)


def data_alerts(plant):
    return [alert for alert in plant.alerts() if alert["kind"] == "data"]


PURGES = {
    "rows up to the middle of a day": ROWS[ROWS["time"] >= CUT],
    "rows up to the middle of a recent day": ROWS[ROWS["time"] >= CUT + pd.Timedelta(days=4)],
    "one line's rows": ROWS[(DAY >= 4) | (ROWS["line"] == "A")],
    "old labels": ROWS.assign(truth=ROWS["truth"].where(ROWS["time"] >= CUT)),
}


@pytest.mark.parametrize("option", [[], ["--full"], ["--rebuild"]])
@pytest.mark.parametrize("purge", PURGES)
def test_a_purge_loses_nothing_and_is_only_logged(stored, first_figures, purge, option):
    assert "purged" in stored.load(PURGES[purge]).run(*option, now=NOW).stderr
    assert (stored.metrics(), stored.listed("escapes")) == first_figures
    assert data_alerts(stored) == []


@pytest.mark.parametrize("option", [[], ["--rebuild"]])
def test_an_emptied_source_loses_nothing(stored, option):
    stored.load(ROWS[:0]).run(*option, now=NOW)
    assert stored.total()["units"] == len(ROWS)


def test_a_steady_plant_that_purges_as_fast_as_it_produces_keeps_everything(plant):
    for hours in range(72, 200, 11):
        now = START + pd.Timedelta(hours=hours)
        take_in(plant.load(ROWS[ROWS["time"].between(now - pd.Timedelta(days=3), now)]), now)
    assert plant.total()["units"] == (ROWS["time"] <= now).sum()


def test_a_recent_day_follows_a_slight_loss(stored):
    stored.load(ROWS.drop(ROWS.index[DAY == 9][:3])).run(now=NOW)
    assert units_by_day(stored)["03-10"] == 117


@pytest.mark.parametrize(
    "loss", [ROWS[(DAY != 9) | (ROWS.index % 2 == 0)], ROWS.assign(truth=ROWS["truth"].mask(DAY == 9))]
)
def test_a_recent_day_that_loses_much_is_held_until_the_source_is_whole_again(stored, loss):
    before = stored.metrics()
    stored.load(loss).run(now=NOW)
    assert stored.metrics() == before
    assert ["2026-03-10" in alert["message"] for alert in data_alerts(stored)] == [True]
    stored.load(ROWS).run(now=NOW)
    assert data_alerts(stored) == []


@pytest.mark.parametrize(
    "deleted", [(DAY == 9) & (ROWS.index % 2 == 0), DAY == 9, ROWS.index % 7 == 3, ROWS.index == 200]
)
def test_rebuild_takes_the_sources_word(stored, deleted):
    stored.load(ROWS[~deleted]).run(now=NOW)
    stored.run("--rebuild", now=NOW)
    assert contents(stored) == contents_afresh(stored, NOW)
    assert data_alerts(stored) == []
    assert stored.sql("SELECT count(*) FROM events WHERE what = 'rebuild'", "sqlite:///history.db") == [(1,)]


def test_rebuild_from_a_day_leaves_earlier_days_alone(stored):
    stored.load(ROWS[~DAY.isin([2, 5]) | (ROWS["line"] == "A")]).run("--rebuild", "--from", "2026-03-05", now=NOW)
    assert [units_by_day(stored)[day] for day in ("03-03", "03-06")] == [120, 60]


@pytest.mark.parametrize("days", [(3, 4), (9, 10), (9, 11), (6, 0)])
def test_times_corrected_into_another_day_are_counted_once(stored, days):
    moved = (days[0] == DAY) & (ROWS.index % 3 == 0)
    stored.load(
        ROWS.assign(time=ROWS["time"] + moved.astype(int) * pd.Timedelta(days=days[1] - days[0], seconds=1))
    ).run(now=NOW)
    assert contents(stored) == contents_afresh(stored, NOW)


def test_a_renamed_line_is_counted_once_under_its_new_name(stored):
    stored.load(ROWS.replace({"line": {"B": "B2"}})).run(now=NOW)
    assert [(row["line"], row["units"]) for row in stored.metrics("line")] == [("A", 720), ("B2", 720)]


CHANGES = {
    "a later day": {"shifts": {"early": "08:00", "late": "20:00"}},
    "an earlier day": {"shifts": {"early": "03:00", "late": "15:00"}},
    "one line's shifts": {"lines": {"B": {"shifts": {"all": "12:00"}}}},
    "other shifts in the same day": {"shifts": {"early": "06:00", "late": "18:00"}},
    "the source's zone": {"source": {"timezone": "UTC"}},
    "the plant's zone": {"timezone": "Europe/Berlin"},
    "a breakdown": {"source": {"breakdowns": ["actual"]}},
}
LATER = NOW + pd.Timedelta(days=1)


@pytest.mark.parametrize(
    "change",
    [
        *CHANGES.values(),
        {"source": {"exclude": {"line": "B"}}},
        {"source": {"table": None, "query": "SELECT * FROM inspections WHERE rowid % 3 <> 1"}},
    ],
    ids=str,
)
def test_a_change_of_settings_tallies_the_source_again(stored, change):
    stored.configure(**change).run(now=LATER)
    assert contents(stored) == contents_afresh(stored, LATER)
    assert stored.sql("SELECT count(*) FROM events WHERE what = 'settings'", "sqlite:///history.db") == [(1,)]


CUTS = {"within a day": CUT, "between days": START + pd.Timedelta(days=6)}


@pytest.fixture(scope="module", params=list(product(CUTS, ["unseen", "seen by a run"])), ids=", ".join)
def after_purge(request, after_first_run, tmp_path_factory):
    """A plant whose source has lost its oldest days, and the metrics that those days had."""
    cut, seen = request.param
    plant = after_first_run.copy(tmp_path_factory.mktemp("purged"))
    before = plant.metrics("line,day,shift", "--to", "2026-03-06")
    plant.load(ROWS[ROWS["time"] >= CUTS[cut]])
    if seen == "seen by a run":
        plant.run(now=NOW)
    return plant, before


@pytest.mark.parametrize("change", CHANGES)
def test_purged_days_keep_their_old_settings_and_nothing_is_counted_twice(after_purge, tmp_path, change):
    purged, before = after_purge
    stored = purged.copy(tmp_path).configure(**CHANGES[change])
    for _ in range(2):
        stored.run(now=LATER)
        assert stored.total()["units"] == len(ROWS)
        assert stored.metrics("line,day,shift", "--to", "2026-03-06") == before
        assert data_alerts(stored) == []


def test_truth_settings_apply_to_purged_days_too(plant):
    rows = simulate(days=3, audit=0.5, recall=0.7)
    plant.load(rows).run()
    plant.load(rows[-1:], truth={"unverified_passes": "good", "settles_after": "1d"}).run()
    total = plant.total()
    assert total["recall"] == total["tp"] / (total["tp"] + total["fn"])
    assert plant.sql("SELECT sum(tn) FROM shift_metrics", "sqlite:///history.db") == [(total["tn"],)]
