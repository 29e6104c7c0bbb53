"""Finds the days on which a line's verified passes cannot be a random sample, so that its recall must be withheld."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
import pandas as pd
from numpy.typing import NDArray
from scipy.special import betaincinv

from inspector.config import Truth
from inspector.core.arrays import Flags
from inspector.core.codes import Bias

# Choices. The short window notices within days that an audit has stopped while escapes are still being reported.
_WINDOW_DAYS = (3, 30)
# A choice: no working line passes this share of defects. It must be exceeded at 99.9% confidence.
_IMPOSSIBLE_DEFECT_SHARE, _TAIL = 0.25, 0.001
# A choice: even at a recall of 98%, this many catches with no escape happen under 2% of the time.
_MANY_CATCHES = 200


@dataclass(frozen=True)
class BiasedAudit:
    """The days on which a line's checked passes cannot be a random sample, and why."""

    bias: Bias
    days: NDArray[np.datetime64]
    # As seen on those days.
    audited: int
    escapes: int
    caught: int


def biased_audits(weighed: pd.DataFrame, truth_for: Callable[[str], Truth]) -> dict[str, BiasedAudit]:
    """The biased audit of each line that has one, judged on the line's whole record."""
    columns = ["units", "rejected", "tp", "fn", "tn", "audited", "audit_escapes"]
    found = {}
    for line, record in weighed.groupby(["line", "day"], observed=True)[columns].sum().groupby("line", observed=True):
        daily, total = record.droplevel("line"), record.sum()
        passes = total["units"] - total["rejected"]
        # The newest passes may not have been filled in yet.
        spotless = total["fn"] == 0 and total["audited"] >= 0.99 * passes > 0 and total["tp"] >= _MANY_CATCHES
        if spotless and truth_for(str(line)).unverified_passes is None:
            bias, biased = Bias.FILLED_IN, daily
        else:
            bias, biased = Bias.ONLY_FINDS, daily[_mostly_defects(daily)]
        if len(biased):
            seen = biased[["audited", "audit_escapes", "tp"]].sum().tolist()
            found[str(line)] = BiasedAudit(bias, biased.index.to_numpy(), *seen)
    return found


def _mostly_defects(daily: pd.DataFrame) -> Flags:
    days = daily.index.to_numpy().astype("datetime64[D]").astype(np.int64)
    counts = [daily["audited"], daily["audit_escapes"], daily["units"] - daily["rejected"], daily["fn"] + daily["tn"]]
    running = np.pad(np.cumsum(counts, axis=1), ((0, 0), (1, 0)))
    biased = np.zeros(len(days), bool)
    for window in _WINDOW_DAYS:
        firsts = np.searchsorted(days, days - window, side="right")
        audited, escapes, passes, verified = running[:, 1:] - running[:, firsts]
        for last in np.flatnonzero((escapes > _IMPOSSIBLE_DEFECT_SHARE * audited) & (verified < passes / 2)):
            if betaincinv(escapes[last], audited[last] - escapes[last] + 1, _TAIL) > _IMPOSSIBLE_DEFECT_SHARE:
                biased[firsts[last] : last + 1] = True
    return biased
