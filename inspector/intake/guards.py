"""Stops a run whose config plainly does not fit the data, before it stores anything."""

from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from datetime import date

import numpy as np
import pandas as pd
import pyarrow as pa

from inspector.config import Config, Source
from inspector.config.setting_types import plain_word
from inspector.core.arrow_text import coded
from inspector.core.codes import REPEATS, UNVERIFIED, Reason
from inspector.core.errors import ConfigError
from inspector.history.days import DayState, StoredDay
from inspector.intake.score_clues import ConfidenceClues, ScoreGap
from inspector.source.census import Census
from inspector.source.values import UNREADABLE, vocabulary
from inspector.text.data_messages import FIXES
from inspector.text.labels import REASONS

# Fewer rows than this prove nothing about how a column is coded.
_ENOUGH_ROWS = 30
_MANY_DEFECTS = 200


@dataclass(frozen=True)
class CodingClues:
    """Evidence of whether truth and score are read the right way round. It adds up across days."""

    by_truth: ScoreGap = field(default_factory=ScoreGap)
    by_verdict: ScoreGap = field(default_factory=ScoreGap)
    confidence: ConfidenceClues = field(default_factory=ConfidenceClues)
    agreed: int = 0
    false_calls: int = 0
    escapes: int = 0
    caught: int = 0

    @classmethod
    def of(cls, rows: pa.Table) -> "CodingClues":
        score, truth, rejected = (rows[name].to_numpy() for name in ("score", "truth", "rejected"))
        cells = np.bincount((truth + 1) * 2 + rejected, minlength=6)[2:].tolist()
        confidence = ConfidenceClues.of(score, rejected, truth)
        return cls(ScoreGap.of(score, truth), ScoreGap.of(score, rejected), confidence, *cells)

    @classmethod
    def by_station(cls, rows: pa.Table) -> dict[str, "CodingClues"]:
        if "station" not in rows.column_names:
            return {"": cls.of(rows)}
        stations, needed = coded(rows["station"]), rows.select(["score", "truth", "rejected"])
        names = stations.values.to_pylist()
        return {name: cls.of(needed.filter(stations.codes == code)) for code, name in enumerate(names)}

    def __add__(self, other: "CodingClues") -> "CodingClues":
        return CodingClues(*(mine + getattr(other, name) for name, mine in vars(self).items()))


def check_repeats(census: Census) -> None:
    """Raises if some rows repeat a unit and cannot be retests. Only for a first run: later, an alert says so."""
    for reason in REPEATS:
        if rows := census.set_aside(reason):
            serials = ", ".join(f"'{serial}'" for serial, _ in census.values(reason).most_common(5) if serial)
            day = min(key.day for key in census.aside if key.reason is reason and key.day)
            raise ConfigError(
                f"{rows:,} rows, from {day} on, are {REASONS[reason]}{f' ({serials})' if serials else ''}, "
                f"so they cannot be retests. {FIXES[reason]}"
            )


def check_shadows_stay(dropped: Sequence[str], set_aside: pd.DataFrame, stored: Mapping[date, StoredDay]) -> None:
    """Raises if stored shadow rows would be tallied again as the line's own, since `shadow` has `dropped` a value."""
    days = pd.to_datetime(set_aside.loc[set_aside["reason"] == Reason.SHADOW, "day"]).dropna().dt.date
    if any(stored[day].state is not DayState.PURGED for day in days):
        raise ConfigError(
            f"`source.shadow` no longer lists '{dropped[0]}', so past shadow rows would count as the line's verdicts. "
            "If a model has gone live, put `shadow` back and give the time and the new list in "
            "`source.shadow_changes`. If the list was wrong, run: inspector run --rebuild"
        )


def check_reading(config: Config, census: Census, by_station: Mapping[str, CodingClues]) -> None:
    """Raises if the columns are plainly misread. Only for a first run or new settings: later, the line is at fault."""
    source = config.source
    _check_serials(source, census)
    _check_times(source, census)
    for role in ("verdict", "truth"):
        _check_words(source, role, census.words[role])
    if census.unreadable_scores > census.rows / 2:
        raise ConfigError(
            f"`source.columns.score`: most values in '{source.columns.score}' are not numbers, such as "
            f"'{census.unreadable_score_example}'. Name the column that holds the model's score."
        )
    _check_digits(source, census, sum(by_station.values(), CodingClues()))
    for station, clues in sorted(by_station.items()):
        _check_confidence(source, station, clues.confidence)
        directions = [clues.by_truth.direction, clues.by_verdict.direction if source.columns.verdict else 0]
        if -1 in directions and 1 not in directions and not source.score_is:
            other, section = config.scale_for(station).opposite, f"stations.{station}" if station else "source"
            raise ConfigError(
                f"In '{source.columns.score}', {'defects' if directions[0] else 'rejects'} score "
                f"{other.defects_score} than other units. Set `{section}.higher_score_is: {other}`."
            )


