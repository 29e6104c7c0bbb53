"""Runs every rule over the record of each line or station."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, field, replace
from datetime import datetime, timedelta
from functools import cached_property

import pandas as pd

from inspector.analysis.snapshot import Snapshot
from inspector.core.alert import Alert
from inspector.core.evidence import NoData
from inspector.core.finding import Finding, Watched
from inspector.rules.data import data_findings
from inspector.rules.merge import merge_collapses
from inspector.rules.recall import RecallJudgement, judge_recall
from inspector.rules.record import Record, Timeline
from inspector.rules.reject_rate.rule import reject_rate_findings
from inspector.rules.silence import no_data_findings, no_truth_findings
from inspector.shifts import Rota, days_between

# A line that begins within this of another's end may be the same one renamed. A judgement: a weekend may lie between.
_CHANGEOVER = timedelta(days=4)


@dataclass(frozen=True)
class Judgement:
    """What the rules make of the history, given what users have accepted on the stored alerts."""

    snapshot: Snapshot
    # The shifts that have ended, by the id of their rota, since most lines share one.
    _ended: dict[int, pd.DataFrame] = field(default_factory=dict, init=False)

    def findings(self) -> Iterator[Finding]:
        # A new kind of alert adds its rule here.
        for record in self._records:
            yield from self._recall_and_reject_rate(record)
        for rule in (self._no_data, self._no_truth):
            yield from self._of_line_or_else_station(rule)
        yield from data_findings(self.snapshot)

    @cached_property
    def recall(self) -> dict[Watched, RecallJudgement]:
        """The recall findings and baseline of each line or station that is not retired."""
        config = self.snapshot.config
        return {
            record.watched: judge_recall(
                record,
                target=config.target_for(*record.watched),
                false_alerts_per_year=config.alerts.false_alerts_per_year,
                accepted=_accepted(record, [alert for alert in self.snapshot.alerts if alert.traits.judges_recall]),
            )
            for record in self._records
        }

    def _recall_and_reject_rate(self, record: Record) -> list[Finding]:
        rates = reject_rate_findings(record, _accepted(record, self.snapshot.alerts))
        return merge_collapses(self.recall[record.watched].findings, rates)

    def _no_data(self, record: Record) -> list[Finding]:
        config, rota = self.snapshot.config, self.snapshot.calendar.rota(record.line)
        if id(rota) not in self._ended:
            self._ended[id(rota)] = self._ended_shifts(rota)
        ended = self._ended[id(rota)]
        expected = ended["start"] >= record.start(0)
        for shutdown in (*config.shutdowns, *config.line(record.line).shutdowns):
            expected &= ~ended["day"].between(pd.Timestamp(shutdown.first), pd.Timestamp(shutdown.last))
        return [self._with_successor(gap) for gap in no_data_findings(record, Timeline(ended[expected]))]

    def _with_successor(self, gap: Finding) -> Finding:
        """A line's lasting silence, with the name of a line that began as it stopped."""
        if isinstance(evidence := gap.evidence, NoData) and not (gap.resolved or gap.station):
            for line in self._lines:
                if line.line != gap.line and timedelta(0) <= line.start(0) - evidence.last_data <= _CHANGEOVER:
                    return replace(gap, evidence=replace(evidence, successor=line.line))
        return gap

    def _no_truth(self, record: Record) -> list[Finding]:
        return no_truth_findings(record, self.snapshot.config.truth_for(record.line).settles_after or None)

    def _of_line_or_else_station(self, rule: Callable[[Record], list[Finding]]) -> Iterator[Finding]:
        """A rule's findings on whole lines, and those on stations that they do not explain: one stop is one alert."""
        of_lines = [finding for record in self._lines for finding in rule(record)]
        yield from of_lines
        for finding in (finding for record in self._records if record.station for finding in rule(record)):
            if not any(whole.line == finding.line and _explains(whole, finding) for whole in of_lines):
                yield finding

    @cached_property
    def _records(self) -> list[Record]:
        config, watched = self.snapshot.config, self.snapshot.watched
        return [Record(rows, one.station) for one, rows in watched.items() if not config.is_retired(*one)]

    @cached_property
    def _lines(self) -> list[Record]:
        """Each line's record with its stations pooled."""
        if not any(one.station for one in self.snapshot.watched):
            return self._records
        by_line, in_use = self.snapshot.shifts.groupby("line", observed=True), {one.line for one in self._records}
        return [Record(rows) for line, rows in by_line if line in in_use]

    def _ended_shifts(self, rota: Rota) -> pd.DataFrame:
        now = self.snapshot.now
        days = days_between(self.snapshot.shifts["day"].min().date(), rota.day_of(now))
        rows = [(s.day, s.name, s.start, s.end) for day in days for s in rota.shifts(day) if s.start < s.end <= now]
        table = pd.DataFrame(rows, columns=["day", "shift", "start", "end"]).astype({"day": "datetime64[s]"})
        return table.assign(
            **{name: pd.to_datetime(table[name], utc=True).dt.tz_convert(rota.zone) for name in ("start", "end")}
        )


def _accepted(record: Record, alerts: Sequence[Alert]) -> list[datetime]:
    return [alert.accepted_at for alert in alerts if alert.accepted_at and alert.is_about(record.watched)]


def _explains(whole: Finding, part: Finding) -> bool:
    """Whether a station's trouble was found during its line's, and did not outlast it."""
    if whole.resolved is None:
        return whole.earliest_onset <= part.detected
    return whole.earliest_onset <= part.detected <= whole.resolved and part.resolved is not None
