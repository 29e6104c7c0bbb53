"""Finds the units that one cut-off governed. Advice on cut-offs holds only within such a regime."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from datetime import date
from enum import Enum, auto
from itertools import chain

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from inspector.analysis.slice_tallies import SliceTallies
from inspector.config import Config
from inspector.core.arrays import Floats
from inspector.core.codes import DEFECT
from inspector.metrics.cutoffs import Cutoffs, cutoffs_of, fewest_contradictions
from inspector.metrics.groups import Groups
from inspector.metrics.histogram import extremes
from inspector.metrics.ranking import Scores, rank
from inspector.metrics.weights import next_weights, unit_weights

Rows = NDArray[np.intp]
Extremes = tuple[Floats, Floats]

# Rounded scores and the odd manual override may contradict this share of the rarer verdict.
_TOLERANCE = 0.005
# Shifts that must each follow a cut-off, for a misfit over all of them to count as a cut-off that was moved.
_STEADY_SHARE = 0.9
_STEADY_REJECTS = 5


class Obstacle(Enum):
    """Why a regime has no cut-offs."""

    NO_SCORES = auto()
    VERDICTS_DISAGREE = auto()
    NO_TRUTH = auto()
    NO_DEFECTS = auto()
    NO_GOODS = auto()


@dataclass(frozen=True)
class Regime:
    line: str
    # Empty on a line that has none.
    station: str
    model: str
    # None where all of the model's products share the cut-off.
    product: str | None
    first: date
    last: date
    # Checked defects with a score, as seen.
    defects: int
    cutoffs: Cutoffs | Obstacle
    # The verdicts that the best cut-off contradicts, if they are too many to overlook.
    contradictions: int | None
    # In the shifts that the cut-offs rest on, whether or not they have a score and lie in the audit.
    known_escapes: int


@dataclass(frozen=True)
class _Fit:
    rows: Rows
    product: str | None
    # Cut-offs above the first, up to the second, reproduce the verdicts.
    highest_pass: float
    lowest_reject: float
    # None where they are few enough to overlook.
    contradictions: int | None = None


def score_extremes(selection: SliceTallies) -> Extremes:
    """The lowest and the highest score of each tally."""
    count = len(selection.tallies)
    return extremes(count, selection.scores(np.arange(count), np.ones(count)))


def regimes(selection: SliceTallies, config: Config, ends: Extremes, also: Sequence[float] = ()) -> list[Regime]:
    """The regimes of the models last in use at each line or station, newest first. Needs `model` and `product`.

    The cut-offs are the scores of defects, the one in use and those in `also`. Those in `also` are given on each
    station's own scale; in what comes back, higher means defect.
    """
    tallies = selection.tallies
    if tallies.empty:
        return []
    fits = _fits(selection, ends)
    stations = [tallies["station"].iloc[fit.rows[0]] for fit in fits]
    in_use = [
        stated if stated is not None and fit.highest_pass < stated <= fit.lowest_reject else fit.lowest_reject
        for fit, stated in zip(fits, map(config.cutoff_for, stations), strict=True)
    ]
    of_row = np.full(len(tallies), len(fits))
    for place, fit in enumerate(fits):
        of_row[fit.rows] = place
    groups = Groups(of_row, len(fits) + 1)
    weighed = unit_weights(tallies, groups)
    weights = weighed.unit * groups.spread(np.array([fit.contradictions is None for fit in fits] + [False]))
    is_defect = tallies["truth"].to_numpy() == DEFECT
    # Levels without weight make the ranking count the good units at these cut-offs too.
    marks = [
        (place, mark)
        for place, station in enumerate(stations)
        for mark in (in_use[place], *map(config.scale_for(station).convert, also))
        if np.isfinite(mark)
    ]
    owners, levels = np.array([place for place, _ in marks], np.intp), np.array([mark for _, mark in marks], float)
    marked = Scores(levels, np.ones(len(marks), np.int64), owners, np.zeros(len(marks)))
    defects = chain([marked], selection.scores(of_row, weights * is_defect))
    ranking = rank(groups.count, defects, selection.scores(of_row, weights * ~is_defect))

    scored, days = tallies["scored"].to_numpy(), tallies["day"].to_numpy().astype("datetime64[D]")
    usable = weighed.covered
    sides = next_weights(tallies, groups, usable, weighed.of_reject, weighed.of_pass)
    seen, covered = groups.sum(scored * is_defect * (weights > 0)), groups.any(usable)
    known = groups.sum(tallies["fn"] * usable)
    found = []
    for place, fit in enumerate(fits):
        totals = ranking.total_defects[place], ranking.total_goods[place]
        obstacle = _obstacle(fit, bool(scored[fit.rows].any()), bool(covered[place]), *totals)
        cutoffs = obstacle or cutoffs_of(ranking, place, in_use[place], sides[0][place], sides[1][place])
        line, model = (tallies[name].iloc[fit.rows[0]] for name in ("line", "model"))
        first, last = days[fit.rows].min().item(), days[fit.rows].max().item()
        names = line, stations[place], model, fit.product
        found.append(Regime(*names, first, last, int(seen[place]), cutoffs, fit.contradictions, int(known[place])))
    return sorted(found, key=lambda one: (one.line, one.station, -one.last.toordinal(), -one.first.toordinal()))


def _obstacle(fit: _Fit, scored: bool, covered: bool, defects: float, goods: float) -> Obstacle | None:
    found = {
        Obstacle.NO_SCORES: not scored,
        Obstacle.VERDICTS_DISAGREE: fit.contradictions is not None,
        Obstacle.NO_TRUTH: not covered,
        Obstacle.NO_DEFECTS: not defects,
        Obstacle.NO_GOODS: not goods,
    }
    return next((obstacle for obstacle, applies in found.items() if applies), None)


def _fits(selection: SliceTallies, ends: Extremes) -> list[_Fit]:
    """The tallies that one cut-off fits: a whole model, or else each product, or else the shifts since it moved."""
    tallies = selection.tallies
    rejected = tallies["rejected"].to_numpy() > 0
    passes, rejects = np.where(rejected, -np.inf, ends[1]), np.where(rejected, ends[0], np.inf)

    def fitted(parts: list[tuple[Rows, str | None]]) -> list[_Fit]:
        fits = [_Fit(rows, product, passes[rows].max(), rejects[rows].min()) for rows, product in parts]
        clean = [fit for fit in fits if fit.highest_pass < fit.lowest_reject]
        return clean + _counted(selection, [fit for fit in fits if fit.highest_pass >= fit.lowest_reject])

    products, starts = tallies["product"].cat, tallies["start"].to_numpy("datetime64[s]")
    codes, reject_units = products.codes.to_numpy(), tallies["rejected"].to_numpy()
    found = []
    for whole in fitted([(rows, None) for rows in _current_models(tallies)]):
        parts = [whole]
        if whole.contradictions is not None and len(own := np.unique(codes[whole.rows])) > 1:
            parts = fitted([(whole.rows[codes[whole.rows] == code], products.categories[code]) for code in own])
        parts = [_since_last_move(part, starts, passes, rejects, reject_units) for part in parts]
        found += parts if any(part.contradictions is None for part in parts) else [whole]
    return found


def _current_models(tallies: pd.DataFrame) -> Iterator[Rows]:
    newest = tallies.groupby(["line", "station", "product"], observed=True)["start"].transform("max")
    models, lines = Groups.by(tallies, ("line", "station", "model")), Groups.by(tallies, ("line",))
    # What a line with stations has stored without one may mix their scores.
    named = (tallies["station"] != "").to_numpy()
    one_scale = named | ~lines.spread(lines.any(named))
    for model in np.flatnonzero(models.any((tallies["start"] == newest) & one_scale)):
        yield np.flatnonzero(models.of_row == model)


def _counted(selection: SliceTallies, misfits: list[_Fit]) -> list[_Fit]:
    if not misfits:
        return []
    of_row, inside = np.zeros(len(selection.tallies), np.intp), np.zeros(len(selection.tallies))
    for place, fit in enumerate(misfits):
        of_row[fit.rows], inside[fit.rows] = place, 1
    rejected = selection.tallies["rejected"].to_numpy() > 0
    verdicts = rank(len(misfits), *(selection.scores(of_row, inside * side) for side in (rejected, ~rejected)))
    counted = []
    for place, fit in enumerate(misfits):
        cutoff, wrong = fewest_contradictions(verdicts, place)
        few = wrong <= _TOLERANCE * min(verdicts.total_defects[place], verdicts.total_goods[place])
        counted.append(_Fit(fit.rows, fit.product, cutoff, cutoff, None if few else wrong))
    return counted


def _since_last_move(fit: _Fit, starts: NDArray[np.datetime64], passes: Floats, rejects: Floats, units: Floats) -> _Fit:
    if fit.contradictions is None:
        return fit
    shifts, shift_of = np.unique(starts[fit.rows], return_inverse=True)
    highest, lowest = np.full(len(shifts), -np.inf), np.full(len(shifts), np.inf)
    np.maximum.at(highest, shift_of, passes[fit.rows])
    np.minimum.at(lowest, shift_of, rejects[fit.rows])
    telling = np.bincount(shift_of, units[fit.rows]) >= _STEADY_REJECTS
    steady = highest < lowest
    highest, lowest = np.maximum.accumulate(highest[::-1])[::-1], np.minimum.accumulate(lowest[::-1])[::-1]
    if not (steady[-1] and telling.any() and steady[telling].mean() >= _STEADY_SHARE):
        return fit
    first = int((highest < lowest).argmax())
    # A shift that contradicts itself is where the cut-off moved only if the shifts before it disagree with those after.
    earlier = fit.rows[shift_of < first][steady[shift_of[shift_of < first]]]
    if passes[earlier].max(initial=highest[first]) < rejects[earlier].min(initial=lowest[first]):
        return fit
    since = fit.rows[shift_of >= first]
    return replace(fit, rows=since, highest_pass=highest[first], lowest_reject=lowest[first], contradictions=None)
