"""Small summaries of a slice: every metric, each class, the rows set aside, and the days to be wary of."""

from collections import Counter, defaultdict
from collections.abc import Sequence
from datetime import date
from itertools import pairwise
from math import nan
from typing import NamedTuple

import pandas as pd

from inspector.analysis.keyed_figures import ShiftFigures
from inspector.analysis.snapshot import Slice, Snapshot
from inspector.core.codes import Reason
from inspector.core.figures import Figures
from inspector.history.days import DayState
from inspector.metrics.confusion import class_report
from inspector.metrics.figure_table import spread

_EXAMPLES = 5


class MetricSummary(NamedTuple):
    """A rate pooled, and its spread across fully verified shifts."""

    metric: str
    value: float
    value_low: float
    value_high: float
    mean: float
    std: float
    shifts: int


class ClassSummary(NamedTuple):
    name: str
    precision: float
    recall: float
    f1: float
    support: float


class SetAsideSummary(NamedTuple):
    reason: Reason
    rows: int
    # The first few values, between commas.
    examples: str


def metric_summaries(total: Figures, shifts: Sequence[ShiftFigures]) -> list[MetricSummary]:
    spreads = spread(pd.DataFrame([shift.figures for shift in shifts]))
    return [
        MetricSummary._make([name, *(getattr(total, name + end, nan) for end in ("", "_low", "_high")), *rest])
        for name, *rest in spreads.itertuples()
    ]


def class_summaries(total: Figures) -> list[ClassSummary]:
    report = class_report(total.estimated_tp, total.estimated_fp, total.estimated_fn, total.estimated_tn)
    return list(map(ClassSummary._make, report.itertuples()))


def set_aside(snapshot: Snapshot, part: Slice, undated: bool = True) -> list[SetAsideSummary]:
    """The rows set aside by reason, the commonest first, whatever the batch. `undated` takes in those with no day."""
    aside = Slice(part.line, part.shift, station=part.station).of(snapshot.set_aside)
    if aside.empty:
        return []
    inside = aside["day"].between(pd.Timestamp(part.first or date.min), pd.Timestamp(part.last or date.max))
    aside = aside[inside | (aside["day"].isna() & undated)]
    totals: Counter[str] = Counter()
    values: dict[str, dict[str, None]] = defaultdict(dict)
    for reason, value, rows in zip(aside["reason"], aside["value"], aside["rows"], strict=True):
        totals[reason] += rows
        values[reason] |= {value: None} if value else {}
    examples = {reason: ", ".join(list(own)[:_EXAMPLES]) for reason, own in values.items()}
    return [SetAsideSummary(Reason(one), rows, examples[one]) for one, rows in totals.most_common()]


def settings_changes(snapshot: Snapshot) -> list[date]:
    """The days that were cut with other settings than the day before."""
    return [day for (_, before), (day, own) in pairwise(snapshot.days.items()) if own.settings != before.settings]


def held_days(snapshot: Snapshot) -> list[date]:
    return [day for day, stored in snapshot.days.items() if stored.state is DayState.HELD]
