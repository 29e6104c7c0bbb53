"""Says when to run: on the schedule, at once if a night was missed, and again after a failure."""

import logging
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass
from datetime import UTC, datetime, timedelta
from pathlib import Path

from apscheduler.schedulers.base import BaseScheduler
from apscheduler.triggers.base import BaseTrigger

from inspector.config import Config, load_config
from inspector.config.cron import next_time
from inspector.core.errors import ConfigError, InspectorError
from inspector.history.database import open_history
from inspector.history.runs import last_whole_run

log = logging.getLogger(__name__)

FIRST_RETRY = timedelta(minutes=5)
# APScheduler would drop a run that is over a second late, and start one for every night that the machine slept.
_HOWEVER_LATE = {"misfire_grace_time": None, "coalesce": True}


class Cron(BaseTrigger):  # type: ignore[misc]
    """APScheduler's own cron trigger counts weekdays from Monday, and fires twice when the clocks go back."""

    def __init__(self, config: Config) -> None:
        self.expression, self.zone = config.schedule, config.zone

    def get_next_fire_time(self, previous_fire_time: datetime | None, now: datetime) -> datetime:
        return next_time(self.expression, self.zone, previous_fire_time or now)


@dataclass
class Timetable:
    """Puts runs on a scheduler, which must run one job at a time."""

    scheduler: BaseScheduler
    path: Path
    # The last config that could be read.
    config: Config
    # Runs the job once. It returns the exit code, or None if the scheduler is stopping.
    launch: Callable[[Config], int | None]
    clock: Callable[[], datetime] = lambda: datetime.now(UTC)
    _complaint: str = ""

    def start(self) -> None:
        self._follow_schedule()
        self.scheduler.add_job(self._attempt, "date", run_date=self.clock(), **_HOWEVER_LATE)

    def follow_clock(self) -> None:
        """Starts afresh if the clock has gone back, since the next run would otherwise wait for the wrong date."""
        # Asked first: the clock only moves on meanwhile, so a run that has just come due is not taken for a jump.
        waiting = self.scheduler.get_job("cron")
        if waiting.next_run_time > next_time(self.config.schedule, self.config.zone, self.clock()):
            self.scheduler.remove_all_jobs()
            self.start()

    def reread_config(self) -> None:
        before = self.config
        try:
            self.config = load_config(self.path)
        except ConfigError as error:
            if str(error) != self._complaint:
                log.warning("Warning: the next run will fail. %s", error)
            self._complaint = str(error)
            return
        self._complaint = ""
        if (before.schedule, before.timezone) != (self.config.schedule, self.config.timezone):
            self._follow_schedule()

    def _follow_schedule(self) -> None:
        self.scheduler.add_job(self._attempt, Cron(self.config), id="cron", replace_existing=True, **_HOWEVER_LATE)
        log.info("The schedule is '%s' in %s.", self.config.schedule, self.config.timezone)

    def _attempt(self, failures: int = 0) -> None:
        self.reread_config()
        code = self.launch(self.config) if self._is_due() else 0
        if code is None:
            return
        upcoming = next_time(self.config.schedule, self.config.zone, self.clock())
        retry = self.clock() + FIRST_RETRY * 2**failures
        # A wrong config does not mend itself, and repeating a wrong password could lock the account.
        if code not in (0, ConfigError.exit_code) and retry < upcoming:
            self.scheduler.add_job(self._attempt, "date", run_date=retry, args=[failures + 1], **_HOWEVER_LATE)
            upcoming = retry
        log.info("The next run is at %s.", f"{upcoming.astimezone(self.config.zone):%Y-%m-%d %H:%M %Z}")

    def _is_due(self) -> bool:
        """Whether the history lacks the last scheduled run. So a restart misses no night, and none is done twice."""
        now, last = self.clock(), None
        with suppress(InspectorError), open_history(self.config) as history, history.reading() as connection:
            last = last_whole_run(connection, now)
        return last is None or next_time(self.config.schedule, self.config.zone, last) <= now
