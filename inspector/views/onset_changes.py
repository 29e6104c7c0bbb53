"""What else changed on a line near the onset of an alert."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from datetime import datetime, timedelta
from typing import NamedTuple

import pandas as pd

from inspector.analysis.slice_tallies import column_of
from inspector.history.log import Event

NEAR = timedelta(days=3)
# A value has changed the mix if its share of units beats that of every earlier stretch by this much.
_MIX_CHANGE = 0.1
_LONG_STOP = timedelta(hours=16)


class MixChange(NamedTuple):
    key: str
    value: str
    share: float
    # NaN or 0 if the line had not seen the value.
    highest_before: float


@dataclass(frozen=True)
class OnsetChanges:
    models: Sequence[tuple[datetime, str]]
    events: Sequence[Event]
    # How long the line had stood still.
    stop: timedelta | None
    mix: Sequence[MixChange]
    # The share of passes audited before and since.
    audit: tuple[float, float] | None


def stop_before(tallies: pd.DataFrame, onset: datetime) -> timedelta | None:
    """How long the line had stood still, if the onset follows a long stop."""
    earlier = tallies.loc[tallies["start"] < onset, "end"]
    if earlier.empty or not (tallies["start"] == onset).any():
        return None
    stop: timedelta = onset - earlier.max()
    return stop if stop >= _LONG_STOP else None


def mix_changes(tallies: pd.DataFrame, onset: datetime, keys: Sequence[str]) -> Iterator[MixChange]:
    usual, since = tallies[tallies["start"] < onset], tallies[tallies["start"].between(onset, onset + NEAR, "left")]
    if since.empty or not (usual["start"] >= onset - NEAR).any():
        return
    for key in keys:
        # Products and crews take turns, so a share is news only if the line has not seen the like.
        stretches = usual.groupby([(onset - usual["start"]) // NEAR, column_of(key)], observed=True)["units"].sum()
        highest = (stretches / stretches.groupby(level=0).transform("sum")).groupby(level=1, observed=False).max()
        shares = since.groupby(column_of(key), observed=False)["units"].sum() / since["units"].sum()
        rises = (shares - highest.fillna(0)).nlargest(2)
        for value in rises.index[rises >= _MIX_CHANGE]:
            yield MixChange(key, value, shares[value], highest[value])


def audit_change(tallies: pd.DataFrame, onset: datetime, due: datetime) -> tuple[float, float] | None:
    """The share of passes audited before and since, if it is over twice or under half that of every earlier stretch.

    Only shifts whose results are in count: those that ended by `due`, and no later than the newest with an audit.
    """
    newest = tallies.loc[tallies["audited"] > 0, "end"].max()
    known = tallies[(tallies["end"] <= due) & (tallies["end"] <= newest) & ~tallies["provisional"]]
    # Stretch 0 begins at the onset. An audit may come once a week, so one stretch alone shows no habit.
    sums = known.groupby((known["start"] - onset) // NEAR)[["audited", "units", "rejected"]].sum()
    shares = (sums["audited"] / (sums["units"] - sums["rejected"])).dropna()
    if 0 not in shares.index or (usual := shares[shares.index < 0]).empty:
        return None
    return None if usual.min() / 2 <= shares[0] <= 2 * usual.max() else (usual.iloc[-1], shares[0])
