import gc
from functools import cache
from pathlib import Path

import pytest
import typer.testing
from hypothesis import HealthCheck, settings

from inspector.cli import app
from tests.plant import DEMO_NOW, Plant

pytest_plugins = ["tests.servers"]
pytest.register_assert_rewrite("tests.source.expected")

settings.register_profile(
    "seeded", derandomize=True, database=None, deadline=None, suppress_health_check=list(HealthCheck)
)
settings.load_profile("seeded")


def pytest_configure():
    # As the command does: the libraries' objects never die, and searching them for cycles is slow.
    gc.set_threshold(100_000)


def pytest_collection_finish():
    gc.freeze()


@pytest.fixture(scope="session", autouse=True)
def commands_built_once():
    """Typer's runner would build every command anew from its signature at each call."""
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(typer.testing, "_get_command", cache(typer.main.get_command), raising=False)
        yield


@pytest.fixture
def plant(tmp_path):
    return Plant(tmp_path)


@pytest.fixture
def without_shift_metrics(monkeypatch):
    """Runs leave out the table of metrics, which takes a quarter of their time and which only other tools read."""
    monkeypatch.setattr("inspector.job.refresh_shift_metrics", lambda *_: None)


@pytest.fixture
def read_as_a_large_source(request, monkeypatch):
    """In a slow test, each night reads only the days that are due. Reading all of a year every night takes minutes."""
    if request.node.get_closest_marker("slow"):
        monkeypatch.setattr("inspector.intake.plan.SMALL_SOURCE_ROWS", 0)


@pytest.fixture(scope="session")
def demo(tmp_path_factory):
    """The plant that `inspector demo` leaves at `DEMO_NOW`, and what the command printed. Copy it to change it."""
    folder = tmp_path_factory.mktemp("demo")
    result = typer.testing.CliRunner().invoke(app, ["demo", str(folder), "--now", DEMO_NOW])
    assert result.exit_code == 0, result.output
    return Plant(folder), result.stdout


@pytest.fixture(scope="session")
def real_data():
    """Real plant data, which may not be redistributed, from a folder beside the checkout."""
    folder = Path(__file__).parents[2] / "shared" / "data"
    if not folder.is_dir():
        pytest.skip("the real plant data is not beside this checkout")
    return folder
