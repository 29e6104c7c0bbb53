"""What release 3044fcc wrote and accepted still works. Later code may add fields and columns, and never remove one."""

import json
import re
from pathlib import Path

import pytest
import sqlalchemy as sa
import yaml
from alembic import command as alembic
from alembic.config import Config as AlembicConfig

from inspector.config import load_config
from tests.operations.parts import web_server
from tests.released.plant import FROZEN, ReleasedPlant, frozen_answers

COMMANDS, TABLES = frozen_answers()["commands"], frozen_answers()["tables"]
CONFIGS = yaml.safe_load((FROZEN / "configs.yaml").read_text("utf-8"))
KEPT_OF_AN_ALERT = ("id", "kind", "line", "state", "resolution", "opened_at")
KEPT_OF_AN_ALERT += ("acknowledged_at", "acknowledged_by", "note", "fixed_at")
LATE_ESCAPE = "L3-22003"
HELD_DAY = "2026-03-21"


def holds(found, frozen):
    """Whether `found` has all that `frozen` has. Text that is JSON may gain keys too."""
    if isinstance(frozen, dict):
        return isinstance(found, dict) and all(key in found and holds(found[key], frozen[key]) for key in frozen)
    if found == frozen:
        return True
    if isinstance(frozen, str) and frozen.startswith("{"):
        return isinstance(found, str) and holds(json.loads(found), json.loads(frozen))
    return isinstance(frozen, float) and found == pytest.approx(frozen, rel=1e-9)


def assert_rows(found, frozen):
    assert len(found) == len(frozen) > 0
    for row, old in zip(found, frozen, strict=True):
        assert holds(row, old), f"{row} was {old}"


def assert_alerts_are_kept(plant):
    frozen = [{name: alert[name] for name in KEPT_OF_AN_ALERT} for alert in COMMANDS["alerts --all"]]
    assert_rows(plant.alerts("--all"), frozen)


def units_in_report(plant, day):
    return set(re.findall(r"\bL\d-\d{5}\b", (plant.folder / f"reports/nightly/{day}.html").read_text("utf-8")))


def move_history(plant, url):
    """Copies the history, value for value, into the tables that the first migration makes."""
    with plant.engine(url).begin() as connection:
        settings = AlembicConfig(attributes={"connection": connection})
        settings.set_main_option("script_location", str(Path(__file__).parents[2] / "migrations"))
        alembic.upgrade(settings, "0001")
        connection.exec_driver_sql("SET LOCAL TIME ZONE 'UTC'")
        for name in set(sa.inspect(connection).get_table_names()) - {"alembic_version"}:
            rows = plant.stored(name)
            connection.execute(sa.table(name, *map(sa.column, rows[0])).insert(), rows)
        for name in ("events", "notices", "runs"):
            connection.exec_driver_sql(f"SELECT setval(pg_get_serial_sequence('{name}', 'id'), max(id)) FROM {name}")
    (plant.folder / "history.db").unlink()
    plant.history_url = url
    plant.configure(history=url)


@pytest.fixture(scope="module")
def next_night(tmp_path_factory):
    """The plant after one more day and run, in which an audit has also found an escape of 23 March."""
    with web_server() as web, pytest.MonkeyPatch.context() as monkeypatch:
        plant = ReleasedPlant(tmp_path_factory.mktemp("released"), web, monkeypatch).work_another_day()
        plant.queued = [notice for notice in plant.stored("notices") if notice["sent_at"] is None]
        plant.sql(f"UPDATE inspections SET truth = 'NG', truth_source = 'audit' WHERE unit = '{LATE_ESCAPE}'")
        plant.run(report=True)
        yield plant


def test_the_old_history_gives_the_frozen_answers(released):
    for command, frozen in COMMANDS.items():
        assert_rows(released.listed(*command.split()), frozen)


