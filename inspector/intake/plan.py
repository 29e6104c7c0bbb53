"""Chooses the stored days that a run need not read again."""

from collections.abc import Collection, Mapping
from datetime import date, datetime, timedelta
from itertools import groupby, pairwise

from inspector.history.days import DayState, StoredDay
from inspector.shifts import ONE_DAY, Calendar, days_between
from inspector.source.census import DayCount
from inspector.source.request import Span

SMALL_SOURCE_ROWS = 2_000_000
_SWEEP = timedelta(days=7)
# A nightly purge of 24 hours touches this many production days.
_PURGED_A_NIGHT = 2
# Rows may reach the source this long after the newest one without having moved there. A judgement: a weekend.
_LATE_ROWS = timedelta(days=2)


def days_to_skip(stored: Mapping[date, StoredDay], recent: date, now: datetime) -> set[date]:
    """The old days not to read tonight. They take turns, longest unread first, so that each is read once a week."""
    if sum(day.source_rows for day in stored.values()) <= SMALL_SOURCE_ROWS:
        return set()
    # Where a purge is under way, it is watched nightly: a loss behind days that were not read would look like a hole.
    whole = [day for day, kept in sorted(stored.items()) if kept.state is DayState.CURRENT]
    purged = [day for day, kept in stored.items() if kept.state is DayState.PURGED]
    watched = {max(purged), *whole[:_PURGED_A_NIGHT]} if purged else set()
    older = {
        day: kept
        for day, kept in stored.items()
        if day < recent and kept.source_rows and kept.state != DayState.HELD and day not in watched
    }
    since_last_run = max(now - max(day.read_at for day in stored.values()), ONE_DAY)
    budget = sum(day.source_rows for day in older.values()) * (since_last_run / _SWEEP)
    skipped = set()
    for day in sorted(older, key=lambda day: (older[day].read_at, day)):
        if budget <= 0:
            skipped.add(day)
        budget -= older[day].source_rows
    # An idle day between two skipped days is swept along with either of them.
    known = sorted(day for day, kept in stored.items() if kept.source_rows)
    for before, after in pairwise(known):
        if before in skipped and after in skipped:
            skipped.update(days_between(before, after))
    return skipped


def has_old_gains(stored: Mapping[date, StoredDay], seen: Mapping[date, DayCount]) -> bool:
    """Whether a day that was long over has more rows than when it was last read. They may have left another day."""
    over = max(stored, default=date.min + _LATE_ROWS) - _LATE_ROWS
    return any(
        count.rows > (stored[day].source_rows if day in stored else 0) for day, count in seen.items() if day < over
    )


def spans_of(days: Collection[date], calendar: Calendar) -> list[Span]:
    """The stretches of time that lie within these days on every line."""
    runs = groupby(enumerate(sorted(days)), key=lambda placed: placed[1].toordinal() - placed[0])
    ends = [(run[0][1], run[-1][1]) for run in (list(group) for _, group in runs)]
    return [(max(calendar.day_starts(first)), min(calendar.day_starts(last + ONE_DAY))) for first, last in ends]
