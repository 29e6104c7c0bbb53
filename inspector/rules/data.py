"""The `data` rule: rows that could not be read, were lost, or contradict the config."""

from collections.abc import Iterator
from dataclasses import replace
from datetime import date

import pandas as pd

from inspector.analysis.snapshot import Snapshot
from inspector.config.setting_types import plain_word
from inspector.core.codes import FAULTS, INCOMPLETE, REPEATS, Reason
from inspector.core.evidence import DataProblem, LostRows, SetAsideRows, UncountedEscapes, UnfairAudit, UnseenAudit
from inspector.core.finding import Finding
from inspector.history.days import DayState, ShiftLoss
from inspector.history.results import load_result_notes

# A problem is sent again once it takes in this many times the rows last reported. A judgement.
_WORSE = 10
# One more than a message shows, so that it can say that there are more.
_EXAMPLES = 6


def data_findings(snapshot: Snapshot) -> list[Finding]:
    """The problems that the rows have now. The stored alerts say what has been reported of them before."""
    found = [*_set_aside(snapshot), *_held(snapshot), *_unfair_audits(snapshot), *_unseen_audit(snapshot)]
    found += [*_uncounted(snapshot), *_unjoined_results(snapshot)]
    return [_continued(snapshot, finding) for finding in found]


def _finding(snapshot: Snapshot, topic: str, line: str | None, since: date | None, problem: DataProblem) -> Finding:
    rota = snapshot.calendar.rota(line)
    onset = rota.day_start(since or rota.day_of(snapshot.now))
    evidence = replace(problem, reported_rows=problem.rows)
    return Finding(evidence=evidence, line=line, topic=topic, onset=onset, earliest_onset=onset, detected=onset)


def _continued(snapshot: Snapshot, finding: Finding) -> Finding:
    """The finding with the dates of its open alert, and marked as worse if it has grown or taken in a new name."""
    for alert in snapshot.alerts:
        before, now = alert.evidence, finding.evidence
        is_same = alert.topic == finding.topic and alert.resolved is None
        if is_same and isinstance(before, DataProblem) and isinstance(now, DataProblem):
            onset = min(alert.onset, finding.onset)
            finding = replace(finding, onset=onset, earliest_onset=onset, detected=alert.detected)
            if now.rows >= _WORSE * max(before.reported_rows, 1) or set(now.names) - set(before.names):
                return replace(finding, worsened=snapshot.now)
            return replace(finding, evidence=replace(now, reported_rows=before.reported_rows))
    return finding


def _set_aside(snapshot: Snapshot) -> Iterator[Finding]:
    """One finding for each reason. Purged rows cannot be put right, and old repeats or missing verdicts are over."""
    config, aside = snapshot.config, snapshot.set_aside
    recent = config.first_recent_day(snapshot.calendar.plant.day_of(snapshot.now))
    in_source = pd.to_datetime([day for day, stored in snapshot.days.items() if stored.state is not DayState.PURGED])
    live = aside[(aside["day"].isna() | aside["day"].isin(in_source)) & ~aside["line"].isin(config.retired_lines)]
    live = live[~live["reason"].isin([Reason.NO_VERDICT, *REPEATS]) | (live["day"] >= pd.Timestamp(recent))]
    for reason in FAULTS:
        if (found := live[live["reason"] == reason]).empty:
            continue
        lines = found["line"].unique()
        values = found.groupby("value")["rows"].sum().sort_values(ascending=False, kind="stable").index.tolist()
        first_day = found["day"].min().date() if found["day"].notna().any() else None
        problem = DataProblem(
            cause=SetAsideRows(reason, tuple(filter(None, values))[:_EXAMPLES], first_day),
            rows=int(found["rows"].sum()),
            names=tuple(sorted(values)) if reason in INCOMPLETE else (),
        )
        yield _finding(snapshot, str(reason), lines[0] if len(lines) == 1 and lines[0] else None, first_day, problem)


def _held(snapshot: Snapshot) -> Iterator[Finding]:
    if held := {day: own for day, stored in snapshot.days.items() if (own := stored.shifts_that_are(DayState.HELD))}:
        shifts, renamed = [shift for own in held.values() for shift in own], snapshot.config.renamed
        lost = LostRows(
            rows=sum(shift.rows for shift in shifts),
            labels=sum(shift.labels for shift in shifts),
            escapes=sum(shift.escapes for shift in shifts),
            places=tuple(sorted({(renamed.get(s.line, s.line), s.station) for s in shifts} - {("", "")})),
            uncounted_escapes=sum(shift.uncounted_escapes for shift in shifts),
        )
        problem = DataProblem(cause=lost, rows=lost.rows + lost.labels, names=tuple(map(str, held)))
        yield _finding(snapshot, "held", None, min(held), problem)


def _uncounted(snapshot: Snapshot) -> Iterator[Finding]:
    """Those of a held day are told by the alert that it already has."""
    kept = {day: stored.losses.shifts for day, stored in snapshot.days.items() if stored.losses}
    if days := {day: n for day, shifts in kept.items() if (n := sum(map(_unless_held, shifts)))}:
        escapes = sum(days.values())
        problem = DataProblem(cause=UncountedEscapes(escapes), rows=escapes, names=tuple(map(str, days)))
        yield _finding(snapshot, "uncounted", None, min(days), problem)


def _unless_held(shift: ShiftLoss) -> int:
    return 0 if shift.state is DayState.HELD else shift.uncounted_escapes


def _unfair_audits(snapshot: Snapshot) -> Iterator[Finding]:
    """One finding for each line or station whose recall is withheld on its newest audited day."""
    for watched, audit in snapshot.biased_audits.items():
        if (shifts := snapshot.watched.get(watched)) is None or snapshot.config.is_retired(*watched):
            continue
        if audit.days[-1] >= shifts.loc[shifts["audited"] > 0, "day"].max():
            cause = UnfairAudit(audit.bias, audit.audited, audit.escapes, audit.caught, audit.corrected)
            topic = f"sampling {watched.line}" + (f"/{watched.station}" if watched.station else "")
            finding = _finding(
                snapshot, topic, watched.line, audit.days[0].astype("datetime64[D]").item(), DataProblem(cause=cause)
            )
            yield replace(finding, station=watched.station or None)


def _unjoined_results(snapshot: Snapshot) -> Iterator[Finding]:
    """One finding for each entry of `truth_from` whose recent results leave out a defect, or mostly fail to join."""
    for entry in load_result_notes(snapshot.connection).recent:
        if entry.is_trouble and entry.name in snapshot.config.source.results:
            rows = sum(part.results for part in entry.unjoined)
            serials = [serial for part in entry.unjoined for serial in part.examples[: part.defects]]
            problem = DataProblem(cause=entry, rows=rows, names=tuple(serials))
            yield _finding(snapshot, f"results {entry.name}", None, None, problem)


def _unseen_audit(snapshot: Snapshot) -> Iterator[Finding]:
    config, sources = snapshot.config, snapshot.sources_of_checked_passes
    truths = [config.truth_for(line) for line in snapshot.lines if not config.line(line).retired]
    listed = {name for truth in truths if truth.unverified_passes in (None, "sampled") for name in truth.audit or ()}
    if listed and sources and not set(map(plain_word, listed)) & set(map(plain_word, sources)):
        problem = DataProblem(cause=UnseenAudit(tuple(sorted(listed)), tuple(sorted(sources))))
        yield _finding(snapshot, "audit", None, None, problem)
