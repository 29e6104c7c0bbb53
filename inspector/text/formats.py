"""Names, numbers and times as people read them. What is unknown reads as a dash, never as a number."""

import math
import re
from collections.abc import Sequence
from datetime import date, datetime, timedelta
from functools import lru_cache

UNKNOWN = "–"
_LONGEST_NAME = 200


def line_name(line: str | None) -> str:
    """A line as the subject of a sentence: "3" is "Line 3", while a name that says so itself stays as typed."""
    if not line:
        return "The line"
    return line if re.search(r"(?<![a-z])line(?![a-z])|라인|호기", line, re.IGNORECASE) else f"Line {line}"


def place_name(line: str | None, station: str | None) -> str:
    """A line or one of its stations as the subject of a sentence, as in "Line 3 station XRAY". Empty with neither."""
    if not station:
        return line_name(line) if line else ""
    titled = station if "station" in station.lower() else f"station {station}"
    return f"{line_name(line)} {titled}" if line else capital(titled)


def day_name(day: date) -> str:
    """For example "12 March"."""
    return f"{day.day} {day:%B}"


def shift_title(shift: str) -> str:
    """For example "the night shift", or "shift B"."""
    if "shift" in shift.lower():
        return shift
    return f"the {shift} shift" if len(shift) > 2 and shift.isascii() and shift.isalpha() else f"shift {shift}"


def shift_name(shift: str, day: date) -> str:
    """For example "the night shift of 12 March". `day` is the production day."""
    return f"{shift_title(shift)} of {day_name(day)}"


@lru_cache(4096)
def percent(share: float, sign: str = "%") -> str:
    """For example "84%", "1.2%", "0.035%" or "99.7%": a share near either end never rounds to all or nothing."""
    if math.isnan(share):
        return UNKNOWN
    value = 100 * round(float(share), 9)
    if 0 < value < 10:
        decimals = 1 - math.floor(math.log10(value))
    elif 99 < value < 100:
        decimals = -math.floor(math.log10(100 - value) + 1e-9)
    else:
        return f"{value:.0f}{sign}"
    digits = f"{value:.{decimals}f}"
    return (digits.rstrip("0").rstrip(".") if decimals else digits) + sign


def count(number: int, noun: str, plural: str | None = None) -> str:
    """For example "1 batch" or "1,200 units"."""
    return f"{number:,} {noun if number == 1 else plural or noun + 's'}"


def duration(span: timedelta) -> str:
    """Hours up to two days, and days from there."""
    hours = round(span / timedelta(hours=1))
    return count(hours, "hour") if hours < 48 else count(round(hours / 24), "day")


def exact_percent(share: float) -> str:
    """For a target, which must read as it was set."""
    return f"{100 * share:g}%"


def number(value: float) -> str:
    return UNKNOWN if math.isnan(value) else f"{value:,.0f}"


def decimal(value: float) -> str:
    return UNKNOWN if math.isnan(value) else f"{value:.4f}"


def name(text: str | None) -> str:
    """Free text in a column of names is cut short. Downloads keep it whole."""
    text = text or "(none)"
    return text if len(text) <= _LONGEST_NAME else f"{text[:_LONGEST_NAME]}…"


def in_counting_order(name: str) -> list[str]:
    """A key that sorts L2 before L10."""
    return [part.zfill(20) if part.isdecimal() else part for part in re.split(r"(\d+)", name.casefold())]


def listed(names: Sequence[str]) -> str:
    return " and ".join(filter(None, [", ".join(names[:-1]), *names[-1:]]))


def capital(text: str) -> str:
    return text[:1].upper() + text[1:]


def short_day(day: date) -> str:
    return f"{day.day} {day:%b}"


def long_day(day: date) -> str:
    return f"{day.day} {day:%b %Y}"


def day_range(first: date, last: date) -> str:
    if first == last:
        return long_day(last)
    return f"{short_day(first) if first.year == last.year else long_day(first)} to {long_day(last)}"


def moment(time: datetime) -> str:
    return f"{long_day(time)}, {time:%H:%M}"
