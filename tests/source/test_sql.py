"""Our statements. SQL Server and Oracle cannot run in these tests, so theirs are held to the documented rules."""

import re
from datetime import UTC, datetime, timedelta
from types import SimpleNamespace
from zoneinfo import ZoneInfo

import pyarrow as pa
import pytest
import sqlalchemy as sa
from sqlalchemy.dialects import mssql, oracle

from inspector.source import instants, sql

ZONE, START = ZoneInfo("Asia/Seoul"), datetime(2020, 1, 1, tzinfo=UTC)
SPANS = [(START + timedelta(days=6 * n), START + timedelta(days=6 * n + 5)) for n in range(1000)]
EXAMPLES = [START, START.replace(tzinfo=None), "2026-03-12 06:00:00", 1773386811, 20260313162651]
DIALECTS = {"mssql": mssql.dialect(), "oracle": oracle.dialect()}
QUERY = "SELECT a.*, 'x:y' AS z FROM mes.a a; "


def compiled(statement, dialect):
    return statement.compile(dialect=DIALECTS[dialect], compile_kwargs={"render_postcompile": True})


def text(statement, dialect):
    return " ".join(str(compiled(statement, dialect)).split())


def test_sqlite_uses_its_index_however_many_months_are_left_out():
    with sa.create_engine("sqlite://").connect() as connection:
        connection.exec_driver_sql("CREATE TABLE results (time TEXT, line TEXT)")
        connection.exec_driver_sql("CREATE INDEX by_time ON results (time)")
        time, three_years = sql.column_named("time", connection.dialect), (START, START + timedelta(days=1095))
        conditions = sql.outside(time, "2026-03-12 06:00:00", [three_years], ZONE, None)
        statement = sql.select_rows(sql.relation("results"), [sa.column("line")], conditions)
        written = statement.compile(connection, compile_kwargs={"literal_binds": True})
        assert "SCAN" not in str(connection.exec_driver_sql(f"EXPLAIN QUERY PLAN {written}").all())


def test_sql_server_gets_top_brackets_and_a_named_derived_table():
    time, rows = sql.column_named("Insp Time", DIALECTS["mssql"]), sql.relation(None, QUERY)
    assert text(sql.select_example(sql.relation("mes.dbo.Results"), time), "mssql") == (
        "SELECT TOP 1 [Insp Time] FROM mes.dbo.[Results] WHERE [Insp Time] IS NOT NULL"
    )
    assert text(sql.select_nothing(rows), "mssql") == (
        "SELECT * FROM (SELECT a.*, 'x:y' AS z FROM mes.a a ) AS src WHERE 1 = 0"
    )


def test_oracle_gets_fetch_first_its_own_upper_case_and_no_as_before_a_table_alias():
    time, rows = sql.column_named("insp_time", DIALECTS["oracle"]), sql.relation(None, QUERY)
    assert text(sql.select_example(sql.relation("mes.results"), time), "oracle") == (
        "SELECT insp_time FROM mes.results WHERE insp_time IS NOT NULL FETCH FIRST 1 ROWS ONLY"
    )
    assert text(sql.select_nothing(rows), "oracle") == (
        "SELECT * FROM (SELECT a.*, 'x:y' AS z FROM mes.a a ) src WHERE 1 = 0"
    )


@pytest.mark.parametrize("dialect", DIALECTS)
@pytest.mark.parametrize("example", EXAMPLES)
@pytest.mark.parametrize("name", ["date", "검사 일시", "the_moment_at_which_it_was_checked"[:30]])
def test_the_widest_pull_stays_within_the_limits_of_both(dialect, example, name):
    time = sql.column_named(name, DIALECTS[dialect])
    conditions = [*sql.outside(time, example, SPANS, ZONE, None), sql.since(time, example, START, ZONE)]
    statement = sql.select_rows(sql.relation(None, QUERY), [time], conditions)
    written = text(statement, dialect)
    # SQL Server takes 2,100 parameters. Oracle before 12.2 takes names of 30 bytes, in plain letters for a parameter.
    parameters = re.findall(r'(?<=[<=] ):("[^"]*"|\S+?)(?=[ )]|$)', written)
    assert 100 < len(parameters) <= 2100
    assert not re.search(r"unlikely|\) = 1", written)
    assert all(re.fullmatch(r"[a-z]\w{0,29}", parameter, re.ASCII) for parameter in parameters)
    # Neither has LIMIT or, before Oracle 23, a boolean literal. Oracle takes 1,000 values in a list.
    assert not re.search(r"\b(LIMIT|TRUE|FALSE|IN|ORDER BY)\b|;", written, re.IGNORECASE)


def test_oracle_gives_its_zoned_times_in_utc_and_is_asked_for_them_in_utc():
    names = ["DATE", "TIMESTAMP", "TIMESTAMP_TZ", "TIMESTAMP_LTZ"]
    found = [instants.is_instant("oracle", SimpleNamespace(name=f"DB_TYPE_{name}")) for name in names]
    assert found == [False, False, True, True]
    time = sql.column_named("insp_time", DIALECTS["oracle"])
    since = sql.since(time, sql.Instants("oracle"), datetime(2026, 3, 12, 9, tzinfo=ZONE), ZONE)
    statement = sql.select_rows(sql.relation("results"), [instants.in_utc("oracle", time)], [since])
    assert text(statement, "oracle") == (
        "SELECT sys_extract_utc(insp_time) AS c0 FROM results "
        "WHERE insp_time >= from_tz(CAST(:param_1 AS TIMESTAMP), '+00:00')"
    )
    assert compiled(statement, "oracle").params == {"param_1": datetime(2026, 3, 10, 2)}
    assert instants.as_timestamps(pa.array([datetime(2020, 1, 1), None])).to_pylist() == [START, None]
