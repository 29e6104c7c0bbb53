"""Writes the days of one pull to the history, and says what became of those that lost something."""

import logging
from collections.abc import Mapping
from dataclasses import replace
from datetime import date, datetime

import sqlalchemy as sa

from inspector.history import days as stored_days
from inspector.history.days import DayState, StoredDay
from inspector.history.log import Event, log_event, login_name
from inspector.intake.pull import Pull
from inspector.intake.recount import DayOutcome, source_digest
from inspector.text.formats import count

log = logging.getLogger(__name__)


def store_days(
    connection: sa.Connection,
    pulled: Pull,
    stored: Mapping[date, StoredDay],
    outcomes: Mapping[date, DayOutcome],
    settings: str,
    now: datetime,
) -> list[date]:
    """Stores the days that were read, and returns those whose tallies changed."""
    aside, changed = pulled.census.aside_by_day(), []
    stored_days.replace_set_aside(connection, None, aside[None])
    for day in sorted(outcomes.keys() | pulled.census.days.keys()):
        before, seen = stored.get(day), pulled.census.days.get(day)
        outcome = outcomes.get(day, DayOutcome(DayState.CURRENT))
        rows, labels = (seen.rows, seen.labels) if seen else (0, 0)
        if outcome.joined:
            place, own_aside, counted = outcome.joined
            packed = pulled.spool.load(place)
            digest = source_digest(packed.digest if packed else "", own_aside)
        elif before and outcome.state is not DayState.CURRENT:
            after = replace(before, state=outcome.state, losses=outcome.losses, source_rows=rows, source_labels=labels)
            if rows or after != before:
                stored_days.save_day(connection, day, replace(after, read_at=now))
            continue
        elif seen is None:
            stored_days.delete_day(connection, day)
            changed.append(day)
            continue
        else:
            own_aside, counted, digest = aside[day], seen, source_digest(pulled.digest(day), aside[day])
        basis = before.metrics_basis if before and before.digest == digest else None
        if not before or before.digest != digest:
            stored_days.replace_tallies(connection, day, packed if outcome.joined else pulled.packed(day), now)
            stored_days.replace_set_aside(connection, day, own_aside)
            changed.append(day)
        after = StoredDay(counted, digest, settings, outcome.state, rows, labels, now, basis, outcome.losses)
        stored_days.save_day(connection, day, after)

    if let_go := {str(day): own.let_go for day, own in outcomes.items() if any(own.let_go)}:
        lost = {day: {"rows": rows, "labels": labels} for day, (rows, labels) in let_go.items()}
        log_event(connection, Event(now, login_name(), "loss", None, None, {"lost": lost}))
    return changed


def tell_of_losses(stored: Mapping[date, StoredDay], outcomes: Mapping[date, DayOutcome]) -> None:
    """Logs the losses that open no alert."""

    def span(days: list[date]) -> str:
        return f"{len(days)} day(s), {min(days)} to {max(days)}" if len(days) > 1 else str(days[0])

    def purged_more(day: date, own: DayOutcome) -> bool:
        now = replace(stored[day], state=own.state, losses=own.losses).shifts_that_are(DayState.PURGED)
        return bool(now) and now != stored[day].shifts_that_are(DayState.PURGED)

    if purged := [day for day, own in outcomes.items() if purged_more(day, own)]:
        log.info("The source has purged rows or labels of %s. The history keeps them.", span(purged))
    if days := [day for day, own in outcomes.items() if any(own.let_go)]:
        rows, labels = map(sum, zip(*(outcomes[day].let_go for day in days), strict=True))
        log.warning(
            "Warning: the source has lost %s and %s of %s. That is slight, so the history follows it.",
            *(count(rows, "row"), count(labels, "label"), span(days)),
        )
    if days := [day for day, own in outcomes.items() if own.ignored]:
        log.warning(
            "Warning: %s of %s cannot be counted: what is kept of those days was cut with earlier settings. To give "
            "that up for what the source holds now, run: inspector run --rebuild --from %s",
            *(count(sum(outcomes[day].ignored for day in days), "new label"), span(days), min(days)),
        )
