"""CSV, TSV and other text."""

import codecs
import csv
import io
import re
from collections import deque
from collections.abc import Collection, Generator, Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import chain, islice
from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from pyarrow import csv as arrow_csv

from inspector.core import limits
from inspector.core.encoding import encodings_of
from inspector.source.column_map import plain_name
from inspector.source.files.table import HEAD_ROWS, Sheet, Unreadable, batches, header_fit, is_header, text_bytes
from inspector.source.files.web_page import open_web_page
from inspector.source.values import USUAL_WORDS

BLOCK_BYTES = 4 << 20
_DELIMITERS = {",": "commas", ";": "semicolons", "\t": "tabs", "|": "bars", " ": "spaces"}
_MARKUP = re.compile(r"\s*(<(!|\?xml|(html|head|meta|body|table|style|div|link|title)\b)|MIME-Version:)", re.IGNORECASE)
# A later header is found by any of this many of our columns, since it may have renamed one.
_NAMES_SOUGHT = 2
# Between spaces, a date and a time of day are one cell, unless the header has a column for each.
_BARE_TIME = re.compile(r"(?<!\S)\d{1,4}[-/.]\d\d?[-/.]\d{1,4} \d\d?:\d\d[\d:.,+Z-]*( [AP]M)?(?!\S)")
_DATE_COLUMN = re.compile(r"^(?!.*time).*(date|day|datum|일자|날짜)", re.IGNORECASE)
_CLOCK_COLUMN = re.compile(r"^(?!.*date).*(time|clock|zeit|시간|시각)", re.IGNORECASE)
_ENCODING_FIX = "Save it as CSV UTF-8, or name its encoding in `source.encoding`, like cp949 or cp1252."


