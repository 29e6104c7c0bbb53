"""How much more truth it takes to judge recall, and the guided audit that goes with it."""

from dataclasses import dataclass, replace
from enum import Enum, auto
from math import ceil, isnan

from inspector.analysis.shift_scores import StoredOutputs
from inspector.analysis.snapshot import Snapshot
from inspector.core.codes import Bias, RecallStatus
from inspector.core.figures import Figures
from inspector.metrics.audit import defects_to_see, passes_to_audit
from inspector.views.audit_question import AuditQuestion
from inspector.views.guided_audit import GuidedAudit, guided_audit
from inspector.views.line_state import LineState
from inspector.views.line_view import LineView

# Where recall is not known, or too near the mark to be told from it, an audit is sized to pin it down this closely.
_ASSUMED_RECALL, _CLOSE = 0.95, 0.05
_STATES_SHORT_OF_TRUTH = (LineState.TOO_LITTLE, LineState.AWAITING_TRUTH, LineState.NOT_MEASURABLE, LineState.WITHHELD)
_UNKNOWN_RECALL = (RecallStatus.AWAITING_TRUTH, RecallStatus.NOT_MEASURABLE, RecallStatus.WITHHELD)


class AuditAdvice(Enum):
    KNOWN_TO_FALL_SHORT = auto()
    KNOWN_CLOSELY = auto()
    TOO_FEW_DEFECTS = auto()
    SPREAD_EVENLY = auto()
    AUDIT_MORE = auto()


@dataclass(frozen=True)
class AuditPlan:
    advice: AuditAdvice
    mark: float
    assumed_recall: float
    # Whether the aim is to know recall closely, since it cannot be shown to reach the mark.
    aims_at_precision: bool
    # Whether every reject was taken for a defect, since none has a truth.
    rejects_unchecked: bool
    # The passes to audit: beyond those audited, in each shift, and as a share of all.
    more: int = 0
    each_shift: int = 0
    share: float = 0
    # Where they are too few: the defects it takes with every pass checked.
    defects: int | None = None


@dataclass(frozen=True)
class LineAudit:
    advice: AuditPlan | None
    # Its lowest band has the share that the advice asks for. With no such share, it is as large as the present audit.
    guided: GuidedAudit | None = None
    # Where there is nothing to guide: the shifts in which the present audit would show a fall of ten points.
    even_delay: float | None = None


def plan_audit(total: Figures, shifts: int, mark: float) -> AuditPlan:
    """What it takes to show that recall reaches `mark`, over `shifts` shifts like those of `total`."""
    recall = total.recall if 0 < total.recall < 1 else max(_ASSUMED_RECALL, (1 + mark) / 2)
    too_near, unchecked = recall < mark + _CLOSE / 5, isnan(total.precision)
    plan = AuditPlan(AuditAdvice.AUDIT_MORE, mark, recall, too_near, unchecked and total.rejected > 0)
    if total.recall_high < mark:
        return replace(plan, advice=AuditAdvice.KNOWN_TO_FALL_SHORT)
    goal = max(recall - _CLOSE, recall / 2) if too_near else mark
    if too_near and total.recall_low >= goal:
        return replace(plan, advice=AuditAdvice.KNOWN_CLOSELY)
    caught = total.rejected * (1 if unchecked else total.precision)
    if (needed := passes_to_audit(caught, total.passes, recall, goal)) is None:
        defects = defects_to_see(recall, goal)
        return replace(plan, advice=AuditAdvice.TOO_FEW_DEFECTS, defects=defects and _rounded_up(defects))
    plan = replace(plan, each_shift=ceil(needed / shifts), share=needed / total.passes)
    # An uneven audit, such as a guided one, proves only as much as an even one at its thinnest share.
    worth = min(total.audited, round(total.passes * total.coverage / total.next_pass) if total.next_pass > 0 else 0)
    if needed <= worth:
        return replace(plan, advice=AuditAdvice.SPREAD_EVENLY)
    return replace(plan, more=min(_rounded_up(needed - worth), total.passes - total.audited))


def _advise(line: LineView, total: Figures) -> AuditPlan | None:
    """The plan for a line or station that is short of truth, or else None. `total` is that of the whole window."""
    state, facts = line.state, line.facts
    if state in (LineState.RETIRED, LineState.NOT_JUDGED):
        return None
    if not (state in _STATES_SHORT_OF_TRUTH or total.status in _UNKNOWN_RECALL):
        return None
    if _is_overwritten(line, total):
        return None
    basis = total._replace(audited=0) if state is LineState.WITHHELD else total
    if state is LineState.TOO_LITTLE and facts.settled:
        basis = facts.settled
    return plan_audit(basis, max(1, round(len(facts.shifts) * basis.units / total.units)), facts.mark)


def line_audit(snapshot: Snapshot, stored: StoredOutputs, line: LineView, total: Figures) -> LineAudit:
    """All that the page of a line or station says about its audit. `total` is that of the whole window."""
    advice = _advise(line, total)
    # Units with no station, on a line that has some, may mix the scores of several.
    if line.state in (LineState.RETIRED, LineState.NOT_JUDGED) or line.station == "":
        return LineAudit(advice)
    if not (plan := guided_audit(snapshot, stored, line.watched, total, AuditQuestion())):
        return LineAudit(advice)
    even_delay = plan.even.slide if plan.even and total.audited and total.recall > 0 else None
    if advice and (at_random := advice.share):
        plan = plan.least(lambda one: one.lowest_share >= at_random)
    no_use = snapshot.config.truth_for(line.name).unverified_passes == "good" or _is_overwritten(line, total)
    return LineAudit(advice, plan) if plan.is_guided and not no_use else LineAudit(advice, even_delay=even_delay)


def _is_overwritten(line: LineView, total: Figures) -> bool:
    """No audit helps while its findings overwrite the verdicts."""
    withheld = line.state is LineState.WITHHELD or total.status is RecallStatus.WITHHELD
    return withheld and line.facts.bias is Bias.OVERWRITTEN


def _rounded_up(count: int) -> int:
    """To two digits, since it is a plan and not a measurement."""
    step = 10 ** max(0, len(str(count)) - 2)
    return int(-(-count // step) * step)
