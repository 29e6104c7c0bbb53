"""Guesses which column plays which role, from its name and what it holds."""

import re
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property
from zoneinfo import ZoneInfo

import numpy as np
import pandas as pd
import pyarrow as pa

from inspector.config import Words
from inspector.config.setting_types import plain_word
from inspector.core import limits
from inspector.core.arrays import Floats
from inspector.core.arrow_text import as_text
from inspector.core.codes import UNVERIFIED
from inspector.core.errors import ConfigError
from inspector.onboarding.names import HINTED, PLAIN, RULED_OUT, name_fit
from inspector.source import times
from inspector.source.column_map import CLOCK, with_whole_time
from inspector.source.values import UNREADABLE, ScoreReader, vocabulary

USUAL = vocabulary(Words())
# What each role's column holds. Where two roles fit a column equally, the earlier gets it.
ROLES = {
    "time": "the date and time of the inspection",
    "truth": "what a later check found, empty until then",
    "verdict": "what the line did: reject or pass",
    "score": "the model's score",
    "line": "the production line",
    "station": "which of a unit's inspections a row is",
    "batch": "the batch or lot",
    "unit": "the unit's serial number",
    "truth_source": "how the truth was found",
    "model": "the version of the classifier",
    "product": "the product",
    "defect_type": "the kind of defect",
    "changed_at": "when the row last changed",
}
_GLIMPSE = 500
# Judgements. Two fits this close are a toss-up, and a unit has at most this many rows: stations, models and retests.
_TOSS_UP, _ROWS_OF_A_UNIT = 0.3, 8


