"""Why recall fell: did the scores slide past the cut-off, or do they rank defects worse?"""

from dataclasses import dataclass
from enum import StrEnum

from inspector.core.figures import Rate
from inspector.metrics.comparison import separation
from inspector.metrics.cutoffs import Cutoffs, Outcome

# Shares of the lost recall that a new cut-off wins back.
_MOST, _MUCH = 0.75, 0.4
# A cure may cost a few more false calls than the line had before.
_SLACK = 1.25


class Cause(StrEnum):
    SLIDE = "slide"
    RANKING = "ranking"
    BOTH = "both"
    UNCLEAR = "unclear"


@dataclass(frozen=True)
class Diagnosis:
    cause: Cause
    # The best cut-off for the new scores at about the old false-call rate, if one catches anything.
    retuned: Outcome | None
    # The cut-off that brings the old recall back, whatever it costs.
    restored: Outcome


def diagnose(recall_before: Rate, fpr_before: Rate, since: Cutoffs) -> Diagnosis:
    """The cause of a fall. If the scores only slid, some cut-off gives the old recall at the old false-call rate."""
    restored = since.for_recall(recall_before.value).best
    choice = since.for_fpr(max(fpr_before.high, _SLACK * fpr_before.value))
    retuned = choice.best if choice else None
    # Taken from the same units as `retuned`: escapes that have no score, or lie outside the audit, are not won back.
    recall_since = Rate.of(since.present, "recall") if since.present else Rate(0, 0, 0)
    if separation(recall_since, recall_before) <= 1:
        return Diagnosis(Cause.UNCLEAR, retuned, restored)
    if retuned is None:
        return Diagnosis(Cause.RANKING, None, restored)
    won_back = (retuned.recall - recall_since.value) / (recall_before.value - recall_since.value)
    still_short = separation(Rate.of(retuned, "recall"), recall_before) > 1
    if still_short:
        return Diagnosis(Cause.BOTH if won_back >= _MUCH else Cause.RANKING, retuned, restored)
    return Diagnosis(Cause.SLIDE if won_back >= _MOST else Cause.UNCLEAR, retuned, restored)
