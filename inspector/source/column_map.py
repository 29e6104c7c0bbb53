"""Which of the plant's columns we read, and what we call them from here on."""

import unicodedata
from collections.abc import Mapping, Sequence

import pyarrow as pa
import pyarrow.compute as pc

from inspector.config import Source
from inspector.core.arrow_text import as_text, trimmed
from inspector.core.codes import BREAKDOWN
from inspector.core.errors import ConfigError, suggest

EXCLUDE, SHADOW = "exclude:", "shadow:"
# The time of day, where `time` names two columns, as in "date + time".
CLOCK = "clock"


def wanted_fields(source: Source) -> dict[str, str]:
    """The columns that tallies depend on: our name for each, and the plant's."""
    mapped = {ours: theirs for ours, theirs in source.columns if theirs is not None and ours != "changed_at"}
    breakdowns = {BREAKDOWN + name: name for name in source.breakdowns}
    left_out = {EXCLUDE + name: name for name in source.exclude}
    return mapped | breakdowns | left_out | {SHADOW + name: name for name, _ in source.shadow_lists}


def own_words(source: Source) -> list[str]:
    """The values that the config expects to find in the source."""
    classes = (source.values.verdict, source.values.truth)
    shadows = (listed for _, listed in source.shadow_lists)
    lists = [*source.exclude.values(), *shadows, *(w.defect + w.good + w.unknown for w in classes)]
    return [word for listed in lists for word in listed]


def plain_name(name: str) -> str:
    """One spelling for a name, whatever its case and spacing, and however a Mac has composed its letters."""
    return " ".join(unicodedata.normalize("NFKC", name).replace("\ufeff", "").replace("\u200b", "").casefold().split())


def match_fields(fields: Mapping[str, str], present: Sequence[str], where: str) -> dict[str, str]:
    """As `match_columns`, with CLOCK added if `time` names two columns. Pass the rows through `with_whole_time`."""
    day, plus, clock = fields.get("time", "").partition("+")
    if plus and plain_name(fields["time"]) not in map(plain_name, present):
        fields = {**fields, "time": day.strip(), CLOCK: clock.strip()}
    return match_columns(fields, present, where)


def with_whole_time(rows: pa.RecordBatch) -> pa.RecordBatch:
    if CLOCK not in rows.schema.names:
        return rows
    day = pc.replace_substring_regex(trimmed(as_text(rows["time"])), r"[ T]0?0:00(:00)?(\.0+)?$", "")
    # Some systems store a time of day on a dummy date, or as the number 61213.
    clock = pc.replace_substring_regex(trimmed(as_text(rows[CLOCK])), r"^\d{4}-\d\d-\d\d[ T]", "")
    clock = pc.if_else(pc.match_substring_regex(clock, r"^\d{1,6}$"), pc.utf8_lpad(clock, 6, "0"), clock)
    clock = pc.replace_substring_regex(clock, r"^(\d\d)(\d\d)(\d\d)$", r"\1:\2:\3")
    whole = pc.binary_join_element_wise(day, clock, " ")
    return rows.set_column(rows.schema.get_field_index("time"), "time", whole).drop_columns(CLOCK)


def match_columns(fields: Mapping[str, str], present: Sequence[str], where: str) -> dict[str, str]:
    """`fields` with each name as the source spells it. Case and padding need not match, if that leaves one choice."""
    matched = {}
    for ours, theirs in fields.items():
        found = [name for name in present if name == theirs] or [
            name for name in present if plain_name(name) == plain_name(theirs)
        ]
        if not found:
            raise ConfigError(f"`{setting_of(ours)}`: {where} has no column '{theirs}'. {suggest(theirs, present)}")
        if len(found) > 1:
            raise ConfigError(f"`{setting_of(ours)}`: {where} has {len(found)} columns named '{theirs}'. Rename one.")
        matched[ours] = found[0]
    return matched


def setting_of(field: str) -> str:
    if field.startswith(BREAKDOWN):
        return "source.breakdowns"
    if field == CLOCK:
        return "source.columns.time"
    section, listed, _ = field.partition(":")
    return f"source.{section}" if listed else f"source.columns.{field}"
