"""What surrounds the job, so that it can run unattended: the lock, the log of runs, and word of how it went."""

import logging
import threading
import time
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress
from dataclasses import dataclass, field
from datetime import datetime, timedelta
from typing import Any

from inspector.config import Config
from inspector.core.errors import InspectorError, first_line
from inspector.core.secrets import redact
from inspector.delivery.deliver import Delivery
from inspector.delivery.heartbeat import beat
from inspector.delivery.outages import PAGES, RUN
from inspector.delivery.premature import withdraw_premature_reports
from inspector.history import clock, runs
from inspector.history.database import History, open_history
from inspector.history.lock import RunInProgress, run_lock
from inspector.text.formats import duration, moment

log = logging.getLogger(__name__)

LONGEST_RUN = timedelta(hours=12)
# How long alerts wait for the pages that they link to. A file share can hang for good.
LONGEST_WAIT = timedelta(minutes=10)


@dataclass
class Run:
    history: History
    config: Config
    now: datetime
    delivery: Delivery
    # For each part of the job that has been tried: why it failed, or None.
    health: dict[str, str | None] = field(default_factory=dict)
    # For the log of runs.
    facts: dict[str, Any] = field(default_factory=dict)
    _id: int | None = None
    _started: float = field(default_factory=time.monotonic)

    @property
    def problems(self) -> list[str]:
        return list(dict.fromkeys([*filter(None, self.health.values()), *map(redact, self.delivery.problems)]))

    def begin(self) -> None:
        with self.history.writing() as connection:
            cut_off = runs.close_cut_off_runs(connection)
            clock.mend_clock_behind(connection)
            ahead = clock.mend_clock_jump(connection, self.now)
            run_id = runs.start_run(connection, self.now)
        self._id = run_id
        if ahead:
            log.warning(
                "Warning: an earlier run had its clock ahead, at %s. Its times were put right, and its nightly "
                "reports are drawn again as their days end.",
                moment(ahead.astimezone(self.config.zone)),
            )
        if cut_off:
            log.warning("The last run was cut off. This one makes it good.")
            # Whatever killed it may kill this one too, so the channels hear now. Once may be only a restart.
            cause = f"The last {cut_off} runs were killed before their end. The machine may be short of memory."
            self.delivery.send_ahead({RUN: cause} if cut_off > 1 else {})

    @contextmanager
    def surviving(self, part: str) -> Iterator[None]:
        """Runs a part of the job so that alerts still go out if it fails or hangs."""
        impatience = threading.Timer(LONGEST_WAIT.total_seconds(), self.delivery.send_waiting)
        impatience.start()
        try:
            if part == PAGES:
                # Here and not at the start of the run, since it is the report folder that may fail or hang.
                withdraw_premature_reports(self.history, self.config)
            yield
            self.health[part] = None
        except Exception as error:
            if not isinstance(error, InspectorError):
                log.exception("This is a fault in Inspector. Please report it with the lines below.")
            self.health[part] = _cause(error)
        finally:
            impatience.cancel()
            impatience.join()

    def end(self, failure: str | None) -> None:
        self.health[RUN] = failure
        self.delivery.send_all(self.health)
        if self.config.heartbeat and not self.problems and (problem := beat(self.config.heartbeat)):
            self.delivery.problems.append(problem)
        if self._id is None:
            return
        status = runs.RunStatus.FAILED if self.problems else runs.RunStatus.OK
        self.facts |= {
            "seconds": round(time.monotonic() - self._started, 3),
            "sent": self.delivery.sent,
            "error": "\n".join(self.problems) or None,
        }
        try:
            with self.history.writing() as connection:
                runs.end_run(connection, self._id, status, **self.facts)
        except InspectorError as error:
            self.delivery.problems.append(str(error))


@contextmanager
def supervised_run(config: Config, now: datetime) -> Iterator[Run]:
    """Holds the run lock. However the block ends, the channels get what they are owed and the run is logged."""
    with _sole_use_of_history(config, now) as history:
        run = Run(history, config, now, Delivery(history, config, now))
        try:
            run.begin()
            yield run
        except Exception as error:
            run.end(cause := _cause(error))
            _log_all([problem for problem in run.problems if problem != cause])
            raise
        run.end(None)


def report_failure(config: Config, now: datetime, error: InspectorError) -> None:
    """Logs and tells the failure of a run that could not do so itself."""
    with suppress(InspectorError), supervised_run(config, now):
        raise error


def longest_run(config: Config) -> timedelta:
    """The time after which a run counts as stuck."""
    return max(LONGEST_RUN, 2 * config.source.timeout)


@contextmanager
def _sole_use_of_history(config: Config, now: datetime) -> Iterator[History]:
    with ExitStack() as held:
        try:
            history = held.enter_context(open_history(config, create=True))
            try:
                held.enter_context(run_lock(history))
            except RunInProgress:
                _refuse_stuck_run(history, config, now)
                raise
        except RunInProgress:
            # The other run speaks for both.
            raise
        except Exception as error:
            delivery = Delivery(None, config, now)
            delivery.send_all({RUN: _cause(error)})
            _log_all(delivery.problems)
            raise
        yield history


def _refuse_stuck_run(history: History, config: Config, now: datetime) -> None:
    """Raises if the lock's holder is stuck. Under cron it would otherwise keep every later run out in silence."""
    with history.reading() as connection:
        other = runs.run_at_work(connection)
    if other and now - other.started_at > longest_run(config):
        raise InspectorError(
            f"Another run has been at work on this history for {duration(now - other.started_at)}, on {other.host}. "
            "It is probably stuck, as on a file share that hangs. End its process: that loses nothing."
        ) from None


def _cause(error: Exception) -> str:
    if isinstance(error, InspectorError):
        return redact(str(error))
    return redact(f"A fault in Inspector ({type(error).__name__}: {first_line(error)}). Its output has the details.")


def _log_all(problems: list[str]) -> None:
    for problem in problems:
        log.error("Error: %s", problem)
