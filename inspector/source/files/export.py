"""Finds the exports, and reads the columns that we want from one of them."""

import csv
import glob
import os
from collections.abc import Collection, Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from inspector.core import limits
from inspector.core.arrow_text import as_text, trimmed
from inspector.core.errors import ConfigError, InspectorError, SourceUnavailable, first_line
from inspector.source.column_map import match_fields, setting_of, with_whole_time
from inspector.source.files import workbook
from inspector.source.files.delimited import open_delimited
from inspector.source.files.table import Sheet, Unreadable

PARQUET = (".parquet", ".pq")
SUFFIXES = (".csv", ".tsv", ".txt", ".gz", *PARQUET, *workbook.SUFFIXES)
# Office's and LibreOffice's lock files, and hidden files.
_NOT_DATA = ("~$", ".")
_FOOTER_ROWS = 10
_TOTAL = r"(?i)total|sum|count|average|합계|총계|소계|평균"
_ROUNDED = r"^\d(\.\d+)?[eE]\+[1-3]\d$"


@dataclass(frozen=True)
class Export:
    path: Path
    size: int
    modified: float
    # When it was last written, or copied or moved to here.
    arrived: float

    @classmethod
    def at(cls, path: Path) -> "Export":
        with _named(path):
            status = path.stat()
        return cls(path, status.st_size, status.st_mtime, max(status.st_mtime, status.st_ctime))

    @contextmanager
    def opened(
        self, wanted: Collection[str] = (), encoding: str | None = None, sheet: str | None = None
    ) -> Iterator[Sheet]:
        suffix = self.path.suffix.lower()
        most = limits.WORKBOOK_BYTES if suffix in workbook.SUFFIXES else limits.FILE_BYTES
        with _named(self.path):
            if self.size > most:
                raise Unreadable(f"it is over the limit of {most // 10**6:,} MB. Export shorter periods, as CSV.")
            if suffix in workbook.SUFFIXES:
                yield workbook.open_workbook(self.path, wanted, sheet)
            else:
                yield _open_parquet(self.path) if suffix in PARQUET else open_delimited(self.path, wanted, encoding)

    def read(self, fields: Mapping[str, str], encoding: str | None, sheet: str | None) -> Iterator[pa.RecordBatch]:
        with self.opened(fields.values(), encoding, sheet) as table:
            if not any(map(str.strip, table.header)):
                return
            names = match_fields(fields, table.header, f"the file {self.path}")
            for rows in data_rows(table, names):
                _refuse_rounded(rows)
                yield with_whole_time(rows)


def find_exports(pattern: str, folder: Path) -> list[Export]:
    """The exports that `pattern` names, in order of path. It is a file, a folder or a glob."""
    named = folder / os.path.expanduser(pattern)  # noqa: PTH111 (Path would raise for a name that starts with ~$)
    if os.path.isdir(named):  # noqa: PTH112 (Path would raise for a name that is too long)
        with _named(named):
            paths = [path for path in named.iterdir() if path.suffix.lower() in SUFFIXES]
    elif os.path.isfile(named):  # noqa: PTH113
        return [Export.at(named)]
    else:
        # To Windows, where most exports come from, .CSV and .csv are the same.
        stem, dot, suffix = os.path.expanduser(pattern).rpartition(".")  # noqa: PTH111
        any_case = "".join(f"[{letter.lower()}{letter.upper()}]" for letter in suffix) if suffix.isalpha() else suffix
        paths = [folder / name for name in glob.glob(stem + dot + any_case, root_dir=folder, recursive=True)]  # noqa: PTH207
    paths = [path for path in paths if not path.name.startswith(_NOT_DATA) and not path.is_dir()]
    if len(paths) > limits.FILES:
        raise ConfigError(
            f"`source.files` matches more than {limits.FILES:,} files, which is the limit. "
            "Move old ones away: the history keeps their figures."
        )
    if not paths:
        # A share that is not mounted takes the folder with it, and may come back.
        fixed = next(parent for parent in named.parents if not glob.has_magic(parent.name))
        failure = ConfigError if folder in (fixed, *fixed.parents) or os.path.isdir(fixed) else SourceUnavailable  # noqa: PTH112
        raise failure(f"`source.files`: no file matches {named}. Check the path.")
    return [Export.at(path) for path in sorted(paths)]


