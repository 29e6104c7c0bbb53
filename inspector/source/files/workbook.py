"""Excel and OpenDocument workbooks."""

import re
from collections.abc import Collection, Iterator, Sequence
from datetime import date, datetime, time
from pathlib import Path
from typing import Any

import pyarrow as pa
from python_calamine import CalamineError, CalamineSheet, CalamineWorkbook, CellError, SheetTypeEnum, SheetVisibleEnum

from inspector.core.errors import first_line, suggest
from inspector.source.column_map import plain_name
from inspector.source.files.table import HEAD_ROWS, Sheet, Unreadable, batches, header_fit

SUFFIXES = (".xlsx", ".xlsm", ".xlsb", ".xls", ".ods")
# A spreadsheet keeps 15 digits of a number.
_EXACT = 1e15
_WRITTEN_DATE = re.compile(r"\s*(\d\d?)[-/.](\d\d?)[-/.](\d{4}|\d\d)\b")
# How a ZIP archive and an old Office file begin.
_SIGNATURES = (b"PK", b"\xd0\xcf")


def is_text(path: Path) -> bool:
    """Whether the file only bears a workbook's name, as the exports of many web systems do."""
    with path.open("rb") as file:
        return file.read(2) not in (b"", *_SIGNATURES)


def open_workbook(path: Path, wanted: Collection[str], sheet: str | None) -> Sheet:
    merges = path.suffix.lower() != ".ods"
    try:
        with path.open("rb") as file, CalamineWorkbook.from_filelike(file) as book:
            sheets = [book.get_sheet_by_name(name, load_merged_cells=merges) for name in _sheet_names(book, sheet)]
    except CalamineError as error:
        raise Unreadable(
            f"it is not a workbook that opens ({first_line(error)}). Save it again as XLSX or CSV, with no password."
        ) from None
    found = [(*head, sheet) for sheet in sheets if (head := _header(sheet, wanted))]
    if not found:
        return Sheet([], lambda _: iter(()), "an empty workbook")
    header, above, chosen = max(found, key=lambda head: header_fit(head[0], wanted))
    alike = [other.name for names, _, other in found if header_fit(names, wanted)[0] == header_fit(header, wanted)[0]]
    if len(alike) > 1 and header_fit(header, wanted)[0]:
        listed = ", ".join(map(repr, alike))
        raise Unreadable(f"the sheets {listed} all have these columns. Name one in `source.sheet`.")

    def rows(places: Sequence[int]) -> Iterator[pa.RecordBatch]:
        cells = _cells(chosen, merges)[above:]
        for place in places:
            if plain_name(header[place]) in map(plain_name, wanted):
                _refuse_swapped_dates([row[place] for row in cells], header[place])
        texts = ([cell if type(cell) is str else _text(cell) for cell in row] for row in cells)
        return batches(texts, header, places, wanted)

    return Sheet(header, rows, f"the sheet '{chosen.name}', header in row {above}")


def _sheet_names(book: CalamineWorkbook, sheet: str | None) -> list[str]:
    sheets = [found for found in book.sheets_metadata if found.typ == SheetTypeEnum.WorkSheet]
    if sheet is None:
        return [found.name for found in sheets if found.visible == SheetVisibleEnum.Visible]
    if names := [found.name for found in sheets if plain_name(found.name) == plain_name(sheet)]:
        return names
    raise Unreadable(f"it has no sheet '{sheet}', which `source.sheet` names. {suggest(sheet, book.sheet_names)}")


def _header(sheet: CalamineSheet, wanted: Collection[str]) -> tuple[list[str], int] | None:
    if not sheet.height:
        return None
    head = [list(map(_text, row)) for row in sheet.to_python(skip_empty_area=False, nrows=HEAD_ROWS)]
    header = max(head, key=lambda row: header_fit(row, wanted))
    return header, head.index(header) + 1


def _cells(sheet: CalamineSheet, merges: bool) -> list[list[Any]]:
    """The sheet's rows. A cell that is merged down over several rows is repeated in each."""
    cells: list[list[Any]] = sheet.to_python(skip_empty_area=False, preserve_errors=True)
    for (top, left), (bottom, _) in sheet.merged_cell_ranges if merges else ():
        for row in cells[top + 1 : bottom + 1]:
            if left < len(row):
                row[left] = cells[top][left]
    return cells


def _refuse_swapped_dates(cells: list[Any], name: str) -> None:
    """Raises if a spreadsheet read dates the wrong way round: it swaps days 1 to 12, and leaves the rest as text."""
    dates = [cell for cell in cells if isinstance(cell, date)]
    if all(cell.day == cell.month for cell in dates) or any(cell.day > 12 for cell in dates):
        return
    texts = [found for cell in cells if type(cell) is str and (found := _WRITTEN_DATE.match(cell))]
    if texts and all(max(int(found[1]), int(found[2])) > 12 for found in texts):
        example = next(cell for cell in dates if cell.day != cell.month)
        raise Unreadable(
            f"in the column '{name}', a spreadsheet seems to have swapped day and month. Later days are text, like "
            f"'{texts[0].string}', and days 1 to 12 are dates, like {example.day} {example:%B %Y}. "
            "Use the original export, or import it again with the right order of day and month."
        )


def _text(cell: Any) -> str:
    if isinstance(cell, CellError):
        # A lookup that found nothing.
        return "" if cell.value == "#N/A" else cell.value
    if isinstance(cell, int | float) and not isinstance(cell, bool) and float(cell).is_integer():
        return str(int(cell)) if abs(cell) < _EXACT else f"{cell:.14E}"
    # A workbook does not tell a date from its midnight.
    return str(datetime.combine(cell, time()) if type(cell) is date else cell)
