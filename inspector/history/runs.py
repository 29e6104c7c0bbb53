"""The log of runs."""

import socket
from datetime import datetime
from enum import StrEnum
from typing import Any

import sqlalchemy as sa

from inspector.history.schema import runs


class RunStatus(StrEnum):
    RUNNING = "running"
    OK = "ok"
    FAILED = "failed"
    # Killed, or the machine went down. The next run finds this out.
    CUT_OFF = "cut off"


def close_cut_off_runs(connection: sa.Connection) -> int:
    """Marks unfinished runs as cut off, and returns how many in a row now are. Call it holding the run lock."""
    connection.execute(runs.update().where(runs.c.status == RunStatus.RUNNING).values(status=RunStatus.CUT_OFF))
    last_ended = connection.scalar(sa.select(sa.func.max(runs.c.id)).where(runs.c.status != RunStatus.CUT_OFF))
    return connection.execute(sa.select(sa.func.count()).where(runs.c.id > (last_ended or 0))).scalar_one()


def start_run(connection: sa.Connection, now: datetime) -> int:
    row = {"started_at": now, "host": socket.gethostname(), "status": RunStatus.RUNNING}
    added = connection.execute(runs.insert(), row)
    assert added.inserted_primary_key is not None
    return int(added.inserted_primary_key[0])


def end_run(connection: sa.Connection, run_id: int, status: RunStatus, **facts: Any) -> None:
    connection.execute(runs.update().where(runs.c.id == run_id).values(status=status, **facts))


def run_at_work(connection: sa.Connection) -> sa.Row[Any] | None:
    """The run in progress, if any. Call it while another process holds the lock, or it may be a cut-off run."""
    return connection.execute(runs.select().where(runs.c.status == RunStatus.RUNNING)).first()


def last_run(connection: sa.Connection, now: datetime) -> datetime | None:
    """When the last run that reached its end had started."""
    return _latest(connection, now, runs.c.status.in_([RunStatus.OK, RunStatus.FAILED]))


def last_whole_run(connection: sa.Connection, now: datetime) -> datetime | None:
    """When the last run that did everything, pages included, had started."""
    return _latest(connection, now, (runs.c.status == RunStatus.OK) & runs.c.nightly_reports.is_not(None))


def _latest(connection: sa.Connection, now: datetime, condition: sa.ColumnElement[bool]) -> datetime | None:
    # A run with its clock set ahead must not stand in for the nights until then.
    newest = sa.select(sa.func.max(runs.c.started_at)).where(condition, runs.c.started_at <= now)
    latest: datetime | None = connection.scalar(newest)
    return latest
