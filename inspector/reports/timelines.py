"""Charts over time: recall, rejects, and the small trend of each line."""

from collections.abc import Sequence
from dataclasses import dataclass
from datetime import datetime, time, timedelta, tzinfo

import numpy as np
import pandas as pd

from inspector.analysis.study import Row
from inspector.core.arrays import Floats
from inspector.core.codes import RecallStatus
from inspector.reports.plot import Axis, Label, Plot, share_axis
from inspector.text import formats

# Beyond this many shifts, a point stands for a run of days.
MOST_POINTS = 190
POOLED_POINTS = 10
_MOST_EVENTS = 4
_DAY_STEPS = (1, 2, 7, 14, 28, 56, 91, 182, 364, 728)


@dataclass(frozen=True)
class Backdrop:
    """What a line's figures are drawn against."""

    zone: tzinfo
    # Set where the chart must reach beyond the data, so that a silence shows.
    span: tuple[datetime, datetime] | None = None
    target: float | None = None
    # By the start of each shift.
    baseline: pd.Series | None = None
    events: Sequence[tuple[datetime, str]] = ()
    troubles: Sequence[tuple[datetime, datetime]] = ()


def over_time(
    points: Sequence[Row], pooled: Sequence[Row], backdrop: Backdrop, rejects_first: bool = False
) -> list[Plot]:
    """`points` are shifts, or runs of days where shifts are too many; `pooled` are longer runs."""
    recall = _recall(points, pooled, backdrop)
    rejects = _rejects(points, backdrop, large=rejects_first or recall is None)
    plots = [plot for plot in ((rejects, recall) if rejects_first else (recall, rejects)) if plot]
    plots[0].events = _events(plots[0], backdrop)
    return plots


def trend(pooled: Sequence[Row], span: tuple[datetime, datetime], lowest: float, target: float | None) -> Plot | None:
    """A small picture of recall. Every line's is on the same scale, from `lowest` to 100%."""
    known = [row for row in pooled if row["recall"] >= 0]
    if not known:
        return None
    said = f"Recall went from {formats.percent(known[0]['recall'])} to {formats.percent(known[-1]['recall'])}."
    plot = Plot("Trend", said, Axis(span[0].timestamp(), span[1].timestamp()), Axis(lowest, 1))
    middle = np.mean(_spans(known), axis=0)
    recall, low, high, provisional = _values(known, "recall", "recall_low", "recall_high", "provisional")
    plot.band("band", middle, low, high)
    if target:
        plot.line("target", [plot.x.low, plot.x.high], target)
    settled = int(np.append(provisional, 1).argmax())
    plot.line("now", middle[:settled], recall[:settled])
    plot.line("now unsettled", middle[max(0, settled - 1) :], recall[max(0, settled - 1) :])
    plot.dots("hollow" if provisional[-1] else "point", middle[-1:], recall[-1:])
    return plot


def _recall(points: Sequence[Row], pooled: Sequence[Row], backdrop: Backdrop) -> Plot | None:
    recall, low, high = _values(points, "recall", "recall_low", "recall_high")
    if np.isnan(recall).all():
        return None
    lowest = min(np.nanmin(recall), backdrop.target or 1, float(np.nanmedian(low)))
    y = share_axis(max(0, lowest - 0.02), 1)
    said = "Recall over time, with 95% intervals. The table of shifts holds the figures."
    plot = _dated("Defects caught (recall)", said, points, y, backdrop)
    starts, ends = _spans(points)
    middle, provisional = (starts + ends) / 2, np.array([point["provisional"] for point in points])
    plot.segments("whisker", middle, low, middle, high)
    each = _days(points[0]["days"]) if "days" in points[0] else "one shift"
    plot.dots("point", middle[~provisional], recall[~provisional], f"{formats.capital(each)}, with 95% interval")
    plot.dots("hollow", middle[provisional], recall[provisional], "Provisional")
    edges = np.column_stack(_spans(pooled))
    if 1 < len(pooled) < len(points):
        plot.line("now", edges.ravel(), _values(pooled, "recall")[0].repeat(2), f"Pooled, {_days(pooled[0]['days'])}")
    if backdrop.baseline is not None and len(known := backdrop.baseline.dropna()):
        # It follows the product mix from shift to shift, which would only add noise to the picture.
        at, values = known.index.as_unit("s").asi8, known.to_numpy()
        levels = [values[first:last].mean() if first < last else np.nan for first, last in at.searchsorted(edges)]
        plot.line("before", edges.ravel(), np.repeat(levels, 2), "Baseline")
    if target := backdrop.target:
        plot.line("target", [plot.x.low, plot.x.high], target, f"Target {formats.exact_percent(target)}")
    unknown = np.isnan(recall) & np.array([point["status"] != RecallStatus.NO_DEFECTS for point in points])
    plot.boxes("unknown", starts[unknown], y.low, ends[unknown], y.high, "Recall not known")
    return plot


def _rejects(points: Sequence[Row], backdrop: Backdrop, large: bool) -> Plot:
    """Needs no truth, so it is the first to move."""
    (rate,) = _values(points, "reject_rate")
    # A shift of a few units can reject them all, and must not flatten the rest.
    top = min(max(rate.max(), 0.001), max(4 * float(np.quantile(rate, 0.95)), 0.01))
    y = share_axis(0, top, 4 if large else 2)
    plot = _dated("Units rejected", "The share of units rejected, over time.", points, y, backdrop)
    starts, ends = _spans(points)
    gap = (ends - starts) / 8
    plot.boxes("rejects", starts + gap, 0, ends - gap, rate)
    if not large:
        plot.size, plot.legend = "low", {}
    return plot


def _values(rows: Sequence[Row], *names: str) -> list[Floats]:
    return [np.array([row[name] for row in rows], float) for name in names]


def _spans(rows: Sequence[Row]) -> tuple[Floats, Floats]:
    return np.array([row["start"].value for row in rows]) / 1e9, np.array([row["end"].value for row in rows]) / 1e9


def _days(days: int) -> str:
    return "one day" if days == 1 else f"about {days} days"


def _dated(title: str, description: str, points: Sequence[Row], y: Axis, backdrop: Backdrop) -> Plot:
    start, end = points[0]["start"].to_pydatetime(), max(point["end"] for point in points).to_pydatetime()
    if backdrop.span:
        start, end = min(start, backdrop.span[0]), max(end, backdrop.span[1])
    x = Axis(start.timestamp(), end.timestamp(), _time_ticks(start, end, backdrop.zone))
    plot = Plot(title, description, x, y, "wide")
    troubles = [(a.timestamp(), b.timestamp()) for a, b in backdrop.troubles if a < end and b > start]
    plot.boxes("trouble", [a for a, _ in troubles], y.low, [b for _, b in troubles], y.high, "Under alert")
    plot.grid()
    moments = [moment.timestamp() for moment, _ in backdrop.events if start <= moment <= end]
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


def _events(plot: Plot, backdrop: Backdrop) -> list[Label]:
    names: dict[float, list[str]] = {}
    for moment, name in sorted(backdrop.events):
        if plot.x.low <= moment.timestamp() <= plot.x.high:
            names.setdefault(moment.timestamp(), []).append(name)
    return [plot.x.label(at, " · ".join(together[:3])) for at, together in names.items()][-_MOST_EVENTS:]
