"""Exports as people and spreadsheets save them."""

import gzip
import os
import uuid

import openpyxl
import pandas as pd
import pyarrow as pa
import pytest
from hypothesis import given
from hypothesis import strategies as st
from pyarrow import parquet

from inspector.core.errors import InspectorError
from inspector.source.files import delimited
from inspector.source.files.export import Export
from inspector.source.frame import Frame
from inspector.source.request import ReadRequest
from tests.source.expected import FIELDS, NOW, assert_holds, assert_reads_as, usual_rows, with_files

ROWS = usual_rows()
CLEAN = ROWS.to_csv(index=False)
HEADER, *BODY = CLEAN.splitlines(keepends=True)
IN_KOREAN = ROWS.replace({"OK": "양품", "NG": "불량"}).to_csv(index=False)

SAVED = {
    "clean": CLEAN,
    "bom": CLEAN.encode("utf-8-sig"),
    "cp949": IN_KOREAN.encode("cp949"),
    "utf-16": CLEAN.encode("utf-16"),
    "unicode text": ROWS.to_csv(index=False, sep="\t", lineterminator="\r\n").encode("utf-16"),
    "utf-8 unlike any language": ROWS.assign(note="Fië Tîsö-Beçgümü").to_csv(index=False),
    "semicolons and decimal commas": ROWS.to_csv(index=False, sep=";", decimal=",", date_format="%d.%m.%Y %H:%M:%S"),
    "quoted decimal commas": ROWS.to_csv(index=False, decimal=","),
    "sep line": "sep=;\r\n" + ROWS.to_csv(index=False, sep=";"),
    "crlf": CLEAN.replace("\n", "\r\n"),
    "cr": CLEAN.replace("\n", "\r"),
    "no last newline": CLEAN.rstrip(),
    "spaces after commas": CLEAN.replace(",", ", "),
    "all quoted": ROWS.to_csv(index=False, quoting=1),
    "blank rows": "\n" + HEADER + "\n,,,,,,\n".join(BODY) + ",,,,,,\n\n",
    "title": "Inspection report, March\nPrinted 2026-04-01,,,,,,\n\n" + CLEAN,
    "title of two lines": '"Inspection\nreport",,,,,,\n' + CLEAN,
    "total": CLEAN + "\nTotal,,252,,,31,30\nEnd of report\n",
    "files joined": HEADER + "".join(BODY[:50]) + "\ufeff" + HEADER + "".join(BODY[50:]),
    "comma after each row": HEADER + "".join(BODY).replace("\n", ",\n"),
    "header in capitals": HEADER.upper().replace(",", " ,") + "".join(BODY),
    "index column": ROWS.to_csv(),
    "line break in a note": ROWS.assign(note='see "A",\nthen B').to_csv(index=False),
    "dashes under the header": HEADER + ",".join(["-----"] * 7) + "\n" + "".join(BODY),
    "units and types under the header": HEADER
    + ",,,yyyy-mm-dd,0-1,OK/NG,OK/NG\n"
    + "text,text,text,datetime2(3),real,text,text\n"
    + "".join(BODY),
    "a later header in another order": ROWS[:99].to_csv(index=False) + ROWS[99:].iloc[:, ::-1].to_csv(index=False),
    "a later header with fewer columns": ROWS[:99].assign(tool="OK").iloc[:, ::-1].to_csv(index=False)
    + ROWS[99:].to_csv(index=False),
    "a later header with more columns": ROWS[:99].to_csv(index=False)
    + "\n"
    + ROWS[99:].to_csv().upper().replace("NAN", ""),
    "spaces and quoted times": ROWS.to_csv(index=False, sep=" "),
    "aligned columns": ROWS.to_string(index=False),
    "inch mark in a note": CLEAN.replace("\n", ',5" disc\n'),
}


def saved(plant, content, name="a.csv", **source):
    with_files(plant, **source)
    (plant.folder / "exports" / name).write_bytes(content.encode() if isinstance(content, str) else content)
    return plant


