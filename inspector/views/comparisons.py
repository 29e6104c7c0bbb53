"""Groups side by side, with whether they differ by more than chance, and periods side by side."""

from collections import defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from enum import StrEnum, auto

import numpy as np
import pandas as pd

from inspector.analysis.differences import Difference, comparable, difference
from inspector.analysis.keyed_figures import GroupFigures, KeyedFigures
from inspector.analysis.regimes import Extremes
from inspector.analysis.subject_tallies import PART, STATION, BySubject, Distribution, SubjectTallies
from inspector.config import Config
from inspector.core.figures import RateName
from inspector.metrics.curves import Curve

# Up to this many shifts or models read best in their own order.
_FEW = 12


@dataclass(frozen=True)
class Breakdown:
    key: str
    # Its place among the keys, which stays the same when another key has nothing to compare.
    number: int
    groups: Sequence[GroupFigures]
    # For each rate that can be compared.
    differences: Mapping[RateName, Difference]
    # Whether its groups follow from the verdict or the check, so that there is no sense in comparing them.
    by_outcome: bool

    @property
    def differs_in_recall(self) -> bool:
        return "recall" in self.differences and bool(self.differences["recall"].worse)


class PeriodKind(StrEnum):
    ALL = auto()
    LAST_WEEK = auto()
    BASELINE = auto()
    EARLIER = auto()
    SINCE_ONSET = auto()
    BEFORE_ONSET = auto()
    LEFT_OUT = auto()


@dataclass(frozen=True)
class ComparedPeriod(KeyedFigures):
    kind: PeriodKind
    curve: Curve | None
    scores: Distribution | None
    # The shift or product that it is confined to, by key.
    scope: Mapping[str, str]


def breakdown_keys(config: Config) -> list[str]:
    """The keys, beside shift and model, that this plant's units can be told apart by."""
    mapped = [key for key in ("defect_type", "product") if config.source.has(key)]
    return [*mapped, *config.source.breakdowns]


def compared_keys(config: Config) -> list[str]:
    """The keys that a slice must be loaded with for its groups and cut-offs to be compared."""
    return ["model", "product", *breakdown_keys(config)]


def breakdown(key: str, number: int, groups: Sequence[GroupFigures]) -> Breakdown | None:
    """The groups of one key, with those that are worse than the rest. None if there is nothing to compare."""
    groups = [one for one in groups if key != "defect_type" or one.figures.tp + one.figures.fn]
    if len(groups) < 2 or not any(one.figures.tp + one.figures.fp + one.figures.fn + one.figures.tn for one in groups):
        return None
    if key not in ("shift", "model") or len(groups) > _FEW:
        groups.sort(key=lambda one: (-one.figures.known_escapes, -one.figures.units))
    compared = comparable(key, groups)
    of_all_units = key != "defect_type" and len(compared) == len(groups)
    rates: Sequence[RateName] = ("recall", "fpr", "roc_auc") if of_all_units else ("recall",)
    differences = {rate: found for rate in rates if (found := difference(rate, compared))}
    return Breakdown(key, number, groups, differences, key != "defect_type" and len(compared) < 2)


def in_periods(subjects: SubjectTallies, conditions: Mapping[PeriodKind, pd.Series | np.ndarray]) -> SubjectTallies:
    """The tallies, with PART set to the first period whose condition each meets, or else to LEFT_OUT."""
    kinds = list(PeriodKind)
    codes = np.select(list(conditions.values()), list(map(kinds.index, conditions)), kinds.index(PeriodKind.LEFT_OUT))
    return subjects.having(PART, pd.Categorical.from_codes(codes, pd.Index([kind.value for kind in kinds])))


def compared_periods(
    subjects: SubjectTallies, extremes: Extremes, scope: Mapping[str, str]
) -> BySubject[ComparedPeriod]:
    """The periods that `in_periods` set, the present one first. `extremes` are those of the same tallies."""
    found: BySubject[ComparedPeriod] = defaultdict(list)
    # Each station scores on a scale of its own, so pooled stations get neither curves nor histograms.
    one_scale = not subjects.varies(STATION)
    scores = subjects.distributions(extremes) if one_scale else {}
    for subject, groups in subjects.groups(PART, ranked=True).items():
        found[subject] = [
            ComparedPeriod(one.figures, kind, one.curve if one_scale else None, scores.get((subject, one.name)), scope)
            for one in groups
            if (kind := PeriodKind(one.name)) is not PeriodKind.LEFT_OUT
        ]
    return found
