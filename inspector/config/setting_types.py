"""The kinds of value that settings take, read as people type them."""

import re
import unicodedata
from collections.abc import Callable, Iterable
from datetime import time, timedelta
from functools import lru_cache
from typing import Annotated, Any
from zoneinfo import ZoneInfo, available_timezones

from pydantic import AfterValidator, BeforeValidator, Field

from inspector.core.errors import suggest

_SECONDS = {"s": 1, "m": 60, "h": 3600, "d": 86400, "w": 604800}
_LONGEST = timedelta(days=3660)
_NUMBER = re.compile(r"([+-]?\d+)[.,]0*")
_BOOLEANS = {"true": "1", "false": "0"}


@lru_cache(maxsize=10_000)
def plain_word(text: str) -> str:
    """One spelling for a value: `OK` and ` ok` are the same, and so are `1`, `1.0` and `TRUE`."""
    word = " ".join(unicodedata.normalize("NFKC", text).strip("\0").casefold().split())
    if whole := _NUMBER.fullmatch(word):
        return whole[1]
    return _BOOLEANS.get(word, word)


def one_of(words: Iterable[str]) -> Callable[[str], bool]:
    """A test of whether a value is one of the words, however either is spelled."""
    plain = set(map(plain_word, words))
    return lambda value: plain_word(value) in plain


def _duration(value: Any) -> timedelta:
    if isinstance(value, timedelta):
        return value
    text = str(value).strip().lower()
    if text == "0":
        return timedelta(0)
    match = re.fullmatch(r"(\d{1,9}(?:\.\d+)?) *(s|secs?|seconds?|m|mins?|minutes?|h|hours?|d|days?|w|weeks?)", text)
    if not match:
        raise ValueError(f"'{value}' is not a length of time. Write it like 90s, 30m, 12h, 3d or 2w")
    seconds = float(match[1]) * _SECONDS[match[2][0]]
    if seconds > _LONGEST.total_seconds():
        raise ValueError(f"'{value}' is longer than the limit of ten years")
    return timedelta(seconds=seconds)


def _clock_time(value: Any) -> time:
    if isinstance(value, time):
        return value
    match = re.fullmatch(r"([01]?\d|2[0-4]):([0-5]\d)(?::00)?", str(value).strip())
    if not match:
        raise ValueError(f"'{value}' is not a time of day. Write it like \"06:00\"")
    return time(int(match[1]) % 24, int(match[2]))


def _zone_name(name: str) -> str:
    try:
        ZoneInfo(name)
    except (KeyError, ValueError, OSError):
        hint = suggest(name, sorted(available_timezones()), otherwise="Use a name like Asia/Seoul or UTC.")
        raise ValueError(f"'{name}' is not a time zone. {hint}") from None
    return name


def known_encoding(name: str) -> str:
    try:
        "a".encode(name)
    except (LookupError, ValueError):
        raise ValueError(f"'{name}' is not an encoding. Use a name like utf-8, cp949, cp1252 or utf-16") from None
    return name


def _distinct_starts(pattern: dict[str, time]) -> dict[str, time]:
    if not pattern:
        raise ValueError('name at least one shift, like {day: "06:00", night: "18:00"}')
    if len(set(pattern.values())) < len(pattern):
        raise ValueError("two shifts start at the same time. Give each its own start")
    return pattern


def _as_list(value: Any) -> Any:
    """The value as a list of text, so that a single word needs no brackets."""
    items = value if isinstance(value, list | tuple) else [value]
    return ["" if item is None else str(item) if isinstance(item, int | float) else item for item in items]


def _share(value: Any) -> Any:
    return float(value.strip()[:-1]) / 100 if isinstance(value, str) and value.strip().endswith("%") else value


Duration = Annotated[timedelta, BeforeValidator(_duration)]
Encoding = Annotated[str, AfterValidator(known_encoding)]
ZoneName = Annotated[str, AfterValidator(_zone_name)]
ShiftPattern = Annotated[
    dict[str, Annotated[time, BeforeValidator(_clock_time)]], Field(max_length=24), AfterValidator(_distinct_starts)
]
Names = Annotated[tuple[str, ...], BeforeValidator(_as_list)]
Share = Annotated[float, BeforeValidator(_share), Field(gt=0, lt=1)]
