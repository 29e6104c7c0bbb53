"""Where in the scores the audited escapes lay, and how hard the audit looked there (step 1)."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from inspector.analysis.band_counts import BAND_ESCAPES, BAND_SHARES
from inspector.analysis.score_bands import BAND_ENDS, BANDS, NEAR
from inspector.core.arrays import Flags, Floats, Ints
from inspector.rules.record import Record, sum_by

# Stands for no audit, and keeps logarithms finite.
_UNAUDITED = 1e-12


@dataclass(frozen=True)
class Bands:
    """For each band of scores (rows) and each row of `Defects` (columns). An even audit needs only one band."""

    escaped: Floats
    # The share of the band's passes that was audited, over the share of rejects that was verified.
    thinning: Floats
    # The share of the escapes that each band is taken to hold, until the record shows otherwise.
    profile: Floats
    # For each row: a number that changes with its model, and whenever the edges are set anew.
    scale: Ints
    are_far: bool = False

    @cached_property
    def mean_thinning(self) -> Floats:
        return self.profile @ self.thinning

    @cached_property
    def audited(self) -> Flags:
        return self.mean_thinning > 2 * _UNAUDITED

    @property
    def near(self) -> "Bands":
        return Bands(self.escaped[:NEAR], self.thinning[:NEAR], np.full(NEAR, 1 / NEAR), self.scale)

    @property
    def far(self) -> "Bands":
        """Defects that score as good units do are spread over these bands as passes are."""
        sizes = np.diff(BAND_ENDS)[NEAR - 1 :]
        return Bands(self.escaped[NEAR:], self.thinning[NEAR:], sizes / sizes.sum(), self.scale, are_far=True)


def bands_of(record: Record, usable: Flags, row: Ints) -> Bands:
    """The bands of the record's `usable` rows, joined into the rows numbered `row`."""
    caught, escaped, reject_weight, pass_weight = (
        record.column(name)[usable] for name in ("tp", "audit_escapes", "reject_weight", "pass_weight")
    )
    escapes, shares, scale = escaped[None], 1 / pass_weight[None], np.zeros(row.max(initial=-1) + 1, np.int64)
    if (uneven := record.flags("uneven")).any():
        escapes, by_band = (record.rows[names].to_numpy(float)[usable].T for names in (BAND_ESCAPES, BAND_SHARES))
        shares = np.where(uneven[usable], by_band, shares)
        # Where models share a shift, the one with most catches has the last word.
        order = np.argsort(caught, kind="stable")
        scale[row[order]] = record.column("scale")[usable][order]
    # Models that share a shift count by their catches.
    part = (caught + 1e-3) / sum_by(row, caught + 1e-3)[row]
    thinning = np.array([sum_by(row, share * reject_weight * part) for share in shares])
    profile = np.full(BANDS, 1 / BANDS) if uneven.any() else np.ones(1)
    return Bands(np.array([sum_by(row, band) for band in escapes]), np.maximum(thinning, _UNAUDITED), profile, scale)
