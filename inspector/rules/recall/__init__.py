"""The recall rules, `recall_drop` and `recall_below_target`. Steps are those of docs/detection.md."""

from inspector.rules.recall.detector import RecallJudgement, judge_recall
from inspector.rules.recall.effort import Effort, effort_to_see

__all__ = ["Effort", "RecallJudgement", "effort_to_see", "judge_recall"]
