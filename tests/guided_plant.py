"""A line whose scores rank its passes, with no pass audited yet."""

import numpy as np
import pandas as pd
from scipy.special import ndtr, ndtri

from tests.plant import START

CUT = -ndtri(0.004)


def scored(days=4, units=2000, defect_rate=0.02, recall=0.85, start=START, seed=0, cutoff=CUT, drift=0.0):
    """Rows under our column names, with normal scores. Rejects are verified; `actual` is the truth."""
    rng, total = np.random.default_rng(seed), days * 3 * units
    defect = rng.random(total) < defect_rate
    score = rng.normal(np.where(defect, CUT + ndtri(recall), drift))
    time = pd.Timestamp(start) + pd.to_timedelta(np.arange(total) * 8 * 3600 // units, unit="s")
    actual, rejected = pd.Series(np.where(defect, "NG", "OK")), score >= cutoff
    return pd.DataFrame(
        {
            "time": time,
            "line": "L1",
            "batch": time.floor("5h").strftime("B%m%d%H") if days < 10 else "B",
            "unit": f"U{seed}-" + pd.Series(np.arange(total)).astype(str),
            "score": ndtr(score / 2),
            "verdict": np.where(rejected, "NG", "OK"),
            "truth": actual.where(rejected),
            "actual": actual,
        }
    )
