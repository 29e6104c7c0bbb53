"""What a reader is asked for, and what it gives."""

from collections.abc import Generator, Mapping, Sequence
from dataclasses import dataclass
from datetime import datetime

import pyarrow as pa

Span = tuple[datetime, datetime]
Chunks = Generator[pa.RecordBatch, None, None]


@dataclass(frozen=True)
class ReadRequest:
    # Our name for each column to read, and the plant's.
    fields: Mapping[str, str]
    # Rows within these are not needed. A reader leaves them out if it can.
    skip: Sequence[Span] = ()
    # If set, a reader gives at least the rows changed since then, or none if it cannot tell.
    changed_since: datetime | None = None
