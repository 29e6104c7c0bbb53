"""Advice on the cut-off, in sentences and a table, for pages and for `inspector threshold` alike."""

from collections.abc import Mapping
from dataclasses import dataclass, fields
from decimal import ROUND_FLOOR, Decimal
from math import floor, log10

import numpy as np

from inspector.analysis.regimes import Regime
from inspector.analysis.study import Row
from inspector.config import Config
from inspector.core.scale import ScoreScale
from inspector.metrics.cutoffs import Choice, Cutoffs, Outcome, defects_to_prove, falling
from inspector.metrics.diagnosis import Cause, Diagnosis
from inspector.reports import columns, words
from inspector.reports.tables import Bar, Cell, Column, Section, Table
from inspector.text import formats
from inspector.text.formats import exact_percent, percent

OUTCOME_FIELDS = tuple(field.name for field in fields(Outcome))
_ASPIRED_RECALL = 0.99
_VERDICTS = {
    Cause.SLIDE: "The scores slid. A new cut-off cures it.",
    Cause.RANKING: "The ranking got worse. Retrain, or check the camera.",
    Cause.BOTH: "The scores slid, and the ranking got worse too. Move the cut-off, then find the cause.",
    Cause.UNCLEAR: "Too few defects with a score have been checked to tell a slide from a worse ranking.",
}


@dataclass(frozen=True)
class Scale:
    """Words the cut-offs of one regime on the plant's own scale."""

    cutoffs: Cutoffs
    plant: ScoreScale

    def row(self, outcome: Outcome) -> Row:
        return vars(outcome) | {"threshold": self.plant.convert(outcome.threshold)}

    def text(self, outcome: Outcome) -> str:
        """Short enough to type in, yet rejecting exactly the same defects."""
        threshold, levels = outcome.threshold, self.cutoffs.threshold
        below = levels[np.searchsorted(-levels, -threshold, "right") :]
        # Probabilities crowd near 0 and 1, where a rounded cut-off would take in many more good units.
        scale = min(filter(None, (float(levels[0]) - float(levels[-1]), abs(threshold), abs(1 - abs(threshold)))))
        exact, places = Decimal(repr(threshold)), 3 - floor(log10(scale))
        while int(exact.as_tuple().exponent) < -places:
            rounded = exact.quantize(Decimal(1).scaleb(-places), ROUND_FLOOR)
            if not len(below) or float(rounded) > below[0]:
                exact = rounded
            places += 1
        shown = self.plant.convert(exact).normalize()
        return f"{shown + 0:f}" if abs(shown.adjusted()) < 15 else f"{shown:e}"

    def rule(self, outcome: Outcome) -> str:
        return f"{self.text(outcome)} or {self.plant.rejects}"

    def effect(self, outcome: Outcome) -> str:
        row = vars(outcome)
        return (
            f"catches {percent(outcome.recall)} of defects ({words.interval(row, 'recall')}) with "
            f"{formats.count(round(outcome.false_calls), 'false call')} "
            f"({percent(outcome.fpr)} of good units, {words.interval(row, 'fpr')})"
        )

    def advice(self, goal: str, outcome: Outcome) -> str:
        return f"To {goal}, reject at {self.rule(outcome)}: that {self.effect(outcome)}."


def regime_name(regime: Regime, with_line: bool) -> str:
    parts = (
        with_line and regime.line and formats.line_name(regime.line),
        regime.model and f"model {regime.model}",
        regime.product is not None and f"product {formats.name(regime.product)}",
        formats.day_range(regime.first, regime.last),
    )
    name = ", ".join(part for part in parts if part)
    return name if parts[0] else formats.capital(name)


def basis(regime: Regime) -> str:
    said = f"This rests on {formats.count(regime.defects, 'checked defect')}."
    present = regime.cutoffs.present if regime.cutoffs else None
    if present and regime.known_escapes > present.escapes + 0.5:
        said += (
            f" It is optimistic: it allows for {formats.count(round(present.escapes), 'escape')}, but "
            f"{regime.known_escapes:,} are known. The others lie outside the audit, or have no score."
        )
    return said


