"""Options that several commands share."""

from datetime import UTC, date, datetime, tzinfo
from enum import StrEnum
from pathlib import Path
from typing import Annotated

import typer

from inspector.core.errors import ConfigError


class Format(StrEnum):
    TABLE = "table"
    CSV = "csv"
    JSON = "json"


def parse_day(text: str) -> date:
    try:
        return date.fromisoformat(text)
    except ValueError:
        raise typer.BadParameter(f"'{text}' is not a day. Write it like 2026-03-12.") from None


def parse_time(text: str, zone: tzinfo, option: str) -> datetime:
    """A time with no offset is plant time."""
    try:
        moment = datetime.fromisoformat(text)
        if not 2002 <= moment.year <= 2150:
            raise ValueError(text)
    except ValueError:
        raise ConfigError(
            f"{option}: '{text}' is not a time that we can use. Write it like 2026-03-12T06:30."
        ) from None
    return (moment if moment.tzinfo else moment.replace(tzinfo=zone)).astimezone(UTC)


def clock(now: str | None, zone: tzinfo) -> datetime:
    return datetime.now(UTC) if now is None else parse_time(now, zone, "--now")


DEFAULT_CONFIG = Path("config.yaml")

ConfigPath = Annotated[Path, typer.Option("--config", metavar="PATH", help="The config file.")]
Now = Annotated[str | None, typer.Option("--now", metavar="TIME", help="Set the clock, like 2026-03-12T06:30.")]
OutputFormat = Annotated[Format, typer.Option("--format", help="csv and json hold every field.", case_sensitive=False)]
Line = Annotated[str | None, typer.Option("--line", metavar="NAME", help="Only this line.")]
Station = Annotated[str | None, typer.Option("--station", metavar="NAME", help="Only this station.")]
Shift = Annotated[str | None, typer.Option("--shift", metavar="NAME", help="Only shifts of this name.")]
Batch = Annotated[str | None, typer.Option("--batch", metavar="NAME", help="Only this batch.")]
First = Annotated[
    date | None, typer.Option("--from", metavar="DAY", parser=parse_day, help="From this production day.")
]
Last = Annotated[date | None, typer.Option("--to", metavar="DAY", parser=parse_day, help="To this day, included.")]