def test_the_public_tables_keep_their_rows_when_the_history_is_opened(released):
    def order(row):
        return [str(row[key]) for key in ("id", "day", "line", "shift", "unit", "reason", "value") if key in frozen[0]]

    released.alerts()
    for name, frozen in TABLES.items():
        assert_rows(sorted(released.stored(name), key=order), sorted(frozen, key=order))


def test_the_next_run_keeps_every_alert_and_opens_none(next_night):
    assert_alerts_are_kept(next_night)


def test_the_next_run_sees_no_change_of_settings(next_night):
    assert not {"settings", "targets", "rebuild"} & {event["what"] for event in next_night.stored("events")}
    # The new day, and that of the late escape.
    # The 19 days that the source holds whole are stored again in today's form, once, beside the 2 that changed
    # and the held one, which takes its late audits.
    assert max(next_night.stored("runs"), key=lambda run: run["id"])["days_changed"] == 19 + 2 + 1
    assert "0 days new or changed" in next_night.run().stdout


@pytest.mark.parametrize(("first", "last", "late"), [("2026-03-01", "2026-03-03", None), (HELD_DAY, HELD_DAY, "L3")])
def test_the_next_run_keeps_the_purged_days_and_the_held_one(next_night, first, last, late):
    for command in ("metrics --by line,day,shift", "escapes"):
        frozen = [row for row in COMMANDS[command] if first <= row["day"] <= last and row["line"] != late]
        found = next_night.listed(*command.split(), "--from", first, "--to", last)
        assert_rows([row for row in found if row["line"] != late], frozen)


def test_the_held_day_takes_its_late_audits_and_loses_no_unit(next_night):
    frozen = [row for row in COMMANDS["metrics --by line,day,shift"] if (row["day"], row["line"]) == (HELD_DAY, "L3")]
    found = next_night.listed("metrics", "--by", "shift", "--line", "L3", "--from", HELD_DAY, "--to", HELD_DAY)
    assert [(row["units"], row["tp"]) for row in found] == [(row["units"], row["tp"]) for row in frozen]
    assert [row["verified"] for row in found] == [row["units"] for row in frozen]


def test_each_queued_notice_is_delivered_once_with_its_old_text(next_night):
    assert {notice["kind"] for notice in next_night.queued} == {"opened", "reminder", "resolved", "report"}
    for notice in next_night.queued:
        assert next_night.web.text("quality").count(notice["text"]) == 1
    assert next_night.web.attached("quality") == [f"2026-03-{day}.html" for day in (23, 24, 25)]
    assert all(notice["sent_at"] for notice in next_night.stored("notices"))


def test_the_next_nightly_report_takes_up_where_the_last_left_off(next_night):
    listed_before = units_in_report(next_night, "2026-03-24")
    new = {escape["unit"] for escape in next_night.listed("escapes", "--from", "2026-03-25")} | {LATE_ESCAPE}
    on_held_day = {escape["unit"] for escape in next_night.listed("escapes", "--from", HELD_DAY, "--to", HELD_DAY)}
    new |= on_held_day - {escape["unit"] for escape in COMMANDS["escapes"]}
    assert listed_before
    assert not listed_before & new
    assert units_in_report(next_night, "2026-03-25") == new


def test_the_old_history_works_in_postgresql_too(released, postgres_url):
    move_history(released, postgres_url)
    for command in ("metrics --by batch", "escapes", "alerts --all"):
        assert_rows(released.listed(*command.split()), COMMANDS[command])
    released.work_another_day().run()
    assert_alerts_are_kept(released)
    # Half of L3's audits of the held day came after it was held.
    assert "kept, without 6 escapes found since" in released.alerts("--all")[7]["message"]


@pytest.mark.parametrize("name", CONFIGS)
def test_a_config_that_was_valid_still_loads(tmp_path, monkeypatch, name):
    for variable in re.findall(r"\$\{(\w+)\}", CONFIGS[name]):
        monkeypatch.setenv(variable, "json://example.com/hook" if "URL" in variable else "T1A2B3")
    (tmp_path / "config.yaml").write_text(CONFIGS[name], "utf-8")
    load_config(tmp_path / "config.yaml")
