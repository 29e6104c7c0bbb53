"""When each nightly report was drawn, and what has come to light since."""

from collections.abc import Collection
from datetime import date, datetime

import sqlalchemy as sa

from inspector.history import schema
from inspector.history.log import load_state, save_state

_DRAWN = "nightly_drawn"


def note_drawn(connection: sa.Connection, days: Collection[date], now: datetime) -> None:
    """Call before the reports are published. One that is then not published is drawn, and noted, again."""
    save_state(connection, _DRAWN, (load_state(connection, _DRAWN) or {}) | {str(day): now.isoformat() for day in days})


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
