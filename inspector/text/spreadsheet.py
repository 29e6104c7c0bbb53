"""Tables as plain values and as CSV, for commands and pages alike."""

import csv
import io
import re
from collections.abc import Iterable, Sequence
from datetime import datetime

import pandas as pd

# Spreadsheets run a cell that starts like this as a formula. A plain number is harmless.
_FORMULA = re.compile(r"(?![+-]\d+(?:\.\d+)?$)[=+\-@\t\r]")


def plain(table: pd.DataFrame) -> pd.DataFrame:
    """The table with days as YYYY-MM-DD, times in ISO form with their offset, and empty text as missing."""
    columns = {}
    for name in table.columns:
        if isinstance((column := table[name]).dtype, pd.DatetimeTZDtype):
            columns[name] = column.map(pd.Timestamp.isoformat, na_action="ignore").astype("str")
        elif column.dtype.kind == "M":
            columns[name] = column.dt.strftime("%Y-%m-%d")
        elif column.dtype.kind == "O":
            columns[name] = column.astype("str").replace("", None)
    return table.assign(**columns)


def plain_columns(table: pd.DataFrame) -> list[list[object]]:
    """The values of each column of `plain(table)`, with None for what is missing."""
    return [column.astype(object).where(column.notna(), None).tolist() for _, column in plain(table).items()]


def to_csv(header: Sequence[str], columns: Iterable[Sequence[object]], newline: str = "\n") -> str:
    """Text that a spreadsheet would run as a formula gets the leading apostrophe that keeps it text."""
    file = io.StringIO()
    writer = csv.writer(file, lineterminator=newline)
    writer.writerow(map(_cell, header))
    writer.writerows(zip(*(map(_cell, column) for column in columns), strict=True))
    return file.getvalue()


def _cell(value: object) -> object:
    if isinstance(value, str):
        return f"'{value}" if _FORMULA.match(value) else value
    if value != value:
        return None
    return value.isoformat() if isinstance(value, datetime) else value
