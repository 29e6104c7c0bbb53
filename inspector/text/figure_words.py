"""Figures as people read them. What is unknown reads as a dash, never as a number."""

from math import isnan

from inspector.core.codes import RecallStatus
from inspector.core.figures import Figures, Rate, RateName
from inspector.text import formats

# A recall whose interval is wider than this says little, and must not look like one that says much.
THIN = 0.3


def interval(figures: object, name: RateName) -> str:
    """The ends of a rate's interval, or nothing if it is unknown. `figures` is anything that `Rate.of` takes."""
    value, low, high = Rate.of(figures, name)
    if isnan(value):
        return ""
    if name == "roc_auc":
        return f"{formats.decimal(low)}–{formats.decimal(high)}"
    return f"{formats.percent(low, sign='')}–{formats.percent(high)}"


def with_interval(figures: object, name: RateName) -> str:
    return f"{formats.percent(getattr(figures, name))} ({interval(figures, name)})"


def is_thin(recall: Rate) -> bool:
    return recall.high - recall.low > THIN


def recall_counts(figures: Figures) -> str:
    if isnan(figures.recall):
        if figures.status is RecallStatus.NO_DEFECTS:
            return f"None among {formats.count(figures.tn + figures.fp, 'checked unit')}"
        known = formats.count(figures.fn, "escape") if figures.fn else "escapes not"
        return f"{figures.tp:,} caught, {known} known" if figures.verified else "No unit has a truth yet"
    if figures.is_estimate:
        return f"{figures.tp:,} caught, {formats.count(figures.fn, 'escape')} found"
    return f"{figures.tp:,} of {formats.count(figures.tp + figures.fn, 'defect')} caught"


def recall_text(figures: Figures) -> str:
    if isnan(figures.recall):
        return f"{figures.status}, {formats.count(figures.units, 'unit')}"
    return f"{with_interval(figures, 'recall')}, {recall_counts(figures)}"


def unscored(units: int) -> str:
    return f"No score on {formats.count(units, 'unit')}: they count in every rate, but in no curve."
