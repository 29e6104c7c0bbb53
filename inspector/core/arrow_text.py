"""Columns of text, and the codes that stand for them."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import TypeVar
from uuid import UUID

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

from inspector.core.arrays import Ints

# Fixed-width fields come padded with spaces or, from controllers, with NULs.
_PADDING = " \t\r\n\0\u00a0\u3000\ufeff"
S = TypeVar("S", bound=np.generic)


@dataclass(frozen=True)
class Coded:
    """A column as its distinct values, trimmed and sorted, and each row's place among them."""

    codes: NDArray[np.int32]
    values: pa.Array

    def map(self, function: Callable[[str], int], dtype: type[S]) -> NDArray[S]:
        """The function's result for each row. It is called once for each distinct value."""
        return np.array([function(value) for value in self.values.to_pylist()], dtype).take(self.codes)


def as_text(column: pa.Array | pa.ChunkedArray) -> pa.Array:
    """Any column as text, with NULL as the empty text."""
    if isinstance(column, pa.ChunkedArray):
        column = column.chunk(0) if column.num_chunks == 1 else column.combine_chunks()
    if column.type in (pa.uuid(), pa.binary(16)):
        column = pa.array(
            [cell and str(UUID(bytes=cell)) for cell in column.cast(pa.binary(16)).to_pylist()], pa.string()
        )
    text = column.cast(pa.string())
    return text.fill_null("") if text.null_count else text


def trimmed(text: pa.Array) -> pa.Array:
    return pc.utf8_trim(text, _PADDING)


def coded(column: pa.Array | pa.ChunkedArray) -> Coded:
    """The column as distinct values and codes, so that work on its text is done once a value, not once a row."""
    encoded = as_text(column).dictionary_encode()
    spellings = pc.replace_substring(trimmed(encoded.dictionary), "\0", "")
    values = spellings.unique().sort()
    return Coded(pc.index_in(spellings, values).to_numpy().take(encoded.indices.to_numpy()), values)


def coded_or_blank(rows: pa.RecordBatch | pa.Table, name: str) -> Coded:
    """An optional column, coded. If the plant has none, every row holds the empty text."""
    return coded(rows[name] if name in rows.schema.names else pa.repeat("", rows.num_rows))


def combined(columns: Sequence[NDArray[np.integer] | pa.Array | pa.ChunkedArray]) -> NDArray[np.intp]:
    """Numbers each distinct combination of values from 0, in sorted order. Text is coded first."""
    codes = [column if isinstance(column, np.ndarray) else coded(column).codes for column in columns]
    key, span = np.zeros(len(codes[0]), np.int64), 1
    for column in codes:
        width = int(column.max(initial=0)) + 1
        if span * width > 2**62:
            key, span = _renumbered(key, span), len(key)
        if width > 1:
            key *= width
            key += column
            span *= width
    return _renumbered(key, span)


def _renumbered(key: Ints, span: int) -> NDArray[np.intp]:
    if span > 4 * len(key):
        return np.asarray(pd.factorize(key, sort=True)[0])
    present = np.zeros(span, bool)
    present[key] = True
    return np.asarray((np.cumsum(present) - 1).take(key))
