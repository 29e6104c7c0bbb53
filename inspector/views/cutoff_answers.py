"""What other cut-offs would have done."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from inspector.analysis.regimes import Obstacle, Regime, regimes, score_extremes
from inspector.analysis.snapshot import Slice, Snapshot
from inspector.core.errors import InspectorError
from inspector.core.scale import ScoreScale
from inspector.metrics.cutoffs import Choice, Cutoffs, Outcome, falling

_ASPIRED_RECALL = 0.99


@dataclass(frozen=True)
class CutoffQuestion:
    recall: float | None = None
    fpr: float | None = None
    # On each station's own scale.
    at: float | None = None
    # Programs get the one cut-off asked for, or else all. People get a few, beside the one in use.
    for_program: bool = False


@dataclass(frozen=True)
class CutoffAnswer:
    regime: Regime
    # That of its station.
    scale: ScoreScale
    # Empty where no cut-off can be advised.
    outcomes: Sequence[Outcome] = ()
    # For a question with a recall or a false-call rate to reach.
    choice: Choice | None = None


def answers(snapshot: Snapshot, part: Slice, question: CutoffQuestion) -> list[CutoffAnswer]:
    config = snapshot.config
    if not config.source.columns.score:
        raise InspectorError("No cut-off can be advised without scores. Name their column in `source.columns.score`.")
    selection = snapshot.select_some(part, ["model", "product"])
    also = [] if question.at is None else [question.at]
    return [
        _answer(regime, question, config.scale_for(regime.station))
        for regime in regimes(selection, config, score_extremes(selection), also)
    ]


def recall_goal(cutoffs: Cutoffs, target: float | None) -> float | None:
    """The recall to advise a cut-off for: the target if the one in use misses it, or else 99% if it misses that."""
    recall = present.recall if (present := cutoffs.present) else 0
    return next((goal for goal in (target, _ASPIRED_RECALL) if goal and recall < goal), None)


def _answer(regime: Regime, question: CutoffQuestion, scale: ScoreScale) -> CutoffAnswer:
    if isinstance(cutoffs := regime.cutoffs, Obstacle):
        return CutoffAnswer(regime, scale)
    choice = None
    outcomes: Sequence[Outcome | None]
    if question.recall is not None:
        outcomes = [(choice := cutoffs.for_recall(question.recall)).best]
    elif question.fpr is not None:
        if (choice := cutoffs.for_fpr(question.fpr)) is None:
            return CutoffAnswer(regime, scale)
        outcomes = [choice.best]
    elif question.at is not None:
        outcomes = [cutoffs.of(scale.convert(question.at))]
    else:
        outcomes = cutoffs.outcomes(np.arange(len(cutoffs.threshold))) if question.for_program else cutoffs.landmarks()
    beside = [] if question.for_program else [cutoffs.present, choice.sure if choice else None]
    return CutoffAnswer(regime, scale, falling(*outcomes, *beside), choice)
