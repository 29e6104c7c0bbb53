"""The nightly job: source, tallies, history, alerts, reports."""

import logging
from dataclasses import dataclass
from datetime import datetime
from pathlib import Path

from inspector.alerts.update import update_alerts
from inspector.analysis.shift_metrics import refresh_shift_metrics
from inspector.analysis.snapshot import Snapshot
from inspector.config import Config
from inspector.core.alert import Alert
from inspector.delivery.outages import PAGES
from inspector.delivery.outbox import queue_notices
from inspector.delivery.probe import unknown_lines
from inspector.history.alerts import load_alerts
from inspector.history.results import stored_bytes
from inspector.intake.ingest import Intake, ReadOptions, update_history
from inspector.intake.pull import Progress
from inspector.intake.zoned_times import correct_stored_times
from inspector.source.reader import reader_for
from inspector.supervision import supervised_run

log = logging.getLogger(__name__)


@dataclass(frozen=True)
class JobResult:
    intake: Intake
    unresolved: list[Alert]
    dashboard: Path | None
    # The number of notices that each channel took.
    sent: dict[str, int]
    problems: list[str]
    # With `truth_from`: the size of the stored results, and of the index of serials.
    result_bytes: tuple[int, int] | None = None


def run_job(
    config: Config,
    now: datetime,
    scope: ReadOptions = ReadOptions(),
    report: bool = True,
    progress: Progress = lambda _: None,
) -> JobResult:
    """Runs the job once. Raises if the lines could not be judged; later failures are the result's `problems`."""
    dashboard = None
    with supervised_run(config, now) as run:
        history = run.history
        correct_stored_times(history, config)
        intake = update_history(history, reader_for(config), config, now, scope, progress)
        run.facts |= {"rows": intake.rows, "units": intake.units, "days_read": intake.days_read}
        run.facts |= {"days_changed": len(intake.changed_days), "set_aside": intake.set_aside}

        progress("Judging the lines")
        with history.writing() as connection:
            judgement, changes = update_alerts(connection, snapshot := Snapshot(connection, config, now))
            snapshot.weighing.memo.save()
            queue_notices(connection, config, changes, now)
            unresolved = [alert for alert in load_alerts(connection) if not alert.resolved]
            sizes = stored_bytes(connection) if config.source.truth_from else None
            for warning in unknown_lines(config, snapshot.lines):
                log.warning("Warning: %s", warning)
        refresh_shift_metrics(history, config, now)

        if report:
            progress("Drawing the pages")
            with run.surviving(PAGES):
                # matplotlib takes a second to load, which a run without pages is spared.
                from inspector.reports.dashboard import draw_dashboard

                drawn = draw_dashboard(history, config, now, judgement.recall)
                dashboard, run.facts["nightly_reports"] = drawn.dashboard, len(drawn.nightly)
        progress("Telling the channels")
    return JobResult(intake, unresolved, dashboard, run.delivery.sent, run.problems, sizes)
