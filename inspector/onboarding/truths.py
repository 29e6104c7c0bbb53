"""Gives the sampled inspections their truth, from their own column and from reviews."""

from collections.abc import Mapping
from dataclasses import dataclass, field

import numpy as np
import pandas as pd

from inspector.core.arrays import Flags
from inspector.core.codes import DEFECT, GOOD, UNVERIFIED
from inspector.intake.score_clues import Classes
from inspector.onboarding.meanings import WordGuess, audit_words, is_defect_type, read_words
from inspector.onboarding.repeats import Repeats
from inspector.onboarding.roles import RoleGuess, SampleColumn
from inspector.onboarding.survey import Reviews


@dataclass
class Truths:
    # For each sampled inspection. It `passed` if no station rejected its unit.
    classes: Classes
    types: pd.Series
    passed: Flags
    words: WordGuess | None = None
    # The truth sources that look like a random audit.
    audit: list[str] = field(default_factory=list)
    # The columns that may not be what their names say, and why.
    doubts: dict[SampleColumn, str] = field(default_factory=dict)


def find_truths(
    chosen: Mapping[str, RoleGuess], reviews: list[Reviews], verdicts: WordGuess | None, repeats: Repeats
) -> Truths:
    serials = repeats.serials
    rejected = verdicts.classes if verdicts else np.full(len(serials), UNVERIFIED, np.int8)
    by_unit = pd.Series(rejected)[repeats.live & (serials != "")].groupby(serials).max()
    of_unit = serials.map(by_unit).fillna(pd.Series(rejected)).to_numpy(np.int8)
    found = Truths(np.full(len(serials), UNVERIFIED, np.int8), pd.Series("", serials.index), of_unit != DEFECT)
    # Each table that holds truth, with the verdict on each of its rows.
    tables = [(chosen, of_unit)] if "truth" in chosen else []
    for table in (table for table in reviews if "truth" in table.columns):
        verdict = table.columns["unit"].column.cells.map(by_unit).fillna(UNVERIFIED)
        tables.append((table.columns, verdict.to_numpy(np.int8)))
    if tables:
        # One setting gives the meaning of the words in all of them.
        columns = [own["truth"].column for own, _ in tables]
        together = SampleColumn(columns[0].name, pd.concat([column.cells for column in columns], ignore_index=True))
        all_verdicts = np.concatenate([own for _, own in tables]) if verdicts else None
        found.words = read_words(together, all_verdicts, bool(verdicts and verdicts.is_open))
        parts = np.split(found.words.classes, np.cumsum([len(column.cells) for column in columns])[:-1])
        for (own, own_verdicts), classes in zip(tables, parts, strict=True):
            _take_in(found, own, classes, own_verdicts, None if own is chosen else serials)
    if "defect_type" in chosen:
        column = chosen["defect_type"].column
        if doubt := _predicted(column, rejected, found.classes if "truth" in chosen else None):
            found.doubts[column] = doubt
        else:
            found.types = found.types.where(found.types != "", column.cells)
    for own in (chosen, *(table.columns for table in reviews)):
        if "truth_source" in own and not found.audit:
            note = "does it say how a truth was found? If so, list the random audit's values under `truth.audit`"
            found.doubts[own["truth_source"].column] = note
    return found


def _take_in(
    found: Truths, columns: Mapping[str, RoleGuess], classes: Classes, verdicts: Classes, serials: pd.Series | None
) -> None:
    """Adds one table's truth, joined by `serials` unless it is the inspections' own. Any defect stands."""
    if "truth_source" in columns:
        words = audit_words(columns["truth_source"].column, verdicts != DEFECT)
        found.audit += [word for word in words if word not in found.audit]
    if serials is not None:
        types = columns["defect_type"].column.cells if "defect_type" in columns else ""
        results = pd.DataFrame({"unit": columns["unit"].column.cells, "truth": classes, "type": types})
        results = results[results["unit"] != ""].sort_values(["truth", "type"]).drop_duplicates("unit", keep="last")
        joined = results.set_index("unit").reindex(serials).reset_index(drop=True)
        classes = joined["truth"].fillna(UNVERIFIED).to_numpy(np.int8)
        found.types = found.types.where(found.types != "", joined["type"].fillna(""))
    found.classes = np.maximum(found.classes, classes)


def _predicted(types: SampleColumn, rejected: Classes, truth: Classes | None) -> str:
    """Why the column may be the model's own guess at the type, which no escape has. Empty if a check found it."""
    advice = (
        "If it is the model's own code, leave it out, as every type would read 100%. If a check fills it in, keep it"
    )
    if truth is None:
        return f"the truth is kept elsewhere. {advice}"
    typed = types.cells.isin(list(filter(is_defect_type, types.cells.unique()))).to_numpy()
    escapes, not_defects = (
        typed[(truth == DEFECT) & (rejected == GOOD)],
        typed[(truth != DEFECT) & (rejected == DEFECT)],
    )
    if len(escapes):
        return (
            "" if escapes.mean() >= 0.5 else f"{(~escapes).sum():,} of {len(escapes):,} escapes have no type. {advice}"
        )
    return (
        f"rejects that are no known defects have a type too. {advice}"
        if not_defects.sum() > len(not_defects) / 2
        else ""
    )
