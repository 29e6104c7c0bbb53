"""Keeps the plain table of per-shift metrics, which other tools read, in step with the history."""

from dataclasses import astuple
from datetime import date, datetime
from itertools import groupby

import pandas as pd

from inspector.analysis.audit_design import AuditDesign
from inspector.analysis.snapshot import Slice, Snapshot
from inspector.config import Config
from inspector.history.database import History
from inspector.history.tallies import replace_shift_metrics
from inspector.history.tally_settings import digest_of
from inspector.metrics.weights import SHIFT, STATION_SHIFT

_DAYS_AT_ONCE = 31
_WEIGHTS = ("pass_weight", "reject_weight", "clustering", "unaudited_part", "part_awaited", "withheld", "never_audited")


def refresh_shift_metrics(history: History, config: Config, now: datetime) -> None:
    """Recomputes the days whose tallies or weights have changed, so a run that died is made good by the next."""
    with history.reading() as connection:
        snapshot = Snapshot(connection, config, now)
        weights, weighing = _digest_of_weights(snapshot), snapshot.weighing
        stale = {
            day: basis
            for block, designs in zip(weighing.blocks, map(_digest_of_strata, weighing.designs_by_block), strict=True)
            for day in block.days
            if (basis := digest_of([block.settings, designs, snapshot.days[day].digest, weights.get(day)]))
            != snapshot.days[day].metrics_basis
        }
        periods = [list(days) for _, days in groupby(stale, lambda day: day.toordinal() // _DAYS_AT_ONCE)]
        tables = [_shift_metrics(snapshot, days) for days in periods]
    if tables:
        with history.writing() as connection:
            for days, table in zip(periods, tables, strict=True):
                replace_shift_metrics(connection, {day: stale[day] for day in days}, *table)


def _digest_of_strata(designs: list[AuditDesign]) -> str:
    return digest_of([[one.watched, list(map(astuple, one.strata)), one.made, one.audited] for one in designs])


def _digest_of_weights(snapshot: Snapshot) -> dict[date, int]:
    """A number for each day that changes with what the rest of the record makes of its shifts."""
    facts = snapshot.summaries[["line", "station", "start", *_WEIGHTS]].drop_duplicates()
    hashes = pd.util.hash_pandas_object(facts, index=False).groupby(snapshot.summaries["day"][facts.index]).sum()
    return dict(zip(pd.DatetimeIndex(hashes.index).date, hashes.tolist(), strict=True))


def _shift_metrics(snapshot: Snapshot, days: list[date]) -> list[pd.DataFrame]:
    """The figures of each shift of these days: by line, and by station."""
    selection = snapshot.select(Slice(first=days[0], last=days[-1]))
    selection = selection.where(selection.tallies["day"].isin(pd.to_datetime(days)))
    return [
        own.figures((*keys, "start", "settles_at")).rename(columns={"start": "starts_at"})
        if len(own.tallies)
        else own.tallies
        for keys, own in ((SHIFT, selection), (STATION_SHIFT, selection.where(selection.tallies["station"] != "")))
    ]
