"""How much truth it takes to see a drop."""

import math
from dataclasses import dataclass

from scipy.special import rel_entr

from inspector.rules.recall.thresholds import USUAL_BUDGET, thresholds_for


@dataclass(frozen=True)
class Effort:
    """Averages, from the onset of a drop to its alert."""

    shifts: float
    audited_passes: float


def effort_to_see(
    baseline: float,
    level: float,
    *,
    defects_per_shift: float,
    passes_per_shift: float,
    audit_share: float,
    false_alerts_per_year: float = USUAL_BUDGET,
) -> Effort:
    """About what it takes to see a fall from `baseline` to `level` on a steady three-shift line with a long record.

    It takes every reject as verified. The formula is derived, and checked by the part `effort` of benchmarks/detection.
    """
    if not 0 <= level < baseline <= 1:
        raise ValueError(f"the level must lie under the baseline, both from 0 to 1; got {level} and {baseline}")
    if not (0 < audit_share <= 1 and defects_per_shift > 0):
        raise ValueError("a drop can be seen only with some defects and an audit share above 0 and at most 1")

    def escape_share(recall: float) -> float:
        # As in the baseline, recall counts as 99.9% at best.
        escapes = max(1 - recall, 0.001) * audit_share
        return escapes / (escapes + min(recall, 0.999))

    before, after = escape_share(baseline), escape_share(level)
    confirmed = defects_per_shift * (level + (1 - level) * audit_share)
    evidence_a_shift = confirmed * float(rel_entr(after, before) + rel_entr(1 - after, 1 - before))
    if evidence_a_shift <= 0:
        return Effort(math.inf, math.inf)
    # Where evidence comes slowly, many onsets are about as likely, and their sum gives a head start.
    needed = math.log1p(math.exp(thresholds_for(false_alerts_per_year).line) * -math.expm1(-evidence_a_shift))
    shifts = max(1.0, needed / evidence_a_shift)
    return Effort(shifts, shifts * passes_per_shift * audit_share)
