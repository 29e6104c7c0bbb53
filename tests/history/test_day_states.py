"""The two decisions about what is stored: for a shift that lost something, and for a day under new settings."""

from datetime import date
from typing import NamedTuple

import pytest

from inspector.history.days import DayState, StoredDay
from inspector.intake.loss import Lost, Rebuild, is_much, state_after
from inspector.intake.whole_days import states_under_new_reading
from inspector.source.census import DayCount

CURRENT, PURGED, HELD = DayState.CURRENT, DayState.PURGED, DayState.HELD

# What was lost; then the state it gives a shift that was current, held and purged; then with --rebuild, and --from.
TABLE = {
    "nothing": (Lost(), [CURRENT, CURRENT, CURRENT, CURRENT, CURRENT]),
    "rows before the source's first": (Lost(rows=1, before_first_row=True), [PURGED, PURGED, PURGED, PURGED, PURGED]),
    "much, to a purge": (Lost(0, 90, 9, is_much=True, in_a_purge=True), [PURGED, HELD, PURGED, PURGED, CURRENT]),
    "little, to a purge": (Lost(rows=1, in_a_purge=True), [PURGED, PURGED, PURGED, PURGED, CURRENT]),
    "one defect": (Lost(labels=1, defects=1), [HELD, HELD, PURGED, CURRENT, CURRENT]),
    "much": (Lost(rows=50, is_much=True), [HELD, HELD, PURGED, CURRENT, CURRENT]),
    "little": (Lost(rows=1, labels=1), [CURRENT, CURRENT, PURGED, CURRENT, CURRENT]),
}


@pytest.mark.parametrize(("lost", "states"), TABLE.values(), ids=TABLE)
def test_what_a_shift_has_lost_decides_whether_it_follows_the_source(lost, states):
    assert [state_after(lost, before) for before in (CURRENT, HELD, PURGED)] == states[:3]
    assert [state_after(lost, HELD, rebuild) for rebuild in (Rebuild.PLAIN, Rebuild.FROM_DAY)] == states[3:]


@pytest.mark.parametrize(("stored", "tolerated"), [(1000, 50), (100, 5), (20, 3), (8, 2), (3, 0)])
def test_the_tolerance_is_a_twentieth_or_a_few_but_never_most_of_a_small_shift(stored, tolerated):
    assert [is_much(lost, stored, 0, stored) for lost in (tolerated, tolerated + 1)] == [False, True]
    assert [is_much(0, stored, lost, stored) for lost in (tolerated, tolerated + 1)] == [False, True]


# Days 1 to 6 are stored, with 100 rows and 100 labels each. A case gives the days on which the source now differs,
# the stored days that were not current, and the days that are not current afterwards.
DAYS = range(1, 7)
GONE = None


class Has(NamedTuple):
    rows: int = 100
    labels: int = 100
    first_hour: int = 0


def day(number):
    return date(2026, 3, number)


def time(number, hour=0):
    return (number * 24 + hour) * 3600 * 10**6


def recount(source, states):
    def count(number, has):
        return DayCount(has.rows, has.labels, time(number, has.first_hour), time(number, 23))

    stored = {
        day(n): StoredDay(count(n, Has()), "", "", states.get(n, DayState.CURRENT), 100, 100, None, None) for n in DAYS
    }
    seen = {day(n): count(n, has) for n, has in (dict.fromkeys(DAYS, Has()) | source).items() if has}
    return stored, seen


def kept(states):
    assert states.keys() == set(map(day, DAYS))
    return {one.day: state for one, state in states.items() if state is not DayState.CURRENT}


def gone(*numbers):
    return dict.fromkeys(numbers, GONE)


def purged(*numbers):
    return dict.fromkeys(numbers, PURGED)


# The last two are the time of the source's first row, and whether the settings still name the same rows.
NEW_SETTINGS = {
    "nothing changed": ({}, {}, {}, time(1), True),
    "fewer rows under the new settings": (dict.fromkeys(DAYS, Has(30, 30)), {}, {}, time(1), True),
    "a held day stays so": (dict.fromkeys(DAYS, Has(30, 30)), {5: HELD}, {5: HELD}, time(1), True),
    "an empty source": (gone(*DAYS), {}, purged(*DAYS), None, True),
    "a purged day stays so": ({}, purged(2), purged(2), time(1), True),
    "a purge between days": (gone(1, 2), {}, purged(1, 2), time(3), False),
    "a purge within the first day": ({1: Has(50, 50, 12)}, {}, purged(1), time(1, 12), True),
    "another query begins later in the first day": ({1: Has(50, 50, 12)}, {}, {}, time(1, 12), False),
    "another query begins in a later day": (gone(1) | {2: Has(50, 50, 12)}, {}, purged(1, 2), time(2, 12), False),
    "a day's rows may be in the next or the last": (gone(1, 6), {}, {}, time(1), True),
    "a day is gone with both its neighbours": (gone(2, 3, 4), {}, purged(3), time(1), True),
    "a day lost all its labels": ({3: Has(labels=0)}, {}, purged(3), time(1), True),
    "the oldest days lost most labels": ({1: Has(labels=49), 2: Has(labels=50)}, {}, purged(1), time(1), True),
    "lost labels follow a day that is gone": (gone(1) | {2: Has(labels=10)}, {}, purged(2), time(1), True),
    "a later day lost most labels": ({3: Has(labels=10)}, {}, {}, time(1), True),
    "every day has far fewer labels": (dict.fromkeys(DAYS, Has(labels=10)), {}, {}, time(1), True),
}


@pytest.mark.parametrize(("source", "before", "after", "start", "same_rows"), NEW_SETTINGS.values(), ids=NEW_SETTINGS)
def test_new_settings_apply_to_every_day_that_the_source_still_holds(source, before, after, start, same_rows):
    assert kept(states_under_new_reading(*recount(source, before), start, same_rows)) == after
