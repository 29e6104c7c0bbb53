"""The evidence that opens a recall alert, for a line's budget of false alerts (step 5)."""

import math
from dataclasses import astuple, dataclass

# The default of `false_alerts_per_year`, and the likelihood ratios that share it, set by simulation with the parts
# `scenarios`, `calm` and `guided` of benchmarks/detection.
USUAL_BUDGET = 0.5
LINE, TARGET, SHIFT_NAME, PRODUCT, HIDDEN = 1_550, 4_500, 15_000, 20_000, 10_000


@dataclass(frozen=True)
class Thresholds:
    """Log likelihood ratios."""

    line: float
    target: float
    shift_name: float
    product: float
    hidden: float

    def raised(self, by: float) -> "Thresholds":
        return Thresholds(*(threshold + by for threshold in astuple(self)))


def thresholds_for(false_alerts_per_year: float) -> Thresholds:
    """Scaled inversely with the budget, as a Shiryaev-Roberts rule's time to a false alert is proportional to them."""
    if not 0 < false_alerts_per_year < math.inf:
        raise ValueError(f"false_alerts_per_year must be above 0, such as 0.5; got {false_alerts_per_year}")
    usual = Thresholds(*(math.log(evidence) for evidence in (LINE, TARGET, SHIFT_NAME, PRODUCT, HIDDEN)))
    return usual.raised(math.log(USUAL_BUDGET / false_alerts_per_year))
