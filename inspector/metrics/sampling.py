"""Finds the days on which a line's verified passes cannot be a random sample, so that its recall must be withheld."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
import pandas as pd
from numpy.typing import NDArray
from scipy.special import betaincinv

from inspector.config import Truth
from inspector.core.codes import Bias

# The short window notices within days that an audit has stopped while escapes are still being reported.
_WINDOW_DAYS = (3, 30)
_IMPOSSIBLE_DEFECT_SHARE = 0.25
_DOUBT = 0.001
_MANY_CATCHES = 200


@dataclass(frozen=True)
class Doubt:
    bias: Bias
    days: NDArray[np.datetime64]
    # As seen on those days.
    audited: int
    escapes: int
    caught: int


def doubts(weighed: pd.DataFrame, truth_for: Callable[[str], Truth]) -> dict[str, Doubt]:
    """For each line in doubt, judged on its whole record."""
    columns = ["units", "rejected", "tp", "fn", "tn", "audited", "audit_escapes"]
    found = {}
    for line, record in weighed.groupby(["line", "day"], observed=True)[columns].sum().groupby("line", observed=True):
        daily, total = record.droplevel("line"), record.sum()
        passes = total["units"] - total["rejected"]
        # The newest passes may not have been filled in yet.
        spotless = total["fn"] == 0 and total["audited"] >= 0.99 * passes > 0 and total["tp"] >= _MANY_CATCHES
        if spotless and truth_for(line).unverified_passes is None:
            bias, doubted = Bias.FILLED_IN, daily
        else:
            bias, doubted = Bias.ONLY_FINDS, daily[_mostly_defects(daily)]
        if len(doubted):
            found[line] = Doubt(
                bias, doubted.index.to_numpy(), *doubted[["audited", "audit_escapes", "tp"]].sum().tolist()
            )
    return found


def _mostly_defects(daily: pd.DataFrame) -> NDArray[np.bool_]:
    days = daily.index.to_numpy().astype("datetime64[D]").astype(np.int64)
    counts = [daily["audited"], daily["audit_escapes"], daily["units"] - daily["rejected"], daily["fn"] + daily["tn"]]
    running = np.pad(np.cumsum(counts, axis=1), ((0, 0), (1, 0)))
    doubted = np.zeros(len(days), bool)
    for window in _WINDOW_DAYS:
        firsts = np.searchsorted(days, days - window, side="right")
        audited, escapes, passes, verified = running[:, 1:] - running[:, firsts]
        for last in np.flatnonzero((escapes > _IMPOSSIBLE_DEFECT_SHARE * audited) & (verified < passes / 2)):
            if betaincinv(escapes[last], audited[last] - escapes[last] + 1, _DOUBT) > _IMPOSSIBLE_DEFECT_SHARE:
                doubted[firsts[last] : last + 1] = True
    return doubted
