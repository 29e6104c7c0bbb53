"""Decides which rows of an older export a newer one replaces.

The newer wins for each line over the time it covers. It covers the stretches in which it has rows, not all that lies
between its first and last, so a stray date hides nothing. And it wins a stretch only if it repeats most of the older
rows there: another camera's file, or a file of late results, replaces just the rows that it repeats.
"""

from collections.abc import Iterable
from dataclasses import dataclass

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

from inspector.core.arrays import Flags
from inspector.core.arrow_text import as_text, coded_or_blank, trimmed
from inspector.source import times
from inspector.source.values import ScoreReader

Keys = NDArray[np.uint64]

# A stretch ends at a gap of an hour, or on a slow line at this many times its usual gap.
_GAP, _USUAL_GAPS = 3600 * times.SECOND, 20
_RESOLUTIONS = (60 * times.SECOND, times.SECOND, 1000, 1)


@dataclass(frozen=True)
class RowIds:
    """What tells apart the dated rows of one line in one export, in order of time."""

    places: NDArray[np.intp]
    instants: times.Micros
    # The serial, hashed; 0 for none.
    serials: Keys
    # Tells apart rows of one instant that have no serial.
    scores: NDArray[np.float32]

    def __getitem__(self, among: Flags | NDArray[np.intp] | slice) -> "RowIds":
        return RowIds(self.places[among], self.instants[among], self.serials[among], self.scores[among])

    def between(self, first: int, last: int) -> "RowIds":
        return self[np.searchsorted(self.instants, first) : np.searchsorted(self.instants, last, "right")]


def ids_by_line(chunks: Iterable[pa.RecordBatch], reader: times.TimeReader) -> dict[str, RowIds]:
    """What tells the rows apart, for each line. `reader` must know the order of day and month already."""
    parts: dict[str, list[RowIds]] = {}
    start, scores = 0, ScoreReader(".")
    for rows in chunks:
        count, lines = rows.num_rows, coded_or_blank(rows, "line")
        instants = reader.read(rows["time"])
        ids = RowIds(
            np.arange(start, start + count),
            instants,
            _hashed(rows["unit"]) if "unit" in rows.schema.names else np.zeros(count, np.uint64),
            _rough(scores, rows["score"]) if "score" in rows.schema.names else np.zeros(count, np.float32),
        )
        for code, line in enumerate(lines.values.to_pylist()):
            parts.setdefault(line, []).append(ids[(lines.codes == code) & times.is_plausible(instants)])
        start += count
    whole = {
        line: RowIds(*map(np.concatenate, zip(*(vars(part).values() for part in own), strict=True)))
        for line, own in parts.items()
    }
    return {line: ids[np.argsort(ids.instants, kind="stable")] for line, ids in whole.items()}


def replaced(older: RowIds, newer: RowIds) -> NDArray[np.intp]:
    """The places of the older rows that give way."""
    if not (len(older.places) and len(newer.places)):
        return older.places[:0]
    # A file that has been through a spreadsheet may have lost its seconds.
    step = next(step for step in _RESOLUTIONS if not ((older.instants % step).any() and (newer.instants % step).any()))
    gaps = np.diff(newer.instants)
    ends = np.flatnonzero(gaps > max(_GAP, _USUAL_GAPS * np.median(gaps) if len(gaps) else 0))
    gone = [older.places[:0]]
    for start, end in zip([0, *ends + 1], [*ends + 1, len(newer.instants)], strict=True):
        first, last = newer.instants[[start, end - 1]] // step
        old = older.between(first * step, (last + 1) * step - 1)
        if len(old.places):
            ticks = old.instants // step
            new = newer[start:end].between(ticks[0] * step - _GAP, ticks[-1] * step + _GAP)
            # Two exports may each hold a part of the second at which one ends and the next begins.
            inside = (ticks > first) & (ticks < last)
            gives_way = _among(_row_keys(old, step), _row_keys(new, step))
            if not gives_way[inside].all() and _is_exported_again(old[inside], newer[start:end], step):
                gives_way |= inside
            gone.append(old.places[gives_way])
    return np.concatenate(gone)


def _is_exported_again(old: RowIds, new: RowIds, step: int) -> bool:
    """Whether `new` repeats half of `old` or more: by serial if there is one, since times may have been corrected."""
    old_keys, new_keys = (
        np.where(m.serials > 0, m.serials, (m.instants // step).astype(np.uint64)) for m in (old, new)
    )
    return bool(_among(old_keys, new_keys).mean() >= 0.5)


def _row_keys(ids: RowIds, step: int) -> Keys:
    own = np.where(ids.serials > 0, ids.serials, ids.scores.view(np.uint32))
    return np.asarray(pd.util.hash_array(ids.instants // step) + own)


def _among(keys: Keys, others: Keys) -> Flags:
    """Which keys are among `others`, each of which can match one key only."""
    order, others = np.argsort(keys, kind="stable"), np.sort(others)
    ranked, found = keys[order], np.empty(len(keys), bool)
    repeats = np.arange(len(keys)) - np.searchsorted(ranked, ranked)
    found[order] = repeats < np.searchsorted(others, ranked, "right") - np.searchsorted(others, ranked)
    return found


def _hashed(serials: pa.Array) -> Keys:
    # A spreadsheet drops leading zeros.
    text = pc.utf8_ltrim(trimmed(as_text(serials)), "0")
    hashed = pd.util.hash_array(text.to_numpy(zero_copy_only=False), categorize=False)
    return np.where(np.asarray(pc.equal(text, "")), np.uint64(0), hashed)


def _rough(reader: ScoreReader, scores: pa.Array) -> NDArray[np.float32]:
    """The scores, rounded to the digits that outlast any way of saving."""
    values = reader.read(pc.replace_substring(as_text(scores), ",", "."))[0]
    return np.asarray(np.nan_to_num(values).clip(-1e30, 1e30).round(4) + 0.0, np.float32)
