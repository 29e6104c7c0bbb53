"""A collapse in rejects and a fall in recall at the same time are one problem, and make one alert."""

from collections.abc import Sequence
from dataclasses import replace

from inspector.core.evidence import LowRecall, RejectRate
from inspector.core.finding import Finding


def merge_collapses(recall: Sequence[Finding], reject_rate: Sequence[Finding]) -> list[Finding]:
    """One line's findings, with each collapse folded into the recall finding that was open beside it."""
    merged, apart = list(recall), []
    for collapse in reject_rate:
        beside = [place for place, finding in enumerate(merged) if _open_together(finding, collapse)]
        if not collapse.lets_defects_through or not beside:
            apart.append(collapse)
            continue
        merged[beside[0]] = _with_collapse(merged[beside[0]], collapse)
        ended = merged[beside[-1]].resolved
        if ended and not collapse.resolved:
            # Recall is back, and rejects are not.
            apart.append(replace(collapse, detected=ended))
    return merged + apart


def _open_together(one: Finding, other: Finding) -> bool:
    return all(a.resolved is None or b.detected < a.resolved for a, b in ((one, other), (other, one)))


def _with_collapse(finding: Finding, collapse: Finding) -> Finding:
    if collapse.onset <= finding.detected:
        earliest = min(finding.earliest_onset, collapse.earliest_onset)
        return replace(finding, detected=min(finding.detected, collapse.detected), earliest_onset=earliest)
    # A collapse that begins later is sent again, even to someone who knows about the drop.
    evidence, later = finding.evidence, collapse.evidence
    if not collapse.resolved and isinstance(evidence, LowRecall) and isinstance(later, RejectRate):
        evidence = replace(evidence, collapse=later)
    return replace(finding, evidence=evidence, worsened=max(collapse.detected, finding.worsened or collapse.detected))
