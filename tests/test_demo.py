"""The demo, and the ways of installing that lead to it."""

import shutil
import subprocess
import sys
from pathlib import Path

import pytest
from typer.testing import CliRunner

from inspector.cli import app
from tests.plant import DEMO_NOW, Plant

CHECKOUT = Path(__file__).parents[1]


def test_the_demo_finds_its_two_faults(demo):
    plant, printed = demo
    assert "simulated" in printed
    assert str(plant.folder / "reports" / "index.html") in printed
    alerts = plant.alerts("--all")
    messages = {alert["line"]: alert["message"] for alert in alerts}
    assert len(alerts) == 2
    assert "night shift fell" in messages["L2"]
    assert "model v8" in messages["L3"]
    assert "lower for weld pore than" in messages["L3"]
    assert "defect types" not in messages["L2"]


def test_the_example_config_reads_the_demos_plant(demo, tmp_path):
    demo[0].copy(tmp_path / "demo")
    shutil.copy(CHECKOUT / "config.yaml", tmp_path)
    Plant(tmp_path).run("--fail-on-alert", now=DEMO_NOW, expect=3)


def test_the_demo_never_replaces_a_users_files(tmp_path):
    (tmp_path / "history.db").write_text("mine")
    result = CliRunner().invoke(app, ["demo", str(tmp_path)])
    assert (result.exit_code, (tmp_path / "history.db").read_text()) == (2, "mine")


@pytest.mark.slow
@pytest.mark.parametrize("way", ["wheel", "git"])
def test_an_install_outside_the_checkout_runs_the_demo(tmp_path, way):
    def call(*command):
        subprocess.run(command, cwd=tmp_path, check=True)

    call(sys.executable, "-m", "venv", "env")
    pip, wanted = tmp_path / "env/bin/pip", f"git+{CHECKOUT.as_uri()}"
    if way == "wheel":
        call(pip, "wheel", "--quiet", "--no-deps", CHECKOUT)
        wanted = next(tmp_path.glob("*.whl"))
    call(pip, "install", "--quiet", "--no-compile", wanted)
    call(tmp_path / "env/bin/inspector", "demo")
    assert "L3" in (tmp_path / "demo/reports/index.html").read_text(encoding="utf-8")
