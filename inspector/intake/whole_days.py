"""Keeps or replaces whole each day that was cut with other settings, since its shifts cannot be compared."""

from collections.abc import Collection, Mapping
from dataclasses import replace
from datetime import date
from itertools import takewhile

from inspector.core.codes import UNVERIFIED
from inspector.history import days as stored_days
from inspector.history.days import DayState, Losses, ShiftLoss, StoredDay
from inspector.history.tally_settings import TallySettings
from inspector.intake.changes import passed_serials, truths_now
from inspector.intake.loss import FEW, Lost, Rebuild, state_after
from inspector.intake.recount import DayOutcome, Recount
from inspector.intake.units import escapes_of
from inspector.shifts import ONE_DAY, from_micros, to_micros
from inspector.source.census import DayCount

_NOTHING = DayCount(0, 0, 0, 0)


def by_their_counts(recount: Recount, days: Collection[date]) -> dict[date, DayOutcome]:
    """The outcome for each of these days, of which an unchanged source gives as many rows and labels as before."""
    seen, start = recount.pulled.census.days, recount.source_start
    lost = {day: _lost(recount, day) for day in sorted(days)}
    # A purge eats from the oldest end. A loss that reaches the newest day is a clean-up of the whole table.
    oldest = list(takewhile(lambda day: day in lost and lost[day].is_much, sorted(recount.stored)))
    eaten = set(oldest) if len(oldest) < len(recount.stored) else set()
    outcomes = {}
    for day, own in lost.items():
        stored, now, rebuild = recount.stored[day], seen.get(day, _NOTHING), recount.rebuilding(day)
        is_early = stored.count.first < start and own.rows > 0 if start else rebuild is not Rebuild.NO
        emptied = now.labels == 0 < stored.count.labels if day in seen else stored.state is DayState.PURGED
        is_purge = day in eaten or (rebuild is Rebuild.PLAIN and emptied)
        state = state_after(replace(own, before_first_row=is_early, in_a_purge=is_purge), stored.state, rebuild)
        if state is DayState.CURRENT:
            outcomes[day] = DayOutcome(state, let_go=(own.rows, own.labels) if rebuild is Rebuild.NO else (0, 0))
        else:
            whole = Losses("", (ShiftLoss("", "", "", state, own.rows, own.labels, own.defects),))
            losses = (stored.losses or whole) if state is stored.state else whole
            # The labels of a day that is kept only now were counted under the other settings.
            gained = now.labels - stored.source_labels if stored.state is not DayState.CURRENT else 0
            outcomes[day] = _kept(recount, day, state, losses, gained)
    return outcomes


def _kept(recount: Recount, day: date, state: DayState, losses: Losses | None, new_labels: int = 0) -> DayOutcome:
    """The outcome of a day that stays as it is stored, with a count of what the source has beyond it."""
    if escapes := _unknown_escapes(recount, day):
        losses = losses or Losses("", (ShiftLoss("", "", "", state),))
    if losses:
        first, *others = losses.shifts
        losses = losses._replace(shifts=(first._replace(uncounted_escapes=escapes), *others))
    return DayOutcome(state, losses, ignored=max(new_labels, escapes))


def _unknown_escapes(recount: Recount, day: date) -> int:
    """How many defects that every station passed the source has for a kept day, and the history has not."""
    if day not in recount.pulled.census.days or not (packed := stored_days.load_packed(recount.connection, day)):
        return 0
    return len(passed_serials(day, recount.pulled) - set(escapes_of(packed)["unit"]))


def _lost(recount: Recount, day: date) -> Lost:
    stored, now = recount.stored[day], recount.pulled.census.days.get(day, _NOTHING)
    rows, labels = max(stored.count.rows - now.rows, 0), max(stored.count.labels - now.labels, 0)
    escapes = 0
    if day in recount.pulled.census.days and (packed := stored_days.load_packed(recount.connection, day)):
        truths = truths_now(escapes_of(packed), day, recount.pulled)
        # An escape that is not found may be one that the new settings leave out, unless rows are missing too.
        missing = packed.escapes.num_rows - len(truths) if rows or stored.state is DayState.HELD else 0
        escapes = int((truths == UNVERIFIED).sum()) + missing
    # A day's counts cannot tell which shift lost them, or what kind, so a kept day has to come back whole.
    allowed = FEW if stored.state is DayState.CURRENT else 0
    return Lost(rows, max(labels, escapes), escapes, is_much=max(rows, labels) > allowed)


def under_new_reading(recount: Recount, before: TallySettings, after: TallySettings) -> dict[date, DayOutcome]:
    """What to store of each day, under settings that give it other rows or labels than before."""
    stored, seen = recount.stored, recount.pulled.census.days
    start = min((count.first for count in seen.values()), default=None)
    if start is not None and recount.pulled.cleaner.time_reader.saw_wall_times:
        start = to_micros(after.as_read_under(before, from_micros(start)))
    states = states_under_new_reading(stored, seen, start, before.selects_the_same_rows(after))
    return {
        day: DayOutcome(state) if state is DayState.CURRENT else _kept(recount, day, state, stored[day].losses)
        for day, state in states.items()
    }


def states_under_new_reading(
    stored: Mapping[date, StoredDay], seen: Mapping[date, DayCount], source_start: int | None, same_rows: bool
) -> dict[date, DayState]:
    """Each day's state after settings changed which rows or labels it has, so that its counts cannot be compared.

    `source_start` is the time of the source's first row, as the old settings would have read it. `same_rows` says
    that the table, query and time column are as before, so that a later first row can only mean a purge.
    """
    days = sorted(stored)

    def thinned(day: date) -> bool:
        before = stored[day].count
        return day not in seen or seen[day].labels * before.rows < before.labels * seen[day].rows / 2

    stripped = list(takewhile(thinned, days))
    # Settings that mean fewer labels thin all days alike, new ones too. Truth that does not reach back does not.
    is_meant = stripped == days and not any(
        seen[day].labels * stored[days[-1]].count.rows >= stored[days[-1]].count.labels * seen[day].rows / 2
        if day > days[-1]
        else day == days[0] and not seen[day].labels
        for day in seen
    )

    def is_purged(day: date) -> bool:
        before = stored[day].count
        if source_start is None or before.last < source_start:
            return True
        if before.first < source_start and (same_rows or day != days[0]):
            return True
        if day not in seen:
            # Its rows may now belong to the next day or the one before.
            return not {day - ONE_DAY, day + ONE_DAY} & seen.keys()
        return seen[day].labels == 0 < before.labels or (day in stripped and not is_meant)

    def state(day: date) -> DayState:
        was = stored[day].state
        return DayState.PURGED if was is DayState.CURRENT and is_purged(day) else was

    return {day: state(day) for day in days}
