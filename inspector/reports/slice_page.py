"""One self-contained page for any slice, down to a shift or a batch."""

from dataclasses import replace
from math import nan

from inspector.analysis.snapshot import Slice, Snapshot
from inspector.reports.detail import detail_context
from inspector.reports.plant_words import day_notes
from inspector.reports.render import Page
from inspector.reports.truth import audit_section
from inspector.rules.judge import Judgement
from inspector.text import formats
from inspector.views.audit_plan import plan_audit
from inspector.views.comparisons import compared_keys
from inspector.views.line_state import recall_mark
from inspector.views.plant_view import PlantView, trouble_end
from inspector.views.slice_view import SliceView
from inspector.views.timeline import Backdrop


def slice_page(snapshot: Snapshot, part: Slice) -> str:
    selection = snapshot.select_some(part, compared_keys(snapshot.config))
    tallies = selection.tallies
    lines, start, end = tallies["line"].unique().tolist(), tallies["start"].min(), tallies["end"].max()
    first, last = tallies["day"].min().date(), tallies["day"].max().date()
    if part.batch is not None:
        # Rows set aside have no batch, so the nearest thing is those of its days and line.
        part = replace(part, first=first, last=last, line=lines[0] if len(lines) == 1 else None)
    view, stored = SliceView(snapshot, part, selection, by_line=False), snapshot.alerts
    plant = PlantView(snapshot, Judgement(snapshot, stored).recall if len(lines) == 1 and first < last else {})
    backdrop = plant.backdrop(lines[0]) if len(lines) == 1 else Backdrop()
    page, total = Page(snapshot.config, snapshot.now, "report"), view.totals[""]
    mark = recall_mark(snapshot.config.target_for(lines[0] if len(lines) == 1 else None), nan, total.recall)
    judged = total.recall_low >= mark or total.recall_high < mark
    names = (
        formats.line_name(lines[0]) if len(lines) == 1 else f"{len(lines)} lines",
        part.shift is not None and formats.shift_title(part.shift),
        part.batch is not None and f"batch {formats.name(part.batch)}",
    )
    alerts = [one for one in stored if one.line in lines and one.onset < end and (trouble_end(one) or end) > start]
    return page.render(
        "slice.html",
        title=", ".join(name for name in names if name),
        days=formats.day_range(first, last),
        alerts=alerts[::-1],
        detail=detail_context(page, view, "", backdrop),
        audit=None if judged else audit_section(plan_audit(total, len(view.shifts[""]), mark)),
        shifts_to_see_a_drop=None,
        notes=day_notes(snapshot, first, last),
    )
