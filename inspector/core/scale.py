"""The direction of a plant's scores. Inside Inspector, a higher score always means defect."""

from enum import StrEnum
from typing import TypeVar, cast

Value = TypeVar("Value")


class ScoreScale(StrEnum):
    """What a higher score means at the plant."""

    DEFECT = "defect"
    GOOD = "good"

    def convert(self, scores: Value) -> Value:
        """Turns a number, array or column from the plant's scale to ours, or back: the step is its own inverse."""
        # Adding zero turns -0.0 into 0.0, so that equal scores are stored and shown alike.
        return cast(Value, cast(float, scores) * (1 if self is ScoreScale.DEFECT else -1) + 0)

    @property
    def rejects(self) -> str:
        """The side of a cut-off, on the plant's scale, on which units are rejected."""
        return "above" if self is ScoreScale.DEFECT else "below"

    @property
    def defects_score(self) -> str:
        """How defects score beside good units, on the plant's scale."""
        return "higher" if self is ScoreScale.DEFECT else "lower"

    @property
    def opposite(self) -> "ScoreScale":
        return ScoreScale.GOOD if self is ScoreScale.DEFECT else ScoreScale.DEFECT
