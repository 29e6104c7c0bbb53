"""What every format of export comes down to: a header, and rows below it."""

import re
from collections.abc import Callable, Collection, Iterable, Iterator, Sequence
from dataclasses import dataclass
from itertools import islice

import pyarrow as pa

from inspector.source.column_map import plain_name
from inspector.source.transport import CHUNK_ROWS

# How far down a header may stand, below titles and notes.
HEAD_ROWS = 100
_NAME = re.compile(r"\W*[^\W\d]")
# A cell that only a row of data has: a date, a time of day, a long number or a fraction.
_DATUM = re.compile(r"\s*(\d{1,4}[-/.] ?\w{1,3}[-/.] ?\d{2}|\d\d?:\d\d|\d{8}|-?\d+[.,]\d+\s*$)")

# Mends a row that is not as wide as its header, or raises.
Misfit = Callable[[list[str], int], list[str]]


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
    # The encodings that fit equally well, if there are several. It is read in the first.
    encodings: Sequence[str] = ()


def header_fit(row: Sequence[str], wanted: Collection[str]) -> tuple[int, int]:
    """How much a row looks like the header: the wanted names in it, and then the names of any kind."""
    names = {plain_name(cell) for cell in row if _NAME.match(cell)}
    return len(set(map(plain_name, wanted)) & set(map(plain_name, row))), len(names)


def refuse_without_header(header: Sequence[str], wanted: Collection[str]) -> None:
    """Raises if the row that is most like a header is a row of data."""
    if _has_a_time(header) and not header_fit(header, wanted)[0]:
        raise Unreadable(
            f"it has no header: the row most like one is {', '.join(header)[:120]!r}. "
            "Add a first row that names the columns."
        )


def _has_a_time(row: Sequence[str]) -> bool:
    return any(re.search(r"\d:\d\d|^\s*\d{10}", cell) and _DATUM.match(cell) for cell in row)


def is_header(row: Sequence[str], header: Sequence[str]) -> bool:
    """Whether a row further down is a header too: it has two of the first one's names, and no data."""
    return len(_names(row) & _names(header)) > 1 and not any(map(_DATUM.match, row))


def batches(
    rows: Iterable[list[str]],
    header: list[str],
    places: Sequence[int],
    wanted: Collection[str],
    misfit: Misfit | None = None,
) -> Iterator[pa.RecordBatch]:
    """The columns at `places` in the header. Under a later header they are found again by name."""
    spellings = {
        spell(name) for name in header if name.strip() for spell in (str, str.strip, str.lower, str.upper, str.title)
    }

    def picked() -> Iterator[list[str]]:
        current, own = header, list(places)
        for row in rows:
            if not spellings.isdisjoint(row) and is_header(row, header):
                current, own = row, [_place_in(row, header[place], wanted) for place in places]
                continue
            if misfit and len(row) != len(current):
                row = misfit(row, len(current))
            yield [row[place] if 0 <= place < len(row) else "" for place in own]

    cells = picked()
    while part := list(islice(cells, CHUNK_ROWS)):
        yield pa.record_batch(
            [pa.array(column, pa.string()) for column in zip(*part, strict=True)], list(map(str, places))
        )


def text_bytes(column: pa.Array) -> bytes:
    """The bytes behind a column of text, in which a search is far quicker than one cell by cell."""
    return bytes(column.buffers()[2] or b"")


def _names(row: Sequence[str]) -> set[str]:
    return {plain_name(cell).strip('"') for cell in row} - {""}


def _place_in(header: Sequence[str], name: str, wanted: Collection[str]) -> int:
    """Where a later header has the column, or -1 if it has none and none is needed."""
    found = [place for place, cell in enumerate(header) if _names([cell]) == _names([name])]
    if len(found) != 1 and _names([name]) <= _names(list(wanted)):
        raise Unreadable(
            f"its header changes further down, to {', '.join(header)[:120]!r}, which has {len(found) or 'no'} columns "
            f"named '{name}'. Give the column the same name in each header."
        )
    return found[0] if found else -1
