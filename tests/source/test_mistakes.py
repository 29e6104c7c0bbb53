"""A mistake gets a short message with the fix, shows no password and leaves the history alone."""

from functools import cache

import numpy as np
import pandas as pd
import pyarrow as pa
import pytest
import sqlalchemy as sa

from inspector.core import limits
from inspector.source import plant_database as database
from tests.history.stored import contents
from tests.metrics.rows import one_shift
from tests.plant import START, Plant
from tests.servers import PASSWORD, create_database, free_port
from tests.source.expected import NOW, usual_rows, with_files

MISTAKES = [
    ({"url": "plant.db"}, "Write it like sqlite:///plant.db"),
    ({"url": "sqlite:///plnat.db"}, "there is no database file"),
    ({"url": "sqlite://plant.db"}, "three slashes"),
    ({"url": "sqlite:///config.yaml"}, "`source.url`"),
    ({"url": f"postgress://qe:{PASSWORD}@127.0.0.1/plant"}, "Check the start of the URL"),
    ({"url": f"postgresql://qe:{PASSWORD}@127.0.0.1:port/plant"}, "is not a database URL"),
    ({"url": "sqlite:///${UNSET_FOLDER}/plant.db"}, "UNSET_FOLDER is not set"),
    ({"table": "inspection"}, "Did you mean 'inspections'?"),
    ({"table": None, "query": "SELEC 1"}, "`source.query` failed"),
    ({"table": None, "query": "DELETE FROM inspections"}, "must be one SELECT"),
    ({"columns": {"truth": "truht"}}, "Did you mean 'truth'?"),
    ({"columns": {"time": "batch"}}, "`source.columns.time`"),
    ({"columns": {"score": "unit"}}, "`source.columns.score`"),
    ({"columns": {"verdict": "line"}}, "`source.values`"),
    ({"columns": {"lot": "batch"}}, "unknown key 'lot'"),
    ({"breakdowns": ["crew"]}, "`source.breakdowns`"),
    ({"exclude": {"kind": "trial"}}, "`source.exclude`"),
    ({"higher_score_is": "good"}, "higher_score_is: defect"),
    ({"treshold": 0.5}, "Did you mean 'threshold'?"),
]


@pytest.fixture(scope="module")
def after_a_run(request, tmp_path_factory):
    """A function from an engine to a plant that has had its first run. Tests copy it, and leave its source alone."""

    @cache
    def plant_on(engine):
        plant = Plant(tmp_path_factory.mktemp(engine))
        if engine != "sqlite":
            server = request.getfixturevalue(f"{engine}_server")
            plant.url = create_database(server, "CHARACTER SET utf8mb4" if engine == "mariadb" else "")
        plant.load(usual_rows()).run()
        return plant

    return plant_on


def assert_refused(plant, source, fix, code=2):
    before, usual = contents(plant), plant.config_path.read_bytes()
    plant.configure(source=source)
    for result in (plant.run(expect=code), plant.cli("check", "--now", NOW, expect=code)):
        assert fix in result.stderr
        assert len(result.stderr.splitlines()) == 1
        assert PASSWORD not in result.output
    plant.config_path.write_bytes(usual)
    assert contents(plant) == before
    assert PASSWORD.encode() not in (plant.folder / "history.db").read_bytes()
    assert {path.name for path in plant.folder.glob("*.db")} <= {"plant.db", "history.db"}


@pytest.mark.parametrize(("source", "fix"), MISTAKES)
def test_a_mistake_in_the_source(after_a_run, tmp_path, source, fix):
    assert_refused(after_a_run("sqlite").copy(tmp_path), source, fix)


@pytest.mark.parametrize("engine", ["postgres", "mariadb"])
@pytest.mark.parametrize("mistake", ["password", "database", "port", "table"])
def test_a_mistake_on_a_server(after_a_run, tmp_path, engine, mistake):
    plant = after_a_run(engine).copy(tmp_path)

    def address(**parts):
        return {"url": sa.make_url(plant.url).set(**parts).render_as_string(hide_password=False)}

    cases = {
        "password": (address(password=PASSWORD + "!"), "Check user, password and name"),
        "database": (address(database="plnat"), "Check user, password and name"),
        "port": (address(port=free_port()), "that it is up", 1),
        "table": ({"table": "inspection"}, "Did you mean 'inspections'?"),
    }
    assert_refused(plant, *cases[mistake])


@pytest.mark.parametrize(
    ("role", "limit"),
    [
        ("line", limits.LINES),
        ("model", limits.VALUES),
        ("truth", limits.VALUES),
        ("breakdowns", limits.VALUES),
        ("batch", limits.BATCHES_A_SHIFT),
    ],
)
def test_a_serial_number_in_another_role_is_refused_by_name(plant, role, limit):
    mapping = {role: ["serial"]} if role == "breakdowns" else {"columns": {role: "serial"}}
    plant.load(one_shift(tn=limit + 1, serial=np.arange(limit + 1)), source=mapping)
    message = plant.run(expect=2).stderr
    assert f"{role}`: the column 'serial' holds more than {limit:,}" in message
    assert plant.metrics() == []


@pytest.mark.parametrize("role", ["line", "product"])
def test_the_refusal_comes_without_reading_the_rest(plant, role, monkeypatch):
    def endless(connection, statement):
        for day in range(50):
            served.append(day)
            part = one_shift(tn=2500, serial=np.arange(2500)).assign(time=START + pd.Timedelta(days=day))
            yield pa.RecordBatch.from_pandas(part[[column.element.name for column in statement.selected_columns]])

    served = []
    monkeypatch.setattr(database, "stream", endless)
    plant.load(one_shift(tn=1, serial=0), source={"columns": {role: "serial"}})
    assert "'serial'" in plant.run(now="2027-01-01", expect=2).stderr
    assert len(served) < 15


@pytest.mark.parametrize(("name", "size"), [("a.xlsx", limits.WORKBOOK_BYTES + 1), ("a.csv", 10**6 + 1)])
def test_a_file_past_the_limit_is_refused_unopened(plant, name, size, monkeypatch):
    monkeypatch.setattr(limits, "FILE_BYTES", 10**6)
    with (with_files(plant).folder / "exports" / name).open("wb") as file:
        file.truncate(size)
    assert f"{name}: it is over the limit of {size // 10**6} MB" in plant.run(now=NOW, expect=2).stderr


def test_too_many_files_are_refused(plant, monkeypatch):
    monkeypatch.setattr(limits, "FILES", 2)
    for name in "abc":
        (with_files(plant).folder / "exports" / f"{name}.csv").touch()
    assert "`source.files` matches more than 2 files" in plant.run(now=NOW, expect=2).stderr
