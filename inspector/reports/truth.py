"""How much truth the figures rest on, and how much more to gather."""

from collections.abc import Sequence

from inspector.analysis.blind_parts import BlindPart
from inspector.core.figures import Figures
from inspector.reports.audit_parts import upper_bound
from inspector.reports.tables import Section
from inspector.text import figure_words, formats
from inspector.text.formats import exact_percent, percent
from inspector.views.audit_plan import AuditAdvice, AuditPlan

_TITLE = "The audit"


def coverage_notes(total: Figures, scored: bool, blind: Sequence[BlindPart]) -> list[str]:
    passes, checked = total.passes, total.tp + total.fp
    notes = [
        f"{checked:,} of {formats.count(total.rejected, 'reject')} re-inspected, and "
        f"{total.audited:,} of {formats.count(passes, 'pass', 'passes')} audited"
        + (f" ({percent(total.audited / passes)})." if 0 < total.audited < passes else ".")
    ]
    if 0 < total.coverage < 1:
        notes.append(f"Recall covers {percent(total.coverage)} of passes. The other shifts await truth.")
    if blind and total.recall_low == 0:
        notes.append(upper_bound(blind))
    if total.unscored and scored:
        notes.append(figure_words.unscored(total.unscored, figure_words.unit_word(total)))
    if total.auc_optimistic:
        found = "no defect that passed at first" if total.retest_escapes else "no escape"
        notes.append(f"The audit has found {found}, so the curves and areas are optimistic.")
    return notes + figure_words.escape_notes(total.retest_escapes, total.shared_escapes)


def audit_section(plan: AuditPlan) -> Section:
    mark, premise = exact_percent(plan.mark), f"if recall is really {percent(plan.assumed_recall)}"
    goal = "know recall to within five points" if plan.aims_at_precision else f"show that recall is at least {mark}"
    each = f"{plan.each_shift:,} a shift, or {percent(plan.share)} of passes"
    unchecked = "Check the rejects first: none has a truth yet, so this figure takes them all for defects."
    notes = [unchecked] if plan.rejects_unchecked else []
    match plan.advice:
        case AuditAdvice.KNOWN_TO_FALL_SHORT:
            return Section(_TITLE, f"The truth at hand is enough to show that recall is under {mark}.")
        case AuditAdvice.KNOWN_CLOSELY:
            near = "It lies too near the mark for more audits to settle it soon."
            return Section(_TITLE, "Recall is known to within five points.", [near])
        case AuditAdvice.TOO_FEW_DEFECTS:
            wait = "Wait for more shifts, or run known defects through the line."
            if plan.defects:
                wait = f"With every pass checked it takes about {plan.defects:,} defects, {premise}. {wait}"
            return Section(_TITLE, f"There are too few defects for any audit to {goal}.", [*notes, wait])
        case AuditAdvice.SPREAD_EVENLY:
            return Section(_TITLE, f"To {goal}, spread the audit evenly: {each}.", notes)
        case AuditAdvice.AUDIT_MORE:
            notes.append(f"That makes {each}. It is enough four times in five, {premise}.")
            return Section(_TITLE, f"Audit about {plan.more:,} more passes at random to {goal}.", notes)
