"""The answers of `inspector threshold`, in sentences and tables."""

from collections.abc import Sequence
from math import nan

import pandas as pd

from inspector.analysis.regimes import Obstacle
from inspector.reports.cutoff_advice import OUTCOME_FIELDS, CutoffWords, basis, for_fpr, for_recall, why_not
from inspector.text import formats
from inspector.text.figure_words import with_interval
from inspector.views.cutoff_answers import CutoffAnswer, CutoffQuestion

_FIELDS = ("line", "model", "product", "from", "to", *OUTCOME_FIELDS, "defects", "sure_threshold")


def sentences(answer: CutoffAnswer, question: CutoffQuestion) -> list[str]:
    regime, choice, scale = answer.regime, answer.choice, answer.scale
    if isinstance(regime.cutoffs, Obstacle):
        return [why_not(regime, regime.cutoffs)]
    words = CutoffWords(regime.cutoffs, scale)
    if choice and question.recall is not None:
        return for_recall(words, regime, question.recall, choice)
    if question.fpr is None:
        return [f"A score at or {scale.rejects} the cut-off rejects. {basis(regime)}"]
    if choice:
        return for_fpr(words, regime, question.fpr, choice)
    return [f"No cut-off catches a defect within a false-call rate of {formats.exact_percent(question.fpr)}."]


def table_for_people(answer: CutoffAnswer) -> pd.DataFrame:
    if isinstance(cutoffs := answer.regime.cutoffs, Obstacle):
        return pd.DataFrame()
    return pd.DataFrame(
        {
            "cut-off": CutoffWords(cutoffs, answer.scale).text(one),
            "recall": with_interval(one, "recall"),
            "escapes": round(one.escapes),
            "false calls": round(one.false_calls),
            "false-call rate": with_interval(one, "fpr"),
            "note": "in use" if one.in_use else " ",
        }
        for one in answer.outcomes
    )


def table_for_programs(answers: Sequence[CutoffAnswer], with_station: bool) -> pd.DataFrame:
    rows = []
    for answer in answers:
        regime, scale, sure = answer.regime, answer.scale, answer.choice.sure if answer.choice else None
        shared = vars(regime) | {"product": regime.product or "", "from": str(regime.first), "to": str(regime.last)}
        shared["sure_threshold"] = scale.convert(sure.threshold) if sure else nan
        rows += [shared | vars(one) | {"threshold": scale.convert(one.threshold)} for one in answer.outcomes]
    return pd.DataFrame(rows, columns=[*_FIELDS, *["station"] * with_station])
