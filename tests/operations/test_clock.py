"""A run with a wrong clock, and the runs after it."""

from datetime import datetime

import pandas as pd
import pytest

from inspector.history import schema
from tests.operations.parts import night, stored, troubled

ROWS = troubled(9, range(9))


def work(plant, number, clock=None, rows=ROWS, **options):
    """Runs on the rows up to that night. Passed units get their truth a night late."""
    known = rows[(rows["time"] < night(number).floor("h")) | (rows["batch"] == "stray")]
    late = (known["time"] >= night(number - 1)) & (known["verdict"] == "OK")
    plant.load(known.assign(truth=known["truth"].mask(late)))
    return plant.run(now=night(number if clock is None else clock), **{"report": True} | options)


def nightly(plant):
    return {path.stem: path.read_text("utf-8") for path in (plant.config.report_folder / "nightly").iterdir()}


def times_listed(plant):
    """In how many reports each escape stands, from the first report's day on."""
    reports = nightly(plant)
    escapes = [escape for escape in stored(plant, "escapes") if str(escape["day"]) >= min(reports)]
    return {sum(f">{escape['unit']}<" in page for page in reports.values()) for escape in escapes}


def times_after(plant, moment):
    limit, found = moment.tz_localize("Asia/Seoul"), set()
    for name in set(schema.metadata.tables) - {"shift_metrics", "station_metrics"}:
        for row in stored(plant, name):
            found |= {f"{name}.{key}" for key, cell in row.items() if isinstance(cell, datetime) and cell > limit}
    return found


def watch(plant, web):
    channels = {"team": web.channel("team"), "boss": {"url": web.channel("boss"), "kinds": [], "nightly_report": True}}
    return plant.configure(alerts={"recall_target": 0.9, "channels": channels})


@pytest.mark.parametrize(
    ("history", "variant"),
    [("postgresql", "plain"), *(("sqlite", name) for name in ("first run", "stray row", "no pages next"))],
    indirect=["history"],
)
def test_a_run_with_the_clock_ahead_does_no_lasting_harm(plant, web, history, variant):
    stray = ROWS[:1].assign(time=night(9), batch="stray", unit="stray")
    rows = pd.concat([ROWS, stray]) if variant == "stray row" else ROWS
    watch(plant, web).configure(history=history)
    if variant != "first run":
        work(plant, 4, rows=rows)
    work(plant, 5, clock=12, rows=rows)
    assert {alert["kind"] for alert in plant.alerts()} >= {"recall_below_target", "no_data"}
    web.taken.clear()

    assert "clock ahead" in work(plant, 6, rows=rows, report=variant != "no pages next").stderr
    assert times_after(plant, night(6)) == set()
    assert "clock ahead" not in work(plant, 7, rows=rows).stderr
    assert [alert["kind"] for alert in plant.alerts()] == ["recall_below_target"]
    assert [notice["kind"] for notice in stored(plant, "notices") if notice["about"] == "alert 1"][-2:] == [
        "reminder"
    ] * 2
    # A first run reports on the last day that had ended by its last unit.
    days = ["2026-03-04", "2026-03-05", "2026-03-06", "2026-03-07"]
    assert sorted(nightly(plant)) == days
    assert not any("No units" in page for page in nightly(plant).values())
    assert [name[-15:-5] for name in web.attached("boss")][-2:] == days[-2:]
    assert times_listed(plant) == {1}
    assert plant.total()["units"] == 7 * 180


def test_an_alert_that_the_jump_ended_goes_on_with_its_acknowledgement(plant):
    rows = ROWS.assign(verdict=ROWS["verdict"].mask(ROWS["time"].between(night(3), night(4))))
    work(plant, 5, rows=rows, report=False)
    (alert,) = plant.alerts()
    plant.cli("ack", alert["id"], "--note", "camera was off", "--now", night(5))
    work(plant, 5, clock=45, rows=rows, report=False)
    assert alert["id"] not in [other["id"] for other in plant.alerts()]
    work(plant, 6, rows=rows, report=False)
    assert [(one["id"], one["state"]) for one in plant.alerts()] == [(alert["id"], "acknowledged")]


def test_a_clock_set_back_destroys_nothing_and_its_escapes_are_still_reported(plant, web):
    watch(plant, web)
    work(plant, 3)
    work(plant, 5)
    plant.cli("ack", 1, "--note", "seen", "--now", night(5))
    reports, runs, notices = nightly(plant), stored(plant, "runs"), stored(plant, "notices")
    # Late truth about the third day comes in just then.
    rows = ROWS.copy()
    rows.loc[rows.index[(rows["verdict"] == "OK") & (rows["time"] > night(2))][:5], "truth"] = "NG"
    assert "clock ahead" not in work(plant, 5, clock=3.25, rows=rows).stderr
    assert nightly(plant) == reports
    assert (stored(plant, "runs")[:2], stored(plant, "notices")[: len(notices)]) == (runs, notices)
    work(plant, 6, rows=rows)
    assert [(one["id"], one["state"]) for one in plant.alerts("--all")] == [(1, "acknowledged")]
    assert times_listed(plant) == {1}


@pytest.mark.parametrize("clock", [3, -400])
def test_alerts_go_on_after_a_clock_set_back_to_before_their_trouble(plant, clock):
    rows = ROWS[ROWS["time"] < night(5).floor("h")]
    plant.configure(alerts={"recall_target": 0.9})
    work(plant, 12, rows=rows, report=False)
    for alert in plant.alerts():
        plant.cli("ack", alert["id"], "--note", "seen", "--now", night(12))
    before = [(alert["id"], alert["kind"], "acknowledged") for alert in plant.alerts()]
    assert "no_data" in [kind for _, kind, _ in before]
    work(plant, 12, clock=clock, rows=rows, report=False)
    work(plant, 13, rows=rows, report=False)
    assert [(alert["id"], alert["kind"], alert["state"]) for alert in plant.alerts("--all")] == before
    assert plant.total()["units"] == len(rows)
