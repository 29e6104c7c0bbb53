"""The long tables that pages share: metrics, shifts, batches, escapes and rows set aside."""

from collections.abc import Iterable, Sequence
from datetime import date
from math import isnan, nan

import pandas as pd

from inspector.analysis.snapshot import ESCAPE_FIELDS, Snapshot
from inspector.analysis.study import Row, rows_of
from inspector.core.fields import FIGURES, RATES
from inspector.metrics.confusion import CELLS, class_report
from inspector.metrics.figures import spread
from inspector.reports import columns, words
from inspector.reports.tables import Cell, Column, Table
from inspector.text import formats
from inspector.text.labels import REASONS

_METRIC_NAMES = {
    "recall": "Defects caught (recall, sensitivity, TPR)",
    "precision": "True rejects (precision)",
    "specificity": "Good units passed (specificity)",
    "fpr": "False-call rate (FPR)",
    "accuracy": "Accuracy",
    "f1": "F1",
    "g_mean": "G-mean",
    "balanced_accuracy": "Balanced accuracy",
    "mcc": "Matthews correlation (MCC)",
    "kappa": "Cohen’s kappa",
    "roc_auc": "ROC AUC",
    "average_precision": "Average precision",
    "reject_rate": "Reject rate",
}


def metric_tables(total: Row, shifts: Sequence[Row]) -> list[Table]:
    """The per-class report, and every rate with its spread across fully verified shifts."""
    spreads = spread(pd.DataFrame({name: [row[name] for row in shifts] for name in ("verified", "units", *RATES)}))
    rows = [
        row | {f"value{end}": total.get(row["metric"] + end, nan) for end in ("", "_low", "_high")}
        for row in rows_of(spreads.reset_index())
    ]

    def figure(head: str, field: str, subhead: str = "") -> Column:
        return Column(head, lambda row: formats.decimal(row[field]), subhead)

    def interval(row: Row) -> str:
        return "" if isnan(row["value_low"]) else f"{row['value_low']:.4f}–{row['value_high']:.4f}"

    metrics = [
        Column("Metric", lambda row: _METRIC_NAMES[row["metric"]], kind="t"),
        Column("Pooled", lambda row: Cell(formats.decimal(row["value"]), interval(row)), "95% interval", "r"),
        figure("Mean", "mean", "of shifts"),
        figure("Spread", "std", "standard deviation"),
        columns.count("Shifts", "shifts", "fully verified"),
    ]
    classes = rows_of(class_report(*(total[f"estimated_{cell}"] for cell in CELLS)).reset_index())
    per_class = [
        columns.text("Class", "class"),
        *(figure(field.title(), field) for field in ("precision", "recall", "f1")),
        columns.count("Support", "support", "estimated units" if words.estimated(total) else "units"),
    ]
    fields = ("metric", "value", "value_low", "value_high", "mean", "std", "shifts")
    return [
        Table("Per-class report", "classes", per_class, classes, list(classes[0]), sortable=False),
        Table("All metrics", "metrics", metrics, rows, fields, len(rows), sortable=False),
    ]


def _line_column(with_line: bool) -> list[Column]:
    return [columns.text("Line", "line")] if with_line else []


def shift_table(shifts: Sequence[Row], with_line: bool, most: int) -> Table:
    def when(row: Row) -> Cell:
        return Cell(formats.long_day(row["day"]), key=row["start"].value // 10**9)

    shown = [Column("Day", when, kind="t"), *_line_column(with_line), columns.text("Shift", "shift"), columns.UNITS]
    shown += [columns.AUDITED, *columns.OUTCOME, columns.UNSETTLED]
    return Table("Shifts", "shifts", shown, shifts[::-1], ("line", "day", "shift", *FIGURES), most, "the newest")


def batch_table(batches: Sequence[Row], with_line: bool, most: int, since: date | None) -> Table:
    too_many = len(batches) > most
    rows = sorted(batches, key=lambda row: (too_many and row["fn"] > 0, row["last"], row["batch"]), reverse=True)
    day = Column("Last day", lambda row: Cell(formats.long_day(row["last"]), key=row["last"].toordinal()), kind="t")
    shown = [columns.text("Batch", "batch"), *_line_column(with_line), day, columns.UNITS, *columns.OUTCOME]
    shown.append(columns.UNSETTLED)
    fields = ("line", "batch", "first", "last", *columns.COUNT_FIELDS)
    title = f"Batches since {formats.long_day(since)}" if since else "Batches"
    return Table(title, "batches", shown, rows, fields, most, "those with escapes, then the newest")


def escape_table(escapes: Sequence[Row], with_line: bool, most: int) -> Table:
    rows = escapes[::-1]
    heads = {
        "batch": "Batch",
        "unit": "Unit",
        "defect_type": "Defect type",
        "product": "Product",
        "model": "Model",
        "truth_source": "Found by",
    }
    shown = [
        Column("Inspected", lambda row: Cell(formats.moment(row["time"]), key=row["time"].value // 10**9), kind="t"),
        *_line_column(with_line),
        columns.text("Shift", "shift"),
        *(columns.text(head, field) for field, head in heads.items() if any(row[field] for row in rows[:most])),
    ]
    if any(not isnan(row["score"]) for row in rows[:most]):
        shown.append(Column("Score", lambda row: formats.UNKNOWN if isnan(row["score"]) else f"{row['score']:.4g}"))
    return Table("Escapes", "escapes", shown, rows, ESCAPE_FIELDS, most, "the newest")


def set_aside_rows(snapshot: Snapshot, first: date | None, last: date | None) -> list[Row]:
    """Those of the given days, and those that have no day."""
    aside = snapshot.set_aside
    inside = aside["day"].between(pd.Timestamp(first or date.min), pd.Timestamp(last or date.max))
    return rows_of(aside[inside | aside["day"].isna()])


def set_aside_table(aside: Iterable[Row]) -> Table:
    found: dict[str, Row] = {}
    for row in aside:
        total = found.setdefault(row["reason"], {"reason": row["reason"], "rows": 0, "values": {}})
        total["rows"] += row["rows"]
        total["values"] |= dict.fromkeys(filter(None, [row["value"]]))
    rows: list[Row] = [row | {"examples": ", ".join(list(row["values"])[:5])} for row in found.values()]
    shown = [
        Column("Reason", lambda row: formats.capital(REASONS[row["reason"]].replace("`", "")), kind="t"),
        columns.count("Rows", "rows"),
    ]
    if any(row["examples"] for row in rows):
        shown.append(Column("Examples", lambda row: row["examples"], kind="t prose"))
    return Table(
        "Rows set aside", "set-aside", shown, sorted(rows, key=lambda row: -row["rows"]), ("reason", "rows", "examples")
    )
