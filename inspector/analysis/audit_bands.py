"""The score bands of a guided audit that are in force in a shift.

They follow from the scores of the passes before that shift, never from a truth, and nothing is stored. So a shift gets
the same bands on any later day. The oldest bands that still fit are kept, so that a diverter is seldom set anew.
"""

from bisect import bisect_left
from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from datetime import date, datetime, timedelta
from functools import cache
from itertools import groupby
from math import inf

import numpy as np

from inspector.analysis.shift_scores import Output
from inspector.core.arrays import Floats
from inspector.core.scale import ScoreScale
from inspector.metrics.guided_audit import band_edges, band_of, band_shares, still_fit

# All are judgements. A sample is a day's shifts or more, until the top band holds about 50 passes, within a week.
_LEAST_SHIFTS, _ENOUGH_PASSES, _WEEK = 3, 10_000, timedelta(days=7)
# Where the first bands no longer fit, those of the start of the quarter or week are tried. In days, from a Monday.
_PERIODS = (91, 7)
# A shift with under this share of the mean passes holds only stray units.
_STRAY = 0.1


@dataclass(frozen=True)
class PlanBands:
    """From the cut-off down."""

    model: str
    # None for all of the model's products that have no bands of their own.
    product: str | None
    scale: ScoreScale
    # One fewer than the bands, on our scale.
    edges: Floats
    # The passes in each band, in the sample that they were set from.
    counts: Floats
    scored: bool
    # Whether that sample is complete, so that the next shift is likely to have the same bands.
    steady: bool = False

    @property
    def sizes(self) -> Floats:
        return np.asarray(self.counts / self.counts.sum())

    def shares(self, audit: float) -> Floats:
        """The share of each band to pull, for an audit of this share of all passes. To two digits, for typing in."""
        return np.array([float(f"{share:.2g}") for share in band_shares(self.sizes, audit)])

    def band_of(self, scores: Floats) -> np.ndarray:
        """On the plant's own scale, whichever way that runs, a band holds its lower edge and not its upper."""
        return band_of(scores, self.edges if self.scale is ScoreScale.DEFECT else np.nextafter(self.edges, inf))

    def count(self, sample: Sequence[Output]) -> Floats:
        """The sample's passes in each band. Those with no score lie in the last."""
        near = np.bincount(self.band_of(_scores(sample)), minlength=len(self.edges) + 1)[:-1]
        return np.append(near, sum(one.passes for one in sample) - near.sum()).astype(float)

    def fit(self, sample: Sequence[Output]) -> bool:
        return still_fit(self.counts, self.count(sample)) if len(self.edges) else not len(band_edges(_scores(sample)))


def bands_in_force(outputs: Sequence[Output], wanted: Iterable[Output], scale: ScoreScale) -> list[PlanBands]:
    """The bands for each of `wanted`, given all the `outputs` of their line or station in order of time."""
    models, products = defaultdict(list), defaultdict(list)
    for one in outputs:
        models[one.model].append(one)
        products[one.model, one.product].append(one)

    @cache
    def learnt(sample: tuple[Output, ...], product: str | None) -> PlanBands:
        scores = _scores(sample)
        bands = PlanBands(sample[0].model, product, scale, band_edges(scores), np.empty(0), len(scores) > 0)
        return replace(bands, counts=bands.count(sample))

    def in_force(at: Output) -> PlanBands:
        own = _before(products[at.model, at.product], at.start)
        latest = _sample(reversed(own))
        name = at.product if any(model == at.model and other != at.product for model, other in products) else None
        shared = _sample(_before(models[at.model], at.start))
        for sample, product in [(shared, None), *((sample, name) for sample in _older_samples(own, at.day))]:
            if (bands := learnt(sample, product)).fit(latest):
                return replace(bands, steady=_is_enough(sample) or at.day - min(one.day for one in sample) >= _WEEK)
        return learnt(latest, name)

    return list(map(in_force, wanted))


def passes_a_shift(outputs: Sequence[Output], start: datetime) -> float:
    """The mean passes in a shift of the line or station, in its last week before the shift that began at `start`."""
    sizes = np.array([sum(one.passes for one in shift) for shift in _shifts(_last_week(_before(outputs, start)))])
    return float(sizes[sizes >= _STRAY * sizes.mean()].mean())


def in_use(outputs: Sequence[Output]) -> list[Output]:
    """The models and products of the last week, as if in the last shift, but for models that another has replaced."""
    lately = _last_week(outputs)
    first = {(one.product, one.model): one.start for one in reversed(lately)}
    last = {(one.product, one.model): one.start for one in lately}

    def is_replaced(product: str, model: str) -> bool:
        ended = last[product, model]
        return any(p == product and first[p, m] >= ended and last[p, m] > ended for p, m in last)

    return [outputs[-1]._replace(product=p, model=m) for p, m in sorted(last) if not is_replaced(p, m)]


def _older_samples(outputs: Sequence[Output], day: date) -> Iterator[tuple[Output, ...]]:
    """The first shifts, and then the last before each period began."""
    yield _sample(outputs)
    for days in _PERIODS:
        began = day - timedelta(days=(day.toordinal() - 1) % days)
        if before := bisect_left(outputs, began, key=lambda one: one.day):
            yield _sample(reversed(outputs[:before]))


def _sample(outputs: Iterable[Output]) -> tuple[Output, ...]:
    """As many whole shifts as it takes to place the edges, in the order given."""
    sample: list[Output] = []
    for shift in _shifts(outputs):
        if sample and (_is_enough(sample) or abs(shift[0].start - sample[0].start) >= _WEEK):
            break
        sample += shift
    return tuple(sample)


def _is_enough(sample: Sequence[Output]) -> bool:
    return len({one.start for one in sample}) >= _LEAST_SHIFTS and sum(one.passes for one in sample) >= _ENOUGH_PASSES


def _before(outputs: Sequence[Output], start: datetime) -> Sequence[Output]:
    """Those of earlier shifts. The very first shift has only itself to go by."""
    return outputs[: bisect_left(outputs, start, key=lambda one: one.start)] or next(_shifts(outputs))


def _last_week(outputs: Sequence[Output]) -> Sequence[Output]:
    return outputs[bisect_left(outputs, True, key=lambda one: outputs[-1].start - one.start < _WEEK) :]


def _shifts(outputs: Iterable[Output]) -> Iterator[list[Output]]:
    return (list(shift) for _, shift in groupby(outputs, lambda one: one.start))


def _scores(sample: Sequence[Output]) -> Floats:
    return np.concatenate([one.scores() for one in sample])
