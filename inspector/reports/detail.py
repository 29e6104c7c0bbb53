"""Everything that a line page or a slice page says, for all their subjects at once."""

from collections import defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from datetime import date, timedelta
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd

from inspector.analysis.regimes import Regime, regimes
from inspector.analysis.selection import column_of
from inspector.analysis.snapshot import Slice, Snapshot
from inspector.analysis.study import EACH_SHIFT, PART, SUBJECT, BySubject, Row, Study, rows_of
from inspector.reports import curve_charts as curves
from inspector.reports import listings
from inspector.reports.comparisons import breakdown_keys, side_by_side
from inspector.reports.curve_charts import Period
from inspector.reports.cutoff_advice import cutoff_section
from inspector.reports.tables import Section
from inspector.reports.timelines import MOST_POINTS, POOLED_POINTS, Backdrop, over_time
from inspector.reports.truth import coverage_notes

# Caps that keep a page light at any volume.
_MOST_SHIFTS = 190
_MOST_BATCHES = 300
_MOST_ESCAPES = 50
_MOST_REGIMES = 4
_MOST_BREAKDOWNS = 10
_LATELY = timedelta(days=7)
# Keeps memory flat however small the batches are.
MOST_BATCH_TALLIES = 60_000


def selected_keys(snapshot: Snapshot) -> list[str]:
    """What a selection must hold for its details to be drawn."""
    return ["model", "product", *breakdown_keys(snapshot.config)]


@dataclass(frozen=True)
class Details:
    snapshot: Snapshot
    part: Slice
    study: Study
    # Whether the subjects are lines. If not, there is one subject, named "".
    by_line: bool
    # For each tally: whether it lies in a drop, and so is no part of the baseline.
    troubled: np.ndarray | bool = False

    @cached_property
    def totals(self) -> BySubject:
        return self.study.ranked(curves=False)

    @cached_property
    def shifts(self) -> BySubject:
        return self.study.ranked(*EACH_SHIFT, curves=False)

    @cached_property
    def pooled(self) -> BySubject:
        return self.study.periods(POOLED_POINTS, apart=self.troubled)

    def context(self, subject: str, backdrop: Backdrop, periods: Sequence[Period] = ()) -> dict[str, Any]:
        """`periods` replace the usual two, the last days and the baseline, in the curves."""
        config, shifts, total = self.snapshot.config, self.shifts[subject], self.totals[subject][0]
        several = len({shift["line"] for shift in shifts}) > 1
        points = self._coarse[subject] if several or len(shifts) > MOST_POINTS else shifts
        own, periods = self._regimes[subject], periods or self._periods[subject]
        in_use = [regime.cutoffs.in_use for regime in own[:_MOST_REGIMES] if regime.cutoffs]
        compared = (
            side_by_side(key, field, rows[subject], place)
            for place, (key, field, rows) in enumerate(self._breakdowns, 1)
        )
        tables = [listings.shift_table(shifts, several, _MOST_SHIFTS)]
        if config.source.columns.batch:
            tables += [listings.batch_table(self._batches[subject], several, _MOST_BATCHES, self._batches_from)]
        tables += [listings.escape_table(self._escapes[subject], several, _MOST_ESCAPES)]
        scores = curves.scores_by_class(periods, in_use, config.source.scale)
        return {
            "total": total,
            "timelines": over_time(points, self.pooled[subject], backdrop) if len(points) > 1 else [],
            "cutoffs": self._cutoff_sections(own, several),
            "compared": [section for section in compared if section],
            "curves": [plot for plot in (curves.roc(periods), curves.precision_recall(periods), scores) if plot],
            "metric_tables": listings.metric_tables(total, shifts),
            "tables": [table for table in tables if table.rows],
            "coverage": coverage_notes(total, bool(config.source.columns.score)),
            "set_aside": listings.set_aside_table(self._set_aside[subject]),
        }

    def _cutoff_sections(self, own: Sequence[Regime], several: bool) -> list[Section]:
        shown = [
            cutoff_section(regime, self.snapshot.config, several, place)
            for place, regime in enumerate(own[:_MOST_REGIMES], 1)
        ]
        if rest := len(own) - len(shown):
            shown.append(Section(f"{rest:,} more cut-offs", notes=["List them all with: inspector threshold"]))
        return shown

    def _split(self, rows: list[Row]) -> BySubject:
        found: BySubject = defaultdict(list)
        for row in rows:
            found[row["line"] if self.by_line else ""].append(row)
        return found

    @cached_property
    def _coarse(self) -> BySubject:
        return self.study.periods(MOST_POINTS)

    @cached_property
    def _batches_from(self) -> date | None:
        """Where there are too many batches to list them all: the first of the newest days that there is room for."""
        units = self.study.tallies.groupby("day")["units"].sum()
        if units.sum() <= MOST_BATCH_TALLIES:
            return None
        busiest = units.idxmax().date()
        a_day = len(self.snapshot.select(replace(self.part, first=busiest, last=busiest), ["batch"]).tallies)
        days = max(1, MOST_BATCH_TALLIES // a_day)
        return units.index[-days].date() if days < len(units) else None

    @cached_property
    def _batches(self) -> BySubject:
        # Loaded apart, since small batches make many times the tallies that the other figures need.
        selection = self.snapshot.select(replace(self.part, first=self._batches_from or self.part.first), ["batch"])
        return Study.of(selection, selection.tallies["line"] if self.by_line else "").batches()

    @cached_property
    def _escapes(self) -> BySubject:
        return self._split(rows_of(self.snapshot.escapes(self.part)))

    @cached_property
    def _set_aside(self) -> BySubject:
        rows = listings.set_aside_rows(self.snapshot, self.part.first, self.part.last)
        wanted = {key: name for key in ("line", "shift") if (name := getattr(self.part, key)) is not None}
        return self._split([row for row in rows if all(row[key] == name for key, name in wanted.items())])

    @cached_property
    def _regimes(self) -> Mapping[str, list[Regime]]:
        found = defaultdict(list)
        if self.snapshot.config.source.columns.score:
            for regime in regimes(self.study.selection, self.snapshot.config.source, self.study.extremes):
                found[regime.line if self.by_line else ""].append(regime)
        return found

    @cached_property
    def _breakdowns(self) -> list[tuple[str, str, BySubject]]:
        study = self.study
        ranked = [(key, key, study.ranked(key)) for key in ("line", "shift", "model") if study.varies(key)]
        fields = {key: column_of(key) for key in breakdown_keys(self.snapshot.config)[:_MOST_BREAKDOWNS]}
        return ranked + [(key, field, study.counts(field)) for key, field in fields.items() if study.varies(field)]

    @cached_property
    def _periods(self) -> Mapping[str, list[Period]]:
        """The last week against the calm days before it, or everything as one where the slice is short."""
        tallies = self.study.tallies
        days = tallies["day"].groupby(tallies[SUBJECT], observed=True)
        last = days.transform("max")
        long_enough = last - days.transform("min") >= 2 * _LATELY - timedelta(days=1)
        lately = tallies["day"] > last - _LATELY
        names = ["All", "Last 7 days", "Baseline" if self.by_line else "Earlier", "Left out"]
        part = pd.Categorical.from_codes(
            np.select([~long_enough, lately, ~np.asarray(self.troubled)], [0, 1, 2], 3), names
        )
        scores = self.study.distributions(part)
        found = defaultdict(list)
        for subject, rows in self.study.having(**{PART: part}).ranked(PART).items():
            found[subject] = [
                Period(row[PART], row, scores.get((subject, row[PART]))) for row in rows if row[PART] != names[3]
            ]
        return found
