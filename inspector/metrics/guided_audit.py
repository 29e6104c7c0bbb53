"""The arithmetic of a guided audit: where its score bands lie, what share of each to pull, and which units."""

from collections.abc import Iterable
from hashlib import sha256
from itertools import count
from math import floor, log10

import numpy as np

from inspector.core.arrays import Floats

# Judgements, checked by the part `guided` of benchmarks/detection. Half of the audit is spread over all passes. Of the
# other half, the share in _SPENT goes to the passes down to each of RANKS, counted from the cut-off.
RANDOM_HALF = 0.5
RANKS = (0.005, 0.02, 0.05)
_SPENT = (0.5, 0.8, 1.0)
# An edge may miss its rank by this factor, to be a round number.
_LEEWAY = 1.1
# Tied scores may force a band to be wider than asked. One that holds more of the passes than this guides nothing.
_WIDEST = 0.25
# Bands have gone stale when their guided half would pull this many times too many or too few, by this many standard
# deviations of chance.
_STALE, _CHANCE = 1.5, 3


def band_edges(passes: Floats) -> Floats:
    """Round scores with about RANKS of the passes above them, falling. Ties leave fewer, or none."""
    values, ties = np.unique(passes, return_counts=True)
    above = 1 - np.cumsum(ties)[:-1] / len(passes)
    gaps = np.flatnonzero(above <= _WIDEST)
    edges = set()
    for rank in RANKS if len(gaps) else ():
        miss = np.abs(np.log(above[gaps] / rank))
        near = gaps[miss <= max(miss.min(), np.log(_LEEWAY))]
        edges.add(_round_between(float(values[near[0]]), float(values[near[-1] + 1])))
    return np.array(sorted(edges, reverse=True))


def _round_between(low: float, high: float) -> float:
    """The number with the fewest digits that lies strictly between the two."""
    middle = low / 2 + high / 2
    if not low < middle < high:
        return high
    tried = (round(middle, digits) for digits in count(-floor(log10(high / 2 - low / 2)) - 1))
    return next(edge for edge in tried if low < edge < high) + 0.0


def band_of(scores: Floats, edges: Floats) -> np.ndarray:
    """The band of each score, counted from the cut-off. An edge is in the band above it, and no score in the last."""
    return np.asarray(len(edges) - (scores[:, None] >= edges).sum(axis=1))


def band_shares(sizes: Floats, audit: float) -> Floats:
    """The share of each band to pull, given each band's share of the passes, and the share of all passes to audit."""
    if audit >= 1:
        return np.ones(len(sizes))
    # An empty band gets the share that its first pass would.
    sizes = sizes.clip(1e-9)
    # What a band that is pulled whole cannot take goes to the next.
    shares, pulled = np.empty(len(sizes)), 0.0
    for band, due in enumerate(audit * (RANDOM_HALF * np.cumsum(sizes) + (1 - RANDOM_HALF) * _spent(sizes))):
        shares[band] = min(1, (due - pulled) / sizes[band])
        pulled += shares[band] * sizes[band]
    return shares


def still_fit(then: Floats, now: Floats) -> bool:
    """Whether shares that were set for the passes in each band `then` would pull about as many of those `now`."""
    near = then[:-1].clip(1)
    due, parts = near * now.sum() / then.sum(), np.diff(_spent(near / then.sum()), prepend=0)
    parts /= parts.sum()
    times, chance = parts @ (now[:-1] / due), np.sqrt(parts**2 @ (1 / near + 1 / due))
    return bool(1 / _STALE <= times <= _STALE or abs(times - 1) <= _CHANCE * chance)


def _spent(sizes: Floats) -> Floats:
    """The share of the guided half that goes to each band and those above it."""
    return np.asarray(np.interp(np.cumsum(sizes), (0, *RANKS), (0, *_SPENT)))


def lots(line: str, station: str, day: str, serials: Iterable[str]) -> Floats:
    """Each unit's fixed number from 0 to 1. It is pulled if that is under its band's share."""
    prefix = f"{line}|{station}|{day}|"
    digests = b"".join(sha256((prefix + serial).encode()).digest()[:4] for serial in serials)
    return np.asarray(np.frombuffer(digests, ">u4") / 2**32)
