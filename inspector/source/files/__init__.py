"""Exports as the source: CSV, TSV, workbooks and Parquet."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from datetime import datetime

import pyarrow as pa

from inspector.config import Config
from inspector.shifts import to_micros
from inspector.source.column_map import own_words, wanted_fields
from inspector.source.files.export import Export, find_exports
from inspector.source.files.merge import Merge
from inspector.source.files.survey import Extent, extents_of
from inspector.source.request import Chunks, ReadRequest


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
        return (
            rows
            for rows in export.read(wanted_fields(source), source.encoding, source.sheet, own_words(source))
            if rows.num_rows
        )

    def _changed(self, exports: Sequence[Export], since: datetime) -> Iterator[pa.RecordBatch]:
        """The rows of files that arrived since then, with times as instants: one file may not settle day and month."""
        extents = yield from extents_of(exports, self.config, keep_index=self.only is None)
        for export in exports:
            if export.arrived >= since.timestamp():
                reader = extents[export].time_reader(self.config)
                yield from map(reader.with_timestamps, self._rows(export))

    def _merged(self, extents: Mapping[Export, Extent], due: set[Export]) -> Iterator[pa.RecordBatch]:
        """The rows of the due files, less those that a newer one replaces. Other files are not even compared."""
        merge = Merge(self.config, {export: extents[export] for export in due}, self._rows, self.replaced_rows)
        for export, rows in merge.rows():
            extent = extents[export]
            # The files that settled the order of day and month may not be among tonight's.
            settled = len(due) < len(extents) and extent.day_first is not None and not extent.undated
            yield extent.time_reader(self.config).with_timestamps(rows) if settled and rows.num_rows else rows


def _is_due(extent: Extent, skipped: Sequence[tuple[int, int]]) -> bool:
    """Whether a file must be read: it reaches outside the skipped spans, or has undated rows, which always count."""
    first, last = extent.first, extent.last
    return extent.undated > 0 or not any(start <= first and last < end for start, end in skipped)
