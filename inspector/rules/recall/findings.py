"""Turns drops and shortfalls into findings, one for each problem."""

import math
from dataclasses import replace
from datetime import datetime

from inspector.core.evidence import LowRecall, NamedShift, RecallBelowTarget, RecallDrop
from inspector.core.finding import Finding
from inspector.core.kinds import Kind
from inspector.rules.recall.dating import Onset, date_drop, place
from inspector.rules.recall.defects import WHOLE_LINE, DefectRecord
from inspector.rules.recall.drops import Drop, Replay
from inspector.rules.recall.scan import LevelChange
from inspector.rules.recall.stretch import StretchFigures, baseline_for, figures
from inspector.rules.recall.target import Shortfall


def to_findings(replay: Replay, shortfalls: list[Shortfall], target: float | None) -> list[Finding]:
    """A shortfall that a drop explains belongs to the drop, and stands alone only once the drop has ended."""
    record, drops = replay.record, replay.drops
    findings = []
    openers = [drop.change for drop in drops]
    for shortfall in shortfalls:
        detected = shortfall.change.detected
        end = math.inf if shortfall.resolved is None else shortfall.resolved
        for index, drop in enumerate(drops):
            drop_end = math.inf if drop.ended is None else drop.ended
            if drop.change.earliest <= detected <= drop_end and drop.change.detected <= end:
                openers[index] = min(openers[index], shortfall.change, key=lambda change: change.detected)
                if drop.ended is not None and drop.ended < end:
                    findings.append(
                        _shortfall_finding(replay, shortfall, _end(replay, drop.ended, drop.course.repaired), target)
                    )
                break
        else:
            findings.append(_shortfall_finding(replay, shortfall, _start(record, detected), target))
    findings += [_drop_finding(replay, drop, opener, target) for drop, opener in zip(drops, openers, strict=True)]
    return sorted(findings, key=lambda finding: (finding.detected, finding.kind != Kind.RECALL_DROP))


def _drop_finding(replay: Replay, drop: Drop, opener: LevelChange, target: float | None) -> Finding:
    record, change, scope = replay.record, drop.change, drop.course.scope
    stop = drop.course.repaired or (len(record) if drop.accepted is None else drop.accepted + 1)
    onset = date_drop(replay, drop, opener.detected)
    earliest = onset.earliest
    if opener.detected < change.onset:
        # The line was under its target before it fell.
        earliest = min(earliest, _place(record, opener).earliest)
    seen = figures(record, scope, onset.shift, stop)
    baseline = baseline_for(record, drop.baseline.between(0, max(onset.shift, 1)), scope, onset.shift, stop)
    turns = [step.onset for step in drop.later if drop.course.resolved is None]
    present = figures(record, scope, max(turns), stop).recall if turns else seen.recall
    members = drop.baseline.members & ~record.provisional
    low = replace(
        _evidence(record, change, onset, seen, present, target, drop.course.repaired),
        shift=None if scope.name is None else record.shift_names[scope.name],
        product=None if scope.product is None else record.products[scope.product],
        accepted=drop.accepted is not None,
    )
    return Finding(
        evidence=RecallDrop(**vars(low), baseline=baseline, baseline_from=_start(record, int(members.argmax()))),
        line=record.line,
        onset=record.calendar.start(onset.position),
        detected=_start(record, opener.detected),
        resolved=None if drop.ended is None else _end(replay, drop.ended, drop.course.repaired),
        worsened=max((_start(record, step.detected) for step in drop.later if step.fell), default=None),
        earliest_onset=record.calendar.start(earliest),
    )


def _shortfall_finding(replay: Replay, shortfall: Shortfall, detected: datetime, target: float | None) -> Finding:
    record = replay.record
    stop = shortfall.repaired or (len(record) if shortfall.resolved is None else shortfall.resolved + 1)
    onset = _place(record, shortfall.change)
    seen = figures(record, WHOLE_LINE, onset.shift, stop)
    turns = [turn for turn in replay.turns if shortfall.resolved is None]
    present = figures(record, WHOLE_LINE, max([onset.shift, *turns]), stop).recall
    low = _evidence(record, shortfall.change, onset, seen, present, target, shortfall.repaired)
    return Finding(
        evidence=RecallBelowTarget(**vars(low)),
        line=record.line,
        onset=record.calendar.start(onset.position),
        detected=detected,
        resolved=None if shortfall.resolved is None else _end(replay, shortfall.resolved, shortfall.repaired),
        earliest_onset=record.calendar.start(onset.earliest),
    )


def _evidence(
    record: DefectRecord,
    change: LevelChange,
    onset: Onset,
    seen: StretchFigures,
    present: float | None,
    target: float | None,
    repaired: int | None,
) -> LowRecall:
    calendar = record.calendar
    return LowRecall(
        level=seen.recall,
        caught=seen.caught,
        escaped=seen.escaped,
        fully_verified=seen.fully_verified,
        present_level=present,
        target=target,
        since=NamedShift(record.shift_names[calendar.names[onset.position]], calendar.days[onset.position].date()),
        model=onset.model_change.model if onset.model_change else None,
        previous_model=(onset.model_change.previous or None) if onset.model_change else None,
        log10_evidence=round(change.log_evidence / math.log(10), 2),
        repaired=None if repaired is None else _start(record, repaired),
    )


def _place(record: DefectRecord, change: LevelChange) -> Onset:
    return place(record, WHOLE_LINE, change.earliest, change.onset, change.detected)


def _start(record: DefectRecord, shift: int) -> datetime:
    return record.calendar.start(record.position[shift])


def _end(replay: Replay, shift: int, repaired: int | None) -> datetime:
    """Trouble that ended without a repair was accepted."""
    return replay.record.calendar.start(replay.accepted[shift]) if repaired is None else _start(replay.record, shift)
