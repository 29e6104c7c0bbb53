"""Reading a database file while the plant writes it, each as a user of its own."""

import itertools
import multiprocessing
import os
import shutil
import sqlite3
import tempfile
import time
from contextlib import closing, contextmanager
from datetime import timedelta
from pathlib import Path

import duckdb
import pytest
import sqlalchemy as sa

from inspector.core.errors import SourceUnavailable
from inspector.source import file_copy, sql
from inspector.source.plant_database import connect
from inspector.source.transport import stream

pwd = pytest.importorskip("pwd")
pytestmark = [
    pytest.mark.skipif(os.geteuid() != 0, reason="only root can act as other users"),
    pytest.mark.filterwarnings("ignore:.*fork:DeprecationWarning"),
]
ROWS = 100_000
processes = multiprocessing.get_context("fork")


@pytest.fixture
def path():
    """A place for the plant's file, in a folder that other users can reach."""
    with tempfile.TemporaryDirectory() as folder:
        Path(folder).chmod(0o777)
        yield Path(folder, "plant.db")


def create(path, mode, table_options=""):
    with closing(sqlite3.connect(path)) as plant:
        plant.executescript(f"""
            PRAGMA journal_mode = {mode};
            CREATE TABLE units (id INTEGER PRIMARY KEY, amount INTEGER, filler TEXT) {table_options};
            WITH RECURSIVE n(i) AS (SELECT 1 UNION ALL SELECT i + 1 FROM n WHERE i < {ROWS})
            INSERT INTO units SELECT i, 0, printf('%100d', i) FROM n;
            CREATE VIEW shown AS SELECT * FROM units;
        """)
    shutil.chown(path, "daemon")
    # Another user may not be able to import what reading needs.
    amounts(path)


@contextmanager
def as_user(name, work):
    """Runs `work` in a process of that user. The block gets a function that waits for the result."""
    ours, theirs = processes.Pipe()

    def act():
        os.setuid(pwd.getpwnam(name).pw_uid)
        try:
            theirs.send(work())
        except Exception as error:
            theirs.send(repr(error))

    process = processes.Process(target=act)
    process.start()
    try:
        yield lambda: ours.recv() if ours.poll(60) else "no answer"
    finally:
        process.kill()
        process.join()


def amounts(path, table="units", query=None, pause=0.0, engine="sqlite"):
    """The number of rows, and their sum."""
    found = []
    with connect(sa.make_url(f"{engine}:///{path}")) as connection:
        for chunk in stream(connection, sql.select_rows(sql.relation(table, query), [sa.column("amount")], [])):
            found += map(int, chunk[0].to_pylist())
            time.sleep(pause)
            pause = 0
    return len(found), sum(found)


@pytest.mark.parametrize(
    ("mode", "stays_open", "options", "rows"),
    [
        ("delete", True, "", {}),
        ("delete", False, "WITHOUT ROWID", {"table": "shown"}),
        ("memory", True, "", {"query": "SELECT a.amount FROM units a JOIN units b USING (id)"}),
        ("wal", True, "", {}),
        ("wal", False, "", {}),
    ],
)
def test_the_plant_keeps_writing_through_a_slow_read_which_sees_whole_commits(path, mode, stays_open, options, rows):
    create(path, mode, options)
    done = processes.Event()

    def write():
        """Each commit moves the first row to the end and an amount between rows far apart, so the totals stay."""
        plant = None
        for step in itertools.count(1):
            plant = plant or sqlite3.connect(path, timeout=1)
            plant.executescript(f"""
                PRAGMA journal_mode = {mode}; PRAGMA synchronous = OFF; BEGIN IMMEDIATE;
                UPDATE units SET id = id + {ROWS}, amount = amount + 1 WHERE id = {step};
                UPDATE units SET amount = amount - 1 WHERE id = {ROWS // 2}; COMMIT;
            """)
            if not stays_open:
                plant = plant.close()
            if done.wait(0.002):
                break
        return "every write succeeded"

    def read():
        return {amounts(path, **rows, pause=pause) for pause in (0, 0, 0, 1.2)}

    with as_user("daemon", write) as written, as_user("nobody", read) as seen:
        assert seen() == {(ROWS, 0)}
        done.set()
        assert written() == "every write succeeded"
    assert {file.owner() for file in path.parent.iterdir()} == {"daemon"}


@pytest.mark.parametrize("folder_mode", [0o777, 0o555])
@pytest.mark.parametrize("left", [(), ("-wal",), ("-wal", "-shm")])
def test_a_wal_file_that_nobody_has_open_is_read_with_its_log_and_left_as_it_was(path, folder_mode, left):
    create(path, "wal")

    def write_and_die():
        plant = sqlite3.connect(path)
        plant.executescript("INSERT INTO units VALUES (0, 7, '')")
        write_and_die.still_open = plant if left else plant.close()

    with as_user("daemon", write_and_die) as written:
        assert written() is None
    if "-shm" not in left:
        Path(f"{path}-shm").unlink(missing_ok=True)
    path.parent.chmod(folder_mode)
    before = {file.name: file.read_bytes() for file in path.parent.iterdir()}
    assert set(before) == {f"plant.db{suffix}" for suffix in ("", *left)}
    with as_user("nobody", lambda: amounts(path)) as seen:
        assert seen() == (ROWS + 1, 7)
    assert {file.name: file.read_bytes() for file in path.parent.iterdir()} == before


def test_a_file_that_cannot_be_copied_between_writes_is_given_up_and_the_cause_named(path, monkeypatch):
    create(path, "delete")
    monkeypatch.setattr(file_copy, "LONGEST_LOCK_SECONDS", 0)
    monkeypatch.setattr(file_copy, "_version", lambda _: object())
    url = sa.make_url(f"sqlite:///{path}")
    with pytest.raises(SourceUnavailable, match=r"changes faster.*WAL mode"), connect(url, timedelta(0)):
        pass


def test_duckdb_can_be_opened_for_writing_while_we_read_and_read_while_it_is_open(tmp_path):
    path = tmp_path / "plant.duckdb"
    with duckdb.connect(path) as plant:
        plant.execute("CREATE TABLE units AS SELECT 1 AS amount")
    with connect(sa.make_url(f"duckdb:///{path}")) as connection, duckdb.connect(path) as plant:
        plant.execute("INSERT INTO units VALUES (2)")
        assert connection.exec_driver_sql("SELECT sum(amount) FROM plant.units").all() == [(1,)]
        assert amounts(path, engine="duckdb") == (2, 3)
