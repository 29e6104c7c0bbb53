"""Reads times as plants store them, into microseconds since 1970 in UTC."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from datetime import datetime, timedelta
from functools import lru_cache
from zoneinfo import ZoneInfo

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from inspector.core.arrays import Flags, Ints
from inspector.core.arrow_text import as_text, trimmed
from inspector.core.errors import ConfigError

Micros = Ints

# Stand-ins for an instant, far from any real one.
BLANK = np.iinfo(np.int64).min
UNREADABLE = BLANK + 1

SECOND = 1_000_000
_QUARTER_HOUR = 900 * SECOND
_DAY = 86_400 * SECOND
# 2002. A controller that loses its clock starts again from 1970, 1980 or 2000.
EARLIEST = 1_009_843_200 * SECOND
_YEAR_2090 = 3_786_912_000 * SECOND
# A spreadsheet counts days from 30 December 1899.
_SPREADSHEET_DAYS_TO_1970 = 25_569
# This many times, all at midnight, are dates.
_MANY_MIDNIGHTS = 10
_YEAR_3000 = 32_503_680_000 * SECOND
_CLOCK = (
    r"(?P<half_before>오전|오후|上午|下午|午前|午後|am|pm)? *"
    r"(?P<hour>\d{1,2})[:시.] ?(?P<minute>\d{1,2})분?(?:[:. ](?P<second>\d{0,2})(?:[.,:](?P<fraction>\d*))?초?)? *"
    r"(?P<half_after>[ap]\.?m\.?)? *"
)
_OFFSET = r"(?P<utc>z|utc|gmt)? *(?:(?P<sign>[+-])(?P<offset_hours>\d{1,2})(?::?(?P<offset_minutes>\d\d))?)?$"
_SEPARATED = r"^(?P<a>\d{1,4})[-/.년年] ?(?P<b>\d{1,2})[-/.월月] ?(?P<c>\d{1,4})[.일日]?[t ,_-]+" + _CLOCK + _OFFSET
_COMPACT = r"^((?:19|20)\d\d)(\d\d)(\d\d)[t _-]?(\d\d):?(\d\d):?(\d\d)?\.?(\d{1,9})?( *(?:z|[+-][\d:]+))?$"
_MONTHS = ("jan", "feb", "mar", "apr", "may", "jun", "jul", "aug", "sep", "oct", "nov", "dec")


class _OrderUnsettled(Exception):
    """Day and month could stand either way round in the date that this carries."""


@dataclass
class TimeReader:
    """Reads one column, chunk after chunk. It remembers what earlier chunks said about the order of day and month."""

    zone: ZoneInfo
    time_format: str | None = None
    day_first: bool | None = None
    saw_wall_times: bool = False
    _saw_time_of_day: bool = False

    def __post_init__(self) -> None:
        if self.time_format and "%d" in self.time_format and "%m" in self.time_format:
            self.day_first = self.time_format.index("%d") < self.time_format.index("%m")

    def with_instants(self, chunks: Iterable[pa.RecordBatch]) -> Iterator[tuple[pa.RecordBatch, Micros]]:
        """Each chunk with the instants of its `time` column. A chunk waits until some date settles the order."""
        waiting: list[pa.RecordBatch] = []
        example, dated = "", 0
        for chunk in chunks:
            try:
                instants = self._read(chunk["time"])
            except _OrderUnsettled as unsettled:
                waiting.append(chunk)
                example = str(unsettled)
                continue
            dated += 0 if self._saw_time_of_day else int((instants > UNREADABLE).sum())
            yield chunk, instants
            while waiting and self.day_first is not None:
                earlier = waiting.pop()
                yield earlier, self._read(earlier["time"])
        if waiting:
            raise _unsettled(example)
        if dated >= _MANY_MIDNIGHTS and self.saw_wall_times and not self._saw_time_of_day:
            raise ConfigError(
                "`source.columns.time` holds dates with no time of day, so units cannot be put in their shifts. "
                "If the time is in a column of its own, name both, like `time: work_date + work_time`."
            )

    def read(self, column: pa.Array) -> Micros:
        """The instants of one column. Raises if the order of day and month is still open."""
        try:
            return self._read(column)
        except _OrderUnsettled as unsettled:
            raise _unsettled(str(unsettled)) from None

    def with_timestamps(self, rows: pa.RecordBatch) -> pa.RecordBatch:
        instants = self.read(rows["time"])
        stamps = pa.array(instants, pa.timestamp("us", "UTC"), mask=instants <= UNREADABLE)
        return rows.set_column(rows.schema.get_field_index("time"), "time", stamps)

    def _read(self, column: pa.Array) -> Micros:
        if pa.types.is_timestamp(column.type):
            micros = column.cast(pa.timestamp("us", column.type.tz), safe=False).cast(pa.int64())
            return self._localise(micros.fill_null(BLANK).to_numpy(), is_wall=column.type.tz is None)
        text = as_text(column)
        # Plain ISO text is nearly every source, and Arrow reads it many times faster than the general way.
        if not self.time_format and (pc.min(pc.binary_length(text)).as_py() or 0) >= len("2000-01-01 00:00"):
            has_offset = any(mark in text[0].as_py()[10:] for mark in "Z+-")
            try:
                return self._read(text.cast(pa.timestamp("us", "UTC" if has_offset else None)))
            except pa.ArrowInvalid:
                pass
        encoded = text.dictionary_encode()
        return np.asarray(self._read_any(trimmed(encoded.dictionary)).take(encoded.indices.to_numpy()))

    def _read_any(self, text: pa.Array) -> Micros:
        blank = pc.is_in(pc.utf8_lower(text), pa.array(["", "null", "nan", "nat"])).to_numpy(zero_copy_only=False)
        instants = np.where(blank, BLANK, UNREADABLE)
        for read in (self._read_formatted, _read_epoch, self._read_day_count, self._read_written):
            if (left := np.flatnonzero(instants == UNREADABLE)).size:
                instants[left] = read(text.take(left))
        return instants

    def _read_formatted(self, text: pa.Array) -> Micros:
        if not self.time_format:
            return np.full(len(text), UNREADABLE)
        try:
            parsed = pd.to_datetime(text.to_pandas(), format=self.time_format, errors="coerce", utc=True)
        except (ValueError, TypeError) as error:
            raise ConfigError(f"`source.time_format` cannot be used: {error}.") from None
        micros = np.where(parsed.isna(), UNREADABLE, parsed.array.as_unit("us").asi8)
        return self._localise(micros, is_wall="%z" not in self.time_format.lower())

    def _read_day_count(self, text: pa.Array) -> Micros:
        """A spreadsheet's date cell that has lost its format, such as 46093.25."""
        is_count = pc.match_substring_regex(text, r"^[4-6]\d{4}([.,]\d+)?$")
        days = pc.replace_substring(pc.if_else(is_count, text, "0"), ",", ".").cast(pa.float64()).to_numpy()
        # To the second: a shift's first instant must not be rounded into the shift before.
        micros = np.round((days - _SPREADSHEET_DAYS_TO_1970) * 86_400).astype(np.int64) * SECOND
        return self._localise(np.where(np.asarray(is_count), micros, UNREADABLE), is_wall=True)

    def _read_written(self, original: pa.Array) -> Micros:
        parts = pc.extract_regex(_separated(pc.utf8_lower(pc.utf8_normalize(original, "NFKC"))), _SEPARATED)

        def word(name: str) -> pa.Array:
            return pc.struct_field(parts, name).fill_null("")

        def number(name: str) -> Micros:
            return np.asarray(pc.utf8_lpad(word(name), 1, "0").cast(pa.int64()))

        def among(name: str, *words: str) -> Flags:
            return np.asarray(pc.is_in(word(name), pa.array(words)))

        a, b, c = number("a"), number("b"), number("c")
        year_last = (c >= 1000) & (a >= 1) & (a <= 31) & (b >= 1) & (b <= 31)
        self._settle_order(a[year_last], b[year_last], original.filter(year_last))
        year = np.where(year_last, c, a)
        month = np.where(year_last, b if self.day_first else a, b)
        day = np.where(year_last, a if self.day_first else b, c)

        hour, minute, second = number("hour"), number("minute"), number("second")
        afternoon = among("half_before", "오후", "下午", "午後", "pm") | among("half_after", "pm", "p.m.", "pm.", "p.m")
        twelve_hour = ~(among("half_before", "") & among("half_after", ""))
        valid = (year >= 1000) & (month >= 1) & (month <= 12) & (minute < 60) & (second < 60)
        valid &= hour < np.where(twelve_hour & ~afternoon, 13, 24)
        hour = np.where(twelve_hour, hour % 12 + 12 * afternoon, hour)

        months = ((year - 1970) * 12 + month - 1).astype("datetime64[M]")
        days = months.astype("datetime64[D]") + (day - 1).astype("timedelta64[D]")
        valid &= days.astype("datetime64[M]") == months
        offset = (number("offset_hours") * 60 + number("offset_minutes")) * np.where(among("sign", "-"), -60, 60)
        valid &= np.abs(offset) <= 14 * 3600
        fraction = pc.utf8_rpad(pc.utf8_slice_codeunits(word("fraction"), 0, 6), 6, "0").cast(pa.int64()).to_numpy()
        seconds = days.astype(np.int64) * 86400 + hour * 3600 + minute * 60 + second - offset
        micros = np.where(valid, seconds * SECOND + fraction, UNREADABLE)
        is_wall = among("utc", "") & among("sign", "")
        micros[is_wall] = self._localise(micros[is_wall], is_wall=True)
        return micros

    def _settle_order(self, a: Micros, b: Micros, text: pa.Array) -> None:
        if self.time_format and self.day_first is not None:
            return
        for day_first, proves in ((True, (a > 12) & (b <= 12)), (False, (b > 12) & (a <= 12))):
            if proves.any():
                if self.day_first not in (None, day_first):
                    raise _order_error(f"The time '{text.filter(proves)[0]}' orders day and month unlike the others.")
                self.day_first = day_first
        if self.day_first is None and (open_to_doubt := (a != b) & (a <= 12) & (b <= 12)).any():
            raise _OrderUnsettled(text.filter(open_to_doubt)[0].as_py())

    def _localise(self, micros: Micros, is_wall: bool) -> Micros:
        real = micros > UNREADABLE
        # Placeholders such as year 1 or 9999 stay out of range, but within what datetime can hold.
        bounded = micros.clip(0, _YEAR_3000)
        if is_wall and real.any():
            self.saw_wall_times = True
            self._saw_time_of_day = self._saw_time_of_day or bool((bounded[real] % _DAY).any())
            codes, quarters = pd.factorize(bounded // _QUARTER_HOUR)
            bounded -= np.array([_utc_offset(self.zone, quarter) for quarter in quarters.tolist()]).take(codes)
        return np.where(real, bounded, micros)


def is_plausible(instants: Micros) -> Flags:
    """Whether these could be real at all, whatever the clock says."""
    return (instants >= EARLIEST) & (instants < _YEAR_2090)


@lru_cache(maxsize=200_000)
def _utc_offset(zone: ZoneInfo, quarter_hour: int) -> int:
    """Clocks change on a quarter hour. A time in the repeated hour is read as its first occurrence."""
    offset = zone.utcoffset(datetime(1970, 1, 1) + timedelta(minutes=15 * quarter_hour))
    return (offset or timedelta(0)) // timedelta(microseconds=1)


def _separated(text: pa.Array) -> pa.Array:
    """Rewrites 20260312061213 and 12-mar-2026 with the year first and separators."""
    text = pc.replace_substring_regex(text, _COMPACT, r"\1-\2-\3 \4:\5:\6.\7\8")
    if pc.match_substring_regex(text, "|".join(_MONTHS)).true_count:
        for number, name in enumerate(_MONTHS, 1):
            month = rf"{name}[a-z]*\.?"
            text = pc.replace_substring_regex(text, rf"^(\d\d?)[-/. ]+{month}[-/, ]+(\d{{4}})", rf"\2-{number}-\1")
            text = pc.replace_substring_regex(text, rf"^{month} (\d\d?),? (\d{{4}})", rf"\2-{number}-\1")
    return text


def _read_epoch(text: pa.Array) -> Micros:
    """Seconds, milliseconds, microseconds or nanoseconds since 1970, told apart by their number of digits."""
    is_epoch = pc.match_substring_regex(text, r"^(0|[1-4]\d{9}(\d{3}){0,3})(\.\d*)?$|^[1-4](\.\d+)?e\+0?(9|12|15|18)$")
    numbers = pc.if_else(is_epoch, text, "0").cast(pa.float64()).to_numpy()
    per_unit = np.select([numbers < 1e11, numbers < 1e14, numbers < 1e17], [1e6, 1e3, 1], 1e-3)
    return np.where(np.asarray(is_epoch), np.round(numbers * per_unit).astype(np.int64), UNREADABLE)


def _unsettled(example: str) -> ConfigError:
    return _order_error(f"In the time '{example}', day and month could stand either way round.")


def _order_error(cause: str) -> ConfigError:
    return ConfigError(f'{cause} Set `source.time_format`, like "%d/%m/%Y %H:%M:%S" or "%m/%d/%Y %H:%M:%S".')
