from dataclasses import dataclass, field
from datetime import UTC, datetime, timedelta
from zoneinfo import ZoneInfo

import pandas as pd
import pytest
from apscheduler.executors.debug import DebugExecutor
from apscheduler.schedulers import base

from inspector.config.cron import checked_cron, next_time
from inspector.core.errors import InspectorError
from inspector.job import run_job
from inspector.scheduler.launcher import Launcher
from inspector.scheduler.timetable import Timetable
from tests.operations.parts import alarming, ended, started, stored, until
from tests.plant import simulate

BERLIN = ZoneInfo("Europe/Berlin")


def berlin(text):
    return datetime.fromisoformat(text).replace(tzinfo=BERLIN).astimezone(UTC)


def local(times):
    return [f"{time.astimezone(BERLIN):%m-%d %H:%M}" for time in times]


def times(expression, after, number):
    return [after := next_time(checked_cron(expression), BERLIN, after) for _ in range(number)]


class Idle(base.BaseScheduler):
    """APScheduler, but for its thread."""

    def wakeup(self):
        pass

    def shutdown(self, wait=True):
        pass


@dataclass
class Machine:
    """Runs the real scheduler, and the real job, on a clock that jumps from one wake-up to the next."""

    plant: object
    now: datetime = None
    launches: list = field(default_factory=list)

    def launch(self, config):
        self.launches.append(self.now)
        try:
            return int(bool(run_job(config, self.now).problems))
        except InspectorError as error:
            return error.exit_code

    def boot(self, time):
        self.now = berlin(time)
        self.scheduler = Idle(executors={"default": DebugExecutor()}, timezone=UTC)
        self.timetable = Timetable(
            self.scheduler, self.plant.config_path, self.plant.config, self.launch, lambda: self.now
        )
        self.timetable.start()
        self.scheduler.start()
        return self

    def until(self, time):
        while (wait := self.scheduler._process_jobs()) < (berlin(time) - self.now).total_seconds():
            # A real wake-up is always a little late.
            self.now += timedelta(seconds=wait + 2)
        self.now = berlin(time)
        return self


@pytest.fixture
def machine(plant, monkeypatch):
    machine = Machine(plant)

    class Clock(datetime):
        @classmethod
        def now(cls, zone):
            return machine.now.astimezone(zone)

    monkeypatch.setattr(base, "datetime", Clock)
    return machine


@pytest.fixture
def bare(machine, monkeypatch, without_shift_metrics):
    """A machine whose runs draw no pages, for tests that are only about when they happen."""
    drawn = type("Drawn", (), {"dashboard": None, "nightly": []})
    monkeypatch.setattr("inspector.reports.dashboard.draw_dashboard", lambda *_: drawn)
    machine.plant.load(simulate(8, units=10), timezone="Europe/Berlin")
    return machine


@pytest.mark.parametrize(
    ("weekday", "days"),
    [("0", "Sun Sun"), ("7", "Sun Sun"), ("sun", "Sun Sun"), ("1-5", "Mon Tue Wed Thu Fri Mon")],
)
def test_weekdays_mean_what_they_do_in_cron(weekday, days):
    due = times(f"30 6 * * {weekday}", berlin("2026-02-28 12:00"), len(days.split()))
    assert " ".join(f"{time.astimezone(BERLIN):%a}" for time in due) == days


def test_either_day_field_is_enough_as_in_cron():
    assert local(times("0 6 4 * mon", berlin("2026-03-01"), 3)) == ["03-02 06:00", "03-04 06:00", "03-09 06:00"]


def test_a_time_that_a_clock_change_skips_or_repeats_comes_due_once():
    assert local(times("30 2 * * *", berlin("2026-03-28"), 3)) == ["03-28 02:30", "03-29 03:00", "03-30 02:30"]
    assert local(times("30 2 * * *", berlin("2026-10-24"), 3)) == ["10-24 02:30", "10-25 02:30", "10-26 02:30"]
    second_pass = berlin("2026-10-25 02:10") + timedelta(hours=1)
    assert local(times("30 2 * * *", second_pass, 1)) == ["10-26 02:30"]


