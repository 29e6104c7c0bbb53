"""What every format of export comes down to: a header, and rows below it."""

import re
from collections.abc import Callable, Collection, Iterator, Sequence
from dataclasses import dataclass

import pyarrow as pa

from inspector.source.column_map import plain_name

# How far down a header may stand, below titles and notes.
HEAD_ROWS = 100
_NAME = re.compile(r"\W*[^\W\d]")


class Unreadable(Exception):
    """A file cannot be read. The message gives the cause and the fix, and the caller adds the file's name."""


@dataclass(frozen=True)
class Sheet:
    header: list[str]
    # Streams the columns at the given places in the header.
    rows: Callable[[Sequence[int]], Iterator[pa.RecordBatch]]
    # How it was read, in words.
    form: str
    # Made for people, so it may hold blank rows, repeated headers and totals.
    for_people: bool = True


def header_fit(row: Sequence[str], wanted: Collection[str]) -> tuple[int, int]:
    """How much a row looks like the header: the wanted names in it, and then the names of any kind."""
    names = {plain_name(cell) for cell in row if _NAME.match(cell)}
    return len(set(map(plain_name, wanted)) & set(map(plain_name, row))), len(names)
