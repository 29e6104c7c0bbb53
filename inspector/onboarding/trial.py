"""A trial run: the job's own path over a bounded part of the source, into a history in memory."""

import logging
import sqlite3
import tempfile
from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from contextlib import closing, contextmanager
from dataclasses import dataclass
from datetime import datetime
from itertools import accumulate

import numpy as np
import pyarrow as pa

from inspector.analysis.snapshot import Snapshot
from inspector.config import Config
from inspector.config.model import RECENT
from inspector.core.arrow_text import coded_or_blank
from inspector.core.finding import Finding
from inspector.core.urls import database_file
from inspector.history.database import history_url, open_history
from inspector.intake.ingest import Intake, ReadOptions, update_history
from inspector.rules.data import data_findings
from inspector.shifts import calendar_of, from_micros, to_micros
from inspector.source import times
from inspector.source.census import Census
from inspector.source.column_map import wanted_fields
from inspector.source.files import Files
from inspector.source.files.export import find_exports
from inspector.source.plant_database import Database, connect
from inspector.source.reader import Reader, open_rows
from inspector.source.request import Chunks, ReadRequest, Span
from inspector.source.rows import Cleaner

ROWS = 500_000
FILE_BYTES = 40_000_000
# A choice: a history of this size is copied in a second or two.
HISTORY_BYTES = 200_000_000


@dataclass(frozen=True)
class RawRows:
    """Rows as the source gave them, held in memory so that they can be read again."""

    chunks: list[pa.RecordBatch]
    # Which part of the source this is, in words; empty for all of it.
    part: str
    reader: Reader

    def read(self, request: ReadRequest) -> Chunks:
        yield from (chunk.select(list(request.fields)) for chunk in self.chunks)

    def counted(self, field: str) -> Counter[str]:
        """How often each value of a field occurs."""
        found: Counter[str] = Counter()
        for chunk in self.chunks:
            column = coded_or_blank(chunk, field)
            found.update(dict(zip(column.values.to_pylist(), np.bincount(column.codes).tolist(), strict=True)))
        return found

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
    intake: Intake
    census: Census
    # Clean rows, before retests are folded.
    rows: pa.Table | None


@contextmanager
def trial_run(raw: RawRows, config: Config, now: datetime, progress: Callable[[str], None]) -> Iterator[Trial]:
    """The outcome of a first run over the rows. Raises what that run would raise."""
    in_memory = config.with_history_in_memory()
    with open_history(in_memory, create=True) as history:
        intake = update_history(history, raw, in_memory, now, ReadOptions(warn=False), progress)
        cleaner = Cleaner(config, calendar_of(config), now)
        clean = list(cleaner.clean(raw.read(ReadRequest(wanted_fields(config.source)))))
        rows = pa.Table.from_batches(clean) if clean else None
        with history.reading() as connection:
            yield Trial(Snapshot(connection, config, now), intake, cleaner.census, rows)


def next_run(raw: RawRows, config: Config, now: datetime) -> tuple[Intake, list[Finding]] | None:
    """What a full run would read, and find wrong with the data, tried on a copy of the history.

    None where that is not cheap to know: for part of a source, and for a history that is large or on a server.
    """
    url = history_url(config)
    if raw.part or not (path := database_file(url)) or path.stat().st_size > HISTORY_BYTES:
        return None
    with tempfile.TemporaryDirectory(prefix="inspector-") as folder:
        with connect(url, key="history") as stored, closing(sqlite3.connect(f"{folder}/copy.db")) as copy:
            stored.connection.backup(copy)
        on_copy = config.model_copy(update={"history": f"sqlite:///{folder}/copy.db"})
        with open_history(on_copy) as history, _without_remarks():
            intake = update_history(history, raw, on_copy, now, ReadOptions(full=True, warn=False))
            with history.reading() as connection:
                return intake, data_findings(Snapshot(connection, config, now))


@contextmanager
def _without_remarks() -> Iterator[None]:
    """Silences the run's word of what it has done, since it has done none of it to the real history."""
    logging.disable(logging.INFO)
    try:
        yield
    finally:
        logging.disable(logging.NOTSET)
