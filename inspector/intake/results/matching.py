"""Finds the inspections that each result belongs to: its unit's latest before the result's time, at each station."""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from inspector.core.arrays import Flags, Ints
from inspector.intake.results.keys import Keys, mixed
from inspector.intake.results.records import Records
from inspector.source.times import BLANK, EARLIEST, SECOND

Places = NDArray[np.intp]

# All are judgements. A result may be stamped an hour before its unit's only inspection, as by a clock that missed
# summer time. Five minutes before one, it is that one's, unless the serial was also inspected in the last half day.
_WRONG_CLOCK, _SKEW, _HALF_A_DAY = 3600 * SECOND, 300 * SECOND, 43_200 * SECOND
# Milliseconds from 2002 to 2090 fit in this many bits, which leaves 22 for the serials that are matched at once.
_TIME_BITS = 42
_END = EARLIEST + (2**_TIME_BITS - 1) * 1000


class Matches(NamedTuple):
    # Side by side: the place of a result, and of an inspection that it joins.
    results: Places
    inspections: Places
    # For each result: whether it fits several units, and whether its serial is among the rows that were set aside.
    ambiguous: Flags
    left_out: Flags


class _Nearest(NamedTuple):
    """For some results, at one station: the inspections just before and after each, or -1."""

    results: Places
    before: Places
    after: Places
    ambiguous: Flags
    # Whether the station has seen the serial in several batches.
    reused: Flags


def match(results: Records, spans: Ints, inspections: Records) -> Matches:
    """`spans` say how long after its time each result may have been found: a day, if it has only a date."""
    time, count = np.ascontiguousarray(inspections["time"]), len(results)
    undated = results["time"] == BLANK
    since, until = np.where(undated, EARLIEST, results["time"]), np.where(undated, _END, results["time"] + spans)
    theirs, ours, usable, ambiguous, left_out = _serials(results, inspections)
    nearest = [
        _nearest(inspections, own, their_keys, asking, our_keys, since[asking], until[asking])
        for own, their_keys, asking, our_keys in _searches(results, ours, inspections, theirs, usable)
    ]
    # How long before each result its serial was last inspected at any station, and how long after it next.
    behind, ahead = np.full(count, _END), np.full(count, _END)
    is_reused = np.zeros(count, bool)
    for asking, before, after, _, reused in nearest:
        is_reused[asking] |= reused
        behind[asking] = np.minimum(behind[asking], np.where(before < 0, _END, until[asking] - time[before]))
        ahead[asking] = np.minimum(ahead[asking], np.where(after < 0, _END, time[after] - until[asking]))
    early = ((behind == _END) & (ahead <= _WRONG_CLOCK)) | ((behind > _HALF_A_DAY) & (ahead <= _SKEW) & (spans == 0))

    found, joins = [np.empty(0, np.intp)], [np.empty(0, np.intp)]
    for asking, before, after, doubtful, _ in nearest:
        ambiguous[asking[doubtful & ~early[asking]]] = True
        chosen = before
        if early.any():
            chosen = np.where(early[asking], np.where(time[after] - until[asking] <= _WRONG_CLOCK, after, -1), before)
        found.append(asking[chosen >= 0])
        joins.append(chosen[chosen >= 0])
    owners, joined = np.concatenate(found), np.concatenate(joins)
    if len(nearest) < 2:
        return Matches(owners[~ambiguous[owners]], joined[~ambiguous[owners]], ambiguous, left_out)
    latest, line, batch = _latest_of_each(owners, joined, time), inspections["line"], inspections["batch"]
    other = line[joined] != line[latest]
    doubtful = other & (time[joined] >= _about_as_recent(time[latest], until[owners]))
    # Stations may each have batches of their own, or none, so a batch decides only where serials start anew.
    other |= is_reused[owners] & (batch[joined] != batch[latest]) & (batch[joined] > 0) & (batch[latest] > 0)
    ambiguous[owners[doubtful | (other & (time[joined] >= since[owners]))]] = True
    sure = ~ambiguous[owners] & ~other
    return Matches(owners[sure], joined[sure], ambiguous, left_out)


def _latest_of_each(owners: Places, joined: Places, time: Ints) -> Places:
    """For each join: the latest inspection that its result joins at any station."""
    several = np.flatnonzero(np.bincount(owners)[owners] > 1)
    order, latest = several[np.lexsort((-time[joined[several]], owners[several]))], joined.copy()
    latest[order] = joined[order[np.searchsorted(owners[order], owners[order])]]
    return latest


