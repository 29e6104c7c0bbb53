"""Shifts, models and other groups side by side, with a plain word on whether they differ."""

from collections.abc import Callable
from dataclasses import replace

from inspector.analysis.differences import Difference
from inspector.analysis.keyed_figures import GroupFigures
from inspector.analysis.subject_tallies import STATION
from inspector.core.fields import KEYS
from inspector.core.figures import RateName
from inspector.reports import columns
from inspector.reports.tables import Column, Section, Table
from inspector.text import formats
from inspector.text.figure_words import station_label
from inspector.views.comparisons import Breakdown

_RATES = {"recall": "recall", "fpr": "the false-call rate", "roc_auc": "ROC AUC"}
_TOO_LITTLE = "There is too little truth to compare recall."
_BY_OUTCOME = "These groups follow from the verdict or the check, so their rates are not compared."
# A choice: a longer list is no sentence. It also keeps the page light.
_MOST_NAMED = 50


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
    named = station_label if breakdown.key == STATION else formats.name
    said = {rate: _sentence(rate, difference, named) for rate, difference in differences.items() if difference.worse}
    notes = [] if "recall" in differences else [_BY_OUTCOME if breakdown.by_outcome else _TOO_LITTLE]
    notes += [sentence for rate, sentence in said.items() if rate != "recall"]
    if by_chance := [_RATES[rate] for rate in differences if rate not in said]:
        notes.append(f"The differences in {formats.listed(by_chance)} could be chance.")
    table = Table(f"By {kind}", f"by-{breakdown.number}", shown, groups, fields, "those with most escapes")
    folded = not (ranked or of_defects or said)
    return Section(table.title, said.get("recall", ""), [" ".join(notes)] if notes else [], table, folded)


def _sentence(rate: RateName, difference: Difference, named: Callable[[str], str]) -> str:
    shown, (worse, rest, rest_rate) = formats.decimal if rate == "roc_auc" else formats.percent, difference
    names = [f"{named(one.name)} ({shown(getattr(one.figures, rate))})" for one in worse[:_MOST_NAMED]]
    names += [f"{len(worse) - _MOST_NAMED:,} more"] * (len(worse) > _MOST_NAMED)
    way, others = "higher" if rate == "fpr" else "lower", named(rest[0].name) if len(rest) == 1 else "the rest"
    than = f"than for {others} ({shown(rest_rate)})"
    return f"{formats.capital(_RATES[rate])} is {way} for {formats.listed(names)} {than}, by more than chance."
