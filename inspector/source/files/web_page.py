"""A table in HTML, which is what many web systems save under the name .xls."""

from collections.abc import Collection, Iterator, Sequence
from html.parser import HTMLParser

import pyarrow as pa

from inspector.source.files.table import HEAD_ROWS, Sheet, Unreadable, batches, header_fit

# The most columns that HTML lets one cell span.
_WIDEST = 1000


def open_web_page(text: str, wanted: Collection[str]) -> Sheet:
    page = _Page()
    page.feed(text)
    page.end_row()
    if not (cells := page.rows):
        raise Unreadable("it is a web page (HTML) or XML with no table that we can read. Save it as XLSX or CSV.")
    header = max(cells[:HEAD_ROWS], key=lambda row: header_fit(row, wanted))
    above = cells.index(header) + 1

    def rows(places: Sequence[int]) -> Iterator[pa.RecordBatch]:
        return batches(cells[above:], header, places, wanted)

    return Sheet(header, rows, f"a web page (HTML), header in row {above}")


class _Page(HTMLParser):
    """Collects the rows of a page's tables. A cell that spans rows is repeated in each."""

    def __init__(self) -> None:
        super().__init__()
        self.rows: list[list[str]] = []
        # The pieces of each cell's text, by column.
        self._row: dict[int, list[str]] = {}
        self._cell: list[str] = []
        # By column, a cell from above and how many more rows it spans.
        self._spanning: dict[int, tuple[list[str], int]] = {}

    def handle_starttag(self, tag: str, attrs: list[tuple[str, str | None]]) -> None:
        if tag == "tr":
            self.end_row()
            self._row = {place: cell for place, (cell, _) in self._spanning.items()}
            self._spanning = {place: (cell, left - 1) for place, (cell, left) in self._spanning.items() if left > 1}
        elif tag in ("td", "th"):
            spans = {name: int(value) for name, value in attrs if name.endswith("span") and value and value.isdecimal()}
            place = min(set(range(len(self._row) + 1)) - self._row.keys())
            self._row |= {place + more: [] for more in range(min(spans.get("colspan") or 1, _WIDEST))}
            self._cell = self._row[place]
            if spans.get("rowspan", 1) > 1:
                self._spanning[place] = (self._cell, spans["rowspan"] - 1)
        elif tag == "br":
            self._cell.append(" ")

    def handle_endtag(self, tag: str) -> None:
        if tag in ("td", "th", "tr", "table"):
            self._cell = []

    def handle_data(self, data: str) -> None:
        self._cell.append(data)

    def end_row(self) -> None:
        if self._row:
            cells = (self._row.get(place, ()) for place in range(max(self._row) + 1))
            self.rows.append([" ".join("".join(cell).split()) for cell in cells])
        self._row, self._cell = {}, []
