"""Drops the rows that are only there for a reader's eye: blanks, rules, repeated headers, units, types and totals."""

from collections.abc import Iterable, Iterator, Sequence

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from inspector.core.arrays import Flags
from inspector.core.arrow_text import trimmed

# Judgements: how many rows of notes may stand under the header, and at the end.
_SUBHEADER_ROWS, _FOOTER_ROWS = 5, 10
_TOTAL = r"(?i)total|sum|count|average|합계|총계|소계|평균"
_DATED = r"\d{5}|\d\D{1,9}\d+\D{1,3}\d"
_TYPE = (
    r"(?i)^<?((n?var)?char|text|str(ing)?|(big|small|tiny)?int(eger)?|float|double|real|decimal|num(eric|ber)"
    r"|bool(ean)?|date(time)?|time(stamp)?|object)[\d(), ]*>?$"
)
# Quotes that Arrow left, the end-of-file mark of DOS, and what rules are drawn with.
_NO_CONTENT = '"\x1a-=_+ '


def without_decoration(chunks: Iterable[pa.RecordBatch], header: Sequence[str]) -> Iterator[pa.RecordBatch]:
    held, is_first = None, True
    for rows in chunks:
        rows = _without_blanks_and_headers(rows, header)
        if held is not None and min(rows.num_rows, held.num_rows) < _FOOTER_ROWS:
            held = pa.concat_batches([held, rows])
            continue
        if held is not None:
            yield _without_subheader(held) if is_first else held
            is_first = False
        held = rows
    if held is not None:
        yield _without_footer(_without_subheader(held) if is_first else held)


def _without_blanks_and_headers(rows: pa.RecordBatch, header: Sequence[str]) -> pa.RecordBatch:
    suspects = np.arange(rows.num_rows)
    for column, name in zip(rows.columns, header, strict=True):
        cells = pc.utf8_trim(trimmed(column if len(suspects) == len(column) else column.take(suspects)), _NO_CONTENT)
        suspects = suspects[
            np.asarray(
                pc.is_in(cells, pa.array(["", *pc.utf8_trim(trimmed(pa.array([name])), _NO_CONTENT).to_pylist()]))
            )
        ]
    return rows.take(np.delete(np.arange(rows.num_rows), suspects)) if len(suspects) else rows


def _without_footer(rows: pa.RecordBatch) -> pa.RecordBatch:
    """Drops totals and notes at the end: rows with no date and no word for verdict or truth, or with one cell only."""
    tail = rows[max(rows.num_rows - _FOOTER_ROWS, 0) :]
    filled = sum(np.asarray(pc.not_equal(trimmed(column), "")).astype(int) for column in tail.columns)
    is_note = np.asarray(filled) <= 1
    if "time" in rows.schema.names:
        dated = _fits(tail["time"], _DATED)
        # A total holds counts where a unit holds words.
        outcomes = [tail[name] for name in ("verdict", "truth") if name in rows.schema.names]
        worded = [np.asarray(pc.match_substring_regex(column, r"\pL|^\s*-?[01]\s*$")) for column in outcomes]
        is_total = np.asarray(pc.match_substring_regex(tail["time"], _TOTAL))
        is_note |= ~dated & (is_total | ~np.any(worded, axis=0))
    return rows[: rows.num_rows - int(np.cumprod(is_note[::-1]).sum())] if rows.num_columns > 1 else rows


def _without_subheader(rows: pa.RecordBatch) -> pa.RecordBatch:
    """Drops units, types or a second language under the header: rows with no date, whose words no unit has."""
    head = rows[:_SUBHEADER_ROWS]
    is_note = np.all([_fits(trimmed(column), _TYPE + "|^$") for column in head.columns], axis=0)
    if "time" in rows.schema.names and _fits(rows["time"][: _SUBHEADER_ROWS + 1], _DATED).any():
        undated = ~_fits(head["time"], _DATED)
        below = rows[int(np.cumprod(undated).sum()) :]
        is_unit = np.zeros(head.num_rows, bool)
        for name in {"verdict", "truth", "score"} & set(rows.schema.names) if undated[0] else ():
            cells = trimmed(head[name])
            known = (
                _fits(cells, r"^[-+]?[\d.,]+$")
                if name == "score"
                else np.asarray(pc.is_in(cells, trimmed(below[name])))
            )
            is_unit |= known & _fits(cells, r"[\pL\d]")
        is_note = undated & ~is_unit
    return rows[int(np.cumprod(is_note).sum()) :]


def _fits(cells: pa.Array, pattern: str) -> Flags:
    return np.asarray(pc.match_substring_regex(cells, pattern))
