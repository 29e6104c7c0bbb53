"""Draws every page of the report folder."""

from collections.abc import Mapping
from dataclasses import dataclass
from datetime import date, datetime, timedelta
from functools import partial
from importlib.metadata import version
from pathlib import Path

from inspector.analysis.shift_scores import StoredOutputs
from inspector.analysis.snapshot import Snapshot
from inspector.config import Config
from inspector.core.alert import Alert
from inspector.core.finding import Watched
from inspector.history.database import History
from inspector.history.nightly_log import note_drawn
from inspector.history.tally_settings import digest_of
from inspector.reports import nightly
from inspector.reports.alert_page import alert_page, has_station_page
from inspector.reports.detail_pages import line_page
from inspector.reports.folder import publishing
from inspector.reports.plant_page import plant_page, stations_page
from inspector.reports.render import Page
from inspector.rules.recall import RecallJudgement
from inspector.text.paths import alert_path, line_path, line_stem, nightly_path
from inspector.views.alert_view import AlertView
from inspector.views.comparisons import ComparedPeriod
from inspector.views.day_view import day_views, days_due
from inspector.views.plant_view import PlantView

# For this long after an alert ends, late truth may still move the figures on its page.
_STILL_MOVING = timedelta(days=14)


@dataclass(frozen=True)
class Drawn:
    dashboard: Path
    # The nightly reports that this run drew.
    nightly: list[date]


def draw_dashboard(history: History, config: Config, now: datetime, recall: Mapping[Watched, RecallJudgement]) -> Drawn:
    """Draws the dashboard, and the nightly reports that are due. On failure the last dashboard stays as it was."""
    archive, root = nightly.archived(config), config.report_folder
    with history.writing() as connection:
        note_drawn(connection, due := days_due(Snapshot(connection, config, now), archive), now)
    with history.reading() as connection, publishing(root) as folder:
        plant = PlantView(snapshot := Snapshot(connection, config, now), recall)

        def page(stem: str, way: str, stamp: str = "", live: bool = True) -> Page:
            return Page(config, snapshot.now, stem, way, partial(folder.write, stamp=stamp), live)

        periods: dict[tuple[str | None, str | None], list[ComparedPeriod]] = {}
        for alert in snapshot.alerts:
            if not folder.keep(alert_path(alert.id), stamp := _stamp(snapshot, alert)):
                view = AlertView.of(plant, alert)
                text = alert_page(snapshot, page(f"alert-{alert.id}", "../", stamp, not alert.resolved), alert, view)
                folder.write(alert_path(alert.id), text, stamp)
                if view and not alert.resolved and alert.lets_defects_through and len(view.periods) == 2:
                    periods[alert.line, alert.station] = view.periods
        outputs = StoredOutputs(snapshot)
        for line in plant.lines.values():
            for one in (line, *line.stations):
                place = one.name, one.station
                own = page(line_stem(*place), "../")
                text = (
                    stations_page(plant, own, one)
                    if one.stations
                    else line_page(plant, own, one, periods.get(place, []), outputs)
                )
                folder.write(line_path(*place), text)

        for day in day_views(plant, due, archive):
            folder.write(nightly_path(day.day), nightly.nightly_page(plant, day), for_good=True)
        archive |= set(due)
        folder.write("archive.html", nightly.archive_page(plant, page("archive", ""), archive))
        folder.write("index.html", plant_page(plant, page("plant", ""), max(archive, default=None)))
    return Drawn(root / "index.html", due)


def _stamp(snapshot: Snapshot, alert: Alert) -> str:
    """What the page of an alert that is long over was drawn from. Empty for a page that is drawn on every run."""
    if not alert.resolved or snapshot.now - alert.resolved < _STILL_MOVING:
        return ""
    links = alert.line in snapshot.lines, has_station_page(snapshot, alert)
    return digest_of([vars(alert), *links, snapshot.config.name, version("inspector")])