def open_delimited(path: Path, wanted: Collection[str], encoding: str | None, words: Collection[str] = ()) -> Sheet:
    with _stream(path) as stream:
        start = stream.read(BLOCK_BYTES)
    if len(start) == BLOCK_BYTES:
        # Whole lines, and whole UTF-16 characters.
        start = start[: (start.rfind(b"\n") + 1) // 2 * 2 or None]
    if not (encodings := [encoding] if encoding else encodings_of(start, {*wanted, *words, *USUAL_WORDS})):
        raise Unreadable(f"it is not text in an encoding that we know. {_ENCODING_FIX}")
    encoding, doubted = codecs.lookup(encodings[0]).name, encodings if len(encodings) > 1 else ()
    text = start[: BLOCK_BYTES // 8].decode(encoding, "replace").removeprefix("\ufeff")
    if _MARKUP.match(text):
        return replace(open_web_page(_whole_text(path, encoding), wanted), encodings=doubted)
    lines = list(islice(io.StringIO(text, newline=""), HEAD_ROWS))

    def header_by(delimiters: str) -> tuple[list[str], int, str]:
        readers = {mark: csv.reader(lines, delimiter=mark, skipinitialspace=True) for mark in delimiters}
        rows = ((row, reader.line_num, mark) for mark, reader in readers.items() for row in reader)
        return max(rows, key=lambda row: header_fit(row[0], wanted), default=([], 0, ","))

    header, above, delimiter = header_by(",;\t|")
    # Any title has spaces, so they part columns only where nothing else does.
    spaced = header_by(" ")
    if header_fit(spaced[0], wanted)[0] > max(header_fit(header, wanted)[0], 1) if wanted else len(header) == 1:
        header, above, delimiter = [name for name in spaced[0] if name], spaced[1], " "
    file = _Delimited(path, encoding, delimiter, above, header, wanted)
    form = f"{encoding.upper()} text with {_DELIMITERS[delimiter]}, header on line {above}"
    return Sheet(header, file.rows, form, encodings=doubted)


def _stream(path: Path) -> pa.NativeFile:
    # Arrow knows only the ending in small letters.
    return pa.input_stream(path, "gzip" if path.suffix.lower() == ".gz" else "detect")


def _whole_text(path: Path, encoding: str) -> str:
    with _stream(path) as stream:
        content: bytes = stream.read(limits.WORKBOOK_BYTES + 1)
    if len(content) > limits.WORKBOOK_BYTES:
        raise Unreadable("it is a web page (HTML) that is too large to read. Export shorter periods, as CSV.")
    try:
        return content.decode(encoding)
    except UnicodeError:
        raise Unreadable(f"part of it is not {encoding.upper()} text. {_ENCODING_FIX}") from None


@dataclass(frozen=True)
class _Delimited:
    path: Path
    encoding: str
    delimiter: str
    lines_above: int
    header: list[str]
    wanted: Collection[str]

    @property
    def width(self) -> int:
        return len(self.header)

    def rows(self, places: Sequence[int]) -> Iterator[pa.RecordBatch]:
        """Arrow reads as far as the rows keep to the first header, and the slower `csv` module reads the rest."""
        try:
            done = 0 if self.delimiter == " " else (yield from self._regular_rows(places))
            if done is not None:
                yield from self._other_rows(places, done)
        except (UnicodeError, pa.ArrowInvalid) as error:
            if isinstance(error, UnicodeError) or "UTF8" in str(error):
                raise Unreadable(f"part of it is not {self.encoding.upper()} text. {_ENCODING_FIX}") from None
            if "straddl" in str(error):
                raise Unreadable("a quotation mark opens a cell that never ends. Remove or close it.") from None
            raise

    def _regular_rows(self, places: Sequence[int]) -> Generator[pa.RecordBatch, None, int | None]:
        """Returns how many rows it read, the header among them, if it had to stop before the end."""
        names, done = list(map(str, range(self.width))), 0
        misshapen: deque[arrow_csv.InvalidRow] = deque()
        with _stream(self.path) as stream:
            blocks = arrow_csv.open_csv(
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
            )
            for block in chain(blocks, [pa.record_batch([pa.array([], pa.string())] * self.width, names)]):
                batch, too_wide = self._with_misshapen(block, misshapen, done)
                end = min([*too_wide, *self._other_headers(batch, places)], default=None)
                for column in batch[:end].columns:
                    self._refuse_swallowed_rows(column)
                yield batch[:end].select(places)
                if end is not None:
                    return done + end
                done += batch.num_rows
        return None

    def _with_misshapen(
        self, batch: pa.RecordBatch, misshapen: deque[arrow_csv.InvalidRow], done: int
    ) -> tuple[pa.RecordBatch, list[int]]:
        """The batch with the rows that Arrow refused for their length back in place, and where any is too wide.

        Writers differ over empty cells at the end of a row. Arrow reads ahead, so some belong to a later batch.
        """
        places: list[int] = []
        rows = []
        while misshapen and (place := misshapen[0].number - self.lines_above - done) <= batch.num_rows + len(places):
            places.append(place)
            rows.append(next(self._parsed(io.StringIO(misshapen.popleft().text, newline="")), []))
        if not rows:
            return batch, []
        cells = zip(*([*row, *[""] * self.width][: self.width] for row in rows), strict=True)
        mended = pa.record_batch([pa.array(column, pa.string()) for column in cells], batch.schema.names)
        order = np.argsort(np.r_[np.delete(np.arange(batch.num_rows + len(rows)), places), places], kind="stable")
        too_wide = [place for place, row in zip(places, rows, strict=True) if "".join(row[self.width :]).strip()]
        return pa.concat_batches([batch, mended]).take(order), too_wide

    def _other_headers(self, batch: pa.RecordBatch, places: Sequence[int]) -> Iterator[int]:
        """Where the batch has a header that differs from the first."""
        names = [name for place in places[:_NAMES_SOUGHT] if (name := self.header[place].strip())]
        first = [plain_name(name).strip('"') for name in self.header]
        for column in batch.columns:
            text = text_bytes(column).lower()
            for name in (name for name in names if name.encode().lower() in text):
                cells = pc.utf8_lower(pc.utf8_trim(column, ' "\ufeff'))
                found = np.flatnonzero(pc.equal(cells, name.lower()))
                for place, row in zip(found[:HEAD_ROWS], batch.take(found[:HEAD_ROWS]).to_pylist(), strict=True):
                    own = list(row.values())
                    if is_header(own, self.header) and [plain_name(cell).strip('"') for cell in own] != first:
                        yield int(place)

    def _other_rows(self, places: Sequence[int], done: int) -> Iterator[pa.RecordBatch]:
        with io.TextIOWrapper(_stream(self.path), self.encoding, newline="") as text:
            lines = islice(text, self.lines_above - 1, None)
            if self.delimiter == " ":
                rows: Iterator[list[str]] = map(self._spaced, lines)
                misfit = self._refuse_uneven
            else:
                rows, misfit = self._parsed(lines), self._refuse_too_wide
            for batch in batches(islice(filter(None, rows), done, None), self.header, places, self.wanted, misfit):
                for column in batch.columns:
                    self._refuse_swallowed_rows(column)
                yield batch

    def _parsed(self, lines: Iterable[str]) -> Iterator[list[str]]:
        return csv.reader(lines, delimiter=self.delimiter, skipinitialspace=True)

    @cached_property
    def _has_whole_times(self) -> bool:
        return not (any(map(_CLOCK_COLUMN.search, self.header)) and any(map(_DATE_COLUMN.search, self.header)))

    def _spaced(self, line: str) -> list[str]:
        """The cells of a line with spaces between them. Single spaces keep an empty cell's place, and runs align."""
        line = line.rstrip("\r\n")
        if self._has_whole_times:
            line = _BARE_TIME.sub(r'"\g<0>"', line)
        cells = next(csv.reader([line], delimiter=" "), [])
        return cells if len(cells) == self.width and cells[0] else next(self._parsed([line.strip()]), [])

    def _refuse_too_wide(self, row: list[str], width: int) -> list[str]:
        if "".join(row[width:]).strip():
            raise Unreadable(
                f"a row has {len(row)} cells and the header {width}: {self.delimiter.join(row)[:120]!r}. "
                f"Put quotes around a value that holds {_DELIMITERS[self.delimiter]}."
            )
        return row

    def _refuse_uneven(self, row: list[str], width: int) -> list[str]:
        if len(row) < width and re.search(r"\d:\d\d|\d{10}", " ".join(row)):
            raise Unreadable(
                f"its columns are parted by spaces, so we cannot tell which cell is empty in {' '.join(row)[:120]!r}. "
                "Export it with commas or tabs as separators."
            )
        return self._refuse_too_wide(row, width)

    def _refuse_swallowed_rows(self, column: pa.Array) -> None:
        if b"\n" in text_bytes(column):
            broken = column.filter(pc.match_substring(column, "\n"))
            for cell in broken.filter(pc.greater_equal(pc.count_substring(broken, self.delimiter), self.width - 1))[:1]:
                raise Unreadable(
                    f"the quotation mark before {cell.as_py()[:60]!r} takes in the rows below it. Remove or close it."
                )
