"""The plant that release 3044fcc left behind. For the fixture in another folder, import `released` in its conftest.

It has six lines and 24 production days from 1 March 2026. The source has purged the first three, and has lost a third
of 21 March, which is held. Its `station` column is not mapped. The channel refused the last two of six runs.

L1  A recall drop on nights, open. Retests.
L2  A recall drop, recovered. A collapse in rejects, open.
L3  Under its target, acknowledged. Half of its audits come two days late.
L4  A recall drop, accepted. The unknown word "rework", acknowledged.
L5  A recall drop, withdrawn. No data, open.
L6  Half of its passes were audited, then none: no truth, open. Excluded rows.
"""

import json
import lzma
import tarfile
from functools import cache
from pathlib import Path

import pandas as pd
import pytest
import yaml

from tests.operations.parts import web_server
from tests.plant import Plant

FROZEN = Path(__file__).parent / "3044fcc"
LAST_RUN, NEXT_RUN = "2026-03-25 06:30", "2026-03-26 06:30"


@cache
def frozen_answers():
    """The rows that the release gave, under `commands` and `tables`."""
    return json.loads(unpacked("answers.json.xz"))


def unpacked(name):
    return lzma.decompress((FROZEN / name).read_bytes())


class ReleasedPlant(Plant):
    """`web` is the local server behind its one channel, `quality`."""

    def __init__(self, folder, web, monkeypatch):
        settings = (FROZEN / "config.yaml").read_text("utf-8")
        super().__init__(folder, changes=[yaml.safe_load(settings)])
        self.web, self.now, self.history_url = web, LAST_RUN, "sqlite:///history.db"
        monkeypatch.setenv("RELEASED_CHANNEL_URL", web.channel("quality"))
        self.config_path.write_text(settings, "utf-8")
        (folder / "history.db").write_bytes(unpacked("history.sqlite.xz"))
        with tarfile.open(FROZEN / "reports.tar.xz") as reports:
            for entry in reports:
                (folder / entry.name).parent.mkdir(parents=True, exist_ok=True)
                (folder / entry.name).write_bytes(reports.extractfile(entry).read())
        self._add("source.csv.xz")

    def _add(self, name):
        rows = pd.read_csv(FROZEN / name, parse_dates=["time"])
        rows.to_sql("inspections", self.engine(), if_exists="append", index=False)
        self.rows = pd.concat([self.rows, rows], ignore_index=True)

    def work_another_day(self):
        """Adds 25 March to the source, on which every line carries on as it was, and moves the clock."""
        self._add("next-day.csv.xz")
        self.now = NEXT_RUN
        return self

    def run(self, *arguments, now=None, **options):
        return super().run(*arguments, now=now or self.now, **options)

    def stored(self, table):
        with self.engine(self.history_url).connect() as history:
            return [dict(row) for row in history.exec_driver_sql(f"SELECT * FROM {table}").mappings()]


@pytest.fixture
def released(tmp_path, monkeypatch):
    """The plant as it stood after its last run. No later code has opened its history yet."""
    with web_server() as web:
        yield ReleasedPlant(tmp_path, web, monkeypatch)
