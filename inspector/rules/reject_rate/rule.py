"""Warns when a line's rejects, or its confirmed catches, collapse or jump. It needs no audit, so it comes first."""

from collections.abc import Sequence
from datetime import datetime

import numpy as np

from inspector.core.arrays import Flags, Floats
from inspector.core.evidence import RateShift, RejectRate
from inspector.core.finding import Finding
from inspector.rules.model_changes import find_model_changes
from inspector.rules.record import Record, sum_before, sum_by
from inspector.rules.reject_rate.episodes import THRESHOLD, Counted, Episode, RateChange, find_episodes
from inspector.rules.reject_rate.usual_rate import RATE_MEMORY, Counts


def reject_rate_findings(record: Record, accepted: Sequence[datetime] = ()) -> list[Finding]:
    """Past and lasting collapses and jumps.

    At each `accepted` time, those that are open end, and the usual level is learnt anew from their onset.
    """
    if not len(record):
        return []
    troubles: list[Episode] = []
    ahead = _episodes(record, learn_from=0, judge_from=0)
    for shift in sorted(map(record.last_shift_before, accepted)):
        onsets = [trouble.changes[-1].onset for trouble in _as_of(ahead, shift) if trouble.accepted]
        if onsets:
            troubles += _as_of(ahead, shift)
            ahead = _episodes(record, learn_from=max(onsets), judge_from=shift + 1)
    return [_finding(record, trouble) for trouble in troubles + ahead]


def _as_of(troubles: list[Episode], shift: int) -> list[Episode]:
    """The episodes known by this shift, with the open ones accepted."""
    return [
        Episode(trouble.direction, [c for c in trouble.changes if c.detected <= shift], shift, accepted=True)
        if trouble.is_open_at(shift)
        else trouble
        for trouble in troubles
        if trouble.detected <= shift
    ]


def _episodes(record: Record, learn_from: int, judge_from: int) -> list[Episode]:
    """The episodes of every count, joined where they overlap in one direction."""
    episodes = [
        episode
        for counted, counts in _counts(record, learn_from).items()
        for episode in find_episodes(counted, counts, judge_from)
    ]
    troubles: list[Episode] = []
    for episode in sorted(episodes, key=lambda episode: episode.detected):
        for position, trouble in enumerate(troubles):
            if trouble.direction == episode.direction and trouble.is_open_at(episode.detected):
                troubles[position] = _joined(trouble, episode)
                break
        else:
            troubles.append(episode)
    return troubles


def _joined(trouble: Episode, episode: Episode) -> Episode:
    """Both as one. Another count's change is kept only if it is in all rejects, began later and is clearly worse."""
    opening, *later = sorted(trouble.changes + episode.changes, key=lambda change: change.detected)
    changes = [opening]
    for change in later:
        last = changes[-1]
        worse = change.counted == last.counted or (change.counted.is_all_rejects and _is_worse(change, last))
        if worse and change.onset > last.detected:
            changes.append(change)
    resolved = None if trouble.resolved is None or episode.resolved is None else max(trouble.resolved, episode.resolved)
    return Episode(trouble.direction, changes, resolved)


def _is_worse(change: RateChange, reported: RateChange) -> bool:
    """Whether it is twice as far out (a judgement), with enough expected for a Poisson zero to reach THRESHOLD."""
    if reported.level > 1:
        return change.level >= 2 * reported.level
    return change.level <= reported.level / 2 and change.expected * reported.level > THRESHOLD


def _counts(record: Record, learn_from: int) -> dict[Counted, Counts]:
    keys, key_of_row = np.unique(record.products.codes * len(record) + record.shift_of_row, return_inverse=True)
    product, shift = np.divmod(keys, len(record))
    units, rejected, tp = (sum_by(key_of_row, record.column(name)) for name in ("units", "rejected", "tp"))
    shift_names, names = record.shift_names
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
        **{Counted("rejects", name): rejects(units * (shift_names[shift] == n)) for n, name in enumerate(names)},
    }


def _reviews(record: Record) -> tuple[Floats, Floats]:
    """For each shift, the share of its rejects that was reviewed, and the share whose review seems to be late.

    False calls are often cleared sooner than defects are confirmed, so a half-done review is no random sample.
    """
    rejected, reviewed = record.total("rejected"), record.total("tp") + record.total("fp")
    share = reviewed / np.maximum(rejected, 1)
    done, due = sum_before(np.stack([reviewed, rejected]), reviewed > 0, RATE_MEMORY)
    usual_share = np.minimum(done / np.maximum(due, 1), 1)
    # Late is what falls short of the usual share by more than about one binomial standard error.
    late = np.maximum(usual_share - share - usual_share * np.sqrt((1 - usual_share) / np.maximum(rejected, 1)), 0)
    # A shift with no rejects takes the share of the one before. Otherwise only such shifts would count while
    # reviews are behind, and that looks like a collapse.
    latest_with_rejects = np.maximum.accumulate(np.arange(len(share)) * (rejected > 0))
    return share[latest_with_rejects], late


def _finding(record: Record, trouble: Episode) -> Finding:
    opening, latest = trouble.changes[0], trouble.changes[-1]
    worsened = latest is not opening
    return record.finding(
        RejectRate(
            **vars(_figures(record, latest)),
            direction=trouble.direction,
            model=_new_model(record, opening),
            accepted=trouble.accepted,
            opening=_figures(record, opening) if worsened else None,
        ),
        topic=trouble.direction,
        onset=record.start(opening.onset),
        earliest_onset=record.start(opening.earliest_onset),
        detected=record.start(opening.detected),
        worsened=record.start(latest.detected) if worsened else None,
        resolved=None if trouble.resolved is None else record.start(trouble.resolved),
    )


def _figures(record: Record, change: RateChange) -> RateShift:
    return RateShift(
        measure=change.counted.measure,
        shift=change.counted.shift,
        count=change.count,
        expected=change.expected,
        units=change.units,
        first=record.name(change.onset),
        last=record.name(change.detected),
    )


def _new_model(record: Record, change: RateChange) -> str | None:
    """A model that went in at the onset, or at a plausible onset up to three shifts before (a judgement)."""
    since = max(change.earliest_onset, change.onset - 3)
    changes = find_model_changes(record.shift_of_row, record.products.codes, record.rows["model"])
    return next((new.model for new in changes if since <= new.shift <= change.onset), None)
