"""The alert page: the evidence, the likely cause, and what to contain."""

from typing import Any

from inspector.analysis.study import PART, rows_of
from inspector.analysis.suspects import suspect_batches, suspect_window
from inspector.core.alert import Alert
from inspector.history.log import load_events
from inspector.reports import columns, listings
from inspector.reports import curve_charts as curves
from inspector.reports.render import Page
from inspector.reports.tables import Cell, Column, Section, Table
from inspector.text import formats
from inspector.views.alert_view import AlertView
from inspector.views.plant_view import PlantView

_MOST_BATCHES = 200
_MOST_EVENTS = 50


def alert_page(window: PlantView, page: Page, alert: Alert, inquiry: AlertView | None) -> str:
    snapshot = window.snapshot
    aside = listings.set_aside_rows(snapshot, None, None) if alert.traits.is_about_rows and not alert.resolved else []
    return page.render(
        "alert.html",
        alert=alert,
        has_line=alert.line in snapshot.lines,
        findings=_findings(inquiry) if inquiry else None,
        contain=_containment(window, page, alert) if inquiry and alert.lets_defects_through else None,
        set_aside=listings.set_aside_table(row for row in aside if row["reason"] == alert.topic),
        log=_log(window, page, alert),
    )


def _findings(inquiry: AlertView) -> dict[str, Any]:
    periods, scale = inquiry.periods, inquiry.window.snapshot.config.source.scale
    rows = [period.figures | {"period": period.figures[PART]} for period in periods[::-1]]
    rejected = Column(
        "Rejected", lambda row: Cell(formats.percent(row["reject_rate"]), f"{row['rejected']:,}"), "of units", "r"
    )
    shown = [columns.text("Period", "period"), columns.UNITS, rejected, *columns.OUTCOME]
    shown += [columns.AUC] if any(row["curve"] for row in rows) else []
    in_use = [regime.cutoffs.in_use for regime in inquiry.regimes[:1] if regime.cutoffs]
    drop = inquiry.alert.lets_defects_through
    scored = inquiry.alert.traits.has_level
    plots = [curves.roc(periods), curves.scores_by_class(periods, in_use, scale)] if scored else []
    return {
        "scope": inquiry.scope_name,
        "timelines": inquiry.timelines(),
        "table": Table(
            "Before and since", "evidence", shown, rows, ("period", *columns.COUNT_FIELDS, *columns.AUC_FIELDS)
        ),
        "cause": inquiry.cause(),
        "curves": [plot for plot in plots if plot],
        "changes": inquiry.changes(),
        "concentrations": inquiry.concentrations() if drop else [],
    }


def _containment(window: PlantView, page: Page, alert: Alert) -> Section:
    snapshot = window.snapshot
    start, end = suspect_window(snapshot, alert)
    found, batched = suspect_batches(snapshot, alert), snapshot.config.source.columns.batch is not None
    keys = ["batch"] if batched else ["day", "shift"]
    sums = {
        "first": ("day", "min"),
        "last": ("day", "max"),
        "passed": ("passed", "sum"),
        "known_escapes": ("escapes", "sum"),
    }
    rows = [
        row | {end: row[end].date() for end in ("first", "last")}
        for row in rows_of(found.groupby(keys, sort=False).agg(**sums).reset_index())
    ]
    rows.sort(key=lambda row: -row["known_escapes"])
    days = Column(
        "Inspected",
        lambda row: Cell(formats.day_range(row["first"], row["last"]), key=row["first"].toordinal()),
        kind="t",
    )
    shown = [
        columns.text(keys[-1].title(), keys[-1]),
        days,
        columns.count("Passed units", "passed"),
        columns.count("Known escapes", "known_escapes"),
    ]
    fields = (keys[-1], "first", "last", "passed", "known_escapes")
    table = Table("To contain", "contain", shown, rows, fields, _MOST_BATCHES, "those with most escapes")
    where = formats.count(len(rows), *(("batch", "batches") if batched else ("shift", "shifts")))
    until = "the fix" if alert.fixed_at else "recovery" if alert.resolved else "the last run"
    return Section(
        "Batches to contain" if batched else "Shifts to contain",
        f"{formats.count(sum(row['passed'] for row in rows), 'passed unit')} in {where}.",
        [f"From the earliest likely onset, {page.local(start)}, to {until}, {page.local(end)}, in whole shifts."],
        table,
    )


def _log(window: PlantView, page: Page, alert: Alert) -> Table:
    rows = [
        {
            "at": event.at.astimezone(page.config.zone),
            "who": event.who,
            "what": event.what,
            "note": (event.after or {}).get("note" if event.what in ("acknowledged", "accepted") else "message") or "",
        }
        for event in load_events(window.snapshot.connection, alert.id)[::-1]
    ]
    shown = [
        Column("When", lambda row: Cell(formats.moment(row["at"]), key=int(row["at"].timestamp())), kind="t"),
        Column("What", lambda row: formats.capital(row["what"]), kind="t"),
        columns.text("Who", "who"),
        Column("Note", lambda row: row["note"], kind="t prose"),
    ]
    return Table("Record", "record", shown, rows, ("at", "what", "who", "note"), _MOST_EVENTS, "the newest")
