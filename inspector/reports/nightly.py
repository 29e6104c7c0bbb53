"""The nightly report: one printable file for each production day, drawn once."""

import re
from collections.abc import Iterator, Sequence
from datetime import date, datetime, timedelta
from itertools import groupby

from inspector.analysis.snapshot import Slice, Snapshot
from inspector.analysis.study import EACH_SHIFT, Row, Study, rows_of
from inspector.config import Config
from inspector.core.alert import Alert, Resolution
from inspector.history.log import load_state
from inspector.history.nightly_log import alerts_logged_after, drawn_at, oldest_day_confirmed_after
from inspector.reports import columns, listings, truth
from inspector.reports.render import Page
from inspector.reports.settings import settings_in_force
from inspector.reports.standing import headline
from inspector.reports.tables import Table
from inspector.shifts import ONE_DAY, days_between
from inspector.text import formats
from inspector.text.paths import NIGHTLY_FOLDER
from inspector.views.plant_view import MOST_ALERTS, PlantView, day_notes

_FILE = re.compile(r"(\d{4}-\d\d-\d\d)\.html")
_MOST_ESCAPES = 60
_MOST_SHIFTS = 240
_MOST_LINES = 80
_MOST_MONTHS = 120
_MOST_ARCHIVED_ALERTS = 200


def archived(config: Config) -> set[date]:
    found = set()
    for path in (config.report_folder / NIGHTLY_FOLDER).glob("*.html"):
        try:
            found |= {date.fromisoformat(match[1])} if (match := _FILE.fullmatch(path.name)) else set()
        except ValueError:
            continue
    return found


def last_ended_day(snapshot: Snapshot, moment: datetime) -> date:
    return snapshot.calendar.plant.day_of(moment) - ONE_DAY


def days_due(snapshot: Snapshot, drawn: set[date]) -> list[date]:
    first_run = load_state(snapshot.connection, "first_run")
    last = last_ended_day(snapshot, snapshot.now)
    first = last_ended_day(snapshot, datetime.fromisoformat(first_run)) if first_run else last
    return [day for day in days_between(min(first, last), last) if day not in drawn]


def nightly_reports(window: PlantView, days: Sequence[date]) -> Iterator[tuple[date, str]]:
    snapshot = window.snapshot
    for _, run in groupby(days, lambda day: day.toordinal() // 32):
        some = list(run)
        study = _study(window, some[0], some[-1])
        shifts, totals = study.counts(*EACH_SHIFT), study.counts()
        for day in some:
            page = Page(snapshot.config, snapshot.now, f"nightly-{day}")
            own = sorted(shifts[str(day)], key=lambda row: formats.in_counting_order(row["line"]))
            yield day, _report(window, page, day, own, next(iter(totals[str(day)]), None), day - ONE_DAY in days)


def _study(window: PlantView, first: date, last: date) -> Study:
    """With each day as a subject."""
    if window.first <= first:
        selection = window.details.study.selection
        selection = selection.where(selection.tallies["day"].between(str(first), str(last)))
    else:
        selection = window.snapshot.select(Slice(first=first, last=last))
    return Study.of(
        selection, selection.tallies["day"].astype("category").cat.rename_categories(lambda day: str(day.date()))
    )


def _report(window: PlantView, page: Page, day: date, shifts: list[Row], total: Row | None, follows: bool) -> str:
    """`follows` says that this run has drawn the day before too."""
    snapshot = window.snapshot
    previous = (
        drawn_at(snapshot.connection, day - ONE_DAY, snapshot.calendar.plant.day_start(day))
        if follows or day - ONE_DAY in archived(snapshot.config)
        else None
    )
    latest = day == last_ended_day(snapshot, snapshot.now)
    open_then, ended = _alerts(window, day, latest, None if follows else previous)
    escapes = _escapes(snapshot, day, None if follows else previous)
    shown = [columns.text("Line", "line"), columns.text("Shift", "shift"), columns.UNITS, *columns.OUTCOME]
    shown.append(columns.UNSETTLED)
    fields = ("line", "day", "shift", *columns.COUNT_FIELDS)
    aside = [row for row in listings.set_aside_rows(snapshot, day, day) if row["day"] == row["day"]]
    alerts = formats.count(len(open_then), "open alert") if open_then else "No open alerts"
    confirmed = formats.count(len(escapes), "escape") if escapes else "No escapes"
    standings = list(window.standings.values())
    return page.render(
        "nightly.html",
        day=day,
        headline=headline(standings, open_then) if latest else alerts,
        summary=f"{alerts}. {confirmed} confirmed." if latest and open_then else f"{confirmed} confirmed.",
        latest=latest,
        first=previous is None,
        alerts=open_then[:MOST_ALERTS],
        more_alerts=open_then[MOST_ALERTS:],
        ended=ended[:MOST_ALERTS],
        escapes=listings.escape_table(escapes, True, _MOST_ESCAPES),
        total=total,
        shifts=Table("Shifts", "shifts", shown, shifts, fields, _MOST_SHIFTS),
        window=window,
        standings=standings if latest else [],
        most_lines=_MOST_LINES,
        set_aside=listings.set_aside_table(aside),
        coverage=truth.coverage_notes(total, bool(snapshot.config.source.columns.score)) if total else [],
        notes=day_notes(window.days, day, day),
        settings=settings_in_force(snapshot.config, day),
    )


def _escapes(snapshot: Snapshot, day: date, previous: datetime | None) -> list[Row]:
    """The day's own, and those of earlier days that came to light after the last report. So each is in one report."""
    oldest = previous and oldest_day_confirmed_after(snapshot.connection, previous)
    found = snapshot.escapes(Slice(first=min(oldest or day, day), last=day))
    if previous:
        found = found[(found["day"] == str(day)) | (found["confirmed_at"] > previous)]
    return rows_of(found)


def _alerts(window: PlantView, day: date, latest: bool, previous: datetime | None) -> tuple[list[Alert], list[Alert]]:
    """Those open at the end of the day, and those that ended since the last report."""
    rota = window.snapshot.calendar.plant
    start, end = (
        rota.day_start(day),
        window.snapshot.now + timedelta(seconds=1) if latest else rota.day_start(day + ONE_DAY),
    )
    known = [alert for alert in window.alerts if alert.detected < end and alert.resolution is not Resolution.WITHDRAWN]
    open_then = window.unresolved if latest else [one for one in known if not one.resolved or one.resolved >= end]
    # Late truth can date a recovery before the last report, which could not yet know of it.
    news = alerts_logged_after(window.snapshot.connection, previous) if previous else set()
    over = [(alert, alert.resolved) for alert in window.alerts if alert.resolved and alert.resolved < end]
    return open_then, [alert for alert, resolved in over if alert.id in news or resolved >= start]


def archive_page(window: PlantView, page: Page, days: set[date]) -> str:
    months = [
        (month, [(day, day in days) for day in days_between(month, (month + 31 * ONE_DAY).replace(day=1) - ONE_DAY)])
        for month in sorted({day.replace(day=1) for day in days}, reverse=True)
    ]
    return page.render(
        "archive.html",
        months=months[:_MOST_MONTHS],
        count=len(days),
        alerts=window.alerts[::-1][:_MOST_ARCHIVED_ALERTS],
    )
