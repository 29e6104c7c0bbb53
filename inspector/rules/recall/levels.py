"""The levels that a line may move to, and how likely each is beforehand (step 4). All are judgements."""

from dataclasses import dataclass

import numpy as np

from inspector.core.arrays import Floats
from inspector.rules.recall.baseline import BEST_LOG_ODDS

# As log odds of an escape. They are fixed, not relative to the baseline, so the evidence for a drop keeps growing
# while the baseline is still learning from the dropped shifts.
FINE = np.concatenate([np.arange(BEST_LOG_ODDS, 1.6, 0.25), [2, 2.5, 3.25, 4, 5.5, 8]])
# Half the work, for a percent or two of the evidence.
COARSE = FINE[::2]
# The prior density of a change in log odds, linear between these points. 95% to 85% is a change of 1.2.
SIZES, SIZE_DENSITY = np.array(
    [(0.35, 0), (0.7, 0.25), (1.1, 0.9), (1.5, 1), (1.9, 0.6), (2.5, 0.15), (3.5, 0.04), (16, 0.012)]
).T
# The levels of the far bands when a kind of defect begins to hide there, all equally likely: 3% to 60% of defects. It
# must be at least this much above the present level.
HIDING, LEAST_HIDING = np.array([-3.5, -3, -2.5, -2, -1.5, -0.75, 0.5]), 0.7


@dataclass(frozen=True)
class Moves:
    """From each shift's level (rows) to each new level (columns): the change in log odds, and its prior."""

    sizes: Floats
    prior: Floats


def moves_into_hiding(present: Floats) -> Moves:
    sizes = HIDING - present[:, None]
    return Moves(sizes, (sizes >= LEAST_HIDING) / len(HIDING))


def moves_from(present: Floats, levels: Floats, *, fell: bool = True) -> Moves:
    """The falls, or rises, from each `present` level, without the levels that none can reach, which only cost time."""
    sign = 1 if fell else -1
    reachable = sign * levels > (sign * present).min(initial=np.inf) + SIZES[0]
    sizes = levels[reachable] - present[:, None]
    weights = np.interp(sign * sizes, SIZES, SIZE_DENSITY) * np.gradient(levels)[reachable]
    # Where little room is left to move, the prior is scaled up at most twofold.
    return Moves(sizes, weights / np.maximum(weights.sum(axis=1, keepdims=True), 0.5))
