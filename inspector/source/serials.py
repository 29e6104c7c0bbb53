"""Tells serial numbers from the placeholders that a scanner writes when it has read none."""

from functools import cache

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from inspector.config import Source
from inspector.core.arrays import Flags
from inspector.core.arrow_text import as_text, trimmed

_USUAL = (
    *(
        gap.join(words)
        for words in (("no", "read"), ("no", "code"), ("no", "barcode"), ("no", "serial"), ("no", "id"))
        for gap in ("", " ", "_", "-")
    ),
    *(
        gap.join(words)
        for words in (("read", "error"), ("read", "fail"), ("bad", "read"), ("not", "read"))
        for gap in ("", " ", "_", "-")
    ),
    *("nr", "ng", "n/a", "na", "#n/a", "<na>", "\\n", "null", "nan", "none", "unknown", "unreadable", "error", "err"),
    *("미인식", "미판독", "판독불가", "없음"),
    *(mark * length for mark in "?*#-_.x" for length in range(1, 41)),
)


def serials_of(column: pa.Array | pa.ChunkedArray, source: Source) -> pa.Array:
    """The serials as trimmed text, with the empty text for every placeholder."""
    text = trimmed(as_text(column))
    is_placeholder = pc.is_in(pc.ascii_lower(text), _placeholders(source.values.unit.unknown))
    return pc.if_else(is_placeholder, "", text) if is_placeholder.true_count else text


def are_zeros(serials: pa.Array) -> Flags:
    """Zeros may be the first serial of a counter, but when they come again they are a placeholder. So is no text."""
    return np.asarray(pc.match_substring_regex(serials, "^0*$"))


@cache
def _placeholders(own: tuple[str, ...]) -> pa.Array:
    return pc.ascii_lower(trimmed(pa.array([*_USUAL, *own])))
