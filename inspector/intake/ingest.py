"""One pull, from choosing the days to storing them."""

import logging
from collections import Counter, defaultdict
from collections.abc import Mapping
from contextlib import ExitStack, closing
from dataclasses import dataclass, replace
from datetime import date, datetime, timedelta

import sqlalchemy as sa

from inspector.config import Config
from inspector.core.codes import Reason
from inspector.core.errors import ConfigError
from inspector.history import days as stored_days
from inspector.history.database import History
from inspector.history.days import DayState, StoredDay
from inspector.history.log import Event, log_event, login_name
from inspector.history.tally_settings import (
    TallySettings,
    digest_of,
    load_tally_settings,
    pins_around,
    reread,
    save_tally_settings,
)
from inspector.intake import guards, loss, plan
from inspector.intake.pull import Progress, Pull, pull
from inspector.shifts import Calendar, calendar_of, from_micros, to_micros
from inspector.source.census import Aside
from inspector.source.column_map import wanted_fields
from inspector.source.reader import Reader, read_ahead
from inspector.source.rows import Cleaner

log = logging.getLogger(__name__)

# A transaction may commit this long after the time it wrote into `changed_at`.
_LATE_COMMITS = timedelta(hours=12)


@dataclass(frozen=True)
class ReadOptions:
    """How much of the source to read, and how far to take its word."""

    full: bool = False
    rebuild: bool = False
    rebuild_from: date | None = None


@dataclass(frozen=True)
class Intake:
    """Rows read are the units plus the rows set aside."""

    rows: int
    units: int
    set_aside: dict[Reason, int]
    days_read: int
    changed_days: list[date]
    held_days: list[date]


def update_history(
    history: History,
    reader: Reader,
    config: Config,
    now: datetime,
    scope: ReadOptions = ReadOptions(),
    progress: Progress = lambda _: None,
) -> Intake:
    with history.reading() as connection:
        stored, before = stored_days.load_days(connection), load_tally_settings(connection)
    shaping = TallySettings.of(config, before.pins if before else {})
    before = before or shaping
    reshaped = bool(stored) and before.digest != shaping.digest
    # A clock that was set back must not make stored rows look lost.
    ahead = {day for day, kept in stored.items() if kept.count.last > to_micros(now)}
    if ahead and (reshaped or scope.rebuild):
        raise ConfigError(f"The history reaches {max(ahead)}, which is after the clock. Rebuild with a later --now.")

    calendar = calendar_of(config, shaping.pins)
    recent = config.first_recent_day(calendar.plant.day_of(now))
    everything = scope.full or scope.rebuild or reshaped
    skipped = ahead | (set() if everything else _unchanged_days(reader, config, calendar, stored, recent, now))

    with ExitStack() as stack:
        pulled = stack.enter_context(
            pull(reader, config, calendar, now, skipped, plan.spans_of(skipped, calendar), progress)
        )
        guards.check_retests(config.source, pulled.census)
        if reshaped or not stored:
            guards.check_reading(config.source, pulled.census, pulled.signs)

        oldest = min(
            [*pulled.census.days, *(day for day in skipped & stored.keys() if stored[day].source_rows)], default=None
        )
        reading = loss.Reading(
            {day: stored[day] for day in stored.keys() - skipped}, pulled.census.days, recent, oldest
        )
        if reshaped and not before.counts_alike(shaping, stored):
            standings, shaping = _recut(reading, pulled, before, shaping)
            if shaping.pins != before.pins:
                stack.close()
                pulled = stack.enter_context(pull(reader, config, shaping.calendar, now, progress=progress))
        elif scope.rebuild:
            standings = loss.rebuilt_standings(reading, scope.rebuild_from)
        else:
            standings = loss.ordinary_standings(reading)

        progress("Storing the days")
        with history.writing() as connection:
            changed = _store(connection, pulled, reading.stored, standings, shaping.digest, now)
            save_tally_settings(connection, shaping)
            if reshaped:
                log_event(connection, Event(now, login_name(), "settings", None, before.settings, shaping.settings))
            if scope.rebuild:
                old = {str(day): stored[day].count.rows for day in changed if day in stored}
                new = {str(day): reading.now(day).rows for day in changed}
                log_event(connection, Event(now, login_name(), "rebuild", None, {"rows": old}, {"rows": new}))

    purged = sorted(day for day, to in standings.items() if to is DayState.PURGED and stored[day].standing is not to)
    if purged:
        log.info(
            "The source has purged %d day(s), %s to %s. The history keeps them.", len(purged), purged[0], purged[-1]
        )
    if reshaped:
        log.info("The settings changed, so the days that the source still holds were tallied again.")
    census = pulled.census
    if census.unreadable_scores:
        log.warning(
            "Warning: %d score(s) are not numbers, such as %r. Those units count, but are missing from the curves.",
            census.unreadable_scores,
            census.unreadable_score_example,
        )
    return Intake(
        rows=census.rows,
        units=census.units,
        set_aside={reason: rows for reason in Reason if (rows := census.set_aside(reason))},
        days_read=len(census.days),
        changed_days=changed,
        held_days=sorted(day for day, standing in standings.items() if standing is DayState.HELD),
    )


