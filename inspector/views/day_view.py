"""One production day: its figures, and the alerts and escapes that are news since the report of the day before."""

from collections.abc import Collection, Iterator, Sequence
from dataclasses import dataclass
from datetime import date, datetime, timedelta
from itertools import groupby

import pandas as pd

from inspector.analysis.blind_parts import BlindPart, blind_parts
from inspector.analysis.keyed_figures import ShiftFigures
from inspector.analysis.snapshot import Escape, Slice, Snapshot, escapes_in
from inspector.analysis.subject_tallies import SubjectTallies
from inspector.core.alert import Alert, Resolution
from inspector.core.figures import Figures
from inspector.shifts import ONE_DAY, days_between
from inspector.text.formats import in_counting_order
from inspector.views.plant_view import PlantView

_DAYS_AT_ONCE = 32


@dataclass(frozen=True)
class DayView:
    day: date
    # Whether no later day has ended, and whether the day before has no report.
    is_latest: bool
    is_first: bool
    total: Figures | None
    blind: Sequence[BlindPart]
    shifts: Sequence[ShiftFigures]
    # The day's own, and those of earlier days that came to light after the last report. So each is in one report.
    escapes: Sequence[Escape]
    # Those open at the end of the day, and those that ended since the last report.
    open_alerts: Sequence[Alert]
    ended_alerts: Sequence[Alert]


def days_due(snapshot: Snapshot, drawn: Collection[date]) -> list[date]:
    """The days that have ended since the first run, and have no report."""
    first, last = (_last_ended_day(snapshot, at) for at in (snapshot.first_run or snapshot.now, snapshot.now))
    return [day for day in days_between(min(first, last), last) if day not in drawn]


def day_views(plant: PlantView, days: Sequence[date], drawn: Collection[date]) -> Iterator[DayView]:
    """A view of each of `days`. `drawn` are the days that earlier runs reported on."""
    snapshot = plant.snapshot
    for _, run in groupby(days, lambda day: day.toordinal() // _DAYS_AT_ONCE):
        some = list(run)
        subjects = _by_day(plant, some[0], some[-1])
        shifts, totals = subjects.shifts(), subjects.totals()
        for day in some:
            previous = snapshot.report_drawn_at(day - ONE_DAY) if day - ONE_DAY in drawn else None
            oldest, changed = snapshot.news_since(previous) if previous else (None, set())
            escapes = snapshot.escapes(Slice(first=min(oldest or day, day), last=day))
            if previous:
                escapes = escapes[(escapes["day"] == str(day)) | (escapes["confirmed_at"] > previous)]
            latest, first = day == _last_ended_day(snapshot, snapshot.now), not (previous or day - ONE_DAY in days)
            own = sorted(shifts[str(day)], key=lambda one: list(map(in_counting_order, (one.line, one.station))))
            alerts = _alerts(plant, day, latest, changed)
            blind = blind_parts(snapshot, subjects.tallies[subjects.tallies["day"] == pd.Timestamp(day)])
            yield DayView(day, latest, first, totals.get(str(day)), blind, own, escapes_in(escapes), *alerts)


def _last_ended_day(snapshot: Snapshot, moment: datetime) -> date:
    return snapshot.calendar.plant.day_of(moment) - ONE_DAY


def _by_day(plant: PlantView, first: date, last: date) -> SubjectTallies:
    if plant.first <= first:
        selection = plant.window.selection
        selection = selection.where(selection.tallies["day"].between(str(first), str(last)))
    else:
        selection = plant.snapshot.select(Slice(first=first, last=last))
    days = selection.tallies["day"].astype("category")
    return SubjectTallies.of(selection, days.cat.rename_categories(lambda day: str(day.date())))


def _alerts(plant: PlantView, day: date, latest: bool, changed: Collection[int]) -> tuple[list[Alert], list[Alert]]:
    alerts, rota = plant.snapshot.alerts, plant.snapshot.calendar.plant
    start = rota.day_start(day)
    end = plant.snapshot.now + timedelta(seconds=1) if latest else rota.day_start(day + ONE_DAY)
    known = [alert for alert in alerts if alert.detected < end and alert.resolution is not Resolution.WITHDRAWN]
    open_then = plant.unresolved if latest else [one for one in known if not one.resolved or one.resolved >= end]
    # Late truth can date a recovery before the last report, which could not yet know of it.
    over = [(alert, alert.resolved) for alert in alerts if alert.resolved and alert.resolved < end]
    return open_then, [alert for alert, resolved in over if alert.id in changed or resolved >= start]
