"""Real engines, each with its own column types, against SQLite on the same rows."""

import uuid
from datetime import UTC, datetime, timedelta

import pandas as pd
import pytest
import sqlalchemy as sa

from inspector.core.errors import SourceUnavailable
from inspector.core.urls import database_url
from inspector.source import instants, sql, transport
from inspector.source import plant_database as database
from inspector.source.plant_database import Database, column_names, connect
from inspector.source.request import ReadRequest
from tests.history.stored import contents
from tests.plant import Plant
from tests.servers import PASSWORD, execute
from tests.source.expected import FIELDS, NOW, assert_holds, usual_rows

TRINO = pytest.param("trino", marks=pytest.mark.trino)
# The types of unit, time, score, verdict and truth.
TYPES = [
    ("postgres", "uuid, timestamptz, numeric(9,4), boolean, bit(1)"),
    ("postgres", "char(40), timestamp, real, smallint, numeric(2,1)"),
    ("mariadb", "uuid, datetime(6), decimal(9,4), boolean, bit(1)"),
    ("mariadb", "char(40), datetime, float, enum('0';'1'), double"),
    ("duckdb", "uuid, timestamptz, decimal(9,4), boolean, tinyint"),
    ("duckdb", "varchar, timestamp, real, varchar, double"),
    pytest.param("trino", "uuid, timestamp(6) with time zone, decimal(9,4), boolean, tinyint", marks=pytest.mark.trino),
    pytest.param("trino", "varchar, timestamp, real, varchar, double", marks=pytest.mark.trino),
]


@pytest.fixture
def sqlite_url(tmp_path):
    return f"sqlite:///{tmp_path}/plant.db"


@pytest.fixture
def duckdb_url(tmp_path):
    return f"duckdb:///{tmp_path}/plant.duckdb"


@pytest.fixture
def url(request, engine):
    return request.getfixturevalue(f"{engine}_url")


def in_zone(url, zone):
    return sa.make_url(url).update_query_dict({"init_command": f"SET time_zone = '{zone}'"}).render_as_string(False)


def rows_with_uuids():
    rows = usual_rows(days=6, audit=0.7)
    return rows.assign(unit=[str(uuid.UUID(int=number << 100)) for number in range(len(rows))])


def create(url, rows, types):
    kinds = ["varchar(20)", "varchar(20)", *(kind.replace(";", ",") for kind in types.split(", "))]

    def literal(value, kind):
        if pd.isna(value):
            return "NULL"
        if isinstance(value, pd.Timestamp) and ("tz" in kind or "zone" in kind):
            value = f"{value - pd.Timedelta(hours=9)}+00:00"
        value = {"OK": 0, "NG": 1}.get(value, value)
        if url.startswith("trino"):
            return f"CAST('{value}' AS {kind})"
        return f"b'{value}'" if kind.startswith("bit") else f"'{value}'"

    values = ", ".join(f"({', '.join(map(literal, row, kinds))})" for row in rows.itertuples(index=False))
    columns = ", ".join(map(" ".join, zip(FIELDS, kinds, strict=True)))
    engine = sa.create_engine(url, poolclass=sa.NullPool)
    with engine.begin() as connection:
        connection.exec_driver_sql(f"CREATE TABLE inspections ({columns})").close()
        result = connection.exec_driver_sql(f"INSERT INTO inspections VALUES {values}")
        # Trino works only while its answer is being fetched.
        result.all() if result.returns_rows else result.close()


@pytest.fixture(scope="module")
def from_sqlite(tmp_path_factory):
    """The history that SQLite gives for `rows_with_uuids`."""
    reference = Plant(tmp_path_factory.mktemp("reference")).load(rows_with_uuids())
    reference.run(now=NOW)
    return contents(reference)


def assert_history(plant, rows, expected):
    plant.run(now=NOW)
    assert_holds(plant, rows)
    # The days hold a digest of the settings too.
    assert contents(plant) | {"days": None} == expected | {"days": None}


@pytest.mark.parametrize(("engine", "types"), TYPES)
def test_an_engine_gives_the_history_that_sqlite_gives(tmp_path, url, types, from_sqlite):
    create(url, rows := rows_with_uuids(), types)
    plant = Plant(tmp_path, url, rows=rows).configure()
    assert_history(plant, rows, from_sqlite)

    # What a nightly run asks of a large source.
    first, last = datetime(2026, 3, 14, tzinfo=UTC), datetime(2026, 3, 18, tzinfo=UTC)
    chunks = Database(plant.config).read(ReadRequest({"time": "time", "unit": "unit"}, [(first, last)]))
    units = {unit.strip() for chunk in chunks for unit in chunk["unit"].to_pylist()}
    within = rows["time"].dt.tz_localize("Asia/Seoul").between(first, last, "left")
    assert set(rows["unit"][~within]) <= units
    assert len(units) < len(rows) / 2

    plant.config_path.unlink()
    plant.cli("init", url)
    assert all(f" {name}: {name} " in plant.config_path.read_text("utf-8") for name in FIELDS)
    assert f"Read {len(rows)} rows" in plant.configure().cli("check", "--now", NOW).stdout


