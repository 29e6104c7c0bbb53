"""The `schedule` setting, with the meaning that cron gives it."""

from datetime import UTC, datetime, tzinfo

from cronsim import CronSim, CronSimError

_NICKNAMES = {
    "@hourly": "0 * * * *",
    "@daily": "0 0 * * *",
    "@midnight": "0 0 * * *",
    "@weekly": "0 0 * * 0",
    "@monthly": "0 0 1 * *",
}


def checked_cron(text: str) -> str:
    expression = _NICKNAMES.get(text.strip().lower(), text)
    try:
        if len(expression.split()) != 5:
            raise CronSimError("it needs five fields")
        next_time(expression, UTC, datetime(2000, 1, 1, tzinfo=UTC))
    except (CronSimError, StopIteration) as error:
        raise ValueError(
            f"'{text}' is not a cron schedule: {str(error).lower() or 'it never comes due'}. "
            'Give minute, hour, day, month and weekday, like "30 6 * * *" for 06:30 each day'
        ) from None
    return expression


def next_time(expression: str, zone: tzinfo, after: datetime) -> datetime:
    """The next due time, in UTC. One that a clock change skips is due just after it, and one that it repeats, once."""
    times = (time.astimezone(UTC) for time in CronSim(expression, after.astimezone(zone)))
    # From within the repeated hour, CronSim can give a time in its first pass, which is over.
    return next(time for time in times if time > after)