def for_recall(scale: Scale, regime: Regime, recall: float, choice: Choice) -> list[str]:
    wanted = exact_percent(recall)
    said = [scale.advice(f"catch {wanted} of defects", choice.best)]
    if choice.sure == choice.best:
        return [*said, f"{basis(regime)} The whole interval reaches {wanted}."]
    if choice.sure:
        return [*said, scale.advice(f"be sure of {wanted}", choice.sure), basis(regime)]
    needed = defects_to_prove(recall)
    limit = f"It takes at least {needed:,}, and more under a partial audit." if needed else "No number can prove that."
    doubt = f"true recall there could be as low as {percent(choice.best.recall_low)}"
    return [*said, f"{basis(regime)} That is too few for any cut-off to be sure of {wanted}: {doubt}. {limit}"]


def for_fpr(scale: Scale, regime: Regime, fpr: float, choice: Choice) -> list[str]:
    wanted = exact_percent(fpr)
    said = [scale.advice(f"keep false calls within {wanted}", choice.best)]
    if choice.sure == choice.best:
        return [*said, f"{basis(regime)} The whole interval of the rate lies within {wanted}."]
    if choice.sure:
        return [*said, scale.advice(f"be sure of {wanted}", choice.sure), basis(regime)]
    return [*said, f"{basis(regime)} Too few good units were checked for any cut-off to be sure of {wanted}."]


def cutoff_section(regime: Regime, config: Config, with_line: bool, place: int) -> Section:
    """Leads with the cut-off that reaches the target, if the one in use does not."""
    title = f"The cut-off · {regime_name(regime, with_line)}"
    if (cutoffs := regime.cutoffs) is None:
        return Section(title, "No cut-off can be advised.", [regime.reason])
    scale, present = Scale(cutoffs, config.source.scale), cutoffs.present
    said, recall, target = ["The line rejected none of these units."], 0.0, config.target_for(regime.line)
    if present:
        said, recall = [f"The line rejects at {scale.rule(present)}, which {scale.effect(present)}."], present.recall
    named: dict[Outcome | None, str] = {}
    if goal := next((goal for goal in (target, _ASPIRED_RECALL) if goal and recall < goal), None):
        choice = cutoffs.for_recall(goal)
        advice = for_recall(scale, regime, goal, choice)
        said = [advice[0], *said, *advice[1:]] if goal == target else [*said, *advice]
        named = {choice.sure: f"sure of {exact_percent(goal)}", choice.best: f"for {exact_percent(goal)}"}
    else:
        said.append(basis(regime))
    return Section(title, said[0], said[1:], _table(title, f"cut-offs-{place}", scale, named))


def cause_section(diagnosis: Diagnosis, regime: Regime, scale: Scale, before: Row) -> Section:
    title, retuned = f"The cut-off · {regime_name(regime, with_line=False)}", diagnosis.retuned
    notes = [
        f"Before, the line caught {percent(before['recall'])} of defects "
        f"at a false-call rate of {percent(before['fpr'])}.",
        f"At about that rate, the best cut-off now is {scale.rule(retuned)}, which {scale.effect(retuned)}."
        if retuned
        else "At about that rate, no cut-off now catches any.",
    ]
    if diagnosis.cause is not Cause.SLIDE:
        notes.append(scale.advice("win the old recall back by the cut-off alone", diagnosis.restored))
    table = _table(title, "cut-offs", scale, {diagnosis.restored: "old recall", retuned: "old false-call rate"})
    return Section(title, _VERDICTS[diagnosis.cause], [*notes, basis(regime)], table)


def _table(title: str, stem: str, scale: Scale, named: Mapping[Outcome | None, str]) -> Table:
    """The landmarks, and the cut-offs that the sentences speak of."""
    rows: list[Row] = [
        scale.row(one) | {"text": scale.text(one), "marked": "in use" if one.in_use else named.get(one, "")}
        for one in falling(*scale.cutoffs.landmarks(), *named)
    ]

    def barred(head: str, field: str) -> list[Column]:
        most = max(row[field] for row in rows) or 1
        bar = Column("", lambda row: Cell("", bar=Bar(0, 100 * row[field] / most)), kind=f"b {field}")
        return [columns.count(head, field, "estimated" if scale.cutoffs.pass_weight > 1 else ""), bar]

    shown = [
        Column("Cut-off", lambda row: Cell(row["text"], row["marked"]), f"reject at or {scale.plant.rejects}", "t"),
        columns.RECALL,
        *barred("Escapes", "escapes"),
        *barred("False calls", "false_calls"),
        columns.FPR,
    ]
    return Table(title, stem, shown, rows, OUTCOME_FIELDS, len(rows), sortable=False)
