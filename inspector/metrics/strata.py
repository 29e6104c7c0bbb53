"""Learns how an audit was taken: splits passes into strata wherever the audited share plainly differs within shifts.

It never looks at what the audit found, so it cannot flatter or blacken recall. An even audit stays one stratum.
"""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field, replace
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
from numpy.typing import NDArray
from scipy.special import xlogy

from inspector.core.arrays import Flags, Floats, Ints

# A split needs this likelihood-ratio statistic G, which for one fixed split is chi-squared with one degree of freedom.
# Derived: chance gives 20 once in 130,000 tries, and about a hundred splits are tried.
_PLAIN = 20.0
# A split that holds for only some of the shifts needs this much more, since some hundreds of runs of shifts are tried.
_PLAIN_IN_A_RUN = 12.0
# Scores may be split at these ranks, as shares of a model's passes from the cut-off down. Audits lean most at the top.
_RANKS = np.geomspace(2e-4, 1, 64)[:-1]
# Derived: where this many checks are to be expected, chance gives none once in 10,000 times.
MISSED_CHECKS = -float(np.log(1e-4))
# A judgement: results may take a week, in seconds.
_BRIEF = 7 * 86_400
# A pass with no score lies below every edge, in a bin of its own.
NO_SCORE = float(np.finfo(float).min)
LOWEST_SCORE = float(np.nextafter(NO_SCORE, 0))


@dataclass(frozen=True)
class Stratum:
    """The passes that had one chance of an audit within each shift."""

    # The starts of its first and last shift, in seconds.
    first: int = 0
    last: int = 2**62
    # Scores from `low`, and under `high`.
    low: float = NO_SCORE
    high: float = -NO_SCORE
    # For a label, such as the model: the one value that it holds, or the values that it does not.
    only: Mapping[str, str] = field(default_factory=dict)
    without: Mapping[str, tuple[str, ...]] = field(default_factory=dict)

    def covers(self, passes: "pd.DataFrame | Mapping[str, NDArray[Any]]") -> Flags:
        """Which rows may lie in it, by their `second` and labels."""
        inside = (passes["second"] >= self.first) & (passes["second"] <= self.last)
        for key, value in self.only.items():
            inside &= passes[key] == value
        for key, values in self.without.items():
            for value in values:
                inside &= passes[key] != value
        return np.asarray(inside)

    def spans(self, scores: Floats) -> Flags:
        return (scores >= self.low) & (scores < self.high)


class CellWeights(NamedTuple):
    # For each shift (rows) and stratum (columns): what an audited pass weighs, and whether none had a chance.
    weights: Floats
    no_chance: Flags
    # For each shift: whether a part went without audits so lately that its results may merely not be in.
    awaited: Flags


def learn_strata(passes: pd.DataFrame, labels: list[str]) -> list[Stratum]:
    """The strata of one line's passes, given a row for each, or for an even sample of the audited and of the rest.

    The columns are `second` (the start of its shift), `score`, `audited`, and the categorical `labels`.
    """
    score, models = passes["score"].to_numpy(), passes["model"].cat.codes.to_numpy()
    scored = score > NO_SCORE
    own = (score[scored & (models == model)] for model in np.unique(models[scored]))
    edges = np.unique(np.concatenate([[NO_SCORE, LOWEST_SCORE], *(_at_ranks(scores) for scores in own)]))
    cells = passes.assign(score=edges[edges.searchsorted(score, "right") - 1])
    counts = cells.groupby(["second", "score", *labels], observed=True)["audited"].agg(made="size", audited="sum")
    return list(_split(counts.reset_index(), Stratum(), labels))


def _at_ranks(scores: Floats) -> Floats:
    return np.sort(scores).take((len(scores) * (1 - _RANKS)).astype(int))


def _split(cells: pd.DataFrame, stratum: Stratum, labels: list[str]) -> Iterator[Stratum]:
    parts = _plainest_split(cells, stratum, labels) if len(cells) else []
    if not parts:
        yield stratum
    for part in parts:
        yield from _split(cells[part.covers(cells) & part.spans(cells["score"].to_numpy())], part, labels)


