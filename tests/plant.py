"""A plant to test with: rows in a real database, a config, and the command line."""

import json
import shutil
from dataclasses import dataclass, field
from functools import reduce
from pathlib import Path

import numpy as np
import pandas as pd
import sqlalchemy as sa
import yaml
from typer.testing import CliRunner

from inspector.cli import app
from inspector.config import load_config
from inspector.config.source import Columns
from inspector.core.urls import database_url

SHIFTS = {"day": "06:00", "swing": "14:00", "night": "22:00"}
START = pd.Timestamp("2026-03-01 06:00")
DEMO_NOW = "2026-03-20 06:30"


def simulate(days=3, lines=("L1",), units=100, defect_rate=0.1, recall=0.9, audit=1.0, start=START, seed=0):
    """Rows under our column names, `units` to a line and shift. All rejects are verified; `actual` is the truth."""
    rng = np.random.default_rng(seed)
    start = pd.Timestamp(start)
    seconds = np.tile(np.arange(days * 3 * units) * 8 * 3600 // units, len(lines))
    line = np.repeat(lines, days * 3 * units)
    defect = rng.random(len(line)) < defect_rate
    rejected = rng.random(len(line)) < np.where(defect, recall, 0.02)
    actual = np.where(defect, "NG", "OK")
    time = start + pd.to_timedelta(seconds, unit="s")
    stamp = pd.Series(time.astype("datetime64[s]").astype("int64"))
    return pd.DataFrame(
        {
            "time": time,
            "line": line,
            "batch": "B" + (stamp // (5 * 3600)).astype(str),
            "unit": line + "-" + stamp.astype(str),
            "score": (rejected + rng.beta(1 + 2 * defect, 3 - defect)) / 2,
            "verdict": np.where(rejected, "NG", "OK"),
            "truth": pd.Series(actual).where(rejected | (rng.random(len(line)) < audit)),
            "actual": actual,
        }
    )


def merged(base, changes):
    """Nested keys are merged, and None removes one."""
    result = dict(base)
    for key, value in changes.items():
        both_nest = isinstance(value, dict) and isinstance(base.get(key), dict) and key != "shifts"
        result[key] = merged(base[key], value) if both_nest else value
    return {key: value for key, value in result.items() if value is not None}


@dataclass
class Plant:
    folder: Path
    url: str = "sqlite:///plant.db"
    # What has been changed from the usual config.
    changes: list = field(default_factory=list)
    rows: pd.DataFrame | None = None

    @property
    def config_path(self):
        return self.folder / "config.yaml"

    @property
    def config(self):
        return load_config(self.config_path)

    def copy(self, folder):
        """The same files and settings in another folder, so that tests can share the work of a first run."""
        shutil.copytree(self.folder, folder, dirs_exist_ok=True)
        return Plant(folder, self.url, list(self.changes), self.rows)

    def engine(self, url=None):
        return sa.create_engine(database_url(url or self.url, self.folder, "url"), poolclass=sa.NullPool)

    def load(self, rows, **settings):
        """Replaces the source's rows. Columns that bear our names are mapped."""
        self.folder.mkdir(parents=True, exist_ok=True)
        self.rows = rows
        rows.to_sql("inspections", self.engine(), if_exists="replace", index=False)
        return self.configure(**settings)

    def configure(self, **settings):
        self.changes.append(settings)
        columns = {name: name for name in Columns.model_fields if self.rows is not None and name in self.rows}
        usual = {
            "timezone": "Asia/Seoul",
            "shifts": SHIFTS,
            "source": {"url": self.url, "table": "inspections", "columns": columns},
            "truth": {"unverified_passes": "sampled"},
        }
        text = yaml.safe_dump(reduce(merged, self.changes, usual), sort_keys=False, allow_unicode=True)
        self.config_path.write_text(text, encoding="utf-8")
        return self

    def sql(self, statement, url=None):
        with self.engine(url).begin() as connection:
            result = connection.exec_driver_sql(statement)
            return result.all() if result.returns_rows else None

    def cli(self, command, *arguments, expect=0):
        result = CliRunner().invoke(app, [command, *map(str, arguments), "--config", str(self.config_path)])
        assert result.exit_code == expect, result.output
        assert "Traceback" not in result.output
        return result

    def run(self, *arguments, now=None, report=False, expect=0):
        """By default, at the end of the last shift that has rows."""
        if now is None:
            now = (pd.to_datetime(self.rows["time"]).max() - pd.Timedelta(hours=6)).floor("8h") + pd.Timedelta(hours=14)
        return self.cli("run", "--now", now, *arguments, *([] if report else ["--no-report"]), expect=expect)

    def listed(self, command, *arguments):
        return json.loads(self.cli(command, *arguments, "--format", "json").stdout)

    def metrics(self, by="line,day,shift", *arguments):
        return self.listed("metrics", "--by", by, *arguments)

    def total(self, *arguments):
        return self.metrics("all", *arguments)[0]

    def alerts(self, *arguments):
        return self.listed("alerts", *arguments)
