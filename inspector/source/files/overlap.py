"""Compares two exports that overlap: whether they hold the same units and, if so, which rows give way."""

from dataclasses import dataclass, field, replace

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from inspector.core.arrays import Flags, Ints
from inspector.core.codes import UNVERIFIED
from inspector.source import times
from inspector.source.files.row_ids import Keys, Places, RowIds, key, pair
from inspector.source.files.sameness import CORRECTED, Evidence, Readings, Sameness, readings_of, sameness

# A stretch ends at a gap of an hour, or on a slow line at this many times its usual gap.
_GAP, _USUAL_GAPS = 3600 * times.SECOND, 20
_RESOLUTIONS = (60 * times.SECOND, times.SECOND, 1000, 1)
# The decimals of a score that outlast any way of saving it.
_DECIMALS = 4
# This many rows, spread evenly over the shared time, are plenty to tell whether two files agree.
_SAMPLE_ROWS = 20_000
# Scores are fine if half of the rows have one of their own, or from this many values: two decimals give a hundred.
_FINE_VALUES = 50


@dataclass(frozen=True)
class Overlap:
    sameness: Sameness
    # Rows that are the same inspection, pair by pair.
    older: Places = field(default_factory=lambda: np.zeros(0, np.intp))
    newer: Places = field(default_factory=lambda: np.zeros(0, np.intp))
    # Older rows that were deleted before the newer export was made.
    deleted: Places = field(default_factory=lambda: np.zeros(0, np.intp))
    # The newer is a file of late results, and only its truth counts.
    results: bool = False


@dataclass(frozen=True)
class _Side:
    """One export's rows, at the precision that both have, and with only the columns that both fill."""

    ids: RowIds
    ticks: Ints
    readings: Ints
    # Between the first and last tick that both cover. Two exports may each hold a part of those two.
    inside: Flags

    def __getitem__(self, among: Flags | Places) -> "_Side":
        return _Side(self.ids[among], self.ticks[among], self.readings[among], self.inside[among])

    @property
    def moments(self) -> Keys:
        return key(self.ids.posts, self.ids.serials, self.ticks)

    @property
    def units(self) -> Keys:
        return key(self.ids.posts, self.ids.serials)


def compare(older: RowIds, newer: RowIds, batch: int | None) -> Overlap:
    """How the two relate. `batch` is the place of the batch among their traits."""
    only_checked = bool(newer.checked.all() and not older.checked.all())
    posts = np.intersect1d(pd.unique(older.posts), pd.unique(newer.posts))
    if not len(posts):
        return Overlap(Sameness.DIFFERENT)
    older, newer = (ids if (own := np.isin(ids.posts, posts)).all() else ids[own] for ids in (older, newer))
    lacks_columns = bool(newer.checked.all() and (_filled(older) & ~_filled(newer)).any())
    old, new, step = _sides(older, newer)
    seen = _evidence(old, new, batch, only_checked)
    if seen and (answer := sameness(seen)) is not Sameness.SAME:
        return Overlap(answer)
    at_other_times = bool(seen and seen.same_times < 0.5)
    olds, news = _paired(old, new, at_other_times)
    missing = np.ones(len(older), bool)
    missing[olds] = False
    results = lacks_columns or (only_checked and (at_other_times or bool((missing & ~older.checked).any())))
    deleted = older.places[:0] if results else older.places[_deleted(old, new, missing, step, batch)]
    return Overlap(Sameness.SAME, older.places[olds], newer.places[news], deleted, results)


def _filled(ids: RowIds) -> Flags:
    """Whether any row has a serial, a score, a verdict, and each trait."""
    first = [ids.serials.any(), not np.isnan(ids.scores).all(), (ids.verdicts != UNVERIFIED).any()]
    return np.array(first + [trait.any() for trait in ids.traits.T], np.bool_)