def saved_book(plant, *rows_by_sheet, **source):
    book = openpyxl.Workbook()
    book.remove(book.active)
    for number, rows in enumerate(rows_by_sheet, 1):
        sheet = book.create_sheet(f"Sheet {number}")
        for row in rows:
            sheet.append(row)
    book.save(with_files(plant, **source).folder / "exports/a.xlsx")
    return book


def cells(rows):
    return [list(rows), *rows.astype(object).to_numpy().tolist()]


@pytest.mark.parametrize("way", SAVED)
def test_a_csv_gives_the_same_result_however_it_was_saved(plant, way):
    assert_reads_as(saved(plant, SAVED[way]), ROWS)


@pytest.mark.parametrize("way", ["clean", "total"])
def test_a_run_stores_that_result_and_opens_no_data_alert(plant, way):
    saved(plant, SAVED[way]).run(now=NOW)
    assert_holds(plant, ROWS)
    assert "data" not in [alert["kind"] for alert in plant.alerts("--all")]


@pytest.mark.parametrize(
    "way",
    [
        "clean",
        "utf-16",
        "cp949",
        "comma after each row",
        "line break in a note",
        "total",
        *(way for way in SAVED if "later" in way),
    ],
)
def test_the_edges_of_blocks_change_nothing(plant, way, monkeypatch):
    monkeypatch.setattr(delimited, "BLOCK_BYTES", 2000)
    assert_reads_as(saved(plant, SAVED[way]), ROWS)


def test_a_total_in_a_file_of_many_blocks_is_not_counted_as_a_unit(plant, monkeypatch):
    monkeypatch.setattr(delimited, "BLOCK_BYTES", 2000)
    saved(plant, SAVED["total"]).run(now=NOW)
    assert_holds(plant, ROWS)


def test_rows_may_stop_short_of_their_empty_cells(plant):
    rows = usual_rows(audit=0.3)
    saved(plant, rows.to_csv(index=False).replace(",\n", "\n")).run(now=NOW)
    assert_holds(plant, rows)


def test_formats_mix_in_one_folder_and_lock_files_are_passed_over(plant):
    folder = saved(plant, ROWS[:50].to_csv(index=False, sep="\t"), "a.TSV").folder / "exports"
    ROWS[50:100].astype({"line": "category", "score": "float32"}).to_parquet(folder / "b.parquet")
    ROWS[100:150].to_excel(folder / "c.xlsx", index=False)
    (folder / "d.csv.gz").write_bytes(gzip.compress(ROWS[150:].to_csv(index=False).encode()))
    for name, content in {"~$c.xlsx": "lock", ".~lock.a.csv": "lock", "notes.docx": "x", "failed.csv": ""}.items():
        (folder / name).write_text(content)
    plant.run(now=NOW)
    assert_holds(plant, ROWS)


def test_a_workbook_with_a_cover_a_title_date_cells_and_merged_cells(plant):
    book = saved_book(plant, [["Summary"], ["units", 252]], [["March"], [], *cells(ROWS), [], ["Total", None, 252]])
    book["Sheet 2"].merge_cells("A4:A129")
    book.save(plant.folder / "exports/a.xlsx")
    plant.run(now=NOW)
    assert_holds(plant, ROWS)


def test_a_workbook_with_a_date_cell_and_a_time_cell(plant):
    rows = ROWS.assign(day=ROWS["time"].dt.date, time=ROWS["time"].dt.time)
    saved_book(plant, cells(rows), columns={"time": "day + time"})
    plant.run(now=NOW)
    assert_holds(plant, ROWS)


def test_of_two_sheets_with_the_columns_one_must_be_named(plant):
    saved_book(plant, cells(ROWS[:9]), cells(ROWS))
    assert "`source.sheet`" in plant.run(now=NOW, expect=2).stderr
    assert "Did you mean 'Sheet 2'" in plant.configure(source={"sheet": "Sheet2"}).run(now=NOW, expect=2).stderr
    plant.configure(source={"sheet": "sheet 2"}).run(now=NOW)
    assert_holds(plant, ROWS)


def test_an_encoding_can_be_named(plant):
    rows = ROWS.replace("2호기", "Łódź", regex=True)
    saved(plant, rows.to_csv(index=False).encode("cp1250"), encoding="cp1250").run(now=NOW)
    assert_holds(plant, rows)


