"""The figures behind each kind of alert. Rules fill them in, `text/messages.py` words them, and the history keeps them
as JSON. A field that is added needs a default, since stored alerts lack it."""

from dataclasses import dataclass
from datetime import date, datetime
from typing import Literal

from inspector.core.codes import Bias, Reason

Direction = Literal["down", "up"]
Measure = Literal["rejects", "catches"]
TruthCheck = Literal["audits", "reviews"]


@dataclass(frozen=True)
class NamedShift:
    name: str
    day: date


@dataclass(frozen=True, kw_only=True)
class CommonEvidence:
    # The shift name or product that the trouble is confined to. The figures are then that part's.
    shift: str | None = None
    product: str | None = None
    # The shift in which the trouble most likely ended, which is earlier than the one that proved it.
    repaired: datetime | None = None

    @property
    def lets_defects_through(self) -> bool:
        """Whether more defects than usual may have been passed, so that there are units to hold."""
        return False

    @property
    def may_be_on_any_line(self) -> bool:
        """Whether the trouble cannot be placed on a line, so that none can be called fine."""
        return False


@dataclass(frozen=True, kw_only=True)
class RateShift(CommonEvidence):
    """`count` rejects or catches among `units`, in the shifts from `first` to `last`, where `expected` are usual."""

    measure: Measure
    count: float
    expected: float
    units: float
    first: NamedShift | None = None
    last: NamedShift | None = None

    @property
    def usual(self) -> float:
        return self.expected / self.units

    @property
    def level(self) -> float:
        return self.count / self.units


@dataclass(frozen=True, kw_only=True)
class RejectRate(RateShift):
    """The latest change in rejects or catches."""

    direction: Direction
    # A model that went in at the onset.
    model: str | None
    accepted: bool
    # The change that opened the alert, if a later one has made it worse.
    opening: RateShift | None = None

    @property
    def lets_defects_through(self) -> bool:
        return self.direction == "down"


@dataclass(frozen=True, kw_only=True)
class LowRecall(CommonEvidence):
    # From the onset to the repair, or to now: recall weighted for partial truth, and the confirmed defects as seen.
    level: float | None
    caught: int
    escaped: int
    fully_verified: bool = False
    # Recall since the latest further fall or partial repair; `level` if there was none.
    present_level: float | None
    target: float | None
    since: NamedShift | None = None
    # A change of model at the onset.
    model: str | None
    previous_model: str | None
    # The strength of the evidence on opening: 3 is a thousand to one.
    log10_evidence: float
    # Whether it ended because a user accepted the level.
    accepted: bool = False
    # A collapse in rejects that began later, and lasts.
    collapse: RejectRate | None = None
    # The defect types whose recall since the onset is lower than the rest's by more than chance, the worst first.
    worst_types: tuple[str, ...] = ()

    @property
    def lets_defects_through(self) -> bool:
        return True


@dataclass(frozen=True, kw_only=True)
class RecallDrop(LowRecall):
    # The recall that it fell from, for the mix of products made since the onset, and the first shift behind that.
    baseline: float | None
    baseline_from: datetime


@dataclass(frozen=True, kw_only=True)
class RecallBelowTarget(LowRecall):
    """With no `target`, the line catches under half of its defects."""


@dataclass(frozen=True, kw_only=True)
class NoData(CommonEvidence):
    # The shifts missed, and the hours that they span.
    shifts: int
    hours: float = 0
    since: NamedShift | None = None
    last_data: datetime
    # A line whose first data came as this one's stopped, and which may be the same line renamed.
    successor: str | None = None


@dataclass(frozen=True)
class MissingChecks:
    """Audits of passes, or reviews of rejects, that found no unit in `shifts` shifts with `units` to check."""

    check: TruthCheck
    shifts: int
    units: int
    since: NamedShift


@dataclass(frozen=True, kw_only=True)
class NoTruth(CommonEvidence):
    missing: tuple[MissingChecks, ...] = ()


@dataclass(frozen=True)
class SetAsideRows:
    reason: Reason
    # The values that could not be read, commonest first.
    examples: tuple[str, ...]
    first_day: date | None


@dataclass(frozen=True)
class LostRows:
    rows: int
    labels: int
    escapes: int = 0
    # The lines and stations that lost them, as (line, station). Empty where that is not known.
    places: tuple[tuple[str, str], ...] = ()
    # The escapes that the source has gained on those days, where they are kept whole.
    uncounted_escapes: int = 0


@dataclass(frozen=True)
class UncountedEscapes:
    """The source has escapes on days that are kept as earlier settings cut them."""

    escapes: int


@dataclass(frozen=True)
class UnfairAudit:
    bias: Bias
    audited: int
    escapes: int
    caught: int
    # Verdicts that contradict their score and agree with the truth.
    corrected: int = 0


@dataclass(frozen=True)
class UnseenAudit:
    """No checked pass has a truth source that `truth.audit` lists."""

    listed: tuple[str, ...]
    found: tuple[str, ...]


@dataclass(frozen=True)
class Unjoined:
    """Results that reached no inspection for one reason, the defects among them, and a few of their serials."""

    results: int = 0
    defects: int = 0
    examples: tuple[str, ...] = ()


@dataclass(frozen=True)
class JoinedResults:
    """What became of the results of one entry of `truth_from`."""

    name: str
    joined: int = 0
    # Their serial fits several units, fits none, or fits one that the source has purged.
    ambiguous: Unjoined = Unjoined()
    unmatched: Unjoined = Unjoined()
    too_late: Unjoined = Unjoined()
    # No trouble: of units older than the history, of inspections yet to arrive, and of shadow or excluded rows.
    older: int = 0
    waiting: int = 0
    left_out: int = 0
    # It was not taken for the random audit, since too many of its passes are defects.
    only_finds: bool = False

    @property
    def unjoined(self) -> tuple[Unjoined, Unjoined, Unjoined]:
        return self.ambiguous, self.unmatched, self.too_late

    @property
    def is_trouble(self) -> bool:
        """Whether a defect could not be joined, or most results could not."""
        return any(part.defects for part in self.unjoined) or sum(part.results for part in self.unjoined) > self.joined


@dataclass(frozen=True, kw_only=True)
class DataProblem(CommonEvidence):
    cause: SetAsideRows | LostRows | UncountedEscapes | UnfairAudit | UnseenAudit | JoinedResults | None = None
    # The rows that it takes in now, and when it was last sent.
    rows: int = 0
    reported_rows: int = 0
    # The words or days that it takes in. One that is new makes an open alert worse.
    names: tuple[str, ...] = ()

    @property
    def may_be_on_any_line(self) -> bool:
        return isinstance(self.cause, JoinedResults)


Evidence = RecallDrop | RecallBelowTarget | RejectRate | NoData | NoTruth | DataProblem
