"""The passes of each model in each shift, with their scores, from the history or from rows fresh from the source."""

from collections import defaultdict
from collections.abc import Callable
from datetime import date, datetime
from functools import lru_cache, partial
from typing import NamedTuple

import numpy as np
import pandas as pd

from inspector.analysis.snapshot import Snapshot
from inspector.core.arrays import Floats
from inspector.core.finding import Watched
from inspector.history.tallies import load_scores, load_tallies

# Enough for the days that the plans of a plant look at, and for the scores behind one plan.
_DAYS_OF_TALLIES, _DAYS_OF_SCORES = 64, 16

Key = tuple[datetime, str, str]


class Output(NamedTuple):
    """The passes of one model and product in one shift, at one line or station."""

    start: datetime
    model: str
    product: str
    day: date
    passes: int
    # Loads their scores, since a plan needs only a few of the shifts.
    scores: Callable[[], Floats]

    @property
    def key(self) -> Key:
        return self.start, self.model, self.product


class StoredOutputs:
    """Good for as long as the snapshot is."""

    def __init__(self, snapshot: Snapshot) -> None:
        self._snapshot = snapshot
        self._places = lru_cache(_DAYS_OF_TALLIES)(self._load_places)
        self._scores = lru_cache(_DAYS_OF_SCORES)(self._load_scores)

    def of(self, watched: Watched) -> list[Output]:
        """In order of time."""
        if (shifts := self._snapshot.watched.get(watched)) is None:
            return []
        counts = shifts.assign(start=shifts["start"].dt.tz_convert("UTC"), passes=shifts["units"] - shifts["rejected"])
        counts = counts[counts["passes"] > 0].sort_values("start", kind="stable")
        keys = zip(*(counts[name].tolist() for name in ("start", "model", "product")), strict=True)
        return [
            Output(key[0], key[1], key[2], day, passes, partial(self._scores_of, watched, day, key))
            for key, day, passes in zip(keys, counts["day"].dt.date, counts["passes"].tolist(), strict=True)
        ]

    def _scores_of(self, watched: Watched, day: date, key: Key) -> Floats:
        return self._scores(watched, day).get(key, np.empty(0))

    def _load_places(self, day: date) -> dict[Watched, list[tuple[Key, str, int, int, int]]]:
        """Where the scores of each tally of passes lie: its stored line and truth, its offset and its length."""
        tallies = load_tallies(self._snapshot.connection, day, day, ["model", "product"])
        tallies = tallies[(tallies["rejected"] == 0) & (tallies["scored"] > 0)]
        names = ("line", "station", "start", "model", "product", "truth", "offset", "scored")
        renamed, found = self._snapshot.config.renamed, defaultdict(list)
        for line, station, start, model, product, truth, offset, scored in zip(
            *(tallies[name].tolist() for name in names), strict=True
        ):
            place = (start, model, product), line, truth, offset, scored
            found[Watched(renamed.get(line, line), station)].append(place)
        return found

    def _load_scores(self, watched: Watched, day: date) -> dict[Key, Floats]:
        places, parts = self._places(day)[watched], defaultdict(list)
        stored = {
            (line, truth): values
            for line, truth in {place[1:3] for place in places}
            for _, _, values in load_scores(self._snapshot.connection, {(day, line)}, truth)
        }
        for key, line, truth, offset, scored in places:
            parts[key].append(stored[line, truth][offset : offset + scored])
        return {key: np.concatenate(own) for key, own in parts.items()}


def outputs_of(passes: pd.DataFrame, day: date) -> list[Output]:
    """The outputs among one day's passes at one line or station, which have `start`, `model`, `product` and `score`."""
    found = []
    for _, own in passes.groupby(["start", "model", "product"]):
        start, model, product = own[["start", "model", "product"]].iloc[0]
        found.append(Output(start, model, product, day, len(own), own["score"].dropna().to_numpy().copy))
    return found
