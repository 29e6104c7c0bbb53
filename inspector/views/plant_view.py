"""The plant as a whole: the window of days that it is judged on, its open alerts, and the state of each line."""

from collections.abc import Mapping
from dataclasses import dataclass
from datetime import date, datetime, timedelta
from functools import cached_property
from math import ceil, nan

import numpy as np
import pandas as pd

from inspector.analysis.keyed_figures import ShiftFigures
from inspector.analysis.snapshot import Slice, Snapshot
from inspector.core.alert import Alert, Resolution, State
from inspector.core.codes import INCOMPLETE
from inspector.core.finding import Watched
from inspector.rules.model_changes import model_roll_outs
from inspector.rules.recall import RecallJudgement
from inspector.shifts import ONE_DAY, from_micros
from inspector.text.formats import in_counting_order
from inspector.views.comparisons import compared_keys
from inspector.views.line_state import LineFacts, LineState, line_state
from inspector.views.slice_view import Backdrop, SliceView
from inspector.views.summaries import settings_changes


def trouble_end(alert: Alert) -> datetime | None:
    """Where the trouble most likely ended, which is earlier than where that was proved."""
    return alert.resolved and (alert.evidence.repaired or alert.resolved)


def is_drop(alert: Alert) -> bool:
    """Whether it let defects through. A level that was accepted, or whose evidence was withdrawn, does not count."""
    return alert.lets_defects_through and alert.resolution not in (Resolution.WITHDRAWN, Resolution.ACCEPTED)


def lies_in(shift: ShiftFigures, alert: Alert) -> bool:
    """Whether a shift of the alert's line is part of its trouble."""
    end = trouble_end(alert)
    in_time = alert.onset <= shift.start and (end is None or shift.start < end)
    return in_time and alert.evidence.shift in (None, shift.shift)


@dataclass(frozen=True)
class LineView:
    name: str
    last_day: date
    state: LineState
    facts: LineFacts


@dataclass(frozen=True)
class PlantView:
    snapshot: Snapshot
    recall: Mapping[Watched, RecallJudgement]

    @cached_property
    def length(self) -> timedelta:
        return ceil(self.snapshot.config.reports.window / ONE_DAY) * ONE_DAY

    @cached_property
    def last(self) -> date:
        if not self._last_days:
            return self.snapshot.calendar.plant.day_of(self.snapshot.now)
        return max(self._last_days.values())

    @cached_property
    def first(self) -> date:
        oldest = self.snapshot.shifts["day"].min().date() if self._last_days else self.last
        return max(oldest, self.last - self.length + ONE_DAY)

    @cached_property
    def span(self) -> tuple[datetime, datetime]:
        rota = self.snapshot.calendar.plant
        return rota.day_start(self.first), rota.day_start(self.last + ONE_DAY)

    @cached_property
    def newest(self) -> datetime | None:
        """When the newest unit was inspected."""
        return (
            min(from_micros(self.snapshot.days[self.last].count.last), self.snapshot.now) if self._last_days else None
        )

    @cached_property
    def unresolved(self) -> list[Alert]:
        """The alerts that have not ended, the most urgent first."""
        found = (alert for alert in self.snapshot.alerts if not alert.resolved)
        return sorted(
            found, key=lambda alert: (alert.state is not State.OPEN, not alert.lets_defects_through, alert.id)
        )

    @cached_property
    def window(self) -> SliceView:
        """The days from `first` to `last`, by line."""
        part = Slice(first=self.first, last=self.last)
        selection = self.snapshot.select(part, compared_keys(self.snapshot.config))
        tallies = selection.tallies
        troubled = np.zeros(len(tallies), bool)
        for alert in filter(is_drop, self.snapshot.alerts):
            if (end := trouble_end(alert) or self.snapshot.now) > self.span[0]:
                troubled |= (tallies["line"] == alert.line) & tallies["start"].between(alert.onset, end, "left")
        return SliceView(self.snapshot, part, selection, True, np.asarray(troubled))

    @cached_property
    def lines(self) -> dict[str, LineView]:
        """Each line with its state, the most urgent first."""
        snapshot, subjects = self.snapshot, self.window.subjects
        tallies = subjects.tallies
        repaired = np.ones(len(tallies), bool)
        for alert in snapshot.alerts:
            end = alert.onset if alert.resolution is Resolution.ACCEPTED else is_drop(alert) and trouble_end(alert)
            if alert.traits.judges_recall and end and end > self.span[0]:
                repaired &= ((tallies["line"] != alert.line) | (tallies["start"] >= end)).to_numpy()
        settled, provisional = (
            subjects.where(repaired & (tallies["provisional"] == p)).totals() for p in (False, True)
        )
        found = []
        for line in sorted(snapshot.lines, key=in_counting_order):
            baseline = self._baseline(line)
            facts = LineFacts(
                self.window.shifts[line],
                settled.get(line),
                provisional.get(line),
                snapshot.config.target_for(line),
                baseline=float(baseline.iloc[-1]) if baseline is not None and len(baseline) else nan,
                ends_unread=self._ends_unread(line),
                retired=snapshot.config.line(line).retired,
                alerts=[alert for alert in self.unresolved if alert.line == line],
            )
            found.append(LineView(line, self._last_days[line], line_state(facts, snapshot.now), facts))
        return {one.name: one for one in sorted(found, key=lambda one: list(LineState).index(one.state))}

    def backdrop(self, line: str, span: tuple[datetime, datetime] | None = None) -> Backdrop:
        snapshot = self.snapshot
        troubles = [
            (alert, trouble_end(alert) or max(snapshot.now, self.span[1]))
            for alert in snapshot.alerts
            if alert.line == line and not alert.traits.is_about_rows and alert.resolution is not Resolution.WITHDRAWN
        ]
        changes = list(map(snapshot.calendar.rota(line).day_start, settings_changes(snapshot)))
        return Backdrop(
            span, snapshot.config.target_for(line), self._baseline(line), troubles, self.roll_outs[line], changes
        )

    @cached_property
    def roll_outs(self) -> dict[str, list[tuple[datetime, str]]]:
        """For each line: when each model went in, and its name."""
        if not self.snapshot.config.source.columns.model:
            return {line: [] for line in self.snapshot.lines}
        return {str(line): model_roll_outs(own) for line, own in self.snapshot.shifts.groupby("line", observed=True)}

    @cached_property
    def _last_days(self) -> dict[str, date]:
        last = self.snapshot.shifts.groupby("line", observed=True)["day"].max()
        return {str(line): day.date() for line, day in last.items()}

    def _baseline(self, line: str) -> pd.Series | None:
        return self.recall[Watched(line)].baseline if Watched(line) in self.recall else None

    def _ends_unread(self, line: str) -> bool:
        """Whether it has rows with unknown words on or after its last day with figures."""
        aside = self.snapshot.set_aside
        days = aside.loc[(aside["line"] == line) & aside["reason"].isin(INCOMPLETE), "day"]
        return bool((days >= pd.Timestamp(self._last_days[line])).any())
