"""Decides what becomes of a stored result that its source no longer holds: it was corrected, or else it stands.

| The source now has, for that unit | The stored result |
|---|---|
| Nothing new | Stands |
| A new result with the same time | Was corrected |
| Another new result | Was corrected, unless it had gone before, or has gone in a purge |

A purge takes the oldest results, and takes other units' too. A result with no time is as old as its first reading.
"""

from collections.abc import Collection, Sequence
from dataclasses import dataclass, field
from datetime import date
from typing import NamedTuple

import numpy as np
import pandas as pd

from inspector.core.arrays import Flags, Ints
from inspector.intake.results.keys import Keys, mixed
from inspector.intake.results.records import DAY_ZERO, RESULT, Records, ResultWords, together, where
from inspector.source.times import BLANK, SECOND

_NEVER = np.iinfo(np.int64).max


class Compared(NamedTuple):
    # What the source holds, with all that was known of each result.
    present: Records
    is_new: Flags
    missing: Records
    # Whether the source holds a result again that had gone.
    any_returned: bool = False


def compare(stored: Records, read: Records) -> Compared:
    if not len(stored):
        return Compared(read, np.ones(len(read), bool), stored)
    codes, distinct = pd.factorize(np.concatenate([_identity(stored), _identity(read)]))
    place, is_read = np.full(len(distinct), -1), np.zeros(len(distinct), bool)
    place[codes[: len(stored)]], is_read[codes[len(stored) :]] = np.arange(len(stored)), True
    before = place[codes[len(stored) :]]
    for name in ("seen", "first", "last", "late"):
        read[name] = np.where(before < 0, read[name], stored[name][before])
    stayed = is_read[codes[: len(stored)]]
    return Compared(read, before < 0, where(stored, ~stayed), bool((stayed & stored["gone"]).any()))


@dataclass
class Corrections:
    """Is first shown all results with `survey`, and then says which `stand`."""

    findings: Sequence[ResultWords]
    # The entries that the config still has.
    entries: Collection[str]
    # The entries that have just lost a result with nothing in its place, and for each entry the oldest that has stayed.
    _purging: set[int] = field(default_factory=set)
    _oldest: dict[int, int] = field(default_factory=dict)

    def __post_init__(self) -> None:
        names = list(self.entries)
        self._entry = np.array([names.index(one.origin) if one.origin in names else -1 for one in self.findings], int)

    def survey(self, compared: Compared) -> None:
        present, is_new, missing, _ = compared
        vanished = missing[~missing["gone"] & ~np.isin(self._units(missing), self._units(where(present, is_new)))]
        self._purging.update(np.unique(self._entry[vanished["finding"]]).tolist())
        entries, age = self._entry[present["finding"]], _time_or_first_read(present)
        for entry in range(len(self.entries)):
            oldest = age[~is_new & (entries == entry)].min(initial=_NEVER)
            self._oldest[entry] = min(self._oldest.get(entry, _NEVER), int(oldest))

    def standing(self, compared: Compared) -> tuple[Records, Records]:
        """The results that count from now on, and those that were corrected."""
        present, is_new, missing, _ = compared
        if not len(missing):
            return present, missing
        new, entry, time = where(present, is_new), self._entry[missing["finding"]], missing["time"]
        purged = np.zeros(len(missing), bool)
        for own in self._purging:
            purged |= (entry == own) & (_time_or_first_read(missing) <= self._oldest.get(own, _NEVER))
        corrected = np.isin(self._units(missing), self._units(new)) & ~missing["gone"] & ~purged
        corrected |= np.isin(self._units(missing) ^ mixed(time), self._units(new) ^ mixed(new["time"])) & (
            time != BLANK
        )
        # The results of an entry that was renamed or moved come back under another name.
        corrected |= (entry < 0) & np.isin(_unit(missing) ^ mixed(time), _unit(new) ^ mixed(new["time"]))
        kept = missing[~corrected]
        kept["gone"] = True
        return together([present, kept], RESULT), missing[corrected]

    def _units(self, results: Records) -> Keys:
        return np.asarray(_unit(results) + mixed(self._entry[results["finding"]]))


def _unit(results: Records) -> Keys:
    return np.asarray(results["key"] ^ mixed(results["line"].astype(np.uint64) << np.uint64(32) | results["batch"]))


def _time_or_first_read(results: Records) -> Ints:
    first_read = (results["seen"].astype(np.int64) + DAY_ZERO - date(1970, 1, 1).toordinal()) * 86_400 * SECOND
    return np.where(results["time"] == BLANK, first_read, results["time"])


def _identity(results: Records) -> Keys:
    said = results["finding"].astype(np.uint64) << np.uint64(16) | results["spelling"]
    return mixed(mixed(_unit(results) ^ results["time"].astype(np.uint64)) ^ said)
