"""Finds the latest shifts whose results are still arriving, one kind of finding before the other.

False calls may be cleared at once while a defect takes days to confirm. The results that are in are then no sample.
"""

from collections.abc import Callable, Iterator
from datetime import timedelta

import numpy as np
import pandas as pd
from scipy.special import xlogy

from inspector.config import Truth
from inspector.core.arrays import Floats, Ints, to_seconds
from inspector.core.codes import DEFECT
from inspector.core.finding import Watched
from inspector.metrics.sampling import IMPOSSIBLE_DEFECT_SHARE

# All are judgements. Results may take this long, and what is usual is learnt from this long before that.
_LONGEST_WAIT, _USUAL = timedelta(days=14), timedelta(days=30)
# The likelihood-ratio statistics G for "fewer results than usual", where many starts are tried, and for "another mix".
_BEHIND, _OTHER_MIX = 12.0, 6.6
# The missing results must be able to change the estimated defects by this factor.
_MATTERS = 1.25


def unfinished_results(
    weighed: pd.DataFrame, truth_for: Callable[[str], Truth]
) -> Iterator[tuple[Watched, str, pd.Timestamp]]:
    """Each line or station that has such shifts, with the weight that they must go without, and their first start."""
    rejected = weighed["rejected"]
    counts = {
        "rejects": rejected,
        "reviewed": rejected * (weighed["verified"] + weighed["fp"] > 0),
        "caught": rejected * (weighed["truth"] == DEFECT),
        "passes": weighed["units"] - rejected,
        "audited": weighed["audited"],
        "escapes": weighed["audit_escapes"],
    }
    by_shift = pd.DataFrame(counts).groupby([weighed[key] for key in ("line", "station", "start")], observed=True).sum()
    for (line, station), shifts in by_shift.groupby(["line", "station"], observed=True):
        starts, watched = shifts.index.get_level_values("start"), Watched(str(line), str(station))
        second = to_seconds(starts)
        wait = max(_LONGEST_WAIT, truth_for(watched.line).settles_after or _LONGEST_WAIT)
        rejects, passes = np.split(shifts.to_numpy(float).T, 2)
        if (first := _first_unfinished(second, rejects, wait)) is not None:
            yield watched, "reject_weight", starts[first]
        # A plant may cut its audit and have a real fall too, so here only results that are mostly escapes must wait.
        first = _first_unfinished(second, passes, wait)
        if first is not None and passes[2, first:].sum() > IMPOSSIBLE_DEFECT_SHARE * passes[1, first:].sum():
            yield watched, "pass_weight", starts[first]


def _first_unfinished(second: Ints, counts: Floats, wait: timedelta) -> int | None:
    """The place of the first such shift. `counts` has rows for the units, those checked and the defects among them."""
    oldest = int(second.searchsorted(second[-1] - (wait + _USUAL).total_seconds()))
    counts = counts[:, oldest:]
    before = counts.cumsum(axis=1)[:, :-1]
    since = counts.sum(axis=1, keepdims=True) - before
    behind = since[1] * before[0] < before[1] * since[0]
    g = _g(before[:2], since[:2]) * (behind & (second[oldest + 1 :] > second[-1] - wait.total_seconds()))
    if not len(g) or g[at := int(g.argmax())] < _BEHIND or _g(before[1:, at], since[1:, at]) < _OTHER_MIX:
        return None
    units, results, found = since[:, at]
    as_seen = found / results * units
    as_usual = np.clip(before[2, at] / before[1, at] * units, found, found + units - results)
    return oldest + 1 + at if max(as_seen, as_usual) > _MATTERS * min(as_seen, as_usual) else None


def _g(*samples: Floats) -> Floats:
    """G for the difference between samples, each given as its size and its hits."""

    def fit(size: Floats, hits: Floats) -> Floats:
        return np.asarray(xlogy(hits, hits) + xlogy(size - hits, size - hits) - xlogy(size, size))

    return np.asarray(2 * (sum(fit(*sample) for sample in samples) - fit(*np.sum(samples, axis=0))))
