import numpy as np
import pytest

from inspector.core.figures import Rate
from inspector.metrics.cutoffs import Cutoffs
from inspector.metrics.diagnosis import Cause, diagnose

RECALL_BEFORE, FPR_BEFORE = Rate(0.95, 0.93, 0.97), Rate(0.01, 0.009, 0.011)


def cutoffs(caught, defects, false_calls, in_use):
    """Three cut-offs, at 3, 2 and 1, over fully checked units of which 10,000 are good. The last catches all."""
    rejected = (np.array([counts] * 2, float) for counts in ([*caught, defects, defects], [*false_calls, 5000, 10_000]))
    return Cutoffs(np.array([3.0, 2.0, 1.0]), *rejected, in_use, reject_weight=1, pass_weight=1)


CASES = {
    "all is won back": ((500, 950), 1000, (10, 100), 3, Cause.SLIDE, 2),
    "a few more false calls are allowed": ((500, 950), 1000, (10, 125), 3, Cause.SLIDE, 2),
    "many more are not": ((500, 950), 1000, (10, 126), 3, Cause.RANKING, 3),
    "just over 40% is won back": ((500, 685), 1000, (10, 100), 3, Cause.BOTH, 2),
    "just under 40% is won back": ((500, 675), 1000, (10, 100), 3, Cause.RANKING, 2),
    "most is won back, and the rest is not chance": ((500, 880), 1000, (10, 100), 3, Cause.BOTH, 2),
    "nothing is caught at the old rate": ((500, 950), 1000, (900, 2000), 3, Cause.RANKING, None),
    "the fall could be chance": ((9, 10), 10, (10, 100), 3, Cause.UNCLEAR, 2),
    "half is won back, and the rest could be chance": ((5, 8), 10, (10, 100), 3, Cause.UNCLEAR, 2),
    "the line rejected nothing": ((500, 950), 1000, (10, 100), np.inf, Cause.SLIDE, 2),
}


@pytest.mark.parametrize("case", CASES)
def test_the_cause_follows_from_what_a_new_cut_off_wins_back(case):
    *since, cause, retuned = CASES[case]
    found = diagnose(RECALL_BEFORE, FPR_BEFORE, cutoffs(*since))
    assert (found.cause, found.retuned and found.retuned.threshold) == (cause, retuned)
    assert found.restored.recall >= RECALL_BEFORE.value
