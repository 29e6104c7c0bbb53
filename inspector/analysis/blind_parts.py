"""The passes that had no chance of an audit, which make recall an upper bound."""

from collections.abc import Iterator, Mapping
from math import nan
from typing import NamedTuple

import numpy as np
import pandas as pd

from inspector.analysis.audit_design import HEAVY_LOT, AuditDesign, seconds_of
from inspector.analysis.slice_tallies import column_of
from inspector.analysis.snapshot import Snapshot
from inspector.core.finding import Watched
from inspector.core.scale import ScoreScale
from inspector.metrics.strata import LOWEST_SCORE, NO_SCORE, Stratum
from inspector.metrics.weights import of_watched


class BlindPart(NamedTuple):
    watched: Watched
    # On the plant's scale, to four digits. NaN is an open end.
    score_from: float
    score_to: float
    unscored: bool
    # By key, such as "model": the one value that it holds, or the values that it does not.
    only: Mapping[str, str]
    without: Mapping[str, tuple[str, ...]]
    # Whether it lies outside the lots that were checked harder.
    other_lots: bool
    # Of the passes of the shifts that have it. None where the audit takes lots, since only those were counted.
    share: float | None


def blind_parts(snapshot: Snapshot, tallies: pd.DataFrame) -> list[BlindPart]:
    """Those of some weighed tallies, the largest first. A station's are those of its newest shifts that have any."""
    blind = tallies[tallies["unaudited_part"] & ~tallies["part_awaited"]]
    newest = {parts[0].watched: parts for parts in _by_design(snapshot, blind) if parts}
    return sorted((part for parts in newest.values() for part in parts), key=lambda part: -(part.share or 0))


def _by_design(snapshot: Snapshot, blind: pd.DataFrame) -> Iterator[list[BlindPart]]:
    for design in snapshot.weighing.designs if len(blind) else ():
        seconds, made = np.array(design.seconds), np.array(design.made, float)
        if (wanted := np.isin(seconds, seconds_of(blind[of_watched(blind, [design.watched])]))).any():
            no_chance = design.cells(snapshot.weighing.newest).no_chance & wanted[:, None]
            shares = (made * no_chance).sum(axis=0) / made[no_chance.any(axis=1)].sum()
            found = zip(design.strata, shares.tolist(), strict=True)
            yield [_part(snapshot, design, stratum, share) for stratum, share in found if share]


def _part(snapshot: Snapshot, design: AuditDesign, stratum: Stratum, share: float) -> BlindPart:
    watched = design.watched
    scale, names = snapshot.config.scale_for(watched.station), {column_of(key): key for key in snapshot.keys}
    ends = [
        float(f"{scale.convert(end):.4g}") if LOWEST_SCORE < end < -NO_SCORE else nan
        for end in (stratum.low, stratum.high)
    ]
    low, high = ends if scale is ScoreScale.DEFECT else ends[::-1]
    only = {names[key]: value for key, value in stratum.only.items() if key != HEAVY_LOT}
    without = {names[key]: values for key, values in stratum.without.items() if key in names.keys() - stratum.only}
    other_lots = bool(design.lots.sorted) or HEAVY_LOT in {*stratum.only, *stratum.without}
    return BlindPart(
        watched,
        low,
        high,
        stratum.high <= LOWEST_SCORE,
        only,
        without,
        other_lots,
        None if design.lots.weights else share,
    )
