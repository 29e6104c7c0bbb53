"""CSV and TSV."""

import codecs
import csv
import io
from collections.abc import Collection, Iterator, Sequence
from dataclasses import dataclass
from itertools import islice
from pathlib import Path

import pyarrow as pa
import pyarrow.compute as pc
from pyarrow import csv as arrow_csv

from inspector.core.encoding import encoding_of
from inspector.source.files.table import HEAD_ROWS, Sheet, Unreadable, header_fit

BLOCK_BYTES = 4 << 20
_DELIMITERS = {",": "commas", ";": "semicolons", "\t": "tabs", "|": "bars"}
_ENCODING_FIX = "Save it as CSV UTF-8, or name its encoding in `source.encoding`, like cp949 or cp1252."


def open_delimited(path: Path, wanted: Collection[str], encoding: str | None) -> Sheet:
    with pa.input_stream(path) as stream:
        start = stream.read(BLOCK_BYTES)
    if len(start) == BLOCK_BYTES:
        # Whole lines, and whole UTF-16 characters.
        start = start[: (start.rfind(b"\n") + 1) // 2 * 2 or None]
    if not (encoding := encoding or encoding_of(start)):
        raise Unreadable(f"it is not text in an encoding that we know. {_ENCODING_FIX}")
    encoding = codecs.lookup(encoding).name
    text = start[: BLOCK_BYTES // 8].decode(encoding, "replace").removeprefix("\ufeff")
    lines = list(islice(io.StringIO(text, newline=""), HEAD_ROWS))

    def rows_by(delimiter: str) -> Iterator[tuple[list[str], int, str]]:
        reader = csv.reader(lines, delimiter=delimiter, skipinitialspace=True)
        return ((row, reader.line_num, delimiter) for row in reader)

    rows = (row for delimiter in _DELIMITERS for row in rows_by(delimiter))
    header, above, delimiter = max(rows, key=lambda row: header_fit(row[0], wanted), default=([], 0, ","))
    file = _Delimited(path, encoding, delimiter, above, len(header))
    return Sheet(header, file.rows, f"{encoding.upper()} text with {_DELIMITERS[delimiter]}, header on line {above}")


@dataclass(frozen=True)
class _Delimited:
    path: Path
    encoding: str
    delimiter: str
    lines_above: int
    width: int

    def rows(self, places: Sequence[int]) -> Iterator[pa.RecordBatch]:
        names = list(map(str, range(self.width)))
        misshapen: list[arrow_csv.InvalidRow] = []
        try:
            with pa.input_stream(self.path) as stream:
                for batch in arrow_csv.open_csv(
                    stream,
                    arrow_csv.ReadOptions(
                        use_threads=False,
                        block_size=BLOCK_BYTES,
                        skip_rows=self.lines_above - 1,
                        column_names=names,
                        encoding=self.encoding,
                    ),
                    arrow_csv.ParseOptions(
                        delimiter=self.delimiter,
                        newlines_in_values=True,
                        invalid_row_handler=lambda row: misshapen.append(row) or "skip",  # type: ignore[func-returns-value]
                    ),
                    arrow_csv.ConvertOptions(column_types=dict.fromkeys(names, pa.string())),
                ):
                    yield self._with_misshapen(batch, misshapen).select(places)
                if misshapen:
                    empty = pa.record_batch([pa.array([], pa.string())] * self.width, names)
                    yield self._with_misshapen(empty, misshapen).select(places)
        except (UnicodeError, pa.ArrowInvalid) as error:
            if isinstance(error, UnicodeError) or "UTF8" in str(error):
                raise Unreadable(f"part of it is not {self.encoding.upper()} text. {_ENCODING_FIX}") from None
            if "straddl" in str(error):
                raise Unreadable("a quotation mark opens a cell that never ends. Remove or close it.") from None
            raise

    def _with_misshapen(self, batch: pa.RecordBatch, misshapen: list[arrow_csv.InvalidRow]) -> pa.RecordBatch:
        """Adds the rows that Arrow refused for their length: writers differ over empty cells at the end of a row."""
        if misshapen:
            cells = [self._cells(misshapen.pop()) for _ in range(len(misshapen))][::-1]
            columns = [pa.array(column, pa.string()) for column in zip(*cells, strict=True)]
            batch = pa.concat_batches([batch, pa.record_batch(columns, batch.schema.names)])
        for column in batch.columns:
            self._refuse_swallowed_rows(column)
        return batch

    def _cells(self, row: arrow_csv.InvalidRow) -> list[str]:
        cells = next(csv.reader(io.StringIO(row.text, newline=""), delimiter=self.delimiter, skipinitialspace=True), [])
        if any(cell.strip() for cell in cells[self.width :]):
            raise Unreadable(
                f"row {row.number} has {len(cells)} cells and the header {self.width}: {row.text[:120]!r}. "
                f"Put quotes around a value that holds {_DELIMITERS[self.delimiter]}."
            )
        return [*cells, *[""] * self.width][: self.width]

    def _refuse_swallowed_rows(self, column: pa.Array) -> None:
        if b"\n" in (column.buffers()[2] or pa.py_buffer(b"")).to_pybytes():
            broken = column.filter(pc.match_substring(column, "\n"))
            for cell in broken.filter(pc.greater_equal(pc.count_substring(broken, self.delimiter), self.width - 1))[:1]:
                raise Unreadable(
                    f"the quotation mark before {cell.as_py()[:60]!r} takes in the rows below it. Remove or close it."
                )
