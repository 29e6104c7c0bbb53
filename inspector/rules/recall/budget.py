"""How a line's budget of false alerts is shared among the rules."""

import math
from dataclasses import dataclass

# The evidence each rule needs at the usual budget. They were set by simulation: see benchmarks/detection.
USUAL_BUDGET = 0.5
LINE = 1_550
TARGET = 4_500
SHIFT_NAME = 15_000
PRODUCT = 20_000

# These open no alert, so they do not depend on the budget.
RECOVERY = math.log(350)
# A shallow drop looks like a recovery far more often than a deep one. The evidence that ends a drop, by its size:
DROP_SIZES, DROP_RECOVERY = (0.8, 1.5), (math.log(10_000), math.log(200))
IMPROVEMENT = math.log(30_000)
# A further drop sends an open alert again, and needs this much more evidence than the first.
WORSENING = math.log(10)


@dataclass(frozen=True)
class Thresholds:
    """Logarithms of the evidence that opens an alert."""

    line: float
    target: float
    shift_name: float
    product: float

    def raised(self, by: float) -> "Thresholds":
        return Thresholds(self.line + by, self.target + by, self.shift_name + by, self.product + by)


def thresholds_for(false_alerts_per_year: float) -> Thresholds:
    if not 0 < false_alerts_per_year < math.inf:
        raise ValueError(f"false_alerts_per_year must be above 0, such as 0.5; got {false_alerts_per_year}")
    usual = Thresholds(*(math.log(evidence) for evidence in (LINE, TARGET, SHIFT_NAME, PRODUCT)))
    return usual.raised(math.log(USUAL_BUDGET / false_alerts_per_year))
