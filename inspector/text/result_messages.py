"""What became of the results of `truth_from`, in words: for the command line, and for the `data` alert."""

from collections.abc import Iterator, Sequence

from inspector.core.evidence import JoinedResults, Unjoined
from inspector.text.formats import count

# For ambiguous, unmatched and too-late results: the name, the cause and the fix.
_TROUBLES = (
    (
        "ambiguous",
        "the serial fits several units",
        "Name the result's time, line or batch in `source.truth_from.columns`, as `changed_at`, `line` or `batch`.",
    ),
    (
        "unmatched",
        "no earlier inspection has the serial",
        "Correct the serials, or check `unit` in `source.truth_from.columns`, and the time zone of `changed_at`.",
    ),
    (
        "too late",
        "the source has purged the unit's day",
        "Keep inspections in the source until their results are in.",
    ),
)


def result_lines(entry: JoinedResults) -> Iterator[str]:
    yield f"Joined {count(entry.joined, 'result')} from '{entry.name}'."
    for part, (name, cause, _) in zip(entry.unjoined, _TROUBLES, strict=True):
        if part.results:
            yield f"  {_described(part, name, cause)}."
    for results, why in (
        (entry.older, "of units older than the history"),
        (entry.waiting, "of inspections yet to arrive"),
        (entry.left_out, "of rows that were set aside"),
    ):
        if results:
            yield f"  {count(results, 'result')} {why}."
    if entry.only_finds:
        yield "  Not taken for a random audit, as so many of its passes are defects. `truth.audit` can say otherwise."


def unjoined_message(entry: JoinedResults) -> str:
    missing = sum(part.results for part in entry.unjoined)
    return (
        f"{missing:,} of {count(missing + entry.joined, 'recent result')} in '{entry.name}' joined no inspection, "
        f"so the figures leave them out. {_causes(entry)}"
    )


def nothing_joins(entry: JoinedResults, inspected: Sequence[str]) -> str:
    example = "".join(f" The inspections have serials like '{serial}'." for serial in inspected)
    return f"`source.truth_from`: no result in '{entry.name}' joins an inspection.{example} {_causes(entry)}"


def _causes(entry: JoinedResults) -> str:
    parts = zip(entry.unjoined, _TROUBLES, strict=True)
    return " ".join(f"{_described(part, name, cause)}. {fix}" for part, (name, cause, fix) in parts if part.results)


def _described(part: Unjoined, name: str, cause: str) -> str:
    defects = f", with {count(part.defects, 'defect')}" if part.defects else ""
    examples = ", ".join(f"'{serial}'" for serial in part.examples)
    return f"{part.results:,} {name}{defects}: {cause}{f' (such as {examples})' if examples else ''}"
