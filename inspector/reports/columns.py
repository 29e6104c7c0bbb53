"""The columns that tables of figures share. Plant words head them, with the statistical name beneath."""

from collections.abc import Sequence
from math import floor, isnan

from inspector.analysis.study import Row
from inspector.core.codes import RecallStatus
from inspector.core.fields import COUNTS
from inspector.metrics.curves import Curve
from inspector.reports import words
from inspector.reports.tables import Bar, Cell, Column
from inspector.text import formats

# Plants work at false-call rates up to about this, so that is where models are compared.
LOW_FPR = 0.01
COUNT_FIELDS = (
    *COUNTS,
    "audited",
    *(f"{rate}{end}" for rate in ("recall", "fpr") for end in ("", "_low", "_high")),
    "estimated_escapes",
    "provisional",
    "status",
)
AUC_FIELDS = ("roc_auc", "roc_auc_low", "roc_auc_high", "auc_optimistic")
CURVE_FIELDS = ("partial_auc_to_1pct_fpr", "recall_at_1pct_fpr")


def text(head: str, field: str) -> Column:
    return Column(head, lambda row: formats.name(row[field]), kind="t")


def count(head: str, field: str, subhead: str = "") -> Column:
    return Column(head, lambda row: formats.number(row[field]), subhead)


def rate(head: str, field: str, subhead: str) -> Column:
    return Column(head, lambda row: Cell(formats.percent(row[field]), words.interval(row, field)), subhead, "r")


def _recall(row: Row) -> Cell:
    if isnan(row["recall"]):
        return Cell("", row["status"])
    return Cell(formats.percent(row["recall"]), words.interval(row, "recall"), thin=words.thin(row))


def _escapes(row: Row) -> Cell:
    if not row["fn"] and isnan(row["estimated_fn"]):
        return Cell(formats.UNKNOWN)
    more = row["estimated_escapes"] >= row["fn"] + 0.5
    return Cell(f"{row['fn']:,}", f"est. {row['estimated_escapes']:,.0f}" if more else "")


def _of_rejects(head: str, field: str) -> Column:
    def cell(row: Row) -> str:
        return formats.UNKNOWN if row["rejected"] and not row["tp"] + row["fp"] else f"{row[field]:,}"

    return Column(head, cell, "confirmed")


def _auc(row: Row) -> Cell:
    return Cell(
        formats.decimal(row["roc_auc"]), "optimistic" if row["auc_optimistic"] else words.interval(row, "roc_auc")
    )


def _unsettled(row: Row) -> str:
    notes = (row["status"] == RecallStatus.INCOMPLETE and "incomplete", row["provisional"] and "provisional")
    return ", ".join(note for note in notes if note)


UNITS = count("Units", "units")
AUDITED = count("Audited", "audited", "passes")
RECALL = Column("Defects caught", _recall, "recall, 95% interval", "r")
CAUGHT, FALSE_CALLS = _of_rejects("Catches", "tp"), _of_rejects("False calls", "fp")
ESCAPES = Column("Escapes", _escapes, "found", "r")
FPR = rate("False-call rate", "fpr", "of good units")
AUC = Column("Ranking", _auc, "ROC AUC", "r")
UNSETTLED = Column("Note", _unsettled, kind="t")
OUTCOME = (RECALL, CAUGHT, ESCAPES, FALSE_CALLS, FPR)
CURVES = (
    Column("Partial AUC", lambda row: formats.decimal(row[CURVE_FIELDS[0]]), "to 1% FPR"),
    Column("Recall", lambda row: formats.percent(row[CURVE_FIELDS[1]]), "at 1% FPR"),
)


def with_curve_figures(row: Row) -> Row:
    curve: Curve | None = row["curve"]
    values = (curve.partial_auc(LOW_FPR), curve.recall_at(LOW_FPR)) if curve else (float("nan"),) * 2
    return row | dict(zip(CURVE_FIELDS, values, strict=True))


def recall_bars(rows: Sequence[Row]) -> Column:
    """Each row's recall and interval on one scale, which ends at 100%."""
    start = min(0.8, floor(10 * min((row["recall_low"] for row in rows if row["recall"] >= 0), default=0)) / 10)

    def cell(row: Row) -> Cell:
        if isnan(row["recall"]):
            return Cell("")
        low, dot, high = (100 * (row[name] - start) / (1 - start) for name in ("recall_low", "recall", "recall_high"))
        return Cell("", bar=Bar(low, high - low, dot))

    return Column(f"{start:.0%}", cell, "100%", "b")
