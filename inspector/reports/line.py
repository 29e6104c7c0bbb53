"""The line page: how is this line doing, and what should change?"""

from collections.abc import Sequence

from inspector.reports import truth
from inspector.reports.curve_charts import Period
from inspector.reports.render import Page
from inspector.reports.standing import LineStanding
from inspector.views.line_state import LineState
from inspector.views.plant_view import MOST_ALERTS, PlantView

_SHORT_OF_TRUTH = (LineState.TOO_LITTLE, LineState.AWAITING_TRUTH, LineState.NOT_MEASURABLE, LineState.WITHHELD)


def line_page(window: PlantView, page: Page, standing: LineStanding, periods: Sequence[Period]) -> str:
    """`periods` are the present and the baseline of an open alert, if there is one."""
    line, shifts = standing.line, standing.evidence.shifts
    detail, audit, detection = None, None, ""
    if shifts:
        detail = window.details.context(line, window.backdrop(line, window.span), periods)
        total = detail["total"]
        if standing.state in _SHORT_OF_TRUTH or (
            standing.state is not LineState.RETIRED and total["status"] in _SHORT_OF_TRUTH
        ):
            settled = standing.evidence.settled if standing.state is LineState.TOO_LITTLE else None
            basis = settled or (total | {"audited": 0} if standing.state is LineState.WITHHELD else total)
            stretch = max(1, round(len(shifts) * basis["units"] / total["units"]))
            audit = truth.audit_section(basis, stretch, standing.evidence.bar)
        detection = truth.detection_note(total, shifts, window.snapshot.config.alerts.false_alerts_per_year)
    past = [alert for alert in window.alerts[::-1] if alert.line == line and alert.resolved]
    return page.render(
        "line.html",
        window=window,
        standing=standing,
        alerts=standing.alerts[:MOST_ALERTS],
        detail=detail,
        audit=audit,
        detection=detection,
        notes=window.notes,
        resolved=past[:5],
    )
