"""Parquet."""

import base64
import json
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any

import pyarrow as pa

from inspector.source.files.table import Sheet

SUFFIXES = (".parquet", ".pq")


def open_parquet(path: Path) -> Sheet:
    from pyarrow import parquet

    with parquet.ParquetFile(path) as file:
        header, instants = file.schema_arrow.names, _int96_instants(file)

    def column(batch: pa.RecordBatch, name: str) -> pa.Array:
        cells = batch.column(name)
        cells = cells.dictionary_decode() if hasattr(cells, "dictionary") else cells
        return cells.cast(pa.timestamp("us", "UTC")) if name in instants else cells

    def rows(places: Sequence[int]) -> Iterator[pa.RecordBatch]:
        names = [header[place] for place in places]
        # In nanoseconds, a placeholder such as the year 9999 would wrap round.
        with parquet.ParquetFile(path, pre_buffer=False, coerce_int96_timestamp_unit="us") as file:
            for batch in file.iter_batches(columns=list(dict.fromkeys(names))):
                yield pa.record_batch([column(batch, name) for name in names], names)

    return Sheet(header, rows, "Parquet", for_people=False)


def _int96_instants(file: Any) -> set[str]:
    """The INT96 columns that hold UTC. The type names no zone, so it goes by the writer.

    Spark and Hive convert to UTC. Impala stores the clock time as it is, and so do Arrow and pandas for a column that
    their notes in the file show to have had no zone.
    """
    names = {column.path for column in file.schema if column.physical_type == "INT96"}
    notes = file.metadata.metadata or {}
    if not names or "impala" in (file.metadata.created_by or "").lower():
        return set()
    if b"ARROW:schema" in notes:
        written = pa.ipc.read_schema(pa.py_buffer(base64.b64decode(notes[b"ARROW:schema"])))
        return names - {field.name for field in written if not getattr(field.type, "tz", None)}
    columns = json.loads(notes.get(b"pandas", "{}")).get("columns", [])
    return names - {column["name"] for column in columns if column["pandas_type"] == "datetime"}
