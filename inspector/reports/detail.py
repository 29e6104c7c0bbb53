"""The body that a line page and a slice page share."""

from collections.abc import Sequence

from inspector.metrics.cutoffs import Cutoffs
from inspector.reports import curve_charts, listings
from inspector.reports.cutoff_advice import cutoff_section
from inspector.reports.render import Page
from inspector.reports.side_by_side import side_by_side
from inspector.reports.tables import Section
from inspector.reports.timelines import over_time
from inspector.reports.truth import coverage_notes
from inspector.views.comparisons import ComparedPeriod
from inspector.views.slice_view import SliceView
from inspector.views.timeline import Backdrop

# The advice on one cut-off, with its table, is about as long as this many rows.
_ROWS_OF_ADVICE = 30


def detail_context(
    page: Page, view: SliceView, subject: str, backdrop: Backdrop, periods: Sequence[ComparedPeriod] = ()
) -> dict[str, object]:
    """What `detail.html` shows. `periods` replace the usual two, the last days and the baseline, in the curves."""
    config, shifts, total = page.config, view.shifts[subject], view.totals[subject]
    several, timeline = view.has_several_lines(subject), view.timeline(subject, backdrop)
    regimes, periods = page.first(view.regimes[subject], _ROWS_OF_ADVICE), periods or view.periods[subject]
    cutoffs = [cutoff_section(regime, config, several, number) for number, regime in enumerate(regimes, 1)]
    if rest := len(view.regimes[subject]) - len(regimes):
        cutoffs.append(Section(f"{rest:,} more cut-offs", notes=["List them all with: inspector threshold"]))
    in_use = [regime.cutoffs.in_use for regime in regimes if isinstance(regime.cutoffs, Cutoffs)]
    scores = curve_charts.scores_by_class(periods, in_use, config.source.scale)
    batches = view.batches[subject] if config.source.columns.batch else []
    return {
        "total": total,
        "timelines": over_time(timeline, config.zone) if len(timeline.points) > 1 else [],
        "cutoffs": cutoffs,
        "compared": list(map(side_by_side, view.breakdowns(subject))),
        "curves": [
            plot for plot in (curve_charts.roc(periods), curve_charts.precision_recall(periods), scores) if plot
        ],
        "metric_tables": [listings.class_table(total), listings.metric_table(total, shifts)],
        "tables": [
            listings.shift_table(shifts, several),
            listings.batch_table(batches, several, view.batches_from if batches else None),
            listings.escape_table(view.escapes[subject], several),
        ],
        "coverage": coverage_notes(total, bool(config.source.columns.score)),
        "set_aside": listings.set_aside_table(view.set_aside(subject)),
    }
