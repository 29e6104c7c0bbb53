"""Finds the days on which a line's checked units cannot show its recall, so that it must be withheld."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass

import numpy as np
import pandas as pd
from numpy.typing import NDArray
from scipy.special import betaincinv

from inspector.config import Truth
from inspector.core.arrays import Flags, Floats
from inspector.core.codes import DEFECT, GOOD, Bias, Mark
from inspector.core.finding import Watched
from inspector.metrics.sorts import swallowed_finds

# Choices. The short window notices within days that an audit has stopped while escapes are still being reported.
_WINDOW_DAYS = (3, 30)
# A choice: no working line passes this share of defects. It must be exceeded at 99.9% confidence.
IMPOSSIBLE_DEFECT_SHARE, _TAIL = 0.25, 0.001
# A choice: the same for an audit that leans to the cut-off, where half of its checks may well be defects.
_IMPOSSIBLE_IF_UNEVEN = 2 / 3
# A choice: even at a recall of 98%, this many catches with no escape happen under 2% of the time.
_MANY_CATCHES = 200
# Choices: verdicts were overwritten if this many contradict their score rightly, and hardly any unit says otherwise.
FEW_CORRECTIONS, HARDLY_ANY = 5, 0.1
# Choices: false calls get no label if at most this share of this many labelled rejects are good. Unless the config
# says that only defects are recorded, this share of the rejects must also lack one.
_STRAY_LABELS, _FEW_LABELS, _MANY_UNLABELLED = 0.01, 20, 0.2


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


def lines_that_label_only_defects(tallies: pd.DataFrame, truth_for: Callable[[str], Truth]) -> list[Watched]:
    """Among those with `unverified_passes: good`, the lines and stations whose false calls get no label either."""
    lines = [line for line in tallies["line"].cat.categories if truth_for(line).unverified_passes == "good"]
    rejects = tallies[tallies["line"].isin(lines) & (tallies["rejected"] > 0)]
    found = []
    for (line, station), own in rejects.groupby(["line", "station"], observed=True):
        good, defects = (own["units"][own["truth"] == truth].sum() for truth in (GOOD, DEFECT))
        if defects >= _FEW_LABELS and good <= _STRAY_LABELS * defects:
            found.append(Watched(str(line), str(station)))
    return found


def biased_audits(weighed: pd.DataFrame, truth_for: Callable[[str], Truth]) -> dict[Watched, BiasedAudit]:
    """The biased audit of each line or station that has one, judged on its whole record."""
    against = weighed["marks"] & Mark.AGAINST_SCORE > 0
    passes = weighed["units"] - weighed["rejected"]
    in_sort = weighed["prompted"] & (weighed["marks"] & Mark.REJECTED_ELSEWHERE == 0)
    counts = weighed[["rejected", "tp", "fp", "fn", "tn", "audited", "audit_escapes"]].assign(
        passes=passes,
        most_escapes=weighed["audited"] * np.where(weighed["uneven"], _IMPOSSIBLE_IF_UNEVEN, IMPOSSIBLE_DEFECT_SHARE),
        unreviewed=weighed["rejected"] * (weighed["verified"] == 0),
        corrected_catches=weighed["tp"] * against,
        corrected_passes=passes * against * (weighed["truth"] == GOOD),
        odd_passes=passes * against * (weighed["truth"] != GOOD),
        odd_false_calls=weighed["fp"] * against,
        sorted=passes * in_sort,
        sorted_escapes=weighed["fn"] * in_sort,
    )
    keys = [weighed[key] for key in ("line", "station", "day", "start", "shift", "uneven")]
    found = {}
    for (line, station), shifts in (
        counts.groupby(keys, observed=True).sum().groupby(["line", "station"], observed=True)
    ):
        daily = shifts.groupby("day").sum()
        doubts = _doubts(shifts, daily, truth_for(str(line)))
        if (biased := daily[np.any([*doubts.values()], axis=0)]).empty:
            continue
        newest = daily.index.get_loc(biased.index[-1])
        bias, total = next(bias for bias, days in doubts.items() if days[newest]), biased.sum()
        seen = total["audited"] + total["sorted"], total["audit_escapes"] + total["sorted_escapes"], total["tp"]
        corrected = total["corrected_catches"] + total["corrected_passes"]
        found[Watched(str(line), str(station))] = BiasedAudit(
            bias, biased.index.to_numpy(), *map(int, (*seen, corrected))
        )
    return found


def _doubts(shifts: pd.DataFrame, daily: pd.DataFrame, truth: Truth) -> dict[Bias, Flags]:
    """The days that each bias spoils. Where several do, the first is the one to name."""
    total, everyday = daily.sum(), np.ones(len(daily), bool)
    unvouched = truth.unverified_passes is None and total["tp"] >= _MANY_CATCHES
    # The newest passes may not have been filled in yet.
    spotless = total["fn"] == 0 and total["audited"] >= 0.99 * total["passes"] > 0
    unlabelled = total["fp"] == 0 and total["unreviewed"] > _MANY_UNLABELLED * total["rejected"]
    overwritten, sorts = _overwritten(daily), ~everyday
    if truth.audit is None and 0 < total["audited"] < total["passes"]:
        checked = shifts[shifts["audited"] > 0].reset_index()
        sorts = daily.index.isin(checked["day"][swallowed_finds(checked)])
    return {
        Bias.OVERWRITTEN: overwritten,
        Bias.FILLED_IN: everyday & (unvouched and spotless and not overwritten.any()),
        Bias.ONLY_FINDS: _mostly_defects(daily),
        Bias.SORTS: sorts,
        Bias.NO_FALSE_CALLS: everyday & (unvouched and unlabelled and not overwritten.any()),
    }


def _windows(daily: pd.DataFrame, *counts: pd.Series) -> Iterator[tuple[NDArray[np.intp], Floats]]:
    """For each length of window: the first day of the window that ends on each day, and the sums of `counts` in it."""
    days = daily.index.to_numpy().astype("datetime64[D]").astype(np.int64)
    running = np.pad(np.cumsum(counts, axis=1), ((0, 0), (1, 0)))
    for window in _WINDOW_DAYS:
        firsts = np.searchsorted(days, days - window, side="right")
        yield firsts, running[:, 1:] - running[:, firsts]


def _mostly_defects(daily: pd.DataFrame) -> Flags:
    counts = [
        daily["audited"],
        daily["audit_escapes"],
        daily["most_escapes"],
        daily["passes"],
        daily["fn"] + daily["tn"],
    ]
    biased = np.zeros(len(daily), bool)
    for firsts, (audited, escapes, most, passes, verified) in _windows(daily, *counts):
        for last in np.flatnonzero((escapes > most) & (verified < passes / 2) & (audited > 0)):
            if betaincinv(escapes[last], audited[last] - escapes[last] + 1, _TAIL) > most[last] / audited[last]:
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
            for last in np.flatnonzero((changed >= FEW_CORRECTIONS) & (against <= HARDLY_ANY * changed)):
                biased[since[since.searchsorted(firsts[last])] : last + 1] = True
    return biased
