"""Counts passes in bands of score, so that the recall rules can compare like with like under an uneven audit.

The bands are not the audit's strata, which move whenever the audit does. They are fine enough for any audit to be about
even within each, and stay put in score units: bands by rank would take a drift of good units for a change in escapes.
"""

from collections.abc import Iterator
from dataclasses import dataclass, field

import numpy as np

from inspector.analysis.slice_tallies import SliceTallies
from inspector.core.arrays import Floats, Ints

# All judgements, checked by the part `guided` of benchmarks/detection.
# Where each band ends, as a share of the passes from the cut-off down, when its edge is set.
BAND_ENDS = np.array([0.00125, 0.0025, 0.005, 0.01, 0.02, 0.05, 0.1, 0.2, 0.4, 1])
BANDS = len(BAND_ENDS)
# The bands of the top tenth, where escapes lie when scores slide. The rest hold defects that score as good units do.
NEAR = 7
# Edges are set from this many of the first passes, which puts 25 in the narrowest band.
_PASSES_FOR_EDGES = 20_000
# Scores are on a new scale when the near bands hold this many times more or fewer passes than they did, and chance is
# ruled out by this many passes. A drift of half a standard deviation gives 2.5 times.
_NEW_SCALE, _ENOUGH_PASSES = 4, 50
# For memory alone.
_SCORES_AT_ONCE = 2_000_000


@dataclass
class Ruler:
    """The band edges of one model and product, from its first passes. It never looks ahead."""

    edges: list[float] = field(default_factory=list)
    near_share: float = 0.0
    # How often the edges have been set anew.
    scale: int = 0
    # The scores that the edges were set from, for as long as they are too few.
    first: list[float] = field(default_factory=list)

    def count(self, tallies: list[Floats]) -> Ints:
        """For each of the next shift's tallies, given its scores in rising order: how many lie in each band."""
        if self.edges and self._is_new_scale(counts := self._count(tallies)):
            self.edges, self.first, self.scale = [], [], self.scale + 1
        if self.first or not self.edges:
            first = np.sort(np.concatenate([self.first, *tallies]))
            self.edges = first[(len(first) * (1 - BAND_ENDS[-2::-1])).astype(int)].tolist()
            self.near_share = float(self._count([first])[0, :NEAR].sum() / len(first))
            self.first = first.tolist() if len(first) < _PASSES_FOR_EDGES else []
            counts = self._count(tallies)
        return counts

    def _count(self, tallies: list[Floats]) -> Ints:
        ends, edges = np.zeros((len(tallies), BANDS + 1), np.int64), np.array(self.edges)
        for own, scores in zip(ends, tallies, strict=True):
            own[1:-1], own[-1] = scores.searchsorted(edges, "right"), len(scores)
        return np.diff(ends)[:, ::-1]

    def _is_new_scale(self, counts: Ints) -> bool:
        """Whether the scores have left the bands, as after a new model that has no name, or a far-moved cut-off."""
        fewer, more = sorted([counts[:, :NEAR].sum(), counts.sum() * self.near_share])
        return bool(more >= max(_NEW_SCALE * fewer, _ENOUGH_PASSES))


def passes_by_band(passes: SliceTallies, row: Ints, rulers: list[Ruler]) -> tuple[Ints, Ints]:
    """The passes of each tally (rows) in each band (columns), and `Ruler.scale` by `row`. No score is the lowest.

    `row` numbers each tally's shift, model and product in order of time. Rows of one model and product share a ruler.
    """
    counts, scale = np.zeros((len(row), BANDS), np.int64), np.array([ruler.scale for ruler in rulers], np.int64)
    for tallies, scores in _scores_by_row(passes, row):
        ruler = rulers[row[tallies[0]]]
        counts[tallies] = ruler.count(scores)
        scale[row[tallies[0]]] = ruler.scale
    counts[:, -1] += (passes.tallies["units"] - passes.tallies["scored"]).to_numpy()
    return counts, scale


def _scores_by_row(passes: SliceTallies, row: Ints) -> Iterator[tuple[Ints, list[Floats]]]:
    """Row by row: the places of its tallies that have scores, and the scores of each in rising order."""
    scored = passes.tallies["scored"].to_numpy()
    load = (np.cumsum(np.bincount(row, scored)) // _SCORES_AT_ONCE)[row]
    for number in np.unique(load[scored > 0]):
        wanted = (load == number) & (scored > 0)
        scores: dict[int, Floats] = {}
        for part in passes.scores(np.arange(len(row)), wanted.astype(float)):
            scores |= zip(part.groups.tolist(), np.split(part.values, np.cumsum(part.lengths)[:-1]), strict=True)
        order = np.flatnonzero(wanted)[np.argsort(row[wanted], kind="stable")]
        for tallies in np.split(order, np.flatnonzero(np.diff(row[order])) + 1):
            yield tallies, [np.sort(scores[tally]) for tally in tallies.tolist()]
