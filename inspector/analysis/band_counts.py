"""The passes, audits and escapes in each band of scores, shift by shift, on lines that ever had an uneven audit."""

import json
from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import partial

import numpy as np
import pandas as pd

from inspector.analysis.audit_design import seconds_of
from inspector.analysis.score_bands import BANDS, Ruler, passes_by_band
from inspector.analysis.weighing import Block, Weighing
from inspector.core.arrays import Floats, Ints
from inspector.core.finding import Watched
from inspector.metrics.groups import Groups, ratio
from inspector.metrics.weights import escapes_as_audited, of_watched

SERIES = ("line", "station", "model", "product")
# For each band of scores, from the cut-off down: its audited escapes, and the share of its passes that was audited.
BAND_ESCAPES, BAND_SHARES = ([f"{name}_in_band_{band}" for band in range(BANDS)] for name in ("escapes", "share"))
_NO_PASSES = [0.0] * (3 * BANDS + 2)


@dataclass(frozen=True)
class _BlockCounts:
    # For each shift, model and product: its names as in SERIES, the start of the shift in seconds, and its counts.
    names: list[tuple[str, str, str, str]]
    seconds: list[int]
    # The passes, audits and escapes in each band; the escapes that those stand for; and `Ruler.scale`.
    counts: list[list[float]]
    # As they stood at its end, by their names in JSON.
    rulers: dict[str, Ruler]


def with_band_counts(shifts: pd.DataFrame, weighing: Weighing) -> pd.DataFrame:
    """Rows of `count_shifts`, with `weighted_escapes` and the columns of `band_columns` if any audit was uneven."""
    if not (banded := sorted({design.watched for design in weighing.designs if design.strata})):
        return shifts
    parts: list[_BlockCounts] = []
    for block in weighing.blocks:
        rulers = parts[-1].rulers if parts else {}
        basis = [block.basis, banded, {name: vars(one) for name, one in rulers.items()}]
        work = partial(_count_block, weighing, block, banded, rulers)
        parts.append(weighing.memo.recall(f"band_counts {block.number}", basis, _BlockCounts, work))

    known = {
        (names, second): counts
        for part in parts
        for names, second, counts in zip(part.names, part.seconds, part.counts, strict=True)
    }
    keys = zip(zip(*(shifts[name].tolist() for name in SERIES), strict=True), seconds_of(shifts).tolist(), strict=True)
    counts = np.array([known.get(key, _NO_PASSES) for key in keys], float)
    made, audited, escapes = np.split(counts[:, :-2], 3, axis=1)
    series = Groups.by(shifts, SERIES).of_row
    scale = pd.Series(counts[:, -1]).groupby(series).cummax().to_numpy(np.int64)
    columns = {"weighted_escapes": counts[:, -2], **band_columns(made, audited, escapes, series, scale)}
    return pd.concat([shifts, pd.DataFrame(columns, shifts.index)], axis=1)


def _count_block(weighing: Weighing, block: Block, banded: Sequence[Watched], before: dict[str, Ruler]) -> _BlockCounts:
    passes = weighing.tallies(block.days[0], block.days[-1], SERIES[2:])
    passes = passes.where(of_watched(passes.tallies, banded) & (passes.tallies["rejected"] == 0))
    tallies, rulers = passes.tallies, {name: replace(ruler) for name, ruler in before.items()}
    if tallies.empty:
        return _BlockCounts([], [], [], rulers)
    rows = Groups.by(tallies, ("start", *SERIES))
    keys = rows.shared(tallies[["start", *SERIES]])
    names = [tuple(own) for own in keys[list(SERIES)].to_numpy().tolist()]
    in_band, scale = passes_by_band(passes, rows.of_row, [rulers.setdefault(json.dumps(n), Ruler()) for n in names])

    escapes = escapes_as_audited(tallies)
    of_each = (
        ~tallies["prompted"].to_numpy(),
        tallies["audited"].to_numpy() > 0,
        escapes / tallies["units"].to_numpy(),
    )
    counts = [rows.sum(band * share) for share in of_each for band in in_band.T]
    counts += [rows.sum(np.nan_to_num(escapes * tallies["pass_weight"])), scale.astype(float)]
    return _BlockCounts(names, seconds_of(keys).tolist(), np.transpose(counts).tolist(), rulers)


def band_columns(made: Floats, audited: Floats, escapes: Floats, series: Ints, scale: Ints) -> dict[str, Floats]:
    """BAND_ESCAPES, BAND_SHARES and `scale`, given counts by row and band, and each row's `series` and `Ruler.scale`.

    An empty band keeps its last share, or one that only escapes reach would count just when it holds one.
    """
    shares = pd.DataFrame(ratio(audited, made)).groupby(series).ffill().to_numpy()
    shares = np.where(np.isnan(shares), np.nan_to_num(ratio(audited.sum(axis=1), made.sum(axis=1)))[:, None], shares)
    columns = [*escapes.T, *shares.T, scale * (series.max() + 1.0) + series]
    return dict(zip([*BAND_ESCAPES, *BAND_SHARES, "scale"], columns, strict=True))
