"""One line of the first config, and how sure we are of it."""

import re
from dataclasses import dataclass
from typing import Any

import yaml

MARK = "CHECK"


@dataclass(frozen=True)
class Setting:
    """One line of the config. Without a key, it is a comment or a blank line. The key "-" starts an item of a list."""

    depth: int = 0
    key: str = ""
    value: Any = None
    note: str = ""
    unsure: bool = False
    # Written as a comment, for the user to switch on. Where a wrong guess would give a wrong figure, a run asks for it.
    offered: bool = False

    def __str__(self) -> str:
        note = "".join(letter if letter.isprintable() else " " for letter in self.note)
        comment = note and f"# {f'{MARK}: ' * self.unsure}{note}"
        if not self.key:
            return "  " * self.depth + comment
        if self.key == "-":
            return "  " * self.depth + "-"
        line = f"{'  ' * self.depth}{'# ' * self.offered}{_flow(self.key)}: {_flow(self.value)}".rstrip()
        return f"{line:<38}  {comment}".rstrip()


def question(depth: int, key: str, value: Any, note: str) -> Setting:
    """A marked line that stays switched off until the user has answered it."""
    return Setting(depth, key, value, f"{note}. Then remove the first #", unsure=True, offered=True)


def _flow(value: Any) -> str:
    if isinstance(value, dict):
        return "{" + ", ".join(f"{_flow(key)}: {_flow(item)}" for key, item in value.items()) + "}"
    if isinstance(value, list):
        return "[" + ", ".join(map(_flow, value)) + "]"
    if value is None or (re.fullmatch(r"-?\w[\w./+-]*( [\w./+-]+)*", value) and value.lower() != "null"):
        return value or ""
    return yaml.safe_dump(value, default_style='"', allow_unicode=True, width=10**9).strip()
