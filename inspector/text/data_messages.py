"""The words of a `data` alert: its cause, and the fix."""

from collections.abc import Sequence
from typing import assert_never

from inspector.core import evidence as ev
from inspector.core.codes import Bias, Reason
from inspector.text.formats import count, day_name, listed, place_name
from inspector.text.labels import REASONS
from inspector.text.result_messages import unjoined_message

_IF_RETESTS = "If they really are retests, set `source.repeats: retests`."
FIXES = {
    Reason.SECOND_INSPECTION: "If another station or side inspects them, name its column in `source.columns.station`; "
    "if a model that decides nothing does, list its rows under `source.shadow`. Check too that `source.columns.unit` "
    f"holds serial numbers. {_IF_RETESTS}",
    Reason.SECOND_MODEL: "If that model decides nothing, list its rows under `source.shadow`; if it belongs to another "
    f"station, name the column in `source.columns.station`. {_IF_RETESTS}",
    Reason.REPEATED_SERIAL: "If it is a placeholder, list it under `source.values.unit.unknown`; if it is a master "
    f"part, leave it out with `source.exclude`. {_IF_RETESTS}",
    Reason.NO_TIME: "They belong to no shift. Fill in their times, or leave them out with `source.exclude`.",
    Reason.UNREADABLE_TIME: "Correct them, or set `source.time_format`.",
    Reason.IMPLAUSIBLE_TIME: "Check the station's clock, and correct them.",
    Reason.NO_VERDICT: "Check that the classifier saw these units.",
    Reason.UNKNOWN_VERDICT: "Say what it means in `source.values.verdict`.",
    Reason.UNKNOWN_TRUTH: "Say what it means in `source.values.truth`.",
}


def data_message(place: str, problem: ev.DataProblem) -> str:
    match cause := problem.cause:
        case ev.SetAsideRows():
            examples = f" ({_quoted(cause.examples, 5)})" if cause.examples else ""
            since = f", since {day_name(cause.first_day)}" if cause.first_day else ""
            rows = count(problem.rows, "row") + (f" of {place}" if place else "")
            return f"{rows} set aside for {REASONS[cause.reason]}{examples}{since}. {FIXES[cause.reason]}"
        case ev.LostRows():
            lost = [count(cause.rows, "row"), count(cause.labels, "label")]
            lost += [count(cause.escapes, "known escape")] if cause.escapes else []
            places = _first_few([name for where in cause.places if (name := place_name(*where))], 5)
            gained = f" without {count(cause.uncounted_escapes, 'escape')} found since," * bool(cause.uncounted_escapes)
            return (
                f"The source has lost {listed(lost)} of {_first_few(problem.names, 14)}"
                f"{f' ({places})' if places else ''}. The stored figures are kept,{gained} and the next run tries "
                f"again. If the loss is meant, run: inspector run --rebuild --from {problem.names[0]}"
            )
        case ev.UncountedEscapes():
            return (
                f"The figures leave out {count(cause.escapes, 'escape')} of {_first_few(problem.names, 14)}, which the "
                "history keeps as earlier settings read it, since the source no longer holds it all. To give that up "
                f"for what the source holds now, run: inspector run --rebuild --from {problem.names[0]}"
            )
        case ev.UnfairAudit():
            return f"{f'{place} recall' if place else 'Recall'} is withheld: {_why_unfair(cause)}"
        case ev.UnseenAudit(listed=("",)):
            return (
                "No pass was checked in a random audit, so recall cannot be measured. Too many are defects among those "
                f"of {_quoted(cause.found, 8)}. If one of these is an audit all the same, list it in `truth.audit`."
            )
        case ev.UnseenAudit():
            return (
                f"No pass has the truth source {_quoted(cause.listed, 8)} that `truth.audit` names, so recall cannot "
                f"be measured. Checked passes have: {_quoted(cause.found, 8)}."
            )
        case ev.JoinedResults():
            return unjoined_message(cause)
        case None:
            return "The data has a problem."
        case _:
            assert_never(cause)


def _why_unfair(audit: ev.UnfairAudit) -> str:
    if audit.bias is Bias.OVERWRITTEN:
        return (
            f"{audit.corrected:,} verdicts contradict their score and `threshold` only to agree with the truth, as "
            "when operators overwrite them, which hides the classifier's errors. Map the column that holds the "
            "first verdict, or leave `verdict` out, so that the score decides."
        )
    if audit.bias is Bias.FILLED_IN:
        return (
            f"all {audit.audited:,} passes are labelled good beside {audit.caught:,} caught defects, as when a "
            "system fills in OK by itself. Set `truth.unverified_passes` to `sampled` if every pass really is "
            "checked, to `good` if escapes are recorded once found, or else to `unknown`."
        )
    if audit.bias is Bias.SORTS:
        return (
            f"nearly all of its {audit.escapes:,} known escapes lie in lots or shifts that were checked harder, as "
            "when a find sets off a sort. Such checks are no sample, and cannot be told from the audit. Map the column "
            "that says why a unit was checked as `truth_source`, and list the audit's values in `truth.audit`."
        )
    if audit.bias is Bias.NO_FALSE_CALLS:
        return (
            f"all {audit.caught:,} rejects that have a truth are defects, and many have none, as when false calls are "
            "released with no record. Record those as good. If the reviewed rejects really are a random sample, set "
            "`truth.unverified_passes: sampled`."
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
