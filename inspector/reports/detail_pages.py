"""The pages of a line, a station and a slice, which share a body: how is it doing, and what should change?"""

from collections.abc import Sequence

from inspector.analysis.shift_scores import StoredOutputs
from inspector.analysis.snapshot import Slice, Snapshot
from inspector.metrics.cutoffs import Cutoffs
from inspector.reports import curve_charts, listings
from inspector.reports.cutoff_advice import cutoff_section
from inspector.reports.guided_audit import guided_section, shifts_in_words
from inspector.reports.plant_words import day_notes
from inspector.reports.render import Page
from inspector.reports.side_by_side import side_by_side
from inspector.reports.tables import Section
from inspector.reports.timelines import over_time
from inspector.reports.truth import audit_section, coverage_notes
from inspector.text import formats
from inspector.text.figure_words import line_or_station
from inspector.views.audit_plan import LineAudit, line_audit
from inspector.views.comparisons import ComparedPeriod
from inspector.views.line_view import LineView
from inspector.views.plant_view import PlantView
from inspector.views.report_view import report_view
from inspector.views.slice_view import Backdrop, SliceView

# The advice on one cut-off, with its table, is about as long as this many rows.
_ROWS_OF_ADVICE = 30


def line_page(
    plant: PlantView, page: Page, line: LineView, periods: Sequence[ComparedPeriod], stored: StoredOutputs
) -> str:
    """The page of a station, or of a line with none. `periods` are the present and the baseline of an open alert."""
    detail, audit = None, LineAudit(None)
    if total := plant.window.totals.get(line.subject):
        backdrop = plant.backdrop(line.name, line.station, plant.span)
        detail = _detail(page, plant.window, line.subject, backdrop, periods)
        audit = line_audit(plant.snapshot, stored, line, total)
        if line.station == "":
            # Its scores may be those of several stations.
            detail |= {"cutoffs": [], "curves": []}
    return page.render(
        "line.html",
        plant=plant,
        line=line,
        detail=detail,
        audit=_audit_sections(audit, page),
        shifts_to_see_a_drop=audit.even_delay and shifts_in_words(audit.even_delay),
        notes=day_notes(plant.snapshot, plant.first, plant.last),
        resolved=[alert for alert in plant.alerts_about(line.name, line.station)[::-1] if alert.resolved],
    )


def slice_page(snapshot: Snapshot, part: Slice) -> str:
    """One self-contained page for any slice, down to a shift or a batch."""
    view, page = report_view(snapshot, part), Page(snapshot.config, snapshot.now, "report")
    names = (
        formats.line_name(view.lines[0]) if len(view.lines) == 1 else f"{len(view.lines)} lines",
        len(view.stations) > 1 and "all stations",
        len(view.stations) == 1 and view.stations[0] and formats.place_name(None, view.stations[0]),
        part.shift is not None and formats.shift_title(part.shift),
        part.batch is not None and f"batch {formats.name(part.batch)}",
    )
    return page.render(
        "slice.html",
        title=", ".join(name for name in names if name),
        days=formats.day_range(view.first, view.last),
        alerts=view.alerts[::-1],
        detail=_detail(page, view.whole, "", view.backdrop),
        audit=_audit_sections(LineAudit(view.audit), page),
        shifts_to_see_a_drop=None,
        notes=day_notes(snapshot, view.first, view.last),
    )


def _audit_sections(audit: LineAudit, page: Page) -> list[Section]:
    advice, guided = audit.advice, audit.guided
    sections = [audit_section(advice)] if advice else []
    return sections + ([guided_section(guided, page.config, bool(advice and advice.share))] if guided else [])


def _detail(
    page: Page, view: SliceView, subject: str, backdrop: Backdrop, periods: Sequence[ComparedPeriod] = ()
) -> dict[str, object]:
    """What `detail.html` shows. `periods` replace the usual two, the last days and the baseline, in the curves."""
    config, shifts, total = page.config, view.shifts[subject], view.totals[subject]
    several, timeline = view.has_several_lines(subject), view.timeline(subject, backdrop)
    station, pooled = shifts[0].station, total.stations > 1
    regimes, periods = page.first(view.regimes[subject], _ROWS_OF_ADVICE), periods or view.periods[subject]
    cutoffs = [cutoff_section(regime, config, several or pooled, number) for number, regime in enumerate(regimes, 1)]
    if rest := len(view.regimes[subject]) - len(regimes):
        cutoffs.append(Section(f"{rest:,} more cut-offs", notes=["List them all with: inspector threshold"]))
    in_use = [regime.cutoffs.in_use for regime in regimes if isinstance(regime.cutoffs, Cutoffs)]
    scores = curve_charts.scores_by_class(periods, in_use, config.scale_for(station))
    who = line_or_station(station)
    curves = curve_charts.roc(periods, who), curve_charts.precision_recall(periods, who), scores
    batches = view.batches[subject] if config.source.columns.batch else []
    return {
        "total": total,
        "timelines": over_time(timeline, config.zone) if len(timeline.points) > 1 else [],
        "cutoffs": cutoffs,
        "compared": list(map(side_by_side, view.breakdowns(subject))),
        "curves": [plot for plot in curves if plot],
        "metric_tables": [listings.class_table(total), listings.metric_table(total, shifts)],
        "tables": [
            listings.shift_table(shifts, several),
            listings.batch_table(batches, several, view.batches_from if batches else None),
            listings.escape_table(view.escapes[subject], several),
        ],
        "coverage": coverage_notes(total, bool(config.source.columns.score), view.blind_parts(subject)),
        "set_aside": listings.set_aside_table(view.set_aside(subject)),
    }
