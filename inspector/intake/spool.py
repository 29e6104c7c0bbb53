"""Sorts rows by production day in flat memory, whatever order the source sends them in."""

import math
import pickle
import threading
from collections import Counter, defaultdict
from collections.abc import Collection, Iterable, Iterator
from dataclasses import dataclass, field
from datetime import date
from itertools import chain
from typing import IO, Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from inspector.core.arrow_text import coded
from inspector.source.rows import day_order

ROWS_IN_MEMORY = 250_000


@dataclass
class Spool:
    """Holds rows by day: in memory up to a limit, and beyond it in a temporary file of our own."""

    file: IO[bytes]
    sizes: Counter[date] = field(default_factory=Counter)
    _schema: pa.Schema | None = None
    _held: dict[date, list[pa.RecordBatch]] = field(default_factory=lambda: defaultdict(list))
    _held_rows: int = 0
    # For each day: the place of each piece, and its line if it holds only one.
    _saved: dict[date, list[tuple[int, str | None]]] = field(default_factory=lambda: defaultdict(list))
    _lock: threading.Lock = field(default_factory=threading.Lock)

    def save(self, item: Any) -> int:
        """Writes an object to the file, and returns its place for `load`."""
        with self._lock:
            place = self.file.seek(0, 2)
            pickle.dump(item, self.file, pickle.HIGHEST_PROTOCOL)
        return place

    def load(self, place: int) -> Any:
        with self._lock:
            self.file.seek(place)
            return pickle.load(self.file)

    def add(self, rows: pa.RecordBatch) -> set[date]:
        """Takes in the rows, and returns the days that they belong to."""
        if self._held_rows > ROWS_IN_MEMORY:
            self._save_held()
        self._schema = rows.schema
        self._held_rows += rows.num_rows
        ordinals = rows["day"].to_numpy()
        if (ordinals[1:] < ordinals[:-1]).any():
            rows = rows.take(day_order(ordinals))
            ordinals = rows["day"].to_numpy()
        starts = np.flatnonzero(np.diff(ordinals, prepend=0)).tolist()
        days = [date.fromordinal(ordinal) for ordinal in ordinals[starts].tolist()]
        for day, start, end in zip(days, starts, [*starts[1:], len(ordinals)], strict=True):
            self._held[day].append(rows[start:end])
            self.sizes[day] += end - start
        return set(days)

    def rows(self, day: date, lines: Collection[str]) -> Iterator[pa.Table]:
        """The day's rows: at once, or for a large day, a few of `lines` at a time, in sorted order."""
        parts = min(math.ceil(self.sizes[day] / ROWS_IN_MEMORY), len(lines))
        for some in np.array_split(np.array(sorted(lines), object), parts):
            pieces = self._pieces(day, None if parts == 1 else set(some))
            yield pa.Table.from_batches(pieces, self._schema).combine_chunks()

    def _pieces(self, day: date, lines: set[str] | None) -> Iterator[pa.RecordBatch]:
        places = (place for place, line in self._saved[day] if lines is None or line is None or line in lines)
        saved = (pa.ipc.read_record_batch(self.load(place), self._schema) for place in places)
        for piece in chain(saved, self._held.get(day, ())):
            yield piece if lines is None else piece.filter(pc.is_in(piece["line"], pa.array(list(lines))))

    def _save_held(self) -> None:
        for day, pieces in self._held.items():
            by_line: Iterable[tuple[str | None, pa.RecordBatch]]
            if self.sizes[day] > ROWS_IN_MEMORY:
                by_line = (part for piece in pieces for part in _split_by_line(piece))
            else:
                by_line = [(None, pa.concat_batches(pieces))]
            # Pickling a slice would write the whole chunk behind it.
            self._saved[day] += [(self.save(piece.serialize()), line) for line, piece in by_line]
        self._held.clear()
        self._held_rows = 0


def _split_by_line(rows: pa.RecordBatch) -> Iterator[tuple[str, pa.RecordBatch]]:
    lines = coded(rows["line"])
    rows, sizes = rows.take(np.argsort(lines.codes.astype(np.uint16), kind="stable")), np.bincount(lines.codes)
    for line, end, size in zip(lines.values.to_pylist(), sizes.cumsum().tolist(), sizes.tolist(), strict=True):
        yield line, rows[end - size : end]
