"""How a line stands, and how the plant does, in words."""

from collections.abc import Sequence
from dataclasses import dataclass
from datetime import date

from inspector.core.alert import Alert, State
from inspector.reports import words
from inspector.text import formats
from inspector.views.line_state import Evidence, LineState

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


@dataclass(frozen=True)
class LineStanding:
    line: str
    state: LineState
    evidence: Evidence
    alerts: Sequence[Alert]
    last_day: date

    @property
    def label(self) -> str:
        seen = self.state is LineState.ALERT and all(alert.state is State.ACKNOWLEDGED for alert in self.alerts)
        return "Alert, acknowledged" if seen else formats.capital(self.state)

    @property
    def why(self) -> str:
        """Empty where an alert says it."""
        if self.state in _WHY:
            return _WHY[self.state]
        if self.state is LineState.NO_DATA:
            return f"Nothing has come from this line since {formats.long_day(self.last_day)}."
        settled, bar = self.evidence.settled, formats.exact_percent(self.evidence.bar)
        if not (settled and settled["recall"] >= 0):
            return "Its settled shifts hold no defects to judge recall by."
        side = "is above" if self.state is LineState.FINE else "may be under"
        mark = f"its target of {bar}" if self.evidence.target else f"{bar}, the mark while no target is set"
        return f"In its settled shifts, recall is {words.recall_text(settled)}. That {side} {mark}."


def headline(standings: Sequence[LineStanding], unresolved: Sequence[Alert]) -> str:
    active = [one for one in standings if one.state is not LineState.RETIRED]
    urgent = [one.line for one in active if one.alerts]
    if len(urgent) == 1:
        return f"{formats.line_name(urgent[0])} needs attention"
    if urgent:
        names = formats.listed([formats.name(line) for line in urgent])
        return f"{names if len(names) <= _LONGEST_NAMES else f'{len(urgent)} of {len(active)} lines'} need attention"
    if unresolved:
        return "The data needs attention"
    if not active:
        return "Every line is retired" if standings else "No data yet"
    if not (unsure := sum(one.state is not LineState.FINE for one in active)):
        return (
            f"All {len(active)} lines are fine" if len(active) > 1 else f"{formats.line_name(active[0].line)} is fine"
        )
    if unsure == len(active) > 1:
        return "No alerts, but no line can be judged"
    which = f"{unsure} of {len(active)} lines" if len(active) > 1 else "the line"
    return f"No alerts, but {which} cannot be judged"
