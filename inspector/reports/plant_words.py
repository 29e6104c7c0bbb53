"""The state of a line, and of the plant and its data, in words."""

from collections.abc import Sequence
from datetime import date, timedelta

from inspector.analysis.snapshot import Snapshot
from inspector.core.alert import Alert, State
from inspector.text import figure_words, formats
from inspector.views.line_state import LineState
from inspector.views.plant_view import LineView, PlantView
from inspector.views.summaries import held_days, settings_changes

_LONGEST_NAMES = 40
_WHY = {
    LineState.ALERT: "",
    LineState.INCOMPLETE: "Rows with unknown words are missing from its recent shifts.",
    LineState.WITHHELD: "Recall is withheld: the checked passes cannot be a random sample.",
    LineState.NOT_MEASURABLE: "Recall not measurable: no passes are checked. Rejects and catches are still watched.",
    LineState.AWAITING_TRUTH: "No recent shift has truth for both its passes and its rejects, so recall is unknown.",
    LineState.PROVISIONAL: "Its recent shifts are provisional: truth may still arrive and change the figures.",
    LineState.RETIRED: "This line is retired. Its history is kept, and it raises no alerts.",
}


def state_label(line: LineView) -> str:
    seen = line.state is LineState.ALERT and all(alert.state is State.ACKNOWLEDGED for alert in line.facts.alerts)
    return "Alert, acknowledged" if seen else formats.capital(line.state)


def state_reason(line: LineView) -> str:
    """Why the line is in its state. Empty where an alert says it."""
    if line.state in _WHY:
        return _WHY[line.state]
    if line.state is LineState.NO_DATA:
        return f"Nothing has come from this line since {formats.long_day(line.last_day)}."
    settled, share = line.facts.settled, formats.exact_percent(line.facts.mark)
    if not (settled and settled.recall >= 0):
        return "Its settled shifts hold no defects to judge recall by."
    side = "is above" if line.state is LineState.FINE else "may be under"
    mark = f"its target of {share}" if line.facts.target else f"{share}, the mark while no target is set"
    return f"In its settled shifts, recall is {figure_words.recall_text(settled)}. That {side} {mark}."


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
    urgent = [one.name for one in active if one.facts.alerts]
    if len(urgent) == 1:
        return f"{formats.line_name(urgent[0])} needs attention"
    if urgent:
        names = formats.listed([formats.name(line) for line in urgent])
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
