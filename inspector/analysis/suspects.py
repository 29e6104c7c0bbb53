"""The stretch of time, the batches and the defect types that an alert puts in doubt."""

from datetime import datetime, timedelta

import pandas as pd

from inspector.analysis.differences import comparable, difference, of_own_types
from inspector.analysis.snapshot import Slice, Snapshot
from inspector.analysis.subject_tallies import SubjectTallies
from inspector.core.alert import Alert
from inspector.core.finding import Finding

PLACE = ["day", "shift", "batch"]


def suspect_window(snapshot: Snapshot, alert: Alert) -> tuple[datetime, datetime]:
    """From the earliest onset to the fix; failing that, to the end of the shift that proved recovery, or to now."""
    if alert.fixed_at:
        return alert.earliest_onset, alert.fixed_at
    if alert.resolved:
        rota = snapshot.calendar.rota(alert.line)
        ends = (shift.end for shift in rota.shifts(rota.day_of(alert.resolved)) if shift.end > alert.resolved)
        return alert.earliest_onset, next(ends)
    return alert.earliest_onset, max(snapshot.now, alert.earliest_onset)


def suspect_batches(snapshot: Snapshot, alert: Alert) -> pd.DataFrame:
    """`day`, `shift`, `batch`, `passed` and known `escapes`, for the shifts that touch the window, in order of time."""
    start, end = suspect_window(snapshot, alert)
    rota = snapshot.calendar.rota(alert.line)
    if alert.line not in snapshot.lines:
        return pd.DataFrame(columns=[*PLACE, "start", "end", "passed", "escapes"])
    selection = snapshot.select(Slice(alert.line, first=rota.day_of(start), last=rota.day_of(end)), ["batch"])
    tallies, retests = selection.tallies, selection.tallies["retest_escapes"]
    tallies = tallies.assign(passed=tallies["units"] - tallies["rejected"] + retests, escapes=tallies["fn"] + retests)
    tallies = tallies[(tallies["end"] > start) & (tallies["start"] < end) & (tallies["passed"] > 0)]
    keys, tallies = ["start", "end", *PLACE], Slice(station=alert.station).of(tallies)
    by_station = tallies.groupby([*keys, "station"], observed=True)[["passed", "escapes"]].sum()
    # Each station of a line passes the same units, which must not be counted once for each.
    batches = by_station.groupby(keys, observed=True).max().reset_index()
    return batches.astype({"shift": "str", "batch": "str"})


def worst_types(snapshot: Snapshot, finding: Finding) -> tuple[str, ...]:
    """The defect types that are missed more often than the rest while the trouble lasts, the worst first."""
    if finding.line is None or not snapshot.config.source.has("defect_type"):
        return ()
    rota, evidence = snapshot.calendar.rota(finding.line), finding.evidence
    end = finding.resolved and (evidence.repaired or finding.resolved)
    end = max(end or snapshot.now, finding.detected + timedelta(seconds=1))
    part = Slice(finding.line, evidence.shift, None, rota.day_of(finding.onset), rota.day_of(end), finding.station)
    selection = snapshot.select(part, ["defect_type", "product"])
    inside = selection.tallies["start"].between(finding.onset, end, "left")
    if evidence.product is not None:
        inside &= selection.tallies["product"] == evidence.product
    types = SubjectTallies.of(selection.where(inside), "").groups("defect_type")[""]
    found = difference("recall", comparable("defect_type", of_own_types(types)))
    return tuple(one.name for one in found.worse) if found else ()


def count_batches(snapshot: Snapshot, alert: Alert) -> int | None:
    if snapshot.config.source.columns.batch is None:
        return None
    return int(suspect_batches(snapshot, alert)["batch"].nunique())
