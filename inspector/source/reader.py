"""Picks the reader for a config, and runs it beside the rest of the work."""

import queue
import threading
from collections.abc import Generator, Mapping, Sequence
from concurrent.futures import wait
from datetime import datetime, timedelta
from typing import Protocol

import pyarrow as pa

from inspector.config import Config
from inspector.core.background import in_background
from inspector.core.errors import SourceUnavailable
from inspector.source.plant_database import Database
from inspector.source.sql import Span

_CHUNKS_AHEAD = 4

Chunks = Generator[pa.RecordBatch, None, None]


class Reader(Protocol):
    def read(
        self, fields: Mapping[str, str], skip: Sequence[Span] = (), changed_since: datetime | None = None
    ) -> Chunks:
        """The source's rows, with the columns in `fields` under our names.

        Rows within `skip` are not needed, and a reader leaves them out if it can. With `changed_since`, it gives at
        least the rows changed since then, or none if it cannot tell.
        """


def reader_for(config: Config) -> Reader:
    if config.source.files is None:
        return Database(config)
    from inspector.source.files import Files

    return Files(config)


def read_ahead(chunks: Chunks, timeout: timedelta) -> Chunks:
    """Reads on a thread of its own, so that the database and we work at once, and so that we can give up on it."""
    handed: queue.Queue[pa.RecordBatch | None] = queue.Queue(_CHUNKS_AHEAD)
    abandoned = threading.Event()

    def produce() -> None:
        try:
            for chunk in chunks:
                handed.put(chunk)
                if abandoned.is_set():
                    # Connections must be closed on the thread that opened them.
                    chunks.close()
        finally:
            handed.put(None)

    producer = in_background(produce)
    try:
        while (chunk := handed.get(timeout=timeout.total_seconds())) is not None:
            if chunk.num_rows:
                yield chunk
        producer.result()
    except queue.Empty:
        raise SourceUnavailable(
            f"The source gave no answer for {timeout.total_seconds():g} seconds, so the query was given up. "
            "Look for a lock or a missing index, or raise `source.timeout`."
        ) from None
    finally:
        abandoned.set()
        while not handed.empty():
            handed.get()
        wait([producer], timeout=1)
