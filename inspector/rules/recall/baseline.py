"""What the baseline expects of each shift, each product against its own earlier shifts (step 2)."""

from dataclasses import dataclass
from functools import partial

import numpy as np
from scipy.special import expit

from inspector.core.arrays import Flags, Floats, Ints
from inspector.rules.recall.defects import WHOLE_LINE, Defects, Scope, recall_of
from inspector.rules.recall.likelihood import Sample
from inspector.rules.record import sum_by

# A judgement: a baseline counts as 99.9% at best, so that one escape after a spotless year is no alert.
BEST_LOG_ODDS, WORST_LOG_ODDS = -7.0, 7.0
# A judgement: on a new scale, each band starts as it was with the weight of this many catches under a full audit.
_SCALE_PRIOR = 5.0


@dataclass(frozen=True)
class Baseline:
    """The shifts that a level is learnt from."""

    members: Flags
    # Whether each shift name has a level of its own, as on a line whose nights were always weaker.
    by_name: bool = False
    # To be judged, a shift is compared only with the members before it. To date a drop, it is compared with all.
    whole: bool = False

    def between(self, start: int, stop: int | None = None) -> "Baseline":
        members = np.zeros_like(self.members)
        members[start:stop] = self.members[start:stop]
        return Baseline(members, self.by_name)


@dataclass(frozen=True)
class Expectation:
    """A run of shifts beside the baseline. The counts leave out what is out of scope or has no baseline yet."""

    shifts: Sample
    by_product: Sample
    # For each row: its shift, counted from the start of the run, and its product.
    shift: Ints
    product: Ints
    # Log odds of an escape at a full audit: of the line as a whole for each shift, and of each row.
    line_level: Floats
    product_level: Floats


def expect(defects: Defects, baseline: Baseline, start: int, stop: int, scope: Scope = WHOLE_LINE) -> Expectation:
    rows = defects.rows(start, stop)
    settled = _levels(defects, baseline, baseline.members & ~defects.provisional, rows)
    levels = settled
    if (baseline.members & defects.provisional)[:stop].any():
        # Provisional shifts may only lower the baseline recall, by showing that a short settled record was lucky.
        with_provisional = _levels(defects, baseline, baseline.members, rows)
        levels = np.where(with_provisional[0] > settled[0], with_provisional, settled)
    level, line_level, count_variance, shift_sd_share, _ = levels
    known = (settled[-1] > 0) & scope.holds(defects)[rows] & defects.bands.audited[rows]
    shift = defects.shift[rows] - start
    by_product = Sample(
        caught=defects.caught[rows] * known,
        escaped=defects.escaped[rows] * known,
        log_odds=level + defects.audit_offset[rows],
        count_variance=count_variance,
        shift_sd_share=shift_sd_share,
    )
    exposure = (by_product.defects + 1e-6) * defects.bands.mean_thinning[rows]
    line_level = sum_by(shift, exposure * line_level) / sum_by(shift, exposure)
    return Expectation(_pool(by_product, shift), by_product, shift, defects.product[rows], line_level, level)


def baseline_recall(defects: Defects, baseline: Baseline, start: int, stop: int) -> Floats:
    """For each row, the baseline as people read it: weighted recall with no prior. NaN where there is none."""
    rows = defects.rows(start, stop)
    counts = defects.weighted[:, : rows.stop] * (baseline.members & ~defects.provisional)[defects.shift[: rows.stop]]
    return recall_of(*_sums_before(counts, _strata(defects, baseline.by_name)[: rows.stop])[:, rows])


def baseline_for(defects: Defects, baseline: Baseline, scope: Scope, start: int, stop: int) -> float | None:
    """The recall that the baseline would have given on this run's mix of products."""
    rows, recall = defects.rows(start, stop), baseline_recall(defects, baseline, start, stop)
    own = scope.holds(defects)[rows] & np.isfinite(recall)
    return float(np.average(recall[own], weights=defects.weighted[:, rows].sum(axis=0)[own])) if own.any() else None


