"""Figures as people read them. What is unknown reads as a dash, never as a number."""

from math import isnan

from inspector.analysis.study import Row
from inspector.core.codes import RecallStatus
from inspector.text import formats

# A recall whose interval is wider than this says little, and must not look like one that says much.
THIN = 0.3


def interval(row: Row, rate: str) -> str:
    if isnan(row[rate]):
        return ""
    low, high = row[f"{rate}_low"], row[f"{rate}_high"]
    return (
        f"{formats.decimal(low)}–{formats.decimal(high)}"
        if rate == "roc_auc"
        else f"{formats.percent(low)[:-1]}–{formats.percent(high)}"
    )


def estimated(row: Row) -> bool:
    """Whether checked units stand for others in this group's recall."""
    return bool(row["estimated_tp"] > row["tp"] or row["partly_audited"] or row["coverage"] < 1)


def thin(row: Row) -> bool:
    return bool(row["recall_high"] - row["recall_low"] > THIN)


def recall_counts(row: Row) -> str:
    if isnan(row["recall"]):
        if row["status"] == RecallStatus.NO_DEFECTS:
            return f"None among {formats.count(row['tn'] + row['fp'], 'checked unit')}"
        known = formats.count(row["fn"], "escape") if row["fn"] else "escapes not"
        return f"{row['tp']:,} caught, {known} known" if row["verified"] else "No unit has a truth yet"
    if estimated(row):
        return f"{row['tp']:,} caught, {formats.count(row['fn'], 'escape')} found"
    return f"{row['tp']:,} of {formats.count(row['tp'] + row['fn'], 'defect')} caught"


def recall_text(row: Row) -> str:
    if isnan(row["recall"]):
        return f"{row['status']}, {formats.count(row['units'], 'unit')}"
    return f"{formats.percent(row['recall'])} ({interval(row, 'recall')}), {recall_counts(row)}"


def unscored(units: int) -> str:
    return f"No score on {formats.count(units, 'unit')}: they count in every rate, but in no curve."
