"""Which groups are named as worse than the rest."""

import numpy as np
import pytest
from scipy.stats import fisher_exact

from benchmarks.naming import CASES, naming
from inspector.metrics.comparison import RISK, ErrorCounts, chance_of_excess, worse_than_rest
from inspector.metrics.intervals import Estimate


def counts(wrong, right, weight=1):
    """Each wrong unit seen stands for `weight`."""
    wrong, right, weight = (part.astype(float) for part in np.broadcast_arrays(wrong, right, weight))
    return ErrorCounts(Estimate(wrong * weight, wrong * weight**2, weight), Estimate(right, right, np.ones(len(right))))


@pytest.mark.parametrize("weight", [1, 50])
@pytest.mark.parametrize("table", [(5, 5, 0, 20), (1, 0, 0, 90), (81, 110, 14, 600), (30, 9000, 200, 99_000)])
def test_under_equal_audits_the_test_is_fishers(table, weight):
    ours = chance_of_excess(counts([table[0]], [table[1]], weight), counts([table[2]], [table[3]], weight))
    assert ours[0] == pytest.approx(fisher_exact([table[:2], table[2:]], "greater").pvalue, rel=0.1)


NAMED = {
    "equal groups": (counts([10, 12, 9], 200), []),
    "no errors": (counts([0, 0], 200), []),
    "nothing right": (counts([9, 30], 0), []),
    "one of fifty, and it is small": (counts([20] * 49 + [9], [2000] * 49 + [22]), [49]),
    "two of three": (counts([60, 5, 55], 300), [0, 2]),
    "two of three, which make each other look ordinary": (counts([13, 0, 13], 300), [0, 2]),
    "a mild one behind a gross one": (counts([900, 40, 10, 10], 1000), [0, 1]),
    "the same recall, audited five times harder": (counts([50, 10], 500, [2, 10]), []),
    "fewer seen, in a much thinner audit": (counts([10, 8], 500, [2, 50]), [1]),
    "a thin audit does not hide a difference between full ones": (counts([60, 10, 0], 500, [1, 1, 200]), [0]),
    "one that is better does not make the many worse": (counts([30] * 49 + [0], 1000), []),
}


@pytest.mark.parametrize("case", NAMED)
def test_every_group_that_is_worse_than_the_rest_is_named(case):
    seen, expected = NAMED[case]
    assert np.flatnonzero(worse_than_rest(seen)).tolist() == expected


def test_escapes_found_outside_the_audit_can_prove_a_group_worse():
    audit = counts([1, 0], [100, 2000], 100)
    assert not worse_than_rest(audit).any()
    assert worse_than_rest(audit, known=counts([80, 3], [100, 2000])).tolist() == [True, False]


@pytest.mark.parametrize("case", CASES[::7], ids=str)
def test_groups_that_are_alike_are_seldom_named(case):
    assert naming(case, trials=200) <= RISK
