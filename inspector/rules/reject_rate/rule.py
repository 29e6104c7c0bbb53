"""Warns when a line's rejects, or its confirmed catches, collapse or jump. It needs no audit, so it comes first."""

from collections.abc import Sequence
from dataclasses import dataclass
from datetime import datetime

import numpy as np
import pandas as pd

from inspector.core.arrays import Flags, Floats
from inspector.core.evidence import RateShift, RejectRate
from inspector.core.finding import Finding
from inspector.rules.record import LineRecord, sum_before, sum_by
from inspector.rules.reject_rate.episodes import NEWS, Counted, Direction, RateChange, find_episodes
from inspector.rules.reject_rate.usual_rate import RATE_MEMORY, Counts


@dataclass(frozen=True)
class Trouble:
    """Overlapping episodes in one direction, whichever watches saw them."""

    direction: Direction
    changes: list[RateChange]
    resolved: int | None
    accepted: bool = False

    @property
    def detected(self) -> int:
        return self.changes[0].detected

    def is_open_at(self, shift: int) -> bool:
        return self.detected <= shift and (self.resolved is None or shift < self.resolved)


def reject_rate_findings(shifts: pd.DataFrame, accepted: Sequence[datetime] = ()) -> list[Finding]:
    """Past and lasting trouble in one line's rows of (shift, model, product), sorted by `start`.

    At each `accepted` time, trouble that is open ends, and the line's usual level is learned anew from its onset.
    """
    record = LineRecord.of(shifts)
    if not len(record.starts):
        return []
    troubles: list[Trouble] = []
    ahead = _troubles(record, learn_from=0, judge_from=0)
    for moment in sorted(time.timestamp() for time in accepted):
        shift = int(np.searchsorted(record.starts, moment)) - 1
        onsets = [trouble.changes[-1].onset for trouble in _as_of(ahead, shift) if trouble.accepted]
        if onsets:
            troubles += _as_of(ahead, shift)
            ahead = _troubles(record, learn_from=max(onsets), judge_from=shift + 1)
    return [_finding(record, trouble) for trouble in troubles + ahead]


def _as_of(troubles: list[Trouble], shift: int) -> list[Trouble]:
    """The troubles known by this shift, with the open ones accepted."""
    return [
        Trouble(trouble.direction, [c for c in trouble.changes if c.detected <= shift], shift, accepted=True)
        if trouble.is_open_at(shift)
        else trouble
        for trouble in troubles
        if trouble.detected <= shift
    ]


def _troubles(record: LineRecord, learn_from: int, judge_from: int) -> list[Trouble]:
    episodes = [
        Trouble(episode.direction, episode.changes, episode.resolved)
        for watch, counts in _watches(record, learn_from).items()
        for episode in find_episodes(watch, counts, judge_from)
    ]
    troubles: list[Trouble] = []
    for episode in sorted(episodes, key=lambda episode: episode.detected):
        for position, trouble in enumerate(troubles):
            if trouble.direction is episode.direction and trouble.is_open_at(episode.detected):
                troubles[position] = _joined(trouble, episode)
                break
        else:
            troubles.append(episode)
    return troubles


def _joined(trouble: Trouble, episode: Trouble) -> Trouble:
    """Another watch catching up is the same news. It is worse news if all rejects show a change that began since."""
    changes: list[RateChange] = []
    for change in sorted(trouble.changes + episode.changes, key=lambda change: change.detected):
        if not changes or (
            change.onset > changes[-1].detected
            and (change.watch == changes[-1].watch or (change.watch.leads and _is_worse(change, changes[-1])))
        ):
            changes.append(change)
    resolved = None if trouble.resolved is None or episode.resolved is None else max(trouble.resolved, episode.resolved)
    return Trouble(trouble.direction, changes, resolved)


def _is_worse(change: RateChange, reported: RateChange) -> bool:
    if reported.level > 1:
        return change.level >= 2 * reported.level
    return change.level <= reported.level / 2 and change.expected * reported.level > NEWS


