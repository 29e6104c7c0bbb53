"""Decides whether two exports that cover the same time hold the same units. docs/files.md has this as a table."""

from dataclasses import dataclass
from enum import Enum, auto

# All are judgements. Corrections touch up to this share of a file.
CORRECTED = 0.1
# Files of unrelated units disagree as often as shuffled ones. This leaves room for defects that come in bursts.
_UNRELATED = 0.6
# Agreement is no accident where shuffled rows would disagree this often.
_TELLING = 10


class Sameness(Enum):
    SAME = auto()
    DIFFERENT = auto()
    UNKNOWN = auto()


class Readings(Enum):
    """How the scores of paired rows compare or, where a file has none, the verdicts."""

    # All have one value, as when every unit passed.
    UNIFORM = auto()
    AGREE = auto()
    # They agree, and are too many and too varied to do so by chance.
    MATCH = auto()
    PARTLY = auto()
    UNRELATED = auto()


@dataclass(frozen=True)
class Evidence:
    """What two exports show over the time that both cover."""

    readings: Readings
    # The share of the sparser file's rows that have a row of the same time, and serial if any, in the other.
    same_times: float = 1
    # Both have serials, and some are the same.
    serials: bool = False
    # The scores are so fine that most rows have one of their own.
    fine_scores: bool = False
    # The batch differs throughout; the product, the model, a breakdown or an `exclude` column does.
    other_batch: bool = False
    other_trait: bool = False
    # The newer holds only checked units.
    results: bool = False
    # Nearly all rows of each lie in the time that both cover.
    same_span: bool = False


def readings_of(clashes: int, by_chance: int, is_uniform: bool) -> Readings:
    """The readings' likeness, from how many pairs disagree, and how many do once the rows are shuffled."""
    if is_uniform:
        return Readings.UNIFORM
    if clashes <= CORRECTED * by_chance:
        return Readings.MATCH if by_chance >= _TELLING else Readings.AGREE
    # One verdict that differs may have been corrected.
    return Readings.UNRELATED if clashes > 1 and clashes >= _UNRELATED * by_chance else Readings.PARTLY


def sameness(seen: Evidence) -> Sameness:
    """The answer of the first row that applies."""
    match, differ = seen.readings is Readings.MATCH, seen.readings in (Readings.PARTLY, Readings.UNRELATED)
    at_other_times, labelled_apart = seen.same_times < 0.5, seen.other_batch or seen.other_trait
    table = (
        (labelled_apart and match and seen.fine_scores and not seen.serials, Sameness.UNKNOWN),
        (seen.other_trait or (seen.other_batch and not (match and seen.serials)), Sameness.DIFFERENT),
        # Serials at other times: a clock that was put right, the times of reviews, or else retests.
        (seen.serials and at_other_times and not differ and (seen.fine_scores or seen.results), Sameness.SAME),
        (at_other_times and (seen.serials or not match), Sameness.DIFFERENT),
        (seen.serials, Sameness.UNKNOWN if differ else Sameness.SAME),
        (seen.readings is Readings.UNRELATED, Sameness.DIFFERENT),
        (differ or (seen.readings is Readings.UNIFORM and seen.same_span), Sameness.UNKNOWN),
        (seen.same_times >= 1 - CORRECTED or (match and seen.results), Sameness.SAME),
    )
    return next((answer for applies, answer in table if applies), Sameness.UNKNOWN)
