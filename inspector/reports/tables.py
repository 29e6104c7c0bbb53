"""A table on a page: its rows rounded for reading, and unrounded as CSV."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from html import escape
from operator import attrgetter
from typing import Any, Generic, NamedTuple, TypeVar

from markupsafe import Markup

from inspector.text.spreadsheet import to_csv

Row = TypeVar("Row")
AnyRow = TypeVar("AnyRow", contravariant=True)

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
class Column(Generic[AnyRow]):
    head: str
    cell: Callable[[AnyRow], Cell | str]
    # The statistical name, or the denominator.
    subhead: str = ""
    # A class of the stylesheet: "n" for numbers, "r" for a figure with a note, "t" for text, "b" for a bar.
    kind: str = "n"


@dataclass(frozen=True)
class Table(Generic[Row]):
    title: str
    # Names the CSV file.
    stem: str
    columns: Sequence[Column[Row]]
    rows: Sequence[Row]
    # The attributes of a row that the CSV holds, such as "figures.recall". A pair gives the header first.
    fields: Sequence[str | tuple[str, str]]
    # What the first rows have in common, for a page that cannot show all.
    first_are: str = "the first"
    sortable: bool = True
    is_marked: Callable[[Row], bool] = lambda _: False
    # Brings the rows that matter most to the top, where they are not all shown.
    priority: Callable[[Row], bool] | None = None

    def ordered(self, shown: int) -> Sequence[Row]:
        cut = len(self.rows) > shown
        return sorted(self.rows, key=self.priority, reverse=True) if self.priority and cut else self.rows

    def html_row(self, row: Row) -> Markup:
        opening = '<tr class="marked">' if self.is_marked(row) else "<tr>"
        return Markup(f"{opening}{cells(self.columns, row)}</tr>")

    def csv(self, rows: Sequence[Row]) -> str:
        fields = [(one.rpartition(".")[2], one) if isinstance(one, str) else one for one in self.fields]
        columns = (list(map(attrgetter(path), rows)) for _, path in fields)
        return _UTF8_MARK + to_csv([header for header, _ in fields], columns, newline="\r\n")


@dataclass(frozen=True)
class Section:
    """A heading, the answer, the reasons and the figures."""

    title: str
    lead: str = ""
    notes: Sequence[str] = ()
    table: Table[Any] | None = None
    # Whether its table is of so little interest that it starts closed.
    folded: bool = False


def cells(columns: Sequence[Column[Row]], row: Row) -> Markup:
    """One row's cells as HTML. Pages hold thousands, which a template would take five times as long to set."""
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
