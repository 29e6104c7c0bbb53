"""Finds the exports, and reads the columns that we want from one of them."""

import csv
import glob
import os
import re
from collections.abc import Collection, Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path

import pyarrow as pa
import pyarrow.compute as pc

from inspector.core import limits
from inspector.core.arrow_text import as_text
from inspector.core.errors import ConfigError, InspectorError, SourceUnavailable, first_line
from inspector.source.column_map import match_fields, setting_of, with_whole_time
from inspector.source.files import parquet, workbook
from inspector.source.files.decoration import without_decoration
from inspector.source.files.delimited import open_delimited
from inspector.source.files.table import Sheet, Unreadable, refuse_without_header, text_bytes

SUFFIXES = (".csv", ".tsv", ".txt", ".gz", *parquet.SUFFIXES, *workbook.SUFFIXES)
# Office's and LibreOffice's lock files, and hidden files.
_NOT_DATA = ("~$", ".")
# Not #N/A, which is how a lookup says that a unit has no result yet.
_ERROR = (
    r"^\s*(#(REF|VALUE|DIV/0|NUM|NULL|SPILL|CALC|FIELD|BLOCKED|CONNECT|BUSY|UNKNOWN|PYTHON)!|#NAME\?|#GETTING_DATA)\s*$"
)
_ENDING = re.compile(r"(\.[a-z]+)+$", re.IGNORECASE)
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
        self,
        wanted: Collection[str] = (),
        encoding: str | None = None,
        sheet: str | None = None,
        words: Collection[str] = (),
    ) -> Iterator[Sheet]:
        """The table in the file. `wanted` are columns that it should have, and `words` values that it may."""
        suffix = self.path.suffix.lower()
        most = limits.WORKBOOK_BYTES if suffix in workbook.SUFFIXES else limits.FILE_BYTES
        with _named(self.path):
            if self.size > most:
                raise Unreadable(f"it is over the limit of {most // 10**6:,} MB. Export shorter periods, as CSV.")
            if suffix in parquet.SUFFIXES:
                table = parquet.open_parquet(self.path)
            elif suffix in workbook.SUFFIXES and not workbook.is_text(self.path):
                table = workbook.open_workbook(self.path, wanted, sheet)
            else:
                table = open_delimited(self.path, wanted, encoding, words)
            if table.for_people:
                refuse_without_header(table.header, wanted)
            yield table

    def read(
        self, fields: Mapping[str, str], encoding: str | None, sheet: str | None, words: Collection[str] = ()
    ) -> Iterator[pa.RecordBatch]:
        parts = [part.strip() for part in fields.get("time", "").split("+") if part.strip()]
        with self.opened({*fields.values(), *parts}, encoding, sheet, words) as table:
            if not any(map(str.strip, table.header)):
                return
            names = match_fields(fields, table.header, f"the file {self.path}")
            for rows in data_rows(table, names):
                if table.for_people:
                    _refuse_errors(rows, names)
                if table.encodings:
                    _refuse_garbled(rows, table.encodings)
                _refuse_rounded(rows)
                yield with_whole_time(rows)


def find_exports(pattern: str, folder: Path, may_be_cleared: bool = False) -> list[Export]:
    """The exports that `pattern` names, in order of path. It is a file, a folder or a glob."""
    named = folder / os.path.expanduser(pattern)  # noqa: PTH111 (Path would raise for a name that starts with ~$)
    if os.path.isdir(named):  # noqa: PTH112 (Path would raise for a name that is too long)
        with _named(named):
            paths = [path for path in named.iterdir() if path.suffix.lower() in SUFFIXES]
    elif os.path.isfile(named):  # noqa: PTH113
        return [Export.at(named)]
    else:
        # To Windows, where most exports come from, .CSV and .csv are the same.
        any_case = _ENDING.sub(lambda ending: re.sub(r"\w", _either_case, ending[0]), os.path.expanduser(pattern))  # noqa: PTH111
        paths = [folder / name for name in glob.glob(any_case, root_dir=folder, recursive=True)]  # noqa: PTH207
    paths = [path for path in paths if not path.name.startswith(_NOT_DATA) and not path.is_dir()]
    if len(paths) > limits.FILES:
        raise ConfigError(
            f"`source.files` matches more than {limits.FILES:,} files, which is the limit. "
            "Move old ones away: the history keeps their figures."
        )
    if not paths:
        # A share that is not mounted takes the folder with it, and may come back.
        fixed = next(parent for parent in named.parents if not glob.has_magic(parent.name))
        if may_be_cleared and os.path.isdir(fixed if glob.has_magic(pattern) else named):  # noqa: PTH112
            return []
        failure = ConfigError if folder in (fixed, *fixed.parents) or os.path.isdir(fixed) else SourceUnavailable  # noqa: PTH112
        raise failure(f"`source.files`: no file matches {named}. Check the path.")
    return [Export.at(path) for path in sorted(paths)]


def _either_case(letter: re.Match[str]) -> str:
    return f"[{letter[0].lower()}{letter[0].upper()}]"


def data_rows(table: Sheet, names: Mapping[str, str]) -> Iterator[pa.RecordBatch]:
    """The columns in `names`, under its keys, without the rows that are only there for a reader's eye."""
    batches = (rows.rename_columns(list(names)) for rows in table.rows([*map(table.header.index, names.values())]))
    return without_decoration(batches, list(names.values())) if table.for_people else batches


def _refuse_rounded(rows: pa.RecordBatch) -> None:
    """Raises if a spreadsheet has rounded serials or batches, which would merge different ones."""
    for name in {"unit", "batch"} & set(rows.schema.names):
        text = as_text(rows[name])
        if b"+" in text_bytes(text):
            for cell in text.filter(pc.match_substring_regex(pc.replace_substring(text, ",", "."), _ROUNDED))[:1]:
                raise Unreadable(
                    f"a spreadsheet has rounded the {name} '{cell}', and its last digits are lost. "
                    f"Export it again with that column as text, or leave out `{setting_of(name)}`."
                )


def _refuse_errors(rows: pa.RecordBatch, names: Mapping[str, str]) -> None:
    """Raises at a formula's error, which hides the value. In a score it is only a score that cannot be read."""
    for name, column in zip(rows.schema.names, rows.columns, strict=True):
        if name != "score" and b"#" in text_bytes(column):
            for cell in column.filter(pc.match_substring_regex(column, _ERROR))[:1]:
                raise Unreadable(
                    f"the column '{names[name]}' holds the spreadsheet error {cell}, so its value is lost. "
                    "Mend the formula, or empty those cells."
                )


def _refuse_garbled(rows: pa.RecordBatch, encodings: Sequence[str]) -> None:
    for column in rows.columns:
        for cell in column.filter(pc.invert(pc.string_is_ascii(column)))[:1]:
            raise Unreadable(
                f"it could be {' or '.join(encodings)} text, and the first gives '{cell}'. "
                "Name the right one in `source.encoding`, or save it as CSV UTF-8."
            )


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
