"""The codes and column names that rows, tallies and figures share."""

from enum import StrEnum

UNVERIFIED, GOOD, DEFECT = -1, 0, 1

# Marks the plant's own columns, whose names might otherwise clash with ours.
BREAKDOWN = "by:"
# Text that tallies are cut by, beside line, shift and the breakdowns. Empty where the plant has no such column.
LABELS = ("model", "product", "truth_source", "defect_type", "batch")
# What the summary of a day keeps of them: enough to weight truth and to judge a line.
SUMMARY_LABELS = LABELS[:3]


class Reason(StrEnum):
    """Why a row is not counted."""

    EXCLUDED = "excluded"
    RETEST = "retest"
    FUTURE = "future"
    NO_TIME = "no_time"
    UNREADABLE_TIME = "unreadable_time"
    IMPLAUSIBLE_TIME = "implausible_time"
    NO_VERDICT = "no_verdict"
    UNKNOWN_VERDICT = "unknown_verdict"
    UNKNOWN_TRUTH = "unknown_truth"


# The reasons that open a `data` alert.
FAULTS = tuple(reason for reason in Reason if reason not in (Reason.EXCLUDED, Reason.RETEST, Reason.FUTURE))
# A shift that lost rows for one of these reasons cannot be called fine.
UNKNOWN_WORDS = (Reason.UNKNOWN_VERDICT, Reason.UNKNOWN_TRUTH)


class Bias(StrEnum):
    """Why a line's checked passes cannot be a random sample."""

    ONLY_FINDS = "only_finds"
    FILLED_IN = "filled_in"


class RecallStatus(StrEnum):
    """What can be said of a group's recall."""

    MEASURED = "measured"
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
