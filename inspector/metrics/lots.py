"""Finds the lots that were checked harder than the rest of their shift, and weighs an audit that takes whole lots.

Which lots those are follows from how many passes were checked, never from what was found.
"""

from dataclasses import dataclass, field

import numpy as np
import pandas as pd
from scipy.special import bdtrc

from inspector.core.arrays import Flags, Floats
from inspector.metrics.groups import Groups, ratio

# A judgement: an even audit gives a lot as many checks less often than this, so hardly once in a plant's year.
_BY_CHANCE = 1e-5
# A judgement: a lot counts as sorted though a few results are missing.
_NEARLY_ALL = 0.95
# A judgement: a plant audits by the lot where most of this many audited shifts in a row do.
_HABIT = 9

# The start of its shift in seconds, and its batch.
Lot = tuple[int, str]


@dataclass(frozen=True)
class LotChecks:
    # Beside an audit of single passes: the lots that were checked in full, and others that were checked harder.
    sorted: tuple[Lot, ...] = ()
    heavy: tuple[Lot, ...] = ()
    # Where the audit takes lots, by the start of each shift: the lots that a drawn one stands for, and the passes in
    # it that an audited one does.
    weights: dict[int, tuple[float, float]] = field(default_factory=dict)
    # The factor on the weight of an escape that makes those lots stand for the catches really made.
    scale: float = 1.0
    # The variance of their escapes, over what it would be if they came one by one.
    clustering: float = 1.0


def learn_lot_checks(lots: pd.DataFrame) -> LotChecks:
    """From a row for each lot in each partly audited shift of one line or station.

    The columns are `second`, `batch`, `units`, `passes`, `audited`, `escapes` (in the audit) and `caught`.
    """
    shifts = Groups.by(lots, ("second",))
    passes, audited = lots["passes"].to_numpy(), lots["audited"].to_numpy()
    in_shift = shifts.spread(shifts.sum(audited)).astype(np.int64)
    # Each of the shift's audits falls in the lot, or else each of the lot's passes is audited. Both bound the chance.
    shift_passes = shifts.spread(shifts.sum(passes))
    chance = np.minimum(
        bdtrc(audited - 1, in_shift, passes / shift_passes), bdtrc(audited - 1, passes, in_shift / shift_passes)
    )
    heavy = chance < _BY_CHANCE
    only_heavy = pd.Series(shifts.sum(audited * ~heavy) == 0)
    by_lot = shifts.spread(only_heavy.rolling(_HABIT, min_periods=1, center=True).mean().to_numpy() > 0.5)
    whole = audited >= _NEARLY_ALL * passes

    def named(which: Flags) -> tuple[Lot, ...]:
        return tuple(zip(lots["second"][which].tolist(), lots["batch"][which].tolist(), strict=True))

    sample = _weigh_sample(lots[by_lot]) if by_lot.any() else ({}, 1.0, 1.0)
    return LotChecks(named(heavy & whole & ~by_lot), named(heavy & ~whole & ~by_lot), *sample)


def _weigh_sample(lots: pd.DataFrame) -> tuple[dict[int, tuple[float, float]], float, float]:
    """The weights, the scale and the clustering.

    Lots are weighed by their units, since a bad lot has few passes. Escapes are then scaled so that the audited
    lots stand for the catches that were really made (a ratio estimator), which also undoes a liking for bad lots.
    """
    shifts, drawn = Groups.by(lots, ("second",)), lots["audited"].to_numpy() > 0

    def in_drawn(name: str) -> Floats:
        return shifts.sum(lots[name] * drawn)

    of_lots = ratio(shifts.sum(lots["units"]), in_drawn("units"))
    # One catch more on each side keeps the ratio of small counts unbiased.
    scale = (lots["caught"].sum() + of_lots.mean()) / (of_lots @ in_drawn("caught") + of_lots.mean())
    within = ratio(in_drawn("passes"), in_drawn("audited"))
    weights = dict(
        zip(np.unique(lots["second"]).tolist(), zip(of_lots.tolist(), within.tolist(), strict=True), strict=True)
    )

    escapes = lots["escapes"].to_numpy()[drawn]
    caught = (lots["caught"].to_numpy() / shifts.spread(within))[drawn]
    unexplained = escapes - caught * escapes.sum() / max(caught.sum(), 1e-9)
    return weights, float(scale), max(1.0, float(unexplained @ unexplained / max(escapes.sum(), 1)))
