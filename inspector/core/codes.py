"""The codes and column names that rows, tallies and figures share."""

from enum import IntEnum, StrEnum

UNVERIFIED, GOOD, DEFECT = -1, 0, 1

# Marks the plant's own columns, whose names might otherwise clash with ours.
BREAKDOWN = "by:"
# Text that tallies are cut by, beside line, shift and the breakdowns. Empty where the plant has no such column.
LABELS = ("station", "model", "product", "truth_source", "defect_type", "batch")
# What the summary of a day keeps of them: enough to weight truth and to judge a line.
SUMMARY_LABELS = LABELS[:4]


class Mark(IntEnum):
    """What else is known of a unit at a station, as the bits of a tally's `marks`."""

    # A defect that this station passed and another one caught.
    CAUGHT_ELSEWHERE = 1
    # A defect that was rejected at first, and has left the line since.
    PASSED_ON_RETEST = 2
    # Its recorded verdict is not the one that its score and `threshold` give.
    AGAINST_SCORE = 4
    # A checked pass that another station rejected, which is why it was checked.
    REJECTED_ELSEWHERE = 8


class Reason(StrEnum):
    """Why a row is not counted."""

    EXCLUDED = "excluded"
    SHADOW = "shadow"
    RETEST = "retest"
    REVIEW = "review"
    FUTURE = "future"
    NO_TIME = "no_time"
    UNREADABLE_TIME = "unreadable_time"
    IMPLAUSIBLE_TIME = "implausible_time"
    NO_VERDICT = "no_verdict"
    UNKNOWN_VERDICT = "unknown_verdict"
    UNKNOWN_TRUTH = "unknown_truth"
    # Repeats that cannot be retests.
    SECOND_INSPECTION = "second_inspection"
    SECOND_MODEL = "second_model"
    REPEATED_SERIAL = "repeated_serial"


_ORDINARY = (Reason.EXCLUDED, Reason.SHADOW, Reason.RETEST, Reason.REVIEW, Reason.FUTURE)
# The reasons that open a `data` alert.
FAULTS = tuple(reason for reason in Reason if reason not in _ORDINARY)
# Where two inspections are mixed, the rows that are counted may be of either, so recall is withheld.
MIXED = (Reason.SECOND_INSPECTION, Reason.SECOND_MODEL)
REPEATS = (*MIXED, Reason.REPEATED_SERIAL)
# A shift that lost rows for one of these reasons cannot be called fine.
INCOMPLETE = (Reason.UNKNOWN_VERDICT, Reason.UNKNOWN_TRUTH, *REPEATS)


class Bias(StrEnum):
    """Why a line's checked units cannot show its recall."""

    ONLY_FINDS = "only_finds"
    FILLED_IN = "filled_in"
    # The verdicts of checked units were changed to their truth.
    OVERWRITTEN = "overwritten"
    # The audit's finds set off sorts, which carry no mark.
    SORTS = "sorts"
    # Many rejects have no truth, and all that have one are defects.
    NO_FALSE_CALLS = "no_false_calls"


class RecallStatus(StrEnum):
    """What can be said of a group's recall."""

    MEASURED = "measured"
    # Some of the passes had no chance of an audit. `recall_low` is then 0.
    UPPER_BOUND = "upper bound"
    NO_DEFECTS = "no defects"
    AWAITING_TRUTH = "awaiting truth"
    # Passes are never checked.
    NOT_MEASURABLE = "not measurable"
    # The checked passes cannot be a random sample.
    WITHHELD = "withheld"
    # Rows with unknown words are missing from the figures.
    INCOMPLETE = "incomplete"


class NoSerials(StrEnum):
    """Why a batch to contain is listed without its serials."""

    NO_COLUMN = "no_column"
    PURGED = "purged"
    SOURCE_FAILED = "source_failed"
