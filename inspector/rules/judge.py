"""Runs every rule over the record of each line."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from datetime import datetime
from functools import cached_property

import pandas as pd

from inspector.analysis.snapshot import Snapshot
from inspector.core.alert import Alert
from inspector.core.finding import Finding
from inspector.rules.data import data_findings
from inspector.rules.merge import merge_collapses
from inspector.rules.recall import RecallJudgement, judge_recall
from inspector.rules.record import Record, Timeline
from inspector.rules.reject_rate.rule import reject_rate_findings
from inspector.rules.silence import no_data_findings, no_truth_findings
from inspector.shifts import Rota, days_between


@dataclass(frozen=True)
class Judgement:
    """What the rules make of the history, given what users have accepted on the stored alerts."""

    snapshot: Snapshot
    # The shifts that have ended, by the id of their rota, since most lines share one.
    _ended: dict[int, pd.DataFrame] = field(default_factory=dict, init=False)

    def findings(self) -> Iterator[Finding]:
        # A new kind of alert adds its rule here.
        rules = (self._recall_and_reject_rate, self._no_data, self._no_truth)
        for record in self._records:
            for rule in rules:
                yield from rule(record)
        yield from data_findings(self.snapshot)

    @cached_property
    def recall(self) -> dict[str, RecallJudgement]:
        """The recall findings and baseline of each line that is not retired."""
        config = self.snapshot.config
        return {
            record.line: judge_recall(
                record,
                target=config.target_for(record.line),
                false_alerts_per_year=config.alerts.false_alerts_per_year,
                accepted=_accepted(record, [alert for alert in self.snapshot.alerts if alert.traits.judges_recall]),
            )
            for record in self._records
        }

    def _recall_and_reject_rate(self, record: Record) -> list[Finding]:
        rates = reject_rate_findings(record, _accepted(record, self.snapshot.alerts))
        return merge_collapses(self.recall[record.line].findings, rates)

    def _no_data(self, record: Record) -> list[Finding]:
        config, rota = self.snapshot.config, self.snapshot.calendar.rota(record.line)
        if id(rota) not in self._ended:
            self._ended[id(rota)] = self._ended_shifts(rota)
        ended = self._ended[id(rota)]
        expected = ended["start"] >= record.start(0)
        for shutdown in (*config.shutdowns, *config.line(record.line).shutdowns):
            expected &= ~ended["day"].between(pd.Timestamp(shutdown.first), pd.Timestamp(shutdown.last))
        return no_data_findings(record, Timeline(ended[expected]))

    def _no_truth(self, record: Record) -> list[Finding]:
        return no_truth_findings(record, self.snapshot.config.truth_for(record.line).settles_after or None)

    @cached_property
    def _records(self) -> list[Record]:
        by_line = self.snapshot.shifts.groupby("line", observed=True)
        return [Record(rows) for line, rows in by_line if not self.snapshot.config.line(str(line)).retired]

    def _ended_shifts(self, rota: Rota) -> pd.DataFrame:
        now = self.snapshot.now
        days = days_between(self.snapshot.shifts["day"].min().date(), rota.day_of(now))
        rows = [(s.day, s.name, s.start, s.end) for day in days for s in rota.shifts(day) if s.start < s.end <= now]
        table = pd.DataFrame(rows, columns=["day", "shift", "start", "end"]).astype({"day": "datetime64[s]"})
        return table.assign(
            **{name: pd.to_datetime(table[name], utc=True).dt.tz_convert(rota.zone) for name in ("start", "end")}
        )


def _accepted(record: Record, alerts: Sequence[Alert]) -> list[datetime]:
    return [alert.accepted_at for alert in alerts if alert.accepted_at and alert.line == record.line]
