"""A slice that a user asked for, with the alerts that touch it and what its audit lacks."""

from dataclasses import dataclass, replace
from datetime import date
from math import nan

from inspector.analysis.snapshot import Slice, Snapshot
from inspector.core.alert import Alert
from inspector.core.codes import Bias, RecallStatus
from inspector.rules.judge import Judgement
from inspector.views.audit_plan import AuditPlan, plan_audit
from inspector.views.comparisons import compared_keys
from inspector.views.line_state import recall_mark
from inspector.views.plant_view import PlantView, trouble_end
from inspector.views.slice_view import Backdrop, SliceView


@dataclass(frozen=True)
class ReportView:
    whole: SliceView
    lines: list[str]
    # Empty names stand for units with no station.
    stations: list[str]
    first: date
    last: date
    backdrop: Backdrop
    alerts: list[Alert]
    # None where recall is already known to lie on one side of its mark, and where no one audit would tell.
    audit: AuditPlan | None


def report_view(snapshot: Snapshot, part: Slice) -> ReportView:
    selection = snapshot.select_some(part, compared_keys(snapshot.config))
    tallies, stored = selection.tallies, snapshot.alerts
    lines, start, end = tallies["line"].unique().tolist(), tallies["start"].min(), tallies["end"].max()
    first, last = tallies["day"].min().date(), tallies["day"].max().date()
    stations = tallies["station"].unique().tolist()
    station = stations[0] if len(stations) == 1 else None
    line, backdrop = lines[0] if len(lines) == 1 else None, Backdrop()
    if line is not None:
        backdrop = PlantView(snapshot, Judgement(snapshot).recall if first < last else {}).backdrop(line, station)
    if part.batch is not None:
        # Rows set aside have no batch, so the nearest thing is those of its days and line.
        part = replace(part, first=first, last=last, line=line)
    whole = SliceView(snapshot, part, selection, by_line=False)
    total = whole.totals[""]
    mark = recall_mark(snapshot.config.target_for(line, station), nan, total.recall)
    judged = total.recall_low >= mark or total.recall_high < mark
    biases = {audit.bias for watched, audit in snapshot.biased_audits.items() if watched.line in lines}
    overwritten = total.status is RecallStatus.WITHHELD and Bias.OVERWRITTEN in biases
    audit = None if judged or overwritten or station is None else plan_audit(total, len(whole.shifts[""]), mark)
    own = (one for one in stored if one.line in lines and one.station in (None, *stations))
    alerts = [one for one in own if one.onset < end and (trouble_end(one) or end) > start]
    return ReportView(whole, lines, stations, first, last, backdrop, alerts, audit)
