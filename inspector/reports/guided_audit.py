"""A guided audit in sentences and tables, for `inspector audit` and the pages alike."""

import shlex
from collections.abc import Iterator, Sequence
from math import ceil, inf, nan

import pandas as pd

from inspector.config import Config
from inspector.reports import columns
from inspector.reports.audit_parts import score_range
from inspector.reports.tables import Column, Section, Table
from inspector.text import formats
from inspector.text.formats import count, percent
from inspector.views.audit_forecast import HORIZON
from inspector.views.audit_picks import Picks
from inspector.views.guided_audit import Band, GuidedAudit

_DELAYS = ("slide_shifts", "hidden_shifts", "even_slide_shifts", "even_hidden_shifts")
_FIELDS = ("line", "station", *Band._fields, "passes", *_DELAYS)
COSTS = (
    "Guiding halves the audit of passes that score as good units do, needs about 30 shifts of its own baseline, and "
    "does not help to prove a target met."
)


def title(plan: GuidedAudit) -> str:
    return formats.place_name(*plan.watched) or formats.line_name(None)


def headline(plan: GuidedAudit) -> str:
    audit = _what_to_audit(plan)
    if not (within := plan.question.within):
        return f"{formats.capital(audit)}."
    goal = f"a slide of {100 * plan.question.fall:g} points within {formats.duration(within)}"
    if not plan.outlook:
        return f"No audit can be sized to show {goal}. For a start, {audit}."
    return f"To show {goal}, {audit}." if plan.is_in_time else f"No audit would show {goal}. At best, {audit}."


def forecast(plan: GuidedAudit) -> list[str]:
    """How soon a fall would show, and then what that assumes."""
    outlook, guided, even = plan.outlook, plan.guided, plan.even
    if not (outlook and guided and even):
        return ["There is no forecast, since its last days show no catch, or a recall too low to fall that far."]
    fall = f"A fall of recall from {percent(outlook.recall)} to {percent(outlook.recall - outlook.fall)}"
    soon = f"{fall} would take {shifts_in_words(guided.slide)} to show"
    if plan.is_guided:
        soon += f" if scores slide, and {shifts_in_words(guided.hidden)} if a new kind of defect scores as good units"
        soon += f" do. An even audit of this size would take {shifts_in_words(even.slide)} for either"
    basis = [
        f"{_two_digits(outlook.defects_a_shift):,g} defects a shift",
        f"{outlook.baseline_shifts:,} shifts of the same audit before the fall",
        *[f"a recall of {percent(outlook.recall)}, which is not yet measured closely"] * outlook.recall_is_assumed,
    ]
    return [f"{soon}.", f"Half of such falls show sooner, and half later. This assumes {formats.listed(basis)}."]


def shifts_in_words(shifts: float) -> str:
    return f"over {HORIZON:,} shifts" if shifts == inf else f"about {count(round(_two_digits(shifts)), 'shift')}"


def cautions(plan: GuidedAudit, config: Config) -> Iterator[str]:
    for bands in plan.bands if plan.share < 1 else ():
        whose = f" of model {formats.name(bands.model)}" if len(plan.bands) > 1 else ""
        whose += "" if bands.product is None else f" on {formats.name(bands.product)}"
        if not config.source.columns.score:
            yield "With no scores the audit is even. To guide it, name their column in `source.columns.score`."
            break
        if not len(bands.edges):
            why = "have scores too much alike to rank" if bands.scored else "have no scores"
            yield f"The passes{whose} {why}, so their audit is even."
        elif config.source.score_is:
            ends = formats.listed([f"{100 * (1 - edge):.10g}%" for edge in bands.edges])
            yield f"A score here is one minus the confidence. The bands{whose} end at a confidence of {ends}."
        if len(bands.edges) and not bands.steady:
            yield f"The scores{whose} are new or have moved, so the edges may change in the next days."
    yield from _on_results(config, [plan.watched.line])