def _plainest_split(cells: pd.DataFrame, stratum: Stratum, labels: list[str]) -> list[Stratum]:
    """The parts between which the audited share differs most plainly; none if it differs nowhere.

    Where it differs only in a run of shifts, as when a plant changes its audit, that run is set apart first.
    """
    seconds, shift = np.unique(cells["second"].to_numpy(), return_inverse=True)
    firsts, ends = _runs(len(seconds))
    made, audited = cells["made"].to_numpy(float), cells["audited"].to_numpy(float)
    due = made * (np.bincount(shift, audited) / np.bincount(shift, made))[shift]
    best, parts = _PLAIN, []
    for key in ("score", *labels):
        level, values = pd.factorize(cells[key], sort=True)
        if len(values) < 2:
            continue
        sums = np.array([_table(shift, level, counts) for counts in (made, audited, due)])
        running = np.pad(sums.cumsum(axis=1), ((0, 0), (1, 0), (0, 0)))
        in_run = running[:, ends] - running[:, firsts]
        side = in_run.cumsum(axis=2)[..., :-1] if key == "score" else in_run
        g = _g(*side) + _g(*(in_run.sum(axis=2, keepdims=True) - side))
        g[1:] -= _PLAIN_IN_A_RUN
        run, at = divmod(int(g.argmax()), g.shape[1])
        if g[run, at] > best:
            best = g[run, at]
            if run:
                parts = _by_time(stratum, seconds, firsts[run], ends[run])
            elif key == "score":
                parts = [replace(stratum, high=float(values[at + 1])), replace(stratum, low=float(values[at + 1]))]
            else:
                others = {**stratum.without, key: (*stratum.without.get(key, ()), str(values[at]))}
                parts = [
                    replace(stratum, only={**stratum.only, key: str(values[at])}),
                    replace(stratum, without=others),
                ]
    return parts


def _runs(shifts: int) -> tuple[Ints, Ints]:
    """The first shift and the end of each run to try: all, then each beginning and end, then runs of 1, 2, 4 ..."""
    runs = [(0, shifts), *((0, at) for at in range(1, shifts)), *((at, shifts) for at in range(1, shifts))]
    for length in (2**power for power in range(shifts.bit_length())):
        runs += [(at, at + length) for at in range(1, shifts - length, max(1, length // 4))]
    firsts, ends = np.array(runs).T
    return firsts, ends


def _by_time(stratum: Stratum, seconds: Ints, first: int, end: int) -> list[Stratum]:
    cuts = [int(seconds[at]) for at in (first, end) if 0 < at < len(seconds)]
    lasts = [*(cut - 1 for cut in cuts), stratum.last]
    return [replace(stratum, first=a, last=b) for a, b in zip([stratum.first, *cuts], lasts, strict=True)]


def _table(shift: Ints, level: Ints, counts: Floats) -> Floats:
    width = level.max() + 1
    return np.bincount(shift * width + level, counts, (shift.max() + 1) * width).reshape(-1, width).astype(float)


def _g(made: Floats, audited: Floats, due: Floats) -> Floats:
    """One side's part of G: its audited and its other passes, against what an even audit would have given."""
    total = np.zeros_like(made)
    for seen, expected in ((audited, due), (made - audited, made - due)):
        seen = seen.clip(0)
        total += 2 * xlogy(seen, seen / expected.clip(1e-9))
    return total


def cell_weights(seconds: Ints, made: Floats, audited: Floats, newest: int) -> CellWeights:
    """Given the starts of the shifts, and the passes and audits of each shift (rows) and stratum (columns).

    `newest` is the second of the history's newest unit.

    A cell with no audit borrows from its stratum, whose other cells then weigh more. Its own weight is what one audited
    pass there would have stood for, which only widens intervals.
    """
    seen = audited > 0
    borrowing = made.sum(axis=0) / np.maximum((made * seen).sum(axis=0), 1)
    usual = made.sum(axis=0) / np.maximum(audited.sum(axis=0), 1)
    weights = np.where(seen, made / np.maximum(audited, 1) * borrowing, usual)
    no_chance = (made > 0) & ~seen.any(axis=0)
    lately = ~no_chance[seconds <= newest - _BRIEF].any(axis=0) & (2 * no_chance.sum(axis=0) < len(seconds))
    return CellWeights(
        weights * (made > 0), no_chance, (no_chance & lately).any(axis=1) & ~(no_chance & ~lately).any(axis=1)
    )
