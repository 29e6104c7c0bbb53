"""The manual's examples run, its links lead somewhere, and it names every setting."""

import re
import shlex
from pathlib import Path

import pandas as pd
import pytest
import yaml
from typer.testing import CliRunner

from inspector.cli import app
from inspector.config import model
from inspector.delivery.probe import check_channels
from tests.plant import DEMO_NOW, simulate
from tests.source.expected import NOW, assert_holds, usual_rows

CHECKOUT = Path(__file__).parents[1]
PAGES = [CHECKOUT / "README.md", *sorted(CHECKOUT.glob("docs/*.md"))]
THEIR_NAMES = {"time": "inspected_at", "line": "line_id", "batch": "lot_no", "unit": "serial_no"}
THEIR_NAMES |= {"verdict": "ai_result", "truth": "finding"}


def examples(language, pages=PAGES):
    texts = (page.read_text("utf-8") for page in pages)
    return [block for text in texts for block in re.findall(rf"```{language}\n(.*?)```", text, re.DOTALL)]


def run_commands(blocks, now):
    lines = (re.sub(r" > \S+", "", line) for block in blocks for line in block.splitlines())
    for command, *arguments in (
        shlex.split(line, comments=True)[1:] for line in lines if line.startswith("inspector ")
    ):
        if command != "schedule":
            clock = ["--now", now] if command in ("run", "check", "ack", "suspects") else []
            result = CliRunner().invoke(app, [command, *arguments, *clock])
            assert result.exit_code == (3 if "--fail-on-alert" in arguments else 0), (command, result.output)


def test_getting_started_leads_to_a_dashboard(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    Path("exports").mkdir()
    usual_rows().rename(columns=THEIR_NAMES).to_csv("exports/march.csv", index=False)
    run_commands(examples("sh", [CHECKOUT / "docs/getting-started.md"]), NOW)
    assert "2호기" in Path("reports/index.html").read_text("utf-8")


def test_commands_and_python_examples_work_on_the_demo(demo, tmp_path, monkeypatch):
    monkeypatch.chdir(demo[0].copy(tmp_path).folder)
    run_commands(examples("sh", [page for page in PAGES[1:] if page.stem != "getting-started"]), DEMO_NOW)
    names = {}
    for block in examples("python"):
        exec(block, names)
    assert set(names["weekly"]["line"]) == {"L1", "L2", "L3", "L4"}


SETTINGS = [yaml.load(block, yaml.BaseLoader) for block in examples("yaml")]
SOURCES = [one["source"] for one in SETTINGS if "columns" in one.get("source", ())]


@pytest.mark.parametrize("settings", [one for one in SETTINGS if one.get("source") not in SOURCES], ids=str)
def test_an_example_of_settings_is_valid(plant, monkeypatch, settings):
    workflow = "https://prod-1.westus.logic.azure.com:443/workflows/1f/triggers/manual/paths/invoke?sig=AbC"
    for name in re.findall(r"\$\{(\w+)\}", str(settings)):
        monkeypatch.setenv(name, workflow if "URL" in name else "T1A2B3")
    rows = simulate().assign(station="XRAY", defect_type="")
    assert not any(check_channels(plant.load(rows, **settings).config).values())


@pytest.mark.parametrize("source", SOURCES, ids=lambda source: str(source)[30:110])
def test_an_example_of_a_source_gives_the_right_counts(plant, source):
    rows = usual_rows(audit=0.6)
    if "sorted_lots" in source.get("query", ""):
        rows = usual_rows().assign(truth=lambda rows: rows["truth"].where(rows["batch"].str[-1] < "6"))
    theirs = rows.rename(columns=THEIR_NAMES)
    checked = theirs.dropna(subset="finding")
    day, clock = (theirs["inspected_at"].dt.strftime(form) for form in ("%Y-%m-%d", "%H:%M:%S"))
    for table, content in {
        "inspections": theirs.drop(columns="finding"),
        "reviews": checked[["serial_no", "finding"]].assign(reviewed_at=pd.Timestamp("2026-03-20")),
        "sorted_lots": checked[["lot_no"]].drop_duplicates(),
        "defects": checked.loc[checked["finding"] == "NG", ["serial_no"]],
        "results": theirs.drop(columns="inspected_at").assign(work_date=day, work_time=clock),
    }.items():
        content.to_sql(table, plant.engine(), index=False)
    for folder in ("lake", "exports"):
        (plant.folder / folder).mkdir()
    theirs.to_parquet(plant.folder / "lake/march.parquet")
    theirs.to_csv(plant.folder / "exports/march.csv", index=False)
    plant.configure(source={"url": None, "table": None} | source).run(now=NOW)
    assert_holds(plant, rows)


def test_the_reference_names_every_setting():
    named = set(re.findall(r"`(\w+)`", (CHECKOUT / "docs/config.md").read_text("utf-8")))
    keys = {
        field.alias or name
        for section in model.ConfigSection.__subclasses__()
        for part in (section, *section.__subclasses__())
        for name, field in part.model_fields.items()
    }
    assert keys <= named


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links_lead_somewhere(page):
    for name, anchor in re.findall(r"\]\(([^)#]*)#?([^)]*)\)", page.read_text("utf-8")):
        target = page.parent / name if name else page
        assert target.is_file()
        if anchor:
            assert re.search(
                rf"^#+ {anchor.replace('-', ' ')}$", target.read_text("utf-8"), re.IGNORECASE | re.MULTILINE
            )
