"""The plant page, and that of a line with stations: which line or station needs me?"""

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
from inspector.reports.plant_words import day_notes, headline, missing_truth
from inspector.reports.render import Page
from inspector.reports.tables import Table, cells
from inspector.shifts import days_between
from inspector.text import figure_words, formats
from inspector.views.line_state import LineState
from inspector.views.line_view import LineView
from inspector.views.plant_view import PlantView, is_drop, lies_in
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
    station: str
    state: LineState


class Square(NamedTuple):
    """One shift in the grid."""

    look: str
    text: str
    title: str


@dataclass(frozen=True)
class Grid:
    days: list[date]
    # For each line or station, and each name of a shift: one square a day, or None where it did not run.
    lines: list[tuple[LineView, dict[str, list[Square | None]]]]
    # Those that ran, shown or not.
    line_count: int


def plant_page(plant: PlantView, page: Page, latest_report: date | None) -> str:
    lines = list(plant.lines.values())
    return page.render(
        "plant.html",
        headline=headline(lines, plant.unresolved),
        tally=Counter(one.state for one in lines),
        lines=lines,
        resolved=[alert for alert in plant.snapshot.alerts[::-1] if alert.resolved and alert.resolved >= plant.span[0]],
        latest_report=latest_report,
        **_overview(plant, page, "Lines", [one for line in lines for one in (line, *line.stations)], None),
    )


def stations_page(plant: PlantView, page: Page, line: LineView) -> str:
    """The page of a line with stations, which leads to each."""
    return page.render(
        "stations.html",
        line=line,
        resolved=[alert for alert in plant.alerts_about(line.name, None)[::-1] if alert.resolved],
        **_overview(plant, page, "Stations", line.stations, line.name),
    )


def _overview(
    plant: PlantView, page: Page, title: str, listed: Sequence[LineView], line: str | None
) -> dict[str, object]:
    """What `overview.html` shows. `listed` are its rows: lines, each followed by its stations, or those of `line`."""
    parts, totals, pooled = [one for one in listed if not one.stations], plant.window.totals, plant.window.pooled
    rows = {
        one.subject: LineFigures(totals[one.subject], *one.watched, one.state) for one in parts if one.subject in totals
    }
    recalls = [run.figures.recall for one in parts for run in pooled[one.subject] if not isnan(run.figures.recall)]
    lowest = max(0, floor(10 * min([0.8, *recalls, *(one.facts.mark for one in parts)]) - 0.2) / 10)
    figures, has_stations = list(rows.values()), any(one.station for one in parts)
    fields = ("line", *["station"] * has_stations, "state", *columns.COUNT_FIELDS, *columns.fields_in_use(figures))
    retests, shared, unscored = (
        sum(getattr(row.figures, name) for row in figures) for name in ("retest_escapes", "shared_escapes", "unscored")
    )
    notes = day_notes(plant.snapshot, plant.first, plant.last) + figure_words.escape_notes(retests, shared)
    if unscored and page.config.source.columns.score:
        notes.append(figure_words.unscored(unscored, "inspection" if has_stations else "unit"))
    return {
        "plant": plant,
        "listed": listed,
        "has_stations": has_stations,
        "remark": partial(_remark, plant),
        "trends": {
            one.subject: timelines.trend(pooled[one.subject], plant.span, lowest, one.facts.target)
            for one in page.first(parts)
        },
        "cells": {subject: cells(columns.OUTCOME, row) for subject, row in rows.items()},
        "lowest": lowest,
        "table": Table(title, title.lower(), columns.OUTCOME, figures, fields),
        "grid_within": partial(_grid, plant, parts),
        "set_aside": listings.set_aside_table(set_aside(plant.snapshot, Slice(line, first=plant.first))),
        "notes": notes,
    }


def _remark(plant: PlantView, line: LineView) -> str:
    """Explains a state that the figures of the whole window, beside it, would seem to contradict."""
    if line.last_day < plant.last:
        return f"last ran {formats.short_day(line.last_day)}"
    if line.stations:
        return ""
    if line.station is not None and line.facts.alerts and not any(alert.station for alert in line.facts.alerts):
        return "on the whole line"
    settled = line.facts.settled
    if line.state is LineState.FINE and settled and plant.window.totals[line.subject].recall_low < line.facts.mark:
        return f"settled shifts: {figure_words.with_interval(settled, 'recall')}"
    return missing_truth(line)


def _grid(plant: PlantView, parts: Sequence[LineView], rows: int) -> Grid:
    """The most urgent lines and stations, over the newest days, as far as they fit in `rows`."""
    ran = [(line, _shift_names(plant, line)) for line in parts if line.facts.shifts]
    heights = [height for height in accumulate(len(names) for _, names in ran) if height <= rows]
    width = min(_MONTH, _WEEK * rows // max(heights, default=1))
    days = list(days_between(max(plant.first, plant.last - timedelta(days=width - 1)), plant.last))
    lines = []
    for line, names in ran[: len(heights)]:
        drops = list(filter(is_drop, plant.alerts_about(line.name, line.station)))
        squares = {
            (shift.day, shift.shift): _square(shift, drops) for shift in line.facts.shifts if shift.day >= days[0]
        }
        lines.append((line, {name: [squares.get((day, name)) for day in days] for name in names}))
    return Grid(days, lines, len(ran))


def _shift_names(plant: PlantView, line: LineView) -> list[str]:
    """In the order in which they are worked now, then those that no longer are."""
    now = [shift.name for shift in plant.snapshot.calendar.rota(line.name).shifts(plant.last)]
    worked = {shift.shift for shift in line.facts.shifts}
    return [name for name in now if name in worked] + sorted(worked.difference(now))


def _square(shift: ShiftFigures, drops: Sequence[Alert]) -> Square:
    figures, alerted = shift.figures, any(lies_in(shift, alert) for alert in drops)
    look, blank = _LOOKS.get(figures.status, ("wait", "?"))
    found = figures.known_escapes
    text = f"{found // 1000}k" if found >= 1000 else str(found or blank)
    looks = [look, *["hot"] * alerted, *["soft"] * figures.provisional]
    notes = [figure_words.recall_text(figures), *["provisional"] * figures.provisional]
    notes += ["incomplete"] * (figures.status is RecallStatus.INCOMPLETE)
    return Square(" ".join(looks), text, ", ".join(notes))