def _check_confidence(source: Source, station: str, clues: ConfidenceClues) -> None:
    column = f"'{source.columns.score}'" + (f" at {station}" if station else "")
    # Read as confidences, passes score as defects only if they were given with less than even odds.
    if source.score_is and clues.passes.mostly_high:
        raise ConfigError(
            f"Most passes have a value under one half in {column}, so it is not the confidence in the verdict given. "
            "Drop `source.score_is`."
        )
    if not source.score_is and source.columns.verdict and clues.show_a_confidence(source.columns.score or ""):
        raise ConfigError(
            f"In {column}, passes and rejects both score high and no cut-off parts them, so it is the confidence in "
            "the verdict given. Set `source.score_is: confidence`. If it is something else, leave out "
            "`source.columns.score`."
        )


def _check_serials(source: Source, census: Census) -> None:
    repeats = census.set_aside(Reason.RETEST, *REPEATS)
    if repeats > census.units and repeats + census.units >= _ENOUGH_ROWS:
        raise ConfigError(
            f"`source.columns.unit`: {repeats:,} of {repeats + census.units:,} rows repeat a value of "
            f"'{source.columns.unit}' within a line, batch and day, so they would count as retests. Name the column "
            "that holds each unit's serial number, or leave `unit` out. If several stations or models inspect each "
            "unit, set `source.columns.station` or `source.shadow`."
        )


def _check_times(source: Source, census: Census) -> None:
    undated = census.set_aside(Reason.NO_TIME, Reason.UNREADABLE_TIME, Reason.IMPLAUSIBLE_TIME)
    if undated > census.rows / 2:
        examples = [*census.values(Reason.UNREADABLE_TIME), *census.values(Reason.IMPLAUSIBLE_TIME), ""]
        raise ConfigError(
            f"`source.columns.time`: most values in '{source.columns.time}' are not a date with a time of day, such as "
            f"'{examples[0]}'. Name another column, or set `source.time_format`, like \"%d/%m/%y %H:%M\"."
        )


def _check_words(source: Source, role: str, seen: Counter[str]) -> None:
    known = vocabulary(getattr(source.values, role))
    filled = Counter({word: rows for word, rows in seen.items() if known.meaning(word) != UNVERIFIED})
    unknown = Counter({word: rows for word, rows in filled.items() if known.meaning(word) == UNREADABLE})
    if unknown.total() > filled.total() / 2:
        words = ", ".join(f"'{word[:40]}'" for word, _ in unknown.most_common(5))
        raise ConfigError(
            f"Most {role} values in '{source.column_for(role)}' are words that we do not know: {words}. "
            f"Say what they mean in `source.values`, like {role}: {{defect: [...], good: [...]}}."
            + (" If they look garbled, set `source.encoding`." if source.files and not words.isascii() else "")
        )


def _check_digits(source: Source, census: Census, clues: CodingClues) -> None:
    def ones(role: str) -> int:
        assumed = vocabulary(getattr(source.values, role)).assumes_digits
        return sum(rows for word, rows in census.words[role].items() if assumed and plain_word(word) == "1")

    rows = census.words["truth"].total()
    backwards = clues.escapes > clues.agreed and clues.false_calls > clues.caught and clues.escapes >= _ENOUGH_ROWS
    for role, doubtful, outcome in (
        ("verdict", rows >= _ENOUGH_ROWS and ones("verdict") > rows / 2, "most units would be rejects"),
        ("truth", ones("truth") > max(rows / 2, _MANY_DEFECTS), "most units would be defects"),
        ("truth", backwards and ones("truth") > 0, "most verdicts would be wrong"),
    ):
        if doubtful:
            raise ConfigError(
                f"If 1 or true in '{source.column_for(role)}' means defect, {outcome}. Say which it means in "
                f"`source.values`: {role}: {{good: [1], defect: [0]}}, or {role}: {{defect: [1], good: [0]}}."
            )
