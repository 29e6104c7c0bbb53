"""Prepares a history from a release that read MySQL's TIMESTAMP and Oracle's zoned types without their zone."""

from dataclasses import replace
from datetime import timedelta

import sqlalchemy as sa

from inspector.config import Config
from inspector.history import days as stored_days
from inspector.history.database import History
from inspector.history.log import load_state, save_state
from inspector.history.tally_settings import TallySettings, load_tally_settings, save_tally_settings
from inspector.shifts import ONE_DAY
from inspector.source.plant_database import Database

_DONE = "reads_zoned_times"
# Stands in the stored settings, so that the next pull tallies every day again, and the log of events says why.
_OLD_FORMAT = "without its zone"


def correct_stored_times(history: History, config: Config) -> None:
    """Notes, once, the instants at which the stored days really began and ended.

    The next pull then cuts again the days that the source holds whole, and no row of a purged day counts twice.
    """
    with history.reading() as connection:
        if load_state(connection, _DONE):
            return
        before = load_tally_settings(connection)
    errors = Database(config).errors_without_zone(before.config.source_zone) if before and config.source.url else []
    with history.writing() as connection:
        if before and any(errors):
            # The oldest row's error holds where purged days meet the others, whatever clock changes came later.
            _move_days(connection, before, -errors[0])
        save_state(connection, _DONE, True)


def _move_days(connection: sa.Connection, before: TallySettings, by: timedelta) -> None:
    stored, micros = stored_days.load_days(connection), by // timedelta(microseconds=1)
    for day, kept in stored.items():
        count = replace(kept.count, first=kept.count.first + micros, last=kept.count.last + micros)
        stored_days.save_day(connection, day, replace(kept, count=count))
    calendar, edges = before.calendar, sorted({*stored, *(day + ONE_DAY for day in stored)})
    starts = {line: {day: calendar.rota(line).day_start(day) + by for day in edges} for line in (None, *calendar.lines)}
    source = before.settings["source"] | {"time_format": _OLD_FORMAT}
    save_tally_settings(connection, TallySettings(before.settings | {"source": source}, starts))
