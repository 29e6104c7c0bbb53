"""The guided audit for each line or station: its score bands, and how soon it would show a fall."""

from bisect import bisect_left
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, replace
from datetime import date, timedelta
from functools import cache, cached_property
from math import ceil, isnan
from typing import NamedTuple

import numpy as np
import pandas as pd

from inspector.analysis.audit_bands import PlanBands, bands_in_force, in_use, passes_a_shift
from inspector.analysis.shift_scores import StoredOutputs
from inspector.analysis.snapshot import Slice, Snapshot
from inspector.analysis.subject_tallies import SubjectTallies, subject_of
from inspector.core.errors import ConfigError
from inspector.core.figures import Figures
from inspector.core.finding import Watched
from inspector.core.scale import ScoreScale
from inspector.shifts import ONE_DAY
from inspector.text.formats import in_counting_order
from inspector.views.audit_forecast import Delays, Outlook
from inspector.views.audit_question import AuditQuestion

# Judgements. The audit to plan for a line that has none, and the recall to assume until this many escapes show it.
_USUAL_AUDIT, _USUAL_RECALL, _ENOUGH_ESCAPES = 0.01, 0.95, 5
# A line with no false call, or no escape, is taken to have this rate of them, since a forecast needs some.
_FEWEST_FALSE_CALLS, _BEST_RECALL = 1e-4, 0.999
# The span that shows the rota and the present audit, and the share of passes that counts as a check of all.
_TWO_WEEKS, _NEARLY_ALL = timedelta(days=14), 0.95


class Band(NamedTuple):
    """On the plant's scale: scores from `score_from`, and under `score_to`. NaN is an open end."""

    model: str
    # None for all that have no bands of their own.
    product: str | None
    score_from: float
    score_to: float
    share: float
    # The share of its model's passes that lie in it.
    band_size: float


@dataclass(frozen=True)
class GuidedAudit:
    watched: Watched
    bands: Sequence[PlanBands]
    passes_a_shift: float
    shifts_a_day: float
    question: AuditQuestion
    # The passes to audit in a shift.
    passes: int
    # None with no catch to go by, or a recall too low to fall that far.
    outlook: Outlook | None

    @property
    def share(self) -> float:
        return min(1, self.passes / self.passes_a_shift)

    @property
    def is_guided(self) -> bool:
        return self.share < 1 and any(len(one.edges) for one in self.bands)

    @cached_property
    def guided(self) -> Delays | None:
        """With several models, that of the slowest."""
        if not self.outlook:
            return None
        each = [self.outlook.delays(one.sizes, one.shares(self.share)) for one in self.bands]
        return Delays(max(one.slide for one in each), max(one.hidden for one in each))

    @cached_property
    def even(self) -> Delays | None:
        return self.outlook.delays(np.ones(1), np.array([self.share])) if self.outlook else None

    @property
    def is_in_time(self) -> bool:
        """Whether a slide would show within the time that was asked for."""
        within = self.question.within
        return not within or bool(self.guided and self.guided.slide <= within / ONE_DAY * self.shifts_a_day)

    @property
    def lowest_share(self) -> float:
        """What every pass has for a chance of an audit, at least."""
        return min(float(one.shares(self.share).min()) for one in self.bands)

    @property
    def rows(self) -> list[Band]:
        """Each model's bands, from the cut-off down."""
        rows = []
        for one in self.bands:
            one = one if self.share < 1 else replace(one, edges=np.empty(0), counts=np.ones(1))
            ends = one.scale.convert(np.concatenate([[np.nan], one.edges, [np.nan]])).tolist()
            lower, upper = (ends[1:], ends[:-1]) if one.scale is ScoreScale.DEFECT else (ends[:-1], ends[1:])
            figures = zip(lower, upper, one.shares(self.share).tolist(), one.sizes.tolist(), strict=True)
            rows += [Band(one.model, one.product, *band) for band in figures]
        return rows

    def least(self, suffices: Callable[["GuidedAudit"], bool]) -> "GuidedAudit":
        """The smallest such plan that suffices, or else a check of every pass."""
        sizes = range(1, ceil(self.passes_a_shift))
        return replace(self, passes=1 + bisect_left(sizes, True, key=lambda n: suffices(replace(self, passes=n))))


