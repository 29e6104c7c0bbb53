"""Charts over time: recall, rejects, and the small trend of each line."""

from collections.abc import Sequence
from datetime import datetime, time, timedelta, tzinfo

import numpy as np
import pandas as pd

from inspector.analysis.keyed_figures import PeriodFigures, TimedFigures
from inspector.core.arrays import Floats
from inspector.core.codes import RecallStatus
from inspector.reports.plot import Axis, Label, Plot, share_axis
from inspector.text import formats
from inspector.views.slice_view import Backdrop, FiguresOverTime

# Each label takes a line above the chart.
_LABEL_LINES = 4
_DAY_STEPS = (1, 2, 7, 14, 28, 56, 91, 182, 364, 728)


def over_time(timeline: FiguresOverTime, zone: tzinfo, rejects_first: bool = False) -> list[Plot]:
    """The charts of recall and of rejects, with the events named above the first."""
    recall = _recall(timeline, zone)
    rejects = _rejects(timeline, zone, large=rejects_first or recall is None)
    plots = [plot for plot in ((rejects, recall) if rejects_first else (recall, rejects)) if plot]
    plots[0].events = _labels(plots[0], timeline.backdrop)
    return plots


def trend(
    pooled: Sequence[PeriodFigures], span: tuple[datetime, datetime], lowest: float, target: float | None
) -> Plot | None:
    """A small picture of recall. Every line's is on the same scale, from `lowest` to 100%."""
    known = [row for row in pooled if row.figures.recall >= 0]
    if not known:
        return None
    recall, low, high, provisional = _values(known, "recall", "recall_low", "recall_high", "provisional")
    said = f"Recall went from {formats.percent(recall[0])} to {formats.percent(recall[-1])}."
    plot = Plot("Trend", said, Axis(span[0].timestamp(), span[1].timestamp()), Axis(lowest, 1))
    middle = np.mean(_spans(known), axis=0)
    plot.band("band", middle, low, high)
    if target:
        plot.line("target", [plot.x.low, plot.x.high], target)
    settled = int(np.append(provisional, 1).argmax())
    plot.line("now", middle[:settled], recall[:settled])
    plot.line("now unsettled", middle[max(0, settled - 1) :], recall[max(0, settled - 1) :])
    plot.dots("hollow" if provisional[-1] else "point", middle[-1:], recall[-1:])
    return plot


def _recall(timeline: FiguresOverTime, zone: tzinfo) -> Plot | None:
    points, pooled, backdrop = timeline.points, timeline.pooled, timeline.backdrop
    recall, low, high = _values(points, "recall", "recall_low", "recall_high")
    if np.isnan(recall).all():
        return None
    lowest = min(np.nanmin(recall), backdrop.target or 1, float(np.nanmedian(low)))
    y = share_axis(max(0, lowest - 0.02), 1)
    said = "Recall over time, with 95% intervals. The table of shifts holds the figures."
    plot = _dated("Defects caught (recall)", said, timeline, y, zone)
    starts, ends = _spans(points)
    middle, provisional = (starts + ends) / 2, np.array([point.figures.provisional for point in points])
    plot.segments("whisker", middle, low, middle, high)
    each = _days(points[0].days) if isinstance(points[0], PeriodFigures) else "one shift"
    plot.dots("point", middle[~provisional], recall[~provisional], f"{formats.capital(each)}, with 95% interval")
    plot.dots("hollow", middle[provisional], recall[provisional], "Provisional")
    edges = np.column_stack(_spans(pooled))
    if 1 < len(pooled) < len(points):
        plot.line("now", edges.ravel(), _values(pooled, "recall")[0].repeat(2), f"Pooled, {_days(pooled[0].days)}")
    if backdrop.baseline is not None and len(known := backdrop.baseline.dropna()):
        # It follows the product mix from shift to shift, which would only add noise to the picture.
        at, values = pd.DatetimeIndex(known.index).as_unit("s").astype("int64").to_numpy(), known.to_numpy()
        levels = [values[first:last].mean() if first < last else np.nan for first, last in at.searchsorted(edges)]
        plot.line("before", edges.ravel(), np.repeat(levels, 2), "Baseline")
    if target := backdrop.target:
        plot.line("target", [plot.x.low, plot.x.high], target, f"Target {formats.exact_percent(target)}")
    unknown = np.isnan(recall) & np.array([point.figures.status is not RecallStatus.NO_DEFECTS for point in points])
    plot.boxes("unknown", starts[unknown], y.low, ends[unknown], y.high, "Recall not known")
    return plot


