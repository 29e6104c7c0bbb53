"""The answers of `inspector threshold`."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import pandas as pd

from inspector.analysis.regimes import Regime, regimes, score_extremes
from inspector.analysis.snapshot import Slice, Snapshot
from inspector.analysis.study import Row, select_some
from inspector.core.errors import InspectorError
from inspector.core.scale import ScoreScale
from inspector.metrics.cutoffs import Outcome, falling
from inspector.reports import words
from inspector.reports.cutoff_advice import OUTCOME_FIELDS, Scale, basis, for_fpr, for_recall, regime_name
from inspector.text import formats

FIELDS = ("line", "model", "product", "from", "to", *OUTCOME_FIELDS, "defects", "sure_threshold")


@dataclass(frozen=True)
class Question:
    recall: float | None = None
    fpr: float | None = None
    # On the plant's scale.
    at: float | None = None
    # Programs get the one cut-off asked for, or else all. People get a few, beside the one in use.
    for_program: bool = False


@dataclass(frozen=True)
class Answer:
    title: str
    said: Sequence[str]
    # Empty where no cut-off can be advised.
    rows: Sequence[Row] = ()


def answers(snapshot: Snapshot, part: Slice, question: Question) -> list[Answer]:
    source = snapshot.config.source
    if not source.columns.score:
        raise InspectorError("No cut-off can be advised without scores. Name their column in `source.columns.score`.")
    selection = select_some(snapshot, part, ["model", "product"])
    also = [] if question.at is None else [source.scale.convert(question.at)]
    found = regimes(selection, source, score_extremes(selection), also)
    return [_answer(regime, question, source.scale) for regime in found]


def _answer(regime: Regime, question: Question, plant: ScoreScale) -> Answer:
    title, cutoffs = regime_name(regime, with_line=True), regime.cutoffs
    if cutoffs is None:
        return Answer(title, [regime.reason])
    scale, sure = Scale(cutoffs, plant), None
    said = [f"A score at or {plant.rejects} the cut-off rejects. {basis(regime)}"]
    outcomes: Sequence[Outcome | None]
    if question.recall is not None:
        choice = cutoffs.for_recall(question.recall)
        outcomes, sure, said = [choice.best], choice.sure, for_recall(scale, regime, question.recall, choice)
    elif question.fpr is not None:
        if (within := cutoffs.for_fpr(question.fpr)) is None:
            rate = formats.exact_percent(question.fpr)
            return Answer(title, [f"No cut-off catches a defect within a false-call rate of {rate}."])
        outcomes, sure, said = [within.best], within.sure, for_fpr(scale, regime, question.fpr, within)
    elif question.at is not None:
        outcomes = [cutoffs.of(plant.convert(question.at))]
    else:
        outcomes = cutoffs.outcomes(np.arange(len(cutoffs.threshold))) if question.for_program else cutoffs.landmarks()
    if not question.for_program:
        shown = falling(*outcomes, cutoffs.present, sure)
        return Answer(title, said, [scale.row(one) | {"text": scale.text(one)} for one in shown])
    shared = {"line": regime.line, "model": regime.model, "product": regime.product or "", "defects": regime.defects}
    shared |= {"from": str(regime.first), "to": str(regime.last)}
    shared |= {"sure_threshold": scale.row(sure)["threshold"] if sure else np.nan}
    return Answer(title, said, [shared | scale.row(one) for one in falling(*outcomes)])


def readable(answer: Answer) -> pd.DataFrame:
    return pd.DataFrame(
        {
            "cut-off": row["text"],
            "recall": f"{formats.percent(row['recall'])} ({words.interval(row, 'recall')})",
            "escapes": round(row["escapes"]),
            "false calls": round(row["false_calls"]),
            "false-call rate": f"{formats.percent(row['fpr'])} ({words.interval(row, 'fpr')})",
            "note": "in use" if row["in_use"] else " ",
        }
        for row in answer.rows
    )
