"""The plant page: which line needs me?"""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from datetime import date, timedelta
from functools import partial
from itertools import accumulate
from math import floor, isnan
from typing import NamedTuple

from inspector.analysis.keyed_figures import KeyedFigures, ShiftFigures
from inspector.analysis.snapshot import Slice
from inspector.core.alert import Alert
from inspector.core.codes import RecallStatus
from inspector.reports import columns, listings, timelines
from inspector.reports.plant_words import day_notes, headline
from inspector.reports.render import Page
from inspector.reports.tables import Table, cells
from inspector.shifts import days_between
from inspector.text import figure_words, formats
from inspector.views.line_state import LineState
from inspector.views.plant_view import LineView, PlantView, is_drop, lies_in
from inspector.views.summaries import set_aside

# In the grid, a week of one shift counts as a row. A month of days is as wide as the page.
_WEEK, _MONTH = 7, 31
# For each status: the class of its square, and what the square shows where no escape was found.
_LOOKS = {
    RecallStatus.MEASURED: ("seen", ""),
    RecallStatus.NO_DEFECTS: ("clear", "·"),
    RecallStatus.INCOMPLETE: ("partial", "*"),
}


@dataclass(frozen=True)
class LineFigures(KeyedFigures):
    line: str
    state: LineState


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
    # The lines that ran, shown or not.
    line_count: int


def plant_page(plant: PlantView, page: Page, latest_report: date | None) -> str:
    lines, totals, pooled = list(plant.lines.values()), plant.window.totals, plant.window.pooled
    rows = [LineFigures(totals[one.name], one.name, one.state) for one in lines if one.name in totals]
    recalls = [run.figures.recall for one in lines for run in pooled[one.name] if not isnan(run.figures.recall)]
    lowest = max(0, floor(10 * min([0.8, *recalls, *(one.facts.mark for one in lines)]) - 0.2) / 10)
    trends = {
        one.name: timelines.trend(pooled[one.name], plant.span, lowest, one.facts.target) for one in page.first(lines)
    }
    return page.render(
        "plant.html",
        plant=plant,
        headline=headline(lines, plant.unresolved),
        tally=Counter(one.state for one in lines),
        lines=lines,
        remark=partial(_remark, plant),
        trends=trends,
        cells={row.line: cells(columns.OUTCOME, row) for row in rows},
        lowest=lowest,
        table=Table("Lines", "lines", columns.OUTCOME, rows, ("line", "state", *columns.COUNT_FIELDS)),
        grid_within=partial(_grid, plant),
        resolved=[alert for alert in plant.snapshot.alerts[::-1] if alert.resolved and alert.resolved >= plant.span[0]],
        set_aside=listings.set_aside_table(set_aside(plant.snapshot, Slice(first=plant.first))),
        notes=day_notes(plant.snapshot, plant.first, plant.last),
        unscored=sum(total.unscored for total in totals.values()) if page.config.source.columns.score else 0,
        latest_report=latest_report,
    )


def _remark(plant: PlantView, line: LineView) -> str:
    """Explains a state that the figures of the whole window, beside it, would seem to contradict."""
    if line.last_day < plant.last:
        return f"last ran {formats.short_day(line.last_day)}"
    settled = line.facts.settled
    if line.state is LineState.FINE and settled and plant.window.totals[line.name].recall_low < line.facts.mark:
        return f"settled shifts: {figure_words.with_interval(settled, 'recall')}"
    return ""


def _grid(plant: PlantView, rows: int) -> Grid:
    """The most urgent lines, over the newest days, as far as they fit in `rows`."""
    names = {line.name: _shift_names(plant, line) for line in plant.lines.values() if line.facts.shifts}
    heights = [height for height in accumulate(map(len, names.values())) if height <= rows]
    width = min(_MONTH, _WEEK * rows // max(heights, default=1))
    days = list(days_between(max(plant.first, plant.last - timedelta(days=width - 1)), plant.last))
    lines = {}
    for line in list(names)[: len(heights)]:
        drops = [alert for alert in plant.snapshot.alerts if alert.line == line and is_drop(alert)]
        shifts = {(shift.day, shift.shift): shift for shift in plant.lines[line].facts.shifts}
        lines[line] = {
            name: [_square(shifts[day, name], drops) if (day, name) in shifts else None for day in days]
            for name in names[line]
        }
    return Grid(days, lines, len(names))


def _shift_names(plant: PlantView, line: LineView) -> list[str]:
    """In the order in which they are worked now, then those that no longer are."""
    now = [shift.name for shift in plant.snapshot.calendar.rota(line.name).shifts(plant.last)]
    worked = {shift.shift for shift in line.facts.shifts}
    return [name for name in now if name in worked] + sorted(worked.difference(now))


def _square(shift: ShiftFigures, drops: Sequence[Alert]) -> Square:
    figures, alerted = shift.figures, any(lies_in(shift, alert) for alert in drops)
    look, blank = _LOOKS.get(figures.status, ("wait", "?"))
    text = f"{figures.fn // 1000}k" if figures.fn >= 1000 else str(figures.fn or blank)
    looks = [look, *["hot"] * alerted, *["soft"] * figures.provisional]
    notes = [figure_words.recall_text(figures), *["provisional"] * figures.provisional]
    notes += ["incomplete"] * (figures.status is RecallStatus.INCOMPLETE)
    return Square(" ".join(looks), text, ", ".join(notes))
