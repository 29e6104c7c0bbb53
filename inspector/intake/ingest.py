"""One pull, from choosing the days to storing them."""

import logging
from collections.abc import Collection, Mapping
from contextlib import ExitStack
from dataclasses import dataclass
from datetime import date, datetime, timedelta

from inspector.config import Config
from inspector.core.codes import Reason
from inspector.core.errors import ConfigError
from inspector.core.evidence import JoinedResults
from inspector.history import days as stored_days
from inspector.history.database import History
from inspector.history.days import DayState, StoredDay
from inspector.history.log import Event, log_event, login_name
from inspector.history.tallies import load_set_aside
from inspector.history.tally_settings import TallySettings, load_tally_settings, save_tally_settings
from inspector.intake import guards, plan, whole_days
from inspector.intake.loss import FEW
from inspector.intake.pull import Progress, Pull, pull
from inspector.intake.recount import DayOutcome, Recount, shift_by_shift
from inspector.intake.store import store_days, tell_of_losses
from inspector.shifts import Calendar, calendar_of, to_micros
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

    if not scope.rebuild and (dropped := before.shadows_dropped_in(settings)):
        with history.reading() as connection:
            guards.check_shadows_stay(dropped, load_set_aside(connection), stored)

    calendar = calendar_of(config, settings.fixed_starts)
    recent = config.first_recent_day(calendar.plant.day_of(now))
    everything = scope.full or scope.rebuild or settings_changed
    skipped = ahead | (set() if everything else _unchanged_days(reader, config, calendar, stored, recent, now))

    with ExitStack() as stack:

        def read(calendar: Calendar, skipped: Collection[date] = ()) -> Pull:
            stack.close()
            forget = (scope.rebuild_from or date.min) if scope.rebuild else None
            return stack.enter_context(pull(history, reader, config, calendar, now, skipped, progress, forget))

        # Days can be compared by their counts only where they begin and end as the stored ones do.
        comparable = not settings_changed or before.reads_alike(settings)
        is_recut = settings_changed and not (comparable and before.cuts_alike(settings, stored))
        pulled = read(before.calendar if is_recut and comparable else calendar, skipped)
        if not stored:
            guards.check_repeats(pulled.census)
        if settings_changed or not stored:
            guards.check_reading(config, pulled.census, pulled.clues)

        if comparable:
            outcomes = _outcomes(history, pulled, stored, settings, scope)
            if pulled.skipped - ahead and _may_have_moved(stored, pulled, outcomes, recent):
                pulled = read(calendar, ahead)
                outcomes = _outcomes(history, pulled, stored, settings, scope)
        else:
            with history.reading() as connection:
                recount = Recount(connection, pulled, stored, (), recent)
                outcomes = whole_days.under_new_reading(recount, before, settings)
        states = {day: outcome.state for day, outcome in outcomes.items()}
        if is_recut:
            kept = [day for day, state in states.items() if state is not DayState.CURRENT]
            settings = settings.keeping_edges(kept, before, pulled.cleaner.time_reader.saw_wall_times)
            if comparable or settings.fixed_starts != before.fixed_starts:
                pulled = read(settings.calendar)

        progress("Storing the days")
        with history.writing() as connection:
            changed = store_days(connection, pulled, stored, outcomes, settings.digest, now)
            results = pulled.store_results(connection, states)
            save_tally_settings(connection, settings)
            if settings_changed:
                log_event(connection, Event(now, login_name(), "settings", None, before.settings, settings.settings))
            if scope.rebuild:
                old = {str(day): stored[day].count.rows for day in changed if day in stored}
                new = {str(day): own.rows if (own := pulled.census.days.get(day)) else 0 for day in changed}
                log_event(connection, Event(now, login_name(), "rebuild", None, {"rows": old}, {"rows": new}))

    tell_of_losses(stored, outcomes)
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


def _outcomes(
    history: History, pulled: Pull, stored: Mapping[date, StoredDay], settings: TallySettings, scope: ReadOptions
) -> dict[date, DayOutcome]:
    """What to store of each stored day that was read."""
    read = stored.keys() - pulled.skipped
    alike = {day for day in read if stored[day].settings == settings.digest}
    # Counted from the newest row and not from the clock, so that a wrong clock makes no day old.
    recent = pulled.cleaner.config.first_recent_day(max(read, default=date.max))
    with history.reading() as connection:
        recount = Recount(connection, pulled, stored, pulled.skipped, recent, scope.rebuild, scope.rebuild_from)
        return shift_by_shift(recount, alike) | whole_days.by_their_counts(recount, read - alike)


def _may_have_moved(
    stored: Mapping[date, StoredDay], pulled: Pull, outcomes: Mapping[date, DayOutcome], recent: date
) -> bool:
    """Whether rows have come or gone that the days not read tonight might account for."""

    def has_lost(day: date, own: DayOutcome) -> bool:
        fewer = stored[day].source_rows - (seen.rows if (seen := pulled.census.days.get(day)) else 0)
        newly_held = own.state is DayState.HELD and (fewer > 0 or stored[day].state is not DayState.HELD)
        return newly_held or own.let_go[0] > (0 if day < recent else FEW)

    return plan.has_old_gains(stored, pulled.census.days) or any(map(has_lost, outcomes, outcomes.values()))
