"""How often a group is named as worse where all have the same recall. Run: python -m benchmarks.naming"""

from itertools import product
from typing import NamedTuple

import numpy as np

from inspector.metrics.comparison import ErrorCounts, worse_than_rest
from inspector.metrics.intervals import Estimate

RECALL = 0.85
# For the groups in turn: the shares audited near the cut-off and further down, and the share of escapes that lie near.
AUDITS = {
    "full": [(1, 1, 0)],
    "even": [(0.05, 0.05, 0)],
    "by group": [(0.5, 0.5, 0), (0.1, 0.1, 0), (0.01, 0.01, 0)],
    "guided": [(0.21, 0.01, 0.8)],
    "guided, some hide": [(0.21, 0.01, 1), (0.21, 0.01, 0)],
}


class Case(NamedTuple):
    groups: int
    # In an average group. The largest has ten times as many as the smallest.
    defects: int
    audit: str


CASES = [Case(*case) for case in product((2, 3, 8, 50), (30, 500, 10_000), AUDITS)]


def naming(case: Case, trials: int) -> float:
    """The share of trials in which any group is named."""
    rng, sizes = np.random.default_rng(0), np.geomspace(1, 10, case.groups)
    defects, ones = case.defects * sizes / sizes.mean(), np.ones(case.groups)
    top, rest, near = np.resize(AUDITS[case.audit], (case.groups, 3)).T
    shares, named = np.array([top, rest]), 0
    for _ in range(trials):
        seen = rng.poisson(defects * (1 - RECALL) * np.array([near, 1 - near]) * shares)
        escapes = Estimate((seen / shares).sum(axis=0), (seen / shares**2).sum(axis=0), 1 / rest)
        caught, known = rng.poisson(defects * RECALL).astype(float), seen.sum(axis=0).astype(float)
        catches = Estimate(caught, caught, ones)
        named += worse_than_rest(
            ErrorCounts(escapes, catches), ErrorCounts(Estimate(known, known, ones), catches)
        ).any()
    return named / trials


if __name__ == "__main__":
    for audit in AUDITS:
        rates = [naming(case, 1000) for case in CASES if case.audit == audit]
        print(f"{audit:20} median {np.median(rates):.1%}, at most {max(rates):.1%}")
