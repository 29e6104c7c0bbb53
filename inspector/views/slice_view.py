"""Everything about one slice of the history: for each of its lines and stations, or for all as one."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass, replace
from datetime import date, datetime, timedelta
from functools import cached_property

import numpy as np
import pandas as pd

from inspector.analysis.blind_parts import BlindPart, blind_parts
from inspector.analysis.keyed_figures import BatchFigures, GroupFigures, PeriodFigures, ShiftFigures, TimedFigures
from inspector.analysis.regimes import Regime, regimes
from inspector.analysis.slice_tallies import SliceTallies, column_of
from inspector.analysis.snapshot import Escape, Slice, Snapshot, escapes_in
from inspector.analysis.subject_tallies import STATION, SUBJECT, BySubject, SubjectTallies, by_subject, subject_of
from inspector.core.alert import Alert
from inspector.core.figures import Figures
from inspector.views.comparisons import (
    Breakdown,
    ComparedPeriod,
    PeriodKind,
    breakdown,
    breakdown_keys,
    compared_periods,
    in_periods,
)
from inspector.views.summaries import SetAsideSummary, set_aside

# A chart has no room for more shifts than this. Beyond it, a point stands for a run of days.
CHART_POINTS = 190
POOLED_POINTS = 10
_LATELY = timedelta(days=7)
# Keeps memory flat however small the batches are.
BATCH_TALLIES_IN_MEMORY = 60_000


@dataclass(frozen=True)
class Backdrop:
    """What figures over time are drawn against."""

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


@dataclass(frozen=True)
class SliceView:
    """Each answer is worked out once for all subjects, and given by subject."""

    snapshot: Snapshot
    part: Slice
    # Loaded with `compared_keys`.
    selection: SliceTallies
    # Whether the subjects are lines and their stations. If not, there is one subject, named "".
    by_line: bool
    # For each tally: whether it lies in a drop, and so is no part of the baseline.
    troubled: np.ndarray | bool = False

    @cached_property
    def subjects(self) -> SubjectTallies:
        return self._split(self.selection)

    @cached_property
    def totals(self) -> dict[str, Figures]:
        return self.subjects.totals(ranked=True)

    @cached_property
    def shifts(self) -> BySubject[ShiftFigures]:
        return self.subjects.shifts(ranked=True)

    @cached_property
    def pooled(self) -> BySubject[PeriodFigures]:
        return self.subjects.periods(POOLED_POINTS, apart=self.troubled)

    def has_several_lines(self, subject: str) -> bool:
        return len({shift.line for shift in self.shifts[subject]}) > 1

    def timeline(self, subject: str, backdrop: Backdrop) -> FiguresOverTime:
        shifts = self.shifts[subject]
        coarse = len({(shift.line, shift.station) for shift in shifts}) > 1 or len(shifts) > CHART_POINTS
        return FiguresOverTime(
            self._coarse[subject] if coarse else self.shifts[subject], self.pooled[subject], backdrop
        )

    def breakdowns(self, subject: str) -> list[Breakdown]:
        found = (breakdown(key, number, groups[subject]) for number, (key, groups) in enumerate(self._groups, 1))
        return [one for one in found if one]

    def blind_parts(self, subject: str) -> list[BlindPart]:
        tallies = self.subjects.tallies
        return blind_parts(self.snapshot, tallies[tallies["unaudited_part"] & (tallies[SUBJECT] == subject)])

    def set_aside(self, subject: str) -> list[SetAsideSummary]:
        if not self.by_line:
            return set_aside(self.snapshot, self.part)
        shift = self.shifts[subject][0]
        return set_aside(self.snapshot, replace(self.part, line=shift.line, station=shift.station))

    @cached_property
    def batches_from(self) -> date | None:
        """Where there are too many batches to load them all: the first of the newest days that there is room for."""
        units = self.selection.tallies.groupby("day")["units"].sum()
        if units.sum() <= BATCH_TALLIES_IN_MEMORY:
            return None
        all_days: list[date] = [day.date() for day in units.index]
        busiest = all_days[units.argmax()]
        a_day = len(self.snapshot.select(replace(self.part, first=busiest, last=busiest), ["batch"]).tallies)
        days = max(1, BATCH_TALLIES_IN_MEMORY // a_day)
        return all_days[-days] if days < len(units) else None

    @cached_property
    def batches(self) -> BySubject[BatchFigures]:
        # Loaded apart, since small batches make many times the tallies that the other figures need.
        part = replace(self.part, first=self.batches_from or self.part.first)
        return self._split(self.snapshot.select(part, ["batch"])).batches()

    @cached_property
    def escapes(self) -> BySubject[Escape]:
        found = escapes_in(self.snapshot.escapes(self.part))
        return by_subject((subject_of(one.line, one.station) if self.by_line else "" for one in found), found)

    @cached_property
    def regimes(self) -> BySubject[Regime]:
        if not (config := self.snapshot.config).source.columns.score:
            return defaultdict(list)
        found = regimes(self.subjects.selection, config, self.subjects.extremes)
        return by_subject((subject_of(one.line, one.station) if self.by_line else "" for one in found), found)

    @cached_property
    def periods(self) -> BySubject[ComparedPeriod]:
        """The last week against the calm days before it, or everything as one where the slice is short."""
        tallies = self.subjects.tallies
        days = tallies["day"].groupby(tallies[SUBJECT], observed=True)
        last = days.transform("max")
        conditions: dict[PeriodKind, pd.Series | np.ndarray] = {
            PeriodKind.ALL: last - days.transform("min") < 2 * _LATELY - timedelta(days=1),
            PeriodKind.LAST_WEEK: tallies["day"] > last - _LATELY,
            PeriodKind.BASELINE if self.by_line else PeriodKind.EARLIER: ~np.asarray(self.troubled),
        }
        return compared_periods(in_periods(self.subjects, conditions), self.subjects.extremes, {})

    def _split(self, selection: SliceTallies) -> SubjectTallies:
        return SubjectTallies.by_station(selection) if self.by_line else SubjectTallies.of(selection, "")

    @cached_property
    def _coarse(self) -> BySubject[PeriodFigures]:
        return self.subjects.periods(CHART_POINTS)

    @cached_property
    def _groups(self) -> list[tuple[str, BySubject[GroupFigures]]]:
        ranked = ("line", STATION, "shift", "model")
        columns = {
            key: key if key == STATION else column_of(key) for key in (*ranked, *breakdown_keys(self.snapshot.config))
        }
        return [
            (key, self.subjects.groups(column, key in ranked))
            for key, column in columns.items()
            if self.subjects.varies(column)
        ]
