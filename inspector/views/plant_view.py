"""What every page of the dashboard starts from: the window of days, the alerts, and how each line stands."""

from collections.abc import Mapping
from dataclasses import dataclass
from datetime import date, datetime, timedelta
from functools import cached_property
from itertools import pairwise
from math import ceil

import numpy as np
import pandas as pd

from inspector.analysis.snapshot import Slice, Snapshot
from inspector.analysis.study import PART, Study
from inspector.core.alert import Alert, Resolution, State
from inspector.core.codes import UNKNOWN_WORDS
from inspector.history.alerts import load_alerts
from inspector.history.days import DayState, StoredDay, load_days
from inspector.reports.changes import Event, model_changes
from inspector.reports.detail import Details, selected_keys
from inspector.reports.standing import LineStanding
from inspector.reports.timelines import Backdrop
from inspector.rules.recall import RecallJudgement
from inspector.shifts import ONE_DAY, from_micros
from inspector.text import formats
from inspector.views.line_state import Evidence, LineState, line_state

# The most alerts that a page spells out.
MOST_ALERTS = 40


def trouble_end(alert: Alert) -> datetime | None:
    """Where the trouble most likely ended, which is earlier than where that was proved."""
    return alert.resolved and (alert.evidence.repaired or alert.resolved)


def is_drop(alert: Alert) -> bool:
    """A level that a user has accepted, or whose evidence was withdrawn, is not a drop any more."""
    return alert.lets_defects_through and alert.resolution not in (Resolution.WITHDRAWN, Resolution.ACCEPTED)


def joins(days: Mapping[date, StoredDay]) -> list[date]:
    """The days that were cut with other settings than the day before."""
    return [day for (_, before), (day, stored) in pairwise(days.items()) if stored.settings != before.settings]


def day_notes(days: Mapping[date, StoredDay], first: date, last: date) -> list[str]:
    notes = [
        f"Days before {formats.long_day(day)} were cut with other settings, and the source no longer holds them."
        for day in joins(days)
        if first < day <= last
    ]
    if held := [
        formats.short_day(day) for day, one in days.items() if one.state is DayState.HELD and first <= day <= last
    ]:
        named = formats.listed(held if len(held) <= 8 else [*held[:7], f"{len(held) - 7} more days"])
        notes.append(f"Held: the source has lost rows or labels of {named}, so the figures stored earlier are shown.")
    return notes


@dataclass(frozen=True)
class PlantView:
    snapshot: Snapshot
    recall: Mapping[str, RecallJudgement]

    @cached_property
    def days(self) -> dict[date, StoredDay]:
        return load_days(self.snapshot.connection)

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
        return min(from_micros(self.days[self.last].count.last), self.snapshot.now) if self._last_days else None

    @property
    def freshness(self) -> str:
        if self.newest is None:
            return "No data"
        age = self.snapshot.now - self.newest
        said = f"Newest unit {formats.moment(self.newest.astimezone(self.snapshot.config.zone))}"
        return said if age < timedelta(hours=1) else f"{said}, {formats.duration(age)} before this page was drawn"

    @cached_property
    def notes(self) -> list[str]:
        return day_notes(self.days, self.first, self.last)

    @cached_property
    def alerts(self) -> list[Alert]:
        return load_alerts(self.snapshot.connection)

    @cached_property
    def unresolved(self) -> list[Alert]:
        """The most urgent first."""
        found = (alert for alert in self.alerts if not alert.resolved)
        return sorted(
            found, key=lambda alert: (alert.state is not State.OPEN, not alert.lets_defects_through, alert.id)
        )

    @cached_property
    def details(self) -> Details:
        part = Slice(first=self.first, last=self.last)
        selection = self.snapshot.select(part, selected_keys(self.snapshot))
        tallies = selection.tallies
        troubled = np.zeros(len(tallies), bool)
        for alert in filter(is_drop, self.alerts):
            if (end := trouble_end(alert) or self.snapshot.now) > self.span[0]:
                troubled |= (tallies["line"] == alert.line) & tallies["start"].between(alert.onset, end, "left")
        return Details(self.snapshot, part, Study.of(selection, tallies["line"]), True, np.asarray(troubled))

    @cached_property
    def standings(self) -> dict[str, LineStanding]:
        """The most urgent first."""
        tallies = self.details.study.tallies
        repaired = np.ones(len(tallies), bool)
        for alert in self.alerts:
            end = alert.onset if alert.resolution is Resolution.ACCEPTED else is_drop(alert) and trouble_end(alert)
            if alert.traits.judges_recall and end and end > self.span[0]:
                repaired &= ((tallies["line"] != alert.line) | (tallies["start"] >= end)).to_numpy()
        parts = self.details.study.having(**{PART: tallies["provisional"]}).where(repaired).counts(PART)
        found = []
        for line in sorted(self.snapshot.lines, key=formats.in_counting_order):
            by_provisional, baseline = {row[PART]: row for row in parts[line]}, self._baseline(line)
            level = float(baseline.iloc[-1]) if baseline is not None and len(baseline) else None
            target = self.snapshot.config.target_for(line)
            settled, provisional = by_provisional.get(False), by_provisional.get(True)
            evidence = Evidence(self.details.shifts[line], settled, provisional, target, level, self._ends_unread(line))
            found.append(self._standing(line, evidence))
        return {one.line: one for one in sorted(found, key=lambda one: list(LineState).index(one.state))}

    def backdrop(self, line: str, span: tuple[datetime, datetime] | None = None) -> Backdrop:
        snapshot = self.snapshot
        own = [alert for alert in self.alerts if alert.line == line and not alert.traits.is_about_rows]
        own = [alert for alert in own if alert.resolution is not Resolution.WITHDRAWN]
        events = [(alert.onset, f"Onset of alert {alert.id}") for alert in own] + self.model_changes[line]
        events += [(snapshot.calendar.rota(line).day_start(day), "Settings changed") for day in self._joins]
        troubles = [(alert.onset, trouble_end(alert) or max(snapshot.now, self.span[1])) for alert in own]
        return Backdrop(
            snapshot.config.zone, span, snapshot.config.target_for(line), self._baseline(line), events, troubles
        )

    @cached_property
    def model_changes(self) -> Mapping[str, list[Event]]:
        return model_changes(self.snapshot)

    @cached_property
    def _joins(self) -> list[date]:
        return joins(self.days)

    @cached_property
    def _last_days(self) -> dict[str, date]:
        return {
            line: day.date() for line, day in self.snapshot.shifts.groupby("line", observed=True)["day"].max().items()
        }

    def _baseline(self, line: str) -> pd.Series | None:
        return self.recall[line].baseline if line in self.recall else None

    def _ends_unread(self, line: str) -> bool:
        """Whether it has rows with unknown words on or after its last day with figures."""
        aside = self.snapshot.set_aside
        days = aside.loc[(aside["line"] == line) & aside["reason"].isin(UNKNOWN_WORDS), "day"]
        return bool((days >= pd.Timestamp(self._last_days[line])).any())

    def _standing(self, line: str, evidence: Evidence) -> LineStanding:
        alerts = [alert for alert in self.unresolved if alert.line == line]
        if self.snapshot.config.line(line).retired:
            state = LineState.RETIRED
        elif alerts:
            state = LineState.NO_DATA if all(alert.traits.is_silence for alert in alerts) else LineState.ALERT
        else:
            state = line_state(evidence, self.snapshot.now)
        return LineStanding(line, state, evidence, alerts, self._last_days[line])
