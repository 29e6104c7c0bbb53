"""Decides what a channel should hear about an alert. Pure."""

from datetime import datetime, timedelta

from inspector.config.model import Channel
from inspector.core.alert import Alert, State, Step
from inspector.history.notices import Notice, NoticeKind

_DAY = timedelta(days=1)
_EARLIEST_REMINDER = timedelta(hours=21)
_NEWS = {Step.REOPENED: NoticeKind.REOPENED, Step.CONFIRMED: NoticeKind.CONFIRMED}


def concerns(channel: Channel, alert: Alert) -> bool:
    on_its_lines = channel.lines is None or alert.line is None or alert.line in channel.lines
    return on_its_lines and (channel.kinds is None or alert.kind in channel.kinds)


def reminder_after(last_run: datetime | None, now: datetime) -> timedelta:
    """How old a notice must be for a reminder, which so falls to the run nearest to a day after it.

    Waiting a full day would skip a night whenever a run starts a second early, and a fixed allowance would make
    hourly runs remind earlier each day.
    """
    return max(_DAY - (now - last_run) / 2, _EARLIEST_REMINDER) if last_run else _DAY


def notice_due(
    channel: Channel, alert: Alert, step: Step | None, last: Notice | None, remind_before: datetime
) -> NoticeKind | None:
    """What one channel should hear about this alert now, if anything.

    `step` is what this run did to the alert, and `last` the channel's last notice about it, sent or not.
    """
    knows_it_as_open = last is not None and last.kind not in (NoticeKind.RESOLVED, NoticeKind.CAME_AND_WENT)
    if alert.state is State.RESOLVED:
        if step is Step.CAME_AND_WENT and concerns(channel, alert):
            return NoticeKind.CAME_AND_WENT
        # Going by the state also catches an alert that `ack --accept` ended between runs.
        return NoticeKind.RESOLVED if knows_it_as_open else None
    if not concerns(channel, alert):
        return None
    if last is None:
        return NoticeKind.OPENED
    if not knows_it_as_open:
        return NoticeKind.REOPENED
    if step in _NEWS:
        return _NEWS[step]
    if alert.state is State.OPEN and last.sent_at and last.sent_at <= remind_before:
        return NoticeKind.REMINDER
    return None
