"""A DataFrame as the source."""

from dataclasses import dataclass

import pandas as pd
import pyarrow as pa

from inspector.source.column_map import match_fields, with_whole_time
from inspector.source.request import Chunks, ReadRequest
from inspector.source.transport import CHUNK_ROWS, to_arrow


@dataclass(frozen=True)
class Frame:
    frame: pd.DataFrame

    def read(self, request: ReadRequest) -> Chunks:
        frame = self.frame.rename(columns=str)
        names = match_fields(request.fields, list(frame.columns), "the DataFrame")
        table = pa.table({ours: _column(frame[theirs]) for ours, theirs in names.items()})
        yield from map(with_whole_time, table.to_batches(CHUNK_ROWS))


def _column(values: pd.Series) -> pa.Array:
    return to_arrow(values.where(values.notna(), None).tolist()) if values.dtype == object else pa.array(values)
