"""The settings that shape tallies, as the history remembers them."""

import hashlib
import json
from collections.abc import Collection
from dataclasses import dataclass
from datetime import UTC, date, datetime
from functools import cached_property
from itertools import product
from pathlib import Path
from typing import Any

import sqlalchemy as sa

from inspector.config import Config, parse_config
from inspector.core.secrets import redact
from inspector.history.log import load_state, save_state
from inspector.shifts import ONE_DAY, Calendar, FixedStarts, calendar_of

_ROWS = ("table", "query", "files")


def digest_of(value: Any) -> str:
    return hashlib.sha256(json.dumps(value, default=str).encode()).hexdigest()[:32]


@dataclass(frozen=True)
class TallySettings:
    """The settings that tallies depend on. It holds no address or password: moving the source changes no tally."""

    settings: dict[str, Any]
    fixed_starts: FixedStarts

    @classmethod
    def of(cls, config: Config, fixed_starts: FixedStarts) -> "TallySettings":
        # Defaults are left out, so that a release with a new setting does not look like a change.
        def dump(section: Any, **choice: Any) -> dict[str, Any]:
            return dict(section.model_dump(mode="json", exclude_defaults=True, **choice))

        calendar = {"shifts", "shift_changes"}
        names = sorted([*config.lines, *config.renamed])
        lines = {name: own for name in names if (own := dump(config.line(name), include=calendar))}
        unshaping = {"url": True, "timeout": True, "keep_serials": True, "columns": {"changed_at"}}
        source = dump(config.source, exclude=unshaping | {"truth_from": {"__all__": {"url"}}})
        for origin in (source, *source.get("truth_from", ())):
            if "query" in origin:
                origin["query"] = redact(origin["query"])
        settings = dump(config, include={"timezone", *calendar}) | {"lines": lines, "source": source}
        scoring = {"threshold", "higher_score_is"}
        stations = {name: own for name, one in sorted(config.stations.items()) if (own := dump(one, include=scoring))}
        return cls(settings | {"stations": stations} if stations else settings, fixed_starts)

    @property
    def digest(self) -> str:
        return digest_of(self.settings)

    @cached_property
    def config(self) -> Config:
        """Enough of a config to rebuild the calendar."""
        source = {"files": "*", "columns": {"time": "t", "truth": "y", "verdict": "v"}}
        reduced = {"source": source | {"timezone": self._source("timezone")}, "stations": None}
        return parse_config(self.settings | reduced, Path())

    @property
    def calendar(self) -> Calendar:
        return calendar_of(self.config, self.fixed_starts)

    def selects_the_same_rows(self, other: "TallySettings") -> bool:
        return all(self._source(*key) == other._source(*key) for key in (*zip(_ROWS), ("columns", "time")))

    def reads_alike(self, other: "TallySettings") -> bool:
        """Whether an unchanged source gives the same rows, at the same times and with as many labels, under both."""
        keys = (("time_format",), ("columns", "truth"), ("values", "truth", "unknown"))
        return (
            self.selects_the_same_rows(other)
            and all(self._source(*key) == other._source(*key) for key in keys)
            and self.config.source_zone == other.config.source_zone
        )

    def shadows_dropped_in(self, other: "TallySettings") -> list[str]:
        """The values that mark shadow rows here, and no longer do in `other`."""
        mine, theirs = (own._source("shadow") or {} for own in (self, other))
        return [value for name, listed in mine.items() for value in listed if value not in theirs.get(name, ())]

    def cuts_alike(self, other: "TallySettings", days: Collection[date]) -> bool:
        """Whether each of these days starts and ends at the same time under both, on every line."""
        mine, theirs = self.calendar, other.calendar
        edges = product({None, *mine.lines, *theirs.lines}, {*days, *(day + ONE_DAY for day in days)})
        return all(mine.rota(line).day_start(day) == theirs.rota(line).day_start(day) for line, day in edges)

    def as_read_under(self, other: "TallySettings", moment: datetime) -> datetime:
        """The instant that `other` reads from the time without an offset that these settings read as `moment`."""
        return moment.astimezone(self.config.source_zone).replace(tzinfo=other.config.source_zone).astimezone(UTC)

    def keeping_edges(self, kept: Collection[date], before: "TallySettings", wall_times: bool) -> "TallySettings":
        """These settings, with the days kept from `before` starting and ending as they did, so no row counts twice."""
        old, new = before.calendar, calendar_of(self.config)
        edges = sorted({*kept, *(day + ONE_DAY for day in kept)})
        fixed: dict[str | None, dict[date, datetime]] = {}
        for line in (None, *sorted({*old.lines, *new.lines})):
            starts = {day: old.rota(line).day_start(day) for day in edges}
            if wall_times:
                starts = {day: before.as_read_under(self, start) for day, start in starts.items()}
            fixed[line] = {day: start for day, start in starts.items() if start != new.rota(line).day_start(day)}
        return TallySettings(self.settings, fixed if any(fixed.values()) else {})

    def _source(self, *path: str) -> Any:
        value: Any = self.settings["source"]
        for key in path:
            value = (value or {}).get(key)
        return value


def load_tally_settings(connection: sa.Connection) -> TallySettings | None:
    if (saved := load_state(connection, "shaping")) is None:
        return None
    fixed_starts = {
        line: {date.fromisoformat(day): datetime.fromisoformat(start) for day, start in starts.items()}
        for line, starts in saved["pins"]
    }
    return TallySettings(saved["settings"], fixed_starts)


def save_tally_settings(connection: sa.Connection, value: TallySettings) -> None:
    fixed = [[line, {str(day): at.isoformat() for day, at in own.items()}] for line, own in value.fixed_starts.items()]
    save_state(connection, "shaping", {"settings": value.settings, "pins": fixed})
