"""One self-contained page for any slice, down to a shift or a batch."""

from dataclasses import replace

from inspector.analysis.snapshot import Slice, Snapshot
from inspector.analysis.study import Study, select_some
from inspector.history.alerts import load_alerts
from inspector.reports import truth
from inspector.reports.detail import Details, selected_keys
from inspector.reports.render import Page
from inspector.reports.timelines import Backdrop
from inspector.rules.judge import Judgement
from inspector.text import formats
from inspector.views.line_state import Evidence
from inspector.views.plant_view import MOST_ALERTS, PlantView, day_notes, trouble_end


def slice_page(snapshot: Snapshot, part: Slice) -> str:
    selection = select_some(snapshot, part, selected_keys(snapshot))
    tallies = selection.tallies
    lines, start, end = tallies["line"].unique().tolist(), tallies["start"].min(), tallies["end"].max()
    first, last = tallies["day"].min().date(), tallies["day"].max().date()
    if part.batch is not None:
        # Rows set aside have no batch, so the nearest thing is those of its days and line.
        part = replace(part, first=first, last=last, line=lines[0] if len(lines) == 1 else None)
    details = Details(snapshot, part, Study.of(selection, ""), by_line=False)
    stored = load_alerts(snapshot.connection)
    window = PlantView(snapshot, Judgement(snapshot, stored).recall if len(lines) == 1 and first < last else {})
    backdrop = window.backdrop(lines[0]) if len(lines) == 1 else Backdrop(snapshot.config.zone)
    detail = details.context("", backdrop)
    total, shifts = detail["total"], details.shifts[""]
    bar = Evidence(shifts, total, None, snapshot.config.target_for(lines[0] if len(lines) == 1 else None)).bar
    judged = total["recall_low"] >= bar or total["recall_high"] < bar
    names = (
        formats.line_name(lines[0]) if len(lines) == 1 else f"{len(lines)} lines",
        part.shift is not None and formats.shift_title(part.shift),
        part.batch is not None and f"batch {formats.name(part.batch)}",
    )
    alerts = [one for one in stored if one.line in lines and one.onset < end and (trouble_end(one) or end) > start]
    return Page(snapshot.config, snapshot.now, "report").render(
        "slice.html",
        title=", ".join(name for name in names if name),
        days=formats.day_range(first, last),
        alerts=alerts[::-1][:MOST_ALERTS],
        detail=detail,
        audit=None if judged else truth.audit_section(total, len(shifts), bar),
        detection="",
        notes=day_notes(window.days, first, last),
    )
