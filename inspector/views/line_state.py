"""The one word that a line or station gets on the plant page. "Fine" has to be earned."""

from collections.abc import Collection, Sequence
from dataclasses import dataclass
from datetime import datetime, timedelta
from enum import StrEnum
from itertools import pairwise
from math import isnan, nan

from inspector.analysis.blind_parts import BlindPart
from inspector.analysis.keyed_figures import ShiftFigures
from inspector.analysis.truth_delay import LEAST_DELAY
from inspector.analysis.truth_gaps import RECENT, TruthGap
from inspector.core.alert import Alert
from inspector.core.codes import Bias, Reason, RecallStatus
from inspector.core.figures import Figures

# A long weekend is no reason to doubt a line. Beyond that, its figures say nothing of today.
STALE_AFTER = timedelta(days=4)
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
    UNMEASURED = "partly unmeasured"
    TOO_LITTLE = "too little evidence"
    PROVISIONAL = "provisional"
    FINE = "fine"
    RETIRED = "retired"
    # Of units that a line with stations stored without one, and no longer does.
    NOT_JUDGED = "not judged"


# What keeps recall from being known in any one recent shift, and so speaks for the line. The most urgent first.
_STATE_OF_STATUS = {
    RecallStatus.INCOMPLETE: LineState.INCOMPLETE,
    RecallStatus.WITHHELD: LineState.WITHHELD,
    RecallStatus.NOT_MEASURABLE: LineState.NOT_MEASURABLE,
}


@dataclass(frozen=True)
class LineFacts:
    """All that a line's state rests on."""

    # Those of the window, in order of time.
    shifts: Sequence[ShiftFigures]
    # The pooled figures of the shifts since the last drop was repaired, if they are no upper bound: the settled ones,
    # and the rest.
    settled: Figures | None = None
    provisional: Figures | None = None
    target: float | None = None
    baseline: float = nan
    # Shifts whose rows were all set aside have no figures to be marked as incomplete.
    ends_unread: bool = False
    retired: bool = False
    # Those that are not resolved.
    alerts: Sequence[Alert] = ()
    # Why its newest incomplete day is so, and why its recall is withheld on some days.
    missing: Collection[Reason] = ()
    bias: Bias | None = None
    # How long its truth takes to arrive, and where truth is overdue all the same.
    delay: timedelta = LEAST_DELAY
    gaps: Sequence[TruthGap] = ()
    blind: Sequence[BlindPart] = ()

    @property
    def mark(self) -> float:
        return recall_mark(self.target, self.baseline, self.settled.recall if self.settled else nan)


def recall_mark(target: float | None, baseline: float, seen: float) -> float:
    """The recall that the whole interval must reach: the target, or else a margin under the usual recall."""
    if target is not None:
        return target
    usual = next(level for level in (baseline, seen, 1) if not isnan(level))
    return max(_FLOOR, round(usual - _MARGIN, 2))


def most_urgent_first(state: LineState) -> int:
    """A key to sort by."""
    return list(LineState).index(state)


def alert_state(alerts: Sequence[Alert]) -> LineState:
    return LineState.NO_DATA if all(alert.traits.is_silence for alert in alerts) else LineState.ALERT


def line_state(facts: LineFacts, now: datetime) -> LineState:
    shifts, settled, provisional = facts.shifts, facts.settled, facts.provisional
    if facts.retired:
        return LineState.RETIRED
    if facts.alerts:
        return alert_state(facts.alerts)
    if facts.ends_unread:
        return LineState.INCOMPLETE
    if not shifts or now - shifts[-1].end > STALE_AFTER:
        return LineState.NO_DATA
    newest = next((shift for shift in reversed(shifts) if not shift.figures.provisional), shifts[0])
    statuses = {shift.figures.status for shift in shifts if newest.end - shift.end < RECENT}
    for status, state in _STATE_OF_STATUS.items():
        if status in statuses:
            return state
    if any(not gap.key for gap in facts.gaps) or not _has_truth_since_its_last_stop(shifts):
        return LineState.AWAITING_TRUTH
    if facts.gaps or _has_a_blind_part(facts, now):
        return LineState.UNMEASURED
    if all(shift.figures.provisional or _awaits_truth(shift) for shift in shifts):
        return LineState.PROVISIONAL
    if not (settled and settled.recall_low >= facts.mark):
        return LineState.TOO_LITTLE
    # Later truth can only add escapes, so unsettled shifts that already fall short count against the line.
    return LineState.PROVISIONAL if provisional and provisional.recall_high < facts.mark else LineState.FINE


def _awaits_truth(shift: ShiftFigures) -> bool:
    return shift.figures.status is RecallStatus.AWAITING_TRUTH


def _has_truth_since_its_last_stop(shifts: Sequence[ShiftFigures]) -> bool:
    """Truth from before a shutdown says nothing of the line that started up again."""
    restart = max((at for at, (a, b) in enumerate(pairwise(shifts), 1) if b.start - a.end > STALE_AFTER), default=0)
    return not all(map(_awaits_truth, shifts[restart:]))


def _has_a_blind_part(facts: LineFacts, now: datetime) -> bool:
    """Whether some of its recent passes had no chance of an audit."""
    bounded = [shift.end for shift in facts.shifts if shift.figures.status is RecallStatus.UPPER_BOUND]
    # In the newest shifts, a part may only seem so because its results come last.
    due = min(now - facts.delay, facts.shifts[-1].end)
    return any(due - RECENT < end <= due or not facts.settled for end in bounded)
