"""How much truth the figures rest on, and how much more to gather."""

from collections.abc import Sequence
from math import ceil, isnan

from inspector.analysis.study import Row
from inspector.metrics.audit import defects_to_see, passes_to_audit
from inspector.reports import words
from inspector.reports.tables import Section
from inspector.rules.recall import effort_to_see
from inspector.text import formats
from inspector.text.formats import exact_percent, percent

# Where recall is not known, or too near the bar to be told from it, an audit is sized to pin it down this closely.
_ASSUMED_RECALL, _CLOSE = 0.95, 0.05
_NOTABLE_DROP = 0.1
_TITLE = "The audit"


def coverage_notes(total: Row, scored: bool) -> list[str]:
    passes, checked = total["units"] - total["rejected"], total["tp"] + total["fp"]
    notes = [
        f"{checked:,} of {formats.count(total['rejected'], 'reject')} re-inspected, and "
        f"{total['audited']:,} of {formats.count(passes, 'pass', 'passes')} audited"
        + (f" ({formats.percent(total['audited'] / passes)})." if 0 < total["audited"] < passes else ".")
    ]
    if 0 < total["coverage"] < 1:
        notes.append(f"Recall covers {formats.percent(total['coverage'])} of passes. The other shifts await truth.")
    if total["unscored"] and scored:
        notes.append(words.unscored(total["unscored"]))
    if total.get("auc_optimistic"):
        notes.append("The audit has found no escape, so the curves and areas are optimistic.")
    return notes


def audit_section(total: Row, shifts: int, bar: float) -> Section:
    """How much more truth it takes to show that recall reaches `bar`, over a stretch like that of `total`."""
    if total["recall_high"] < bar:
        return Section(_TITLE, f"The truth at hand is enough to show that recall is under {exact_percent(bar)}.")
    passes, caught, notes = total["units"] - total["rejected"], total["rejected"], []
    if not isnan(total["precision"]):
        caught *= total["precision"]
    elif caught:
        notes.append("Check the rejects first: none has a truth yet, so this figure takes them all for defects.")
    recall = total["recall"] if 0 < total["recall"] < 1 else max(_ASSUMED_RECALL, (1 + bar) / 2)
    goal = f"show that recall is at least {exact_percent(bar)}"
    if recall < bar + _CLOSE / 5:
        bar, goal = max(recall - _CLOSE, recall / 2), "know recall to within five points"
        if total["recall_low"] >= bar:
            near = "It lies too near the mark for more audits to settle it soon."
            return Section(_TITLE, "Recall is known to within five points.", [near])
    premise = f"if recall is really {percent(recall)}"
    if (needed := passes_to_audit(caught, passes, recall, bar)) is None:
        wait = "Wait for more shifts, or run known defects through the line."
        if defects := defects_to_see(recall, bar):
            wait = f"With every pass checked it takes about {_rounded_up(defects):,} defects, {premise}. {wait}"
        return Section(_TITLE, f"There are too few defects for any audit to {goal}.", [*notes, wait])
    each = f"{ceil(needed / shifts):,} a shift, or {percent(needed / passes)} of passes"
    if needed <= total["audited"]:
        return Section(_TITLE, f"To {goal}, spread the audit evenly: {each}.", notes)
    more = min(_rounded_up(needed - total["audited"]), passes - total["audited"])
    return Section(
        _TITLE,
        f"Audit about {more:,} more passes at random to {goal}.",
        [*notes, f"That makes {each}. It is enough four times in five, {premise}."],
    )


def _rounded_up(count: int) -> int:
    """To two digits, since it is a plan and not a measurement."""
    step = 10 ** max(0, len(str(count)) - 2)
    return int(-(-count // step) * step)


def detection_note(total: Row, shifts: Sequence[Row], false_alerts_per_year: float) -> str:
    """How soon a drop would show at the present audit."""
    passes, recall = total["units"] - total["rejected"], total["recall"]
    if not (recall > 2 * _NOTABLE_DROP and total["audited"] and total["coverage"]):
        return ""
    effort = effort_to_see(
        recall,
        recall - _NOTABLE_DROP,
        defects_per_shift=(total["estimated_tp"] + total["estimated_fn"]) / total["coverage"] / len(shifts),
        passes_per_shift=passes / len(shifts),
        audit_share=total["audited"] / passes,
        false_alerts_per_year=false_alerts_per_year,
    )
    if effort.shifts == float("inf"):
        return ""
    delay = formats.count(round(effort.shifts), "shift")
    return f"At this rate of audit, a fall of ten points would take about {delay} to show."