def _sides(older: RowIds, newer: RowIds) -> tuple[_Side, _Side, int]:
    """Both exports made comparable, and the length of a tick. A spreadsheet drops seconds and decimals."""
    serials, scores, verdicts, *traits = (_filled(older) & _filled(newer)).tolist()
    both = [
        replace(ids, serials=ids.serials * serials, traits=ids.traits * np.array(traits, bool))
        for ids in (older, newer)
    ]
    step = next(step for step in _RESOLUTIONS if not all((ids.instants % step).any() for ids in both))
    # Some programs cut a time short, and others round it.
    cuts = [[(ids.instants + half) // step for ids in both] for half in (0, step // 2)]
    ticks = cuts[0] if all(map(np.array_equal, *cuts)) else max(cuts, key=lambda cut: np.isin(cut[0], cut[1]).sum())
    readings = [ids.verdicts.astype(np.int64) * verdicts for ids in both]
    # A score that never changes is a stand-in.
    if scores and any(np.nanmin(ids.scores) < np.nanmax(ids.scores) for ids in both):
        scale = 10.0 ** min(_decimals(ids.scores) for ids in both)
        readings = [
            np.where(np.isnan(ids.scores), own, np.round(np.nan_to_num(ids.scores) * scale)).astype(np.int64)
            for ids, own in zip(both, readings, strict=True)
        ]
    spans = [pd.Series(own).groupby(ids.posts).agg(["min", "max"]) for ids, own in zip(both, ticks, strict=True)]
    first, last = (
        np.maximum(*(span["min"].to_numpy() for span in spans)),
        np.minimum(*(span["max"].to_numpy() for span in spans)),
    )
    sides = []
    for ids, own, reading in zip(both, ticks, readings, strict=True):
        post = np.searchsorted(spans[0].index.to_numpy(), ids.posts)
        inside = ((own > first[post]) & (own < last[post])) | spans[0].equals(spans[1])
        sides.append(_Side(ids, own, reading, inside))
    return sides[0], sides[1], step


def _decimals(scores: NDArray[np.float32]) -> int:
    exact = (n for n in range(_DECIMALS) if np.allclose(scores, scores.round(n), rtol=1e-6, atol=0, equal_nan=True))
    return next(exact, _DECIMALS)


def _evidence(old: _Side, new: _Side, batch: int | None, only_checked: bool) -> Evidence | None:
    """What the shared time shows, or None where the files only touch."""
    same_span = bool(min(old.inside.mean(), new.inside.mean()) >= 1 - CORRECTED)
    has_serials = bool(old.ids.serials.any())
    if not (old.inside.any() and new.inside.any()) and not (has_serials and only_checked):
        return None
    if has_serials and pd.Index(old.units[old.ids.serials > 0]).isin(new.units).any():
        # Placeholders say nothing. The time of a late result may lie anywhere.
        old, new = (side[(side.ids.serials > 0) & (side.inside | only_checked)] for side in (old, new))
    else:
        old, new, has_serials = old[old.inside], new[new.inside], False
    if (every := np.uint64(min(len(old.ids), len(new.ids)) // _SAMPLE_ROWS)) > 1:
        old, new = (side[(side.units if has_serials else side.moments) % every == 0] for side in (old, new))
    rows = len(pair(old.units, new.units)[0]) if has_serials else min(len(old.ids), len(new.ids))
    keys = [old.moments, new.moments]
    same_times = len(pair(*keys)[0]) / max(rows, 1)
    if has_serials and same_times < 0.5:
        keys = [old.units, new.units]

    def agreeing(olds: NDArray[np.integer], news: NDArray[np.integer]) -> int:
        return len(pair(key(keys[0], olds), key(keys[1], news))[0])

    paired, shuffled = len(pair(*keys)[0]), np.random.default_rng(0).permutation
    values = len(pd.unique(np.concatenate([old.readings, new.readings])))
    clashes = paired - agreeing(old.readings, new.readings)
    readings = readings_of(clashes, paired - agreeing(shuffled(old.readings), shuffled(new.readings)), values <= 1)
    if has_serials and same_times >= 0.5 and clashes == 1 < paired:
        readings = Readings.AGREE if readings is Readings.PARTLY else readings
    apart = [
        paired > 0 and agreeing(*cells) <= CORRECTED * paired
        for cells in zip(old.ids.traits.T, new.ids.traits.T, strict=True)
    ]
    other_batch = batch is not None and apart.pop(batch)
    fine_scores = values > max(min(paired, _FINE_VALUES * 2) // 2, 2)
    return Evidence(readings, same_times, has_serials, fine_scores, other_batch, any(apart), only_checked, same_span)


def _paired(old: _Side, new: _Side, at_other_times: bool) -> tuple[Places, Places]:
    """The rows that are one inspection. Those most alike pair first, since a tick may hold many units."""
    first, last = max(old.ticks.min(), new.ticks.min()), min(old.ticks.max(), new.ticks.max())

    def rounds(side: _Side) -> list[tuple[Keys, Flags]]:
        ids, moments, has_serial = side.ids, side.moments, side.ids.serials > 0
        whole, shared = key(moments, side.readings, *ids.traits.T), (side.ticks >= first) & (side.ticks <= last)
        return [
            (key(whole, ids.truths), shared),
            (whole, shared),
            (key(moments, side.readings), side.inside | (shared & has_serial)),
            (moments, side.inside | (shared & has_serial & ~np.any(ids.traits, axis=1))),
            # A corrected time. Outside the shared time, the same serial may be a retest, or on another unit.
            (key(side.units, side.readings), has_serial & (side.inside | at_other_times | (side is new))),
        ]

    # Unchecked rows come first, so that a late result goes to one of them.
    left = [np.argsort(side.ids.checked, kind="stable") for side in (old, new)]
    found = [[own[:0]] for own in left]
    for both in zip(rounds(old), rounds(new), strict=True):
        among = [np.flatnonzero(allowed[own]) for own, (_, allowed) in zip(left, both, strict=True)]
        if not all(map(len, among)):
            continue
        pairs = pair(both[0][0][left[0][among[0]]], both[1][0][left[1][among[1]]])
        for side in (0, 1):
            found[side].append(left[side][among[side][pairs[side]]])
            left[side] = np.delete(left[side], among[side][pairs[side]])
    return np.concatenate(found[0]), np.concatenate(found[1])


def _deleted(old: _Side, new: _Side, missing: Flags, step: int, batch: int | None) -> Flags:
    """Which `missing` rows the newer export would surely hold if the source still did.

    It must hold rows of their kind, and repeat nearly all the others in that stretch of time: an extract deletes
    nothing, and a stray date hides nothing.
    """
    gone = np.zeros(len(missing), bool)
    if not (missing & old.inside).any():
        return gone
    kinds = [
        key(ids.posts, ids.verdicts, ids.checked, *np.delete(ids.traits, [] if batch is None else batch, axis=1).T)
        for ids in (old.ids, new.ids)
    ]
    missing = missing & np.isin(kinds[0], kinds[1])
    for post in pd.unique(old.ids.posts[missing & old.inside]):
        ticks, own = np.sort(new.ticks[new.ids.posts == post]), np.flatnonzero(old.inside & (old.ids.posts == post))
        gaps = np.diff(ticks)
        ends = np.flatnonzero(gaps > max(_GAP / step, _USUAL_GAPS * np.median(gaps) if len(gaps) else 0))
        firsts, lasts = ticks[np.r_[0, ends + 1]], ticks[np.r_[ends, -1]]
        stretch = np.searchsorted(firsts, old.ticks[own], "right") - 1
        covered = old.ticks[own] <= lasts[stretch]
        own, stretch = own[covered], stretch[covered]
        few = np.bincount(stretch, missing[own]) <= np.maximum(CORRECTED * np.bincount(stretch), 1)
        gone[own] = missing[own] & few[stretch]
    return gone
