"""The state of a line, and of the plant and its data, in words."""

from collections.abc import Sequence
from datetime import date, timedelta

from inspector.analysis.snapshot import Snapshot
from inspector.analysis.truth_gaps import TruthGap
from inspector.core.alert import Alert, State
from inspector.core.codes import REPEATS, Bias
from inspector.reports.audit_parts import upper_bound
from inspector.text import figure_words, formats
from inspector.views.line_state import LineState
from inspector.views.line_view import LineView
from inspector.views.plant_view import PlantView
from inspector.views.summaries import held_days, settings_changes

_LONGEST_NAMES = 40
_MOST_PARTS = 4
# For each kind of check: what is missing, and what to do.
_MISSING = {
    "audits": ("no audit of passes", "Audit some of those passes"),
    "reviews": ("no review of rejects", "Review those rejects"),
}
_PARTLY_MISSING = "no audit that covers all its passes", "Audit a random share of all passes"
_WHY_WITHHELD = {
    Bias.OVERWRITTEN: "the verdicts of checked units seem to have been overwritten with their truth",
    Bias.SORTS: "finds seem to set off sorts, which cannot be told from the audit. Mark them with `truth_source`",
    Bias.NO_FALSE_CALLS: "many rejects have no truth, and no false call has one. Record the good rejects too",
}
_WHY = {
    LineState.ALERT: "",
    LineState.WITHHELD: "Recall is withheld: the checked passes cannot be a random sample. "
    "To see why, run `inspector check`.",
    LineState.NOT_MEASURABLE: "Recall not measurable: no passes are checked. Rejects and catches are still watched. "
    "To measure it, audit a sample of passes.",
    LineState.AWAITING_TRUTH: "No recent shift has truth for both its passes and its rejects, so recall is unknown. "
    "Audit some passes, review the rejects, and record the results.",
    LineState.PROVISIONAL: "Its recent shifts are provisional: truth may still arrive and change the figures.",
    LineState.RETIRED: "This {} is retired. Its history is kept, and it raises no alerts.",
    LineState.NOT_JUDGED: "These units were stored without a station, as all were before stations were mapped. "
    "They have no say in the state of the line, and lend no station a baseline.",
}


def title(line: LineView) -> str:
    """As a heading, such as "Line 3 station XRAY"."""
    if line.station:
        return formats.place_name(line.name, line.station)
    return formats.line_name(line.name) + (", no station recorded" if line.station == "" else "")


def short_name(line: LineView) -> str:
    """In a list of lines and stations, such as "L3 · XRAY"."""
    name = formats.name(line.name or "The line")
    return name if line.station is None else f"{name} · {figure_words.station_label(line.station)}"


def state_label(line: LineView) -> str:
    seen = line.state is LineState.ALERT and all(alert.state is State.ACKNOWLEDGED for alert in line.facts.alerts)
    return "Alert, acknowledged" if seen else formats.capital(line.state)


def state_reason(line: LineView) -> str:
    """Why the line or station is in its state. Empty where an alert says it."""
    who = figure_words.line_or_station(line.station)
    if line.stations:
        return _of_stations(line)
    if line.state is LineState.INCOMPLETE:
        return _why_incomplete(line)
    if line.state is LineState.WITHHELD and line.facts.bias in _WHY_WITHHELD:
        return f"Recall is withheld: {_WHY_WITHHELD[line.facts.bias]}."
    if line.state in (LineState.AWAITING_TRUTH, LineState.UNMEASURED) and line.facts.gaps:
        return _why_overdue(line.facts.gaps, who)
    if line.state is LineState.UNMEASURED:
        return upper_bound(line.facts.blind)
    if line.state in _WHY:
        return _WHY[line.state].format(who)
    if line.state is LineState.NO_DATA:
        return f"Nothing has come from this {who} since {formats.long_day(line.last_day)}."
    settled, share = line.facts.settled, formats.exact_percent(line.facts.mark)
    if not (settled and settled.recall >= 0):
        return "Its settled shifts hold no defects to judge recall by."
    side = "is above" if line.state is LineState.FINE else "may be under"
    mark = f"its target of {share}" if line.facts.target else f"{share}, the mark while no target is set"
    return f"In its settled shifts, recall is {figure_words.recall_text(settled)}. That {side} {mark}."


