"""What a rule reports: one stretch of trouble on one line."""

from dataclasses import dataclass
from datetime import datetime
from typing import NamedTuple

from inspector.core.evidence import Evidence
from inspector.core.kinds import KIND_OF_EVIDENCE, Kind, Traits


class Watched(NamedTuple):
    """What is judged on its own: a station of a line, or with no station, the line."""

    line: str
    station: str = ""


@dataclass(frozen=True, kw_only=True)
class Finding:
    """Rules replay a line's whole record, so they report trouble that is over as well as trouble that lasts.

    Times are the starts of shifts, in the plant's zone. `line` is None for trouble that belongs to no line.
    """

    evidence: Evidence
    line: str | None
    # None for trouble of the whole line.
    station: str | None = None
    # Tells apart problems of one kind that can be open on a line at once.
    topic: str = ""
    # The likeliest onset, and one that errs early, for the hold list.
    onset: datetime
    earliest_onset: datetime
    detected: datetime
    # The latest shift whose data showed the trouble to be clearly worse than first reported.
    worsened: datetime | None = None
    # The shift whose data showed recovery; None while the trouble lasts.
    resolved: datetime | None = None

    @property
    def kind(self) -> Kind:
        return KIND_OF_EVIDENCE[type(self.evidence)]

    @property
    def traits(self) -> Traits:
        return self.kind.traits

    @property
    def lets_defects_through(self) -> bool:
        return self.evidence.lets_defects_through

    def is_about(self, watched: Watched) -> bool:
        """Whether it is about this station, or about its whole line."""
        return self.line == watched.line and self.station in (None, watched.station)
