"""What a history should say of some rows, counted with pandas alone, and what a reader should make of them."""

from contextlib import contextmanager
from datetime import UTC, datetime

import pandas as pd
import pytest
from sklearn.metrics import roc_auc_score

from inspector.config import parse_config
from inspector.history.database import open_history
from inspector.intake import guards
from inspector.intake.pull import pull
from inspector.shifts import calendar_of
from inspector.source.frame import Frame
from inspector.source.reader import reader_for
from tests.plant import SHIFTS, simulate

FIELDS = ("line", "batch", "unit", "time", "score", "verdict", "truth")
NOW = "2026-04-20"


def usual_rows(**options):
    """With seconds in the times, and a day above 12 to settle the order of day and month."""
    usual = {"days": 2, "lines": ("L1", "2호기"), "units": 21, "defect_rate": 0.3, "start": "2026-03-13 06:00"}
    return simulate(**usual | options).round({"score": 4})[list(FIELDS)]


def assert_holds(plant, rows):
    plant_time = rows["time"] - pd.Timedelta(hours=6)
    rejected, defect, good = rows["verdict"] == "NG", rows["truth"] == "NG", rows["truth"] == "OK"
    cells = {"tp": rejected & defect, "fp": rejected & good, "fn": ~rejected & defect, "tn": ~rejected & good}
    shift = (plant_time.dt.hour // 8).map({0: "day", 1: "swing", 2: "night"})
    keys = [rows["line"], plant_time.dt.strftime("%Y-%m-%d"), shift, rows["batch"]]
    expected = pd.DataFrame({"units": 1, **cells}).groupby(keys).sum()
    found = pd.DataFrame(plant.metrics("line,day,shift,batch")).fillna({"line": "", "batch": ""})
    found = found.set_index(["line", "day", "shift", "batch"])
    assert found[list(expected)].to_dict("index") == expected.to_dict("index")
    if rows["truth"].notna().all() and plant.config.source.columns.score:
        assert plant.total()["roc_auc"] == pytest.approx(roc_auc_score(defect, rows["score"]), abs=1e-12)


def assert_reads_as(plant, rows):
    """The source passes a first run's guards, loses no row, and gives the tallies, scores and escapes of `rows`.

    This skips the history and the commands, and is many times quicker than a run with `assert_holds`.
    """
    config, now = plant.config, datetime.fromisoformat(NOW).replace(tzinfo=UTC)
    with _pulled(reader_for(config), config, calendar_of(config), now) as found:
        guards.check_repeats(found.census)
        guards.check_reading(config, found.census, found.clues)
    columns = {name: name for name in FIELDS if name != "unit" or config.source.columns.unit}
    usual = {"timezone": "Asia/Seoul", "shifts": SHIFTS, "source": {"files": "*", "columns": columns}}
    config = parse_config(usual, plant.folder)
    with _pulled(Frame(rows), config, calendar_of(config), now) as expected:
        assert not found.census.aside
        assert found.census.days == expected.census.days
        assert all(found.digest(day) == expected.digest(day) != "" for day in expected.census.days)


def with_files(plant, files="exports", **source):
    """Points the plant at exports whose columns bear our names."""
    (plant.folder / "exports").mkdir(parents=True, exist_ok=True)
    columns = {name: name for name in FIELDS} | source.pop("columns", {})
    return plant.configure(source={"url": None, "table": None, "files": files, "columns": columns, **source})


@contextmanager
def _pulled(reader, config, calendar, now):
    with (
        open_history(config.with_history_in_memory(), create=True) as history,
        pull(history, reader, config, calendar, now) as found,
    ):
        yield found
