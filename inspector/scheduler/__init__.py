"""The long-lived process behind `inspector schedule`. The timetable says when to run, and the launcher runs."""

import logging
import signal
import time
from datetime import UTC
from pathlib import Path

from apscheduler.executors.pool import ThreadPoolExecutor
from apscheduler.schedulers.background import BackgroundScheduler

from inspector.config import load_config
from inspector.delivery.probe import check_channels
from inspector.history.database import history_url
from inspector.scheduler.launcher import POLL_SECONDS, Launcher
from inspector.scheduler.timetable import Timetable

log = logging.getLogger(__name__)

_REREAD_SECONDS = 30


def serve(path: Path) -> None:
    """Runs the job on its schedule, until SIGTERM or Ctrl+C."""
    launcher = Launcher(path.absolute())

    def stop(*_: object) -> None:
        launcher.stopping = True

    for number in (signal.SIGTERM, signal.SIGINT):
        signal.signal(number, stop)

    # Mistakes are pointed out now, while somebody is watching. One bad channel leaves the others worth running for.
    config = load_config(path)
    history_url(config)
    for problem in filter(None, check_channels(config).values()):
        log.warning("Warning: %s", problem)

    scheduler = BackgroundScheduler(executors={"default": ThreadPoolExecutor(1)}, timezone=UTC, logger=_quiet_log())
    timetable = Timetable(scheduler, launcher.path, config, launcher)
    timetable.start()
    scheduler.start()
    while not launcher.stopping:
        # The scheduler's timer stands still while the machine sleeps, and knows nothing of a corrected clock.
        scheduler.wakeup()
        timetable.reread_config()
        timetable.follow_clock()
        _rest(launcher)
    scheduler.shutdown(wait=False)
    log.info("Stopping.")


def _rest(launcher: Launcher) -> None:
    until = time.monotonic() + _REREAD_SECONDS
    while not launcher.stopping and time.monotonic() < until:
        time.sleep(POLL_SECONDS)


def _quiet_log() -> logging.Logger:
    quiet = log.getChild("apscheduler")
    quiet.setLevel(logging.WARNING)
    return quiet
