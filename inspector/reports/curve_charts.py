"""Charts of how the scores separate defects from good units: now, and against an earlier period."""

from collections.abc import Mapping, Sequence
from math import floor, log10

import numpy as np

from inspector.core.arrays import Floats
from inspector.core.figures import Rate, RateName
from inspector.core.scale import ScoreScale
from inspector.metrics.curves import Curve
from inspector.reports.plot import Axis, Plot, round_places, share_axis
from inspector.text import formats
from inspector.views.comparisons import ComparedPeriod, PeriodKind

PERIOD_NAMES = {
    PeriodKind.ALL: "All",
    PeriodKind.LAST_WEEK: "Last 7 days",
    PeriodKind.BASELINE: "Baseline",
    PeriodKind.EARLIER: "Earlier",
    PeriodKind.SINCE_ONSET: "Since the onset",
    PeriodKind.BEFORE_ONSET: "Before the onset",
}


def scope_name(scope: Mapping[str, str]) -> str:
    """For example "the night shift, product A"."""
    names = (
        formats.shift_title(name) if key == "shift" else f"product {formats.name(name)}" for key, name in scope.items()
    )
    return ", ".join(names)


def roc(periods: Sequence[ComparedPeriod], who: str) -> Plot | None:
    """On a log scale, since plants work where false calls are rare. The first period is the present one."""
    if not (drawn := _with_curves(periods)):
        return None
    goods = max(period.figures.tn + period.figures.fp for _, period, _ in drawn)
    rates = [period.figures.fpr for _, period, _ in drawn if period.figures.fpr > 0]
    first = min(-1, max(-floor(log10(max(goods, 1))), floor(log10(min(rates, default=0.001))) - 1))
    ticks = [(10.0**power, formats.percent(10.0**power)) for power in range(first, 1)]
    x = Axis(10.0**first, 1, ticks, "False-call rate (FPR), log scale", log=True)
    lowest = min(min(period.figures.recall, curve.recall_at(x.low)) for _, period, curve in drawn)
    y = share_axis(max(0, min(lowest, 0.9) - 0.02), 1, title="Defects caught (recall)")
    plot = Plot("ROC curve", "Recall against the false-call rate, for every cut-off.", x, y)
    plot.grid(upright=True)
    for role, period, curve in drawn:
        plot.line(role, *_bent(curve.fpr, curve.recall), _name(period))
    return _with_operating_points(plot, drawn, "fpr", "recall", who)


def precision_recall(periods: Sequence[ComparedPeriod], who: str) -> Plot | None:
    if not (drawn := _with_curves(periods)):
        return None
    x, y = share_axis(0, 1, title="Defects caught (recall)"), share_axis(0, 1, title="True rejects (precision)")
    plot = Plot("Precision and recall", "Precision against recall, for every cut-off.", x, y)
    plot.grid(upright=True)
    for role, period, curve in drawn:
        cut = np.diff(curve.defects, prepend=0) > 0
        plot.line(role, np.append(0, curve.recall[cut]), curve.precision[cut][[0, *range(cut.sum())]], _name(period))
    return _with_operating_points(plot, drawn, "recall", "precision", who)


def scores_by_class(periods: Sequence[ComparedPeriod], cutoffs: Sequence[float], scale: ScoreScale) -> Plot | None:
    """Defects above the axis and good units below, each as a share of its class, on a root scale that shows tails."""
    if not (drawn := [(_name(period), period.scores) for period in periods if period.scores]):
        return None
    edges = scale.convert(drawn[0][1].edges)
    low, high = edges.min(), edges.max()
    places = round_places(low, high, 5)
    digits = max(3, 2 + floor(log10(max(abs(low), abs(high)) / (high - low))))
    title = "Score" if scale is ScoreScale.DEFECT else "Score (lower means defect)"
    x = Axis(low, high, [(place, f"{round(place, 15) + 0:,.{digits + 3}g}") for place in places], title)
    y = Axis(-1, 1, [(0.5, "Defect"), (-0.5, "Good")], "Share of each class, root scale")
    plot = Plot("Scores by class", "Histograms of the scores of defects and of good units.", x, y)
    for kind, side, role in (("defects", 1, "defects"), ("goods", -1, "goods")):
        heights = [np.sqrt(getattr(scores, kind)) for _, scores in drawn]
        stretch = side / (max(height.max() for height in heights) or 1)
        plot.boxes(role, edges[:-1], 0, edges[1:], heights[0] * stretch, drawn[0][0] if side > 0 else "")
        if len(drawn) > 1:
            plot.line("before", edges.repeat(2)[1:-1], heights[1].repeat(2) * stretch, drawn[1][0])
    plot.line("axis", [low, high], 0)
    inside = [cutoff for cutoff in map(scale.convert, cutoffs) if low <= cutoff <= high]
    plot.segments("event", inside, -1, inside, 1, "Cut-off in use")
    return plot


def _bent(x: Floats, y: Floats) -> tuple[Floats, Floats]:
    """The corners, with points added along the slopes that tied scores make, since a log scale bends those."""
    sloped = np.flatnonzero((np.diff(x) > 0) & (np.diff(y) > 0))[:200]
    at = np.sort(np.append(np.arange(len(x)), sloped[:, None] + np.geomspace(0.001, 0.9, 16))).astype(float)
    return np.interp(at, np.arange(len(x)), x), np.interp(at, np.arange(len(y)), y)


def _name(period: ComparedPeriod) -> str:
    scoped = period.scope and period.kind is PeriodKind.SINCE_ONSET
    return PERIOD_NAMES[period.kind] + (f", {scope_name(period.scope)}" if scoped else "")


def _with_curves(periods: Sequence[ComparedPeriod]) -> list[tuple[str, ComparedPeriod, Curve]]:
    """Each with its role, the present one last, so that it is drawn on top."""
    roles = zip(("now", "before"), periods, strict=False)
    return [(role, period, period.curve) for role, period in roles if period.curve][::-1]


def _with_operating_points(
    plot: Plot, drawn: Sequence[tuple[str, ComparedPeriod, Curve]], x: RateName, y: RateName, who: str
) -> Plot:
    plot.legend = dict(reversed(plot.legend.items()))
    for role, period, _ in drawn:
        name = f"The {who}’s verdicts" if role == "now" or len(drawn) == 1 else ""
        plot.dots(f"big {role}", [Rate.of(period.figures, x).value], [Rate.of(period.figures, y).value], name)
    return plot
