"""Turns drops and shortfalls into findings, one for each problem."""

import math
from dataclasses import replace
from datetime import datetime

from inspector.core.evidence import LowRecall, RecallBelowTarget, RecallDrop
from inspector.core.finding import Finding
from inspector.rules.recall.baseline import baseline_for
from inspector.rules.recall.dating import Onset, date_drop, place
from inspector.rules.recall.defects import WHOLE_LINE, Defects
from inspector.rules.recall.drops import Drop, Replay
from inspector.rules.recall.recovery import Course
from inspector.rules.recall.scan import LevelChange
from inspector.rules.recall.target import Shortfall


def to_findings(replay: Replay, shortfalls: list[Shortfall], target: float | None) -> list[Finding]:
    """The findings in order of detection. A shortfall that a drop explains stands alone only once the drop ends."""
    findings = []
    openers = [drop.change for drop in replay.drops]
    for shortfall in shortfalls:
        detected = shortfall.change.detected
        end = math.inf if shortfall.resolved is None else shortfall.resolved
        for index, drop in enumerate(replay.drops):
            drop_end = math.inf if drop.ended is None else drop.ended
            if drop.change.earliest <= detected <= drop_end and drop.change.detected <= end:
                openers[index] = min(openers[index], shortfall.change, key=lambda change: change.detected)
                if drop.ended is not None and drop.ended < end:
                    alone = _end(replay, drop.ended, drop.course.repaired)
                    findings.append(_shortfall_finding(replay, shortfall, alone, target))
                break
        else:
            findings.append(_shortfall_finding(replay, shortfall, replay.defects.start(detected), target))
    drops = [_drop_finding(replay, drop, opener, target) for drop, opener in zip(replay.drops, openers, strict=True)]
    return sorted(drops + findings, key=lambda finding: finding.detected)


def _drop_finding(replay: Replay, drop: Drop, opener: LevelChange, target: float | None) -> Finding:
    defects, change, scope, repaired = replay.defects, drop.change, drop.course.scope, drop.course.repaired
    stop = repaired or (len(defects) if drop.accepted is None else drop.accepted + 1)
    onset = date_drop(replay, drop, opener.detected)
    earliest = onset.earliest
    if opener.detected < change.onset:
        # The line was under its target before it fell.
        earliest = min(earliest, place(defects, WHOLE_LINE, opener.earliest, opener.onset, opener.detected).earliest)
    latest = max((further.onset for further in drop.later if drop.course.resolved is None), default=onset.shift)
    low = _evidence(defects, change, drop.course, onset, latest, stop, target)
    evidence = RecallDrop(
        **vars(replace(low, accepted=drop.accepted is not None)),
        baseline=baseline_for(defects, drop.baseline.between(0, max(onset.shift, 1)), scope, onset.shift, stop),
        baseline_from=defects.start(int((drop.baseline.members & ~defects.provisional).argmax())),
    )
    return defects.record.finding(
        evidence,
        onset=defects.record.start(onset.position),
        earliest_onset=defects.record.start(earliest),
        detected=defects.start(opener.detected),
        worsened=max((defects.start(further.detected) for further in drop.later if further.fell), default=None),
        resolved=None if drop.ended is None else _end(replay, drop.ended, repaired),
    )


def _shortfall_finding(replay: Replay, shortfall: Shortfall, detected: datetime, target: float | None) -> Finding:
    defects, change, repaired = replay.defects, shortfall.change, shortfall.repaired
    stop = repaired or (len(defects) if shortfall.resolved is None else shortfall.resolved + 1)
    onset = place(defects, WHOLE_LINE, change.earliest, change.onset, change.detected)
    latest = max([onset.shift, *replay.level_changes]) if shortfall.resolved is None else onset.shift
    return defects.record.finding(
        RecallBelowTarget(**vars(_evidence(defects, change, shortfall, onset, latest, stop, target))),
        onset=defects.record.start(onset.position),
        earliest_onset=defects.record.start(onset.earliest),
        detected=detected,
        resolved=None if shortfall.resolved is None else _end(replay, shortfall.resolved, repaired),
    )


def _evidence(
    defects: Defects, change: LevelChange, course: Course, onset: Onset, latest: int, stop: int, target: float | None
) -> LowRecall:
    """The figures from the onset to `stop`. The present level counts from the `latest` change of level."""
    scope, rows = course.scope, defects.rows_in(course.scope, onset.shift, stop)
    shifts = defects.shift[rows]
    verified = (defects.pass_weight * defects.reject_weight == 1) & ~defects.unaudited_part
    return LowRecall(
        shift=None if scope.name is None else defects.record.shift_names.names[scope.name],
        product=None if scope.product is None else defects.record.products.names[scope.product],
        level=defects.recall(scope, onset.shift, stop),
        caught=int(defects.caught[rows].sum()),
        escaped=int(defects.escaped[rows].sum()),
        fully_verified=bool(verified[shifts].all()),
        present_level=defects.recall(scope, latest, stop),
        target=target,
        since=defects.record.name(onset.position),
        model=onset.model_change.model if onset.model_change else None,
        previous_model=(onset.model_change.previous or None) if onset.model_change else None,
        log10_evidence=round(change.log_evidence / math.log(10), 2),
        repaired=None if course.repaired is None else defects.start(course.repaired),
    )


def _end(replay: Replay, shift: int, repaired: int | None) -> datetime:
    """When trouble ended: at the shift that proved its repair or, with no repair, at its acceptance."""
    return replay.defects.record.start(replay.accepted[shift]) if repaired is None else replay.defects.start(shift)
