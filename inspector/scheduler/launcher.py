"""Starts each run as a process of its own, and speaks for one that cannot speak for itself.

So nothing builds up over a year: memory, abandoned queries and hung channels all end with the run, and a crash takes
one run and not the schedule.
"""

import logging
import subprocess
import sys
import time
from dataclasses import dataclass
from datetime import UTC, datetime, timedelta
from pathlib import Path

from inspector.config import Config, load_config
from inspector.core.errors import ConfigError, InspectorError
from inspector.supervision import longest_run, report_failure

log = logging.getLogger(__name__)

# Less than the 10 seconds after which Docker kills a container. Cutting a run off loses nothing.
GRACE = timedelta(seconds=5)
POLL_SECONDS = 0.2


@dataclass
class Launcher:
    path: Path
    # A plain flag, because a signal handler must not take locks.
    stopping: bool = False

    def __call__(self, config: Config) -> int | None:
        """The run's exit code, or None if we are stopping. `config` is the last that could be read."""
        if self.stopping:
            return None
        log.info("Run started at %s.", f"{datetime.now(config.zone):%Y-%m-%d %H:%M %Z}")
        try:
            load_config(self.path)
            return self._run(longest_run(config))
        except InspectorError as error:
            log.error("Error: %s", error)
            report_failure(config, datetime.now(UTC), error)
            return error.exit_code

    def _run(self, limit: timedelta) -> int | None:
        # Without -P, a stray inspector.py or pandas.py in the working folder would be imported.
        command = [sys.executable, "-P", "-m", "inspector", "run", "--config", str(self.path)]
        try:
            child = subprocess.Popen(command, stdin=subprocess.DEVNULL)
        except OSError as error:
            raise InspectorError(f"The run could not be started: {error.strerror}.") from None
        deadline = time.monotonic() + limit.total_seconds()
        while child.poll() is None and not self.stopping and time.monotonic() < deadline:
            time.sleep(POLL_SECONDS)
        ended_by_itself = _end(child)
        if self.stopping:
            return None
        if not ended_by_itself:
            raise InspectorError(
                f"The run had not ended after {limit / timedelta(hours=1):g} hours, so it was stopped."
            )
        if child.returncode not in (0, InspectorError.exit_code, ConfigError.exit_code):
            raise InspectorError(f"The run died with status {child.returncode}. The machine may be short of memory.")
        return child.returncode


def _end(child: subprocess.Popen[bytes]) -> bool:
    """Waits for the child, and kills it after the grace. Returns whether it ended by itself."""
    try:
        child.wait(GRACE.total_seconds())
    except subprocess.TimeoutExpired:
        child.kill()
        child.wait()
        return False
    return True