def data_rows(table: Sheet, names: Mapping[str, str]) -> Iterator[pa.RecordBatch]:
    """The columns in `names`, under its keys, without the rows that are only there for a reader's eye."""
    batches = (rows.rename_columns(list(names)) for rows in table.rows([*map(table.header.index, names.values())]))
    if not table.for_people:
        yield from batches
        return
    held = None
    for rows in batches:
        rows = _without_blanks_and_headers(rows, list(names.values()))
        if held is not None and rows.num_rows < _FOOTER_ROWS:
            held = pa.concat_batches([held, rows])
            continue
        if held is not None:
            yield held
        held = rows
    if held is not None:
        yield _without_footer(held)


def _without_blanks_and_headers(rows: pa.RecordBatch, header: Sequence[str]) -> pa.RecordBatch:
    suspects = np.arange(rows.num_rows)
    for column, name in zip(rows.columns, header, strict=True):
        cells = pc.utf8_trim(trimmed(column if len(suspects) == len(column) else column.take(suspects)), '"\x1a')
        suspects = suspects[np.asarray(pc.is_in(cells, pa.array(["", *trimmed(pa.array([name])).to_pylist()])))]
    return rows.take(np.delete(np.arange(rows.num_rows), suspects)) if len(suspects) else rows


def _without_footer(rows: pa.RecordBatch) -> pa.RecordBatch:
    """Drops totals and notes at the end: rows with no date and no word for verdict or truth, or with one cell only."""
    tail = rows[max(rows.num_rows - _FOOTER_ROWS, 0) :]
    filled = sum(np.asarray(pc.not_equal(trimmed(column), "")).astype(int) for column in tail.columns)
    is_note = np.asarray(filled) <= 1
    if "time" in rows.schema.names:
        dated = np.asarray(pc.match_substring_regex(tail["time"], r"\d{5}|\d\D{1,9}\d+\D{1,3}\d"))
        # A total holds counts where a unit holds words.
        outcomes = [tail[name] for name in ("verdict", "truth") if name in rows.schema.names]
        worded = [np.asarray(pc.match_substring_regex(column, r"\pL|^\s*-?[01]\s*$")) for column in outcomes]
        is_total = np.asarray(pc.match_substring_regex(tail["time"], _TOTAL))
        is_note |= ~dated & (is_total | ~np.any(worded, axis=0))
    return rows[: rows.num_rows - int(np.cumprod(is_note[::-1]).sum())] if rows.num_columns > 1 else rows


def _refuse_rounded(rows: pa.RecordBatch) -> None:
    """Raises if a spreadsheet has rounded serials or batches, which would merge different ones."""
    for name in {"unit", "batch"} & set(rows.schema.names):
        text = as_text(rows[name])
        if b"+" in (text.buffers()[2] or pa.py_buffer(b"")).to_pybytes():
            for cell in text.filter(pc.match_substring_regex(pc.replace_substring(text, ",", "."), _ROUNDED))[:1]:
                raise Unreadable(
                    f"a spreadsheet has rounded the {name} '{cell}', and its last digits are lost. "
                    f"Export it again with that column as text, or leave out `{setting_of(name)}`."
                )


def _open_parquet(path: Path) -> Sheet:
    from pyarrow import parquet

    header = parquet.read_schema(path).names

    def rows(places: Sequence[int]) -> Iterator[pa.RecordBatch]:
        names = [header[place] for place in places]
        with parquet.ParquetFile(path, pre_buffer=False) as file:
            for batch in file.iter_batches(columns=list(dict.fromkeys(names))):
                columns = [c.dictionary_decode() if hasattr(c, "dictionary") else c for c in map(batch.column, names)]
                yield pa.record_batch(columns, names)

    return Sheet(header, rows, "Parquet", for_people=False)


@contextmanager
def _named(path: Path) -> Iterator[None]:
    try:
        yield
    except Unreadable as error:
        raise ConfigError(f"Cannot read {path}: {error}") from None
    except (OSError, pa.ArrowException, csv.Error) as error:
        # Windows locks a file while it is written or open in Excel.
        failure = SourceUnavailable if isinstance(error, OSError) and error.errno else InspectorError
        raise failure(
            f"Cannot read {path}: {getattr(error, 'strerror', None) or first_line(error)}. "
            "Close it if it is open, export it again, or move it away. Nothing was changed."
        ) from None