REFUSED = {
    "`source.time_format`": CLEAN.replace("2026-03-1", "2026-03-0").replace("2026-03-03", "03/04/2026"),
    "Put quotes around a value": CLEAN.replace(",0.", ",0,"),
    "takes in the rows below it": HEADER + "".join(BODY[:9]) + BODY[9].replace(",L1-", ',"L1-') + "".join(BODY[10:]),
    "rounded the unit '1.23457E+18'": ROWS.assign(unit="1.23457E+18").to_csv(index=False),
    "it has no header": "".join(BODY),
    "its header changes further down": CLEAN + ROWS.rename(columns={"truth": "finding"}).to_csv(index=False),
    "parted by spaces": ROWS.assign(batch=ROWS["batch"].mask(ROWS.index == 9, "")).to_string(index=False),
    "spreadsheet error #VALUE!": ROWS.assign(line=ROWS["line"].mask(ROWS.index == 9, "#VALUE!")).to_csv(index=False),
    "Name the right one in `source.encoding`": CLEAN.replace("2호기", "正常").replace("L1", "异常").encode("gbk"),
    "has no column 'truth'": ROWS.drop(columns="truth").to_csv(index=False),
    "2 columns named 'truth'": pd.concat([ROWS, ROWS["verdict"].rename("truth")], axis=1).to_csv(index=False),
}


@pytest.mark.parametrize("cause", REFUSED)
def test_a_file_that_is_open_to_doubt_gets_a_message_with_the_cause(plant, cause):
    assert cause in saved(plant, REFUSED[cause]).run(now=NOW, expect=2).stderr
    assert plant.metrics() == []


def test_text_in_another_encoding_than_the_one_named_is_refused(plant):
    assert "`source.encoding`" in saved(plant, SAVED["cp949"], encoding="utf-8").run(now=NOW, expect=2).stderr


@pytest.mark.parametrize(("name", "code"), [("b.xlsx", 2), ("b.parquet", 1), ("b.csv.gz", 1)])
def test_a_damaged_file_is_named_and_the_history_stays(plant, name, code):
    saved(plant, CLEAN).run(now=NOW)
    assert name in saved(plant, "PK half written", name).run(now=NOW, expect=code).stderr
    assert_holds(plant, ROWS)


def test_a_glob_reaches_into_folders_whatever_the_case_of_the_ending(plant):
    (plant.folder / "exports/03").mkdir(parents=True)
    saved(plant, CLEAN, "03/A.CSV", files="exports/**/*.csv").run(now=NOW)
    assert_holds(plant, ROWS)
    assert "no file matches" in with_files(plant, "exports/*.xlsx").run(now=NOW, expect=2).stderr


@given(
    st.lists(st.binary(max_size=8) | st.sampled_from([HEADER.encode(), BODY[0].encode(), b'"', b",", b"\n", b"\r"])),
    st.sampled_from([".csv", ".csv", ".xlsx", ".parquet"]),
)
def test_garbage_gets_a_message_that_names_the_file_or_gives_rows(tmp_path, pieces, suffix):
    (path := tmp_path / f"garbage{suffix}").write_bytes(b"".join(pieces))
    try:
        chunks = list(Export.at(path).read(dict(zip(FIELDS, FIELDS, strict=True)), None, None))
    except InspectorError as error:
        assert os.fspath(path) in str(error)
    else:
        assert all(chunk.schema.names == list(FIELDS) for chunk in chunks)


@pytest.mark.parametrize(
    ("name", "content"),
    [
        ("a.xls", SAVED["unicode text"]),
        ("a.xls", "<html><table><tr><td colspan=7>March</table>" + ROWS.to_html(index=False)),
        ("A.CSV.GZ", gzip.compress(CLEAN.encode())),
    ],
    ids=["text", "html", "gzip"],
)
def test_a_file_is_read_as_what_it_is_whatever_its_name(plant, name, content):
    assert_reads_as(saved(plant, content, name, files="exports/*" + name[1:].lower()), ROWS)


