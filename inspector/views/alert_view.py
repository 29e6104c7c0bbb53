"""Looks into one alert: what the line did before and since, what changed, and why."""

from dataclasses import dataclass
from datetime import datetime, timedelta
from functools import cached_property
from math import isnan

from inspector.analysis.differences import of_own_types
from inspector.analysis.regimes import Regime, regimes
from inspector.analysis.slice_tallies import column_of
from inspector.analysis.snapshot import Slice
from inspector.analysis.subject_tallies import PART, STATION, SubjectTallies
from inspector.core.alert import Alert
from inspector.core.figures import Figures, Rate
from inspector.core.finding import Watched
from inspector.metrics.cutoffs import Cutoffs
from inspector.metrics.diagnosis import Diagnosis, diagnose
from inspector.views.comparisons import (
    Breakdown,
    ComparedPeriod,
    PeriodKind,
    breakdown,
    breakdown_keys,
    compared_keys,
    compared_periods,
    in_periods,
)
from inspector.views.onset_changes import NEAR, OnsetChanges, audit_change, mix_changes, stop_before
from inspector.views.plant_view import PlantView, trouble_end
from inspector.views.slice_view import CHART_POINTS, POOLED_POINTS, FiguresOverTime


@dataclass(frozen=True)
class AlertView:
    plant: PlantView
    alert: Alert
    line: str

    @classmethod
    def of(cls, plant: PlantView, alert: Alert) -> "AlertView | None":
        """The view, or None unless the alert is about a stretch of a line that the history holds."""
        if alert.line is None or alert.line not in plant.snapshot.lines or alert.traits.is_about_rows:
            return None
        return cls(plant, alert, alert.line)

    @cached_property
    def pools_stations(self) -> bool:
        """Whether its figures take in several stations, whose scores cannot be pooled."""
        return self._whole.varies(STATION)

    @property
    def predates_stations(self) -> bool:
        """Whether it is about the level of a whole line that is now judged station by station."""
        return self.alert.traits.has_level and not self.alert.station and self.plant.has_stations(self.line)

    @cached_property
    def scope(self) -> dict[str, str]:
        """The shift or product that the trouble is confined to, by key."""
        names = {"shift": self.alert.evidence.shift, "product": self.alert.evidence.product}
        return {key: name for key, name in names.items() if name is not None}

    @cached_property
    def periods(self) -> list[ComparedPeriod]:
        """The periods since the onset and before it, as far as the line ran in them."""
        inside = self._scoped.where(self._scoped.tallies[PART] != PeriodKind.LEFT_OUT)
        return compared_periods(inside, inside.extremes, self.scope)[""] if len(inside.tallies) else []

    @cached_property
    def before(self) -> Figures | None:
        return next((one.figures for one in self.periods if one.kind is PeriodKind.BEFORE_ONSET), None)

    @cached_property
    def regime(self) -> Regime | None:
        """The regime with most defects since the onset, for an alert that lets scored defects through."""
        config, since = self.plant.snapshot.config, _since(self._scoped)
        is_scored = config.source.columns.score and not self.pools_stations
        if not (is_scored and self.alert.lets_defects_through and len(since.tallies)):
            return None
        return max(regimes(since.selection, config, since.extremes), key=lambda regime: regime.defects)

    @cached_property
    def diagnosis(self) -> Diagnosis | None:
        """Whether the scores slid or the ranking got worse. None with no cut-offs, or no better stretch before."""
        before = self.before
        if not (self.regime and isinstance(self.regime.cutoffs, Cutoffs) and before):
            return None
        if isnan(before.recall + before.fpr) or before.recall <= self.periods[0].figures.recall:
            return None
        return diagnose(Rate.of(before, "recall"), Rate.of(before, "fpr"), self.regime.cutoffs)

    def timeline(self) -> FiguresOverTime | None:
        scoped = self._scoped
        if not (shifts := scoped.shifts()[""]):
            return None
        span = shifts[0].start, min(self._end, self.alert.onset + self.plant.length)
        return FiguresOverTime(
            scoped.periods(CHART_POINTS)[""] if len(shifts) > CHART_POINTS or self.pools_stations else shifts,
            scoped.periods(POOLED_POINTS, apart=scoped.tallies[PART])[""],
            self.plant.backdrop(self.line, self.alert.station, span),
        )

    def concentrations(self) -> list[Breakdown]:
        """Where the escapes since the onset lie: within the part of the line that is hit, and by shift across it.

        Breakdowns in which recall differs by more than chance come first.
        """
        found = []
        for number, key in enumerate(["defect_type", "shift", "model", *self._keys, STATION], 1):
            since = _since(self._whole if key in self.scope else self._scoped)
            column = key if key == STATION else column_of(key)
            if column in since.tallies and since.varies(column):
                groups = since.groups(column)[""]
                found.append(breakdown(key, number, of_own_types(groups) if key == "defect_type" else groups))
        return sorted(filter(None, found), key=lambda one: not one.differs_in_recall)

    def changes(self) -> OnsetChanges:
        onset, tallies = self.alert.onset, self._scoped.tallies
        roll_outs = self.plant.roll_outs(self.line, self.alert.station)
        watched = Watched(self.line, self.alert.station or "")
        return OnsetChanges(
            [(at, model) for at, model in roll_outs if abs(at - onset) <= NEAR],
            [event for event in self.plant.snapshot.events() if abs(event.at - onset) <= NEAR],
            stop_before(self._whole.tallies, onset),
            list(mix_changes(tallies, onset, self._keys)),
            audit_change(tallies, onset, self.plant.snapshot.now - self.plant.delay(watched)),
        )

    @cached_property
    def _keys(self) -> list[str]:
        return [key for key in breakdown_keys(self.plant.snapshot.config) if key != "defect_type"]

    @cached_property
    def _end(self) -> datetime:
        return max(trouble_end(self.alert) or self.plant.snapshot.now, self.alert.detected + timedelta(seconds=1))

    @cached_property
    def _whole(self) -> SubjectTallies:
        """A window before the onset, the trouble itself, and a week after it."""
        snapshot, onset = self.plant.snapshot, self.alert.onset
        rota = snapshot.calendar.rota(self.line)
        onset_day = rota.day_of(onset)
        last = max(onset_day, min(rota.day_of(self._end) + timedelta(days=7), self.plant.lines[self.line].last_day))
        part = Slice(self.line, first=onset_day - self.plant.length, last=last)
        whole = SubjectTallies.of(snapshot.select(part, compared_keys(snapshot.config)), "")
        if self.alert.station is not None:
            whole = whole.where(whole.tallies["station"] == self.alert.station)
        start = whole.tallies["start"]
        return in_periods(whole, {PeriodKind.BEFORE_ONSET: start < onset, PeriodKind.SINCE_ONSET: start < self._end})

    @cached_property
    def _scoped(self) -> SubjectTallies:
        scoped = self._whole
        for key, name in self.scope.items():
            scoped = scoped.where(scoped.tallies[key] == name)
        return scoped


def _since(subjects: SubjectTallies) -> SubjectTallies:
    return subjects.where(subjects.tallies[PART] == PeriodKind.SINCE_ONSET)