def _on_results(config: Config, lines: Sequence[str]) -> Iterator[str]:
    """What it takes for the results to count."""
    truths = [config.truth_for(line) for line in lines]
    if any(truth.unverified_passes in ("good", "unknown") for truth in truths):
        yield "Set `truth.unverified_passes: sampled`, or the results will not count as an audit."
    if marks := sorted({f"'{name}'" for truth in truths for name in truth.audit or () if name}):
        yield f"Record the results under the truth source {' or '.join(marks)}."


def table_for_people(plan: GuidedAudit) -> pd.DataFrame:
    return pd.DataFrame({column.head.lower(): map(column.cell, plan.rows) for column in _columns(plan)})


def table_for_programs(plans: Sequence[GuidedAudit]) -> pd.DataFrame:
    rows = []
    for plan in plans:
        both = (
            shifts for one in (plan.guided, plan.even) for shifts in ((one.slide, one.hidden) if one else (inf, inf))
        )
        delays = [nan if shifts == inf else float(round(_two_digits(shifts))) for shifts in both]
        passes = min(plan.passes, ceil(plan.passes_a_shift))
        rows += [(*plan.watched, *band, passes, *delays) for band in plan.rows]
    return pd.DataFrame(rows, columns=list(_FIELDS))


def notes_for_programs(plans: Sequence[GuidedAudit], config: Config) -> list[str]:
    return [" ".join([f"{title(one)}:", headline(one), *forecast(one), *cautions(one, config)]) for one in plans]


def notes_on_picks(picks: Picks, config: Config) -> list[str]:
    first, last = map(formats.moment, picks.span)
    notes = [f"Pull {len(picks.units):,} of the {count(picks.passes, 'pass', 'passes')} from {first} to {last}."]
    if picks.without_serial:
        notes.append(f"Left out for want of a serial: {picks.without_serial:,}. Pull those by the bands of the plan.")
    if picks.purged:
        notes.append(f"The source no longer holds another {picks.purged:,}, so none of those is listed.")
    notes.append("Record every result, the good ones too.")
    return [*notes, *_on_results(config, picks.units["line"].unique().tolist())]


def guided_section(plan: GuidedAudit, config: Config, keeps_advice: bool) -> Section:
    """`keeps_advice` says that the plan holds the random audit that the page has just asked for."""
    lead = f"To see a fall soonest, {_what_to_audit(plan)}, by these bands."
    notes = [*["The lowest band keeps the random audit that is asked for above."] * keeps_advice]
    notes += [" ".join(forecast(plan)), *cautions(plan, config)]
    if config.source.columns.unit:
        names = {"--line": plan.watched.line, "--station": plan.watched.station}
        place = [word for option, name in names.items() if name for word in (option, name)]
        notes.append(f"For the serials, run: inspector audit --passes {plan.passes} --pick {shlex.join(place)}".strip())
    table = Table("Score bands", "audit", _columns(plan), plan.rows, Band._fields, sortable=False)
    return Section("Which passes to audit", lead, [note.replace("`", "") for note in notes], table)


def _what_to_audit(plan: GuidedAudit) -> str:
    if plan.share == 1:
        return f"check every pass, about {plan.passes_a_shift:,.0f} a shift"
    return f"audit about {plan.passes:,} of the {plan.passes_a_shift:,.0f} passes in a shift ({percent(plan.share)})"


def _columns(plan: GuidedAudit) -> list[Column[Band]]:
    shown: list[Column[Band]] = []
    if len({one.model for one in plan.bands}) > 1:
        shown.append(columns.text("Model", lambda band: band.model))
    if any(one.product is not None for one in plan.bands):
        shown.append(
            Column(
                "Product", lambda band: "any other" if band.product is None else formats.name(band.product), kind="t"
            )
        )
    return [
        *shown,
        Column("Passes that score", lambda band: score_range(band.score_from, band.score_to), kind="t"),
        Column("Share of passes", lambda band: percent(band.band_size)),
        Column("Pull", lambda band: percent(band.share)),
    ]


def _two_digits(figure: float) -> float:
    """A forecast is no more exact than that."""
    return float(f"{figure:.2g}")
