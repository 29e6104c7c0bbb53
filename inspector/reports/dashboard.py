"""Draws every page of the report folder."""

from collections.abc import Mapping
from dataclasses import dataclass
from datetime import date, datetime, timedelta
from functools import partial
from importlib.metadata import version
from pathlib import Path

from inspector.analysis.snapshot import Snapshot
from inspector.config import Config
from inspector.core.alert import Alert
from inspector.history.database import History
from inspector.history.nightly_log import note_drawn
from inspector.history.tally_settings import digest_of
from inspector.reports import line, nightly, plant
from inspector.reports.alert_page import alert_page
from inspector.reports.curve_charts import Period
from inspector.reports.folder import publishing
from inspector.reports.render import Page
from inspector.rules.recall import RecallJudgement
from inspector.text.paths import alert_path, line_path, line_stem, nightly_path
from inspector.views.alert_view import AlertView
from inspector.views.plant_view import PlantView

# For this long after an alert ends, late truth may still move the figures on its page.
_STILL_MOVING = timedelta(days=14)


@dataclass(frozen=True)
class Drawn:
    dashboard: Path
    # The nightly reports that this run drew.
    nightly: list[date]


def draw_dashboard(history: History, config: Config, now: datetime, recall: Mapping[str, RecallJudgement]) -> Drawn:
    """Draws the dashboard, and the nightly reports that are due. On failure the last dashboard stays as it was."""
    archive, root = nightly.archived(config), config.report_folder
    with history.writing() as connection:
        note_drawn(connection, due := nightly.days_due(Snapshot(connection, config, now), archive), now)
    with history.reading() as connection, publishing(root) as folder:
        window = PlantView(snapshot := Snapshot(connection, config, now), recall)

        def page(stem: str, way: str, stamp: str = "", live: bool = True) -> Page:
            return Page(config, snapshot.now, stem, way, partial(folder.write, stamp=stamp), live)

        periods: dict[str | None, list[Period]] = {}
        for one in window.alerts:
            if not folder.keep(alert_path(one.id), stamp := _stamp(snapshot, one)):
                inquiry = (
                    AlertView(window, one, one.line)
                    if one.line in snapshot.lines and not one.traits.is_about_rows
                    else None
                )
                text = alert_page(window, page(f"alert-{one.id}", "../", stamp, not one.resolved), one, inquiry)
                folder.write(alert_path(one.id), text, stamp)
                if inquiry and not one.resolved and one.lets_defects_through and len(inquiry.periods) == 2:
                    periods[one.line] = inquiry.periods
        for name, standing in window.standings.items():
            text = line.line_page(window, page(line_stem(name), "../"), standing, periods.get(name, []))
            folder.write(line_path(name), text)

        for day, text in nightly.nightly_reports(window, due):
            folder.write(nightly_path(day), text, for_good=True)
        archive |= set(due)
        folder.write("archive.html", nightly.archive_page(window, page("archive", ""), archive))
        folder.write("index.html", plant.plant_page(window, page("plant", ""), max(archive, default=None)))
    return Drawn(root / "index.html", due)


def _stamp(snapshot: Snapshot, one: Alert) -> str:
    """What the page of an alert that is long over was drawn from. Empty for a page that is drawn on every run."""
    if not one.resolved or snapshot.now - one.resolved < _STILL_MOVING:
        return ""
    return digest_of([vars(one), one.line in snapshot.lines, snapshot.config.name, version("inspector")])
