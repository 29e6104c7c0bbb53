"""Changes to the stored alerts: by a run, and by a user's acknowledgement. Each is logged."""

from dataclasses import replace
from datetime import datetime

import sqlalchemy as sa

from inspector.alerts.life import reconcile
from inspector.analysis.snapshot import Snapshot
from inspector.analysis.suspects import count_batches, worst_types
from inspector.analysis.truth_delay import note_progress
from inspector.core.alert import Alert, AlertChange, Resolution, State, Step
from inspector.core.errors import ConfigError
from inspector.core.evidence import LowRecall
from inspector.core.finding import Finding, Watched
from inspector.history.alerts import evidence_as_json, save_alert
from inspector.history.log import Event, load_state, log_event, login_name, save_state
from inspector.rules.judge import Judgement
from inspector.text.messages import alert_text

_RUN = "inspector"


def update_alerts(connection: sa.Connection, snapshot: Snapshot) -> tuple[Judgement, list[AlertChange]]:
    """Judges the lines and stores what changed. Call in a writing transaction, so that no `ack` slips in between."""
    now = snapshot.now
    judgement = Judgement(snapshot)
    _log_targets(connection, snapshot)
    note_progress(connection, snapshot)
    findings = [_with_types(snapshot, finding) for finding in judgement.findings()]
    if (first_run := snapshot.first_run) is None:
        save_state(connection, "first_run", now.isoformat())
    places = (Watched(alert.line, alert.station or "") for alert in snapshot.alerts if alert.line is not None)
    retired = [place for place in places if snapshot.config.is_retired(*place)]
    changes = reconcile(snapshot.alerts, findings, retired, first_run or now, now, _lines_with_stations(snapshot))
    changes = [replace(change, alert=_with_batches(snapshot, change.alert)) for change in changes]
    for change in changes:
        alert, before = change.alert, change.before
        save_alert(connection, alert)
        if change.step is not Step.UPDATED:
            what = str(alert.resolution if change.step is Step.RESOLVED else change.step)
            log_event(connection, Event(now, _RUN, what, alert.id, before and _facts(before), _facts(alert)))
    # The suspect window of an open alert grows with every batch, even while no new truth moves its figures.
    changed = {change.alert.id for change in changes}
    for alert in snapshot.alerts:
        if alert.id not in changed and alert.resolved is None:
            save_alert(connection, _with_batches(snapshot, alert))
    return judgement, changes


def acknowledge(
    connection: sa.Connection,
    snapshot: Snapshot,
    alert_id: int,
    who: str,
    note: str,
    fixed_at: datetime | None,
    accept: bool,
) -> Alert:
    """Stores a user's answer to an alert, and returns the alert as it then is."""
    before, now = snapshot.alert(alert_id), snapshot.now
    if not note.strip():
        raise ConfigError("--note is empty. Say what was found or done, for whoever reads the record.")
    if fixed_at and not before.earliest_onset <= fixed_at <= now:
        onset = before.earliest_onset.astimezone(snapshot.config.zone)
        raise ConfigError(f"--fixed-at must lie between the earliest onset, {onset:%Y-%m-%d %H:%M}, and now.")
    alert = replace(
        before,
        state=State.RESOLVED if before.resolved else State.ACKNOWLEDGED,
        acknowledged_at=now,
        acknowledged_by=who,
        note=note,
        fixed_at=fixed_at or before.fixed_at,
    )
    if accept:
        alert = _accepted(snapshot, alert)
    alert = _with_batches(snapshot, alert)
    save_alert(connection, alert)
    what = "accepted" if accept else "acknowledged"
    log_event(connection, Event(now, who, what, alert.id, _facts(before), _facts(alert)))
    return alert


def _accepted(snapshot: Snapshot, alert: Alert) -> Alert:
    """The alert ended, with the present level as the baseline."""
    if alert.resolved:
        raise ConfigError(f"Alert {alert.id} is resolved, so there is no new level to accept.")
    # The target of a line that has stations now is watched at each of them.
    has_target = alert.station or alert.line not in _lines_with_stations(snapshot)
    if alert.traits.follows_target and has_target and snapshot.config.target_for(alert.line, alert.station):
        raise ConfigError("--accept does not silence the target. Change `recall_target`, or acknowledge without it.")
    if not alert.traits.has_level:
        raise ConfigError(f"A {alert.kind} alert has no level to accept. Acknowledge it without --accept.")
    # The user has seen the record up to here. The clock could be far ahead of it, and accept drops not yet read.
    seen_until = snapshot.shifts.loc[snapshot.shifts["line"] == alert.line, "end"].max().to_pydatetime()
    moment = min(snapshot.now, seen_until)
    return replace(alert, state=State.RESOLVED, accepted_at=moment, resolved=moment, resolution=Resolution.ACCEPTED)


def _lines_with_stations(snapshot: Snapshot) -> set[str]:
    return {watched.line for watched in snapshot.watched if watched.station}


def _with_types(snapshot: Snapshot, finding: Finding) -> Finding:
    """A finding of low recall, with its worst defect types. Trouble that is over and unchanged keeps those it has."""
    if not isinstance(evidence := finding.evidence, LowRecall):
        return finding
    for alert in snapshot.alerts if finding.resolved else ():
        if isinstance(alert.evidence, LowRecall) and replace(alert.evidence, worst_types=()) == evidence:
            return replace(finding, evidence=alert.evidence)
    return replace(finding, evidence=replace(evidence, worst_types=worst_types(snapshot, finding)))


def _with_batches(snapshot: Snapshot, alert: Alert) -> Alert:
    return replace(alert, batches=count_batches(snapshot, alert) if alert.lets_defects_through else None)


def _facts(alert: Alert) -> dict[str, object]:
    fixed_at = alert.fixed_at and alert.fixed_at.isoformat()
    said = {"state": str(alert.state), "message": alert_text(alert), "note": alert.note, "fixed_at": fixed_at}
    return said | {"evidence": evidence_as_json(alert)}


def _log_targets(connection: sa.Connection, snapshot: Snapshot) -> None:
    """Logs a change in the settings that alerts are judged by."""
    own = {"recall_target", "truth", "retired", "shutdowns"}
    chosen = {
        "alerts": {"recall_target", "false_alerts_per_year"},
        "truth": True,
        "shutdowns": True,
        "lines": {"__all__": own | {"formerly"}},
        "stations": {"__all__": {"looks_for", "recall_target", "retired"}},
    }
    after = snapshot.config.model_dump(mode="json", include=chosen, exclude_defaults=True, by_alias=True)  # type: ignore[arg-type]
    if (before := load_state(connection, "targets")) != after:
        save_state(connection, "targets", after)
        if before is not None:
            log_event(connection, Event(snapshot.now, login_name(), "targets", None, before, after))