@pytest.mark.parametrize("day", ["2026-03-29", "2026-10-25"])
def test_hourly_runs_stay_an_hour_apart_across_a_clock_change(day):
    assert times("@hourly", berlin(day), 6) == [berlin(day) + timedelta(hours=hours) for hours in range(1, 7)]


def test_a_restart_runs_at_once_only_if_a_night_was_missed(bare):
    bare.boot("2026-03-02 12:00").until("2026-03-03 09:00")
    bare.boot("2026-03-03 10:00").until("2026-03-03 11:00")
    bare.boot("2026-03-06 15:00").until("2026-03-07 09:00")
    assert local(bare.launches) == ["03-02 12:00", "03-03 06:30", "03-06 15:00", "03-07 06:30"]


def test_a_machine_that_slept_for_three_nights_runs_once_on_waking(bare):
    bare.boot("2026-03-02 12:00").until("2026-03-02 13:00")
    bare.now = berlin("2026-03-05 15:00")
    assert local(bare.until("2026-03-05 23:00").launches) == ["03-02 12:00", "03-05 15:00"]


def test_a_run_by_hand_stands_in_for_a_missed_night_only_if_it_was_whole_and_on_the_real_clock(bare):
    bare.plant.run(now="2026-03-02 07:00")
    bare.plant.run(now="2026-03-08 07:00", report=True)
    assert local(bare.boot("2026-03-02 12:00").until("2026-03-02 13:00").launches) == ["03-02 12:00"]


def test_a_source_that_is_away_is_tried_at_longer_and_longer_intervals_and_told_once(bare, web):
    plant, share = bare.plant, bare.plant.folder / "share"
    plant.configure(source={"url": "sqlite:///share/plant.db"}, alerts={"channels": {"qe": web.channel("qe")}})
    bare.boot("2026-03-02 07:00").until("2026-03-03 06:37")
    share.mkdir()
    (plant.folder / "plant.db").rename(share / "plant.db")
    bare.until("2026-03-04 06:00")
    first = ["07:00", "07:05", "07:15", "07:35", "08:15", "09:35", "12:15", "17:35"]
    second = ["04:15", "06:30", "06:35", "06:45"]
    assert local(bare.launches) == [f"03-02 {time}" for time in first] + [f"03-03 {time}" for time in second]
    assert web.titles("qe") == ["The run failed", "Runs work again"]


def test_a_wrong_config_waits_for_the_next_night(bare):
    bare.plant.configure(source={"table": "inspektions"})
    assert local(bare.boot("2026-03-02 07:00").until("2026-03-03 07:00").launches) == ["03-02 07:00", "03-03 06:30"]


def test_a_changed_schedule_takes_effect_without_a_restart(bare):
    bare.boot("2026-03-02 07:00").until("2026-03-02 08:00")
    bare.plant.configure(schedule="0 9 * * *")
    bare.timetable.reread_config()
    assert local(bare.until("2026-03-03 12:00").launches) == ["03-02 07:00", "03-02 09:00", "03-03 09:00"]


@pytest.mark.parametrize(
    ("first", "outage", "last"),
    [
        ("2026-03-28", "2026-03-29", "2026-04-02"),
        ("2026-10-20", "2026-10-20", "2026-10-26"),
        pytest.param("2026-01-05", "2026-07-13", "2027-01-05", marks=pytest.mark.slow),
    ],
)
@pytest.mark.usefixtures("read_as_a_large_source")
def test_nights_with_clock_changes_and_an_outage_give_one_report_for_each_production_day(
    machine, web, first, outage, last
):
    # 02:30 is skipped in March and comes twice in October. The production day has ended by then.
    days, shifts = pd.date_range(first, last), {"early": "01:00", "late": "13:00"}
    rows = simulate(len(days) + 1, units=8, recall=1, start=days[0] - pd.Timedelta(days=1))
    channels = {"qe": {"url": web.channel("qe"), "nightly_report": True}}
    settings = {"timezone": "Europe/Berlin", "shifts": shifts, "schedule": "30 2 * * *", "reports": {"window": "2d"}}
    machine.plant.load(rows, source={"timezone": "UTC"}, alerts={"channels": channels}, **settings)
    back = pd.Timestamp(outage) + pd.Timedelta(days=3, hours=15)
    machine.boot(f"{first} 02:30").until(f"{outage} 15:00")
    machine.boot(str(back)).until(f"{last} 12:00")

    missed = pd.date_range(outage, periods=3)[1:]
    assert [time.astimezone(BERLIN).date() for time in machine.launches] == list(days.difference(missed).date)
    reports = [f"{day}.html" for day in (days - pd.Timedelta(days=1)).date]
    assert sorted(path.name for path in machine.plant.folder.glob("reports/nightly/*.html")) == reports
    assert web.attached("qe") == reports
    assert len(web.taken["qe"]) == len(machine.launches)
    assert {run["status"] for run in stored(machine.plant, "runs")} == {"ok"}


