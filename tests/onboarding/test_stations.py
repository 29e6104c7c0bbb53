"""From `init` to the figures of each station, for a plant whose truth is kept apart."""

import pandas as pd
import pytest
import yaml

from inspector.onboarding import trial
from tests.onboarding.stations_plant import KOREAN, LOOKS_FOR, NOW, counted, draw, export, figures
from tests.onboarding.test_init import edited, initialised, live
from tests.test_docs import CHECKOUT, examples

INSPECTIONS, REVIEWS = draw()


def assert_right(plant, inspections=INSPECTIONS):
    said = plant.cli("check", "--now", NOW).stdout
    plant.run(now=NOW)
    assert figures(plant) == counted(inspections, REVIEWS)
    return " ".join(said.split())


def test_a_folder_of_machine_files_and_a_review_workbook(plant):
    export(plant.folder / "exports", INSPECTIONS, REVIEWS)
    said = assert_right(initialised(plant, plant.folder / "exports"))
    assert f"L1 XRAY {counted(INSPECTIONS, REVIEWS)['L1', 'XRAY']['units']} " in said
    assert f"SCAN_ERR {(INSPECTIONS['cell_id'] == 'SCAN_ERR').sum()}" in said
    assert "800 scored by a `shadow` model" in said
    assert f"{len(REVIEWS)} " in said.partition("Results")[2]
    plant.cli("check", "--now", NOW)


@pytest.mark.parametrize("listed", [slice(None), slice(None, None, -1), slice(4)], ids=["all", "reversed", "machines"])
def test_the_listed_files_in_korean(plant, listed):
    assert_right(initialised(plant, *export(plant.folder / "exports", INSPECTIONS, REVIEWS, KOREAN)[listed]))


@pytest.mark.parametrize("name", ["exports/second_look.csv", "reviews/march.csv", "exports/audit/march.csv"])
def test_reviews_are_found_among_or_near_the_machine_files(plant, name):
    export(plant.folder / "exports", INSPECTIONS, REVIEWS)[-1].unlink()
    (plant.folder / name).parent.mkdir(exist_ok=True)
    REVIEWS.to_csv(plant.folder / name, index=False)
    assert_right(initialised(plant, plant.folder / "exports"))


@pytest.mark.parametrize("tables", [(), ("--table", "log"), ("--table", "qa", "--table", "log")], ids=len)
def test_a_database_with_a_table_of_reviews_is_joined_by_the_values_that_match(plant, tables):
    INSPECTIONS.to_sql("log", plant.engine(), index_label="id")
    REVIEWS.rename(columns={"serial": "ref"}).assign(serial_no=REVIEWS["id"] + 10**6).to_sql("qa", plant.engine())
    assert_right(initialised(plant, plant.folder / "plant.db", *tables))


def test_reviews_that_write_the_type_as_the_finding_on_a_sheet_beside_the_inspections(plant):
    findings = REVIEWS.assign(finding=REVIEWS["code"].replace("", "false call")).drop(columns="code")
    with pd.ExcelWriter(plant.folder / "all.xlsx") as book:
        findings.to_excel(book, sheet_name="Sheet1", index=False)
        INSPECTIONS.to_excel(book, sheet_name="Sheet2", index=False)
    assert_right(initialised(plant, plant.folder / "all.xlsx"))


def test_results_that_do_not_join_are_a_problem_unless_only_part_of_the_source_was_read(plant, monkeypatch):
    mistyped = REVIEWS["serial"].mask(REVIEWS.index.isin(range(100, 120)), REVIEWS["serial"].str.replace("C", "-"))
    export(plant.folder / "exports", INSPECTIONS, REVIEWS.assign(serial=mistyped))
    said = initialised(plant, plant.folder / "exports").cli("check", "--now", NOW, expect=1).stderr
    assert f"20 of {len(REVIEWS)} results" in said
    export(plant.folder / "exports", INSPECTIONS, REVIEWS)
    monkeypatch.setattr(trial, "FILE_BYTES", 1)
    assert "from the newest files" in plant.cli("check", "--now", NOW).stdout


def test_a_type_that_only_the_history_still_has_is_no_problem(plant):
    export(plant.folder / "exports", INSPECTIONS, REVIEWS)
    initialised(plant, plant.folder / "exports").run(now=NOW)
    export(plant.folder / "exports", INSPECTIONS, REVIEWS[~REVIEWS["code"].isin(LOOKS_FOR["XRAY"])])
    assert "looks_for" not in plant.cli("check", "--now", NOW).output


def test_a_station_that_is_blamed_for_the_others_types_is_a_problem(plant):
    export(plant.folder / "exports", INSPECTIONS, REVIEWS)
    edited(initialised(plant, plant.folder / "exports"), {r"looks_for: \[dent": "# looks_for: [dent"})
    assert "VISION hardly ever catches fold, metal" in plant.cli("check", "--now", NOW, expect=1).stderr


def test_with_scores_alone_each_stations_threshold_is_asked_for(plant):
    export(plant.folder / "exports", INSPECTIONS, REVIEWS, drop=["result"])
    initialised(plant, plant.folder / "exports")
    assert "`threshold`" in plant.run(now=NOW, expect=2).stderr
    edited(plant, {"# threshold: 0.5": "threshold: 0.4"})
    assert "Set `stations.VISION.threshold`" in plant.cli("check", "--now", NOW, expect=1).stderr


def test_a_shadow_model_that_nothing_marks_is_a_question(plant):
    export(plant.folder / "exports", INSPECTIONS, REVIEWS, drop=["role"])
    assert "`source.shadow`" in initialised(plant, plant.folder / "exports").run(now=NOW, expect=2).stderr
    assert_right(edited(plant, {"# shadow": "shadow"}))


@pytest.mark.parametrize("role", ["line", "station"])
def test_what_only_the_files_names_say_is_asked_for(plant, role):
    export(plant.folder / "exports", INSPECTIONS, REVIEWS, drop=[role])
    assert "A file's name is not read" in plant.cli("init", plant.folder / "exports").stdout
    assert f'{role}: "?"' in live(plant)
    assert f"`source.columns.{role}`" in plant.run(now=NOW, expect=2).stderr


def test_the_manuals_query_reads_line_and_station_from_the_files_names(plant):
    export(plant.folder / "exports", INSPECTIONS, REVIEWS, drop=["line", "station"])
    settings = yaml.load(initialised(plant, plant.folder / "exports").config_path.read_text("utf-8"), yaml.BaseLoader)
    (query,) = examples("sql", [CHECKOUT / "docs/getting-started.md"])
    settings["source"] |= {"files": None, "url": "duckdb:///:memory:", "query": query}
    settings["source"]["columns"] |= {"line": "line", "station": "station"}
    settings["stations"] = {name: {"looks_for": list(kinds)} for name, kinds in LOOKS_FOR.items()}
    settings["stations"]["VISION"]["higher_score_is"] = "good"
    settings["source"]["higher_score_is"] = "defect"
    plant.config_path.write_text(yaml.safe_dump(settings | {"alerts": None}), "utf-8")
    assert_right(plant)
