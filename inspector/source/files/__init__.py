"""Exports as the source: CSV, TSV, workbooks and Parquet."""

from collections.abc import Generator, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from datetime import datetime

import numpy as np
import pyarrow as pa

from inspector.config import Config
from inspector.core.errors import SourceUnavailable
from inspector.shifts import to_micros
from inspector.source.column_map import wanted_fields
from inspector.source.files.export import Export, find_exports
from inspector.source.files.overlap import Marks, marks_by_line, replaced
from inspector.source.files.survey import Cover, covers_of, newest_first, overlaps
from inspector.source.sql import Span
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

    def read(
        self, fields: Mapping[str, str], skip: Sequence[Span] = (), changed_since: datetime | None = None
    ) -> Generator[pa.RecordBatch, None, None]:
        exports = self.only or find_exports(self.config.source.files or "", self.config.folder)
        if len(exports) == 1:
            # A lone file is written anew every night, so its date points to no day in particular.
            chunks = iter(()) if changed_since else self._rows(exports[0])
        elif changed_since:
            chunks = self._changed(exports, changed_since)
        else:
            covers = yield from covers_of(exports, self.config, keep_index=self.only is None)
            spans = [(to_micros(start), to_micros(end)) for start, end in skip]
            chunks = self._merged(covers, {export for export, cover in covers.items() if _is_due(cover, spans)})
        for rows in chunks:
            yield rows.select(list(fields))

    def _rows(self, export: Export) -> Iterator[pa.RecordBatch]:
        source = self.config.source
        return (rows for rows in export.read(wanted_fields(source), source.encoding, source.sheet) if rows.num_rows)

    def _changed(self, exports: Sequence[Export], since: datetime) -> Iterator[pa.RecordBatch]:
        """Times are given as instants: one night's file alone may not settle the order of day and month."""
        covers = yield from covers_of(exports, self.config, keep_index=self.only is None)
        for export in exports:
            if export.arrived >= since.timestamp():
                reader = self._time_reader(covers[export])
                yield from map(reader.with_timestamps, self._rows(export))

    def _merged(self, covers: Mapping[Export, Cover], due: set[Export]) -> Iterator[pa.RecordBatch]:
        """A file that is not due is not compared either: the rows that it would replace are not wanted tonight."""
        order = [export for export in newest_first(covers) if export in due]
        unread = overlaps({export: covers[export] for export in order})
        newer: dict[Export, dict[str, Marks]] = {}
        for export in order:
            # The files that settled the order of day and month may not be among tonight's.
            settled = len(due) < len(covers) and covers[export].day_first is not None and not covers[export].undated
            handed = self._time_reader(covers[export]).with_timestamps if settled else lambda rows: rows
            if not unread[export]:
                yield from map(handed, self._rows(export))
                continue
            held = list(self._rows(export)) if export.size <= HELD_BYTES else None
            marks = marks_by_line(held or self._rows(export), self._time_reader(covers[export]))
            kept = np.ones(covers[export].rows, bool)
            if Export.at(export.path) != export:
                raise _being_written(export)
            for other in [other for other in newer if other in unread[export]]:
                for line in marks.keys() & newer[other].keys():
                    kept[replaced(marks[line], newer[other][line])] = False
                unread[export].remove(other)
                unread[other].remove(export)
                if not unread[other]:
                    del newer[other]
            if unread[export]:
                newer[export] = marks
            self.replaced_rows[export] = int((~kept).sum())
            if kept.any():
                yield from map(handed, _filtered(export, held or self._rows(export), kept))

    def _time_reader(self, cover: Cover) -> TimeReader:
        return TimeReader(self.config.source_zone, self.config.source.time_format, cover.day_first)


def _is_due(cover: Cover, skipped: Sequence[tuple[int, int]]) -> bool:
    """Rows with no usable time belong to no day, and are accounted for in every run."""
    first, last = cover.first, cover.last
    return cover.undated > 0 or not any(start <= first and last < end for start, end in skipped)


def _filtered(export: Export, chunks: Iterable[pa.RecordBatch], kept: np.ndarray) -> Iterator[pa.RecordBatch]:
    for rows in chunks:
        if rows.num_rows > len(kept):
            raise _being_written(export)
        yield rows.filter(kept[: rows.num_rows])
        kept = kept[rows.num_rows :]


def _being_written(export: Export) -> SourceUnavailable:
    return SourceUnavailable(f"{export.path} changed while it was being read. Run again once the export has finished.")
