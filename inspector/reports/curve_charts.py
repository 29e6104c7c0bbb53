"""Charts of how the scores separate defects from good units: now, and against an earlier period."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from math import floor, log10

import numpy as np

from inspector.analysis.study import Distribution, Row
from inspector.core.arrays import Floats
from inspector.core.scale import ScoreScale
from inspector.reports.plot import Axis, Plot, round_places, share_axis
from inspector.text import formats


@dataclass(frozen=True)
class Period:
    """A stretch of time whose curves are set beside another's."""

    name: str
    figures: Row
    scores: Distribution | None = field(default=None, repr=False)


def roc(periods: Sequence[Period]) -> Plot | None:
    """On a log scale, since plants work where false calls are rare. The first period is the present one."""
    if not (drawn := _with_curves(periods)):
        return None
    goods = max(period.figures["tn"] + period.figures["fp"] for period in drawn.values())
    rates = [period.figures["fpr"] for period in drawn.values() if period.figures["fpr"] > 0]
    first = min(-1, max(-floor(log10(max(goods, 1))), floor(log10(min(rates, default=0.001))) - 1))
    ticks = [(10.0**power, formats.percent(10.0**power)) for power in range(first, 1)]
    x = Axis(10.0**first, 1, ticks, "False-call rate (FPR), log scale", log=True)
    lowest = min(min(p.figures["recall"], p.figures["curve"].recall_at(x.low)) for p in drawn.values())
    y = share_axis(max(0, min(lowest, 0.9) - 0.02), 1, title="Defects caught (recall)")
    plot = Plot("ROC curve", "Recall against the false-call rate, for every cut-off.", x, y)
    plot.grid(upright=True)
    for role, period in drawn.items():
        plot.line(role, *_bent(period.figures["curve"].fpr, period.figures["curve"].recall), period.name)
    return _with_operating_points(plot, drawn, "fpr", "recall")


def precision_recall(periods: Sequence[Period]) -> Plot | None:
    if not (drawn := _with_curves(periods)):
        return None
    x, y = share_axis(0, 1, title="Defects caught (recall)"), share_axis(0, 1, title="True rejects (precision)")
    plot = Plot("Precision and recall", "Precision against recall, for every cut-off.", x, y)
    plot.grid(upright=True)
    for role, period in drawn.items():
        curve = period.figures["curve"]
        cut = np.diff(curve.defects, prepend=0) > 0
        plot.line(role, np.append(0, curve.recall[cut]), curve.precision[cut][[0, *range(cut.sum())]], period.name)
    return _with_operating_points(plot, drawn, "recall", "precision")


def scores_by_class(periods: Sequence[Period], cutoffs: Sequence[float], plant: ScoreScale) -> Plot | None:
    """Defects above the axis and good units below, each as a share of its class, on a root scale that shows tails."""
    if not (drawn := [(period.name, period.scores) for period in periods if period.scores]):
        return None
    edges = plant.convert(drawn[0][1].edges)
    low, high = edges.min(), edges.max()
    places = round_places(low, high, 5)
    digits = max(3, 2 + floor(log10(max(abs(low), abs(high)) / (high - low))))
    title = "Score" if plant is ScoreScale.DEFECT else "Score (lower means defect)"
    x = Axis(low, high, [(place, f"{round(place, 15) + 0:,.{digits + 3}g}") for place in places], title)
    y = Axis(-1, 1, [(0.5, "Defect"), (-0.5, "Good")], "Share of each class, root scale")
    plot = Plot("Scores by class", "Histograms of the scores of defects and of good units.", x, y)
    for kind, side, role in (("defects", 1, "defects"), ("goods", -1, "goods")):
        heights = [np.sqrt(getattr(scores, kind)) for _, scores in drawn]
        scale = side / (max(height.max() for height in heights) or 1)
        plot.boxes(role, edges[:-1], 0, edges[1:], heights[0] * scale, drawn[0][0] if side > 0 else "")
        if len(drawn) > 1:
            plot.line("before", edges.repeat(2)[1:-1], heights[1].repeat(2) * scale, drawn[1][0])
    plot.line("axis", [low, high], 0)
    inside = [cutoff for cutoff in map(plant.convert, cutoffs) if low <= cutoff <= high]
    plot.segments("event", inside, -1, inside, 1, "Cut-off in use")
    return plot


def _bent(x: Floats, y: Floats) -> tuple[Floats, Floats]:
    """Tied scores join two corners by a slope, which a log scale bends."""
    sloped = np.flatnonzero((np.diff(x) > 0) & (np.diff(y) > 0))[:200]
    at = np.sort(np.append(np.arange(len(x)), sloped[:, None] + np.geomspace(0.001, 0.9, 16))).astype(float)
    return np.interp(at, np.arange(len(x)), x), np.interp(at, np.arange(len(y)), y)


def _with_curves(periods: Sequence[Period]) -> Mapping[str, Period]:
    """By role, the present one last, so that it is drawn on top."""
    roles = reversed(list(zip(("now", "before"), periods, strict=False)))
    return {role: period for role, period in roles if period.figures["curve"]}


def _with_operating_points(plot: Plot, drawn: Mapping[str, Period], x: str, y: str) -> Plot:
    plot.legend = dict(reversed(plot.legend.items()))
    for role, period in drawn.items():
        name = "The line’s verdicts" if role == "now" or len(drawn) == 1 else ""
        plot.dots(f"big {role}", [period.figures[x]], [period.figures[y]], name)
    return plot
