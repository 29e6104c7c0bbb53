"""Figures, with the keys that say which units they are of."""

from dataclasses import dataclass
from datetime import date, datetime
from math import nan

from inspector.core.figures import Figures
from inspector.metrics.curves import Curve

# Plants work at false-call rates up to about this, so that is where models are compared.
_LOW_FPR = 0.01


@dataclass(frozen=True)
class KeyedFigures:
    figures: Figures


@dataclass(frozen=True)
class TimedFigures(KeyedFigures):
    start: datetime
    end: datetime


@dataclass(frozen=True)
class ShiftFigures(TimedFigures):
    line: str
    day: date
    shift: str
    station: str = ""


@dataclass(frozen=True)
class PeriodFigures(TimedFigures):
    # The length that the periods were cut to, roughly.
    days: int


@dataclass(frozen=True)
class BatchFigures(KeyedFigures):
    line: str
    batch: str
    first: date
    last: date
    station: str = ""


@dataclass(frozen=True)
class GroupFigures(KeyedFigures):
    """Of the units that share one value of a key, such as one model."""

    name: str
    curve: Curve | None = None

    @property
    def partial_auc_to_1pct_fpr(self) -> float:
        return self.curve.partial_auc(_LOW_FPR) if self.curve else nan

    @property
    def recall_at_1pct_fpr(self) -> float:
        return self.curve.recall_at(_LOW_FPR) if self.curve else nan
