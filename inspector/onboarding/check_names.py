"""Finds the names in the config that the rows lack. A mistyped one would otherwise just do nothing."""

import re
from collections.abc import Collection
from difflib import get_close_matches

from inspector.analysis.snapshot import Snapshot
from inspector.config import Config
from inspector.config.setting_types import one_of
from inspector.core.errors import suggest
from inspector.core.evidence import NoData
from inspector.delivery.probe import unknown_lines
from inspector.onboarding.items import Items, Problem
from inspector.onboarding.stores import HistoryState
from inspector.onboarding.trial import RawRows
from inspector.rules.judge import Judgement
from inspector.source.column_map import EXCLUDE, SHADOW
from inspector.text.formats import line_name

_NUMBER = re.compile(r"\d+")
# One wrong letter in four.
_NEAR = 0.75


def unmatched_names(raw: RawRows, config: Config, history: HistoryState) -> Items:
    """A problem for each, or only a remark where the rows read may just not show it."""

    def missing(key: str, what: str, name: str, seen: Collection[str], may_be_absent: bool = False) -> Problem | str:
        text = f"`{key}`: the rows read have no {what}. {suggest(name, sorted(filter(None, seen)))}"
        # A name that differs only in its case is mistyped, however little was read.
        return text if (raw.part or may_be_absent) and not one_of(seen)(name) else Problem(text)

    lines, stations = set(raw.counted("line")), set(raw.counted("station"))
    for name, line in config.lines.items():
        if lines.isdisjoint(config.names_of(name)) and not line.retired:
            yield missing(f"lines.{name}", "such line", name, lines)
        for old in sorted(set(line.formerly) - lines - history.lines):
            known = (lines | history.lines) - {name}
            yield missing(f"lines.{name}.formerly", f"line '{old}', nor has the history", old, known)
    present = sorted({config.renamed.get(line, line) for line in lines})
    yield from (text if raw.part else Problem(text) for text in unknown_lines(config, present))
    for name, station in config.stations.items():
        if name not in stations and not station.retired:
            yield missing(f"stations.{name}", "such station", name, stations)
    for key, prefix, lists in (("exclude", EXCLUDE, config.source.exclude), ("shadow", SHADOW, config.source.shadow)):
        for column, listed in lists.items():
            seen = raw.counted(prefix + column)
            others = [word for word in seen if not one_of(listed)(word)]
            for word in (word for word in listed if not one_of(seen)(word)):
                # There need be no trial in the rows, and no more than one of several shadow models.
                may_be_absent = (key == "exclude" or len(others) < len(seen)) and not is_near(word, others)
                yield missing(f"source.{key}", f"'{word}' in '{column}'", word, others, may_be_absent)


def renamed_lines(snapshot: Snapshot) -> Items:
    """A problem for each line that stopped as another began, which would start with no baseline if it is the same."""
    for finding in Judgement(snapshot).findings() if len(snapshot.lines) > 1 else ():
        if isinstance(gap := finding.evidence, NoData) and gap.successor is not None:
            yield Problem(
                f"{line_name(gap.successor)} began as '{finding.line}' stopped. If that is its new name, list the old "
                f"one in `lines.{gap.successor}.formerly`. If not, set `lines.{finding.line}.retired: true`."
            )


def is_near(name: str, known: Collection[str]) -> bool:
    """Whether the name looks like a mistyping of a known one. Numbered names are alike by design."""
    words = [word.casefold() for word in known if _NUMBER.findall(word) == _NUMBER.findall(name)]
    return bool(get_close_matches(name.casefold(), words, cutoff=_NEAR))
