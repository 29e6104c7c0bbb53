"""Failures that the user can do something about. Each message gives the cause and the fix."""

from collections.abc import Iterable
from difflib import get_close_matches


class InspectorError(Exception):
    """The work could not be done."""

    exit_code = 1


class ConfigError(InspectorError):
    """The config or the command line is wrong, or does not fit the data."""

    exit_code = 2


class SourceUnavailable(InspectorError):
    """The source cannot be reached now, and may be back later."""


def suggest(name: str, known: Iterable[str], otherwise: str = "") -> str:
    """A sentence that offers the nearest known name. If none is near: `otherwise`, or else a list of them."""
    by_folded = {choice.casefold(): choice for choice in known}
    if nearest := get_close_matches(name.casefold(), by_folded, n=1):
        return f"Did you mean '{by_folded[nearest[0]]}'?"
    choices = list(by_folded.values())
    if otherwise or not choices:
        return otherwise or "There are none."
    return f"Choose from: {', '.join(choices[:30])}{', ...' if len(choices) > 30 else ''}."


def first_line(error: BaseException) -> str:
    """A library's own words for a failure, without the SQL and links that SQLAlchemy adds."""
    cause = getattr(error, "orig", None) or error
    return (str(cause).strip().splitlines() or [type(cause).__name__])[0][:300].rstrip(".")
