"""Stores what each channel has been told, and is still owed."""

from collections.abc import Collection, Iterable
from dataclasses import dataclass
from datetime import datetime
from enum import StrEnum

import sqlalchemy as sa

from inspector.history.schema import notices

# The key in `state` of the first day that each channel which asks for nightly reports is owed.
REPORTS_FROM = "reports_from"


class NoticeKind(StrEnum):
    """In the order in which a message lists them. FAILED and RESTORED are about a part of the job."""

    OPENED = "opened"
    REOPENED = "reopened"
    CONFIRMED = "confirmed"
    CAME_AND_WENT = "came and went"
    FAILED = "failed"
    REMINDER = "reminder"
    RESOLVED = "resolved"
    RESTORED = "restored"
    REPORT = "report"


@dataclass(frozen=True)
class Notice:
    channel: str
    kind: NoticeKind
    about: str
    headline: str
    text: str
    created_at: datetime
    sent_at: datetime | None = None
    failed_tries: int = 0
    id: int | None = None


def add_notices(connection: sa.Connection, new: Iterable[Notice]) -> None:
    if rows := [{name: value for name, value in vars(notice).items() if name != "id"} for notice in new]:
        connection.execute(notices.insert(), rows)


def latest_notices(connection: sa.Connection) -> dict[tuple[str, str], Notice]:
    """The last notice, sent or not, for each channel and what it is about."""
    latest = sa.select(sa.func.max(notices.c.id)).group_by(notices.c.channel, notices.c.about)
    return {(notice.channel, notice.about): notice for notice in _load(connection, notices.c.id.in_(latest))}


def unsent_notices(connection: sa.Connection) -> list[Notice]:
    return _load(connection, notices.c.sent_at.is_(None))


def mark_sent(connection: sa.Connection, sent: Collection[Notice], now: datetime) -> None:
    connection.execute(notices.update().where(_among(sent)).values(sent_at=now))


def mark_failed(connection: sa.Connection, tried: Collection[Notice]) -> None:
    connection.execute(notices.update().where(_among(tried)).values(failed_tries=notices.c.failed_tries + 1))


def delete_notices(connection: sa.Connection, stale: Collection[Notice]) -> None:
    connection.execute(notices.delete().where(_among(stale)))


def delete_notices_about(connection: sa.Connection, subjects: Collection[str]) -> None:
    connection.execute(notices.delete().where(notices.c.about.in_(subjects)))


def _among(chosen: Collection[Notice]) -> sa.ColumnElement[bool]:
    return notices.c.id.in_([notice.id for notice in chosen if notice.id is not None])


def _load(connection: sa.Connection, condition: sa.ColumnElement[bool]) -> list[Notice]:
    rows = connection.execute(notices.select().where(condition).order_by(notices.c.id)).mappings()
    return [Notice(**{**row, "kind": NoticeKind(row["kind"])}) for row in rows]
