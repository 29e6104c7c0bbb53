"""Exports as the source: CSV, TSV, workbooks and Parquet."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from datetime import datetime

import numpy as np
import pyarrow as pa

from inspector.config import Config
from inspector.core.errors import SourceUnavailable
from inspector.shifts import to_micros
from inspector.source.column_map import wanted_fields
from inspector.source.files.export import Export, find_exports
from inspector.source.files.overlap import RowIds, ids_by_line, replaced
from inspector.source.files.survey import Extent, extents_of, newest_first, overlaps
from inspector.source.request import Chunks, ReadRequest
from inspector.source.times import TimeReader

# A larger file that overlaps another is read twice, to keep memory flat.
HELD_BYTES = 32 << 20


@dataclass(frozen=True)
class Files:
    config: Config
    # Reads these in place of all that match, and keeps no index.
    only: Sequence[Export] | None = None
    # For each export, how many of its rows gave way to newer ones in the last reading.
    replaced_rows: dict[Export, int] = field(default_factory=dict)

    def read(self, request: ReadRequest) -> Chunks:
        exports = self.only or find_exports(self.config.source.files or "", self.config.folder)
        if len(exports) == 1:
            # A lone file is written anew every night, so its date points to no day in particular.
            chunks = iter(()) if request.changed_since else self._rows(exports[0])
        elif request.changed_since:
            chunks = self._changed(exports, request.changed_since)
        else:
            extents = yield from extents_of(exports, self.config, keep_index=self.only is None)
            spans = [(to_micros(start), to_micros(end)) for start, end in request.skip]
            chunks = self._merged(extents, {export for export, extent in extents.items() if _is_due(extent, spans)})
        for rows in chunks:
            yield rows.select(list(request.fields))

    def _rows(self, export: Export) -> Iterator[pa.RecordBatch]:
        source = self.config.source
        return (rows for rows in export.read(wanted_fields(source), source.encoding, source.sheet) if rows.num_rows)

    def _changed(self, exports: Sequence[Export], since: datetime) -> Iterator[pa.RecordBatch]:
        """The rows of files that arrived since then, with times as instants: one file may not settle day and month."""
        extents = yield from extents_of(exports, self.config, keep_index=self.only is None)
        for export in exports:
            if export.arrived >= since.timestamp():
                reader = self._time_reader(extents[export])
                yield from map(reader.with_timestamps, self._rows(export))

    def _merged(self, extents: Mapping[Export, Extent], due: set[Export]) -> Iterator[pa.RecordBatch]:
        """The rows of the due files, less those that a newer one replaces. Other files are not even compared."""
        order = [export for export in newest_first(extents) if export in due]
        unread = overlaps({export: extents[export] for export in order})
        newer: dict[Export, dict[str, RowIds]] = {}
        for export in order:
            # The files that settled the order of day and month may not be among tonight's.
            settled = len(due) < len(extents) and extents[export].day_first is not None and not extents[export].undated
            handed = self._time_reader(extents[export]).with_timestamps if settled else lambda rows: rows
            if not unread[export]:
                yield from map(handed, self._rows(export))
                continue
            held = list(self._rows(export)) if export.size <= HELD_BYTES else None
            ids = ids_by_line(held or self._rows(export), self._time_reader(extents[export]))
            kept = np.ones(extents[export].rows, bool)
            if Export.at(export.path) != export:
                raise _being_written(export)
            for other in [other for other in newer if other in unread[export]]:
                for line in ids.keys() & newer[other].keys():
                    kept[replaced(ids[line], newer[other][line])] = False
                unread[export].remove(other)
                unread[other].remove(export)
                if not unread[other]:
                    del newer[other]
            if unread[export]:
                newer[export] = ids
            self.replaced_rows[export] = int((~kept).sum())
            if kept.any():
                yield from map(handed, _filtered(export, held or self._rows(export), kept))

    def _time_reader(self, extent: Extent) -> TimeReader:
        return TimeReader(self.config.source_zone, self.config.source.time_format, extent.day_first)


def _is_due(extent: Extent, skipped: Sequence[tuple[int, int]]) -> bool:
    """Whether a file must be read: it reaches outside the skipped spans, or has undated rows, which always count."""
    first, last = extent.first, extent.last
    return extent.undated > 0 or not any(start <= first and last < end for start, end in skipped)


def _filtered(export: Export, chunks: Iterable[pa.RecordBatch], kept: np.ndarray) -> Iterator[pa.RecordBatch]:
    for rows in chunks:
        if rows.num_rows > len(kept):
            raise _being_written(export)
        yield rows.filter(kept[: rows.num_rows])
        kept = kept[rows.num_rows :]


def _being_written(export: Export) -> SourceUnavailable:
    return SourceUnavailable(f"{export.path} changed while it was being read. Run again once the export has finished.")
