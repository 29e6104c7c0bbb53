"""Guesses, for the source or each station, how its score is read and which defects it looks for."""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np
import pandas as pd

from inspector.core.codes import DEFECT, GOOD
from inspector.core.scale import ScoreScale
from inspector.intake.score_clues import ConfidenceClues, ScoreGap
from inspector.onboarding.cutoff import implied_cutoff
from inspector.onboarding.setting import Setting, question

# A judgement: a station that catches a type at under this share of the best station's rate does so by accident.
_BY_ACCIDENT = 0.25


@dataclass(frozen=True)
class Scoring:
    # The deciding rows: `station`, `score` as the plant wrote it, `rejected`, `truth` and `defect_type`.
    rows: pd.DataFrame
    # The score's column, if there is one.
    column: str | None
    # False while the words that tell defects from good units are still a question.
    words_are_known: bool

    @property
    def is_confidence(self) -> bool:
        clues = (ConfidenceClues.of(*_arrays(own)) for _, own in self.rows.groupby("station"))
        return any(own.show_a_confidence(self.column or "") for own in clues)

    def of_source(self, has_stations: bool) -> Iterator[Setting]:
        if self.is_confidence:
            note = "sure passes and sure rejects both score high, so it is the confidence in the verdict given"
            yield Setting(1, "score_is", "confidence", note, unsure=True)
        elif not has_stations:
            yield from self._scale(self.rows, 1)

    def of_stations(self) -> Iterator[Setting]:
        sought, is_confidence, lines = dict(_looks_for(self.rows)), self.is_confidence, []
        for name, rows in self.rows[self.rows["station"] != ""].groupby("station"):
            own = [*([sought[str(name)]] if name in sought else []), *(() if is_confidence else self._scale(rows, 2))]
            # A station's key needs a value, also while all its other lines are switched off.
            own += [Setting(2, "retired", "false")] if own and all(line.offered for line in own) else []
            lines += [Setting(1, str(name)), *own] if own else []
        yield from [Setting(), Setting(0, "stations"), *lines] if lines else ()

    def _scale(self, rows: pd.DataFrame, depth: int) -> Iterator[Setting]:
        scores, rejected, truth = _arrays(rows)
        if np.isnan(scores).all():
            return
        by_truth, by_verdict = ScoreGap.of(scores, truth), ScoreGap.of(scores, rejected)
        plainly = by_truth.direction or by_verdict.direction
        scale = ScoreScale.GOOD if (plainly or (by_truth + by_verdict).excess) < 0 else ScoreScale.DEFECT
        asked = "does a higher score mean defect, or good?"
        if not self.words_are_known:
            # Turning both the words and the score round would pass every test of the data.
            is_usual = scale is ScoreScale.DEFECT
            note = f"{asked} That depends on what your words mean" + ("" if is_usual else ". Then remove the first #")
            yield Setting(depth, "higher_score_is", scale.value, note, unsure=True, offered=not is_usual)
        else:
            note = "seen in the data" if plainly else f"{asked} The sample does not settle it"
            yield Setting(depth, "higher_score_is", scale.value, note, unsure=not plainly)
        low, high = np.nanmin(scores), np.nanmax(scores)
        if not (rejected >= GOOD).any():
            middle = "0" if low < 0 else "0.5" if high <= 1 else "50" if high <= 100 else f"{np.nanmedian(scores):.4g}"
            note = f"at which score are units rejected? Scores run from {low:.4g} to {high:.4g}. Put in the real one"
            yield question(depth, "threshold", middle, note)
        elif cutoff := implied_cutoff(scale.convert(scores), rejected, truth):
            stated = f"{scale.convert(cutoff.score):.12g}"
            if cutoff.overwritten:
                note = f"{cutoff.against:,} verdicts contradict it only to agree with the truth. Were they overwritten?"
                yield Setting(depth, "threshold", stated, note, unsure=True)
            elif not cutoff.against:
                note = "fits every sampled verdict. With it, overwritten verdicts are noticed"
                yield Setting(depth, "threshold", stated, note, offered=True)


def _arrays(rows: pd.DataFrame) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    return rows["score"].to_numpy(), rows["rejected"].to_numpy(), rows["truth"].to_numpy()


def catches_by_type(defects: pd.DataFrame) -> pd.DataFrame:
    """For each `station` and `defect_type`: the units `seen` and `caught`, and whether that makes the type `sought`.

    It is `foreign` if it is not, and another station seeks it.
    """
    by_type = defects.groupby(["station", "defect_type"], observed=True)
    table = by_type.agg(caught=("rejected", "sum"), seen=("units", "sum"))
    table["rate"] = table["caught"] / table["seen"]
    best = table.groupby("defect_type", observed=True).transform("max")
    more_than_once = table["caught"] >= best["caught"].clip(1, 2)
    sought = more_than_once & (table["rate"] >= _BY_ACCIDENT * best["rate"])
    return table.assign(sought=sought, foreign=~sought & (best["caught"] > 0)).reset_index()


def _looks_for(rows: pd.DataFrame) -> Iterator[tuple[str, Setting]]:
    """The `looks_for` line of each station that catches some type."""
    defects = rows[(rows["truth"] == DEFECT) & (rows["defect_type"] != "") & (rows["rejected"] >= GOOD)]
    if rows["station"].nunique() < 2 or defects.empty:
        return
    for station, own in catches_by_type(defects.assign(units=1)).groupby("station"):
        if own["sought"].any():
            kinds = own.sort_values("seen", ascending=False).head(8)
            counts = ", ".join(kinds["defect_type"] + " " + kinds["caught"].map(str) + "/" + kinds["seen"].map(str))
            note = f"it caught {counts}. Add any type that it is meant to catch and does not"
            yield str(station), Setting(2, "looks_for", own["defect_type"][own["sought"]].tolist(), note, unsure=True)
