"""Recognises the units that one shift lost among those that another gained: a corrected time, line or station."""

from collections.abc import Mapping
from datetime import date

import numpy as np
import pandas as pd

from inspector.core.codes import UNVERIFIED
from inspector.intake.changes import MOVED, NOWHERE, DayChange
from inspector.intake.loss import FEW, tolerance
from inspector.intake.units import SHIFT, fingerprints

_LOOKS = ["score", "rejected", "escape", "unit"]


def strays(day: date, change: DayChange, at_oldest_end: bool = False) -> pd.DataFrame:
    """The day's units that have no counterpart yet, in the few numbers that it takes to match them."""
    parts, still_labelled = [], change.found_escapes.index[change.found_escapes["truth"] != UNVERIFIED]
    for is_lost, units in ((True, change.stored), (False, change.source)):
        own = units[units["partner"] == NOWHERE]
        described = {
            "day": day.toordinal(),
            "row": own.index,
            "is_lost": is_lost,
            "fresh": False if is_lost else own["fresh"],
            "oldest": at_oldest_end,
            "has_batch": own["batch"] != "",
            "has_score": own["score"].notna(),
            "has_serial": own["unit"] != "",
            "lot": fingerprints(own, [*SHIFT, "batch"]) + np.uint64(day.toordinal()),
            "with_batch": fingerprints(own, ["batch", *_LOOKS]),
            "vanished": is_lost & own["escape"] & ~own.index.isin(still_labelled),
            "any_truth": fingerprints(own, ["batch", "score", "rejected"]),
            "same_place": fingerprints(own, ["batch", "start"]),
            "without_batch": fingerprints(own, _LOOKS),
        }
        parts.append(pd.DataFrame(described, own.index))
    return pd.concat(parts, ignore_index=True)


def find_moves(units: pd.DataFrame) -> pd.DataFrame:
    """Those of the `strays`, lost and gained, that are the same units.

    A batch's name is proof enough. Without one, about as many such units must have turned up as were lost. New
    production resembles what a purge takes, so it is matched only exactly, and never with the oldest day. Nor is it
    matched with a few units by their scores alone, which it may repeat by chance.
    """
    if units["is_lost"].nunique() < 2:
        return units[:0]
    moved = np.zeros(len(units), bool)
    units = units.reset_index(drop=True)
    is_lost, named, settled = units["is_lost"], units["has_batch"], ~units["fresh"]
    inner, plain = ~(is_lost & units["oldest"]), ~units["vanished"]
    few = is_lost & (is_lost.groupby(units["lot"]).transform("sum") <= FEW) & ~units["has_serial"]
    for key, among, rule in (
        ("with_batch", named & settled, "any"),
        ("with_batch", (named | (units["has_score"] & ~few)) & inner, "exact"),
        ("without_batch", settled & inner, "about"),
        ("without_batch", settled, "about"),
        # The same night may have corrected a unit's truth or score as well as its line.
        ("any_truth", (named | units["has_score"]) & settled & plain, "exact"),
        ("same_place", named & settled & plain & inner, "exact"),
    ):
        own = units[among & ~moved]
        lost, gained = own[own["is_lost"]], own[~own["is_lost"]]
        if lost.empty or gained.empty:
            continue
        sides = pd.concat([lost[key].value_counts(), gained[key].value_counts()], axis=1, join="inner")
        fewer, more = sides.min(axis=1), sides.max(axis=1)
        allowed = {"any": more, "exact": 0, "about": tolerance(more.to_numpy())}[rule]
        size = lost.groupby("lot")["row"].transform("size")
        lost = lost.loc[size.sort_values(ascending=False, kind="stable").index]
        matched = _first(lost, key, fewer[more - fewer <= allowed])
        # A few chance likenesses among a batch's lost units are no move.
        is_most = matched.groupby(lost["lot"]).transform("mean") > 1 / 2
        lost = lost[matched & (is_most | (lost["has_batch"] & lost["has_score"] & (rule != "about")))]
        moved[lost.index] = True
        moved[gained.index[_first(gained, key, lost[key].value_counts())]] = True
    return units[moved]


def mark_moved(change: DayChange, moves: pd.DataFrame) -> None:
    """Notes in a day which of its units are among `moves`."""
    change.stored.loc[moves.loc[moves["is_lost"], "row"], "partner"] = MOVED
    change.source.loc[moves.loc[~moves["is_lost"], "row"], "partner"] = MOVED


def by_day(moves: pd.DataFrame) -> Mapping[date, pd.DataFrame]:
    return {date.fromordinal(own["day"].iloc[0]): own for _, own in moves.groupby("day")}


def _first(units: pd.DataFrame, key: str, how_many: "pd.Series[int]") -> "pd.Series[bool]":
    """Which units are among the first `how_many` of those with their `key`."""
    return units.groupby(key).cumcount() < how_many.reindex(units[key], fill_value=0).to_numpy()