def _serials(results: Records, inspections: Records) -> tuple[Places, Places, Flags, Flags, Flags]:
    """Numbers the serials of the inspections and of the results. Also gives the inspections that can take results, and
    the results whose serial is a spelling of several, or was set aside."""
    size = len(inspections)
    codes, distinct = pd.factorize(np.concatenate([inspections["key"], results["key"]]))
    usable, left_out = ~inspections["left_out"], np.zeros(len(distinct), bool)
    left_out[codes[:size][~usable]] = True
    left_out, ambiguous = left_out[codes[size:]], np.zeros(len(results), bool)

    # Where two units differ only as 0123 and 123 do, the spelling decides.
    spelling, several = np.zeros(len(distinct), np.uint16), np.zeros(len(distinct), bool)
    spelling[codes[:size]] = inspections["spelling"]
    several[codes[:size][spelling[codes[:size]] != inspections["spelling"]]] = True
    if (exact := several[codes]).any():
        spellings = np.concatenate([inspections["spelling"], results["spelling"]])
        codes, distinct = pd.factorize(codes << 16 | spellings * exact)
        ambiguous = exact[size:] & (codes[size:] > codes[:size].max())

    if (gone := inspections["gone"]).any():
        # A purge takes the oldest first. A row that has gone after one that stayed had its time corrected.
        at_station, earliest = pd.factorize(mixed(codes[:size]) ^ inspections["station"])[0], np.full(size, _END)
        np.minimum.at(earliest, at_station[usable & ~gone], inspections["time"][usable & ~gone])
        usable &= ~gone | (inspections["time"] < earliest[at_station])
    return codes[:size], codes[size:], usable, ambiguous, left_out


def _searches(
    results: Records, ours: Places, inspections: Records, theirs: Places, usable: Flags
) -> Iterator[tuple[Places, Places, Places, Places]]:
    """For each station and each way of naming a unit: the inspections and the results, each with their units' codes."""
    naming = (results["line"] > 0) + 2 * (results["batch"] > 0)
    for station in pd.unique(inspections["station"][usable]):
        own = np.flatnonzero(usable & (inspections["station"] == station))
        for way in np.flatnonzero(np.bincount(naming)):
            asking = np.flatnonzero(naming == way)
            # A station that records no batch matches any.
            names = [name for bit, name in ((1, "line"), (2, "batch")) if way & bit and inspections[name][own].any()]
            if names:
                keys: Keys = np.concatenate([theirs[own], ours[asking]]).astype(np.uint64)
                for name in names:
                    keys = mixed(keys) ^ np.concatenate([inspections[name][own], results[name][asking]])
                codes = pd.factorize(keys)[0]
                yield own, codes[: len(own)], asking, codes[len(own) :]
            else:
                yield own, theirs[own], asking, ours[asking]


def _nearest(
    inspections: Records, own: Places, theirs: Places, asking: Places, ours: Places, since: Ints, until: Ints
) -> _Nearest:
    time, sizes = inspections["time"], np.bincount(theirs, minlength=ours.max() + 1)
    # Most serials are inspected once, and need no search.
    only = np.full(len(sizes), -1)
    only[theirs] = own
    found = only[ours]
    is_before = time[found] <= until
    before, after, ambiguous = np.where(is_before, found, -1), np.where(is_before, -1, found), np.zeros(len(ours), bool)
    reused = np.zeros(len(ours), bool)
    if len(hard := np.flatnonzero(sizes[ours] > 1)):
        repeated = sizes[theirs] > 1
        stamps = _stamps(theirs[repeated], time[own[repeated]])
        order = np.argsort(stamps)
        stamps, rows, serials = stamps[order], own[repeated][order], np.append(theirs[repeated][order], -1)
        ours, place = ours[hard], np.searchsorted(stamps, _stamps(ours[hard], until[hard]), "right")
        before[hard] = np.where(serials[place - 1] == ours, rows[place - 1], -1)
        after[hard] = np.where(serials[place] == ours, rows[place % len(rows)], -1)
        # Time cannot decide among the inspections at the latest moment, nor among those within the result's span.
        rival = np.searchsorted(stamps, _stamps(ours, np.minimum(since[hard], time[rows[place - 1]])))
        changes = [np.diff(inspections[name][rows], prepend=0) != 0 for name in ("line", "batch", "day")]
        units = np.cumsum(np.logical_or.reduce(changes))
        doubtful = units[rival % len(rows)] != units[place - 1]
        near = np.searchsorted(stamps, _stamps(ours, _about_as_recent(time[rows[place - 1]], until[hard])))
        lines = np.cumsum(changes[0])
        ambiguous[hard] = (before[hard] >= 0) & (doubtful | (lines[near % len(rows)] != lines[place - 1]))
        first, end = (np.searchsorted(serials[:-1], ours, side) for side in ("left", "right"))
        reused[hard] = inspections["batch"][rows[first]] != inspections["batch"][rows[end - 1]]
    return _Nearest(asking, before, after, ambiguous, reused)


def _about_as_recent(inspected: Ints, found: Ints) -> Ints:
    """From when on another line's unit fits a result about as well: it waited at most twice as long. A judgement."""
    return np.asarray(np.clip(2 * inspected - found, EARLIEST, inspected))


def _stamps(serials: Places, time: Ints) -> Keys:
    """Numbers that sort by serial, and then by time."""
    return np.asarray(
        serials.astype(np.uint64) << np.uint64(_TIME_BITS) | ((time - EARLIEST) // 1000).astype(np.uint64)
    )