def lately(plant, web, **settings):
    start = pd.Timestamp.now("Asia/Seoul").tz_localize(None).floor("s") - pd.Timedelta(days=1)
    rows = simulate(1, defect_rate=0.3, recall=0.4, start=start)
    return alarming(plant, {"qe": web.channel("qe")}, rows, **settings)


def wait_for(words, process):
    for line in process.stdout:
        if words in line:
            return
    pytest.fail(f"It ended without saying: {words}")


def test_the_command_catches_up_and_stops_cleanly_on_sigterm(plant, web):
    with started(lately(plant, web), "schedule") as scheduler:
        wait_for("The next run is at", scheduler)
        scheduler.terminate()
        assert ended(scheduler)[0] == 0
    assert len(web.taken["qe"]) == 1
    assert [run["status"] for run in stored(plant, "runs")] == ["ok"]


@pytest.mark.slow
def test_two_schedulers_send_one_message(plant, web):
    with started(lately(plant, web), "schedule") as one, started(plant, "schedule") as other:
        for scheduler in (one, other):
            wait_for("The next run is at", scheduler)
    assert len(web.taken["qe"]) == 1


@pytest.mark.slow
def test_sigterm_in_the_middle_of_a_run_ends_it_and_loses_nothing(plant, web):
    web.answers["qe"] = web.trickle
    with started(lately(plant, web), "schedule") as scheduler:
        until(lambda: web.asked)
        scheduler.terminate()
        assert ended(scheduler)[0] == 0
    del web.answers["qe"]
    plant.cli("run")
    assert len(web.taken["qe"]) == 1
    assert [run["status"] for run in stored(plant, "runs")] == ["cut off", "ok"]


def test_the_scheduler_speaks_for_a_run_that_dies_hangs_or_has_a_broken_config(plant, web, monkeypatch):
    config = lately(plant, web).config
    launcher = Launcher(plant.config_path)

    with monkeypatch.context() as patch:
        patch.setattr("inspector.supervision.LONGEST_RUN", timedelta(0))
        patch.setattr("inspector.scheduler.launcher.GRACE", timedelta(0))
        assert launcher(plant.configure(source={"timeout": "0.001s"}).config) == 1
    plant.configure(source={"timeout": None}).cli("run", "--no-report")

    with monkeypatch.context() as patch:
        dying = plant.folder / "dying"
        dying.write_text("#!/bin/sh\nkill -9 $$\n")
        dying.chmod(0o700)
        patch.setattr("sys.executable", str(dying))
        assert launcher(config) == 1
    plant.cli("run", "--no-report")

    plant.configure(shedule="0 9 * * *")
    assert launcher(config) == 2
    failures = [message["message"] for message in web.taken["qe"] if "The run failed" in message["title"]]
    causes = ["so it was stopped", "died with status -9", "Did you mean 'schedule'?"]
    assert all(cause in failure for cause, failure in zip(causes, failures, strict=True))


def test_the_schedule_does_not_wait_for_the_date_that_a_wrong_clock_showed(bare):
    bare.boot("2026-04-20 12:00").until("2026-04-20 13:00")
    bare.now = berlin("2026-03-09 12:00")
    for moment in ("2026-03-09 13:00", "2026-03-10 12:00"):
        bare.timetable.follow_clock()
        bare.until(moment)
    assert local(bare.launches) == ["04-20 12:00", "03-09 12:00", "03-10 06:30"]
