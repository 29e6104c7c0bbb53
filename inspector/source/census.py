"""The account of every row read: how many each day had, and which were set aside and why."""

from collections import Counter, defaultdict
from dataclasses import dataclass, field
from datetime import date
from typing import NamedTuple

from inspector.core.codes import Reason


class SetAsideKey(NamedTuple):
    """What set-aside rows are counted by. Rows with no usable time have no day, line or shift."""

    day: date | None
    line: str
    shift: str
    reason: Reason
    # The word that was not understood, or an example of the time.
    value: str = ""
    station: str = ""


@dataclass(frozen=True)
class DayCount:
    """What the source held of one production day, whether counted or set aside. Times are in microseconds."""

    rows: int
    labels: int
    first: int
    last: int

    def __add__(self, other: "DayCount") -> "DayCount":
        first, last = min(self.first, other.first), max(self.last, other.last)
        return DayCount(self.rows + other.rows, self.labels + other.labels, first, last)


@dataclass
class Census:
    days: dict[date, DayCount] = field(default_factory=dict)
    aside: Counter[SetAsideKey] = field(default_factory=Counter)
    lines: set[str] = field(default_factory=set)
    stations: set[str] = field(default_factory=set)
    # For verdict and truth: how often each spelling stood in a row of production.
    words: dict[str, Counter[str]] = field(default_factory=lambda: {"verdict": Counter(), "truth": Counter()})
    unreadable_scores: int = 0
    unreadable_score_example: str = ""

    @property
    def rows(self) -> int:
        undated = sum(rows for aside, rows in self.aside.items() if aside.day is None)
        return undated + sum(count.rows for count in self.days.values())

    @property
    def units(self) -> int:
        return self.rows - self.aside.total()

    def set_aside(self, *reasons: Reason) -> int:
        return sum(rows for aside, rows in self.aside.items() if aside.reason in reasons)

    def aside_by_day(self) -> defaultdict[date | None, Counter[SetAsideKey]]:
        found: defaultdict[date | None, Counter[SetAsideKey]] = defaultdict(Counter)
        for aside, rows in self.aside.items():
            found[aside.day][aside] = rows
        return found

    def values(self, reason: Reason) -> Counter[str]:
        found: Counter[str] = Counter()
        for aside, rows in self.aside.items():
            if aside.reason is reason:
                found[aside.value] += rows
        return found
