"""Prints a table for a person, or for a program."""

import json
import re
import sys
from collections.abc import Callable, Mapping

import pandas as pd
from rich.cells import cell_len

from inspector.cli.options import Format
from inspector.text.spreadsheet import plain, plain_columns, to_csv

UNDEFINED = "-"
_CONTROL = re.compile(r"[\x00-\x1f\x7f-\x9f]")


def show(
    table: pd.DataFrame, form: Format, nothing: str, readable: Callable[[pd.DataFrame], pd.DataFrame] = lambda t: t
) -> None:
    """Prints the table. `readable` picks and words the columns for a person. `nothing` is said if there are no rows."""
    if form is Format.CSV:
        sys.stdout.write(to_csv(list(table.columns), plain_columns(table)))
    elif form is Format.JSON:
        names, columns = list(table.columns), plain_columns(table)
        rows = (
            json.dumps(dict(zip(names, row, strict=True)), ensure_ascii=False) for row in zip(*columns, strict=True)
        )
        print("[" + ",\n ".join(rows) + "]")
    elif table.empty:
        print(nothing)
    else:
        print(aligned(readable(table)))


def printable(text: str) -> str:
    """The text without control characters, so that the plant's data cannot steer the terminal."""
    return _CONTROL.sub(" ", text)


def aligned(table: pd.DataFrame) -> str:
    """The table as padded text. Rich's tables cut cells to the terminal's width, and take seconds over a year."""
    local = {name: table[name].dt.strftime("%Y-%m-%d %H:%M:%S") for name in table.select_dtypes("datetimetz").columns}
    padded = []
    for name, column in plain(table.assign(**local)).items():
        cells = [printable(text) for text in (str(name), *column.astype("str").fillna(UNDEFINED))]
        widths = [cell_len(text) for text in cells]
        width, to_the_right = max(widths), column.dtype.kind in "iuf"
        gaps = [" " * (width - own) for own in widths]
        padded.append([gap + text if to_the_right else text + gap for gap, text in zip(gaps, cells, strict=True)])
    return "\n".join("  ".join(row).rstrip() for row in zip(*padded, strict=True))


def formatted(table: pd.DataFrame, patterns: Mapping[str, str]) -> pd.DataFrame:
    return table.assign(**{name: table[name].map(p.format, na_action="ignore") for name, p in patterns.items()})