def guided_audits(snapshot: Snapshot, part: Slice, question: AuditQuestion) -> list[GuidedAudit]:
    """The plan in force for each line or station of the slice. A retired one has none, unless it is asked for."""
    snapshot.check(part)
    config, stored = snapshot.config, StoredOutputs(snapshot)
    with_stations = {one.line for one in snapshot.watched if one.station}
    chosen = [
        one
        for one in sorted(snapshot.watched, key=lambda one: list(map(in_counting_order, one)))
        if part.line in (None, one.line)
        and part.station in (None, one.station)
        and (one.station or one.line not in with_stations)
        and (part.line is not None or not config.is_retired(*one))
    ]

    @cache
    def totals(last: date) -> Mapping[str, Figures]:
        first = last - (ceil(config.reports.window / ONE_DAY) - 1) * ONE_DAY
        return SubjectTallies.by_station(snapshot.select(Slice(part.line, first=first, last=last))).totals()

    recent = (totals(snapshot.watched[one]["day"].max().date())[subject_of(*one)] for one in chosen)
    plans = [guided_audit(snapshot, stored, one, total, question) for one, total in zip(chosen, recent, strict=True)]
    if not any(plans):
        advice = "Check the line and the station." if snapshot.lines else "The history is empty: see `inspector check`."
        raise ConfigError(f"There are no passes to plan an audit for. {advice}")
    return list(filter(None, plans))


def guided_audit(
    snapshot: Snapshot, stored: StoredOutputs, watched: Watched, total: Figures, question: AuditQuestion
) -> GuidedAudit | None:
    """None if nothing was ever passed. `total` holds the figures of the last days."""
    if not (outputs := stored.of(watched)):
        return None
    config, passes = snapshot.config, passes_a_shift(outputs, outputs[-1].start)
    found = bands_in_force(outputs, in_use(outputs), config.scale_for(watched.station))
    bands = sorted({(one.model, one.product): one for one in found}.values(), key=lambda one: one.product is None)
    shifts = snapshot.watched[watched].groupby("start").agg(end=("end", "max"), audited=("audited", "sum"))
    on_record, shifts = int((shifts["audited"] > 0).sum()), shifts[shifts.index > shifts.index[-1] - _TWO_WEEKS]
    a_day = len(shifts) / ((shifts["end"].iloc[-1] - shifts.index[0]) / ONE_DAY)
    outlook = _outlook(total, passes, question.fall, on_record, config.alerts.false_alerts_per_year)
    size = question.passes or _present_size(shifts["audited"], passes)
    plan = GuidedAudit(watched, bands, passes, a_day, question, size, outlook)
    return plan.least(lambda one: one.is_in_time) if question.within and outlook else plan


def _present_size(audited: pd.Series, passes: float) -> int:
    """The passes audited in a usual shift that has an audit, to two digits."""
    size = audited[audited > 0].median() if audited.any() else _USUAL_AUDIT * passes
    return ceil(passes) if size >= _NEARLY_ALL * passes else max(1, round(float(f"{size:.2g}")))


def _outlook(total: Figures, passes: float, fall: float, on_record: int, budget: float) -> Outlook | None:
    assumed = total.fn < _ENOUGH_ESCAPES or isnan(total.recall)
    nearest_usual = np.fmin(np.fmax(_USUAL_RECALL, total.recall_low), total.recall_high)
    recall = min(float(nearest_usual) if assumed else total.recall, _BEST_RECALL)
    caught = total.rejected * (1 if isnan(total.precision) else total.precision)
    if not (caught and total.passes and fall < recall):
        return None
    false_calls = max((total.rejected - caught) / (total.rejected - caught + total.passes), _FEWEST_FALSE_CALLS)
    return Outlook(recall, fall, caught / recall * passes / total.passes, false_calls, on_record, budget, assumed)
