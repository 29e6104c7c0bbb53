"""Advice on the cut-off, in sentences and a table, for pages and for `inspector threshold` alike."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, fields, replace
from decimal import ROUND_FLOOR, Decimal
from math import floor, log10

import numpy as np

from inspector.analysis.regimes import Obstacle, Regime
from inspector.config import Config
from inspector.core.scale import ScoreScale
from inspector.metrics.cutoffs import Choice, Cutoffs, Outcome, defects_to_prove, falling
from inspector.metrics.diagnosis import Cause
from inspector.reports import columns
from inspector.reports.tables import Bar, Cell, Column, Section, Table
from inspector.text import formats
from inspector.text.figure_words import interval, line_or_station
from inspector.text.formats import exact_percent, percent
from inspector.views.alert_view import AlertView
from inspector.views.cutoff_answers import recall_goal

OUTCOME_FIELDS = tuple(field.name for field in fields(Outcome))
_OBSTACLES = {
    Obstacle.NO_SCORES: "These units have no scores.",
    Obstacle.VERDICTS_DISAGREE: "No cut-off reproduces the verdicts: the best contradicts {:,} of them. "
    "Something other than this score decides, so moving a cut-off would not do what the scores suggest.",
    Obstacle.NO_TRUTH: "No shift has truth for both its passes and its rejects, "
    "so what a cut-off would miss is unknown.",
    Obstacle.NO_DEFECTS: "There are no defects with a score among the checked units, so there is no recall to aim for.",
    Obstacle.NO_GOODS: "There are no good units with a score among the checked units to count false calls on.",
}
_VERDICTS = {
    Cause.SLIDE: "The scores slid. A new cut-off cures it.",
    Cause.RANKING: "The ranking got worse. Retrain, or check the camera.",
    Cause.BOTH: "The scores slid, and the ranking got worse too. Move the cut-off, then find the cause.",
    Cause.UNCLEAR: "Too few defects with a score have been checked to tell a slide from a worse ranking.",
}


@dataclass(frozen=True)
class CutoffWords:
    """Words the cut-offs of one regime on the plant's own scale."""

    cutoffs: Cutoffs
    scale: ScoreScale

    def text(self, outcome: Outcome) -> str:
        """The cut-off, short enough to type in, yet rejecting exactly the same defects."""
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
        shown = self.scale.convert(exact).normalize()
        return f"{shown + 0:f}" if abs(shown.adjusted()) < 15 else f"{shown:e}"

    def rule(self, outcome: Outcome) -> str:
        return f"{self.text(outcome)} or {self.scale.rejects}"

    def effect(self, outcome: Outcome) -> str:
        return (
            f"catches {percent(outcome.recall)} of defects ({interval(outcome, 'recall')}) with "
            f"{formats.count(round(outcome.false_calls), 'false call')} "
            f"({percent(outcome.fpr)} of good units, {interval(outcome, 'fpr')})"
        )

    def advice(self, goal: str, outcome: Outcome) -> str:
        return f"To {goal}, reject at {self.rule(outcome)}: that {self.effect(outcome)}."


def regime_name(regime: Regime, with_place: bool) -> str:
    parts = (
        with_place and formats.place_name(regime.line, regime.station),
        regime.model and f"model {regime.model}",
        regime.product is not None and f"product {formats.name(regime.product)}",
        formats.day_range(regime.first, regime.last),
    )
    name = ", ".join(part for part in parts if part)
    return name if parts[0] else formats.capital(name)


def why_not(regime: Regime, obstacle: Obstacle) -> str:
    return _OBSTACLES[obstacle].format(regime.contradictions)


def basis(regime: Regime) -> str:
    said = f"This rests on {formats.count(regime.defects, 'checked defect')}."
    present = regime.cutoffs.present if isinstance(regime.cutoffs, Cutoffs) else None
    if present and regime.known_escapes > present.escapes + 0.5:
        said += (
            f" It is optimistic: it allows for {formats.count(round(present.escapes), 'escape')}, but "
            f"{regime.known_escapes:,} are known. The others lie outside the audit, or have no score."
        )
    return said


def for_recall(words: CutoffWords, regime: Regime, recall: float, choice: Choice) -> list[str]:
    wanted = exact_percent(recall)
    said = [words.advice(f"catch {wanted} of defects", choice.best)]
    if choice.sure == choice.best:
        return [*said, f"{basis(regime)} The whole interval reaches {wanted}."]
    if choice.sure:
        return [*said, words.advice(f"be sure of {wanted}", choice.sure), basis(regime)]
    needed = defects_to_prove(recall)
    limit = f"It takes at least {needed:,}, and more under a partial audit." if needed else "No number can prove that."
    doubt = f"true recall there could be as low as {percent(choice.best.recall_low)}"
    if needed and regime.defects >= needed:
        return [*said, f"{basis(regime)} Too few passes are audited for any cut-off to be sure of {wanted}: {doubt}."]
    return [*said, f"{basis(regime)} That is too few for any cut-off to be sure of {wanted}: {doubt}. {limit}"]


