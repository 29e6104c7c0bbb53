"""The one definition of a model change, for the rules and the pages."""

from dataclasses import dataclass
from datetime import datetime, timedelta

import numpy as np
import pandas as pd

from inspector.core.arrays import Ints

# Both are judgements. Models that take turns on a product are not new each time.
NEW_AFTER_SHIFTS = 3
ROLL_OUT = timedelta(days=7)


@dataclass(frozen=True)
class ModelChange:
    """A product ran on a named model that was in none of its last NEW_AFTER_SHIFTS shifts."""

    shift: int
    product: int
    model: str
    previous: str


def find_model_changes(shift: Ints, product: Ints, models: pd.Series) -> list[ModelChange]:
    """The changes in order of time, given the shift number, product code and model of each row.

    Each product is followed apart, because a changeover to a product with its own model changes nothing.
    """
    model, distinct = pd.factorize(models, use_na_sentinel=False)
    names = distinct.tolist()
    changes: list[ModelChange] = []
    if len(names) < 2:
        return changes
    for code in np.unique(product):
        own_shift, own_model = shift[product == code], model[product == code]
        turn = np.unique(own_shift, return_inverse=True)[1]
        order = np.lexsort((turn, own_model))
        fresh = (np.diff(own_model[order], prepend=-1) != 0) | (np.diff(turn[order], prepend=0) > NEW_AFTER_SHIFTS)
        for row in order[fresh & (turn[order] > 0)]:
            new, previous = str(names[own_model[row]]), str(names[own_model[turn == turn[row] - 1][-1]])
            if new:
                changes.append(ModelChange(int(own_shift[row]), int(code), new, previous))
    return sorted(changes, key=lambda change: (change.shift, change.model))


def model_roll_outs(rows: pd.DataFrame) -> list[tuple[datetime, str]]:
    """When each model went in, and its name, from one line's rows of `Snapshot.shifts`.

    Products take a model up one by one, so changes to it less than ROLL_OUT apart count once, at the first.
    """
    shift, distinct = pd.factorize(rows["start"], sort=True)
    starts = pd.DatetimeIndex(distinct).to_pydatetime()
    roll_outs: list[tuple[datetime, str]] = []
    latest: dict[str, datetime] = {}
    for change in find_model_changes(shift, pd.factorize(rows["product"])[0], rows["model"]):
        start = starts[change.shift]
        if change.model not in latest or start - latest[change.model] >= ROLL_OUT:
            roll_outs.append((start, change.model))
        latest[change.model] = start
    return roll_outs
