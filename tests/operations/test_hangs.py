"""Things that never answer. Most runs here are processes, since what is left hanging must not keep one alive."""

import os
import socket
import threading
from concurrent.futures import ThreadPoolExecutor
from datetime import timedelta

import pytest

from inspector.job import run_job
from tests.operations.parts import alarming, ended, night, started, stored, troubled, until
from tests.plant import Plant, simulate
from tests.servers import PASSWORD

slow = pytest.mark.slow
# Each answers the probe for its columns at once, so it is the pull itself that hangs.
ENDLESS = {
    "sqlite": "WITH RECURSIVE n(i) AS (SELECT 1 UNION ALL SELECT 1 FROM n) SELECT count(*) FROM n WHERE i < score",
    "postgres": "SELECT length(pg_sleep(600 + score)::text)",
    "mariadb": "SELECT sleep(600 + score)",
    "duckdb": "SELECT sum(hash(i)) FROM range(1000000000000000) n(i)",
}
BUSY = """
    SELECT count(*) FROM pg_stat_activity WHERE datname = current_database() AND wait_event_type IN ('Lock', 'Timeout')
"""


def assert_given_up(plant, web):
    with started(plant, "run", "--now", night(2)) as run:
        code, output = ended(run)
    assert code == 1, output
    assert "source.timeout" in output
    assert web.titles("qe") == ["The run failed"]
    assert [run["status"] for run in stored(plant, "runs")] == ["failed"]


@pytest.mark.parametrize(
    "engine", ["sqlite", "postgres", *(pytest.param(one, marks=slow) for one in ("mariadb", "duckdb"))]
)
def test_a_query_that_never_ends_is_given_up(tmp_path, request, web, engine):
    in_a_file = engine in ("sqlite", "duckdb")
    plant = Plant(tmp_path, f"{engine}:///plant.db" if in_a_file else request.getfixturevalue(f"{engine}_url"))
    query = f"SELECT * FROM inspections WHERE ({ENDLESS[engine]}) >= 0"
    alarming(plant, {"qe": web.channel("qe")}, troubled(1), source={"table": None, "query": query, "timeout": "1s"})
    assert_given_up(plant, web)
    if engine == "postgres":
        until(lambda: plant.sql(BUSY) == [(0,)])


def test_a_query_that_was_given_up_does_not_run_on_in_duckdb(tmp_path):
    query = f"SELECT * FROM inspections WHERE ({ENDLESS['duckdb']}) >= 0"
    plant = Plant(tmp_path, "duckdb:///plant.db")
    plant.load(troubled(1), source={"table": None, "query": query, "timeout": "1s"})
    before = set(threading.enumerate())
    assert "source.timeout" in plant.run(expect=1).output
    until(lambda: set(threading.enumerate()) <= before)


@slow
def test_a_query_behind_a_lock_is_given_up_and_does_not_stay_on_the_server(tmp_path, postgres_url, web):
    plant = alarming(Plant(tmp_path, postgres_url), {"qe": web.channel("qe")}, troubled(1), source={"timeout": "2s"})
    with plant.engine().begin() as blocker:
        blocker.exec_driver_sql("LOCK TABLE inspections")
        assert_given_up(plant, web)
        until(lambda: plant.sql(BUSY) == [(0,)])


@slow
def test_a_server_that_takes_the_call_and_says_nothing_is_given_up(plant, web):
    with socket.create_server(("127.0.0.1", 0)) as silent:
        url = f"mysql://qe:{PASSWORD}@127.0.0.1:{silent.getsockname()[1]}/plant"
        assert_given_up(alarming(plant, {"qe": web.channel("qe")}, source={"url": url, "timeout": "1s"}), web)


def test_a_channel_that_never_finishes_does_not_keep_the_process_alive(plant, web):
    web.answers["slow"] = web.trickle
    alarming(plant, {"slow": {"url": web.channel("slow"), "timeout": "0.3s"}})
    with started(plant, "run", "--now", night(2), "--no-report") as run:
        code, output = ended(run)
    assert code == 1
    assert "no answer" in output


def test_a_heartbeat_that_never_finishes_is_given_up(plant, web, monkeypatch):
    monkeypatch.setattr("inspector.delivery.heartbeat.TIMEOUT", timedelta(seconds=0.2))
    web.answers["beat"] = web.trickle
    errors = plant.load(simulate(1), heartbeat=web.address("beat")).run(expect=1).stderr
    assert "heartbeat was not delivered: no answer" in errors


def test_an_alert_does_not_wait_for_a_report_folder_that_hangs_and_is_sent_once(plant, web, monkeypatch):
    monkeypatch.setattr("inspector.supervision.LONGEST_WAIT", timedelta(0))
    alarming(plant, {"qe": web.channel("qe")})
    (plant.folder / "reports").mkdir()
    # Reading a pipe blocks as reading from a dead share does.
    os.mkfifo(manifest := plant.folder / "reports/.inspector-pages.json")
    with ThreadPoolExecutor() as thread:
        run = thread.submit(run_job, plant.config, night(2).tz_localize("Asia/Seoul").to_pydatetime())
        try:
            until(lambda: web.taken["qe"])
            assert not run.done()
        finally:
            manifest.write_text("{}")
        assert run.result().problems == []
    plant.run(now=night(2))
    assert web.steps("qe") == ["Alert 1"]
