"""An alert: one problem, from the run that first saw it to its end."""

from dataclasses import dataclass
from datetime import datetime
from enum import StrEnum

from inspector.core.finding import Finding


class State(StrEnum):
    OPEN = "open"
    ACKNOWLEDGED = "acknowledged"
    RESOLVED = "resolved"


class Resolution(StrEnum):
    RECOVERED = "recovered"
    # Corrected truth, or a changed setting, took the evidence away.
    WITHDRAWN = "withdrawn"
    # A user made the new level the baseline.
    ACCEPTED = "accepted"
    RETIRED = "retired"


@dataclass(frozen=True, kw_only=True)
class Alert(Finding):
    """The newest finding of a problem, with its id and what people have done about it."""

    id: int
    state: State
    # As worded when the finding was stored.
    message: str
    opened_at: datetime
    # Batches with passed units in the suspect window.
    batches: int | None = None
    acknowledged_at: datetime | None = None
    acknowledged_by: str | None = None
    note: str | None = None
    fixed_at: datetime | None = None
    accepted_at: datetime | None = None
    resolution: Resolution | None = None


class Step(StrEnum):
    """What a run did to an alert."""

    OPENED = "opened"
    # It got clearly worse, or later truth showed that it had not ended.
    REOPENED = "reopened"
    # Truth has shown that a collapse in rejects is a fall in recall.
    CONFIRMED = "confirmed"
    RESOLVED = "resolved"
    # It began and ended between two runs. Units shipped meanwhile, so it is still news.
    CAME_AND_WENT = "came and went"
    # It was over before the first run.
    RECORDED = "recorded"
    # Only its figures moved.
    UPDATED = "updated"


@dataclass(frozen=True)
class AlertChange:
    step: Step
    alert: Alert
    before: Alert | None = None
