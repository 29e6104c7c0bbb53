"""The stored form of a day's tallies: zstd-compressed Arrow tables and little-endian doubles."""

import hashlib
from collections.abc import Iterable
from dataclasses import dataclass

import numpy as np
import pyarrow as pa

from inspector.core.arrays import Floats
from inspector.core.codes import SUMMARY_LABELS
from inspector.metrics.tally import Tallies, coarser, has_stations

_ZSTD = pa.Codec("zstd", compression_level=1)
_SIZE_BYTES = 8


@dataclass(frozen=True)
class PackedDay:
    tallies: bytes
    summary: bytes
    scores: dict[tuple[str, int], bytes]
    escapes: pa.Table
    digest: str


def pack_day(parts: Iterable[Tallies]) -> PackedDay:
    """A day in its stored form. `parts` hold different lines, in sorted order; how they are divided changes nothing."""
    counts, escapes = [], []
    scores: dict[tuple[str, int], bytes] = {}
    for part in parts:
        counts.append(part.counts)
        escapes.append(part.escapes)
        scores |= {owner: _compress(values.astype("<f8", copy=False).data) for owner, values in part.scores.items()}
    table = pa.concat_tables(counts).combine_chunks()
    escaped = pa.concat_tables(escapes).sort_by([("time", "ascending"), ("line", "ascending")])
    tallies = pack_table(table)
    escape_rows = escaped.set_column(0, "time", escaped[0].cast("int64")).to_pydict()
    digest = hashlib.sha256(tallies + repr(escape_rows).encode())
    for packed in scores.values():
        digest.update(packed)
    # Whether a defect counts at a station depends on its type.
    typed = ["defect_type"] if has_stations(table) else []
    return PackedDay(
        tallies, pack_table(coarser(table, [*SUMMARY_LABELS, *typed])), scores, escaped, digest.hexdigest()
    )


def unpack_table(packed: bytes) -> pa.Table:
    return pa.ipc.open_stream(_decompress(packed)).read_all()


def unpack_scores(packed: bytes) -> Floats:
    return np.frombuffer(_decompress(packed), "<f8")


def pack_table(table: pa.Table) -> bytes:
    sink = pa.BufferOutputStream()
    with pa.ipc.new_stream(sink, table.schema) as writer:
        writer.write_table(table)
    return _compress(memoryview(sink.getvalue()))


def _compress(raw: memoryview) -> bytes:
    return raw.nbytes.to_bytes(_SIZE_BYTES, "little") + bytes(_ZSTD.compress(raw, asbytes=True))


def _decompress(packed: bytes) -> pa.Buffer:
    return _ZSTD.decompress(memoryview(packed)[_SIZE_BYTES:], int.from_bytes(packed[:_SIZE_BYTES], "little"))
