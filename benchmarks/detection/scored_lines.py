"""Simulated lines with scores and an uneven audit. The product plans the audit, and bands the passes."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import cache

import numpy as np
import pandas as pd
from scipy.special import ndtr, ndtri

from benchmarks.detection.lines import frame
from inspector.analysis.band_counts import band_columns
from inspector.analysis.score_bands import Ruler
from inspector.metrics.guided_audit import band_edges, band_of, band_shares

# Good units score as a standard normal, and 0.4% of them are rejected.
CUT = float(-ndtri(0.004))
# Each shift's good passes are one of this many draws, for speed. Its defects are always drawn afresh.
_DRAWS = 100


@dataclass(frozen=True)
class Stage:
    """A line for as long as nothing about it changes."""

    # Of the defects that do not hide, at the usual cut-off; and the standard deviation of their scores.
    recall: float = 0.95
    spread: float = 1.0
    # The share of defects that score as good units do.
    hidden: float = 0.0
    # In place of those three: a function of the random generator and a count, which gives the scores of defects.
    defect_scores: Callable | None = None
    drift: float = 0.0
    cutoff: float = CUT
    model: str = "v1"
    # The model reports this function of the score. It must rise.
    scale: Callable = np.positive
    # "even", "guided", "borderline", "tapered" or "only borderline"; and the share of passes, for the first two.
    audit: str = "guided"
    share: float = 0.01
    # Whether a guided audit's bands follow the drift, as when the plan is made anew.
    replanned: bool = False
    units: int = 5_000
    defects: float = 50
    wobble: float = 0.0

    def but(self, **changes):
        return replace(self, **changes)

    def scores_of_defects(self, rng, count):
        if self.defect_scores:
            return self.defect_scores(rng, count)
        seen = rng.normal(CUT + self.spread * ndtri(self.recall), self.spread, count)
        return np.where(rng.random(count) < self.hidden, rng.normal(self.drift, 1, count), seen)

    def bands(self):
        """Each band's share of the passes, and the share of it that is audited."""
        if self.audit == "even":
            return np.ones(1), np.array([self.share])
        edges, shares = _plan(0, self.cutoff, self.share)
        return -np.diff([1, *ndtr(edges) / ndtr(self.cutoff), 0]), shares

    def chance_of_audit(self, scores):
        if self.audit == "even":
            return np.full(len(scores), self.share)
        if self.audit == "guided":
            edges, shares = _plan(self.drift * self.replanned, self.cutoff, self.share)
            return shares[band_of(scores, edges)]
        rank = 1 - ndtr(scores) / ndtr(self.cutoff)
        if self.audit == "tapered":
            return 0.005 + 0.6 * np.exp(-rank / 0.008)
        return np.where(rank < 0.013, 0.6, {"borderline": 0.005, "only borderline": 0}[self.audit])


@dataclass(frozen=True)
class ScoredLine:
    """`stages` are given by their first shift. A drop makes the changes in `fall` to those that it lasts for."""

    stages: dict[int, Stage]
    fall: dict | None = None
    target: float | None = None
    shifts_a_day: int = 3

    def but(self, **changes):
        """The same line with these changes to every stage."""
        return replace(self, stages={start: stage.but(**changes) for start, stage in self.stages.items()})

    def simulate(self, rng, length, change=None, repair=None):
        stages = {}
        for start in sorted({*self.stages, change or 0, repair or 0}):
            stage = self.stages[max(first for first in self.stages if first <= start)]
            stages[start] = (
                stage.but(**self.fall) if change is not None and change <= start < (repair or length) else stage
            )
        return _simulate(rng, stages, length)


@cache
def _plan(drift, cutoff, share):
    passes = drift + ndtri(np.linspace(0, ndtr(cutoff - drift), 50_001)[1:])
    edges = band_edges(passes)
    return edges, band_shares(np.bincount(band_of(passes, edges)) / len(passes), share)


