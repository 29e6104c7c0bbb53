"""Finds the days on which a line's checked units cannot show its recall, so that it must be withheld."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass

import numpy as np
import pandas as pd
from numpy.typing import NDArray
from scipy.special import betaincinv

from inspector.config import Truth
from inspector.core.arrays import Flags
from inspector.core.codes import GOOD, Bias, Mark
from inspector.core.finding import Watched

# Choices. The short window notices within days that an audit has stopped while escapes are still being reported.
_WINDOW_DAYS = (3, 30)
# A choice: no working line passes this share of defects. It must be exceeded at 99.9% confidence.
_IMPOSSIBLE_DEFECT_SHARE, _TAIL = 0.25, 0.001
# A choice: even at a recall of 98%, this many catches with no escape happen under 2% of the time.
_MANY_CATCHES = 200
# Choices: verdicts were overwritten if this many contradict their score rightly, and hardly any unit says otherwise.
_FEW_CORRECTIONS, _HARDLY_ANY = 5, 0.1


@dataclass(frozen=True)
class BiasedAudit:
    """The days on which a line's checked units cannot show its recall, and why."""

    bias: Bias
    days: NDArray[np.datetime64]
    # As seen on those days.
    audited: int
    escapes: int
    caught: int
    corrected: int


def biased_audits(weighed: pd.DataFrame, truth_for: Callable[[str], Truth]) -> dict[Watched, BiasedAudit]:
    """The biased audit of each line or station that has one, judged on its whole record."""
    counts = weighed[
        ["line", "station", "day", "units", "rejected", "tp", "fp", "fn", "tn", "audited", "audit_escapes"]
    ]
    against = weighed["marks"] & Mark.AGAINST_SCORE > 0
    passes = (weighed["units"] - weighed["rejected"]) * against
    counts = counts.assign(
        corrected_catches=counts["tp"] * against,
        corrected_passes=passes * (weighed["truth"] == GOOD),
        odd_passes=passes * (weighed["truth"] != GOOD),
        odd_false_calls=counts["fp"] * against,
    )
    by_day, found = counts.groupby(["line", "station", "day"], observed=True).sum(), {}
    for (line, station), record in by_day.groupby(["line", "station"], observed=True):
        daily, total = record.droplevel(["line", "station"]), record.sum()
        passed = total["units"] - total["rejected"]
        # The newest passes may not have been filled in yet.
        spotless = total["fn"] == 0 and total["audited"] >= 0.99 * passed > 0 and total["tp"] >= _MANY_CATCHES
        overwritten, only_finds = _overwritten(daily), _mostly_defects(daily)
        if spotless and truth_for(str(line)).unverified_passes is None and not overwritten.any():
            bias, biased = Bias.FILLED_IN, daily
        else:
            biased = daily[overwritten | only_finds]
            bias = Bias.OVERWRITTEN if overwritten[overwritten | only_finds][-1:].any() else Bias.ONLY_FINDS
        if len(biased):
            seen = biased[["audited", "audit_escapes", "tp"]].sum().tolist()
            corrected = int((biased["corrected_catches"] + biased["corrected_passes"]).sum())
            days = biased.index.to_numpy()
            found[Watched(str(line), str(station))] = BiasedAudit(bias, days, seen[0], seen[1], seen[2], corrected)
    return found


def _windows(daily: pd.DataFrame, *counts: pd.Series) -> Iterator[tuple[NDArray[np.intp], NDArray[np.int64]]]:
    """For each length of window: the first day of the window that ends on each day, and the sums of `counts` in it."""
    days = daily.index.to_numpy().astype("datetime64[D]").astype(np.int64)
    running = np.pad(np.cumsum(counts, axis=1), ((0, 0), (1, 0)))
    for window in _WINDOW_DAYS:
        firsts = np.searchsorted(days, days - window, side="right")
        yield firsts, running[:, 1:] - running[:, firsts]


def _mostly_defects(daily: pd.DataFrame) -> Flags:
    counts = [daily["audited"], daily["audit_escapes"], daily["units"] - daily["rejected"], daily["fn"] + daily["tn"]]
    biased = np.zeros(len(daily), bool)
    for firsts, (audited, escapes, passes, verified) in _windows(daily, *counts):
        for last in np.flatnonzero((escapes > _IMPOSSIBLE_DEFECT_SHARE * audited) & (verified < passes / 2)):
            if betaincinv(escapes[last], audited[last] - escapes[last] + 1, _TAIL) > _IMPOSSIBLE_DEFECT_SHARE:
                biased[firsts[last] : last + 1] = True
    return biased


def _overwritten(daily: pd.DataFrame) -> Flags:
    """The days on which verdicts contradict their scores only to agree with the truth, so that one error has vanished.

    A cut-off that has moved, or a second rule that rejects, would leave errors and contradict unchecked units too.
    """
    biased = np.zeros(len(daily), bool)
    for corrected, doubts in (
        (daily["corrected_catches"], daily["fn"] + daily["odd_false_calls"]),
        (daily["corrected_passes"], daily["fp"] + daily["odd_passes"]),
    ):
        since = np.flatnonzero(corrected)
        for firsts, (changed, against) in _windows(daily, corrected, doubts):
            for last in np.flatnonzero((changed >= _FEW_CORRECTIONS) & (against <= _HARDLY_ANY * changed)):
                biased[since[since.searchsorted(firsts[last])] : last + 1] = True
    return biased
