"""Figures as people read them. What is unknown reads as a dash, never as a number."""

from math import isnan

from inspector.core.codes import RecallStatus
from inspector.core.figures import Figures, Rate, RateName
from inspector.text import formats

# A recall whose interval is wider than this says little, and must not look like one that says much.
THIN = 0.3


def interval(figures: object, name: RateName) -> str:
    """The ends of a rate's interval, or nothing if it is unknown. `figures` is anything that `Rate.of` takes."""
    value, low, high = Rate.of(figures, name)
    if isnan(value):
        return ""
    if name == "recall" and getattr(figures, "status", None) is RecallStatus.UPPER_BOUND:
        return "upper bound"
    if name == "roc_auc":
        return f"{formats.decimal(low)}–{formats.decimal(high)}"
    return f"{formats.percent(low, sign='')}–{formats.percent(high)}"


def with_interval(figures: object, name: RateName) -> str:
    return f"{formats.percent(getattr(figures, name))} ({interval(figures, name)})"


def is_thin(recall: Rate) -> bool:
    return recall.high - recall.low > THIN


def recall_counts(figures: Figures) -> str:
    retests = formats.count(figures.retest_escapes, "catch", "catches")
    return _first_verdicts(figures) + (f"; {retests} then passed on a retest" if figures.retest_escapes else "")


def _first_verdicts(figures: Figures) -> str:
    # Beside a defect that left on a retest, "0 escapes" would be false.
    missed = f"{figures.fn:,} missed" if figures.retest_escapes else formats.count(figures.fn, "escape")
    if isnan(figures.recall):
        if figures.status is RecallStatus.NO_DEFECTS:
            return f"None among {formats.count(figures.tn + figures.fp, 'checked unit')}"
        if not figures.verified:
            return "No unit has a truth yet"
        if figures.retest_escapes:
            return f"{figures.tp:,} caught, at least {missed}" if figures.fn else f"{figures.tp:,} caught"
        return f"{figures.tp:,} caught, {missed if figures.fn else 'escapes not'} known"
    if figures.is_estimate:
        return f"{figures.tp:,} caught, {missed} {'among those checked' if figures.retest_escapes else 'found'}"
    return f"{figures.tp:,} of {formats.count(figures.tp + figures.fn, 'defect')} caught"


def recall_text(figures: Figures) -> str:
    if isnan(figures.recall):
        return f"{figures.status}, {formats.count(figures.units, unit_word(figures))}"
    return f"{with_interval(figures, 'recall')}, {recall_counts(figures)}"


def unit_word(figures: Figures) -> str:
    """What the figures count."""
    return "inspection" if figures.stations > 1 else "unit"


def line_or_station(station: str | None) -> str:
    return "station" if station else "line"


def station_label(station: str) -> str:
    """A station's name in a column of them."""
    return formats.name(station or "No station recorded")


def escape_notes(retests: int, shared: int, when: str = "") -> list[str]:
    """How retest escapes and shared ones are counted, as far as there are any. `when` follows each count."""
    notes = []
    if retests:
        notes.append(
            f"Rejected, then passed on a retest: {formats.count(retests, 'defect')}{when}. Such a defect has left the "
            "line, and is among the escapes. Recall, curves and cut-offs go by the first verdict, "
            "and take it as caught."
        )
    if shared:
        notes.append(
            f"Shared between stations: {formats.count(shared, 'escape')}{when}. A defect with no type, or one that no "
            "station looks for, counts once at each station that passed it, unless another caught it. So does any "
            "defect at a station that lists no types to look for."
        )
    return notes


def unscored(units: int, word: str) -> str:
    return f"No score on {formats.count(units, word)}: they count in every rate, but in no curve."
