"""The one word that a line gets on the plant page. "Fine" has to be earned."""

from collections.abc import Sequence
from dataclasses import dataclass
from datetime import datetime, timedelta
from enum import StrEnum
from math import isnan

from inspector.analysis.study import Row
from inspector.core.codes import RecallStatus

# A long weekend is no reason to doubt a line. Beyond that, its figures say nothing of today.
STALE_AFTER = timedelta(days=4)
# Truth or unreadable rows further back than this, from the newest settled shift, no longer speak for the line.
_RECENT = timedelta(days=7)
# With no target, a line must show that it is within this of its baseline, and catches most defects.
_MARGIN, _FLOOR = 0.1, 0.5


class LineState(StrEnum):
    """The most urgent first."""

    ALERT = "alert"
    NO_DATA = "no data"
    INCOMPLETE = "incomplete"
    WITHHELD = "withheld"
    NOT_MEASURABLE = "not measurable"
    AWAITING_TRUTH = "awaiting truth"
    TOO_LITTLE = "too little evidence"
    PROVISIONAL = "provisional"
    FINE = "fine"
    RETIRED = "retired"


@dataclass(frozen=True)
class Evidence:
    """On one line, within the window."""

    # In order of time.
    shifts: Sequence[Row]
    # The pooled figures of the shifts since the last drop was repaired: the settled ones, and the rest.
    settled: Row | None
    provisional: Row | None
    target: float | None = None
    baseline: float | None = None
    # Shifts whose rows were all set aside have no figures to be marked as incomplete.
    ends_unread: bool = False

    @property
    def bar(self) -> float:
        """The recall that the whole interval must reach."""
        if self.target is not None:
            return self.target
        levels = (self.baseline, self.settled and self.settled["recall"], 1)
        level = next(level for level in levels if isinstance(level, int | float) and not isnan(level))
        return max(_FLOOR, round(level - _MARGIN, 2))


def line_state(evidence: Evidence, now: datetime) -> LineState:
    """For a line that is in use and has no alert."""
    shifts, settled, provisional = evidence.shifts, evidence.settled, evidence.provisional
    if evidence.ends_unread:
        return LineState.INCOMPLETE
    if not shifts or now - shifts[-1]["end"] > STALE_AFTER:
        return LineState.NO_DATA
    newest = next((shift for shift in reversed(shifts) if not shift["provisional"]), shifts[0])
    recent = [shift for shift in shifts if newest["end"] - shift["end"] < _RECENT]
    statuses = {shift["status"] for shift in recent}
    for status in (RecallStatus.INCOMPLETE, RecallStatus.WITHHELD, RecallStatus.NOT_MEASURABLE):
        if status in statuses:
            return LineState(status)
    if statuses == {RecallStatus.AWAITING_TRUTH}:
        return LineState.AWAITING_TRUTH
    if all(shift["provisional"] or shift["status"] == RecallStatus.AWAITING_TRUTH for shift in recent):
        return LineState.PROVISIONAL
    if not (settled and settled["recall_low"] >= evidence.bar):
        return LineState.TOO_LITTLE
    # Later truth can only add escapes, so unsettled shifts that already fall short count against the line.
    return LineState.PROVISIONAL if provisional and provisional["recall_high"] < evidence.bar else LineState.FINE
