"""The rows of an export as a few numbers each, by which they can be paired with those of another."""

from collections.abc import Iterable
from dataclasses import dataclass

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

from inspector.config import Source
from inspector.config.setting_types import one_of
from inspector.core.arrays import Flags
from inspector.core.arrow_text import as_text, coded, coded_or_blank
from inspector.core.codes import BREAKDOWN, UNVERIFIED
from inspector.source import times
from inspector.source.column_map import EXCLUDE, SHADOW
from inspector.source.serials import serials_of
from inspector.source.values import ScoreReader, vocabulary

Keys = NDArray[np.uint64]
Places = NDArray[np.intp]
# 2**64 over the golden ratio, the usual multiplier for spreading keys.
_SPREAD = np.uint64(0x9E3779B97F4A7C15)


@dataclass(frozen=True)
class RowIds:
    """The dated rows of one export."""

    places: Places
    instants: times.Micros
    # The line, the station and whether it is a shadow row, hashed. Rows of different posts are never the same.
    posts: Keys
    # Hashed; 0 for none.
    serials: Keys
    scores: NDArray[np.float32]
    verdicts: NDArray[np.int8]
    truths: NDArray[np.int8]
    # The batch, product, model, breakdowns and `exclude` columns, hashed; 0 for an empty cell.
    traits: NDArray[np.uint32]

    def __len__(self) -> int:
        return len(self.places)

    def __getitem__(self, among: Flags | Places) -> "RowIds":
        return RowIds(*(column[among] for column in vars(self).values()))

    @property
    def checked(self) -> Flags:
        return np.asarray(self.truths != UNVERIFIED)


def trait_names(fields: Iterable[str]) -> list[str]:
    """The fields in `RowIds.traits`, in order."""
    return sorted(
        name for name in fields if name in ("batch", "product", "model") or name.startswith((BREAKDOWN, EXCLUDE))
    )


def row_ids(chunks: Iterable[pa.RecordBatch], source: Source, reader: times.TimeReader) -> RowIds:
    """The ids of an export's rows, of which there must be some. `reader` must know the order of day and month."""
    parts, start = [], 0
    for rows in chunks:
        count, names, instants = rows.num_rows, rows.schema.names, reader.read(rows["time"])
        shadows = [coded(rows[SHADOW + name]).map(one_of(listed), np.bool_) for name, listed in source.shadow_lists]
        traits = [_hashed_by_value(rows, name) for name in trait_names(names)]
        ids = RowIds(
            np.arange(start, start + count),
            instants,
            key(_hashed_by_value(rows, "line", ""), _hashed_by_value(rows, "station", ""), *shadows),
            _serials(rows["unit"], source) if "unit" in names else np.zeros(count, np.uint64),
            _scores(rows["score"]) if "score" in names else np.full(count, np.nan, np.float32),
            coded_or_blank(rows, "verdict").map(vocabulary(source.values.verdict).meaning, np.int8),
            coded_or_blank(rows, "truth").map(vocabulary(source.values.truth).meaning, np.int8),
            np.array(traits, np.uint32).reshape(len(traits), count).T,
        )
        parts.append(ids[times.is_plausible(instants)])
        start += count
    return RowIds(*map(np.concatenate, zip(*(vars(part).values() for part in parts), strict=True)))


def key(*columns: NDArray[np.integer | np.bool_]) -> Keys:
    """One hash for each row of these columns."""
    mixed = np.zeros(len(columns[0]), np.uint64)
    for column in columns:
        mixed = (mixed ^ column.astype(np.uint64)) * _SPREAD
        mixed ^= mixed >> np.uint64(32)
    return mixed


def pair(keys: Keys, others: Keys) -> tuple[Places, Places]:
    """The places of equal keys in each. A key pairs with one other only, the earliest first."""
    # Numbered as they first appear, the keys of two exports in order of time are almost sorted already.
    codes, distinct = pd.factorize(np.concatenate([keys, others]))
    own, other = codes[: len(keys)], codes[len(keys) :]
    counts, other_counts = (np.bincount(side, minlength=len(distinct)) for side in (own, other))
    order, other_order = np.argsort(own, kind="stable"), np.argsort(other, kind="stable")
    ranked = own[order]
    repeats = np.arange(len(own)) - (np.cumsum(counts) - counts)[ranked]
    found = repeats < other_counts[ranked]
    return order[found], other_order[((np.cumsum(other_counts) - other_counts)[ranked] + repeats)[found]]


def _hashed_by_value(rows: pa.RecordBatch, name: str, padding: str = "0") -> Keys:
    column = coded_or_blank(rows, name)
    return _hashed(column.values, padding).take(column.codes)


def _hashed(text: pa.Array, padding: str) -> Keys:
    # A spreadsheet drops leading zeros, and writes TRUE for true.
    bare = pc.ascii_upper(pc.utf8_ltrim(text, padding)) if padding else text
    hashed = pd.util.hash_array(bare.to_numpy(zero_copy_only=False), categorize=False)
    return np.where(np.asarray(pc.equal(text, "")), np.uint64(0), hashed)


def _scores(column: pa.Array) -> NDArray[np.float32]:
    values = ScoreReader(".").read(pc.replace_substring(as_text(column), ",", "."))[0]
    return np.asarray(values.clip(-1e12, 1e12), np.float32)


def _serials(column: pa.Array, source: Source) -> Keys:
    serials = serials_of(column, source)
    # All zeros is a placeholder wherever it comes again.
    return _hashed(pc.utf8_ltrim(serials, "0"), "")
