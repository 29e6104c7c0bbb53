import shutil
import signal

import pytest

from inspector.job import run_job
from tests.history.stored import contents
from tests.operations.parts import alarming, night, stored, troubled
from tests.operations.victim import Moment, moments, run_until
from tests.plant import Plant
from tests.servers import create_database

BEFORE, NOW = (night(number).tz_localize("Asia/Seoul").to_pydatetime() for number in (2, 4))
slow = pytest.mark.slow


def files(plant):
    folder = plant.folder / "reports"
    return {str(path.relative_to(folder)): path.read_bytes() for path in folder.rglob("*") if path.is_file()}


def outcome(plant):
    """All that a history holds, but for its log of runs. Ids are left out where a rollback may skip some."""
    logs = {name: [row | {"id": None} for row in stored(plant, name)] for name in ("events", "notices")}
    return contents(plant) | logs | {"alerts": stored(plant, "alerts"), "files": files(plant)}


def heard(web):
    paragraphs = {(name, part) for name in ("chat", "manager") for part in web.text(name).split("\n\n")}
    return paragraphs | set(web.attached("manager"))


@pytest.mark.parametrize(
    ("engine", "first_run", "kills"),
    [
        ("sqlite", False, 5),
        pytest.param("sqlite", False, 30, marks=slow),
        pytest.param("sqlite", True, 10, marks=slow),
        pytest.param("postgresql", False, 10, marks=slow),
    ],
)
def test_after_a_kill_the_next_run_ends_where_an_undisturbed_one_does(tmp_path, request, web, engine, first_run, kills):
    channels = {"chat": web.channel("chat"), "manager": {"url": web.channel("manager"), "nightly_report": True}}
    start = alarming(Plant(tmp_path / "start"), channels, troubled(4, [2, 3]), reports={"window": "2d"})
    if engine == "postgresql":
        start.configure(history=(url := request.getfixturevalue("postgres_url")))
    if not first_run:
        run_job(start.config, BEFORE)
    old_files = files(start)

    def copy():
        web.taken.clear()
        shutil.rmtree(tmp_path / "copy", ignore_errors=True)
        plant = start.copy(tmp_path / "copy")
        if engine == "postgresql":
            server = request.getfixturevalue("postgres_server")
            plant.configure(history=create_database(server, f"TEMPLATE {url.rpartition('/')[2]}"))
        return plant

    code, effects = run_until(undisturbed := copy(), NOW)
    expected, owed = outcome(undisturbed), heard(web)
    assert code == 0
    assert set(effects) == {"statement", "commit", "file", "os.rename", "socket.connect"}
    assert undisturbed.alerts()[0]["message"] in web.text("chat")
    assert web.attached("manager")

    chosen = moments(effects, kills, seed=kills + first_run)
    assert len(chosen) == kills
    for moment in chosen:
        plant = copy()
        assert run_until(plant, NOW, moment)[0] == -signal.SIGKILL, moment
        for name, content in files(plant).items():
            assert name.endswith(".tmp") or content in (old_files.get(name), expected["files"].get(name)), (
                moment,
                name,
            )
        assert run_job(plant.config, NOW).problems == [], moment
        for part, found in outcome(plant).items():
            assert found == expected[part], (moment, part)
        assert heard(web) >= owed, moment


def test_runs_that_are_killed_night_after_night_still_deliver_their_alert_and_say_so(plant, web):
    alarming(plant, {"qe": web.channel("qe")})
    for _ in range(4):
        assert run_until(plant, NOW, Moment("file", 1, delay=0))[0] == -signal.SIGKILL
    run_job(plant.config, NOW)
    assert web.steps("qe") == ["Alert 1", "The run failed", "Runs work again"]
    assert "The last 2 runs were killed" in web.text("qe")
