"""The columns that tables of figures share. Plant words head them, with the statistical name beneath."""

from collections.abc import Callable, Sequence
from datetime import date, datetime
from math import floor, isnan

from inspector.analysis.keyed_figures import KeyedFigures
from inspector.core.codes import RecallStatus
from inspector.core.fields import COUNTS
from inspector.core.figures import Figures, Rate
from inspector.reports.tables import Bar, Cell, Column, Row
from inspector.text import formats
from inspector.text.figure_words import interval, is_thin


def figure_fields(*names: str) -> tuple[str, ...]:
    return tuple(f"figures.{name}" for name in names)


COUNT_FIELDS = figure_fields(
    *COUNTS,
    "audited",
    *(f"{rate}{end}" for rate in ("recall", "fpr") for end in ("", "_low", "_high")),
    "estimated_escapes",
    "provisional",
    "status",
)
AUC_FIELDS = figure_fields("roc_auc", "roc_auc_low", "roc_auc_high", "auc_optimistic")


def fields_in_use(rows: Sequence[KeyedFigures]) -> tuple[str, ...]:
    """The counts that only stations or retests give rise to, as far as any row has them."""
    least = {"retest_escapes": 1, "shared_escapes": 1, "stations": 2}
    return figure_fields(*(name for name in least if any(getattr(row.figures, name) >= least[name] for row in rows)))


def units(rows: Sequence[KeyedFigures]) -> Column[KeyedFigures]:
    """The count of units, which is one of inspections where a row pools stations."""
    head = "Inspections" if any(row.figures.stations > 1 for row in rows) else "Units"
    return _of_figures(head, lambda figures: f"{figures.units:,}")


def text(head: str, value: Callable[[Row], str]) -> Column[Row]:
    return Column(head, lambda row: formats.name(value(row)), kind="t")


def count(head: str, value: Callable[[Row], float], subhead: str = "") -> Column[Row]:
    return Column(head, lambda row: formats.number(value(row)), subhead)


def decimal(head: str, value: Callable[[Row], float], subhead: str = "") -> Column[Row]:
    return Column(head, lambda row: formats.decimal(value(row)), subhead)


def day_cell(day: date, start: datetime | None = None) -> Cell:
    return Cell(formats.long_day(day), key=int(start.timestamp()) if start else day.toordinal())


def moment_cell(moment: datetime) -> Cell:
    return Cell(formats.moment(moment), key=int(moment.timestamp()))


def recall_cell(figures: object) -> Cell:
    recall = Rate.of(figures, "recall")
    return Cell(formats.percent(recall.value), interval(figures, "recall"), thin=is_thin(recall))


def fpr_cell(figures: object) -> Cell:
    return Cell(formats.percent(Rate.of(figures, "fpr").value), interval(figures, "fpr"))


def _of_figures(
    head: str, cell: Callable[[Figures], Cell | str], subhead: str = "", kind: str = "n"
) -> Column[KeyedFigures]:
    return Column(head, lambda row: cell(row.figures), subhead, kind)


def _recall(figures: Figures) -> Cell:
    return Cell("", figures.status) if isnan(figures.recall) else recall_cell(figures)


def _escapes(figures: Figures) -> Cell:
    if not figures.known_escapes and isnan(figures.estimated_fn):
        return Cell(formats.UNKNOWN)
    more, retests = figures.estimated_escapes >= figures.fn + 0.5, figures.retest_escapes
    notes = [f"est. {figures.estimated_escapes + retests:,.0f}"] * more + [f"{retests:,} on retest"] * (retests > 0)
    return Cell(f"{figures.known_escapes:,}", ", ".join(notes))


def _of_rejects(figures: Figures, units: int) -> str:
    return formats.UNKNOWN if figures.rejected and not figures.tp + figures.fp else f"{units:,}"


def _auc(figures: Figures) -> Cell:
    note = "optimistic" if figures.auc_optimistic else interval(figures, "roc_auc")
    return Cell(formats.decimal(figures.roc_auc), note)


def _unsettled(figures: Figures) -> str:
    notes = (figures.status is RecallStatus.INCOMPLETE and "incomplete", figures.provisional and "provisional")
    return ", ".join(note for note in notes if note)


AUDITED = _of_figures("Audited", lambda figures: f"{figures.audited:,}", "passes")
RECALL = _of_figures("Defects caught", _recall, "recall, 95% interval", "r")
CAUGHT = _of_figures("Catches", lambda figures: _of_rejects(figures, figures.tp), "confirmed")
FALSE_CALLS = _of_figures("False calls", lambda figures: _of_rejects(figures, figures.fp), "confirmed")
ESCAPES = _of_figures("Escapes", _escapes, "found", "r")
FPR = _of_figures("False-call rate", fpr_cell, "of good units", "r")
AUC = _of_figures("Ranking", _auc, "ROC AUC", "r")
UNSETTLED = _of_figures("Note", _unsettled, kind="t")
OUTCOME = (RECALL, CAUGHT, ESCAPES, FALSE_CALLS, FPR)


def recall_bars(rows: Sequence[KeyedFigures]) -> Column[KeyedFigures]:
    """Each row's recall and interval on one scale, which ends at 100%."""
    lowest = min((row.figures.recall_low for row in rows if row.figures.recall >= 0), default=0)
    start = min(0.8, floor(10 * lowest) / 10)

    def cell(figures: Figures) -> Cell:
        if isnan(figures.recall):
            return Cell("")
        dot, low, high = (100 * (share - start) / (1 - start) for share in Rate.of(figures, "recall"))
        return Cell("", bar=Bar(low, high - low, dot))

    return _of_figures(f"{start:.0%}", cell, "100%", "b")