@pytest.mark.parametrize("encoding", ["gbk", "cp932", "cp950"])
@pytest.mark.parametrize(("good", "bad"), [("合格", "不合格"), ("良品", "不良品"), ("OK", "不良"), ("良", "否")])
def test_a_file_with_few_words_is_read_in_the_encoding_that_gives_them(plant, encoding, good, bad):
    rows, words = usual_rows(lines=("L1",)), {"good": [good], "defect": [bad]}
    content = rows.replace({"OK": good, "NG": bad}).to_csv(index=False).encode(encoding)
    assert_reads_as(saved(plant, content, values={"verdict": words, "truth": words}), rows)


def test_a_first_unit_without_a_time_is_not_taken_for_a_row_of_units(tmp_path):
    (path := tmp_path / "a.csv").write_text(ROWS.assign(time=ROWS["time"].mask(ROWS.index == 0)).to_csv(index=False))
    assert sum(map(len, Export.at(path).read({name: name for name in FIELDS}, None, None))) == len(ROWS)


def test_a_file_of_results_needs_no_time_or_verdict(tmp_path):
    (path := tmp_path / "a.csv").write_text("sn,found\n--,--\nvarchar(9),text\nA,NG\nfound,sn\nOK,B\n")
    rows = pa.Table.from_batches(Export.at(path).read({"unit": "sn", "truth": "found"}, None, None))
    assert rows.to_pydict() == {"unit": ["A", "B"], "truth": ["NG", "OK"]}


def test_a_workbook_may_change_its_header_and_a_failed_lookup_is_no_result(plant):
    rows = usual_rows(audit=0.5)
    shown = rows.fillna({"truth": "#N/A"})
    saved_book(plant, cells(shown[:99]) + cells(shown[99:].iloc[:, ::-1]))
    assert_reads_as(plant, rows)


def test_an_error_cell_in_a_workbook_is_named(plant):
    saved_book(plant, cells(ROWS.assign(truth=ROWS["truth"].mask(ROWS.index == 9, "#REF!"))))
    assert "'truth' holds the spreadsheet error #REF!" in plant.run(now=NOW, expect=2).stderr


@pytest.mark.parametrize("written", ["%d/%m/%Y %H:%M", "%m-%d-%Y %H:%M"])
def test_dates_that_a_spreadsheet_half_swapped_are_named(plant, written):
    rows = usual_rows(start="2026-03-12 06:00")
    shown = [f"{at:{written}}" if at.day > 12 else at.replace(month=at.day, day=at.month) for at in rows["time"]]
    saved_book(plant, cells(rows.assign(time=shown)))
    assert "swapped day and month" in plant.run(now=NOW, expect=2).stderr


@pytest.mark.parametrize("writer", ["spark", "arrow with a zone", "arrow without"])
def test_int96_times_are_instants_unless_the_writer_kept_clock_time(plant, writer):
    times = ROWS["time"] if writer == "arrow without" else ROWS["time"].dt.tz_localize("Asia/Seoul")
    table, path = pa.table(ROWS.assign(time=times)), with_files(plant).folder / "exports/a.parquet"
    parquet.write_table(table, path, use_deprecated_int96_timestamps=True, store_schema=writer != "spark")
    assert_reads_as(plant, ROWS)


@pytest.mark.parametrize("kind", [pa.uuid(), pa.binary(16)], ids=str)
def test_a_uuid_column_is_read_as_its_usual_text(plant, kind):
    ids = [uuid.UUID(int=2**127 + number) for number in range(len(ROWS))]
    table = pa.table(ROWS.drop(columns="unit")).append_column("unit", pa.array([one.bytes for one in ids], kind))
    parquet.write_table(table, with_files(plant).folder / "exports/a.parquet")
    assert_reads_as(plant, ROWS.assign(unit=list(map(str, ids))))


def test_a_dataframe_may_hold_the_date_and_the_time_apart():
    rows = pd.DataFrame({"d": ROWS["time"].dt.normalize(), "t": ROWS["time"].dt.time})
    (found,) = Frame(rows).read(ReadRequest({"time": "d + t"}))
    assert pd.to_datetime(found["time"].to_pylist()).tolist() == ROWS["time"].tolist()
