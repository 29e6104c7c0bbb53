"""How much truth it takes to show that recall is above a bar."""

import numpy as np
from scipy.special import pdtrik

from inspector.core.arrays import Floats
from inspector.metrics.intervals import Estimate, share_interval

# The customary statistical power. An audit sized for the expected escapes would fall short every second time.
POWER = 0.8
# Sizes tried, on a log scale. A choice: up to ten million, neighbours are then about 4% apart.
_STEPS = 400


def passes_to_audit(caught: float, passes: int, recall: float, bar: float) -> int | None:
    """The size of a random audit of `passes` that most likely puts the interval above `bar`, if `recall` is true.

    None if even a check of every pass would not, because there are too few defects.
    """
    if not (passes and caught):
        return None
    sizes = np.unique(np.ceil(np.geomspace(1, passes, _STEPS)).clip(max=passes))
    return _from_which_on(sizes, _lower_end(np.full(len(sizes), caught), recall, passes / sizes) >= bar)


def defects_to_see(recall: float, bar: float) -> int | None:
    """The defects it takes to do the same with every unit checked. None if ten million are too few."""
    defects = np.unique(np.ceil(np.geomspace(1, 1e7, _STEPS)))
    return _from_which_on(defects, _lower_end(defects * recall, recall, np.ones(len(defects))) >= bar)


def _lower_end(caught: Floats, recall: float, weight: Floats) -> Floats:
    """The lower end of recall's interval, if the audit finds the POWER quantile of the escapes to be expected."""
    found = np.ceil(pdtrik(POWER, caught * (1 - recall) / recall / weight))
    escapes = Estimate(found * weight, found * weight**2, weight)
    return share_interval(Estimate(caught, caught, np.ones(len(caught))), escapes)[0]


def _from_which_on(sizes: Floats, enough: np.ndarray) -> int | None:
    """The least size from which all are enough. Escapes come whole, so one may be enough where the next is not."""
    lasting = np.logical_and.accumulate(enough[::-1]).sum()
    return int(sizes[-lasting]) if lasting else None
