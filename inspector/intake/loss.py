"""Decides whether a stored shift of one line and station follows the source, or keeps what the source has lost.

Units that were corrected, or that moved, are not lost. For the rest, the first row that fits decides:

| The shift                                                  | Becomes |
|------------------------------------------------------------|---------|
| has lost nothing                                           | current |
| lies before the source's first row                         | purged  |
| is one whose loss `--rebuild --from` accepts               | current |
| was held, and has lost a defect or more than the tolerance | held    |
| was purged, or a purge has reached it                      | purged  |
| is one whose loss `--rebuild` accepts                      | current |
| has lost a known escape or a catch                         | held    |
| has lost more than the tolerance, all nights together      | held    |
| has lost less                                              | current |
"""

from dataclasses import dataclass
from enum import Enum, auto

import numpy as np
from numpy.typing import ArrayLike

from inspector.core.arrays import Floats
from inspector.history.days import DayState

# A shift may lose this share of its rows or labels, or a few of them if those are at most a quarter. Judgements: room
# for deleting test parts and double entries, in a small shift too.
TOLERATED_SHARE, FEW = 0.05, 3


class Rebuild(Enum):
    NO = auto()
    # Takes the source's word for all but a purge.
    PLAIN = auto()
    # With `--from`: also for what looks like a purge.
    FROM_DAY = auto()


@dataclass(frozen=True)
class Lost:
    """What the source lacks of one stored shift."""

    # Of the stored ones.
    rows: int = 0
    labels: int = 0
    defects: int = 0
    # With what earlier runs let go, more than the tolerance of all that the shift ever had.
    is_much: bool = False
    before_first_row: bool = False
    in_a_purge: bool = False


def tolerance(of: ArrayLike) -> Floats:
    """How many of so many rows or labels may be lost."""
    whole = np.asarray(of, float)
    return np.asarray(np.maximum(TOLERATED_SHARE * whole, np.minimum(FEW, whole / 4)))


def is_much(rows: int, of_rows: int, labels: int, of_labels: int) -> bool:
    """Whether a loss is more than the tolerance. A few deleted rows may take their labels along."""
    return bool(rows > tolerance(of_rows) or labels > max(float(tolerance(of_labels)), min(rows, FEW)))


def state_after(lost: Lost, before: DayState = DayState.CURRENT, rebuild: Rebuild = Rebuild.NO) -> DayState:
    is_grave = bool(lost.defects or lost.is_much)
    table = (
        (not (lost.rows or lost.labels), DayState.CURRENT),
        (lost.before_first_row, DayState.PURGED),
        (rebuild is Rebuild.FROM_DAY, DayState.CURRENT),
        (rebuild is Rebuild.NO and before is DayState.HELD and is_grave, DayState.HELD),
        (lost.in_a_purge or (rebuild is Rebuild.NO and before is DayState.PURGED), DayState.PURGED),
        (rebuild is Rebuild.PLAIN, DayState.CURRENT),
        (is_grave, DayState.HELD),
    )
    return next((state for fits, state in table if fits), DayState.CURRENT)
