"""The one rule for what a page shows, on the archive, whose list is simple to make long."""

from dataclasses import replace

import pytest

from inspector.core.alert import State
from inspector.reports.render import LIST_ROWS, PAGE_BYTES, Page
from inspector.reports.tables import Table
from tests.plant import simulate
from tests.views.test_line_state import NOW, SILENCE


@pytest.mark.parametrize(
    ("count", "name", "all_fit"),
    [(3, "Kim", True), (1000, "Kim", True), (1000, "긴" * 900, False)],
    ids=["short", "long", "heavy"],
)
def test_a_list_shows_its_first_rows_and_fewer_if_the_page_is_too_heavy(plant, count, name, all_fit):
    alerts = [
        replace(SILENCE, id=number, state=State.ACKNOWLEDGED, acknowledged_by=name, note="") for number in range(count)
    ]
    page = Page(plant.load(simulate(days=1, units=1)).config, NOW, "archive", "")
    text = page.render("archive.html", months=[], count=0, alerts=alerts)
    shown = text.count("<article")
    assert len(text.encode()) < PAGE_BYTES
    assert shown == min(count, LIST_ROWS) if all_fit else 0 < shown < LIST_ROWS
    assert (f"And {count - shown:,} more alerts" in text) == (shown < count)


def test_rows_with_priority_come_first_only_in_a_table_that_is_cut():
    table = Table("", "", [], [1, 2, 3, 4], [], priority=lambda row: row % 2 == 0)
    assert (table.ordered(shown=4), table.ordered(shown=3)) == ([1, 2, 3, 4], [2, 4, 1, 3])
