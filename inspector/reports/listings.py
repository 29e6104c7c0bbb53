"""The long tables that pages share: metrics, shifts, batches, escapes and rows set aside."""

from collections.abc import Sequence
from datetime import date
from math import isnan
from operator import attrgetter

from inspector.analysis.keyed_figures import BatchFigures, ShiftFigures
from inspector.analysis.snapshot import Escape
from inspector.core.fields import FIGURES
from inspector.core.figures import Figures
from inspector.reports import columns
from inspector.reports.tables import Cell, Column, Table
from inspector.text import formats
from inspector.text.figure_words import station_label, unit_word
from inspector.text.labels import REASONS
from inspector.views.summaries import ClassSummary, MetricSummary, SetAsideSummary, class_summaries, metric_summaries

Placed = ShiftFigures | BatchFigures | Escape
LINE: Column[Placed] = columns.text("Line", lambda row: row.line)
STATION: Column[Placed] = Column("Station", lambda row: station_label(row.station), kind="t")
SHIFT: Column[ShiftFigures | Escape] = columns.text("Shift", lambda row: row.shift)
_PASSED_ON = {"first": "At first", "retest": "On a retest"}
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


def place_columns(rows: Sequence[Placed], with_line: bool) -> list[Column[Placed]]:
    """The line, if asked for, and the station, unless the rows are of one line and share it."""
    stations = {row.station for row in rows}
    return [LINE] * with_line + [STATION] * (any(stations) and (with_line or len(stations) > 1))


def place_fields(rows: Sequence[Placed]) -> tuple[str, ...]:
    return ("line", "station") if any(row.station for row in rows) else ("line",)


def class_table(total: Figures) -> Table[ClassSummary]:
    shown: list[Column[ClassSummary]] = [
        columns.text("Class", lambda row: row.name),
        columns.decimal("Precision", lambda row: row.precision),
        columns.decimal("Recall", lambda row: row.recall),
        columns.decimal("F1", lambda row: row.f1),
        columns.count("Support", lambda row: row.support, "estimated " * total.is_estimate + f"{unit_word(total)}s"),
    ]
    fields = (("class", "name"), *ClassSummary._fields[1:])
    return Table("Per-class report", "classes", shown, class_summaries(total), fields, sortable=False)


def metric_table(total: Figures, shifts: Sequence[ShiftFigures]) -> Table[MetricSummary]:
    def interval(row: MetricSummary) -> str:
        return "" if isnan(row.value_low) else f"{row.value_low:.4f}–{row.value_high:.4f}"

    shown: list[Column[MetricSummary]] = [
        Column("Metric", lambda row: _METRIC_NAMES[row.metric], kind="t"),
        Column("Pooled", lambda row: Cell(formats.decimal(row.value), interval(row)), "95% interval", "r"),
        columns.decimal("Mean", lambda row: row.mean, "of shifts"),
        columns.decimal("Spread", lambda row: row.std, "standard deviation"),
        columns.count("Shifts", lambda row: row.shifts, "fully verified"),
    ]
    rows = metric_summaries(total, shifts)
    return Table("All metrics", "metrics", shown, rows, MetricSummary._fields, sortable=False)


def shift_table(shifts: Sequence[ShiftFigures], with_line: bool) -> Table[ShiftFigures]:
    shown: list[Column[ShiftFigures]] = [Column("Day", lambda row: columns.day_cell(row.day, row.start), kind="t")]
    shown += [*place_columns(shifts, with_line), SHIFT, columns.units(shifts), columns.AUDITED]
    shown += [*columns.OUTCOME, columns.UNSETTLED]
    fields = (*place_fields(shifts), "day", "shift", *columns.figure_fields(*FIGURES), *columns.fields_in_use(shifts))
    return Table("Shifts", "shifts", shown, shifts[::-1], fields, "the newest")


def batch_table(batches: Sequence[BatchFigures], with_line: bool, since: date | None) -> Table[BatchFigures]:
    rows = sorted(batches, key=lambda row: (row.last, row.batch), reverse=True)
    shown: list[Column[BatchFigures]] = [columns.text("Batch", lambda row: row.batch), *place_columns(rows, with_line)]
    shown.append(Column("Last day", lambda row: columns.day_cell(row.last), kind="t"))
    shown += [columns.units(rows), *columns.OUTCOME, columns.UNSETTLED]
    fields = (*place_fields(rows), "batch", "first", "last", *columns.COUNT_FIELDS, *columns.fields_in_use(rows))
    title = f"Batches since {formats.long_day(since)}" if since else "Batches"
    order = "those with escapes, then the newest"
    return Table(title, "batches", shown, rows, fields, order, priority=lambda row: row.figures.known_escapes > 0)


def escape_table(escapes: Sequence[Escape], with_line: bool) -> Table[Escape]:
    heads = {
        "batch": "Batch",
        "unit": "Unit",
        "defect_type": "Defect type",
        "product": "Product",
        "model": "Model",
        "truth_source": "Found by",
    }
    shown: list[Column[Escape]] = [Column("Inspected", lambda row: columns.moment_cell(row.time), kind="t")]
    shown += [*place_columns(escapes, with_line), SHIFT]
    shown += [columns.text(head, attrgetter(key)) for key, head in heads.items() if any(map(attrgetter(key), escapes))]
    if any(not isnan(row.score) for row in escapes):
        shown.append(Column("Score", lambda row: formats.UNKNOWN if isnan(row.score) else f"{row.score:.4g}"))
    in_use = {
        "station": any(row.station for row in escapes),
        "passed_on": any(row.passed_on == "retest" for row in escapes),
    }
    if in_use["passed_on"]:
        shown.insert(1, Column("Passed", lambda row: _PASSED_ON[row.passed_on], kind="t"))
    fields = [name for name in Escape._fields if in_use.get(name, True)]
    return Table("Escapes", "escapes", shown, escapes[::-1], fields, "the newest")


def set_aside_table(rows: Sequence[SetAsideSummary]) -> Table[SetAsideSummary]:
    shown: list[Column[SetAsideSummary]] = [
        Column("Reason", lambda row: formats.capital(REASONS[row.reason].replace("`", "")), kind="t"),
        columns.count("Rows", lambda row: row.rows),
    ]
    if any(row.examples for row in rows):
        shown.append(Column("Examples", lambda row: row.examples, kind="t prose"))
    return Table("Rows set aside", "set-aside", shown, rows, SetAsideSummary._fields)
