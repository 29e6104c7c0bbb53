"""The alert page: the evidence, the likely cause, and what to contain."""

from collections.abc import Iterator
from datetime import datetime
from typing import NamedTuple

from inspector.analysis.keyed_figures import GroupFigures
from inspector.analysis.snapshot import Slice, Snapshot
from inspector.core.alert import Alert
from inspector.metrics.cutoffs import Cutoffs
from inspector.reports import columns, curve_charts, listings
from inspector.reports.cutoff_advice import cause_section
from inspector.reports.render import Page
from inspector.reports.side_by_side import side_by_side
from inspector.reports.tables import Cell, Column, Section, Table
from inspector.reports.timelines import over_time
from inspector.text import formats
from inspector.text.figure_words import escape_notes, line_or_station
from inspector.text.formats import percent
from inspector.views.alert_view import AlertView
from inspector.views.comparisons import PeriodKind
from inspector.views.containment import Containment, SuspectPlace
from inspector.views.onset_changes import OnsetChanges
from inspector.views.summaries import set_aside

_PLANT_EVENTS = {
    "settings": "The source settings were changed",
    "targets": "Targets or truth settings were changed",
    "rebuild": "The history was rebuilt",
}


class _LogRow(NamedTuple):
    at: datetime
    what: str
    who: str
    note: str


def alert_page(snapshot: Snapshot, page: Page, alert: Alert, view: AlertView | None) -> str:
    aside = set_aside(snapshot, Slice()) if alert.traits.is_about_rows and not alert.resolved else []
    return page.render(
        "alert.html",
        alert=alert,
        has_line=alert.line in snapshot.lines,
        has_station=has_station_page(snapshot, alert),
        predates_stations=view and view.predates_stations,
        findings=_findings(page, view) if view else None,
        contain=_containment(snapshot, page, alert) if view and alert.lets_defects_through else None,
        set_aside=listings.set_aside_table([one for one in aside if one.reason == alert.topic]),
        log=_log(snapshot, alert),
    )


def has_station_page(snapshot: Snapshot, alert: Alert) -> bool:
    return bool(alert.station) and (alert.line, alert.station) in snapshot.watched


def _findings(page: Page, view: AlertView) -> dict[str, object]:
    periods, alert, timeline = view.periods, view.alert, view.timeline()
    rows = [GroupFigures(one.figures, curve_charts.PERIOD_NAMES[one.kind]) for one in periods[::-1]]
    shown: list[Column[GroupFigures]] = [
        columns.text("Period", lambda row: row.name),
        columns.units(rows),
        Column(
            "Rejected", lambda row: Cell(percent(row.figures.reject_rate), f"{row.figures.rejected:,}"), "of units", "r"
        ),
        *columns.OUTCOME,
        *[columns.AUC] * any(period.curve for period in periods),
    ]
    since = next((one.figures for one in periods if one.kind is PeriodKind.SINCE_ONSET), None)
    in_use = [view.regime.cutoffs.in_use] if view.regime and isinstance(view.regime.cutoffs, Cutoffs) else []
    plots, who, scale = [], line_or_station(alert.station), page.config.scale_for(alert.station)
    if alert.traits.has_level:
        plots = [curve_charts.roc(periods, who), curve_charts.scores_by_class(periods, in_use, scale)]
    fields: list[str | tuple[str, str]] = [("period", "name"), *columns.COUNT_FIELDS, *columns.AUC_FIELDS]
    fields += columns.fields_in_use(rows)
    return {
        "scope": curve_charts.scope_name(view.scope),
        "pools_stations": view.pools_stations,
        "notes": escape_notes(since.retest_escapes, since.shared_escapes, " since the onset") if since else [],
        "timelines": over_time(timeline, page.config.zone, alert.traits.shows_in_rejects) if timeline else [],
        "table": Table("Before and since", "evidence", shown, rows, fields),
        "cause": cause_section(view) if alert.lets_defects_through else None,
        "curves": [plot for plot in plots if plot],
        "changes": list(_changes(page, view.changes(), who)),
        "concentrations": list(map(side_by_side, view.concentrations())) if alert.lets_defects_through else [],
    }


def _changes(page: Page, changes: OnsetChanges, who: str) -> Iterator[str]:
    for at, model in changes.models:
        yield f"Model {formats.name(model)} went in on {page.local(at)}."
    for event in changes.events:
        if event.what in _PLANT_EVENTS:
            yield f"{_PLANT_EVENTS[event.what]} by {event.who} on {page.local(event.at)}."
    if changes.stop:
        yield f"The {who} had stood still for {formats.duration(changes.stop)}."
    for key, value, share, highest in changes.mix:
        was = f"at most {percent(highest)}" if highest > 0 else "none"
        yield f"{formats.capital(key)} {formats.name(value)} made up {percent(share)} of units, against {was} before."
    if changes.audit:
        yield f"The audit went from {percent(changes.audit[0])} to {percent(changes.audit[1])} of passes."


def _containment(snapshot: Snapshot, page: Page, alert: Alert) -> Section:
    containment = Containment.of(snapshot, alert)
    rows, start, end = containment.places(), page.local(containment.start), page.local(containment.end)
    place, places = ("batch", "batches") if page.config.source.columns.batch else ("shift", "shifts")
    shown: list[Column[SuspectPlace]] = [
        columns.text(place.title(), lambda row: row.name),
        Column(
            "Inspected", lambda row: Cell(formats.day_range(row.first, row.last), key=row.first.toordinal()), kind="t"
        ),
        columns.count("Passed units", lambda row: row.passed),
        columns.count("Known escapes", lambda row: row.known_escapes),
    ]
    fields = ((place, "name"), *SuspectPlace._fields[1:])
    passed = formats.count(sum(row.passed for row in rows), "passed unit")
    until = "the fix" if alert.fixed_at else "recovery" if alert.resolved else "the last run"
    return Section(
        f"{places.title()} to contain",
        f"{passed} in {formats.count(len(rows), place, places)}.",
        [f"From the earliest likely onset, {start}, to {until}, {end}, in whole shifts."],
        Table("To contain", "contain", shown, rows, fields, "those with most escapes"),
    )


def _log(snapshot: Snapshot, alert: Alert) -> Table[_LogRow]:
    rows = []
    for event in snapshot.events(alert.id)[::-1]:
        note = (event.after or {}).get("note" if event.what in ("acknowledged", "accepted") else "message")
        rows.append(_LogRow(event.at.astimezone(snapshot.config.zone), event.what, event.who, note or ""))
    shown: list[Column[_LogRow]] = [
        Column("When", lambda row: columns.moment_cell(row.at), kind="t"),
        Column("What", lambda row: formats.capital(row.what), kind="t"),
        columns.text("Who", lambda row: row.who),
        Column("Note", lambda row: row.note, kind="t prose"),
    ]
    return Table("Record", "record", shown, rows, _LogRow._fields, "the newest")
