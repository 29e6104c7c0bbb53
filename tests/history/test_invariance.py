import numpy as np
import pandas as pd
import pytest

from inspector.intake import plan, spool
from inspector.source import plant_database as database
from inspector.source import transport
from tests.history.stored import contents, contents_afresh, from_one_run, take_in
from tests.plant import START, Plant, simulate


def messy_rows(seed):
    """With retests, ties, missing values, an unknown word and rows that have no time."""
    rng, rows = np.random.default_rng(seed), simulate(days=4, lines=("A", "B", "C"), units=30, audit=0.5, seed=seed)
    retests = rows.sample(40, random_state=seed).assign(verdict="OK", score=0.25, truth=rng.choice(["NG", "OK"], 40))
    rows = pd.concat([rows, retests], ignore_index=True)
    for column in ("score", "batch", "unit", "line", "time"):
        rows.loc[rng.random(len(rows)) < 0.02, column] = None
    rows.loc[rng.random(len(rows)) < 0.01, "truth"] = "maybe"
    return rows.assign(model=rng.choice(["v1", "v2"], len(rows)))


@pytest.mark.parametrize("seed", range(4))
def test_row_order_and_chunk_size_change_nothing(plant, seed, monkeypatch):
    rows = messy_rows(seed)
    plant.load(rows.sort_values("time")).run(now=(now := START + pd.Timedelta(days=4)))
    expected = contents(plant)
    monkeypatch.setattr(transport, "CHUNK_ROWS", [7, 64, 250, 1000][seed])
    monkeypatch.setattr(spool, "ROWS_IN_MEMORY", 100)
    for order in (rows, rows.sample(frac=1, random_state=seed)):
        assert contents_afresh(plant.load(order), now) == expected


@pytest.mark.parametrize("through_sqlalchemy", [False, True])
def test_the_engine_and_the_transport_change_nothing(tmp_path, new_postgres_url, through_sqlalchemy, monkeypatch):
    rows = messy_rows(5)
    reference = Plant(tmp_path / "reference").load(rows)
    reference.run()
    if through_sqlalchemy:
        monkeypatch.setattr(database, "stream", transport.from_sqlalchemy)
    for other in (Plant(tmp_path / "a"), Plant(tmp_path / "b", new_postgres_url(), [{"history": new_postgres_url()}])):
        other.load(rows).run()
        assert contents(other) == contents(reference)
        assert other.metrics() == reference.metrics()


def test_sqlite_gives_late_labels_and_every_digit_despite_nulls_and_text(plant):
    rows = simulate(days=1, units=25_000, defect_rate=0.001).astype({"score": object})
    rows["truth"] = rows["actual"].map({"NG": 1, "OK": 0}).astype("Int64").mask(rows.index < 70_000)
    rows.loc[74_999, ["verdict", "truth", "score"]] = ["OK", 1, 0.12345678901234566]
    plant.load(rows.astype({"score": float}))
    plant.sql("UPDATE inspections SET score = 'n/a' WHERE rowid = 74990")
    plant.run()
    assert plant.listed("escapes")[-1]["score"] == 0.12345678901234566
    assert (plant.total()["verified"], plant.total()["unscored"]) == (5000, 1)


def test_every_row_is_counted_or_set_aside(plant):
    rows = messy_rows(1)
    plant.load(rows, source={"exclude": {"model": "v2"}}).run(now=START + pd.Timedelta(days=3))
    aside = dict(plant.sql("SELECT reason, SUM(rows) FROM set_aside GROUP BY 1", "sqlite:///history.db"))
    assert set(aside) == {"excluded", "future", "no_time", "retest", "unknown_truth"}
    assert plant.total()["units"] + sum(aside.values()) == len(rows)


def test_running_twice_changes_nothing(plant):
    plant.load(messy_rows(2)).run()
    before = contents(plant)
    assert "0 days new or changed" in plant.run().stdout
    assert contents(plant) == before


@pytest.mark.parametrize("seed", range(6))
def test_any_sequence_of_new_rows_late_labels_and_corrections_ends_like_one_run(plant, seed):
    rng, everything = np.random.default_rng(seed), simulate(days=24, lines=("A", "B"), units=8, seed=seed)
    known = everything.assign(truth=None).astype({"truth": "str"})
    for day in sorted(rng.choice(np.arange(3, 25), 7, replace=False)):
        now = START + pd.Timedelta(days=int(day), hours=rng.uniform(-9, 0))
        past = known.index[known["time"] < now - pd.Timedelta(days=1)]
        labelled, corrected, renamed = (rng.choice(past, size) for size in (200, 5, 5))
        known.loc[labelled, "truth"] = everything["actual"]
        known.loc[corrected, ["truth", "score"]] = ["NG", rng.random()]
        known.loc[renamed, "line"] = "C"
        take_in(plant.load(known[known["time"] <= now]), now)
        known.loc[rng.choice(past), "time"] = known.loc[rng.choice(past), "time"]
        take_in(plant.load(known[known["time"] <= now]), now)
    assert contents(plant) == contents(from_one_run(plant, now))


def test_a_large_source_is_swept_within_a_week(plant, monkeypatch):
    monkeypatch.setattr(plan, "SMALL_SOURCE_ROWS", 0)
    rows = simulate(days=70, units=5, audit=0.3)
    first = START + pd.Timedelta(days=70)
    take_in(plant.load(rows), first)
    plant.load(rows.assign(truth=rows["actual"]))
    for night in range(1, 8):
        assert take_in(plant, first + pd.Timedelta(days=night)).rows < 0.4 * len(rows)
    assert plant.total()["verified"] == len(rows)


@pytest.mark.parametrize("hint", [None, "changed_at", "--full"])
def test_changed_at_or_full_finds_an_old_label_tonight(plant, monkeypatch, hint):
    monkeypatch.setattr(plan, "SMALL_SOURCE_ROWS", 0)
    rows, first = simulate(days=70, units=5), START + pd.Timedelta(days=70)
    if hint == "changed_at":
        rows["changed_at"] = rows["time"]
    rows.loc[600, "truth"] = None
    take_in(plant.load(rows), first)
    rows.loc[600, "truth"] = "OK"
    if hint == "changed_at":
        # Written before the last run, and committed after it.
        rows.loc[600, "changed_at"] = first - pd.Timedelta(hours=1)
    plant.load(rows).run(*[hint] * (hint == "--full"), now=first + pd.Timedelta(days=1))
    assert plant.total()["verified"] == len(rows) - (hint is None)


def test_a_row_dated_after_the_clock_waits_and_an_earlier_clock_loses_nothing(plant):
    plant.load(simulate(days=2))
    for hours, units in ((24, 301), (48, 600), (30, 600)):
        plant.run(now=START + pd.Timedelta(hours=hours))
        assert (plant.total()["units"], plant.alerts()) == (units, [])
