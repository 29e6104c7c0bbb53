"""Words notices, and joins a channel's notices into one message."""

import textwrap
from collections.abc import Sequence
from datetime import date, datetime
from pathlib import Path

from inspector.config import Config
from inspector.core.alert import Alert, Resolution, State
from inspector.delivery.channels import Message
from inspector.history.notices import Notice, NoticeKind
from inspector.text.formats import count, day_name, moment, place_name
from inspector.text.messages import alert_text, wording
from inspector.text.paths import alert_path, nightly_path

# What follows "Alert 1" in a subject, and the sentence that opens the notice.
_STEPS = {
    NoticeKind.OPENED: ("", "is open."),
    NoticeKind.REOPENED: (" reopened", "is open again: it is worse, or had not ended."),
    NoticeKind.CONFIRMED: (" confirmed", "is confirmed: truth now shows that defects are being passed."),
    NoticeKind.CAME_AND_WENT: (" came and went", "began and ended since the last run. Units shipped meanwhile."),
    NoticeKind.REMINDER: (" still open", "is still open, and nobody has acknowledged it."),
}
_ENDINGS = {
    Resolution.RECOVERED: (" resolved", "is resolved: the evidence shows recovery."),
    Resolution.WITHDRAWN: (" withdrawn", "is withdrawn: corrected data or a changed setting took the evidence away."),
    Resolution.ACCEPTED: (" accepted", "is closed: the new level was accepted as the baseline. It has not recovered."),
    Resolution.RETIRED: (" closed", "is closed: the line or station was retired."),
}
_TONES = {
    NoticeKind.FAILED: "failure",
    NoticeKind.RESOLVED: "success",
    NoticeKind.RESTORED: "success",
    NoticeKind.REPORT: "info",
}
# Of a subject, beyond the line's name.
_GIST_CHARACTERS = 90


def about_alert(alert: Alert) -> str:
    return f"alert {alert.id}"


def about_report(day: date) -> str:
    return f"report {day}"


def report_file(config: Config, notice: Notice) -> Path:
    return config.report_folder / nightly_path(date.fromisoformat(notice.about.removeprefix("report ")))


def subject(config: Config, headline: str) -> str:
    # A line break in a name would end a mail's subject.
    return " ".join(f"[{config.name or 'Inspector'}] {headline}".split())


def alert_notice(channel: str, kind: NoticeKind, alert: Alert, config: Config, now: datetime) -> Notice:
    over = kind is NoticeKind.RESOLVED
    step, opening = _ENDINGS[alert.resolution or Resolution.RECOVERED] if over else _STEPS[kind]
    lines = [f"Alert {alert.id} {opening}", f"It read: {alert_text(alert)}" if over else alert_text(alert)]
    if alert.acknowledged_by:
        lines.append(f"Acknowledged by {alert.acknowledged_by}: {alert.note}")
    if config.reports.url:
        lines.append(f"Evidence: {config.reports.url}/{alert_path(alert.id)}")
    if alert.lets_defects_through and alert.resolution is not Resolution.WITHDRAWN:
        lines.append(f"To list the units to contain: inspector suspects {alert.id}")
    if alert.state is State.OPEN:
        lines.append(f'To stop the daily reminders: inspector ack {alert.id} --note "what was found"')
    # Good news must not be headed by the figures of the bad.
    headline = f"Alert {alert.id}{step}: {_trouble(alert) if over else _gist(alert)}"
    return Notice(channel, kind, about_alert(alert), headline, "\n".join(lines), now)


def _trouble(alert: Alert) -> str:
    return wording(alert).title.lower() + (f" on {place}" if (place := place_name(alert.line, alert.station)) else "")


def _gist(alert: Alert) -> str:
    gist, room = wording(alert).gist or _trouble(alert), len(place_name(alert.line, alert.station)) + _GIST_CHARACTERS
    return textwrap.shorten(gist, room, placeholder=" ...")


def report_notice(channel: str, day: date, unresolved: Sequence[Alert], config: Config, now: datetime) -> Notice:
    """The notice of a nightly report. `unresolved` goes into the subject, for whoever reads no further."""
    title = f"Nightly report for {day_name(day)}"
    lines = [f"{title}.", *(f"Alert {alert.id} is {alert.state}: {_gist(alert)}." for alert in unresolved)]
    if config.reports.url:
        lines.append(f"{config.reports.url}/{nightly_path(day)}")
    headline = f"{title}: {count(len(unresolved), 'open alert')}" if unresolved else title
    return Notice(channel, NoticeKind.REPORT, about_report(day), headline, "\n".join(lines), now)


def compose(notices: Sequence[Notice], config: Config, now: datetime, attach: bool) -> Message:
    """One message of all the notices: bad news first, and those about one thing together and in order."""
    topics: dict[str, list[Notice]] = {}
    for notice in notices:
        topics.setdefault(notice.about, []).append(notice)
    ordered = sorted(topics.values(), key=lambda topic: list(NoticeKind).index(topic[-1].kind))
    news = [topic[-1] for topic in ordered if topic[-1].kind is not NoticeKind.REPORT]
    reports = [notice for notice in notices if notice.kind is NoticeKind.REPORT]

    first, others = (news[0], len(news) - 1) if news else (reports[-1], len(reports) - 1)
    paragraphs = [notice.text + _delay(notice, config, now) for topic in ordered for notice in topic]
    files = tuple(report_file(config, notice) for notice in reports)
    if files and attach:
        paragraphs.append(f"Attached: {', '.join(file.name for file in files)}")
    if config.reports.url:
        paragraphs.append(f"Dashboard: {config.reports.url}/index.html")
    title = subject(config, first.headline + (f" (+{others} more)" if others else ""))
    return Message(title, "\n\n".join(paragraphs), _TONES.get(first.kind, "warning"), files if attach else ())


def _delay(notice: Notice, config: Config, now: datetime) -> str:
    if notice.created_at >= now or notice.kind is NoticeKind.REPORT:
        return ""
    return f"\nThis comes late: it was written on {moment(notice.created_at.astimezone(config.zone))}."
