"""How much more truth it takes to judge recall, and how soon the present audit would show a drop."""

from dataclasses import dataclass, replace
from enum import Enum, auto
from math import ceil, inf, isnan

from inspector.core.codes import Bias, RecallStatus
from inspector.core.figures import Figures
from inspector.metrics.audit import defects_to_see, passes_to_audit
from inspector.rules.recall import effort_to_see
from inspector.views.line_state import LineState
from inspector.views.line_view import LineView

# Where recall is not known, or too near the mark to be told from it, an audit is sized to pin it down this closely.
_ASSUMED_RECALL, _CLOSE = 0.95, 0.05
_NOTABLE_DROP = 0.1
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
    if needed <= total.audited:
        return replace(plan, advice=AuditAdvice.SPREAD_EVENLY)
    return replace(plan, more=min(_rounded_up(needed - total.audited), total.passes - total.audited))


def plan_line_audit(line: LineView, total: Figures) -> AuditPlan | None:
    """The plan for a line or station that is short of truth, or else None. `total` is that of the whole window."""
    state, facts = line.state, line.facts
    if state in (LineState.RETIRED, LineState.NOT_JUDGED):
        return None
    if not (state in _STATES_SHORT_OF_TRUTH or total.status in _UNKNOWN_RECALL):
        return None
    # No audit helps while its findings overwrite the verdicts.
    if facts.bias is Bias.OVERWRITTEN and (state is LineState.WITHHELD or total.status is RecallStatus.WITHHELD):
        return None
    basis = total._replace(audited=0) if state is LineState.WITHHELD else total
    if state is LineState.TOO_LITTLE and facts.settled:
        basis = facts.settled
    return plan_audit(basis, max(1, round(len(facts.shifts) * basis.units / total.units)), facts.mark)


def shifts_to_see_a_drop(total: Figures, shifts: int, false_alerts_per_year: float) -> int | None:
    """How soon a fall of ten points would show at the present audit. None if it never would."""
    if not (total.recall > 2 * _NOTABLE_DROP and total.audited and total.coverage):
        return None
    effort = effort_to_see(
        total.recall,
        total.recall - _NOTABLE_DROP,
        defects_per_shift=(total.estimated_tp + total.estimated_fn) / total.coverage / shifts,
        passes_per_shift=total.passes / shifts,
        audit_share=total.audited / total.passes,
        false_alerts_per_year=false_alerts_per_year,
    )
    return None if effort.shifts == inf else round(effort.shifts)


def _rounded_up(count: int) -> int:
    """To two digits, since it is a plan and not a measurement."""
    step = 10 ** max(0, len(str(count)) - 2)
    return int(-(-count // step) * step)