def test_postgresql_without_its_arrow_driver(tmp_path, postgres_url, monkeypatch, from_sqlite):
    monkeypatch.setattr(database, "stream", transport.from_sqlalchemy)
    create(postgres_url, rows := rows_with_uuids(), TYPES[0][1])
    assert_history(Plant(tmp_path, postgres_url, rows=rows).configure(), rows, from_sqlite)


def test_duckdb_reads_parquet_files_beside_the_config(tmp_path, from_sqlite):
    (tmp_path / "lake").mkdir()
    for line, part in (rows := rows_with_uuids()).groupby("line"):
        part.to_parquet(tmp_path / "lake" / f"{line}.parquet")
    query = {"table": None, "query": "SELECT * FROM read_parquet('lake/*.parquet')"}
    assert_history(Plant(tmp_path, "duckdb:///:memory:", rows=rows).configure(source=query), rows, from_sqlite)


@pytest.mark.parametrize("engine", ["sqlite", "postgres", "mariadb", "duckdb", TRINO])
def test_odd_names_a_schema_and_a_query_with_percent_and_colon(tmp_path, url, engine):
    wall_time = "datetime" if engine == "mariadb" else "timestamp"
    create(url, rows := usual_rows(), f"varchar(40), {wall_time}, double precision, varchar(2), varchar(2)")
    names = {"time": "검사 일시", "line": "Order", "batch": "group", "score": "ng %", "verdict": "a:b", "unit": "S/N"}
    mark = "`" if engine == "mariadb" else '"'
    renamed = ", ".join(f"{ours} AS {mark}{names.get(ours, ours)}{mark}" for ours in FIELDS)
    with sa.create_engine(url, poolclass=sa.NullPool).begin() as connection:
        statement = f"CREATE VIEW {mark}ai results{mark} AS SELECT {renamed} FROM inspections"
        connection.execute(sa.text(statement.replace(":", r"\:"))).close()
    schema = {"postgres": "public", "sqlite": "main", "duckdb": "main"}.get(engine, url.split("/")[-1].split("?")[0])
    plant = Plant(tmp_path, url, rows=rows).configure(source={"table": f"{schema}.ai results", "columns": names})
    plant.run(now=NOW)
    assert_holds(plant, rows)

    query = f"SELECT {renamed} FROM inspections WHERE line LIKE 'L%' AND batch <> ' :x %s ?' -- one line\n;"
    plant.configure(history="sqlite:///other.db", source={"table": None, "query": query}).run(now=NOW)
    assert_holds(plant, rows[rows["line"] == "L1"])
    span = (datetime(2026, 1, 1, tzinfo=UTC), datetime(2027, 1, 1, tzinfo=UTC))
    assert not sum(map(len, Database(plant.config).read(ReadRequest({"time": names["time"]}, [span]))))


@pytest.mark.parametrize("password", ["p@ss%40w", "a/b:c#d?e f&", "비밀@1"])
def test_any_password_works_through_a_variable(tmp_path, postgres_url, monkeypatch, password):
    user = f"u{uuid.uuid4().hex[:8]}"
    plant = Plant(tmp_path, postgres_url).load(rows := usual_rows())
    execute(postgres_url, f"CREATE USER {user} PASSWORD '{password.replace('%', '%%')}' IN ROLE pg_read_all_data")
    monkeypatch.setenv("MES_PASSWORD", password)
    plant.configure(source={"url": postgres_url.replace(f"quality:{PASSWORD}", f"{user}:${{MES_PASSWORD}}")}).run()
    assert_holds(plant, rows)


@pytest.mark.parametrize("engine", ["sqlite", "postgres", "mariadb", "duckdb"])
def test_the_connection_cannot_write_even_after_a_failed_statement(tmp_path, url):
    create(url, usual_rows(), "varchar(40), timestamp, real, varchar(2), varchar(2)")
    with connect(database_url(url, tmp_path, "url")) as connection:
        for _ in range(2):
            with pytest.raises(sa.exc.DBAPIError, match=r"(?i)read.?only"):
                connection.exec_driver_sql("DELETE FROM inspections")
            connection.rollback()


