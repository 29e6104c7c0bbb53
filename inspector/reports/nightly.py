"""The nightly report: one printable file for each production day, drawn once."""

from contextlib import suppress
from datetime import date

from inspector.analysis.keyed_figures import ShiftFigures
from inspector.analysis.snapshot import Slice
from inspector.config import Config
from inspector.reports import columns
from inspector.reports.listings import SHIFT, escape_table, place_columns, place_fields, set_aside_table
from inspector.reports.plant_words import day_notes, headline
from inspector.reports.render import Page
from inspector.reports.settings import settings_in_force
from inspector.reports.tables import Column, Table
from inspector.reports.truth import coverage_notes
from inspector.shifts import ONE_DAY, days_between
from inspector.text import formats
from inspector.text.paths import NIGHTLY_FOLDER
from inspector.views.day_view import DayView
from inspector.views.line_state import LineState
from inspector.views.plant_view import PlantView
from inspector.views.summaries import set_aside


def archived(config: Config) -> set[date]:
    """The days that have a nightly report."""
    found = set()
    for path in (config.report_folder / NIGHTLY_FOLDER).glob("????-??-??.html"):
        with suppress(ValueError):
            found.add(date.fromisoformat(path.stem))
    return found


def nightly_page(plant: PlantView, view: DayView) -> str:
    snapshot, config, day = plant.snapshot, plant.snapshot.config, view.day
    shown: list[Column[ShiftFigures]] = [*place_columns(view.shifts, with_line=True), SHIFT]
    shown += [columns.units(view.shifts), *columns.OUTCOME, columns.UNSETTLED]
    fields = (*place_fields(view.shifts), "day", "shift", *columns.COUNT_FIELDS, *columns.fields_in_use(view.shifts))
    alerts = formats.count(len(view.open_alerts), "open alert") if view.open_alerts else "No open alerts"
    confirmed = formats.count(len(view.escapes), "escape") if view.escapes else "No escapes"
    # A defect that two stations passed is in the list twice.
    confirmed += " confirmed" + ", counted at each station" * (len({one.station for one in view.escapes}) > 1)
    lines = list(plant.lines.values()) if view.is_latest else []
    return Page(config, snapshot.now, f"nightly-{day}").render(
        "nightly.html",
        plant=plant,
        view=view,
        headline=headline(lines, view.open_alerts) if view.is_latest else alerts,
        summary=f"{alerts}. {confirmed}." if view.is_latest and view.open_alerts else f"{confirmed}.",
        escapes=escape_table(view.escapes, with_line=True),
        shifts=Table("Shifts", "shifts", shown, view.shifts, fields),
        lines=[part for line in lines for part in line.parts if part.state is not LineState.NOT_JUDGED],
        set_aside=set_aside_table(set_aside(snapshot, Slice(first=day, last=day), undated=False)),
        coverage=coverage_notes(view.total, bool(config.source.columns.score), view.blind) if view.total else [],
        notes=day_notes(snapshot, day, day),
        settings=settings_in_force(config, day),
    )


def archive_page(plant: PlantView, page: Page, days: set[date]) -> str:
    months = [
        (month, [(day, day in days) for day in days_between(month, (month + 31 * ONE_DAY).replace(day=1) - ONE_DAY)])
        for month in sorted({day.replace(day=1) for day in days}, reverse=True)
    ]
    return page.render("archive.html", months=months, count=len(days), alerts=plant.snapshot.alerts[::-1])