@dataclass(frozen=True, eq=False)
class SampleColumn:
    name: str
    cells: pd.Series

    @cached_property
    def counts(self) -> pd.Series:
        """How often each value occurs, commonest first, without blanks and words for a missing value."""
        counts = self.cells.value_counts()
        if len(counts) > limits.VALUES:
            return counts.drop("", errors="ignore")
        counts = counts[[USUAL.meaning(word) != UNVERIFIED for word in counts.index]]
        plain = np.array([plain_word(word) for word in counts.index], object)
        return pd.Series(counts.groupby(plain, sort=False).transform("sum")[~pd.Index(plain).duplicated()])

    @property
    def filled(self) -> float:
        return float(self.counts.sum() / len(self.cells))

    @cached_property
    def glimpse(self) -> pa.Array:
        values = self.counts.index
        return pa.array(values[:: len(values) // _GLIMPSE + 1], pa.string())

    @cached_property
    def is_time(self) -> bool:
        # Either order will do to tell a time from other text.
        for order in ("%d %m", "%m %d"):
            instants = times.TimeReader(ZoneInfo("UTC"), order).read(self.glimpse)
            if len(instants) and times.is_plausible(instants).mean() > 0.5:
                is_counter = self._matches(r"\d+([.,]\d+)?") and name_fit("time", self.name) < HINTED
                return not is_counter or (self._matches(r"20\d{12}") and name_fit("unit", self.name) < HINTED)
        return False

    @property
    def has_short_year(self) -> bool:
        return self._matches(r"\d\d?[-/.]\d\d?[-/.]\d\d? +\S*\d:\d\d.*")

    @property
    def is_date(self) -> bool:
        return self._matches(r"(\d{1,4}[-/.] ?\d\d?[-/.] ?\d{1,4}\.?|20\d{6})([ T]00:00:00[.0]*)?")

    @property
    def is_clock(self) -> bool:
        as_number = self._matches(r"\d{1,6}") and bool(re.search("time|tm|시간|시각", self.name, re.IGNORECASE))
        return as_number or self._matches(r"(\S\S )?\d\d?:\d\d(:\d\d(\.\d+)?)?( ?[AaPp][Mm])?")

    @property
    def is_number(self) -> bool:
        return bool(len(self.glimpse) and ScoreReader(".").read(self.glimpse)[1].mean() < 0.1)

    @property
    def is_fraction(self) -> bool:
        return self._matches(r"-?\d*[.,]\d+(e-?\d+)?")

    @cached_property
    def is_counter(self) -> bool:
        """Whether it numbers the rows of its table."""
        if not self._matches(r"\d{1,12}") or self.counts.max() > 1:
            return False
        return bool((pd.to_numeric(self.cells, errors="coerce").diff().abs() == 1).mean() > 0.9)

    @property
    def has_usual_words(self) -> bool:
        known = self.counts[[USUAL.meaning(word) != UNREADABLE for word in self.counts.index]]
        return bool(known.sum() > self.counts.sum() / 2)

    def scores(self) -> Floats:
        try:
            return ScoreReader().read(as_text(pa.array(self.cells)))[0]
        except ConfigError:
            return ScoreReader(",").read(as_text(pa.array(self.cells)))[0]

    def _matches(self, pattern: str) -> bool:
        cells = self.glimpse.to_pylist()
        return sum(bool(re.fullmatch(pattern, cell)) for cell in cells) > len(cells) / 2


@dataclass(frozen=True)
class RoleGuess:
    column: SampleColumn
    fit: float
    sure: bool = False
    rivals: tuple[str, ...] = ()
    # Another column fits as well.
    toss_up: bool = False


def choose_columns(columns: list[SampleColumn], unit: str | None = None) -> dict[str, RoleGuess]:
    """A column for each role that one fits. `unit` names the serial's, if a join has shown it."""
    columns = [*columns, *_dates_with_clocks(columns)]
    fits = {(role, column): _fit(role, column) for role in ROLES for column in columns}
    return _best(fits | {("unit", column): 2.0 * PLAIN for column in columns if column.name == unit})


def choose_review_columns(columns: list[SampleColumn]) -> dict[str, RoleGuess]:
    """A column for each role in a table of reviews, but for the serial, which is found by its values."""
    fits = {}
    for column in columns:
        few = 0 < len(column.counts) <= limits.VALUES and not column.is_time
        named = name_fit("truth", column.name)
        # Here even a "verdict" is a person's.
        named = HINTED if plain_word(column.name) == "verdict" else named
        fits["truth", column] = 0 if named == RULED_OUT else _outcome_fit("truth", column, named)
        for role, plain in (("defect_type", "code"), ("truth_source", "origin")):
            fits[role, column] = few * max(name_fit(role, column.name), 0.75 * name_fit(plain, column.name))
        # The inspection's own time may have been copied beside the review's.
        is_copied = name_fit("time", column.name) == PLAIN
        fits["changed_at", column] = column.is_time * (name_fit("changed_at", column.name) or HINTED - is_copied)
    return _best(fits)


def _best(fits: dict[tuple[str, SampleColumn], float]) -> dict[str, RoleGuess]:
    chosen: dict[str, SampleColumn] = {}
    for role, column in sorted(fits, key=lambda pair: -fits[pair]):
        if fits[role, column] > 0 and role not in chosen and column not in chosen.values():
            chosen[role] = column
    outcomes = [(role, chosen[role]) for role in ("verdict", "truth") if role in chosen]
    as_chosen = sum(fits[pair] for pair in outcomes)
    swapped = [fits[role, column] for (role, _), (_, column) in zip(outcomes, outcomes[::-1], strict=True)]
    may_swap = len(outcomes) == 2 and min(swapped) > 0 and sum(swapped) > as_chosen - _TOSS_UP
    choices = {}
    for role, column in chosen.items():
        fit = fits[role, column]
        others = {other.name: own for (its, other), own in fits.items() if its == role and other not in chosen.values()}
        if may_swap and (role, column) in outcomes:
            others |= {other.name: fit for _, other in outcomes if other is not column}
        rivals = tuple(name for name, own in others.items() if own > max(fit - 1, 0))
        toss_up = any(others[name] > fit - _TOSS_UP for name in rivals)
        choices[role] = RoleGuess(column, fit, (fit >= PLAIN or role == "time") and not rivals, rivals, toss_up)
    return choices


def _fit(role: str, column: SampleColumn) -> float:
    """How well a column fits a role: PLAIN or more where name and values agree, and 0 or less where it cannot."""
    named, distinct = name_fit(role, column.name), len(column.counts)
    if role == "time":
        is_time = (column.is_time and not column.is_date) or column.has_short_year
        return (1 + max(named, -0.5)) * column.filled if is_time else 0
    if named == RULED_OUT:
        return 0
    if role == "changed_at":
        return named * column.is_time * 0.99 + 0.02 * (named > 0 and column.is_time)
    if role in ("verdict", "truth"):
        return _outcome_fit(role, column, named)
    if not named:
        return 0
    if role == "score":
        return named + 0.1 if distinct > 2 and column.is_number else 0
    if role == "unit":
        # A position in a tray, or a plan number, repeats more. A row's number hides the repeats that there are.
        is_serial = distinct > 0.6 * column.counts.sum() or (
            distinct > 50 and column.counts.median() <= _ROWS_OF_A_UNIT
        )
        return is_serial * (named - 0.2 * column.is_counter)
    if role == "station":
        # Whether a machine is a line or a station shows in how serials repeat.
        return named if named == PLAIN and 0 < distinct <= limits.STATIONS else 0
    if role == "batch":
        return named if 0 < distinct <= max(len(column.cells) / 2, 20) else 0
    most = limits.LINES if role == "line" else limits.VALUES
    return named if 0 < distinct <= min(most, max(len(column.cells) / 2, 20)) else 0


def _outcome_fit(role: str, column: SampleColumn, named: int) -> float:
    """How well a column fits verdict or truth. Every unit has a verdict, while truth is often missing."""
    if len(column.counts) > (6 if role == "verdict" else 60):
        return 0
    if column.is_time:
        return 0
    if column.counts.empty:
        return 0.9 if role == "truth" and named == PLAIN else 0
    usual, whole = column.has_usual_words, column.filled > 0.98
    is_flag = column.is_number and not named
    if is_flag or not (named or usual) or (role == "verdict" and column.filled < 0.5):
        return 0
    if not usual and (column.is_number and len(column.counts) > 3):
        return 0
    others = ("line", "station", "model", "product", "defect_type")
    is_other = not usual and max(name_fit(other, column.name) for other in others) > 0
    # Words that we do not know are a verdict only under a name that says so: "camera" and "model" alone do not.
    if not usual and role == "verdict" and name_fit("result", column.name) < PLAIN:
        return 0
    return named / (4 if is_other else 1) + 0.4 * usual + 0.2 * (whole == (role == "verdict"))


def _dates_with_clocks(columns: list[SampleColumn]) -> Iterator[SampleColumn]:
    def best(candidates: list[SampleColumn]) -> list[SampleColumn]:
        return sorted(candidates, key=lambda column: -name_fit("time", column.name))[:1]

    for day in best([column for column in columns if column.is_date]):
        for clock in best([column for column in columns if column.is_clock]):
            whole = with_whole_time(pa.record_batch({"time": day.cells.tolist(), CLOCK: clock.cells.tolist()}))
            yield SampleColumn(f"{day.name} + {clock.name}", whole["time"].to_pandas())
