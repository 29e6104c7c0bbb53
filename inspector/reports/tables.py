"""A table on a page: a capped view for reading, and every row, unrounded, as CSV."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from html import escape
from typing import NamedTuple

from markupsafe import Markup

from inspector.analysis.study import Row
from inspector.core.codes import BREAKDOWN
from inspector.text.spreadsheet import to_csv

# Without this mark, Excel reads UTF-8 in the PC's own code page, which garbles Korean.
_UTF8_MARK = "\ufeff"


class Bar(NamedTuple):
    """In percent of a cell's width."""

    left: float
    width: float
    dot: float | None = None


class Cell(NamedTuple):
    text: str
    note: str = ""
    bar: Bar | None = None
    # What to sort by, where the text would sort wrongly.
    key: int | None = None
    # Whether the figure rests on too little truth.
    thin: bool = False


@dataclass(frozen=True)
class Column:
    head: str
    cell: Callable[[Row], Cell | str]
    # The statistical name, or the denominator.
    subhead: str = ""
    # A class of the stylesheet: "n" for numbers, "r" for a figure with a note, "t" for text, "b" for a bar.
    kind: str = "n"


@dataclass(frozen=True)
class Table:
    title: str
    # Names the CSV file.
    stem: str
    columns: Sequence[Column]
    rows: Sequence[Row]
    fields: Sequence[str]
    most: int = 12
    # What the rows that are shown have in common, where there are too many to show all.
    first_are: str = "the first"
    sortable: bool = True

    def html_rows(self) -> Iterator[str]:
        for row in self.rows[: self.most]:
            opening = '<tr class="marked">' if row.get("marked") else "<tr>"
            yield f"{opening}{cells(self.columns, row)}</tr>"

    def csv(self, most: int | None = None) -> str:
        rows = self.rows[:most]
        columns = ([row[name].date() if name == "day" else row[name] for row in rows] for name in self.fields)
        return _UTF8_MARK + to_csv([name.removeprefix(BREAKDOWN) for name in self.fields], columns, newline="\r\n")


@dataclass(frozen=True)
class Section:
    """A heading, the answer, the reasons and the figures."""

    title: str
    lead: str = ""
    notes: Sequence[str] = ()
    table: Table | None = None
    # Whether its table is of so little interest that it starts closed.
    folded: bool = False


def cells(columns: Sequence[Column], row: Row) -> Markup:
    """Pages hold thousands of cells, which a template would take five times as long to set."""
    return Markup("".join([_cell(column.kind, column.cell(row)) for column in columns]))


def _cell(kind: str, cell: Cell | str) -> str:
    opening = "<td" if kind == "n" else f'<td class="{kind}"'
    if isinstance(cell, str):
        return f"{opening}>{escape(cell)}</td>"
    key = "" if cell.key is None else f' data-key="{cell.key:d}"'
    text = _bar(cell.bar) if cell.bar else escape(cell.text)
    if kind == "r" and text:
        text = f"<i>{text}</i>" if cell.thin else f"<span>{text}</span>"
    note = f" <small>{escape(cell.note)}</small>" if cell.note else ""
    return f"{opening}{key}>{text}{note}</td>"


def _bar(bar: Bar) -> str:
    stretch = f'<i style="left:{bar.left:.1f}%;width:{bar.width:.1f}%"></i>'
    if bar.dot is None:
        return f'<div class="bar">{stretch}</div>'
    return f'<div class="bar range">{stretch}<b style="left:{bar.dot:.1f}%"></b></div>'
