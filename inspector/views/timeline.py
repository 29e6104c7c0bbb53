"""Figures over time, and what they are drawn against."""

from collections.abc import Sequence
from dataclasses import dataclass
from datetime import datetime

import pandas as pd

from inspector.analysis.keyed_figures import PeriodFigures, TimedFigures
from inspector.core.alert import Alert

# A chart has no room for more shifts than this. Beyond it, a point stands for a run of days.
CHART_POINTS = 190
POOLED_POINTS = 10


@dataclass(frozen=True)
class Backdrop:
    # Set where the chart must reach beyond the data, so that a silence shows.
    span: tuple[datetime, datetime] | None = None
    target: float | None = None
    # By the start of each shift.
    baseline: pd.Series | None = None
    # Each alert, and where its trouble ends.
    troubles: Sequence[tuple[Alert, datetime]] = ()
    models: Sequence[tuple[datetime, str]] = ()
    settings_changes: Sequence[datetime] = ()


@dataclass(frozen=True)
class FiguresOverTime:
    # Shifts, or runs of days where shifts are too many.
    points: Sequence[TimedFigures]
    # Longer runs of days.
    pooled: Sequence[PeriodFigures]
    backdrop: Backdrop