@cache
def _good_passes(stage):
    """Draws of a shift's good passes: the scores of those not audited, and of those audited."""
    rng, draws = np.random.default_rng(0), []
    for _ in range(_DRAWS):
        scores = np.sort(rng.normal(stage.drift, 1, round(stage.units - stage.defects)))
        scores = scores[scores < stage.cutoff]
        pulled = rng.random(len(scores)) < stage.chance_of_audit(scores)
        draws.append((stage.scale(scores[~pulled]), stage.scale(scores[pulled])))
    return draws


def _shifts_of(rng, stage, length):
    """For each shift: its catches, and the scores of its unaudited and audited good passes, then escapes."""
    shift = np.arange(length).repeat(rng.poisson(stage.defects * rng.lognormal(-0.045, 0.3, length)))
    scores = stage.scores_of_defects(rng, len(shift)) + rng.normal(0, stage.wobble, length)[shift]
    passed = scores < stage.cutoff
    caught = np.bincount(shift[~passed], minlength=length)
    scores = scores[passed]
    tally = 2 * shift[passed] + (rng.random(len(scores)) < stage.chance_of_audit(scores))
    scores, ends = stage.scale(scores[np.lexsort((scores, tally))]), np.cumsum(np.bincount(tally, minlength=2 * length))
    escapes = [scores[start:end] for start, end in zip([0, *ends.tolist()], ends.tolist(), strict=False)]
    good = _good_passes(stage)
    for at, draw in enumerate(rng.integers(_DRAWS, size=length).tolist()):
        yield caught[at], [*good[draw], *escapes[2 * at : 2 * at + 2]]


def _simulate(rng, stages, length):
    """The rules' input, given the stages by their first shift."""
    rulers, rows = {}, []
    starts = [start for start in stages if start < length]
    for start, end in zip(starts, [*starts[1:], length], strict=True):
        stage = stages[start]
        ruler = rulers.setdefault(stage.model, Ruler())
        # The weights of the shift are the true ones here. The product has to learn them.
        thinnest = stage.chance_of_audit(np.array([-9.0]))[0]
        for caught, tallies in _shifts_of(rng, stage, end - start):
            weighted = (1 / stage.chance_of_audit(_unscaled(stage, tallies[3]))).sum() if len(tallies[3]) else 0
            rows.append((caught, ruler.count(tallies), ruler.scale, weighted, thinnest, stage.model, stage.audit))
    caught, counts, scale, weighted, thinnest, model, audit = map(np.array, zip(*rows, strict=True))
    found, uneven = counts[:, 3], audit != "even"
    shifts = frame(caught, found.sum(axis=1), np.where(thinnest > 0, thinnest, 0.6), model=model)
    if not uneven.any():
        return shifts
    series = pd.factorize(model)[0]
    by_band = band_columns(counts.sum(axis=1), counts[:, 1] + found, found, series, scale)
    facts = {"uneven": uneven, "unaudited_part": thinnest == 0, "weighted_escapes": weighted}
    return pd.concat([shifts, pd.DataFrame(facts | by_band)], axis=1)


_GRID = np.linspace(-6, 6, 2_401)


def _unscaled(stage, scores):
    return scores if stage.scale is np.positive else np.interp(scores, stage.scale(_GRID), _GRID)


def castings(path):
    """A function for `Stage.defect_scores`: real defects, each at its real rank among the good units' scores."""
    rows = pd.read_csv(path)
    good, defects = rows.loc[rows["label"] == 0, "prob_defect"].to_numpy(), rows[rows["label"] == 1]
    above = (good > defects["prob_defect"].to_numpy()[:, None]).sum(axis=1)
    caught = defects["pred"].to_numpy() == 1

    def scores(rng, count):
        drawn = rng.integers(len(above), size=count)
        rank = (above[drawn] + rng.random(count)) / (len(good) + 1)
        return np.where(caught[drawn], CUT + 5, ndtri((1 - rank) * ndtr(CUT)))

    return scores
