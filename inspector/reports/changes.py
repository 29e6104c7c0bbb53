"""What changed on a line: its model, and whatever else happened near the onset of an alert."""

from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from datetime import datetime, timedelta

import pandas as pd

from inspector.analysis.selection import column_of
from inspector.analysis.snapshot import Snapshot
from inspector.analysis.study import rows_of
from inspector.history.log import load_events
from inspector.text import formats

Event = tuple[datetime, str]

_NEAR = timedelta(days=3)
_ROLL_OUT = timedelta(days=7)
# A value has changed the mix if its share of units beats that of every earlier stretch by this much.
_MIX_CHANGE = 0.1
_LONG_STOP = timedelta(hours=16)
_PLANT_EVENTS = {
    "settings": "The source settings were changed",
    "targets": "Targets or truth settings were changed",
    "rebuild": "The history was rebuilt",
}


def model_changes(snapshot: Snapshot) -> Mapping[str, list[Event]]:
    """For each line, the shifts in which a product went over to another model."""
    if not snapshot.config.source.columns.model:
        return defaultdict(list)
    used = snapshot.shifts[["line", "product", "model", "start"]]
    by_product = used.groupby(["line", "product"], observed=True)["start"]
    turn = by_product.rank(method="dense")
    last_turn = turn.groupby([used["line"], used["product"], used["model"]], observed=True).shift()
    new = used[(turn > 1) & (last_turn != turn - 1)]
    # Products take a new model up one by one. It went in with the first of them.
    earlier = new.groupby(["line", "model"], observed=True)["start"].shift()
    changes = defaultdict(list)
    for row in rows_of(new[~(new["start"] - earlier < _ROLL_OUT)]):
        changes[row["line"]].append((row["start"].to_pydatetime(), f"Model {formats.name(row['model'])}"))
    return changes


def events_near(snapshot: Snapshot, onset: datetime, models: Sequence[Event]) -> Iterator[str]:
    events = [(at, f"{name} went in") for at, name in models]
    logged = (event for event in load_events(snapshot.connection) if event.what in _PLANT_EVENTS)
    events += [(event.at, f"{_PLANT_EVENTS[event.what]} by {event.who}") for event in logged]
    for at, what in events:
        if abs(at - onset) <= _NEAR:
            yield f"{what} on {formats.moment(at.astimezone(snapshot.config.zone))}."


def stop_before(tallies: pd.DataFrame, onset: datetime) -> Iterator[str]:
    earlier = tallies.loc[tallies["start"] < onset, "end"]
    if len(earlier) and (tallies["start"] == onset).any() and (stop := onset - earlier.max()) >= _LONG_STOP:
        yield f"The line had stood still for {formats.duration(stop)}."


def changes_in_the_work(tallies: pd.DataFrame, onset: datetime, keys: Sequence[str]) -> Iterator[str]:
    """In the mix of each key's values, and in the audit."""
    usual = tallies[tallies["start"] < onset]
    before = usual[usual["start"] >= onset - _NEAR]
    since = tallies[tallies["start"].between(onset, onset + _NEAR, "left")]
    if before.empty or since.empty:
        return
    for key in keys:
        # Products and crews take turns, so a share is news only if the line has not seen the like.
        stretches = usual.groupby([(onset - usual["start"]) // _NEAR, column_of(key)], observed=True)["units"].sum()
        highest = (stretches / stretches.groupby(level=0).transform("sum")).groupby(level=1, observed=False).max()
        shares = since.groupby(column_of(key), observed=False)["units"].sum() / since["units"].sum()
        for value, rise in (shares - highest.fillna(0)).nlargest(2).items():
            if rise >= _MIX_CHANGE:
                was = f"at most {formats.percent(highest[value])}" if highest[value] > 0 else "none"
                share = formats.percent(shares[value])
                yield f"{formats.capital(key)} {formats.name(value)} made up {share} of units, against {was} before."
    old, new = (part["audited"].sum() / max(1, (part["units"] - part["rejected"]).sum()) for part in (before, since))
    if max(old, new) > 2 * min(old, new):
        yield f"The audit went from {formats.percent(old)} to {formats.percent(new)} of passes."