def missing_truth(line: LineView) -> str:
    """In a few words, where truth is overdue, such as "the night shift is unmeasured". Empty in other states."""
    if line.stations or not (gaps := line.facts.gaps):
        return ""
    if line.state is LineState.AWAITING_TRUTH:
        return f"{_missing(gaps[0])[0]} for {formats.count(gaps[0].days, 'working day')}"
    return f"{_parts(gaps)} {'is' if len(gaps) == 1 else 'are'} unmeasured" * (line.state is LineState.UNMEASURED)


def _missing(gap: TruthGap) -> tuple[str, str]:
    return _PARTLY_MISSING if gap.partly else _MISSING[gap.check]


def _parts(gaps: Sequence[TruthGap]) -> str:
    names = [
        formats.shift_title(gap.value) if gap.key == "shift" else f"{gap.key} {formats.name(gap.value)}" for gap in gaps
    ]
    return formats.listed(names if len(names) <= _MOST_PARTS else [*names[:2], f"{len(names) - 2:,} more"])


def _why_overdue(gaps: Sequence[TruthGap], who: str) -> str:
    gap = min(gaps, key=lambda one: one.days)
    missing, advice = _missing(gap)
    span = f"for {formats.count(gap.days, 'working day')}, from {formats.long_day(gap.since)}"
    if not gap.key:
        return (
            f"Its evidence is stale: this {who} has had {missing} {span}. {advice}, or enter the results that are "
            "waiting. If results always take this long, set `truth.settles_after`."
        )
    subject = (
        f"{formats.capital(_parts(gaps))} {'is unmeasured: it has' if len(gaps) == 1 else 'are unmeasured: they have'}"
    )
    return f"{subject} had {missing} {span}, so recall may be lower than shown. {advice} too."


def _of_stations(line: LineView) -> str:
    if line.state is LineState.RETIRED:
        return _WHY[line.state].format("line")
    if line.state is LineState.FINE:
        return "Every station in use is fine."
    if any(alert.station is None for alert in line.facts.alerts):
        return "An alert on the whole line is open, and counts at each station."
    worst = [figure_words.station_label(one.station or "") for one in line.stations if one.state is line.state]
    return f"A line is in the state of its worst station: {formats.listed(worst)}." if worst else ""


def _why_incomplete(line: LineView) -> str:
    repeats = {reason in REPEATS for reason in line.facts.missing}
    words = ["Rows with unknown words are missing from its recent shifts."] * (repeats != {True})
    return " ".join(words + ["Its recent shifts repeat units in a way that retests cannot explain."] * any(repeats))


def freshness(plant: PlantView) -> str:
    if plant.newest is None:
        return "No data"
    age = plant.snapshot.now - plant.newest
    said = f"Newest unit {formats.moment(plant.newest.astimezone(plant.snapshot.config.zone))}"
    return said if age < timedelta(hours=1) else f"{said}, {formats.duration(age)} before this page was drawn"


def day_notes(snapshot: Snapshot, first: date, last: date) -> list[str]:
    notes = [
        f"Days before {formats.long_day(day)} were cut with other settings, and the source no longer holds them."
        for day in settings_changes(snapshot)
        if first < day <= last
    ]
    if held := [formats.short_day(day) for day in held_days(snapshot) if first <= day <= last]:
        named = formats.listed(held if len(held) <= 8 else [*held[:7], f"{len(held) - 7} more days"])
        notes.append(f"Held: the source has lost rows or labels of {named}, so the figures stored earlier are shown.")
    return notes


def headline(lines: Sequence[LineView], unresolved: Sequence[Alert]) -> str:
    active = [one for one in lines if one.state is not LineState.RETIRED]
    urgent = [(one.name, one.station_in_trouble) for one in active if one.facts.alerts]
    if len(urgent) == 1:
        return f"{formats.place_name(*urgent[0]) or 'The line'} needs attention"
    if urgent:
        names = formats.listed(
            [f"{formats.name(line)} {station}" if station else formats.name(line) for line, station in urgent]
        )
        return f"{names if len(names) <= _LONGEST_NAMES else f'{len(urgent)} of {len(active)} lines'} need attention"
    if unresolved:
        return "The data needs attention"
    if not active:
        return "Every line is retired" if lines else "No data yet"
    if not (unsure := sum(one.state is not LineState.FINE for one in active)):
        return (
            f"All {len(active)} lines are fine" if len(active) > 1 else f"{formats.line_name(active[0].name)} is fine"
        )
    if unsure == len(active) > 1:
        return "No alerts, but no line can be judged"
    which = f"{unsure} of {len(active)} lines" if len(active) > 1 else "the line"
    return f"No alerts, but {which} cannot be judged"