def _unchanged_days(
    reader: Reader, config: Config, calendar: Calendar, stored: Mapping[date, StoredDay], recent: date, now: datetime
) -> set[date]:
    """The days that are not due tonight, less those that `changed_at` or a new file points to."""
    skipped = plan.days_to_skip(stored, recent, now)
    if not (skipped and (config.source.columns.changed_at or config.source.files)):
        return skipped
    fields = {ours: theirs for ours, theirs in wanted_fields(config.source).items() if ours in ("time", "line")}
    since = min(max(day.read_at for day in stored.values()), now) - _LATE_COMMITS
    with closing(read_ahead(reader.read(fields, changed_since=since), config.source.timeout)) as chunks:
        return skipped - Cleaner(config, calendar, now).days_of(chunks)


def _recut(
    reading: loss.Reading, pulled: Pull, before: TallySettings, after: TallySettings
) -> tuple[dict[date, DayState], TallySettings]:
    wall_times = pulled.cleaner.time_reader.saw_wall_times
    start = min((count.first for count in reading.seen.values()), default=None)
    if start is not None and wall_times:
        start = to_micros(reread(from_micros(start), after.config, before.config))
    standings = loss.recut_standings(reading, start, before.selects_the_same_rows(after))
    kept = [day for day, standing in standings.items() if standing is not DayState.CURRENT]
    return standings, replace(after, pins=pins_around(kept, before, after, wall_times))


def _store(
    connection: sa.Connection,
    pulled: Pull,
    stored: Mapping[date, StoredDay],
    standings: Mapping[date, DayState],
    settings: str,
    now: datetime,
) -> list[date]:
    """Returns the days whose tallies changed."""
    aside: defaultdict[date | None, Counter[Aside]] = defaultdict(Counter)
    for kind, rows in pulled.census.aside.items():
        aside[kind.day][kind] = rows
    stored_days.replace_set_aside(connection, None, aside[None])

    changed = []
    for day in sorted(stored.keys() | pulled.census.days.keys()):
        before, count = stored.get(day), pulled.census.days.get(day)
        rows, labels = (count.rows, count.labels) if count else (0, 0)
        if before and standings[day] is not DayState.CURRENT:
            after = replace(before, standing=standings[day], source_rows=rows, source_labels=labels)
            if rows or after != before:
                stored_days.save_day(connection, day, replace(after, read_at=now))
        elif count is None:
            stored_days.delete_day(connection, day)
            changed.append(day)
        else:
            digest = digest_of([pulled.digest(day), sorted(aside[day].items())])
            basis = before.metrics_basis if before and before.digest == digest else None
            if not before or before.digest != digest:
                stored_days.replace_tallies(connection, day, pulled.packed(day), now)
                stored_days.replace_set_aside(connection, day, aside[day])
                changed.append(day)
            stored_days.save_day(
                connection, day, StoredDay(count, digest, settings, DayState.CURRENT, rows, labels, now, basis)
            )
    return changed
