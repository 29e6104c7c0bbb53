"""Puts right what runs with a wrong clock have left in the history."""

from datetime import date, datetime, timedelta
from statistics import median

import sqlalchemy as sa

from inspector.core.alert import Resolution, State
from inspector.core.codes import Reason
from inspector.history import nightly_log, schema
from inspector.history.days import delete_day
from inspector.history.log import Event, load_state, log_event, save_state
from inspector.history.notices import REPORTS_FROM, NoticeKind

# Two hosts' clocks may differ by this much. What it does has passed by the next night.
_SKEW = timedelta(hours=1)
_INSTANT = timedelta(microseconds=1)
# A judgement: fewer rows than this share of a usual day are mistyped dates, not a day's production.
_STRAY_SHARE = 0.1
# The next run writes these afresh from the state of the alert.
_RESTATED = (NoticeKind.OPENED, NoticeKind.REMINDER, NoticeKind.RESOLVED)


def mend_clock_jump(connection: sa.Connection, now: datetime) -> datetime | None:
    """Dates back all that runs ahead of `now` have stored, and returns the latest of their times, if there were any.

    Nothing is changed if the history holds production later than `now`: then it is this clock that is behind.
    """
    runs, days = schema.runs.c, schema.days.c
    ahead: datetime | None = connection.scalar(sa.select(sa.func.max(runs.started_at)))
    if ahead is None or ahead <= now + _SKEW:
        return None
    sound = connection.execute(schema.runs.select().where(runs.started_at <= now).order_by(runs.started_at)).all()
    known_strays = next(
        (run.set_aside.get(Reason.FUTURE, 0) for run in reversed(sound) if run.set_aside is not None), 0
    )
    if (strays := _days_of_strays(connection, now, known_strays)) is None:
        return None
    for day in strays:
        delete_day(connection, day)

    # The runs really took place after all of these. Erring early reads a day again, or reminds a little sooner.
    last_unit = connection.scalar(sa.select(sa.func.max(days.last_time)))
    earlier = [moment for moment in (sound[-1].started_at if sound else None, last_unit) if moment]
    then = max(earlier, default=now) + _INSTANT
    _date_back(connection, now, min(earlier, default=now), days.read_at)
    _mend_alerts(connection, now, then)
    notices = schema.notices.c
    unsent = (notices.created_at > now) & notices.sent_at.is_(None)
    connection.execute(schema.notices.delete().where(unsent, notices.kind.in_(_RESTATED)))
    logged = (runs.started_at, schema.events.c.at, notices.created_at, notices.sent_at, schema.escapes.c.confirmed_at)
    _date_back(connection, now, then, *logged)
    nightly_log.note_premature(connection, now)
    if (first_run := load_state(connection, "first_run")) and datetime.fromisoformat(first_run) > now:
        save_state(connection, "first_run", then.isoformat())
        save_state(connection, REPORTS_FROM, {})
    log_event(connection, Event(now, "inspector", "clock", None, ahead.isoformat(), then.isoformat()))
    return ahead


def _days_of_strays(connection: sa.Connection, now: datetime, known_strays: int) -> list[date] | None:
    """The stored days after `now`, if they hold only a few rows that a sound run had set aside as `future`."""
    days = schema.days.c
    stored = connection.execute(sa.select(days.day, days.rows, days.first_time, days.last_time)).all()
    later = [day for day in stored if day.last_time > now]
    usual = median([day.rows for day in stored if day.last_time <= now] or [0])
    are_few = sum(day.rows for day in later) <= min(known_strays, _STRAY_SHARE * usual)
    return [day.day for day in later] if are_few else None


def _mend_alerts(connection: sa.Connection, now: datetime, then: datetime) -> None:
    """Opens again the alerts that the jump ended. Those that it opened are left for the rules to withdraw."""
    alerts = schema.alerts.c
    _resume_alerts(connection, alerts.resolved > now)
    found = (alerts.earliest_onset, alerts.onset, alerts.detected, alerts.worsened)
    _date_back(connection, now, then, *found, alerts.opened_at, alerts.acknowledged_at)
    # The later a fix, the longer the hold list.
    _date_back(connection, now, now, alerts.fixed_at)


def _resume_alerts(connection: sa.Connection, ended: sa.ColumnElement[bool]) -> None:
    """Undoes the end of these alerts. If one really is over, the rules end it again."""
    alerts = schema.alerts.c
    state = sa.case((alerts.acknowledged_at.is_(None), State.OPEN.value), else_=State.ACKNOWLEDGED.value)
    chosen = schema.alerts.update().where(ended, alerts.resolution != Resolution.ACCEPTED)
    connection.execute(chosen.values(state=state, resolved=None, resolution=None))


def _date_back(connection: sa.Connection, now: datetime, then: datetime, *columns: sa.Column[datetime]) -> None:
    for column in columns:
        connection.execute(column.table.update().where(column > now).values({column: then}))


def mend_clock_behind(connection: sa.Connection) -> None:
    """If the last run's clock was behind, resumes the alerts that it ended, and leaves its escapes to be reported."""
    runs, confirmed_at = schema.runs.c, schema.escapes.c.confirmed_at
    last = connection.execute(sa.select(runs.id, runs.started_at).order_by(runs.id.desc()).limit(1)).first()
    if last is None:
        return
    since = sa.select(runs.started_at).where(runs.id < last.id, runs.started_at >= last.started_at)
    later = connection.scalars(since).all()
    if later and max(later) > last.started_at:
        _resume_alerts(connection, schema.alerts.c.resolved == last.started_at)
    # What two runs saw at the same time cannot be told apart.
    if later and last.started_at not in later:
        own = schema.escapes.update().where(confirmed_at == last.started_at)
        connection.execute(own.values(confirmed_at=max(later) + _INSTANT))
