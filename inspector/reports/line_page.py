"""The line page: how is this line doing, and what should change?"""

from collections.abc import Sequence

from inspector.reports.detail import detail_context
from inspector.reports.plant_words import day_notes
from inspector.reports.render import Page
from inspector.reports.truth import audit_section
from inspector.views.audit_plan import plan_line_audit, shifts_to_see_a_drop
from inspector.views.comparisons import ComparedPeriod
from inspector.views.plant_view import LineView, PlantView


def line_page(plant: PlantView, page: Page, line: LineView, periods: Sequence[ComparedPeriod]) -> str:
    """`periods` are the present and the baseline of an open alert, if there is one."""
    detail, plan, delay = None, None, None
    if total := plant.window.totals.get(line.name):
        detail = detail_context(page, plant.window, line.name, plant.backdrop(line.name, plant.span), periods)
        plan = plan_line_audit(line, total)
        delay = shifts_to_see_a_drop(total, len(line.facts.shifts), page.config.alerts.false_alerts_per_year)
    return page.render(
        "line.html",
        plant=plant,
        line=line,
        detail=detail,
        audit=plan and audit_section(plan),
        shifts_to_see_a_drop=delay,
        notes=day_notes(plant.snapshot, plant.first, plant.last),
        resolved=[alert for alert in plant.snapshot.alerts[::-1] if alert.line == line.name and alert.resolved],
    )