def _levels(defects: Defects, baseline: Baseline, members: Flags, rows: slice) -> Floats:
    """For each row: its level, the line's, the two parts of its variance, and the defects behind it."""
    shift, bands = defects.shift[: rows.stop], defects.bands
    caught = (defects.caught * bands.audited)[: rows.stop]
    size = caught * bands.mean_thinning[: rows.stop] + defects.escaped[: rows.stop]
    # Catches are thinned to each band's audited share, so that shifts with different audits add up.
    by_band = [*bands.escaped[:, : rows.stop], *(caught * bands.thinning[:, : rows.stop])]
    counts = np.array([*by_band, caught + defects.escaped[: rows.stop], caught, size, size**2]) * members[shift]
    # Each band has odds of its own, which count in a level as much as this row's audit looked there.
    looked = bands.thinning[:, rows] / bands.mean_thinning[rows]

    upto = np.full_like(shift[rows], shift[-1]) if baseline.whole else shift[rows]
    line = np.cumsum(counts[:-4], axis=1) - counts[:-4]
    line_escaped, line_thinned = np.split(line[:, np.searchsorted(shift, upto)], 2)
    # The priors are judgements. The line starts at half an escape to two catches.
    band_odds = (line_escaped + 0.5 * bands.profile[:, None]) / (line_thinned + 2)
    line_odds = (looked * band_odds).sum(axis=0)

    summed = _sums_of_all if baseline.whole else _sums_before
    sums = summed(counts, _strata(defects, baseline.by_name)[: rows.stop])[:, rows]
    (escaped, thinned), (confirmed, caught, size, squares) = np.split(sums[:-4], 2), sums[-4:]
    # A product starts at the line's level, with the weight of at most one escape or ten catches.
    prior = 1 / (line_odds + 0.1)
    own_odds = (escaped + prior * band_odds) / (thinned + prior)
    if bands.scale.any():
        own_odds = _on_own_scale(own_odds, looked, summed(counts[:-4], bands.scale[: rows.stop])[:, rows])
    parts = looked * own_odds
    odds = parts.sum(axis=0)
    levels = np.clip(np.log([odds, line_odds]), BEST_LOG_ODDS, WORST_LOG_ODDS)
    # Derived: log odds have variance 1/escapes + 1/catches, and a weighted mean keeps Σw² / (Σw)² of a variance.
    of_escapes = (parts * looked / (thinned + prior)).sum(axis=0) / odds / np.maximum(odds, np.exp(BEST_LOG_ODDS))
    shift_sd_share = np.minimum(squares / (size + 1e-9) ** 2, 1)
    return np.array([*levels, of_escapes + 1 / (caught + 1), shift_sd_share, np.round(confirmed)])


def _on_own_scale(odds: Floats, looked: Floats, on_scale: Floats) -> Floats:
    """The same odds of an escape in all, spread over the bands as on each row's own scale, if more would then be found.

    A new model, or a far drift of good units, may bring the same escapes nearer to where the audit looks.
    """
    escaped, thinned = np.split(on_scale, 2)
    spread = (escaped + _SCALE_PRIOR * odds) / (thinned + _SCALE_PRIOR)
    spread *= odds.sum(axis=0) / spread.sum(axis=0)
    return np.where((looked * spread).sum(axis=0) > (looked * odds).sum(axis=0), spread, odds)


def _strata(defects: Defects, by_name: bool) -> Ints:
    if by_name:
        return defects.product * len(defects.record.shift_names.names) + defects.name[defects.shift]
    return defects.product


def _sums_before(counts: Floats, strata: Ints) -> Floats:
    """For each column, the sum of the earlier columns of its stratum."""
    order = np.argsort(strata, kind="stable")
    sums = np.zeros_like(counts)
    for own in np.split(order, np.flatnonzero(np.diff(strata[order])) + 1):
        sums[:, own[1:]] = np.cumsum(counts[:, own[:-1]], axis=1)
    return sums


def _sums_of_all(counts: Floats, strata: Ints) -> Floats:
    return np.array([np.bincount(strata, row)[strata] for row in counts])


def _pool(by_product: Sample, shift: Ints) -> Sample:
    """One observation for each shift, since its products vary together."""
    total = partial(sum_by, shift)
    defects = by_product.defects + 1e-12
    escape, catch = expit(by_product.log_odds), expit(-by_product.log_odds)
    share = defects * escape * catch
    share /= total(share)[shift]
    return Sample(
        caught=total(by_product.caught),
        escaped=total(by_product.escaped),
        log_odds=np.log(total(defects * escape) / total(defects * catch)),
        count_variance=total(share**2 * by_product.count_variance),
        shift_sd_share=total(share * by_product.shift_sd_share),
    )
