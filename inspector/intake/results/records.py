"""Results and inspections as fixed-width records, and a way to regroup any number of them in flat memory."""

import threading
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from datetime import date
from typing import IO, Any, NamedTuple

import numpy as np
import pyarrow as pa
from numpy.typing import NDArray

Records = NDArray[np.void]

# What both sides know of a unit. `time` is in microseconds; a result may have none.
_UNIT = [("key", "u8"), ("time", "i8"), ("line", "u4"), ("batch", "u4"), ("spelling", "u2")]
# Enough of a serial to recognise it in a message. It is not stored.
SERIAL_BYTES = 28
# `finding` is a place in the list of Findings, `seen` the day of the run that first read it, and `first` and `last`
# the days of the inspections that it has joined, or 0. It is `gone` once its source no longer holds it, and `late`
# while an inspection of its unit is missing that had gone before the result came.
RESULT = np.dtype(
    [
        *_UNIT,
        *((name, "u2") for name in ("finding", "seen", "first", "last")),
        ("gone", "?"),
        ("late", "?"),
        ("serial", "S28"),
    ]
)
# `row` is its place in its day. It is `left_out` if it was set aside, and `gone` once the source no longer holds it.
INSPECTION = np.dtype(
    [
        *_UNIT,
        *(("day", "u2"), ("row", "u4"), ("station", "u4")),
        *(("rejected", "?"), ("left_out", "?"), ("gone", "?"), ("truth", "i1")),
    ]
)
# A result at the inspection that it has joined.
JOINED = np.dtype([("time", "i8"), ("row", "u4"), ("day", "u2"), ("finding", "u2")])

# Days count from here, so that 16 bits hold any plausible one.
DAY_ZERO = date(2000, 1, 1).toordinal()
DAYS = 2**16
# Keys are dealt into this many groups. A billion results still leave each one under 100 MB.
KEY_GROUPS = 1024
# Small enough for a processor's cache to help, large enough for NumPy's overhead not to count.
ROWS_AT_ONCE = 120_000


class ResultWords(NamedTuple):
    """What a result says, in its source's words. `origin` is the name of the entry of `truth_from`."""

    origin: str
    truth: str
    defect_type: str
    truth_source: str
    day_only: bool


def number_of(day: date) -> int:
    return day.toordinal() - DAY_ZERO


def key_groups(records: Records) -> NDArray[np.uint16]:
    return np.asarray(records["key"].astype(np.uint16) % KEY_GROUPS)


def where(records: Records, keep: NDArray[np.bool_]) -> Records:
    return records if keep.all() else records.take(np.flatnonzero(keep))


def together(parts: Sequence[Records], kind: np.dtype[Any]) -> Records:
    # As plain bytes, since NumPy would copy records field by field.
    return np.concatenate([np.empty(0, np.uint8), *(part.view(np.uint8) for part in parts)]).view(kind)


def to_table(records: Records, *without: str) -> pa.Table:
    return pa.table({name: records[name] for name in records.dtype.names or () if name not in without})


def from_table(table: pa.Table, kind: np.dtype[Any]) -> Records:
    records = np.zeros(table.num_rows, kind)
    for name in table.column_names:
        records[name] = table[name].to_numpy()
    return records


@dataclass
class RecordGroups:
    """Records by the number of their group: in memory up to a limit, and beyond it in a temporary file."""

    file: IO[bytes]
    kind: np.dtype[Any]
    _held: list[tuple[Records, NDArray[np.uint16]]] = field(default_factory=list)
    # For each stretch of the file: its place, the groups in it, and the row at which each starts.
    _saved: list[tuple[int, NDArray[np.intp], NDArray[np.intp]]] = field(default_factory=list)
    _lock: threading.Lock = field(default_factory=threading.Lock)

    def add(self, records: Records, groups: NDArray[np.uint16]) -> None:
        self._held.append((records, groups))
        if sum(len(own) for own, _ in self._held) > ROWS_AT_ONCE:
            self._save()

    def between(self, first: int, end: int) -> Records:
        """The records of the groups from `first` up to `end`."""
        with self._lock:
            self._save()
        spans = [(place, *starts[np.searchsorted(groups, [first, end])]) for place, groups, starts in self._saved]
        size = self.kind.itemsize
        found, filled = np.empty(sum(stop - start for _, start, stop in spans) * size, np.uint8), 0
        for place, start, stop in spans:
            with self._lock:
                self.file.seek(place + start * size)
                filled += self.file.readinto(found[filled : filled + (stop - start) * size])  # type: ignore[attr-defined]
        return found.view(self.kind)

    def sizes(self, groups: int) -> NDArray[np.intp]:
        self._save()
        sizes = np.zeros(groups, np.intp)
        for _, present, starts in self._saved:
            sizes[present] += np.diff(starts)
        return sizes

    def _save(self) -> None:
        if self._held:
            records, groups = zip(*self._held, strict=True)
            numbers, place, self._held = np.concatenate(groups), self.file.seek(0, 2), []
            self.file.write(together(records, self.kind).take(np.argsort(numbers, kind="stable")).view(np.uint8).data)
            present = np.flatnonzero(sizes := np.bincount(numbers))
            self._saved.append((place, present, np.r_[0, sizes[present].cumsum()]))


def key_ranges(*sides: RecordGroups) -> Iterator[tuple[int, int]]:
    """Ranges of groups of keys that cover them all, each with about as many records as are worked on at once."""
    filled = np.cumsum(sum(side.sizes(KEY_GROUPS) for side in sides)) // ROWS_AT_ONCE
    starts = np.flatnonzero(np.diff(filled, prepend=-1)).tolist()
    return zip(starts, [*starts[1:], KEY_GROUPS], strict=True)
