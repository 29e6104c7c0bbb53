"""Turns raw rows into clean ones. Every row is passed on or set aside for a reason, and the census knows which."""

from collections.abc import Callable, Collection, Iterable, Iterator, Mapping
from dataclasses import dataclass, field
from datetime import date, datetime, timedelta

import numpy as np
import pandas as pd
import pyarrow as pa
from numpy.typing import NDArray

from inspector.config import Config
from inspector.config.setting_types import one_of
from inspector.core import limits
from inspector.core.arrays import Flags, Floats
from inspector.core.arrow_text import Coded, as_text, coded, coded_or_blank
from inspector.core.codes import BREAKDOWN, LABELS, UNVERIFIED, Mark, Reason
from inspector.shifts import Calendar, to_micros
from inspector.source import times
from inspector.source.census import Census, DayCount, SetAsideKey
from inspector.source.column_map import EXCLUDE, SHADOW
from inspector.source.serials import serials_of
from inspector.source.values import UNREADABLE, ScoreReader, defect_scores, vocabulary

_FURTHEST_AHEAD = timedelta(days=3660)


@dataclass
class Cleaner:
    """Cleans chunks of raw rows, and keeps their census.

    Clean rows have `time` (microseconds), `day` (an ordinal), `place` (of the shift in its day), `rejected`,
    `truth`, `marks`, `score` (higher means defect; NaN for none), `line`, and the other mapped columns as text, with
    `unit` empty where there is no serial.
    """

    config: Config
    calendar: Calendar
    now: datetime
    skipped_days: Collection[date] = ()
    census: Census = field(default_factory=Census)
    # Is shown the located rows that are set aside.
    on_set_aside: Callable[[pa.RecordBatch], None] | None = None
    time_reader: times.TimeReader = field(init=False)
    _score_reader: ScoreReader = field(init=False)
    _time_examples: dict[Reason, str] = field(default_factory=dict)

    def __post_init__(self) -> None:
        self.time_reader = times.TimeReader(self.config.source_zone, self.config.source.time_format)
        self._score_reader = ScoreReader(self.config.source.decimal)

    def clean(self, chunks: Iterable[pa.RecordBatch]) -> Iterator[pa.RecordBatch]:
        skipped = np.array([day.toordinal() for day in self.skipped_days], np.int32)
        for located in self._in_shifts(chunks):
            rows = _where(located, ~np.isin(located["day"].to_numpy(), skipped))
            if rows.num_rows and (rows := self._classified(rows)).num_rows:
                yield rows

    def days_of(self, chunks: Iterable[pa.RecordBatch]) -> set[date]:
        """The production days that the rows fall in. They need only `time` and `line`."""
        return {date.fromordinal(day) for rows in self._in_shifts(chunks) for day in rows["day"].unique().to_pylist()}

    def _in_shifts(self, chunks: Iterable[pa.RecordBatch]) -> Iterator[pa.RecordBatch]:
        for raw, instants in self.time_reader.with_instants(chunks):
            rows = raw.set_column(raw.schema.get_field_index("time"), "time", pa.array(instants))
            if (rows := _where(rows, self._dated(raw, instants))).num_rows:
                yield self._located(rows)

    def _not_production(self, rows: pa.RecordBatch, instants: times.Micros) -> dict[Reason, Flags]:
        source = self.config.source
        shadow = _listed(rows, SHADOW, source.shadow)
        for start, lists in sorted(source.shadow_changes.items()):
            is_later = instants >= to_micros(start.replace(tzinfo=self.config.zone))
            shadow = np.where(is_later, _listed(rows, SHADOW, lists), shadow)
        return {Reason.EXCLUDED: _listed(rows, EXCLUDE, source.exclude), Reason.SHADOW: shadow}

    def _dated(self, raw: pa.RecordBatch, instants: times.Micros) -> Flags:
        dated = (instants >= times.EARLIEST) & (instants <= to_micros(self.now))
        if dated.all():
            return dated
        faults = {
            **self._not_production(raw, instants),
            Reason.NO_TIME: instants == times.BLANK,
            Reason.UNREADABLE_TIME: instants == times.UNREADABLE,
            Reason.IMPLAUSIBLE_TIME: (instants < times.EARLIEST) | (instants > to_micros(self.now + _FURTHEST_AHEAD)),
            Reason.FUTURE: ~dated,
        }
        left = ~dated
        for reason, faulty in faults.items():
            if (found := left & faulty).any():
                named = reason in (Reason.UNREADABLE_TIME, Reason.IMPLAUSIBLE_TIME)
                self._set_aside_undated(reason, int(found.sum()), _least(raw["time"], found) if named else "")
                left &= ~faulty
        return dated

    def _set_aside_undated(self, reason: Reason, rows: int, example: str) -> None:
        # The least example, so that the order of rows changes nothing.
        before = self._time_examples.get(reason, example)
        self._time_examples[reason] = min(before, example)
        rows += self.census.aside.pop(SetAsideKey(None, "", "", reason, before), 0)
        self.census.aside[SetAsideKey(None, "", "", reason, self._time_examples[reason])] = rows

    def _located(self, rows: pa.RecordBatch) -> pa.RecordBatch:
        lines, instants = coded_or_blank(rows, "line"), rows["time"].to_numpy()
        names = lines.values.to_pylist()
        self.census.lines.update(names)
        column = self.config.source.columns.line
        limits.refuse_above(limits.LINES, len(self.census.lines), "lines", "source.columns.line", column)
        days, places = self.calendar.plant.locate(instants)
        for code, name in enumerate(names):
            if name in self.calendar.lines:
                own = lines.codes == code
                days[own], places[own] = self.calendar.lines[name].locate(instants[own])
        located = {"line": lines.values.take(lines.codes), "day": days, "place": places}
        return pa.record_batch(dict(zip(rows.schema.names, rows.columns, strict=True)) | located)

    def _classified(self, rows: pa.RecordBatch) -> pa.RecordBatch:
        source = self.config.source
        left_out = self._not_production(rows, rows["time"].to_numpy())
        excluded = np.logical_or(*left_out.values())
        truths, truth_words = self._meanings(rows, "truth", excluded)
        verdicts, verdict_words = self._meanings(rows, "verdict", excluded)
        scores, cutoffs = self._scores(rows, verdicts)
        marks = np.zeros(rows.num_rows, np.int8)
        if not np.isnan(cutoffs).all():
            by_score = np.where(np.isnan(scores + cutoffs), UNVERIFIED, scores >= cutoffs).astype(np.int8)
            verdicts = np.where(verdicts == UNVERIFIED, by_score, verdicts)
            marks[(verdicts != by_score) & (by_score != UNVERIFIED)] = Mark.AGAINST_SCORE
        self._count_days(rows, truths != UNVERIFIED)

        counted = np.ones(rows.num_rows, bool)
        for reason, faulty, words in (
            *((reason, listed, None) for reason, listed in left_out.items()),
            (Reason.UNKNOWN_VERDICT, verdicts == UNREADABLE, verdict_words),
            (Reason.UNKNOWN_TRUTH, truths == UNREADABLE, truth_words),
            (Reason.NO_VERDICT, verdicts == UNVERIFIED, None),
        ):
            if (found := counted & faulty).any():
                values = words.values.take(words.codes[found]) if words else None
                count_aside(self.census, self.calendar, rows.filter(found), reason, values)
                counted &= ~faulty
        if self.on_set_aside and not counted.all():
            self.on_set_aside(rows.filter(~counted))

        texts = [name for name in rows.schema.names if name in ("line", *LABELS) or name.startswith(BREAKDOWN)]
        clean = {name: rows[name] for name in ("time", "day", "place")}
        clean |= {"rejected": verdicts, "truth": truths, "marks": marks, "score": scores}
        clean |= {name: as_text(rows[name]) for name in texts}
        clean |= {"unit": serials_of(rows["unit"], source)} if "unit" in rows.schema.names else {}
        return _where(pa.record_batch(clean), counted)

    def _scores(self, rows: pa.RecordBatch, verdicts: NDArray[np.int8]) -> tuple[Floats, Floats]:
        """The scores on our scale, and the cut-off of each row's station, or one for all. NaN where there is none."""
        config, stations, codes = self.config, [""], np.zeros(1, np.int32)
        if "station" in rows.schema.names:
            stations, codes = (column := coded(rows["station"])).values.to_pylist(), column.codes
            self.census.stations.update(stations)
            named = config.source.columns.station
            limits.refuse_above(limits.STATIONS, len(self.census.stations), "stations", "source.columns.station", named)
        cutoffs = np.array([config.cutoff_for(name) for name in stations], float)[codes]
        if "score" not in rows.schema.names:
            return np.full(rows.num_rows, np.nan), cutoffs
        scores, unreadable = self._score_reader.read(rows["score"])
        if unreadable.any():
            self.census.unreadable_scores += int(unreadable.sum())
            self.census.unreadable_score_example = _least(rows["score"], unreadable)
        if config.source.score_is == "confidence":
            return defect_scores(scores, verdicts), cutoffs
        return scores * np.array([config.scale_for(name).convert(1.0) for name in stations])[codes] + 0.0, cutoffs

    def _meanings(self, rows: pa.RecordBatch, role: str, excluded: Flags) -> tuple[NDArray[np.int8], Coded | None]:
        if role not in rows.schema.names:
            return np.full(rows.num_rows, UNVERIFIED, np.int8), None
        source, column, seen = self.config.source, coded(rows[role]), self.census.words[role]
        words, known = column.values.to_pylist(), vocabulary(getattr(source.values, role))
        counts = np.bincount(column.codes[~excluded] if excluded.any() else column.codes, minlength=len(words))
        seen.update({word: count for word, count in zip(words, counts.tolist(), strict=True) if count})
        limits.refuse_above(limits.VALUES, len(seen), "words", f"source.columns.{role}", getattr(source.columns, role))
        return column.map(known.meaning, np.int8), column

    def _count_days(self, rows: pa.RecordBatch, labelled: Flags) -> None:
        days, instants = rows["day"].to_numpy(), rows["time"].to_numpy()
        if (days[1:] < days[:-1]).any():
            order = day_order(days)
            days, instants, labelled = days[order], instants[order], labelled[order]
        starts = np.flatnonzero(np.r_[True, days[1:] != days[:-1]])
        counts = (
            np.diff(starts, append=len(days)),
            np.add.reduceat(labelled, starts, dtype=np.int64),
            np.minimum.reduceat(instants, starts),
            np.maximum.reduceat(instants, starts),
        )
        for ordinal, *figures in np.column_stack([days[starts], *counts]).tolist():
            day, count = date.fromordinal(ordinal), DayCount(*figures)
            self.census.days[day] = self.census.days[day] + count if day in self.census.days else count


