"""Seeded plants for the speed benchmark, written to SQLite or PostgreSQL a chunk at a time."""

import hashlib
import sqlite3
from contextlib import closing
from dataclasses import dataclass
from datetime import datetime, timedelta
from pathlib import Path

import adbc_driver_postgresql.dbapi
import adbc_driver_sqlite.dbapi
import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import yaml
from scipy.special import expit

TIMEZONE = "Asia/Seoul"
SHIFTS = {"day": "06:00", "swing": "14:00", "night": "22:00"}
DAY_ZERO = datetime(2026, 1, 1, 6)
DEFECT_SHARE = 0.01
CHUNK_ROWS = 500_000
FIRST_SERIAL = 5 * 10**9  # Keeps serials positive, and of one length, before day zero too.
INDEX = "CREATE INDEX inspections_time ON inspections (time)"


@dataclass(frozen=True)
class Plant:
    """`rows` units over `days` days from day zero. It runs at the same pace on any day before or after."""

    rows: int
    days: int
    lines: int = 8
    batch_units: int | None = 500  # None: the table has no batch column.
    indexed: bool = True
    shuffled: bool = False
    score_decimals: int | None = None

    def first_row(self, day):
        return -(-day * self.rows // self.days)


def day_start(day):
    return DAY_ZERO + timedelta(days=day)


def _label(prefix, numbers):
    return pc.binary_join_element_wise(prefix, pa.array(numbers).cast(pa.string()), "")


def _words(is_defect):
    return pc.if_else(pa.array(is_defect), "NG", "OK")


def _rows(plant, numbers, random):
    """The rows with these running numbers. The classifier catches about 95% of defects and rejects 1% of good units."""
    seconds = numbers * (plant.days * 86_400) // plant.rows
    serials = numbers + FIRST_SERIAL
    defect = random.random(len(numbers)) < DEFECT_SHARE
    score = expit(random.normal(np.where(defect, 1.65, -2.33)))
    if plant.score_decimals is not None:
        score = score.round(plant.score_decimals)
    line = _label("L", serials % plant.lines + 1)
    columns = {"time": np.datetime64(DAY_ZERO, "s") + seconds.astype("timedelta64[s]"), "line": line}
    if plant.batch_units:
        columns["batch"] = pc.binary_join_element_wise(
            line, _label("B", serials // plant.lines // plant.batch_units), "-"
        )
    columns |= {
        "unit": _label("U", serials),
        "score": score,
        "verdict": _words(score >= 0.5),
        "truth": _words(defect),
        "model": _label("v", 1 + (numbers >= plant.rows // 2)),
    }
    return pa.table(columns)


def _chunks(plant, days):
    numbers = range(plant.first_row(days.start), plant.first_row(days.stop))
    random = np.random.default_rng(numbers.start + FIRST_SERIAL)
    if plant.shuffled:
        numbers = numbers.start + random.permutation(len(numbers))
    for start in range(0, len(numbers), CHUNK_ROWS):
        yield _rows(plant, np.asarray(numbers[start : start + CHUNK_ROWS], dtype=np.int64), random)


def write_sqlite(plant, path, days):
    """Add a range of days to a SQLite source, which is made if it is not there. Times are ISO text."""
    is_new = not path.exists()
    with adbc_driver_sqlite.dbapi.connect(str(path)) as connection, connection.cursor() as cursor:
        for chunk in _chunks(plant, days):
            with_text_times = chunk.set_column(0, "time", chunk["time"].cast(pa.string()))
            cursor.adbc_ingest("inspections", with_text_times, mode="create_append")
        if is_new and plant.indexed:
            cursor.execute(INDEX)
        connection.commit()


def write_postgres(plant, url):
    with adbc_driver_postgresql.dbapi.connect(url, autocommit=True) as connection, connection.cursor() as cursor:
        for chunk in _chunks(plant, range(plant.days)):
            cursor.adbc_ingest("inspections", chunk, mode="create_append")
        if plant.indexed:
            cursor.execute(INDEX)
        # Otherwise the first reader would pay for the clean-up after the load.
        cursor.execute("VACUUM ANALYZE inspections")


def cached_sqlite(plant, folder):
    """The plant's SQLite source. The name depends on this file's text, so other data is never taken for it."""
    digest = hashlib.sha256(repr(plant).encode() + Path(__file__).read_bytes()).hexdigest()[:8]
    path = folder / f"{plant.rows}-{digest}.db"
    if not path.exists():
        folder.mkdir(parents=True, exist_ok=True)
        partial = path.with_suffix(".partial")
        partial.unlink(missing_ok=True)
        write_sqlite(plant, partial, range(plant.days))
        partial.replace(path)
    return path


def add_results(path):
    """Copy every unit's truth into a table of results, an hour after its inspection."""
    with closing(sqlite3.connect(path)) as source, source:
        source.execute("CREATE TABLE results AS SELECT unit, truth, datetime(time, '+1 hour') AS time FROM inspections")


def withhold_truth(plant, path):
    """Take the truth from 2% of the units of the last five days, until `pass_a_night`."""
    with closing(sqlite3.connect(path)) as source, source:
        source.execute(
            "CREATE TABLE late AS SELECT rowid AS id, truth FROM inspections WHERE time >= ? AND rowid % 49 = 0",
            [str(day_start(plant.days - 5))],
        )
        source.execute("UPDATE inspections SET truth = NULL WHERE rowid IN (SELECT id FROM late)")


def pass_a_night(plant, path):
    """The withheld truth arrives, one more day is inspected, and the oldest day is purged."""
    with closing(sqlite3.connect(path)) as source, source:
        source.execute("UPDATE inspections SET truth = late.truth FROM late WHERE inspections.rowid = late.id")
        source.execute("DROP TABLE late")
        source.execute("DELETE FROM inspections WHERE time < ?", [str(day_start(1))])
    write_sqlite(plant, path, range(plant.days, plant.days + 1))


def write_config(plant, url, folder, with_results=False):
    names = ["time", "line", "batch", "unit", "score", "verdict", "truth", "model"]
    columns = {name: name for name in names if name != "batch" or plant.batch_units}
    settings = {
        "timezone": TIMEZONE,
        "shifts": SHIFTS,
        "source": {"url": url, "table": "inspections", "columns": columns},
        "truth": {"unverified_passes": "sampled"},
        "history": "sqlite:///history.db",
    }
    if with_results:
        apart = {"unit": "unit", "truth": columns.pop("truth"), "changed_at": "time"}
        settings["source"]["truth_from"] = {"table": "results", "columns": apart}
    folder.mkdir(parents=True, exist_ok=True)
    path = folder / "config.yaml"
    path.write_text(yaml.safe_dump(settings, sort_keys=False), encoding="utf-8")
    return path
