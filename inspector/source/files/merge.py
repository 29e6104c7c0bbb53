"""Reads exports that may overlap, so that each inspection comes once, with its latest known truth."""

from collections.abc import Callable, Iterable, Iterator, Mapping
from dataclasses import dataclass, field
from itertools import combinations

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from inspector.config import Config
from inspector.core.arrays import Flags
from inspector.core.arrow_text import as_text
from inspector.core.errors import ConfigError, SourceUnavailable
from inspector.source.column_map import wanted_fields
from inspector.source.files.export import Export
from inspector.source.files.overlap import compare
from inspector.source.files.row_ids import Places, RowIds, row_ids, trait_names
from inspector.source.files.sameness import Sameness
from inspector.source.files.survey import Extent, newest_first, overlaps

# Files that wait to be compared are kept in memory up to this size in all. The others are read again.
HELD_BYTES = 32 << 20
_FINDING = ("truth", "truth_source", "defect_type")

Read = Callable[[Export], Iterator[pa.RecordBatch]]


@dataclass
class _Waiting:
    """An export that has yet to be compared with some that it overlaps."""

    export: Export
    # 0 for the newest.
    age: int
    ids: RowIds
    held: list[pa.RecordBatch] | None
    kept: Flags
    # For each other export, the rows that it holds too.
    shared: dict[Export, Flags] = field(default_factory=dict)
    # Cells of older exports that stand in for its own: that export's age, the places here in order, and the cells.
    taken: list[tuple[int, Places, pa.Table]] = field(default_factory=list)


@dataclass
class Merge:
    config: Config
    extents: Mapping[Export, Extent]
    read: Read
    # For each export, how many of its rows gave way to newer ones.
    replaced_rows: dict[Export, int]
    _different: set[frozenset[Export]] = field(default_factory=set)

    def rows(self) -> Iterator[tuple[Export, pa.RecordBatch]]:
        """The rows that count, each with its export. They go by time, so that few exports wait at once."""
        ages = {export: age for age, export in enumerate(newest_first(self.extents))}
        unread, waiting = overlaps(self.extents), dict[Export, _Waiting]()
        for export in sorted(self.extents, key=lambda export: (self.extents[export].first, ages[export])):
            if not unread[export]:
                yield from ((export, rows) for rows in self.read(export))
                continue
            room = HELD_BYTES - sum(file.export.size for file in waiting.values() if file.held)
            waiting[export] = self._opened(export, ages[export], export.size <= room)
            for other in [other for other in waiting if other in unread[export]]:
                self._compare(*sorted((waiting[export], waiting[other]), key=lambda file: -file.age))
                unread[export].remove(other)
                unread[other].remove(export)
                # Shows that the source is answering.
                yield export, pa.record_batch({name: pa.array([], pa.string()) for name in self._fields})
            for done in [waiting.pop(other) for other in list(waiting) if not unread[other]]:
                yield from ((done.export, rows) for rows in self._finished(done))

    @property
    def _fields(self) -> list[str]:
        return list(wanted_fields(self.config.source))

    def _opened(self, export: Export, age: int, hold: bool) -> _Waiting:
        extent, held = self.extents[export], list(self.read(export)) if hold else None
        ids = row_ids(held or self.read(export), self.config.source, extent.time_reader(self.config))
        if Export.at(export.path) != export:
            raise _being_written(export)
        return _Waiting(export, age, ids, held, np.ones(extent.rows, bool))

    def _compare(self, old: _Waiting, new: _Waiting) -> None:
        traits = trait_names(self._fields)
        found = compare(old.ids, new.ids, traits.index("batch") if "batch" in traits else None)
        if found.sameness is Sameness.UNKNOWN:
            raise _cannot_tell(
                old.export, new.export, "They cover the same time, and are neither alike nor unlike enough"
            )
        if found.sameness is Sameness.DIFFERENT:
            self._different.add(frozenset((old.export, new.export)))
            return
        old.kept[found.older] = old.kept[found.deleted] = False
        for file, other, places in ((old, new, found.older), (new, old, found.newer)):
            file.shared[other.export] = _flags(file, places)
        was_checked = _flags(old, old.ids.places[old.ids.checked])[found.older]
        erased = was_checked & ~_flags(new, new.ids.places[new.ids.checked])[found.newer]
        self._take(old, found.older[erased], new, found.newer[erased], [n for n in self._fields if n in _FINDING])
        if found.results:
            self._take(old, found.older, new, found.newer, [n for n in self._fields if n not in _FINDING])

    def _take(self, old: _Waiting, olds: Places, new: _Waiting, news: Places, names: list[str]) -> None:
        if not len(olds):
            return
        reader, parts = self.extents[old.export].time_reader(self.config), []
        for rows, span in self._again(old):
            rows = rows.filter(_flags(old, olds)[span])
            rows = reader.with_timestamps(rows) if "time" in names and rows.num_rows else rows
            parts.append(pa.record_batch({name: as_text(rows[name]) for name in names}))
        order = np.argsort(news)
        cells = pa.Table.from_batches(parts).take(np.searchsorted(np.sort(olds), olds[order]))
        new.taken.append((old.age, news[order], cells))

    def _finished(self, file: _Waiting) -> Iterator[pa.RecordBatch]:
        for one, other in combinations(file.shared, 2):
            if frozenset((one, other)) in self._different and (file.shared[one] & file.shared[other]).any():
                raise _cannot_tell(one, other, f"They differ, yet the same rows of {file.export.path.name} fit both")
        self.replaced_rows[file.export] = int((~file.kept).sum())
        for rows, span in self._again(file) if file.kept.any() else ():
            for _, places, cells in sorted(file.taken, key=lambda taken: -taken[0]):
                first, end = np.searchsorted(places, [span.start, span.stop])
                rows = _with_cells(rows, places[first:end] - span.start, cells[first:end])
            yield rows.filter(file.kept[span])

    def _again(self, file: _Waiting) -> Iterator[tuple[pa.RecordBatch, slice]]:
        """The export's rows once more, each chunk with its places."""
        chunks: Iterable[pa.RecordBatch] = file.held or self.read(file.export)
        start = 0
        for rows in chunks:
            if start + rows.num_rows > len(file.kept):
                raise _being_written(file.export)
            yield rows, slice(start, start + rows.num_rows)
            start += rows.num_rows
        if not file.held and Export.at(file.export.path) != file.export:
            raise _being_written(file.export)


def _flags(file: _Waiting, places: Places) -> Flags:
    flags = np.zeros(len(file.kept), bool)
    flags[places] = True
    return flags


def _with_cells(rows: pa.RecordBatch, places: Places, cells: pa.Table) -> pa.RecordBatch:
    mask = pa.array(np.isin(np.arange(rows.num_rows), places))
    for name in cells.column_names if len(places) else ():
        column = pc.replace_with_mask(as_text(rows[name]), mask, as_text(cells[name]))
        rows = rows.set_column(rows.schema.get_field_index(name), name, column)
    return rows


def _cannot_tell(one: Export, other: Export, cause: str) -> ConfigError:
    return ConfigError(
        f"Cannot tell whether {one.path} and {other.path} hold the same units. {cause}. "
        "If one is a copy or a correction of the other, move the outdated one away. If each has its own station, "
        "cavity or model, name the column that says which in `source.columns.station`, `source.breakdowns` or "
        "`source.shadow`. Nothing was changed."
    )


def _being_written(export: Export) -> SourceUnavailable:
    return SourceUnavailable(f"{export.path} changed while it was being read. Run again once the export has finished.")
