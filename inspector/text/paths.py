"""Where each page lies in the report folder."""

import hashlib
import re
from datetime import date

NIGHTLY_FOLDER = "nightly"


def line_stem(line: str, station: str | None = None) -> str:
    """A name that is safe on any file system, and distinct even where names differ only in case or punctuation."""
    name = line if station is None else f"{line}\0{station}"
    readable = re.sub(r"[^a-z0-9]+", "-", name.lower()).strip("-")[:40] or "line"
    return f"{readable}-{hashlib.sha256(name.encode()).hexdigest()[:10]}"


def line_path(line: str, station: str | None = None) -> str:
    """The page of a line, or of one of its stations."""
    return f"lines/{line_stem(line, station)}.html"


def alert_path(alert_id: int) -> str:
    return f"alerts/{alert_id}.html"


def nightly_path(day: date) -> str:
    return f"{NIGHTLY_FOLDER}/{day}.html"
