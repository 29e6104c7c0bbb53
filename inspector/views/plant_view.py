"""The plant as a whole: the window of days that it is judged on, its open alerts, and the state of each line."""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from datetime import date, datetime, timedelta
from functools import cached_property
from math import ceil, nan
from typing import cast

import numpy as np
import pandas as pd

from inspector.analysis.keyed_figures import ShiftFigures
from inspector.analysis.snapshot import Slice, Snapshot
from inspector.analysis.subject_tallies import by_subject, subject_of
from inspector.analysis.truth_delay import truth_delays
from inspector.analysis.truth_gaps import TruthGap, truth_gaps
from inspector.core.alert import Alert, Resolution, State
from inspector.core.arrays import Ints
from inspector.core.codes import INCOMPLETE, Reason
from inspector.core.figures import Figures
from inspector.core.finding import Watched
from inspector.metrics.groups import Groups
from inspector.metrics.weights import STATION_SHIFT
from inspector.rules.model_changes import model_roll_outs
from inspector.rules.recall import RecallJudgement
from inspector.shifts import ONE_DAY, from_micros
from inspector.text.formats import in_counting_order
from inspector.views.comparisons import compared_keys
from inspector.views.line_state import STALE_AFTER, LineFacts, LineState, line_state, most_urgent_first
from inspector.views.line_view import LineView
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