def _watches(record: LineRecord, learn_from: int) -> dict[Counted, Counts]:
    rows, shifts = record.rows, len(record.starts)
    entries, entry_of_row = np.unique(
        pd.factorize(rows["product"])[0] * shifts + record.shift_of_row, return_inverse=True
    )
    product, shift = np.divmod(entries, shifts)
    units, rejected, tp = (
        sum_by(entry_of_row, rows[column].to_numpy(float), len(entries)) for column in ("units", "rejected", "tp")
    )
    name_of_row, names = pd.factorize(rows["shift"])
    shift_names = name_of_row[record.first_row]
    reviewed_share, late_share = _reviews(record)
    settled = record.total("provisional")[shift] == 0

    def counts(count: Floats, among: Floats, awaited: Floats, final: Flags) -> Counts:
        keep = (among > 0) & (shift >= learn_from)
        return Counts(product[keep], shift[keep], count[keep], among[keep], awaited[keep], final[keep], shift_names)

    def rejects(among: Floats) -> Counts:
        return counts(rejected, among, awaited=np.zeros(len(units)), final=np.ones(len(units), bool))

    return {
        Counted("rejects"): rejects(units),
        Counted("catches"): counts(tp, units * reviewed_share[shift], rejected * late_share[shift], settled),
        **{Counted("rejects", str(name)): rejects(units * (shift_names[shift] == n)) for n, name in enumerate(names)},
    }


def _reviews(record: LineRecord) -> tuple[Floats, Floats]:
    """For each shift, the share of its rejects that was reviewed, and the share whose review seems to be late.

    False calls are often cleared sooner than defects are confirmed, so a half-done review is no random sample.
    """
    rejected, reviewed = record.total("rejected"), record.total("tp") + record.total("fp")
    share = reviewed / np.maximum(rejected, 1)
    done, due = sum_before(np.stack([reviewed, rejected]), reviewed > 0, RATE_MEMORY)
    habit = np.minimum(done / np.maximum(due, 1), 1)
    late = np.maximum(habit - share - habit * np.sqrt((1 - habit) / np.maximum(rejected, 1)), 0)
    # A shift with no rejects takes the share of the one before. Otherwise only such shifts would count while
    # reviews are behind, and that looks like a collapse.
    latest_with_rejects = np.maximum.accumulate(np.arange(len(share)) * (rejected > 0))
    return share[latest_with_rejects], late


def _finding(record: LineRecord, trouble: Trouble) -> Finding:
    opening, latest = trouble.changes[0], trouble.changes[-1]
    worsened = latest is not opening
    return Finding(
        evidence=RejectRate(
            **vars(_figures(record, latest)),
            direction=trouble.direction.value,
            model=_new_model(record, opening),
            accepted=trouble.accepted,
            opening=_figures(record, opening) if worsened else None,
        ),
        line=record.line,
        topic=trouble.direction.value,
        onset=record.start(opening.onset),
        earliest_onset=record.start(opening.earliest_onset),
        detected=record.start(opening.detected),
        worsened=record.start(latest.detected) if worsened else None,
        resolved=None if trouble.resolved is None else record.start(trouble.resolved),
    )


def _figures(record: LineRecord, change: RateChange) -> RateShift:
    return RateShift(
        measure=change.watch.measure,
        shift=change.watch.shift,
        count=change.count,
        expected=change.expected,
        units=change.units,
        first=record.name(change.onset),
        last=record.name(change.detected),
    )


def _new_model(record: LineRecord, change: RateChange) -> str | None:
    """A model that went in at the onset, or just before it."""
    shift = record.shift_of_row
    since = max(change.earliest_onset, change.onset - 3, 1)
    models = record.rows["model"]
    before = set(models[(shift < since) & (shift >= since - 21)])
    return next((str(m) for m in models[(shift >= since) & (shift <= change.onset)] if m and m not in before), None)
