"""Decides, for each stored day, whether to take the source's word. History outlives the source."""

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
class Reading:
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


def ordinary_standings(reading: Reading) -> dict[date, DayState]:
    moved = _days_that_rows_moved_from(reading)

    def standing(day: date) -> DayState:
        rows, labels, before = reading.lost_rows(day), reading.lost_labels(day), reading.stored[day]
        if not (rows or labels) or day in moved:
            return DayState.CURRENT
        if day < reading.recent or reading.at_oldest_end(day) or before.standing is DayState.PURGED:
            # A held day that grows old is still unexplained.
            stays_held = before.standing is DayState.HELD and not reading.at_oldest_end(day)
            return DayState.HELD if stays_held else DayState.PURGED
        slight = rows <= TOLERATED_LOSS * before.count.rows and labels <= TOLERATED_LOSS * before.count.labels
        return DayState.CURRENT if slight else DayState.HELD

    return {day: standing(day) for day in reading.stored}


def _days_that_rows_moved_from(reading: Reading) -> set[date]:
    """Days whose lost rows have turned up in other days: corrected times, which must be counted once, not kept."""
    if not reading.stored:
        return set()
    stored, newest = reading.stored, max(reading.stored)
    gains = {day: count.rows - (stored[day].count.rows if day in stored else 0) for day, count in reading.seen.items()}
    # New rows fill the newest days all the time, and in a steady plant as fast as a purge empties the oldest.
    gained = sum(max(gain, 0) for day, gain in gains.items() if day < newest)
    losses = {
        day: lost
        for day, before in stored.items()
        if (lost := reading.lost_rows(day)) >= max(reading.lost_labels(day), 1)
        and before.standing is not DayState.PURGED
        and (day in reading.seen or not reading.at_oldest_end(day))
    }
    if sum(losses.values()) == gained:
        return set(losses)
    inner = {day: lost for day, lost in losses.items() if not reading.at_oldest_end(day)}
    lost = sum(inner.values())
    if lost in (gained, gained + max(gains.get(newest, 0), 0)):
        return set(inner)
    return {day for day in inner if lost <= gained and inner[day] <= TOLERATED_LOSS * stored[day].count.rows}


def rebuilt_standings(reading: Reading, since: date | None) -> dict[date, DayState]:
    """For `--rebuild`: the source's word stands, except where it has purged. `since` overrules the signs of a purge."""
    days = sorted(reading.stored)
    lossy = list(takewhile(lambda day: reading.lost_rows(day) or reading.lost_labels(day), days))
    # A purge eats from the oldest end. A loss that reaches the newest day is a clean-up of the whole table.
    eaten = set(lossy) if len(lossy) < len(days) else set()

    def is_purged(day: date) -> bool:
        before, now = reading.stored[day], reading.now(day)
        if day not in reading.seen:
            is_old = day < reading.recent and before.standing is not DayState.HELD
            return is_old or reading.oldest is None or reading.at_oldest_end(day)
        if reading.at_oldest_end(day) and reading.lost_rows(day) and now.first > before.count.first:
            return True
        return since is None and (day in eaten or now.labels == 0 < before.count.labels)

    ordinary = ordinary_standings(reading)
    rebuilt = {day: DayState.PURGED if is_purged(day) else DayState.CURRENT for day in days if day >= (since or day)}
    return ordinary | {day: standing for day, standing in rebuilt.items() if ordinary[day] is not DayState.CURRENT}


def recut_standings(reading: Reading, source_start: int | None, same_rows: bool) -> dict[date, DayState]:
    """For settings that change which rows or labels a day has, so that counts before and after cannot be compared.

    `source_start` is the time of the source's first row, as the old settings would have read it. `same_rows` says
    that the table, query and time column are as before, so that a later first row can only mean a purge.
    """
    days = sorted(reading.stored)

    def thinned(day: date) -> bool:
        before, now = reading.stored[day].count, reading.now(day)
        return day not in reading.seen or now.labels * before.rows < before.labels * now.rows / 2

    stripped = list(takewhile(thinned, days))

    def is_purged(day: date) -> bool:
        before = reading.stored[day]
        if source_start is None or before.standing is DayState.PURGED or before.count.last < source_start:
            return True
        if before.count.first < source_start and (same_rows or day != days[0]):
            return True
        if day not in reading.seen:
            # Its rows may now belong to the next day or the one before.
            return not {day - ONE_DAY, day + ONE_DAY} & reading.seen.keys()
        return reading.now(day).labels == 0 < before.count.labels or (day in stripped and len(stripped) < len(days))

    return {day: DayState.PURGED if is_purged(day) else DayState.CURRENT for day in days}
