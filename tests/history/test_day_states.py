"""Whether a stored day follows the source or is kept as it was.

Days 1 to 6 are stored, with 100 rows and 100 labels each, and days 4 to 6 are recent. A case gives the days on which
the source now differs, the stored days that were not current, and the days that are not current afterwards.
"""

from datetime import date
from typing import NamedTuple

import pytest

from inspector.history.days import DayState, StoredDay
from inspector.intake import loss
from inspector.source.census import DayCount

PURGED, HELD = DayState.PURGED, DayState.HELD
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


def recount(source, states, days=DAYS, oldest=None):
    def count(number, has):
        return DayCount(has.rows, has.labels, time(number, has.first_hour), time(number, 23))

    stored = {
        day(n): StoredDay(count(n, Has()), "", "", states.get(n, DayState.CURRENT), 100, 100, None, None) for n in days
    }
    seen = {day(n): count(n, has) for n, has in (dict.fromkeys(days, Has()) | source).items() if has}
    return loss.Recount(stored, seen, day(4), oldest or min(seen, default=None))


def kept(states):
    assert states.keys() == set(map(day, DAYS))
    return {one.day: state for one, state in states.items() if state is not DayState.CURRENT}


def gone(*numbers):
    return dict.fromkeys(numbers, GONE)


def purged(*numbers):
    return dict.fromkeys(numbers, PURGED)


NIGHTLY = {
    "nothing changed": ({}, {}, {}),
    "late rows and labels": ({2: Has(120, 120), 7: Has()}, {}, {}),
    "the oldest days are gone": (gone(1) | {2: Has(40, 40)}, {}, purged(1, 2)),
    "an old day lost one row": ({2: Has(99, 99)}, {}, purged(2)),
    "an old day lost rows that had no label": ({2: Has(rows=99)}, {}, purged(2)),
    "an old day lost labels": ({2: Has(labels=99)}, {}, purged(2)),
    "a purge reaches a recent day": (gone(1, 2, 3) | {4: Has(99, 99)}, {}, purged(1, 2, 3, 4)),
    "a recent day lost a twentieth": ({5: Has(95, 95)}, {}, {}),
    "a recent day lost more rows": ({5: Has(94, 95)}, {}, {5: HELD}),
    "a recent day lost more labels": ({5: Has(labels=94)}, {}, {5: HELD}),
    "a recent day is gone": (gone(5), {}, {5: HELD}),
    "an empty source": (gone(*DAYS), {}, purged(1, 2, 3) | dict.fromkeys((4, 5, 6), HELD)),
    "a purged recent day stays so": ({5: Has(50, 50)}, purged(5), purged(5)),
    "a held day grows old": ({2: Has(50, 50)}, {2: HELD}, {2: HELD}),
    "a purge reaches a held day": (gone(1, 2), {2: HELD}, purged(1, 2)),
    "kept days are whole again": ({}, {2: PURGED, 5: HELD}, {}),
    "rows moved to another day": ({2: Has(70, 70), 3: Has(130, 130)}, {}, {}),
    "a whole day moved": (gone(2) | {3: Has(200, 200)}, {}, {}),
    "rows moved from the oldest day": ({1: Has(70, 70), 3: Has(130, 130)}, {}, {}),
    "rows moved to the newest day": ({2: Has(70, 70), 6: Has(130, 130)}, {}, {}),
    "rows moved during a purge": ({1: Has(50, 50), 2: Has(70, 70), 3: Has(130, 130)}, {}, purged(1)),
    "a few rows moved among late ones": ({2: Has(95, 95), 3: Has(130, 130)}, {}, {}),
    "too many to have moved among late ones": ({2: Has(94, 94), 3: Has(130, 130)}, {}, purged(2)),
    "more were lost than turned up": ({2: Has(96, 96), 3: Has(103, 103)}, {}, purged(2)),
    "more labels were lost than rows moved": ({2: Has(70, 60), 3: Has(130, 130)}, {}, purged(2)),
    "no rows move from a purged day": ({2: Has(70, 70), 3: Has(130, 130)}, purged(2), purged(2)),
    "a purge as large as the late rows": (gone(1) | {3: Has(200, 200)}, {}, purged(1)),
    "a purge as large as the new rows": ({1: Has(70, 70), 6: Has(130, 130)}, {}, purged(1)),
}


@pytest.mark.parametrize(("source", "before", "after"), NIGHTLY.values(), ids=NIGHTLY)
def test_a_nightly_run_follows_corrections_and_keeps_what_the_source_lost(source, before, after):
    assert kept(loss.ordinary_states(recount(source, before))) == after


def test_the_first_day_read_is_not_the_oldest_if_the_source_has_older_ones():
    assert loss.ordinary_states(recount({5: Has(50, 50)}, {}, days=[5], oldest=day(1))) == {day(5): HELD}


def test_a_first_run_has_no_days_to_decide():
    assert loss.ordinary_states(recount({1: Has()}, {}, days=[])) == {}


# The last of each case is the day of `--from`.
REBUILT = {
    "nothing changed": ({}, {}, {}, None),
    "rows deleted from an old and a recent day": ({2: Has(50, 50), 5: Has(50, 50)}, {5: HELD}, {}, None),
    "a recent day is gone": (gone(5), {}, {}, None),
    "an old day is gone": (gone(2), {}, purged(2), None),
    "an old held day is gone": (gone(2), {2: HELD}, {}, None),
    "a purge took a recent day": (gone(1, 2, 3, 4), {}, purged(1, 2, 3, 4), None),
    "an empty source": (gone(*DAYS), {}, purged(*DAYS), None),
    "losses from the oldest end": ({1: Has(50, 50), 2: Has(labels=50)}, {}, purged(1, 2), None),
    "losses from the oldest end, overruled": ({1: Has(50, 50), 2: Has(labels=50)}, {}, {}, 1),
    "the oldest day begins later, whatever is asked": ({1: Has(50, 50, first_hour=12)}, {}, purged(1), 1),
    "the oldest day begins later but has all its rows": ({1: Has(100, 50, first_hour=12)}, {}, {}, 1),
    "the oldest day lost rows that had no label": ({1: Has(rows=50)}, {}, purged(1), None),
    "another day begins later": ({2: Has(50, 50, first_hour=12)}, {}, {}, None),
    "a clean-up of every day": (dict.fromkeys(DAYS, Has(80, 80)), {}, {}, None),
    "a day lost all its labels": ({3: Has(labels=0)}, {}, purged(3), None),
    "a day lost all its labels, overruled": ({3: Has(labels=0)}, {}, {}, 3),
    "earlier days are decided as on any night": (dict.fromkeys((2, 4, 5), Has(50, 50)), {}, {2: PURGED, 4: HELD}, 5),
    "moved rows are not taken for a purge": ({1: Has(70, 70), 3: Has(130, 130)}, {}, {}, None),
}


@pytest.mark.parametrize(("source", "before", "after", "since"), REBUILT.values(), ids=REBUILT)
def test_a_rebuild_takes_the_sources_word_except_where_it_has_purged(source, before, after, since):
    assert kept(loss.rebuilt_states(recount(source, before), since and day(since))) == after


# The last two are the time of the source's first row, and whether the settings still name the same rows.
NEW_SETTINGS = {
    "nothing changed": ({}, {}, {}, time(1), True),
    "fewer rows under the new settings": (dict.fromkeys(DAYS, Has(30, 30)), {5: HELD}, {}, time(1), True),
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
    assert kept(loss.states_under_new_settings(recount(source, before), start, same_rows)) == after
