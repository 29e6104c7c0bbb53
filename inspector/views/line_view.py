"""A line, or one of its stations, with its state."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from datetime import date

from inspector.analysis.subject_tallies import subject_of
from inspector.core.alert import Alert
from inspector.core.finding import Watched
from inspector.views.line_state import LineFacts, LineState, alert_state, most_urgent_first


@dataclass(frozen=True)
class LineView:
    name: str
    last_day: date
    state: LineState
    facts: LineFacts
    # None for a whole line. Empty for the units that a line with stations has stored without one.
    station: str | None = None
    # The most urgent first. A line that has any has no figures of its own.
    stations: Sequence["LineView"] = ()

    @classmethod
    def of_stations(cls, stations: Sequence["LineView"], alerts: Sequence[Alert]) -> "LineView":
        """The line, in the state of its worst station. `alerts` are all of the line's that are not resolved."""
        ordered = sorted(stations, key=lambda one: most_urgent_first(one.state))
        worst, last_day = ordered[0], max(one.last_day for one in stations)
        state = alert_state(alerts) if alerts and worst.state is not LineState.RETIRED else worst.state
        return cls(worst.name, last_day, state, replace(worst.facts, alerts=alerts), stations=ordered)

    @property
    def watched(self) -> Watched:
        return Watched(self.name, self.station or "")

    @property
    def subject(self) -> str:
        """What its figures are found under in the plant's window."""
        return subject_of(*self.watched)

    @property
    def parts(self) -> Sequence["LineView"]:
        """What has figures: its stations, or else itself."""
        return self.stations or [self]

    @property
    def station_in_trouble(self) -> str | None:
        """The one station that all its alerts are about, if there is one."""
        named = {alert.station for alert in self.facts.alerts}
        return named.pop() if len(named) == 1 else None
