"""The words of a `data` alert: its cause, and the fix."""

from collections.abc import Sequence
from typing import assert_never

from inspector.core import evidence as ev
from inspector.core.codes import Bias, Reason
from inspector.text.formats import count, day_name, line_name
from inspector.text.labels import REASONS

_FIXES = {
    Reason.NO_TIME: "They belong to no shift. Fill in their times, or leave them out with `source.exclude`.",
    Reason.UNREADABLE_TIME: "Correct them, or set `source.time_format`.",
    Reason.IMPLAUSIBLE_TIME: "Check the station's clock, and correct them.",
    Reason.NO_VERDICT: "Check that the classifier saw these units.",
    Reason.UNKNOWN_VERDICT: "Say what it means in `source.values.verdict`.",
    Reason.UNKNOWN_TRUTH: "Say what it means in `source.values.truth`.",
}


def data_message(line: str | None, problem: ev.DataProblem) -> str:
    match cause := problem.cause:
        case ev.SetAsideRows():
            examples = f" ({_quoted(cause.examples, 5)})" if cause.examples else ""
            since = f", since {day_name(cause.first_day)}" if cause.first_day else ""
            rows = count(problem.rows, "row") + (f" of {line_name(line)}" if line else "")
            return f"{rows} set aside for {REASONS[cause.reason]}{examples}{since}. {_FIXES[cause.reason]}"
        case ev.LostRows():
            return (
                f"The source has lost {count(cause.rows, 'row')} and {count(cause.labels, 'label')} of "
                f"{_first_few(problem.names, 14)}. The stored figures are kept, and the next run tries again. "
                f"If the loss is meant, run: inspector run --rebuild --from {problem.names[0]}"
            )
        case ev.UnfairAudit():
            return f"{f'{line_name(line)} recall' if line else 'Recall'} is withheld: {_why_unfair(cause)}"
        case ev.UnseenAudit():
            return (
                f"No pass has the truth source {_quoted(cause.listed, 8)} that `truth.audit` names, so recall cannot "
                f"be measured. Checked passes have: {_quoted(cause.found, 8)}."
            )
        case None:
            return "The data has a problem."
        case _:
            assert_never(cause)


def _why_unfair(audit: ev.UnfairAudit) -> str:
    if audit.bias is Bias.FILLED_IN:
        return (
            f"all {audit.audited:,} passes are labelled good beside {audit.caught:,} caught defects, as when a "
            "system fills in OK by itself. Set `truth.unverified_passes` to `sampled` if every pass really is "
            "checked, to `good` if escapes are recorded once found, or else to `unknown`."
        )
    return (
        f"{audit.escapes:,} of {audit.audited:,} checked passes are defects while most passes go unchecked, "
        "so they cannot be a random sample. If only found defects are recorded, set "
        "`truth.unverified_passes: good`; or else mark the audit with `truth_source` and `truth.audit`."
    )


def _first_few(names: Sequence[str], shown: int) -> str:
    return ", ".join([*names[:shown], *(["..."] if len(names) > shown else [])])


def _quoted(names: Sequence[str], shown: int) -> str:
    return _first_few([f"'{name}'" for name in names], shown)
