"""When each nightly report was drawn, and what has come to light since."""

from collections.abc import Collection
from datetime import date, datetime

import sqlalchemy as sa

from inspector.history import schema
from inspector.history.log import load_state, save_state

_DRAWN = "nightly_drawn"
_PREMATURE = "nightly_premature"


def note_drawn(connection: sa.Connection, days: Collection[date], now: datetime) -> None:
    """Call before the reports are published. One that is then not published is drawn, and noted, again."""
    save_state(connection, _DRAWN, (load_state(connection, _DRAWN) or {}) | {str(day): now.isoformat() for day in days})


def note_premature(connection: sa.Connection, now: datetime) -> None:
    """Notes that the reports drawn at a time after `now` are to be taken back."""
    drawn = load_state(connection, _DRAWN) or {}
    premature = {day for day, at in drawn.items() if datetime.fromisoformat(at) > now}
    save_state(connection, _DRAWN, {day: at for day, at in drawn.items() if day not in premature})
    save_state(connection, _PREMATURE, sorted(premature.union(load_state(connection, _PREMATURE) or ())))


def premature_days(connection: sa.Connection) -> list[date]:
    return [date.fromisoformat(day) for day in load_state(connection, _PREMATURE) or ()]


def forget_premature(connection: sa.Connection) -> None:
    save_state(connection, _PREMATURE, [])


def drawn_at(connection: sa.Connection, day: date, day_end: datetime) -> datetime:
    """When a day's report was drawn. With no note of that, as in a restored history, the earliest it can have been.

    Erring early may list an escape twice, where erring late would leave it out of every report.
    """
    if noted := (load_state(connection, _DRAWN) or {}).get(str(day)):
        return datetime.fromisoformat(noted)
    runs = schema.runs.c
    started: datetime | None = connection.scalar(
        sa.select(sa.func.min(runs.started_at)).where(runs.nightly_reports > 0, runs.started_at >= day_end)
    )
    return started or day_end


def oldest_day_confirmed_after(connection: sa.Connection, moment: datetime) -> date | None:
    """The first production day with an escape that a run first saw after `moment`."""
    escapes = schema.escapes
    day: date | None = connection.scalar(sa.select(sa.func.min(escapes.c.day)).where(escapes.c.confirmed_at > moment))
    return day


def alerts_logged_after(connection: sa.Connection, moment: datetime) -> set[int]:
    """The alerts that a run or a user has changed since `moment`."""
    events = schema.events
    return {found for found in connection.scalars(sa.select(events.c.alert_id).where(events.c.at > moment)) if found}
