"""Runs every rule over the record."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from datetime import datetime
from functools import cached_property

import pandas as pd

from inspector.analysis.snapshot import Snapshot
from inspector.core.alert import Alert
from inspector.core.finding import Finding
from inspector.rules.data import data_findings
from inspector.rules.merge import merge_collapses
from inspector.rules.recall import RecallJudgement, judge_recall
from inspector.rules.reject_rate.rule import reject_rate_findings
from inspector.rules.silence import no_data_findings, no_truth_findings
from inspector.shifts import Rota, days_between


@dataclass(frozen=True)
class Judgement:
    """What the rules make of the record, given what users have accepted on the stored alerts."""

    snapshot: Snapshot
    alerts: Sequence[Alert]

    @cached_property
    def recall(self) -> dict[str, RecallJudgement]:
        """For each line that is not retired. Pages draw its baseline."""
        config = self.snapshot.config
        return {
            line: judge_recall(
                shifts,
                target=config.target_for(line),
                false_alerts_per_year=config.alerts.false_alerts_per_year,
                accepted=[
                    alert.accepted_at
                    for alert in self.alerts
                    if alert.accepted_at and alert.line == line and alert.traits.judges_recall
                ],
            )
            for line, shifts in self._shifts.items()
        }

    def findings(self) -> Iterator[Finding]:
        snapshot = self.snapshot
        ended: dict[int, pd.DataFrame] = {}
        for line, shifts in self._shifts.items():
            rota, truth = snapshot.calendar.rota(line), snapshot.config.truth_for(line)
            if id(rota) not in ended:
                ended[id(rota)] = self._ended_shifts(rota)
            accepted = [alert.accepted_at for alert in self.alerts if alert.accepted_at and alert.line == line]
            rates = reject_rate_findings(shifts, accepted)
            yield from merge_collapses(self.recall[line].findings, rates)
            yield from no_data_findings(shifts, self._expected(line, ended[id(rota)], shifts["start"].iloc[0]))
            yield from no_truth_findings(shifts, truth.settles_after or None)
        yield from data_findings(snapshot, self.alerts)

    @cached_property
    def _shifts(self) -> dict[str, pd.DataFrame]:
        by_line = self.snapshot.shifts.groupby("line", observed=True)
        return {
            line: rows.reset_index(drop=True) for line, rows in by_line if not self.snapshot.config.line(line).retired
        }

    def _ended_shifts(self, rota: Rota) -> pd.DataFrame:
        now = self.snapshot.now
        days = days_between(self.snapshot.shifts["day"].min().date(), rota.day_of(now))
        rows = [(s.day, s.name, s.start, s.end) for day in days for s in rota.shifts(day) if s.start < s.end <= now]
        table = pd.DataFrame(rows, columns=["day", "shift", "start", "end"]).astype({"day": "datetime64[s]"})
        return table.assign(
            **{name: pd.to_datetime(table[name], utc=True).dt.tz_convert(rota.zone) for name in ("start", "end")}
        )

    def _expected(self, line: str, ended: pd.DataFrame, since: datetime) -> pd.DataFrame:
        config, expected = self.snapshot.config, ended["start"] >= since
        for shutdown in (*config.shutdowns, *config.line(line).shutdowns):
            expected &= ~ended["day"].between(pd.Timestamp(shutdown.first), pd.Timestamp(shutdown.last))
        return ended[expected].reset_index(drop=True)
