"""Tables as plain values and as CSV, for commands and pages alike."""

import re

import pandas as pd

# Spreadsheets run a cell that starts like this as a formula. A plain number is harmless.
FORMULA = r"^(?![+-]\d+(?:\.\d+)?$)(?=[=+\-@\t\r])"


def plain(table: pd.DataFrame) -> pd.DataFrame:
    """Days as YYYY-MM-DD, times in ISO form with their offset, and missing text as None."""
    columns = {}
    for name, column in table.items():
        if isinstance(column.dtype, pd.DatetimeTZDtype):
            columns[name] = column.map(pd.Timestamp.isoformat, na_action="ignore").astype("str")
        elif column.dtype.kind == "M":
            columns[name] = column.dt.strftime("%Y-%m-%d")
        elif column.dtype.kind == "O":
            columns[name] = column.astype("str").replace("", None)
    return table.assign(**columns)


def to_csv(table: pd.DataFrame) -> str:
    """Text that a spreadsheet would run as a formula gets the leading apostrophe that keeps it text."""
    table, formula = plain(table), re.compile(FORMULA)
    guarded = {
        name: column.replace({text: f"'{text}" for text in column.dropna().unique() if formula.match(text)})
        for name, column in table.items()
        if column.dtype.kind == "O"
    }
    headers = [formula.sub("'", name) for name in table.columns]
    return str(table.assign(**guarded).to_csv(index=False, header=headers, lineterminator="\n"))