def _rejects(timeline: FiguresOverTime, zone: tzinfo, large: bool) -> Plot:
    """The reject rate, which needs no truth and so is the first to move."""
    (rate,) = _values(timeline.points, "reject_rate")
    # A shift of a few units can reject them all, and must not flatten the rest.
    top = min(max(rate.max(), 0.001), max(4 * float(np.quantile(rate, 0.95)), 0.01))
    y = share_axis(0, top, 4 if large else 2)
    plot = _dated("Units rejected", "The share of units rejected, over time.", timeline, y, zone)
    starts, ends = _spans(timeline.points)
    gap = (ends - starts) / 8
    plot.boxes("rejects", starts + gap, 0, ends - gap, rate)
    if not large:
        plot.size, plot.legend = "low", {}
    return plot


def _values(rows: Sequence[TimedFigures], *names: str) -> list[Floats]:
    return [np.array([getattr(row.figures, name) for row in rows], float) for name in names]


def _spans(rows: Sequence[TimedFigures]) -> tuple[Floats, Floats]:
    return np.array([row.start.timestamp() for row in rows]), np.array([row.end.timestamp() for row in rows])


def _days(days: int) -> str:
    return "one day" if days == 1 else f"about {days} days"


def _dated(title: str, description: str, timeline: FiguresOverTime, y: Axis, zone: tzinfo) -> Plot:
    points, backdrop = timeline.points, timeline.backdrop
    start, end = points[0].start, max(point.end for point in points)
    if backdrop.span:
        start, end = min(start, backdrop.span[0]), max(end, backdrop.span[1])
    x = Axis(start.timestamp(), end.timestamp(), _time_ticks(start, end, zone))
    plot = Plot(title, description, x, y, "wide")
    troubles = [(a.onset.timestamp(), b.timestamp()) for a, b in backdrop.troubles if a.onset < end and b > start]
    plot.boxes("trouble", [a for a, _ in troubles], y.low, [b for _, b in troubles], y.high, "Under alert")
    plot.grid()
    moments = [moment.timestamp() for moment, _ in _events(backdrop) if start <= moment <= end]
    plot.segments("event", moments, y.low, moments, y.high)
    return plot


def _time_ticks(start: datetime, end: datetime, zone: tzinfo) -> list[tuple[float, str]]:
    """At the hour at which the first shift began, so that a tick marks the start of a production day."""
    first, days = start.astimezone(zone), (end - start) / timedelta(days=1)
    step = next((step for step in _DAY_STEPS if days / step <= 5.5), _DAY_STEPS[-1])
    moments = (
        datetime.combine(first.date() + timedelta(days=day), time(first.hour, first.minute), zone)
        for day in range(0, int(days) + 1, step)
    )
    return [(at.timestamp(), formats.short_day(at) if days < 300 else f"{at:%b %Y}") for at in moments]


def _events(backdrop: Backdrop) -> list[tuple[datetime, str]]:
    return [
        *((alert.onset, f"Onset of alert {alert.id}") for alert, _ in backdrop.troubles),
        *((at, f"Model {formats.name(model)}") for at, model in backdrop.models),
        *((at, "Settings changed") for at in backdrop.settings_changes),
    ]


def _labels(plot: Plot, backdrop: Backdrop) -> list[Label]:
    names: dict[float, list[str]] = {}
    for moment, name in sorted(_events(backdrop)):
        if plot.x.low <= moment.timestamp() <= plot.x.high:
            names.setdefault(moment.timestamp(), []).append(name)
    return [plot.x.label(at, " · ".join(together[:3])) for at, together in names.items()][-_LABEL_LINES:]