@pytest.mark.parametrize(
    ("engine", "lock"), [("postgres", "LOCK TABLE inspections"), ("mariadb", "LOCK TABLES inspections WRITE")]
)
def test_a_locked_table_is_given_up_by_the_run_and_by_the_server(tmp_path, url, lock, monkeypatch):
    plant = Plant(tmp_path, url).load(usual_rows())
    plant.run()
    before = contents(plant)
    with plant.engine().begin() as holder:
        holder.exec_driver_sql(lock)
        assert "`source.timeout`" in plant.configure(source={"timeout": "0.3s"}).run(expect=1).stderr
        monkeypatch.setattr(sql, "LOCK_MARGIN_SECONDS", 1)
        with (
            connect(Database(plant.config).url, timedelta(0)) as connection,
            pytest.raises(SourceUnavailable, match=r"(?i)lock"),
        ):
            column_names(connection, "inspections")
            connection.exec_driver_sql("SELECT * FROM inspections")
    assert contents(plant) == before


@pytest.mark.parametrize(
    ("kind", "session", "source"),
    [
        ("timestamp", "+00:00", {}),
        ("timestamp(6)", "-05:00", {}),
        ("timestamp", "+00:00", {"timezone": "UTC"}),
        ("timestamp(3)", "+02:00", {"table": None, "query": "SELECT DISTINCT * FROM inspections"}),
        ("datetime", "-05:00", {}),
    ],
)
def test_a_mariadb_timestamp_is_an_instant_whatever_the_sessions_zone(tmp_path, mariadb_url, kind, session, source):
    rows = rows_with_uuids()
    create(in_zone(mariadb_url, "+09:00"), rows, f"char(40), {kind}, double, char(2), char(2)")
    source = source | {"columns": {"changed_at": "time"}}
    plant = Plant(tmp_path, in_zone(mariadb_url, session), rows=rows).configure(source=source)
    plant.run(now=NOW)
    assert_holds(plant, rows)

    def units(**request):
        chunks = Database(plant.config).read(ReadRequest({"unit": "unit", "time": "time"}, **request))
        return {unit for chunk in chunks for unit in chunk["unit"].to_pylist()}

    first, last = datetime(2026, 3, 14, tzinfo=UTC), datetime(2026, 3, 18, tzinfo=UTC)
    times, margin = rows["time"].dt.tz_localize("Asia/Seoul"), timedelta(hours=2)
    assert units(skip=[(first, last)]) == set(rows["unit"][~times.between(first + margin, last - margin, "left")])
    assert units(changed_since=last) == set(rows["unit"][times >= last - timedelta(days=2) + margin])


def test_a_mariadb_query_that_converts_its_times_keeps_its_meaning(tmp_path, mariadb_url):
    rows = usual_rows()
    stored = rows.assign(time=rows["time"] - pd.Timedelta(hours=6))
    create(address := in_zone(mariadb_url, "+03:00"), stored, "char(40), timestamp, double, char(2), char(2)")
    others = ", ".join(name for name in FIELDS if name != "time")
    query = f"SELECT CONVERT_TZ(time, '+03:00', '+09:00') AS time, {others} FROM inspections"
    plant = Plant(tmp_path, address, rows=rows).configure(source={"table": None, "query": query})
    plant.run(now=NOW)
    assert_holds(plant, rows)


@pytest.mark.parametrize("purged", [0, 0.3])
@pytest.mark.parametrize("session", ["+00:00", "+12:00"])
def test_days_stored_without_the_zone_are_cut_again_and_no_unit_counts_twice(
    tmp_path, mariadb_url, monkeypatch, session, purged
):
    rows = usual_rows(days=6)
    create(in_zone(mariadb_url, "+09:00"), rows, "char(40), timestamp, double, char(2), char(2)")
    plant, now = (
        Plant(tmp_path, in_zone(mariadb_url, session), rows=rows).configure(),
        rows["time"].max() + timedelta(1),
    )
    with monkeypatch.context() as earlier_release:
        earlier_release.setattr(instants, "DIALECTS", ())
        earlier_release.setattr("inspector.job.correct_stored_times", lambda *_: None)
        plant.run(now=now)
    plant.sql(f"DELETE FROM inspections ORDER BY time LIMIT {int(purged * len(rows))}")
    for _ in range(2):
        plant.run(now=now)
        assert plant.total()["units"] == len(rows)
        assert "data" not in [alert["kind"] for alert in plant.alerts()]
    if not purged:
        assert_holds(plant, rows)
