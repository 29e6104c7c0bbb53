"""What a history holds, in a form that can be compared."""

import sqlalchemy as sa

from inspector.analysis.shift_metrics import refresh_shift_metrics
from inspector.history import schema
from inspector.history.database import open_history
from inspector.intake.ingest import ReadOptions, update_history
from inspector.source.reader import reader_for
from tests.plant import Plant

_WHEN_NOT_WHAT = ("confirmed_at", "read_at", "metrics_basis")


def contents(plant):
    tables = (schema.days, schema.tallies, schema.scores, schema.escapes, schema.set_aside, schema.shift_metrics)
    with open_history(plant.config) as history, history.reading() as connection:
        return {
            table.name: sorted(
                map(tuple, connection.execute(sa.select(*(c for c in table.c if c.name not in _WHEN_NOT_WHAT)))),
                key=repr,
            )
            for table in tables
        }


def take_in(plant, now):
    """Fills the tables of `contents` as a run does, without judging the lines, and returns what was read."""
    config = plant.config
    now = now.floor("us").tz_localize(config.zone).to_pydatetime()
    with open_history(config, create=True) as history:
        intake = update_history(history, reader_for(config), config, now, ReadOptions(), lambda _: None)
        refresh_shift_metrics(history, config, now)
    return intake


def _without_history(plant):
    fresh = Plant(plant.folder / f"fresh-{len(list(plant.folder.iterdir()))}", changes=list(plant.changes))
    return fresh.load(plant.rows, history=None)


def from_one_run(plant, now=None):
    """A fresh history of the same source under the same settings."""
    fresh = _without_history(plant)
    fresh.run(now=now)
    return fresh


def contents_afresh(plant, now):
    take_in(fresh := _without_history(plant), now)
    return contents(fresh)


def units_by_day(plant):
    return {row["day"][5:]: row["units"] for row in plant.metrics("day")}
