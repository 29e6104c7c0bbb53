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
    "batch": "the batch or lot",
    "unit": "the unit's serial number",
    "truth_source": "how the truth was found",
    "model": "the version of the classifier",
    "product": "the product",
    "defect_type": "the kind of defect",
    "changed_at": "when the row last changed",
}
_GLIMPSE = 500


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
    sure: bool
    rivals: list[str]


def choose_columns(columns: list[SampleColumn]) -> dict[str, RoleGuess]:
    columns = [*columns, *_dates_with_clocks(columns)]
    fits = {(role, column): fit for role in ROLES for column in columns if (fit := _fit(role, column)) > 0}
    chosen: dict[str, SampleColumn] = {}
    for role, column in sorted(fits, key=lambda pair: -fits[pair]):
        if role not in chosen and column not in chosen.values():
            chosen[role] = column
    choices = {}
    for role, column in chosen.items():
        fit, free = fits[role, column], (other for other in columns if other not in chosen.values())
        rivals = [other.name for other in free if fits.get((role, other), 0) > max(fit - 1, 0)]
        choices[role] = RoleGuess(column, (fit >= PLAIN or role == "time") and not rivals, rivals)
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
        # A position in a tray, or a plan number, repeats.
        return named if distinct > 0.6 * column.counts.sum() else 0
    if role == "batch":
        return named if 0 < distinct <= max(len(column.cells) / 2, 20) else 0
    most = limits.LINES if role == "line" else limits.VALUES
    return named if 0 < distinct <= min(most, max(len(column.cells) / 2, 20)) else 0


def _outcome_fit(role: str, column: SampleColumn, named: int) -> float:
    """How well a column fits verdict or truth. Every unit has a verdict, while truth is often missing."""
    if len(column.counts) > (6 if role == "verdict" else 60):
        return 0
    if column.counts.empty:
        return 0.9 if role == "truth" and named == PLAIN else 0
    usual, whole = column.has_usual_words, column.filled > 0.98
    is_flag = column.is_number and not named
    if is_flag or not (named or usual) or (role == "verdict" and column.filled < 0.5):
        return 0
    if not usual and (column.is_number and len(column.counts) > 3):
        return 0
    is_other = not usual and max(name_fit(other, column.name) for other in ("line", "model", "defect_type")) > 0
    return named / (4 if is_other else 1) + 0.4 * usual + 0.2 * (whole == (role == "verdict"))


def _dates_with_clocks(columns: list[SampleColumn]) -> Iterator[SampleColumn]:
    def best(candidates: list[SampleColumn]) -> list[SampleColumn]:
        return sorted(candidates, key=lambda column: -name_fit("time", column.name))[:1]

    for day in best([column for column in columns if column.is_date]):
        for clock in best([column for column in columns if column.is_clock]):
            whole = with_whole_time(pa.record_batch({"time": day.cells.tolist(), CLOCK: clock.cells.tolist()}))
            yield SampleColumn(f"{day.name} + {clock.name}", whole["time"].to_pandas())