def day_order(days: NDArray[np.int32]) -> NDArray[np.intp]:
    # NumPy sorts 16-bit numbers in linear time, and plausible days span fewer than 65,536.
    return np.argsort((days - days.min()).astype(np.uint16), kind="stable")


def count_aside(
    census: Census, calendar: Calendar, rows: pa.RecordBatch | pa.Table, reason: Reason, values: pa.Array | None = None
) -> None:
    """Adds located rows to the census as set aside. `values` are what could not be used in each."""
    stations = coded_or_blank(rows, "station")
    kinds = rows.select(["day", "line", "place"]).to_pandas()
    kinds = kinds.assign(station=stations.codes, value="" if values is None else pd.array(values))
    for (day, line, place, code, value), count in kinds.value_counts().items():
        shift, station = calendar.shift(line, day, place), stations.values[code].as_py()
        census.aside[SetAsideKey(shift.day, line, shift.name, reason, value[:100], station)] += count


def _listed(rows: pa.RecordBatch, prefix: str, lists: Mapping[str, tuple[str, ...]]) -> Flags:
    """Which rows hold a listed value in any of the columns."""
    found = np.zeros(rows.num_rows, bool)
    for name, listed in lists.items():
        if prefix + name in rows.schema.names:
            found |= coded(rows[prefix + name]).map(one_of(listed), np.bool_)
    return found


def _where(rows: pa.RecordBatch, keep: Flags) -> pa.RecordBatch:
    return rows if keep.all() else rows.filter(keep)


def _least(column: pa.Array, among: Flags) -> str:
    if pa.types.is_timestamp(column.type):
        return str(column.filter(among).to_numpy().min().astype("datetime64[s]"))
    return str(as_text(column.filter(among)).sort()[0].as_py())[:100]