def _of_alert(tallies: pd.DataFrame, alert: Alert) -> pd.Series:
    """Which tallies are of the alert's station, or of its line if it names none."""
    of_line = tallies["line"] == alert.line
    return of_line if alert.station is None else of_line & (tallies["station"] == alert.station)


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
        """The days from `first` to `last`, by line and station."""
        part = Slice(first=self.first, last=self.last)
        selection = self.snapshot.select(part, compared_keys(self.snapshot.config))
        tallies = selection.tallies
        troubled = np.zeros(len(tallies), bool)
        for alert in filter(is_drop, self.snapshot.alerts):
            if (end := trouble_end(alert) or self.snapshot.now) > self.span[0]:
                troubled |= _of_alert(tallies, alert) & tallies["start"].between(alert.onset, end, "left")
        return SliceView(self.snapshot, part, selection, True, np.asarray(troubled))

    @cached_property
    def lines(self) -> dict[str, LineView]:
        """Each line with its state, the most urgent first."""
        snapshot, subjects = self.snapshot, self.window.subjects
        tallies = subjects.tallies
        shifts = Groups.by(tallies, STATION_SHIFT)
        # A blind part that has been mended must not keep the line from being judged.
        counted = ~shifts.spread(shifts.any(tallies["unaudited_part"]))
        for alert in snapshot.alerts:
            end = alert.onset if alert.resolution is Resolution.ACCEPTED else is_drop(alert) and trouble_end(alert)
            if alert.traits.judges_recall and end and end > self.span[0]:
                counted &= (~_of_alert(tallies, alert) | (tallies["start"] >= end)).to_numpy()
        settled, provisional = (subjects.where(counted & (tallies["provisional"] == p)).totals() for p in (False, True))
        by_line: dict[str, list[LineView]] = {line: [] for line in sorted(snapshot.lines, key=in_counting_order)}
        for watched in sorted(self._last_days, key=lambda one: in_counting_order(one.station)):
            subject = subject_of(*watched)
            view = self._judged(watched, settled.get(subject), provisional.get(subject))
            if view.state is not LineState.NOT_JUDGED or view.facts.shifts:
                by_line[watched.line].append(view)
        found = [
            LineView.of_stations(own, [alert for alert in self.unresolved if alert.line == line])
            if self.has_stations(line)
            else own[0]
            for line, own in by_line.items()
        ]
        return {one.name: one for one in sorted(found, key=lambda one: most_urgent_first(one.state))}

    def has_stations(self, line: str | None) -> bool:
        return any(self._stations.get(line or "", ()))

    def alerts_about(self, line: str, station: str | None) -> list[Alert]:
        """Every alert of a station and of its whole line, by id. With no station, every alert of the line."""
        alerts = self.snapshot.alerts
        return [one for one in alerts if one.line == line and (station is None or one.is_about(Watched(line, station)))]

    def backdrop(self, line: str, station: str | None, span: tuple[datetime, datetime] | None = None) -> Backdrop:
        """For one station or, with None, the whole line. Pooled stations have no target or baseline."""
        snapshot, watched = self.snapshot, Watched(line, station or "")
        troubles = [
            (alert, trouble_end(alert) or max(snapshot.now, self.span[1]))
            for alert in self.alerts_about(line, station)
            if not alert.traits.is_about_rows and alert.resolution is not Resolution.WITHDRAWN
        ]
        changes = list(map(snapshot.calendar.rota(line).day_start, settings_changes(snapshot)))
        backdrop = Backdrop(span, None, None, troubles, self.roll_outs(line, station), changes)
        if not station and self.has_stations(line):
            return backdrop
        return replace(backdrop, target=snapshot.config.target_for(*watched), baseline=self._baseline(watched))

    def roll_outs(self, line: str, station: str | None) -> list[tuple[datetime, str]]:
        """When each model went in, and its name: at one station or, with None, at any of the line's."""
        stations = self._stations[line] if station is None else [station]
        return sorted({one for name in stations for one in self._roll_outs.get(Watched(line, name), ())})

    def delay(self, watched: Watched) -> timedelta:
        """How long the truth of a station, or of a line as a whole, takes to arrive."""
        return self._delays.get(watched) or max(
            delay for one, delay in self._delays.items() if one.line == watched.line
        )

    def _judged(self, watched: Watched, settled: Figures | None, provisional: Figures | None) -> LineView:
        snapshot, last_day, baseline = self.snapshot, self._last_days[watched], self._baseline(watched)
        station = watched.station if self.has_stations(watched.line) else None
        unread, audit = Slice(watched.line, station=station).of(self._unread), snapshot.biased_audits.get(watched)
        facts = LineFacts(
            self.window.shifts[subject_of(*watched)],
            settled,
            provisional,
            snapshot.config.target_for(*watched),
            baseline=float(baseline.iloc[-1]) if baseline is not None and len(baseline) else nan,
            ends_unread=bool((unread["day"] >= pd.Timestamp(last_day)).any()),
            retired=snapshot.config.is_retired(*watched),
            alerts=[
                alert
                for alert in self.unresolved
                if (alert.line == watched.line and (station is None or alert.is_about(watched)))
                or alert.evidence.may_be_on_any_line
            ],
            missing=set(map(Reason, unread.loc[unread["day"] == unread["day"].max(), "reason"])),
            bias=audit.bias if audit else None,
            delay=self.delay(watched),
            gaps=self._gaps(watched),
            blind=self.window.blind_parts(subject_of(*watched)),
        )
        if station == "" and not self._still_comes(watched, facts):
            return LineView(watched.line, last_day, LineState.NOT_JUDGED, replace(facts, alerts=()), station)
        return LineView(watched.line, last_day, line_state(facts, snapshot.now), facts, station)

    def _gaps(self, watched: Watched) -> list[TruthGap]:
        snapshot, tallies = self.snapshot, self.window.subjects.tallies
        if watched not in snapshot.watched or watched not in self._rows:
            return []
        due, breakdowns = snapshot.now - self.delay(watched), snapshot.config.source.breakdowns
        return truth_gaps(
            snapshot.watched[watched], tallies.take(self._rows[watched]), breakdowns, due, self.length.days
        )

    @cached_property
    def _rows(self) -> dict[Watched, Ints]:
        """Where each line's or station's tallies lie among the window's."""
        places = self.window.subjects.tallies.groupby(["line", "station"], observed=True).indices
        return {Watched(*cast(tuple[str, str], place)): np.asarray(rows) for place, rows in places.items()}

    @cached_property
    def _delays(self) -> dict[Watched, timedelta]:
        return truth_delays(self.snapshot)

    def _still_comes(self, unnamed: Watched, facts: LineFacts) -> bool:
        """Whether units without a station came lately, and under the settings that tell stations apart."""
        days, now = self.snapshot.days, self.snapshot.now
        is_recent = bool(facts.shifts) and now - facts.shifts[-1].end <= STALE_AFTER
        same_settings = days[self._last_days[unnamed]].settings == days[self.last].settings
        return is_recent and same_settings and unnamed in self.snapshot.watched

    @cached_property
    def _roll_outs(self) -> dict[Watched, list[tuple[datetime, str]]]:
        if not self.snapshot.config.source.columns.model:
            return {}
        return {watched: model_roll_outs(own) for watched, own in self.snapshot.watched.items()}

    @cached_property
    def _last_days(self) -> dict[Watched, date]:
        last = self.snapshot.shifts.groupby(["line", "station"], observed=True)["day"].max()
        return {Watched(*place): day.date() for place, day in zip(last.index.tolist(), last, strict=True)}

    @cached_property
    def _stations(self) -> dict[str, list[str]]:
        return by_subject((one.line for one in self._last_days), (one.station for one in self._last_days))

    @cached_property
    def _unread(self) -> pd.DataFrame:
        """The rows set aside that leave a shift incomplete."""
        aside = self.snapshot.set_aside
        return aside[aside["reason"].isin(INCOMPLETE)]

    def _baseline(self, watched: Watched) -> pd.Series | None:
        return self.recall[watched].baseline if watched in self.recall else None
