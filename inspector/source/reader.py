"""Picks the reader for a config, and runs it beside the rest of the work."""

import queue
import threading
from concurrent.futures import wait
from contextlib import closing
from datetime import timedelta
from typing import Protocol

import pyarrow as pa

from inspector.config import Config
from inspector.core.background import in_background, interrupt
from inspector.core.errors import SourceUnavailable
from inspector.source.plant_database import Database
from inspector.source.request import Chunks, ReadRequest

_CHUNKS_AHEAD = 4


class Reader(Protocol):
    def read(self, request: ReadRequest) -> Chunks:
        """The source's rows, with the requested columns under our names."""


def reader_for(config: Config) -> Reader:
    if config.source.files is None:
        return Database(config)
    from inspector.source.files import Files

    return Files(config)


def open_rows(reader: Reader, config: Config, request: ReadRequest) -> closing[Chunks]:
    """The requested rows, read ahead under the source's timeout until the block ends."""
    return closing(read_ahead(reader.read(request), config.source.timeout))


def read_ahead(chunks: Chunks, timeout: timedelta) -> Chunks:
    """Reads on a thread of its own, so that the database and we work at once, and so that we can give up on it."""
    handed: queue.Queue[pa.RecordBatch | None] = queue.Queue(_CHUNKS_AHEAD)
    abandoned, reading = threading.Event(), list[threading.Thread]()

    def produce() -> None:
        reading.append(threading.current_thread())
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
        for thread in reading:
            interrupt(thread)
        while not handed.empty():
            handed.get()
        wait([producer], timeout=1)
