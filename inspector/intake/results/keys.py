"""Serials and names as 64-bit numbers, which can be sorted, joined and stored quickly. The history holds these
numbers, so how they are computed must never change."""

import zlib
from collections.abc import Mapping

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

from inspector.core.arrow_text import coded

Keys = NDArray[np.uint64]
# Several times the longest usual Data Matrix code. It keeps one stray cell from widening a whole chunk.
_LONGEST = 256


def mixed(values: NDArray[np.integer]) -> Keys:
    """Each number with its bits scattered, by the finaliser of SplitMix64. Zero stays zero."""
    bits = values.astype(np.uint64)
    for shift, factor in ((30, 0xBF58476D1CE4E5B9), (27, 0x94D049BB133111EB)):
        bits ^= bits >> np.uint64(shift)
        bits *= np.uint64(factor)
    return bits ^ (bits >> np.uint64(31))


def keys_of(serials: pa.Array) -> tuple[Keys, NDArray[np.uint16]]:
    """For each serial: a key that survives a spreadsheet, and a code of how it is spelled. No serial has the key 0."""
    plain = pc.ascii_upper(serials)
    characters = plain.buffers()[2].to_pybytes() if plain.buffers()[2] else b""
    if any(mark in characters for mark in (b".", b",", b"'")):
        plain = pc.replace_substring_regex(plain, r"^'|^(\d+)[.,]0+$", r"\1")
    if (is_number := pc.ascii_is_decimal(plain)).true_count:
        plain = pc.if_else(is_number, pc.ascii_lpad(pc.ascii_ltrim(plain, "0"), 1, "0"), plain)
    keys = _hashed(plain)
    if plain.equals(serials):
        return keys, np.zeros(len(keys), np.uint16)
    return keys, (keys ^ _hashed(serials)).astype(np.uint16)


def name_codes(rows: pa.RecordBatch | pa.Table, name: str, renamed: Mapping[str, str] = {}) -> NDArray[np.uint32]:
    """A number for each row's line, batch or station, however it is spelled; 0 for none."""
    if name not in rows.schema.names:
        return np.zeros(1, np.uint32)
    column = coded(rows[name])
    names = pa.array([renamed.get(one, one) for one in column.values.to_pylist()]) if renamed else column.values
    return keys_of(names)[0].astype(np.uint32).take(column.codes)


def as_bytes(text: pa.Array, width: int) -> NDArray[np.bytes_]:
    """The text cut or padded to `width` bytes."""
    if (pc.max(pc.binary_length(text)).as_py() or 0) > width:
        text = pc.binary_slice(text.cast(pa.binary()), 0, width).view(pa.string())
    padded = pc.ascii_rpad(text, width, "\0")
    return np.frombuffer(padded.buffers()[2] or b"", f"S{width}", len(text))


def _hashed(text: pa.Array) -> Keys:
    # Padding adds words of zero, which add nothing, so a serial has the same key in any company.
    words = min(pc.max(pc.binary_length(text)).as_py() or 0, _LONGEST - 1) // 8 + 1
    columns = as_bytes(text, 8 * words).view("<u8").reshape(-1, words).T
    keys = np.zeros(len(text), np.uint64)
    for place, column in enumerate(columns):
        keys += mixed(column * np.uint64(2 * zlib.crc32(bytes([place])) + 1))
    return keys


ZERO = keys_of(pa.array(["0"]))[0][0]
