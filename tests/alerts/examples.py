"""Findings and alerts made by hand, for tests of what is decided about them."""

from datetime import UTC, datetime, timedelta

from inspector.core import evidence
from inspector.core.alert import Alert, Resolution, State
from inspector.core.finding import Finding


def day(number):
    return None if number is None else datetime(2026, 3, 1, tzinfo=UTC) + timedelta(days=number)


_LOW = {"level": 0.7, "caught": 70, "escaped": 30, "present_level": 0.7, "target": 0.9, "log10_evidence": 4}
_LOW |= {"model": None, "previous_model": None}
_RATE = {"measure": "rejects", "expected": 50, "units": 1000, "model": None, "accepted": False}
DROP = evidence.RecallDrop(**_LOW, baseline=0.97, baseline_from=day(0))
BELOW_TARGET = evidence.RecallBelowTarget(**_LOW)
COLLAPSE = evidence.RejectRate(**_RATE, count=0, direction="down")
JUMP = evidence.RejectRate(**_RATE, count=200, direction="up")
NO_DATA = evidence.NoData(shifts=3, last_data=day(0))
BAD_ROWS = evidence.DataProblem(cause=evidence.LostRows(rows=50, labels=0), rows=50, names=("2026-03-11",))


def finding(evidence=DROP, line="L1", topic="", onset=10, detected=None, worsened=None, resolved=None):
    """Times are numbers of days. By default it is detected on the day after its onset."""
    times = {"onset": onset, "earliest_onset": onset, "worsened": worsened, "resolved": resolved}
    times["detected"] = onset + 1 if detected is None else detected
    return Finding(evidence=evidence, line=line, topic=topic, **{name: day(time) for name, time in times.items()})


def alert(found=None, **fields):
    """The stored alert of a finding, which has recovered if the finding is over."""
    found = found or finding()
    usual = {"id": 1, "state": State.OPEN, "message": "", "opened_at": found.detected}
    if found.resolved:
        usual |= {"state": State.RESOLVED, "resolution": Resolution.RECOVERED}
    return Alert(**vars(found) | usual | fields)
