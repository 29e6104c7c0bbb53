"""Shifts, models and other groups side by side, with a plain word on whether they differ."""

from collections.abc import Sequence

from inspector.analysis.study import Row
from inspector.config import Config
from inspector.metrics.comparison import Rate, clearest_gap
from inspector.reports import columns
from inspector.reports.tables import Section, Table
from inspector.text import formats

_MOST_COMPARED = 40
_COMPARED = {"recall": "recall", "fpr": "the false-call rate", "roc_auc": "ROC AUC"}


def breakdown_keys(config: Config) -> list[str]:
    """The keys, beside shift and model, that this plant's units can be told apart by."""
    mapped = [key for key in ("defect_type", "product") if getattr(config.source.columns, key)]
    return [*mapped, *config.source.breakdowns]


def side_by_side(key: str, field: str, rows: Sequence[Row], place: int) -> Section | None:
    """None if there is nothing to compare. `field` holds each row's value of `key`."""
    kind = "defect type" if key == "defect_type" else key
    rows = [row for row in rows if key != "defect_type" or row["tp"] + row["fn"]]
    if len(rows) < 2 or not any(row["tp"] + row["fp"] + row["fn"] + row["tn"] for row in rows):
        return None
    if key not in ("shift", "model") or len(rows) > Table.most:
        rows = sorted(rows, key=lambda row: (-row["fn"], -row["units"]))
    ranked = "curve" in rows[0] and any(row["curve"] for row in rows)
    shown = [
        columns.text(formats.capital(kind) if field == key else key, field),
        columns.RECALL,
        columns.recall_bars(rows[: Table.most]),
    ]
    shown += [columns.CAUGHT, columns.ESCAPES] + ([] if key == "defect_type" else [columns.FALSE_CALLS, columns.FPR])
    fields = [field, *columns.COUNT_FIELDS]
    if ranked:
        rows = [columns.with_curve_figures(row) for row in rows]
        shown, fields = [*shown, columns.AUC, *columns.CURVES], [*fields, *columns.AUC_FIELDS, *columns.CURVE_FIELDS]
    rates = ["recall"] + ["fpr"] * (key != "defect_type") + ["roc_auc"] * ranked
    found = _differences(rows[:_MOST_COMPARED], field, rates, len(rows))
    notes = [] if "recall" in found else ["There is too little truth to compare recall."]
    notes += [said for rate, said in found.items() if said and rate != "recall"]
    if by_chance := [_COMPARED[rate] for rate, said in found.items() if not said]:
        notes.append(f"The differences in {formats.listed(by_chance)} could be chance.")
    table = Table(f"By {kind}", f"by-{place}", shown, rows, fields, first_are="those with most escapes")
    folded = not (ranked or key == "defect_type" or any(found.values()))
    return Section(table.title, found.get("recall") or "", [" ".join(notes)] if notes else [], table, folded)


def _differences(rows: Sequence[Row], field: str, rates: Sequence[str], among: int) -> dict[str, str | None]:
    """For each rate that can be compared: the clearest difference in a sentence, or None if it could be chance."""
    found: dict[str, str | None] = {}
    for rate in rates:
        # An AUC that has seen no escape is not a figure to compare.
        usable = [row for row in rows if rate != "roc_auc" or not row["auc_optimistic"]]
        if (gap := clearest_gap([Rate.of(row, rate) for row in usable], among)) is None:
            continue
        if not gap.beyond_chance:
            found[rate] = None
            continue
        worse, better = (gap.higher, gap.lower) if rate == "fpr" else (gap.lower, gap.higher)
        shown = formats.decimal if rate == "roc_auc" else formats.percent
        one, other = (f"{formats.name(usable[at][field])} ({shown(usable[at][rate])})" for at in (worse, better))
        way = "higher" if rate == "fpr" else "lower"
        found[rate] = f"{formats.capital(_COMPARED[rate])} is {way} for {one} than for {other}, by more than chance."
    return found
