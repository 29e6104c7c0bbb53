"""How often the 95% recall interval holds the true recall. Run: python -m benchmarks.coverage"""

from collections import Counter
from datetime import UTC, datetime
from itertools import product
from typing import NamedTuple

import numpy as np
import pandas as pd

from inspector.config import Truth
from inspector.core.codes import DEFECT, GOOD, UNVERIFIED
from inspector.metrics.confusion import confusion
from inspector.metrics.groups import Groups
from inspector.metrics.weights import weigh

UNITS_A_DEFECT = 100
NOW = datetime(2026, 1, 1, tzinfo=UTC)


class Case(NamedTuple):
    defects: int
    recall: float
    # One for each pooled shift.
    audits: tuple[float, ...]


AUDITS = [(0.01,), (0.05,), (0.3,), (1,), (0.05,) * 9, (0.01, 1), (0.05, 0.5) * 3, (0.02, 0.1, 0.5, 1)]
# A month in which one shift's audit has barely begun.
AUDITS += [(0.002, *(0.2,) * 29)]
CASES = [Case(*case) for case in product((3, 20, 100, 500), (0.6, 0.9, 0.98), AUDITS)]


def coverage(case: Case, trials: int) -> float:
    """Among the trials in which recall is defined."""
    rng, shape = np.random.default_rng(0), (trials, len(case.audits))
    defects = rng.poisson(case.defects, shape)
    caught, goods = rng.binomial(defects, case.recall), np.full(shape, case.defects * UNITS_A_DEFECT)
    escapes_seen, goods_seen = rng.binomial(defects - caught, case.audits), rng.binomial(goods, case.audits)
    unseen = defects - caught + goods - escapes_seen - goods_seen
    trial, shift = np.indices(shape).reshape(2, -1)
    cells = ((1, DEFECT, caught), (0, DEFECT, escapes_seen), (0, GOOD, goods_seen), (0, UNVERIFIED, unseen))
    tallies = pd.concat(
        pd.DataFrame({"day": trial, "shift": shift, "rejected": rejected, "truth": truth, "units": units.ravel()})
        for rejected, truth, units in cells
    )
    tallies = (
        tallies[tallies["units"] > 0]
        .assign(line="", station="", truth_source="", ignored=False, marks=0, end=NOW)
        .reset_index(drop=True)
    )
    weighed = weigh(tallies.astype({"line": "category", "truth_source": "category"}), lambda _: Truth(), NOW)
    table = confusion(weighed, Groups.by(weighed, ["day"])).dropna(subset="recall")
    return float(((table["recall_low"] <= case.recall) & (case.recall <= table["recall_high"])).mean())


if __name__ == "__main__":
    results = pd.DataFrame([{**case._asdict(), "coverage": coverage(case, 10_000)} for case in CASES])
    print(
        results.groupby(results["audits"].map(lambda audits: str(dict(Counter(audits)))), sort=False)["coverage"]
        .agg(["min", "median"])
        .round(3)
        .to_string()
    )
