from datetime import date, timedelta

import pytest

from inspector.text import formats


@pytest.mark.parametrize(
    ("line", "name"),
    [("3", "Line 3"), ("Line 3", "Line 3"), ("2호기", "2호기"), ("Liner", "Line Liner"), ("", "The line")],
)
def test_a_line_is_called_a_line_once(line, name):
    assert formats.line_name(line) == name


@pytest.mark.parametrize(("shift", "name"), [("night", "the night shift"), ("B", "shift B"), ("Shift 1", "Shift 1")])
def test_a_shift_is_named_with_its_production_day(shift, name):
    assert formats.shift_name(shift, date(2026, 3, 2)) == f"{name} of 2 March"


@pytest.mark.parametrize(
    ("share", "text"),
    [(0, "0%"), (0.00035, "0.035%"), (0.012, "1.2%"), (0.0999, "10%"), (0.84, "84%"), (0.9997, "99.97%"), (1, "100%")],
)
def test_a_percentage_never_rounds_to_all_or_nothing(share, text):
    assert formats.percent(share) == text


def test_counts_and_durations_agree_in_number():
    assert formats.count(1, "batch", "batches") == "1 batch"
    assert formats.count(1200, "batch", "batches") == "1,200 batches"
    assert formats.duration(timedelta(hours=16)) == "16 hours"
    assert formats.duration(timedelta(hours=70)) == "3 days"
