"""What the listing commands and the API print and return."""

import csv
import io
import subprocess
import sys

import pytest

import inspector
from inspector.core.fields import FIGURES
from tests.plant import Plant, simulate

NAMES = ["2호기", "L/1", "..", "CON", "_x", "$5 $6", "<b>", "=1+1", "L1", "l1", "[bold]", "007"]


@pytest.fixture(scope="module")
def two_lines(tmp_path_factory):
    plant = Plant(tmp_path_factory.mktemp("two lines"))
    plant.load(simulate(days=9, lines=("A", "B"), units=20)).run()
    return plant


def test_slices_pool_counts_and_both_days_are_included(two_lines):
    rows = two_lines.rows
    chosen = rows[(rows["line"] == "B") & rows["time"].between("2026-03-02 06:00", "2026-03-05 05:59")]
    chosen = chosen[chosen["time"].dt.hour.between(6, 13)]
    total = two_lines.total("--line", "B", "--shift", "day", "--from", "2026-03-02", "--to", "2026-03-04")
    assert total["units"] == len(chosen) == 60
    assert total["recall"] == (chosen.loc[chosen["truth"] == "NG", "verdict"] == "NG").mean()
    batch = rows["batch"].iloc[50]
    assert two_lines.total("--batch", batch)["units"] == (rows["batch"] == batch).sum()


def test_weeks_are_iso_weeks_and_shifts_come_in_the_order_worked(two_lines):
    assert [(row["month"], row["week"], row["units"]) for row in two_lines.metrics("month,week")] == [
        ("2026-03", "2026-W09", 120),
        ("2026-03", "2026-W10", 840),
        ("2026-03", "2026-W11", 120),
    ]
    assert [row["shift"] for row in two_lines.metrics("shift")] == ["day", "swing", "night"]


def test_the_api_gives_the_figures_of_the_command(two_lines):
    table = inspector.metrics_from_history(two_lines.config_path, ["line"], first="2026-03-03")
    assert list(table) == ["line", *FIGURES]
    assert table.to_dict("records") == two_lines.metrics("line", "--from", "2026-03-03")
    assert inspector.evaluate_history(two_lines.config, line="A", first="2026-03-03").metrics["tp"] == table["tp"][0]


@pytest.mark.parametrize(
    ("arguments", "hint"),
    [
        (["--by", "lin"], "Did you mean 'line'"),
        (["--line", "C"], "A, B"),
        (["--shift", "nite"], "night"),
        (["--from", "03/04/2026"], "2026-03-12"),
        (["--from", "2026-03-05", "--to", "2026-03-01"], "Swap"),
    ],
)
def test_a_mistyped_slice_is_an_error_not_an_empty_answer(two_lines, arguments, hint):
    assert hint in two_lines.cli("metrics", *arguments, expect=2).stderr


@pytest.mark.parametrize("rows", [0, 1])
def test_an_empty_or_one_row_source_lists_without_fault(plant, rows):
    plant.load(simulate()[:rows].assign(truth=None)).run(now="2026-03-01 14:00")
    for command in ("metrics", "escapes", "alerts"):
        assert len(plant.listed(command)) == rows * (command == "metrics"), command
        assert plant.cli(command).stdout.strip(), command
        assert "line" in plant.cli(command, "--format", "csv").stdout, command


def test_names_stay_as_typed_and_never_become_formulas(plant):
    plant.load(simulate(days=1, lines=NAMES, units=5)).run()
    assert {row["line"] for row in plant.metrics("line")} == set(NAMES)
    assert all(name in plant.cli("metrics", "--by", "line").stdout for name in NAMES)
    exported = csv.DictReader(io.StringIO(plant.cli("metrics", "--by", "line", "--format", "csv").stdout))
    assert {row["line"] for row in exported} == set(NAMES) - {"=1+1"} | {"'=1+1"}


def test_escapes_keep_their_serials_and_the_plants_scale_of_score(plant):
    rows = simulate(recall=0.5)
    plant.load(rows.assign(score=100 - 100 * rows["score"]), source={"higher_score_is": "good"}).run()
    expected = plant.rows[(rows["truth"] == "NG") & (rows["verdict"] == "OK")]
    assert [[row["unit"], row["score"]] for row in plant.listed("escapes")] == expected[
        ["unit", "score"]
    ].values.tolist()


def test_help_loads_none_of_the_heavy_libraries():
    code = "import sys, inspector.cli; sys.exit(bool({'pandas', 'numpy', 'sqlalchemy', 'pydantic'} & set(sys.modules)))"
    assert subprocess.run([sys.executable, "-c", code]).returncode == 0


def test_a_shift_is_provisional_until_a_run_has_read_it_after_it_settled(plant):
    plant.load(simulate(days=1), truth={"settles_after": "1d"}).run(now="2026-03-02 15:00")
    assert [row["provisional"] for row in plant.metrics()] == [False, True, True]
