"""Looks into one alert: what the line did before and since, what changed, and why."""

from dataclasses import dataclass, replace
from datetime import datetime, timedelta
from functools import cached_property

import numpy as np
import pandas as pd

from inspector.analysis.regimes import Regime, regimes
from inspector.analysis.selection import column_of
from inspector.analysis.snapshot import Slice
from inspector.analysis.study import EACH_SHIFT, PART, Study
from inspector.core.alert import Alert
from inspector.metrics.comparison import Rate
from inspector.metrics.diagnosis import diagnose
from inspector.reports.changes import changes_in_the_work, events_near, stop_before
from inspector.reports.comparisons import breakdown_keys, side_by_side
from inspector.reports.curve_charts import Period
from inspector.reports.cutoff_advice import Scale, cause_section, cutoff_section
from inspector.reports.detail import selected_keys
from inspector.reports.plot import Plot
from inspector.reports.tables import Section
from inspector.reports.timelines import MOST_POINTS, POOLED_POINTS, over_time
from inspector.text import formats
from inspector.views.plant_view import PlantView, trouble_end

_BEFORE, _SINCE, _AFTER = "Before the onset", "Since the onset", "After"
_MOST_CHANGES = 12


@dataclass(frozen=True)
class AlertView:
    """For an alert about a line that the history holds."""

    window: PlantView
    alert: Alert
    line: str

    @cached_property
    def scope(self) -> dict[str, str]:
        """The shift or product that the trouble is confined to."""
        evidence = self.alert.evidence
        return {
            key: name for key, name in (("shift", evidence.shift), ("product", evidence.product)) if name is not None
        }

    @cached_property
    def scope_name(self) -> str:
        names = (
            formats.shift_title(name) if key == "shift" else f"product {formats.name(name)}"
            for key, name in self.scope.items()
        )
        return ", ".join(names)

    @cached_property
    def periods(self) -> list[Period]:
        """Since the onset, then before it, as far as the line ran in them."""
        study = self._scoped.where(self._scoped.tallies[PART] != _AFTER)
        if study.tallies.empty:
            return []
        scores, suffix = study.distributions(study.tallies[PART]), f", {self.scope_name}" if self.scope else ""
        rows = {row[PART]: row for row in study.ranked(PART)[""]}
        return [
            Period(part + suffix * (part == _SINCE), rows[part], scores.get(("", part)))
            for part in (_SINCE, _BEFORE)
            if part in rows
        ]

    @cached_property
    def regimes(self) -> list[Regime]:
        source, since = self.window.snapshot.config.source, self._scoped.where(self._scoped.tallies[PART] == _SINCE)
        if not (source.columns.score and self.alert.lets_defects_through and len(since.tallies)):
            return []
        return sorted(regimes(since.selection, source, since.extremes), key=lambda regime: -regime.defects)

    def timelines(self) -> list[Plot]:
        study, alert = self._scoped, self.alert
        shifts = study.counts(*EACH_SHIFT)[""]
        if not (points := study.periods(MOST_POINTS)[""] if len(shifts) > MOST_POINTS else shifts):
            return []
        span = points[0]["start"].to_pydatetime(), min(self._end, alert.onset + self.window.length)
        pooled = study.periods(POOLED_POINTS, apart=study.tallies[PART])[""]
        rejects_first = alert.traits.shows_in_rejects
        return over_time(points, pooled, self.window.backdrop(self.line, span), rejects_first)

    def cause(self) -> Section | None:
        """Whether the scores slid or the ranking got worse."""
        if not self.alert.lets_defects_through:
            return None
        title, figures = "The cut-off", {period.figures[PART]: period.figures for period in self.periods}
        before, since = figures.get(_BEFORE), figures.get(_SINCE)
        if not self.regimes or since is None:
            return Section(title, "With no scores, a slide cannot be told from a worse ranking.")
        regime, config = self.regimes[0], self.window.snapshot.config
        if regime.cutoffs is None:
            return Section(title, "The scores cannot say whether a new cut-off would help.", [regime.reason])
        if before is None or np.isnan(before["recall"] + before["fpr"]) or before["recall"] <= since["recall"]:
            plain = cutoff_section(regime, config, False, 1)
            lead = "There is no better stretch to compare with, so start from the cut-off."
            return replace(plain, lead=lead, notes=[plain.lead, *plain.notes])
        diagnosis = diagnose(Rate.of(before, "recall"), Rate.of(before, "fpr"), regime.cutoffs)
        return cause_section(diagnosis, regime, Scale(regime.cutoffs, config.source.scale), before)

    def concentrations(self) -> list[Section]:
        """Where the escapes since the onset lie: within the part of the line that is hit, and by shift across it."""
        found = []
        for place, key in enumerate(["defect_type", "shift", "model", *self._keys], 1):
            study = self._whole if key in self.scope else self._scoped
            since, field = study.where(study.tallies[PART] == _SINCE), key if key == "shift" else column_of(key)
            if field in since.tallies and since.varies(field):
                found.append(side_by_side(key, field, since.counts(field)[""], place))
        return sorted(filter(None, found), key=lambda section: not section.lead)

    def changes(self) -> list[str]:
        """What else happened within a few days of the onset."""
        onset = self.alert.onset
        return [
            *events_near(self.window.snapshot, onset, self.window.model_changes[self.line]),
            *stop_before(self._whole.tallies, onset),
            *changes_in_the_work(self._scoped.tallies, onset, self._keys),
        ][:_MOST_CHANGES]

    @cached_property
    def _keys(self) -> list[str]:
        return [key for key in breakdown_keys(self.window.snapshot.config) if key != "defect_type"][:8]

    @cached_property
    def _end(self) -> datetime:
        return max(trouble_end(self.alert) or self.window.snapshot.now, self.alert.detected + timedelta(seconds=1))

    @cached_property
    def _whole(self) -> Study:
        """A window before the onset, the trouble itself, and a week after it."""
        snapshot, length, onset = self.window.snapshot, self.window.length, self.alert.onset
        rota, last_day = snapshot.calendar.rota(self.line), self.window.standings[self.line].last_day
        onset_day = rota.day_of(onset)
        last = max(onset_day, min(rota.day_of(self._end) + timedelta(days=7), last_day))
        selection = snapshot.select(Slice(self.line, first=onset_day - length, last=last), selected_keys(snapshot))
        start = selection.tallies["start"]
        codes = np.select([start < onset, start < self._end], [0, 1], 2)
        return Study.of(selection, "").having(**{PART: pd.Categorical.from_codes(codes, [_BEFORE, _SINCE, _AFTER])})

    @cached_property
    def _scoped(self) -> Study:
        study = self._whole
        for key, name in self.scope.items():
            study = study.where(study.tallies[key] == name)
        return study
