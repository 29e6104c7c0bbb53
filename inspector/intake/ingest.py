"""One pull, from choosing the days to storing them."""

import logging
from collections import Counter, defaultdict
from collections.abc import Mapping
from contextlib import ExitStack
from dataclasses import dataclass, replace
from datetime import date, datetime, timedelta

import sqlalchemy as sa

from inspector.config import Config
from inspector.core.codes import Reason
from inspector.core.errors import ConfigError
from inspector.core.evidence import JoinedResults
from inspector.history import days as stored_days
from inspector.history.database import History
from inspector.history.days import DayState, StoredDay
from inspector.history.log import Event, log_event, login_name
from inspector.history.tally_settings import TallySettings, digest_of, load_tally_settings, save_tally_settings
from inspector.intake import guards, loss, plan
from inspector.intake.pull import Progress, Pull, pull
from inspector.shifts import Calendar, calendar_of, from_micros, to_micros
from inspector.source.census import SetAsideKey
from inspector.source.column_map import wanted_fields
from inspector.source.reader import Reader, open_rows
from inspector.source.request import ReadRequest
from inspector.source.rows import Cleaner

log = logging.getLogger(__name__)

# A transaction may commit this long after the time it wrote into `changed_at`.
_LATE_COMMITS = timedelta(hours=12)


@dataclass(frozen=True)
class ReadOptions:
    """How much of the source to read, and whether its rows may replace stored days that had more."""

    full: bool = False
    rebuild: bool = False
    rebuild_from: date | None = None
    # False where the caller reports unreadable scores itself.
    warn: bool = True


@dataclass(frozen=True)
class Intake:
    """What one update read and changed. `rows` are the units plus the rows set aside."""

    rows: int
    units: int
    set_aside: dict[Reason, int]
    days_read: int
    changed_days: list[date]
    held_days: list[date]
    # For each entry of `truth_from`.
    results: list[JoinedResults]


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
    settings = TallySettings.of(config, before.fixed_starts if before else {})
    before = before or settings
    settings_changed = bool(stored) and before.digest != settings.digest
    # A clock that was set back must not make stored rows look lost.
    ahead = {day for day, kept in stored.items() if kept.count.last > to_micros(now)}
    if ahead and (settings_changed or scope.rebuild):
        raise ConfigError(f"The history reaches {max(ahead)}, which is after the clock. Rebuild with a later --now.")

    calendar = calendar_of(config, settings.fixed_starts)
    recent = config.first_recent_day(calendar.plant.day_of(now))
    everything = scope.full or scope.rebuild or settings_changed
    skipped = ahead | (set() if everything else _unchanged_days(reader, config, calendar, stored, recent, now))

    with ExitStack() as stack:
        forget = (scope.rebuild_from or date.min) if scope.rebuild else None
        pulled = stack.enter_context(pull(history, reader, config, calendar, now, skipped, progress, forget))
        skipped = pulled.skipped
        if not stored:
            guards.check_repeats(pulled.census)
        if settings_changed or not stored:
            guards.check_reading(config, pulled.census, pulled.clues)

        not_read = [day for day in skipped & stored.keys() if stored[day].source_rows]
        read_again = {day: stored[day] for day in stored.keys() - skipped}
        oldest = min([*pulled.census.days, *not_read], default=None)
        recount = loss.Recount(read_again, pulled.census.days, recent, oldest)
        if settings_changed and not before.counts_alike(settings, stored):
            states, settings = _under_new_settings(recount, pulled, before, settings)
            if settings.fixed_starts != before.fixed_starts:
                stack.close()
                pulled = stack.enter_context(
                    pull(history, reader, config, settings.calendar, now, (), progress, forget)
                )
        elif scope.rebuild:
            states = loss.rebuilt_states(recount, scope.rebuild_from)
        else:
            states = loss.ordinary_states(recount)

        progress("Storing the days")
        with history.writing() as connection:
            changed = _store(connection, pulled, recount.stored, states, settings.digest, now)
            results = pulled.store_results(connection, states)
            save_tally_settings(connection, settings)
            if settings_changed:
                log_event(connection, Event(now, login_name(), "settings", None, before.settings, settings.settings))
            if scope.rebuild:
                old = {str(day): stored[day].count.rows for day in changed if day in stored}
                new = {str(day): recount.now(day).rows for day in changed}
                log_event(connection, Event(now, login_name(), "rebuild", None, {"rows": old}, {"rows": new}))

    purged = sorted(day for day, to in states.items() if to is DayState.PURGED and stored[day].state is not to)
    if purged:
        first, last = purged[0], purged[-1]
        log.info("The source has purged %d day(s), %s to %s. The history keeps them.", len(purged), first, last)
    if settings_changed:
        log.info("The settings changed, so the days that the source still holds were tallied again.")
    census = pulled.census
    if census.unreadable_scores and scope.warn:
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
        held_days=sorted(day for day, state in states.items() if state is DayState.HELD),
        results=results,
    )


def _unchanged_days(
    reader: Reader, config: Config, calendar: Calendar, stored: Mapping[date, StoredDay], recent: date, now: datetime
) -> set[date]:
    """The days to skip: those not due tonight, unless `changed_at` or a new file points to them."""
    skipped = plan.days_to_skip(stored, recent, now)
    if not (skipped and (config.source.columns.changed_at or config.source.files)):
        return skipped
    fields = {ours: theirs for ours, theirs in wanted_fields(config.source).items() if ours in ("time", "line")}
    since = min(max(day.read_at for day in stored.values()), now) - _LATE_COMMITS
    with open_rows(reader, config, ReadRequest(fields, changed_since=since)) as chunks:
        return skipped - Cleaner(config, calendar, now).days_of(chunks)


def _under_new_settings(
    recount: loss.Recount, pulled: Pull, before: TallySettings, after: TallySettings
) -> tuple[dict[date, DayState], TallySettings]:
    """The state of each stored day under new settings, and those settings with the kept days' starts fixed."""
    wall_times = pulled.cleaner.time_reader.saw_wall_times
    start = min((count.first for count in recount.seen.values()), default=None)
    if start is not None and wall_times:
        start = to_micros(after.as_read_under(before, from_micros(start)))
    states = loss.states_under_new_settings(recount, start, before.selects_the_same_rows(after))
    kept = [day for day, state in states.items() if state is not DayState.CURRENT]
    return states, after.keeping_edges(kept, before, wall_times)


def _store(
    connection: sa.Connection,
    pulled: Pull,
    stored: Mapping[date, StoredDay],
    states: Mapping[date, DayState],
    settings: str,
    now: datetime,
) -> list[date]:
    """Stores the days that were read, and returns those whose tallies changed."""
    aside: defaultdict[date | None, Counter[SetAsideKey]] = defaultdict(Counter)
    for kind, rows in pulled.census.aside.items():
        aside[kind.day][kind] = rows
    stored_days.replace_set_aside(connection, None, aside[None])

    changed = []
    for day in sorted(stored.keys() | pulled.census.days.keys()):
        before, count = stored.get(day), pulled.census.days.get(day)
        rows, labels = (count.rows, count.labels) if count else (0, 0)
        if before and states[day] is not DayState.CURRENT:
            after = replace(before, state=states[day], source_rows=rows, source_labels=labels)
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
            after = StoredDay(count, digest, settings, DayState.CURRENT, rows, labels, now, basis)
            stored_days.save_day(connection, day, after)
    return changed
