"""Every kind of page, opened from disk in Chromium."""

import io
import re
from datetime import datetime, timedelta
from urllib.parse import urldefrag
from urllib.request import urlopen

import pandas as pd
import pytest

from inspector.text.formats import percent
from inspector.text.paths import line_path
from tests.reports.plants import ODD_NAMES, PLANTS

KINDS = ("index.html", "archive.html", "slice.html", "lines/*.html", "alerts/*.html", "nightly/*.html")


def reports(plant):
    return plant.folder / "reports"


def one_of_each_kind(plant):
    """With stations, the last of `lines` is a station's page, so that of a line is added."""
    of_stations = [reports(plant) / line_path("L1")] if "station" in plant.rows else []
    return of_stations + [path for kind in KINDS for path in sorted(reports(plant).glob(kind))[-1:]]


def fetch(address):
    assert address.startswith(("file:", "data:"))
    with urlopen(address) as response:
        return response.read()


def download(page, title):
    address = page.locator(f'a.csv[aria-label$=": {title}"]').first.evaluate("link => link.href")
    return pd.read_csv(io.BytesIO(fetch(address)), encoding="utf-8-sig", dtype={"line": str, "batch": str})


@pytest.mark.parametrize("name", PLANTS)
def test_pages_are_light_fit_the_screen_and_have_no_dead_link(drawn, visit, name):
    plant = drawn(name)
    assert max(path.stat().st_size for path in reports(plant).rglob("*.html")) < 500_000
    widths = [390, 1440]
    for path in one_of_each_kind(plant):
        page = visit(path)
        page.evaluate("document.querySelectorAll('details').forEach(fold => fold.open = true)")
        # Starting at the width that the last page left saves a layout.
        widths.reverse()
        for width in widths:
            page.set_viewport_size({"width": width, "height": 900})
            assert page.evaluate("document.documentElement.scrollWidth") <= width, path
        for link in page.evaluate("[...new Set([...document.links].map(link => link.href))]"):
            address, anchor = urldefrag(link)
            assert (f'id="{anchor}"' if anchor else "") in fetch(address).decode(), link
        assert not re.search(r"\b(nan|NaN|NaT|inf)\b", page.inner_text("body")), path


@pytest.mark.parametrize("name", ["drop", "no truth", "stations"])
def test_axe_finds_nothing_serious(drawn, visit, axe_source, name):
    for path in one_of_each_kind(drawn(name)):
        page = visit(path)
        page.evaluate(axe_source)
        violations = page.evaluate("axe.run({resultTypes: ['violations'], preload: false})")["violations"]
        serious = [(v["id"], v["nodes"][0]["html"]) for v in violations if v["impact"] in ("serious", "critical")]
        assert not serious, path


def test_the_figures_are_those_of_the_metrics_command(drawn, visit):
    plant = drawn("drop")
    last_day = plant.metrics("day")[-1]["day"]
    for name, expected in {
        line_path("L2"): plant.total("--line", "L2"),
        "slice.html": plant.total(),
        f"nightly/{last_day}.html": plant.total("--from", last_day),
    }.items():
        shown = visit(reports(plant) / name).locator("[data-field]").all()
        assert {"recall", "fn", "fp", "units"} <= {one.get_attribute("data-field") for one in shown}
        for one in shown:
            value = expected[one.get_attribute("data-field")]
            assert one.inner_text() == (percent(value) if isinstance(value, float) else f"{value:,}")

    for name, title, expected in (
        ("index.html", "Lines", plant.metrics("line")),
        (line_path("L2"), "Shifts", plant.metrics("line,day,shift", "--line", "L2")),
        (line_path("L2"), "Batches", plant.metrics("line,batch", "--line", "L2")),
    ):
        found, expected = download(visit(reports(plant) / name), title), pd.DataFrame(expected)
        keys = [key for key in ("line", "day", "shift", "batch") if key in found and key in expected]
        fields = [field for field in expected.select_dtypes("number") if field in found]
        assert {"tp", "fn", "recall", "recall_low"} <= set(fields)
        tables = (table.set_index(keys).sort_index()[fields] for table in (found, expected))
        pd.testing.assert_frame_equal(*tables, check_dtype=False, atol=1e-12)


def test_a_page_says_when_it_has_gone_stale(drawn, visit):
    path = reports(drawn("drop")) / "index.html"
    drawn_at = datetime.fromisoformat(visit(path).get_attribute("meta[name=drawn]", "content"))
    assert "out of date" not in visit(path, drawn_at + timedelta(hours=23)).inner_text("body")
    assert "It was drawn 3 days ago" in visit(path, drawn_at + timedelta(days=3)).inner_text("body")


def test_a_table_sorts_by_number_both_ways(drawn, visit):
    page = visit(reports(drawn("drop")) / line_path("L2"))
    page.locator("summary", has_text="Batches").click()
    table = page.get_by_role("group", name="Batches", exact=True)
    head = table.locator("th", has_text="Catches")
    cells = table.locator(f"tbody td:nth-child({head.evaluate('head => head.cellIndex') + 1})")
    for falling in (False, True):
        head.get_by_role("button").click()
        catches = list(map(int, cells.all_inner_texts()))
        assert catches == sorted(catches, reverse=falling)
        assert min(catches) < 10 < max(catches)


def test_odd_names_appear_as_typed_and_stay_text(drawn, visit):
    plant = drawn("odd names")
    page = visit(reports(plant) / "index.html")
    assert set(page.locator("table.lines tbody th").all_inner_texts()) == set(ODD_NAMES)
    assert set(download(page, "Lines")["line"]) == set(ODD_NAMES) - {"=1+1"} | {"'=1+1"}
    assert len({path.name.lower() for path in reports(plant).glob("lines/*")}) == len(ODD_NAMES)
    assert {path.name for path in plant.folder.iterdir() if "history" not in path.name} == {
        "config.yaml",
        "plant.db",
        "reports",
    }
    for line in ODD_NAMES:
        page = visit(reports(plant) / line_path(line))
        assert line in page.inner_text("h1")
        assert set(ODD_NAMES) <= set(page.locator("td.t").all_text_contents())
    for path in reports(plant).rglob("*.html"):
        assert (text := path.read_text("utf-8")).count("<script>") == 1
        assert text.count("<b>") <= text.count("</b>")


def test_the_nightly_report_stands_alone_and_prints_on_a_few_sheets(drawn, visit):
    page = visit(next(reports(drawn("drop")).glob("nightly/*.html")))
    assert all(link.startswith("data:") for link in page.evaluate("[...document.links].map(link => link.href)"))
    headings = page.locator("h2").all_inner_texts()
    assert (headings[0], headings[-1]) == ("Escapes confirmed for this day", "Settings in force")
    assert len(re.findall(rb"/Type\s*/Page\b", page.pdf(format="A4"))) in (1, 2, 3)
