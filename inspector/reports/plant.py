"""The plant page: which line needs me?"""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from datetime import date, timedelta
from math import floor, isnan
from typing import NamedTuple

from inspector.analysis.study import Row
from inspector.core.alert import Alert
from inspector.reports import columns, listings, timelines, words
from inspector.reports.render import Page
from inspector.reports.standing import LineStanding, headline
from inspector.reports.tables import Table, cells
from inspector.shifts import days_between
from inspector.text import formats
from inspector.views.line_state import LineState
from inspector.views.plant_view import MOST_ALERTS, PlantView, is_drop, trouble_end

# Caps that keep the page light in a plant of any size.
_MOST_LINES = 80
_MOST_CELLS = 2000
_MOST_DAYS = 31
_LOOKS = {"measured": "seen", "no defects": "clear", "incomplete": "partial"}


class Square(NamedTuple):
    """One shift in the grid."""

    look: str
    text: str
    title: str


@dataclass(frozen=True)
class Grid:
    days: list[date]
    # For each line, and each name of a shift: one square a day, or None where the line did not run.
    lines: dict[str, dict[str, list[Square | None]]]


def line_table(window: PlantView) -> Table:
    """Every line's figures over the window, for those that ran in it."""
    totals = window.details.totals
    rows = [
        totals[line][0] | {"line": line, "state": str(one.state)}
        for line, one in window.standings.items()
        if totals[line]
    ]
    return Table("Lines", "lines", columns.OUTCOME, rows, ("line", "state", *columns.COUNT_FIELDS), _MOST_LINES)


def plant_page(window: PlantView, page: Page, latest_report: date | None) -> str:
    standings, details = list(window.standings.values()), window.details
    shown, table = standings[:_MOST_LINES], line_table(window)
    recalls = [row["recall"] for one in shown for row in details.pooled[one.line] if not isnan(row["recall"])]
    lowest = max(0, floor(10 * min([0.8, *recalls, *(one.evidence.bar for one in shown)]) - 0.2) / 10)
    figures = {row["line"]: cells(table.columns, row) for row in table.rows[:_MOST_LINES]}
    return page.render(
        "plant.html",
        window=window,
        headline=headline(standings, window.unresolved),
        tally=Counter(one.state for one in standings),
        alerts=window.unresolved[:MOST_ALERTS],
        more_alerts=window.unresolved[MOST_ALERTS:],
        lines=[
            (
                one,
                _remark(window, one),
                timelines.trend(details.pooled[one.line], window.span, lowest, one.evidence.target),
                figures.get(one.line),
            )
            for one in shown
        ],
        more_lines=standings[_MOST_LINES:],
        lowest=lowest,
        heads=columns.OUTCOME,
        table=table,
        grid=_grid(window, [one for one in shown if one.evidence.shifts]),
        resolved=[alert for alert in window.alerts[::-1] if alert.resolved and alert.resolved >= window.span[0]][:5],
        set_aside=listings.set_aside_table(listings.set_aside_rows(window.snapshot, window.first, None)),
        unscored=sum(row["unscored"] for row in table.rows) if window.snapshot.config.source.columns.score else 0,
        latest_report=latest_report,
    )


def _remark(window: PlantView, one: LineStanding) -> str:
    """Explains a state that the figures of the whole window, beside it, would seem to contradict."""
    if one.last_day < window.last:
        return f"last ran {formats.short_day(one.last_day)}"
    settled, total = one.evidence.settled, window.details.totals[one.line][0]
    if one.state is LineState.FINE and settled and total["recall_low"] < one.evidence.bar:
        return f"settled shifts: {formats.percent(settled['recall'])} ({words.interval(settled, 'recall')})"
    return ""


def _grid(window: PlantView, standings: Sequence[LineStanding]) -> Grid:
    names = {}
    for one in standings:
        rota = window.snapshot.calendar.rota(one.line)
        order = {shift.name: place for place, shift in enumerate(rota.shifts(window.last))}
        names[one.line] = sorted(
            {row["shift"] for row in one.evidence.shifts}, key=lambda name: (order.get(name, 99), name)
        )
    most = min(_MOST_DAYS, max(1, _MOST_CELLS // max(1, sum(map(len, names.values())))))
    days = list(days_between(max(window.first, window.last - timedelta(days=most - 1)), window.last))
    lines = {}
    for one in standings:
        drops = [alert for alert in window.alerts if alert.line == one.line and is_drop(alert)]
        shifts = {(row["day"].date(), row["shift"]): row for row in one.evidence.shifts}
        lines[one.line] = {
            name: [_square(shifts[day, name], drops) if (day, name) in shifts else None for day in days]
            for name in names[one.line]
        }
    return Grid(days, lines)


def _square(shift: Row, drops: Sequence[Alert]) -> Square:
    def covers(alert: Alert) -> bool:
        end = trouble_end(alert)
        in_time = alert.onset <= shift["start"] and (end is None or shift["start"] < end)
        return bool(in_time and alert.evidence.shift in (None, shift["shift"]))

    look, alerted = _LOOKS.get(shift["status"], "wait"), any(map(covers, drops))
    escapes = shift["fn"]
    text = (
        f"{escapes // 1000}k"
        if escapes >= 1000
        else str(escapes or {"wait": "?", "clear": "·", "partial": "*"}.get(look, ""))
    )
    looks = [look, *["hot"] * alerted, *["soft"] * shift["provisional"]]
    notes = [words.recall_text(shift), *["provisional"] * shift["provisional"], *["incomplete"] * (look == "partial")]
    return Square(" ".join(looks), text, ", ".join(notes))
