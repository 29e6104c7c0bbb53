"""Decides whether each stored day is replaced by what the source now holds, or kept because it has lost rows."""

from collections.abc import Mapping
from dataclasses import dataclass
from datetime import date
from itertools import takewhile

from inspector.history.days import DayState, StoredDay
from inspector.shifts import ONE_DAY
from inspector.source.census import DayCount

# A recent day that loses more than this share of its rows or labels is held.
TOLERATED_LOSS = 0.05
_NOTHING = DayCount(0, 0, 0, 0)


@dataclass(frozen=True)
class Recount:
    """The stored days that were read again, beside what the source now holds."""

    stored: Mapping[date, StoredDay]
    seen: Mapping[date, DayCount]
    recent: date
    # The source's oldest day, counting those not read tonight; None if it is empty.
    oldest: date | None

    def now(self, day: date) -> DayCount:
        return self.seen.get(day, _NOTHING)

    def lost_rows(self, day: date) -> int:
        return max(self.stored[day].count.rows - self.now(day).rows, 0)

    def lost_labels(self, day: date) -> int:
        return max(self.stored[day].count.labels - self.now(day).labels, 0)

    def at_oldest_end(self, day: date) -> bool:
        return self.oldest is not None and day <= self.oldest


def ordinary_states(recount: Recount) -> dict[date, DayState]:
    moved = _days_that_rows_moved_from(recount)

    def state(day: date) -> DayState:
        rows, labels, before = recount.lost_rows(day), recount.lost_labels(day), recount.stored[day]
        if not (rows or labels) or day in moved:
            return DayState.CURRENT
        if day < recount.recent or recount.at_oldest_end(day) or before.state is DayState.PURGED:
            # A held day that grows old is still unexplained.
            stays_held = before.state is DayState.HELD and not recount.at_oldest_end(day)
            return DayState.HELD if stays_held else DayState.PURGED
        slight = rows <= TOLERATED_LOSS * before.count.rows and labels <= TOLERATED_LOSS * before.count.labels
        return DayState.CURRENT if slight else DayState.HELD

    return {day: state(day) for day in recount.stored}


def _days_that_rows_moved_from(recount: Recount) -> set[date]:
    """Days whose lost rows have turned up in other days: corrected times, which must be counted once, not kept."""
    if not recount.stored:
        return set()
    stored, newest = recount.stored, max(recount.stored)
    gains = {day: count.rows - (stored[day].count.rows if day in stored else 0) for day, count in recount.seen.items()}
    # New rows fill the newest days all the time, and in a steady plant as fast as a purge empties the oldest.
    gained = sum(max(gain, 0) for day, gain in gains.items() if day < newest)
    losses = {
        day: lost
        for day, before in stored.items()
        if (lost := recount.lost_rows(day)) >= max(recount.lost_labels(day), 1)
        and before.state is not DayState.PURGED
        and (day in recount.seen or not recount.at_oldest_end(day))
    }
    if sum(losses.values()) == gained:
        return set(losses)
    inner = {day: lost for day, lost in losses.items() if not recount.at_oldest_end(day)}
    lost = sum(inner.values())
    if lost in (gained, gained + max(gains.get(newest, 0), 0)):
        return set(inner)
    return {day for day in inner if lost <= gained and inner[day] <= TOLERATED_LOSS * stored[day].count.rows}


def rebuilt_states(recount: Recount, since: date | None) -> dict[date, DayState]:
    """Each day's state for `--rebuild`: current unless purged. From `since` on, thinned labels do not show a purge."""
    days = sorted(recount.stored)
    lossy = list(takewhile(lambda day: recount.lost_rows(day) or recount.lost_labels(day), days))
    # A purge eats from the oldest end. A loss that reaches the newest day is a clean-up of the whole table.
    eaten = set(lossy) if len(lossy) < len(days) else set()

    def is_purged(day: date) -> bool:
        before, now = recount.stored[day], recount.now(day)
        if day not in recount.seen:
            is_old = day < recount.recent and before.state is not DayState.HELD
            return is_old or recount.oldest is None or recount.at_oldest_end(day)
        if recount.at_oldest_end(day) and recount.lost_rows(day) and now.first > before.count.first:
            return True
        return since is None and (day in eaten or now.labels == 0 < before.count.labels)

    ordinary = ordinary_states(recount)
    rebuilt = {day: DayState.PURGED if is_purged(day) else DayState.CURRENT for day in days if day >= (since or day)}
    return ordinary | {day: state for day, state in rebuilt.items() if ordinary[day] is not DayState.CURRENT}


def states_under_new_settings(recount: Recount, source_start: int | None, same_rows: bool) -> dict[date, DayState]:
    """Each day's state after settings changed which rows or labels it has, so that its counts cannot be compared.

    `source_start` is the time of the source's first row, as the old settings would have read it. `same_rows` says
    that the table, query and time column are as before, so that a later first row can only mean a purge.
    """
    days = sorted(recount.stored)

    def thinned(day: date) -> bool:
        before, now = recount.stored[day].count, recount.now(day)
        return day not in recount.seen or now.labels * before.rows < before.labels * now.rows / 2

    stripped = list(takewhile(thinned, days))

    def is_purged(day: date) -> bool:
        before = recount.stored[day]
        if source_start is None or before.state is DayState.PURGED or before.count.last < source_start:
            return True
        if before.count.first < source_start and (same_rows or day != days[0]):
            return True
        if day not in recount.seen:
            # Its rows may now belong to the next day or the one before.
            return not {day - ONE_DAY, day + ONE_DAY} & recount.seen.keys()
        return recount.now(day).labels == 0 < before.count.labels or (day in stripped and len(stripped) < len(days))

    return {day: DayState.PURGED if is_purged(day) else DayState.CURRENT for day in days}
