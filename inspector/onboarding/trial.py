"""A trial run: the job's own path over a bounded part of the source, into a history in memory."""

from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from datetime import datetime
from itertools import accumulate

import pyarrow as pa

from inspector.analysis.snapshot import Snapshot
from inspector.config import Config
from inspector.config.model import RECENT
from inspector.history.database import open_history
from inspector.intake.ingest import ReadOptions, update_history
from inspector.shifts import calendar_of, from_micros, to_micros
from inspector.source import times
from inspector.source.census import Census
from inspector.source.column_map import wanted_fields
from inspector.source.files import Files
from inspector.source.files.export import find_exports
from inspector.source.plant_database import Database
from inspector.source.reader import Reader, open_rows
from inspector.source.request import Chunks, ReadRequest, Span
from inspector.source.rows import Cleaner

ROWS = 500_000
FILE_BYTES = 40_000_000


@dataclass(frozen=True)
class RawRows:
    """Rows as the source gave them, held in memory so that they can be read again."""

    chunks: list[pa.RecordBatch]
    # Which part of the source this is, in words; empty for all of it.
    part: str
    reader: Reader

    def read(self, request: ReadRequest) -> Chunks:
        yield from (chunk.select(list(request.fields)) for chunk in self.chunks)

    @property
    def rows(self) -> int:
        return sum(chunk.num_rows for chunk in self.chunks)


def read_raw_rows(config: Config, now: datetime, progress: Callable[[str], None]) -> RawRows:
    """All of a small source. Of a large one, the newest rows that can be had cheaply."""
    source, fields = config.source, wanted_fields(config.source)

    def first_rows(reader: Reader, skip: Sequence[Span] = ()) -> tuple[list[pa.RecordBatch], bool]:
        chunks, rows = [], 0
        with open_rows(reader, config, ReadRequest(fields, skip)) as stream:
            for chunk in stream:
                chunks.append(chunk)
                progress(f"Reading the source: {(rows := rows + chunk.num_rows):,} rows")
                if rows >= ROWS:
                    return chunks, False
        return chunks, True

    if source.files is not None:
        exports = find_exports(source.files, config.folder)
        exports.sort(key=lambda export: (export.modified, export.path), reverse=True)
        before = accumulate((export.size for export in exports), initial=0)
        newest = [export for export, size in zip(exports, before, strict=False) if size < FILE_BYTES]
        files = Files(config, newest)
        chunks, is_all = first_rows(files)
        part = "the first in the newest files" if not is_all else "" if newest == exports else "from the newest files"
        return RawRows(chunks, part, files)
    fields |= {"changed_at": source.columns.changed_at} if source.columns.changed_at else {}
    database = Database(config)
    chunks, is_all = first_rows(database)
    if is_all:
        return RawRows(chunks, "", database)
    # The first rows are most likely the oldest. Skipping from any earlier would only lengthen the query.
    recent_from = now - RECENT
    oldest = from_micros(int(_instants(chunks[0], config).min(initial=to_micros(now)))) - RECENT
    recent, _ = first_rows(database, [(oldest, recent_from)])
    if recent and (_instants(recent[-1], config) > to_micros(recent_from)).any():
        return RawRows(recent, "from the recent days", database)
    return RawRows(chunks, "the first that the database gave", database)


def _instants(rows: pa.RecordBatch, config: Config) -> times.Micros:
    """The rows' plausible instants. An open order of day and month is guessed: SQL cannot pick such days anyway."""
    instants = times.TimeReader(config.source_zone, config.source.time_format or "%d %m").read(rows["time"])
    return instants[times.is_plausible(instants)]


@dataclass(frozen=True)
class Trial:
    snapshot: Snapshot
    census: Census
    # Clean rows, before retests are folded.
    rows: pa.Table | None


@contextmanager
def trial_run(raw: RawRows, config: Config, now: datetime, progress: Callable[[str], None]) -> Iterator[Trial]:
    """The outcome of a first run over the rows. Raises what that run would raise."""
    in_memory = config.with_history_in_memory()
    with open_history(in_memory, create=True) as history:
        update_history(history, raw, in_memory, now, ReadOptions(warn=False), progress)
        cleaner = Cleaner(config, calendar_of(config), now)
        clean = list(cleaner.clean(raw.read(ReadRequest(wanted_fields(config.source)))))
        rows = pa.Table.from_batches(clean) if clean else None
        with history.reading() as connection:
            yield Trial(Snapshot(connection, config, now), cleaner.census, rows)
