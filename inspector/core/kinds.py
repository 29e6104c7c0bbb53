"""The kinds of alert. Code outside a kind's rule and its words asks for a trait, never for a kind."""

from dataclasses import dataclass
from enum import StrEnum
from typing import Self

from inspector.core import evidence


@dataclass(frozen=True)
class Traits:
    evidence_type: type[evidence.Evidence]
    # Truth has shown that recall is low. It confirms a warning, and a line's state rests on the shifts after it.
    judges_recall: bool = False
    # It is about a rate, so `ack --accept` can make that the baseline, and its page shows the scores.
    has_level: bool = False
    # It is about the `recall_target`, which `ack --accept` cannot overrule.
    follows_target: bool = False
    # Its page leads with the chart of rejects, not of recall.
    shows_in_rejects: bool = False
    # A line with no other alert is in the state "no data".
    is_silence: bool = False
    # It is about the rows as they stand, not a stretch of a line's record: it is one problem on any number of lines,
    # has no place on a chart, and has recovered once its rule stops reporting it.
    is_about_rows: bool = False


class Kind(StrEnum):
    RECALL_DROP = "recall_drop", Traits(evidence.RecallDrop, judges_recall=True, has_level=True)
    RECALL_BELOW_TARGET = (
        "recall_below_target",
        Traits(evidence.RecallBelowTarget, judges_recall=True, has_level=True, follows_target=True),
    )
    REJECT_RATE = "reject_rate", Traits(evidence.RejectRate, has_level=True, shows_in_rejects=True)
    NO_DATA = "no_data", Traits(evidence.NoData, is_silence=True, shows_in_rejects=True)
    NO_TRUTH = "no_truth", Traits(evidence.NoTruth)
    DATA = "data", Traits(evidence.DataProblem, is_about_rows=True)

    traits: Traits

    def __new__(cls, name: str, *traits: Traits) -> Self:
        kind = str.__new__(cls, name)
        kind._value_, (kind.traits,) = name, traits
        return kind


KIND_OF_EVIDENCE = {kind.traits.evidence_type: kind for kind in Kind}
