"""Stores the notices that are due about alerts and nightly reports."""

import os
from collections.abc import Sequence
from datetime import date, datetime, timedelta

import sqlalchemy as sa

from inspector.config import Config
from inspector.core.alert import Alert, AlertChange, State
from inspector.delivery.compose import about_alert, about_report, alert_notice, report_notice
from inspector.delivery.due import notice_due, reminder_after
from inspector.history.alerts import load_alerts
from inspector.history.log import load_state, save_state
from inspector.history.notices import (
    REPORTS_FROM,
    NoticeKind,
    add_notices,
    delete_notices,
    latest_notices,
    unsent_notices,
)
from inspector.history.runs import last_run
from inspector.shifts import ONE_DAY, days_between
from inspector.text.paths import nightly_path

# A production day is named after the date on which it starts, so it lies within this of a run's date in UTC.
_MARGIN = timedelta(days=4)


def queue_notices(connection: sa.Connection, config: Config, changes: Sequence[AlertChange], now: datetime) -> None:
    """Queues what is due. Call in the transaction that stores the changes, so that neither is kept alone."""
    queue_alert_notices(connection, config, changes, now)
    _note_who_wants_reports(connection, config, now)


def queue_alert_notices(
    connection: sa.Connection, config: Config, changes: Sequence[AlertChange], now: datetime
) -> None:
    alerts, steps = _gravest_first(connection), {change.alert.id: change.step for change in changes}
    unanswered = {about_alert(alert) for alert in alerts if alert.state is State.OPEN}
    reminders = [notice for notice in unsent_notices(connection) if notice.kind is NoticeKind.REMINDER]
    delete_notices(connection, [notice for notice in reminders if notice.about not in unanswered])

    latest, remind_before = latest_notices(connection), now - reminder_after(last_run(connection, now), now)
    due = []
    for name, channel in config.alerts.channels.items():
        for alert in alerts:
            last = latest.get((name, about_alert(alert)))
            if kind := notice_due(channel, alert, steps.get(alert.id), last, remind_before):
                due.append(alert_notice(name, kind, alert, config, now))
    add_notices(connection, due)


def queue_reports(connection: sa.Connection, config: Config, now: datetime) -> None:
    """Queues the nightly reports that are owed, going by the files: the run that drew one may have been killed."""
    latest = latest_notices(connection)
    unresolved = [alert for alert in _gravest_first(connection) if not alert.resolved]
    for name, first in (load_state(connection, REPORTS_FROM) or {}).items():
        days = [
            day
            for day in days_between(date.fromisoformat(first), now.date() + _MARGIN)
            if (name, about_report(day)) not in latest and _is_drawn(config, day)
        ]
        due = [report_notice(name, day, unresolved if day == days[-1] else [], config, now) for day in days]
        add_notices(connection, due)


def _gravest_first(connection: sa.Connection) -> list[Alert]:
    """The alerts that let defects through, then the rest. The first one heads the message."""
    return sorted(load_alerts(connection), key=lambda alert: (not alert.lets_defects_through, alert.id))


def _is_drawn(config: Config, day: date) -> bool:
    # Path.is_file raises where the folder may not be entered, which must not stop an alert.
    return os.path.isfile(config.report_folder / nightly_path(day))  # noqa: PTH113


def _note_who_wants_reports(connection: sa.Connection, config: Config, now: datetime) -> None:
    """Notes the first report that each channel is owed: the first to be drawn after it asked."""
    known = load_state(connection, REPORTS_FROM) or {}
    asking = [name for name, channel in config.alerts.channels.items() if channel.nightly_report]
    if set(asking) == set(known):
        return
    start = datetime.fromisoformat(load_state(connection, "first_run")).date() - _MARGIN
    drawn = [day for day in days_between(start, now.date() + _MARGIN) if _is_drawn(config, day)]
    first = drawn[-1] + ONE_DAY if drawn else start
    save_state(connection, REPORTS_FROM, {name: known.get(name, str(first)) for name in asking})
