"""Parts of the passes in words: a band of scores, and those that an audit never took."""

from collections.abc import Sequence
from math import isnan

from inspector.analysis.blind_parts import BlindPart
from inspector.text import formats
from inspector.text.formats import percent

_MOST_PARTS = 3


def upper_bound(parts: Sequence[BlindPart], with_place: bool = False) -> str:
    """Why recall is only an upper bound, and what to do."""
    with_place |= len({part.watched for part in parts}) > 1
    names = [_passes(part, with_place) for part in parts[:_MOST_PARTS]]
    names += [formats.count(len(parts) - _MOST_PARTS, "more part")] * (len(parts) > _MOST_PARTS)
    return (
        f"Recall is only an upper bound, since the audit took none of {formats.listed(names)}. Any number of escapes "
        "may hide there. Audit a random share of all passes, as `inspector audit` plans."
    )


def _passes(part: BlindPart, with_place: bool) -> str:
    words = ["the passes", *[f"on {formats.place_name(*part.watched)}"] * (with_place and any(part.watched))]
    words += [f"of {key} {formats.name(value)}" if value else f"with no {key}" for key, value in part.only.items()]
    words += [
        f"of any {key} but {formats.listed([formats.name(value) for value in values])}"
        for key, values in part.without.items()
    ]
    words += ["outside the sorted lots"] * part.other_lots
    if part.unscored:
        words.append("with no score")
    elif not (isnan(part.score_from) and isnan(part.score_to)):
        words.append(f"that score {score_range(part.score_from, part.score_to)}")
    return " ".join([*words, f"({percent(part.share)} of passes)"] if part.share else words)


def score_range(score_from: float, score_to: float) -> str:
    low, high = (repr(end).removesuffix(".0") for end in (score_from, score_to))
    if isnan(score_from):
        return "anything" if isnan(score_to) else f"under {high}"
    return f"{low} or more" if isnan(score_to) else f"{low} to under {high}"
