"""Where each page lies in the report folder."""

import hashlib
import re
from datetime import date

NIGHTLY_FOLDER = "nightly"


def line_stem(line: str) -> str:
    """A name that is safe on any file system, and distinct even where lines differ only in case or punctuation."""
    readable = re.sub(r"[^a-z0-9]+", "-", line.lower()).strip("-")[:40] or "line"
    return f"{readable}-{hashlib.sha256(line.encode()).hexdigest()[:10]}"


def line_path(line: str) -> str:
    return f"lines/{line_stem(line)}.html"


def alert_path(alert_id: int) -> str:
    return f"alerts/{alert_id}.html"


def nightly_path(day: date) -> str:
    return f"{NIGHTLY_FOLDER}/{day}.html"
