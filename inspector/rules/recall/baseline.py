"""What the baseline expects of each shift, each product against its own earlier shifts."""

from dataclasses import dataclass

import numpy as np
from scipy.special import expit

from inspector.core.arrays import Flags, Floats, Ints
from inspector.rules.recall.defects import WHOLE_LINE, DefectRecord, Scope
from inspector.rules.recall.likelihood import Sample

# No record proves perfection: a baseline counts as 99.9% at best, so one escape after a spotless year is no alert.
BEST_LOG_ODDS = -7.0
WORST_LOG_ODDS = 7.0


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
class Expected:
    """A run of shifts beside the baseline. The counts leave out what is out of scope or has no baseline yet."""

    shifts: Sample
    cells: Sample
    # For each cell: its shift, counted from the start of the run, and its product.
    shift: Ints
    product: Ints
    # Log odds of an escape at a full audit: of the line as a whole for each shift, and of each cell.
    line_level: Floats
    cell_level: Floats


def expect(record: DefectRecord, baseline: Baseline, start: int, stop: int, scope: Scope = WHOLE_LINE) -> Expected:
    rows = record.rows(start, stop)
    settled = _levels(record, baseline, baseline.members & ~record.provisional, rows)
    levels = settled
    if (baseline.members & record.provisional)[:stop].any():
        # Provisional shifts never set a standard. They may show that a short settled record was lucky, though.
        with_provisional = _levels(record, baseline, baseline.members, rows)
        levels = np.where(with_provisional[0] > settled[0], with_provisional, settled)
    level, line_level, count_variance, wobble_share, _ = levels
    known = (settled[-1] > 0) & scope.holds(record)[rows]
    shift = record.cells.shift[rows] - start
    cells = Sample(
        caught=record.cells.caught[rows] * known,
        escaped=record.cells.escaped[rows] * known,
        log_odds=level + record.audit_offset[start + shift],
        count_variance=count_variance,
        wobble_share=wobble_share,
    )
    firsts = np.flatnonzero(np.diff(shift, prepend=-1))
    return Expected(_pool(cells, shift), cells, shift, record.cells.product[rows], line_level[firsts], level)


def baseline_recall(record: DefectRecord, baseline: Baseline, start: int, stop: int) -> Floats:
    """For each cell, the baseline as people read it: weighted counts with no prior. NaN where there is none."""
    rows = record.rows(start, stop)
    shift = record.cells.shift[: rows.stop]
    caught = record.cells.caught[: rows.stop] * record.reject_weight[shift]
    escaped = record.cells.escaped[: rows.stop] * record.pass_weight[shift]
    counts = np.array([caught, escaped]) * (baseline.members & ~record.provisional)[shift]
    caught, escaped = _sums_before(counts, _strata(record, baseline.by_name)[: rows.stop])[:, rows]
    return np.asarray(caught / np.where(caught + escaped > 0, caught + escaped, np.nan))


def _levels(record: DefectRecord, baseline: Baseline, members: Flags, rows: slice) -> Floats:
    """For each cell: its level, the line's, the two parts of its uncertainty, and the defects behind it."""
    shift = record.cells.shift[: rows.stop]
    caught, escaped = record.cells.caught[: rows.stop], record.cells.escaped[: rows.stop]
    # Catches are thinned to the audit's rate, so that shifts with different audits add up.
    thinning = np.exp(record.audit_offset[shift])
    size = caught * thinning + escaped
    counts = np.array([escaped, caught * thinning, caught, size**2]) * members[shift]

    upto = np.full_like(shift[rows], shift[-1]) if baseline.whole else shift[rows]
    line = np.cumsum(counts[:2], axis=1) - counts[:2]
    line_escaped, line_thinned = line[:, np.searchsorted(shift, upto)]
    line_odds = (line_escaped + 0.5) / (line_thinned + 2)

    sums = _sums_of_all if baseline.whole else _sums_before
    escaped, thinned, caught, squares = sums(counts, _strata(record, baseline.by_name)[: rows.stop])[:, rows]
    # A product starts at the line's level, with the weight of at most one escape or ten catches.
    prior = 1 / (line_odds + 0.1)
    escapes = escaped + prior * line_odds
    return np.array(
        [
            np.clip(np.log(escapes / (thinned + prior)), BEST_LOG_ODDS, WORST_LOG_ODDS),
            np.clip(np.log(line_odds), BEST_LOG_ODDS, WORST_LOG_ODDS),
            1 / np.maximum(escapes, (thinned + prior) * np.exp(BEST_LOG_ODDS)) + 1 / (caught + 1),
            np.minimum(squares / (escaped + thinned + 1e-9) ** 2, 1),
            np.round(escaped + caught),
        ]
    )


def _strata(record: DefectRecord, by_name: bool) -> Ints:
    if by_name:
        return record.cells.product * len(record.shift_names) + record.name[record.cells.shift]
    return record.cells.product


def _sums_before(counts: Floats, strata: Ints) -> Floats:
    """For each column, the sum of the earlier columns of its stratum."""
    order = np.argsort(strata, kind="stable")
    sums = np.zeros_like(counts)
    for own in np.split(order, np.flatnonzero(np.diff(strata[order])) + 1):
        sums[:, own[1:]] = np.cumsum(counts[:, own[:-1]], axis=1)
    return sums


def _sums_of_all(counts: Floats, strata: Ints) -> Floats:
    return np.array([np.bincount(strata, row)[strata] for row in counts])


def _pool(cells: Sample, shift: Ints) -> Sample:
    """A shift is one observation, since its products share its wobble and its clusters."""

    def total(values: Floats) -> Floats:
        return np.bincount(shift, values).astype(float)

    defects = cells.defects + 1e-12
    escape, catch = expit(cells.log_odds), expit(-cells.log_odds)
    share = defects * escape * catch
    share /= total(share)[shift]
    return Sample(
        caught=total(cells.caught),
        escaped=total(cells.escaped),
        log_odds=np.log(total(defects * escape) / total(defects * catch)),
        count_variance=total(share**2 * cells.count_variance),
        wobble_share=total(share * cells.wobble_share),
    )
