"""The words of each kind of alert."""

from datetime import timedelta
from typing import NamedTuple, assert_never

from inspector.core import evidence as ev
from inspector.core.alert import Alert
from inspector.core.finding import Finding
from inspector.text.data_messages import data_message
from inspector.text.formats import (
    count,
    duration,
    exact_percent,
    line_name,
    listed,
    name,
    percent,
    place_name,
    shift_name,
    shift_title,
)

_ADVICE_ON_COLLAPSE = "Check that the inspection still sees defects."
_ADVICE_ON_JUMP = {
    "rejects": "Check the inspection for false calls and the process for defects.",
    "catches": "Check the process: more defects made means more defects passed.",
}
_CHECKS = {"audits": "audit of passes", "reviews": "review of rejects"}


class Wording(NamedTuple):
    # Names the kind, as in "Recall drop".
    title: str
    # For a mail's subject, as in "Line 3 recall fell from 97% to 84%". Empty where the title has to do.
    gist: str
    message: str


def wording(finding: Finding) -> Wording:
    place, lasting = place_name(finding.line, finding.station), finding.resolved is None
    match evidence := finding.evidence:
        case ev.RecallDrop():
            was, level = _percents(evidence.baseline, evidence.level)
            gist = f"{_recall_of(place, evidence)} fell from {was} to {level}"
            return Wording("Recall drop", gist, f"{gist} ({_defects(evidence)}) {_course(place, evidence)}")
        case ev.RecallBelowTarget():
            gist = f"{_recall_of(place, evidence)} has been {_percents(evidence.level, evidence.target)[0]}"
            target = evidence.target
            verdict = "more missed than caught" if target is None else f"under its target of {exact_percent(target)}"
            message = f"{gist} ({_defects(evidence)}), {verdict}, {_course(place, evidence)}"
            return Wording("Recall under target", f"{gist}, {verdict}", message)
        case ev.RejectRate():
            return _reject_rate(place, evidence)
        case ev.NoData():
            sent = f"{place or 'The line'} {'has sent' if lasting else 'sent'}"
            gist = f"{sent} no data for {count(evidence.shifts, 'shift')}"
            span = f"({duration(timedelta(hours=evidence.hours))}), starting with {_name(evidence.since)}."
            advice = " Check the data feed, or list the shutdown if it is planned." if lasting else ""
            if evidence.successor is not None:
                advice += (
                    f" {line_name(evidence.successor)} began as it stopped. If that is its new name, list the old "
                    "one as `formerly` under the new one in `lines`, so that it keeps its baseline."
                )
            return Wording("No data", gist, f"{gist} {span}{advice}")
        case ev.NoTruth():
            had = f"{place or 'The line'} {'has had' if lasting else 'had'} "
            gaps = {f"no {_CHECKS[gap.check]} for {count(gap.shifts, 'shift')}": gap for gap in evidence.missing}
            said = (
                f"{what} ({count(gap.units, 'unit')}), starting with {_name(gap.since)}" for what, gap in gaps.items()
            )
            advice = " Its recall cannot be watched until results come in." if lasting else ""
            return Wording("No truth", had + next(iter(gaps), "no truth"), f"{had}{', and '.join(said)}.{advice}")
        case ev.DataProblem():
            return Wording("Data problem", "", data_message(place, evidence))
        case _:
            assert_never(evidence)


def alert_text(alert: Alert) -> str:
    """The stored message, with the number of batches to check."""
    return f"{alert.message} {count(alert.batches, 'batch', 'batches')} to check." if alert.batches else alert.message


def _name(shift: ev.NamedShift | None) -> str:
    return shift_name(shift.name, shift.day) if shift else "its onset"


def _new_model(model: str | None) -> str:
    return f", when model {model} went in" if model else ""


def _recall_of(place: str, low: ev.LowRecall) -> str:
    subject = f"{place} recall" if place else "Recall"
    if low.shift is not None:
        return f"{subject} on {shift_title(low.shift)}"
    if low.product is not None:
        return f"{subject} on product {low.product}" if low.product else f"{subject} on units with no product"
    return subject


def _defects(low: ev.LowRecall) -> str:
    if low.fully_verified:
        return f"{low.caught:,} of {count(low.caught + low.escaped, 'defect')} caught"
    return f"estimated from {low.caught:,} caught and {low.escaped:,} found in audited passes"


def _course(place: str, low: ev.LowRecall) -> str:
    """When recall fell, and what has happened since."""
    said = f"since {_name(low.since)}{_new_model(low.model)}."
    if low.present_level is not None and low.level is not None and percent(low.present_level) != percent(low.level):
        said += f" It is now {percent(low.present_level)}."
    if low.worst_types:
        said += f" Recall is lower for {listed(list(map(name, low.worst_types)))} than for the other defect types."
    return f"{said} {_reject_rate(place, low.collapse).message}" if low.collapse else said


def _percents(*shares: float | None) -> list[str]:
    """The shares in percent, with more decimals where the usual ones would not tell them apart."""
    values = {share for share in shares if share is not None}
    apart = len({percent(value) for value in values}) == len(values)
    return ["an unknown level" if share is None else percent(share) if apart else f"{share:.2%}" for share in shares]


def _reject_rate(place: str, latest: ev.RejectRate) -> Wording:
    opening, down = latest.opening or latest, latest.direction == "down"
    owner = place or "The line's"
    gist = (
        f"{owner} {_counted(opening)} {'fell' if down else 'rose'} "
        f"from {percent(opening.usual)} to {percent(min(opening.level, 1))}"
    )
    message = f"{gist} {_counts(opening)}{_new_model(latest.model)}. "
    if latest.opening:
        message += f"Then {_counted(latest)} were at {percent(min(latest.level, 1))} {_counts(latest)}. "
    advice = _ADVICE_ON_COLLAPSE if down else _ADVICE_ON_JUMP[opening.measure]
    return Wording("Unusual reject rate", gist, message + advice)


def _counted(change: ev.RateShift) -> str:
    if change.measure == "catches":
        return "confirmed catches"
    return "rejects" if change.shift is None else f"rejects on {shift_title(change.shift)}"


def _counts(change: ev.RateShift) -> str:
    """The counts and their shifts, which stay as they were first seen, however long the trouble lasts."""
    # Catches are found among the reviewed rejects, which match no whole number of units.
    among = f"of {count(round(change.units), 'unit')}" if change.measure == "rejects" else "confirmed"
    usual = f"about {change.expected:,.0f}" if change.expected >= 1 else "less than 1"
    first, last = _name(change.first), _name(change.last)
    when = f"in {last}" if change.first == change.last else f"between {first} and {last}"
    return f"({change.count:,.0f} {among}, where {usual} is usual) {when}"
