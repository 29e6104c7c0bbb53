"""Shifts, models and other groups side by side, with a plain word on whether they differ."""

from dataclasses import replace

from inspector.analysis.keyed_figures import GroupFigures
from inspector.analysis.subject_tallies import STATION
from inspector.core.fields import KEYS
from inspector.core.figures import Rate, RateName
from inspector.reports import columns
from inspector.reports.tables import Column, Section, Table
from inspector.text import formats
from inspector.text.figure_words import station_label
from inspector.views.comparisons import Breakdown, Difference

_RATES = {"recall": "recall", "fpr": "the false-call rate", "roc_auc": "ROC AUC"}


def side_by_side(breakdown: Breakdown) -> Section:
    key, groups, differences = breakdown.key, breakdown.groups, breakdown.differences
    is_ours = key in (*KEYS, STATION)
    if key == STATION:
        key, groups = "station", [replace(one, name=station_label(one.name)) for one in groups]
    of_defects, ranked = key == "defect_type", any(group.curve for group in groups)
    kind = "defect type" if of_defects else key
    shown: list[Column[GroupFigures]] = [columns.text(formats.capital(kind) if is_ours else key, lambda row: row.name)]
    shown += [columns.RECALL, columns.recall_bars(groups), columns.CAUGHT, columns.ESCAPES]
    shown += [] if of_defects else [columns.FALSE_CALLS, columns.FPR]
    fields: list[str | tuple[str, str]] = [(key, "name"), *columns.COUNT_FIELDS, *columns.fields_in_use(groups)]
    if ranked:
        shown += [
            columns.AUC,
            columns.decimal("Partial AUC", lambda row: row.partial_auc_to_1pct_fpr, "to 1% FPR"),
            Column("Recall", lambda row: formats.percent(row.recall_at_1pct_fpr), "at 1% FPR"),
        ]
        fields += [*columns.AUC_FIELDS, "partial_auc_to_1pct_fpr", "recall_at_1pct_fpr"]
    said = {rate: _sentence(rate, difference) for rate, difference in differences.items() if difference}
    notes = [] if "recall" in differences else ["There is too little truth to compare recall."]
    notes += [sentence for rate, sentence in said.items() if rate != "recall"]
    if by_chance := [_RATES[rate] for rate in differences if rate not in said]:
        notes.append(f"The differences in {formats.listed(by_chance)} could be chance.")
    table = Table(f"By {kind}", f"by-{breakdown.number}", shown, groups, fields, "those with most escapes")
    folded = not (ranked or of_defects or said)
    return Section(table.title, said.get("recall", ""), [" ".join(notes)] if notes else [], table, folded)


def _sentence(rate: RateName, difference: Difference) -> str:
    shown = formats.decimal if rate == "roc_auc" else formats.percent
    worse, better = (f"{formats.name(one.name)} ({shown(Rate.of(one.figures, rate).value)})" for one in difference)
    way = "higher" if rate == "fpr" else "lower"
    return f"{formats.capital(_RATES[rate])} is {way} for {worse} than for {better}, by more than chance."
