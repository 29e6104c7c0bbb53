"""The words for codes."""

from inspector.core.codes import NoSerials, Reason

REASONS = {
    Reason.EXCLUDED: "left out by `exclude`",
    Reason.SHADOW: "scored by a `shadow` model",
    Reason.RETEST: "a retest of a unit already counted",
    Reason.REVIEW: "a further review of an inspection already counted",
    Reason.SECOND_INSPECTION: "repeating units that had passed",
    Reason.SECOND_MODEL: "repeating units under another model",
    Reason.REPEATED_SERIAL: "repeating one serial again and again",
    Reason.FUTURE: "dated after the clock, waiting",
    Reason.NO_TIME: "no time",
    Reason.UNREADABLE_TIME: "a time that cannot be read",
    Reason.IMPLAUSIBLE_TIME: "an impossible date",
    Reason.NO_VERDICT: "no verdict",
    Reason.UNKNOWN_VERDICT: "an unknown word for the verdict",
    Reason.UNKNOWN_TRUTH: "an unknown word for the truth",
}
NO_SERIALS = {
    NoSerials.NO_COLUMN: "no `unit` column",
    NoSerials.PURGED: "serials purged from the source",
    NoSerials.SOURCE_FAILED: "source not available",
}
