"""Whether rates differ by more than chance, judged from their intervals, so that partial truth is allowed for."""

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import combinations
from math import comb, hypot, isnan

from scipy.special import ndtri

from inspector.core.figures import Rate
from inspector.metrics.intervals import TAIL, Z


@dataclass(frozen=True)
class Gap:
    """The places of two rates among those compared."""

    lower: int
    higher: int
    beyond_chance: bool


def separation(lower: Rate, higher: Rate) -> float:
    """The difference over its 95% margin (Newcombe's square-and-add, 1998). Above 1 is more than chance."""
    margin = hypot(lower.high - lower.value, higher.value - higher.low)
    return (higher.value - lower.value) / max(margin, 1e-12)


def clearest_gap(rates: Sequence[Rate], among: int = 0) -> Gap | None:
    """The pair that differs most surely. None without two known rates.

    The 5% risk is shared among all pairs, counting those of the `among` groups that the rates were picked from.
    """
    known = sorted((place for place, rate in enumerate(rates) if not isnan(sum(rate))), key=lambda at: rates[at].value)
    if not (pairs := list(combinations(known, 2))):
        return None
    clearest, lower, higher = max((separation(rates[low], rates[high]), low, high) for low, high in pairs)
    tries = comb(max(among, len(known)), 2)
    return Gap(lower, higher, bool(clearest > -ndtri(TAIL / tries) / Z))
