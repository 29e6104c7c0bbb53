"""95% intervals that reflect the few units really seen, however many they stand for."""

from dataclasses import dataclass

import numpy as np
from scipy.special import betaincinv

from inspector.core.arrays import Floats
from inspector.metrics.groups import ratio

# What a 95% interval leaves out on each side, and the normal quantile that goes with it.
TAIL = 0.025
Z = 1.959963984540054


@dataclass(frozen=True)
class Estimate:
    """A count of units, estimated from a weighted sample."""

    total: Floats
    # The sum of the squared weights of the units seen.
    squares: Floats
    # What one more unit would have weighed, had it been seen.
    next_weight: Floats

    def with_one_more(self) -> "Estimate":
        return Estimate(self.total + self.next_weight, self.squares + self.next_weight**2, self.next_weight)


def share_interval(part: Estimate, rest: Estimate) -> tuple[Floats, Floats]:
    """The interval of part / (part + rest).

    Each count is taken as a gamma variable with its own mean and variance (Fay and Feuer, 1997), so their ratio follows
    a beta law. With one weight on each side, as in a single shift, this is exactly the Clopper-Pearson interval of the
    units seen, mapped through the two weights.
    """
    defined = np.where(part.total + rest.total > 0, 1, np.nan)
    return defined * _lower(part, rest), defined * (1 - _lower(rest, part))


def _lower(part: Estimate, rest: Estimate) -> Floats:
    rest = rest.with_one_more()
    part_scale, rest_scale = ratio(part.squares, part.total), ratio(rest.squares, rest.total)
    seen_share = betaincinv(ratio(part.total, part_scale), ratio(rest.total, rest_scale), TAIL)
    bound = ratio(part_scale * seen_share, part_scale * seen_share + rest_scale * (1 - seen_share))
    return np.where(part.total > 0, bound, 0)