def for_fpr(words: CutoffWords, regime: Regime, fpr: float, choice: Choice) -> list[str]:
    wanted = exact_percent(fpr)
    said = [words.advice(f"keep false calls within {wanted}", choice.best)]
    if choice.sure == choice.best:
        return [*said, f"{basis(regime)} The whole interval of the rate lies within {wanted}."]
    if choice.sure:
        return [*said, words.advice(f"be sure of {wanted}", choice.sure), basis(regime)]
    return [*said, f"{basis(regime)} Too few good units were checked for any cut-off to be sure of {wanted}."]


def cutoff_section(regime: Regime, config: Config, with_place: bool, place: int) -> Section:
    """Leads with the cut-off that reaches the target, if the one in use does not."""
    title = f"The cut-off · {regime_name(regime, with_place)}"
    if isinstance(cutoffs := regime.cutoffs, Obstacle):
        return Section(title, "No cut-off can be advised.", [why_not(regime, cutoffs)])
    words, present = CutoffWords(cutoffs, config.scale_for(regime.station)), cutoffs.present
    who = line_or_station(regime.station)
    said, target = [f"The {who} rejected none of these units."], config.target_for(regime.line, regime.station)
    if present:
        said = [f"The {who} rejects at {words.rule(present)}, which {words.effect(present)}."]
    named: dict[Outcome | None, str] = {}
    if goal := recall_goal(cutoffs, target):
        choice = cutoffs.for_recall(goal)
        advice = for_recall(words, regime, goal, choice)
        said = [advice[0], *said, *advice[1:]] if goal == target else [*said, *advice]
        named = {choice.sure: f"sure of {exact_percent(goal)}", choice.best: f"for {exact_percent(goal)}"}
    else:
        said.append(basis(regime))
    return Section(title, said[0], said[1:], _table(title, f"cut-offs-{place}", words, named))


def cause_section(view: AlertView) -> Section:
    """Whether the scores slid or the ranking got worse."""
    regime, diagnosis, before, config = view.regime, view.diagnosis, view.before, view.plant.snapshot.config
    if view.pools_stations:
        return Section("The cut-off", "Each station has its own scores and cut-off: see the page of each.")
    if regime is None:
        return Section("The cut-off", "With no scores, a slide cannot be told from a worse ranking.")
    if isinstance(regime.cutoffs, Obstacle):
        lead = "The scores cannot say whether a new cut-off would help."
        return Section("The cut-off", lead, [why_not(regime, regime.cutoffs)])
    if not (diagnosis and before):
        plain = cutoff_section(regime, config, False, 1)
        lead = "There is no better stretch to compare with, so start from the cut-off."
        return replace(plain, lead=lead, notes=[plain.lead, *plain.notes])
    words = CutoffWords(regime.cutoffs, config.scale_for(regime.station))
    title, retuned = f"The cut-off · {regime_name(regime, with_place=False)}", diagnosis.retuned
    notes = [
        f"Before, the {line_or_station(regime.station)} caught {percent(before.recall)} of defects "
        f"at a false-call rate of {percent(before.fpr)}.",
        f"At about that rate, the best cut-off now is {words.rule(retuned)}, which {words.effect(retuned)}."
        if retuned
        else "At about that rate, no cut-off now catches any.",
    ]
    if diagnosis.cause is not Cause.SLIDE:
        notes.append(words.advice("win the old recall back by the cut-off alone", diagnosis.restored))
    table = _table(title, "cut-offs", words, {diagnosis.restored: "old recall", retuned: "old false-call rate"})
    return Section(title, _VERDICTS[diagnosis.cause], [*notes, basis(regime)], table)


def _table(title: str, stem: str, words: CutoffWords, named: Mapping[Outcome | None, str]) -> Table[Outcome]:
    """The landmarks, and the cut-offs that the sentences speak of."""
    outcomes = falling(*words.cutoffs.landmarks(), *named)
    # By row: the outcome with its threshold on the plant's scale, as the CSV gives it.
    labels = {
        replace(one, threshold=words.scale.convert(one.threshold)): Cell(
            words.text(one), "in use" if one.in_use else named.get(one, "")
        )
        for one in outcomes
    }

    def barred(head: str, look: str, value: Callable[[Outcome], float]) -> list[Column[Outcome]]:
        most = max(map(value, outcomes)) or 1
        return [
            columns.count(head, value, "estimated" if words.cutoffs.pass_weight > 1 else ""),
            Column("", lambda row: Cell("", bar=Bar(0, 100 * value(row) / most)), kind=f"b {look}"),
        ]

    shown: list[Column[Outcome]] = [
        Column("Cut-off", lambda row: labels[row], f"reject at or {words.scale.rejects}", "t"),
        Column(columns.RECALL.head, columns.recall_cell, columns.RECALL.subhead, "r"),
        *barred("Escapes", "escapes", lambda row: row.escapes),
        *barred("False calls", "false_calls", lambda row: row.false_calls),
        Column(columns.FPR.head, columns.fpr_cell, columns.FPR.subhead, "r"),
    ]
    return Table(
        title, stem, shown, list(labels), OUTCOME_FIELDS, sortable=False, is_marked=lambda row: bool(labels[row].note)
    )
