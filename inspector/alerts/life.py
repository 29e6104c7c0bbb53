"""Matches a run's findings with the stored alerts, so that one problem keeps one id."""

from collections.abc import Collection, Iterator, Sequence
from dataclasses import replace
from datetime import datetime
from itertools import count
from typing import Any

from inspector.core.alert import Alert, AlertChange, Resolution, State, Step
from inspector.core.finding import Finding, Watched
from inspector.text.messages import wording


def reconcile(
    alerts: Sequence[Alert],
    findings: Sequence[Finding],
    retired: Collection[Watched],
    first_run: datetime,
    now: datetime,
    lines_with_stations: Collection[str] = (),
) -> list[AlertChange]:
    """The alerts to open, change or end. Ids follow the order of detection, as they would over nightly runs.

    An alert on the level of a whole line that has stations now is from before they were mapped. A station's finding
    may continue it. If none does, it stays as it is: the stations may lack the baseline that showed the trouble.
    """
    findings = sorted(
        findings, key=lambda found: (found.detected, found.line or "", found.station or "", found.kind, found.topic)
    )
    matched = _match(alerts, findings)
    ids = count(max((alert.id for alert in alerts), default=0) + 1)
    changes = [
        _follow(matched[place], finding) if place in matched else _open(next(ids), finding, first_run, now)
        for place, finding in enumerate(findings)
    ]
    followed = {alert.id for alert in matched.values()}
    for alert in alerts:
        is_retired = (alert.line, alert.station or "") in retired
        predates_stations = alert.traits.has_level and not alert.station and alert.line in lines_with_stations
        if alert.id not in followed and alert.state is not State.RESOLVED and (is_retired or not predates_stations):
            changes.append(_close(alert, is_retired, now))
    return [change for change in changes if change.alert != change.before]


def _match(alerts: Sequence[Alert], findings: Sequence[Finding]) -> dict[int, Alert]:
    """The alert, if any, that each finding continues. Late truth moves dates, so overlap in time is enough."""
    by_problem: dict[object, list[Alert]] = {}
    for alert in alerts:
        by_problem.setdefault(_problem(alert), []).append(alert)

    def candidates() -> Iterator[tuple[tuple[Any, ...], int, Alert]]:
        for place, finding in enumerate(findings):
            for alert in by_problem.get(_problem(finding), ()):
                if _same_place(alert, finding) and _overlap(alert, finding):
                    same = (alert.kind, alert.detected) == (finding.kind, finding.detected)
                    # Where late truth joins two stretches into one, the alert that is still open carries on.
                    both_last = alert.resolved is None and finding.resolved is None
                    unchanged = same and (alert.resolved is None or finding.resolved is not None)
                    distance = abs(alert.detected - finding.detected)
                    rank = (alert.station != finding.station, not unchanged, not both_last, alert.kind != finding.kind)
                    yield (*rank, distance, alert.id), place, alert

    matched: dict[int, Alert] = {}
    taken: set[int] = set()
    for _, place, alert in sorted(candidates(), key=lambda candidate: candidate[:2]):
        if place not in matched and alert.id not in taken:
            matched[place] = alert
            taken.add(alert.id)
    return matched


def _problem(trouble: Finding) -> object:
    """What a finding and an alert must share to be the same problem."""
    if trouble.traits.is_about_rows:
        # An unknown word is one problem, however many lines it spreads to.
        return trouble.kind, trouble.topic
    # The rules that watch for escapes take over from one another as truth comes in.
    return trouble.line if trouble.lets_defects_through else (trouble.kind, trouble.topic, trouble.line)


def _same_place(alert: Alert, finding: Finding) -> bool:
    return alert.station == finding.station or (alert.station is None and alert.traits.has_level)


def _overlap(alert: Alert, finding: Finding) -> bool:
    if alert.traits.is_about_rows:
        return alert.resolved is None
    if alert.resolution is Resolution.ACCEPTED and finding.kind is not alert.kind:
        return False
    if alert.resolved is not None and finding.onset > alert.resolved:
        return False
    return finding.resolved is None or alert.onset <= finding.resolved


def _as_found(finding: Finding) -> dict[str, Any]:
    """The fields that an alert takes from its newest finding."""
    return vars(finding) | {"message": wording(finding).message}


def _open(new_id: int, finding: Finding, first_run: datetime, now: datetime) -> AlertChange:
    alert = Alert(id=new_id, state=State.OPEN, opened_at=now, **_as_found(finding))
    if finding.resolved is None:
        return AlertChange(Step.OPENED, alert)
    alert = replace(alert, state=State.RESOLVED, resolution=Resolution.RECOVERED)
    return AlertChange(Step.RECORDED if finding.resolved <= first_run else Step.CAME_AND_WENT, alert)


def _follow(before: Alert, finding: Finding) -> AlertChange:
    # Late truth about the time before a fix is not a relapse.
    seen_until = (before.onset, before.worsened, before.fixed_at)
    worse = finding.worsened is not None and finding.worsened > max(known for known in seen_until if known)
    worsened = max(filter(None, (before.worsened, finding.worsened)), default=None)
    alert = replace(before, **_as_found(replace(finding, worsened=worsened)))
    if before.station != finding.station:
        # Its hold list is of the whole line, and may reach back into the days stored without stations.
        alert = replace(
            alert, station=before.station, earliest_onset=min(before.earliest_onset, finding.earliest_onset)
        )
    if finding.resolved is not None:
        accepted = before.accepted_at is not None and finding.resolved <= before.accepted_at
        resolution = Resolution.ACCEPTED if accepted else Resolution.RECOVERED
        alert = replace(alert, state=State.RESOLVED, resolution=resolution)
        return AlertChange(Step.UPDATED if before.state is State.RESOLVED else Step.RESOLVED, alert, before)
    if worse or before.state is State.RESOLVED:
        # Whatever was done about it did not hold, so it needs a fresh look, and its suspect window is open again.
        cleared = ("acknowledged_at", "acknowledged_by", "note", "fixed_at", "resolution")
        unset: dict[str, Any] = dict.fromkeys(cleared)
        return AlertChange(Step.REOPENED, replace(alert, state=State.OPEN, **unset), before)
    confirmed = finding.traits.judges_recall and not before.traits.judges_recall
    return AlertChange(Step.CONFIRMED if confirmed else Step.UPDATED, alert, before)


def _close(before: Alert, retired: bool, now: datetime) -> AlertChange:
    """Ends an alert that no rule reports any more, not even as past."""
    ordinary = Resolution.RECOVERED if before.traits.is_about_rows else Resolution.WITHDRAWN
    resolution = Resolution.RETIRED if retired else ordinary
    return AlertChange(
        Step.RESOLVED, replace(before, state=State.RESOLVED, resolved=now, resolution=resolution), before
    )
