"""The shift calendar: which production day and shift an instant belongs to, on each line."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field
from datetime import UTC, date, datetime, time, timedelta
from zoneinfo import ZoneInfo

import numpy as np
from numpy.typing import NDArray

from inspector.config import Config
from inspector.core.arrays import Ints

EPOCH = datetime(1970, 1, 1, tzinfo=UTC)
ONE_DAY = timedelta(days=1)
_DAY_MICROS = 86_400_000_000

Pattern = Mapping[str, time]


def to_micros(moment: datetime) -> int:
    return (moment - EPOCH) // timedelta(microseconds=1)


def from_micros(micros: int) -> datetime:
    return EPOCH + timedelta(microseconds=int(micros))


def days_between(first: date, last: date) -> Iterator[date]:
    """Each day from `first` to `last`, both included."""
    return (first + timedelta(days=step) for step in range((last - first).days + 1))


@dataclass(frozen=True)
class Shift:
    """One shift of one production day. Times are in UTC, where they subtract rightly across clock changes."""

    day: date
    name: str
    start: datetime
    end: datetime


@dataclass(frozen=True)
class Rota:
    """One sequence of shifts, which any number of lines may follow."""

    zone: ZoneInfo
    # Each pattern holds from its day until the next one's.
    patterns: Mapping[date, Pattern]
    # Days that start at a fixed instant, because the day before is stored under other settings.
    fixed_starts: Mapping[date, datetime]
    _known: dict[date, list[Shift]] = field(default_factory=dict, compare=False)

    def shifts(self, day: date) -> list[Shift]:
        if day not in self._known:
            names, starts = zip(*self._starts(day), strict=True)
            begin, end = self.day_start(day), self.day_start(day + ONE_DAY)
            edges = [begin, *(min(max(start, begin), end) for start in starts[1:]), end]
            self._known[day] = [Shift(day, name, *edges[i : i + 2]) for i, name in enumerate(names)]
        return self._known[day]

    def day_start(self, day: date) -> datetime:
        return self.fixed_starts.get(day) or self._starts(day)[0][1]

    def locate(self, micros: Ints) -> tuple[NDArray[np.int32], NDArray[np.int8]]:
        """For each instant, its production day as an ordinal, and its shift's place in that day."""
        utc_days = micros // _DAY_MICROS
        first = int(utc_days.min())
        present = np.flatnonzero(np.bincount(utc_days - first)) + first + EPOCH.toordinal()
        nearby = np.unique(present[:, None] + np.arange(-3, 3)).tolist()
        shifts = [(place, shift) for day in nearby for place, shift in enumerate(self.shifts(date.fromordinal(day)))]
        starts, days, places = np.array([(to_micros(s.start), s.day.toordinal(), place) for place, s in shifts]).T
        index = np.searchsorted(starts, micros, side="right") - 1
        return days.astype(np.int32)[index], places.astype(np.int8)[index]

    def day_of(self, moment: datetime) -> date:
        return date.fromordinal(int(self.locate(np.array([to_micros(moment)]))[0][0]))

    def _starts(self, day: date) -> list[tuple[str, datetime]]:
        pattern = self.patterns[max(since for since in self.patterns if since <= day)]
        opening = next(iter(pattern.values()))
        walls = {name: datetime.combine(day + ONE_DAY * (start < opening), start) for name, start in pattern.items()}
        # A start in the repeated hour of a clock change means its first occurrence.
        starts = [(name, wall.replace(tzinfo=self.zone).astimezone(UTC)) for name, wall in walls.items()]
        return sorted(starts, key=lambda named: named[1])


# For each line with a rota of its own, and None for the rest: the instants at which given days start.
FixedStarts = Mapping[str | None, Mapping[date, datetime]]


@dataclass(frozen=True)
class Calendar:
    plant: Rota
    # Only the lines that differ from the plant.
    lines: Mapping[str, Rota]

    def rota(self, line: str | None) -> Rota:
        return self.plant if line is None else self.lines.get(line, self.plant)

    def shift(self, line: str, day: int, place: int) -> Shift:
        """The shift that `Rota.locate` gave as a day's ordinal and a place in that day."""
        return self.rota(line).shifts(date.fromordinal(day))[place]

    def day_starts(self, day: date) -> list[datetime]:
        return [rota.day_start(day) for rota in (self.plant, *self.lines.values())]


def calendar_of(config: Config, fixed_starts: FixedStarts | None = None) -> Calendar:
    fixed_starts = fixed_starts or {}

    def rota(name: str | None) -> Rota:
        line = config.line(name)
        # A line with shifts of its own does not follow the plant's changes.
        base = {date.min: line.shifts} if line.shifts else {date.min: config.shifts, **config.shift_changes}
        return Rota(config.zone, base | line.shift_changes, fixed_starts.get(name, fixed_starts.get(None, {})))

    own = {
        name for name in (*config.lines, *config.renamed) if config.line(name).shifts or config.line(name).shift_changes
    }
    own |= {name for name in fixed_starts if name is not None}
    return Calendar(rota(None), {name: rota(name) for name in sorted(own)})
