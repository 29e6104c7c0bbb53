"""Which defects count at which station.

| The defect's type is                   | The station                  | There, the defect is                        |
|----------------------------------------|------------------------------|---------------------------------------------|
| in this station's `looks_for`          |                              | a catch or an escape                        |
| only in other stations' `looks_for`    | has a `looks_for`            | no catch, escape or false call              |
| only in other stations' `looks_for`    | has none                     | shared: a catch, or an escape unless caught |
| empty, or in no station's `looks_for`  |                              | shared: a catch, or an escape unless caught |
"""

from typing import NamedTuple

import numpy as np
import pandas as pd

from inspector.config import Config
from inspector.config.setting_types import one_of
from inspector.core.arrays import Flags
from inspector.core.codes import DEFECT, Mark

_OWN, _OUTSIDE, _SHARED = range(3)


class StationScope(NamedTuple):
    # It is another station's to catch.
    outside: Flags
    # It counts against this station if that passed it, unless another caught it.
    shared: Flags


def station_scope(rows: pd.DataFrame, config: Config) -> StationScope:
    """For rows with a `station` and a `defect_type`, taken as defects. Rows with no station are judged as a line's."""
    stations, types = (rows[name].astype("category").cat for name in ("station", "defect_type"))
    is_sought = one_of(name for station in config.stations.values() for name in station.looks_for or ())
    table = np.full((len(stations.categories), len(types.categories)), _OWN)
    for code, name in enumerate(stations.categories):
        if name:
            looks_for = config.station(name).looks_for
            is_own, others = one_of(looks_for or ()), _SHARED if looks_for is None else _OUTSIDE
            table[code] = [
                _OWN if is_own(kind) else others if is_sought(kind) else _SHARED for kind in types.categories
            ]
    scope = table[stations.codes, types.codes]
    return StationScope(scope == _OUTSIDE, scope == _SHARED)


def with_scope(tallies: pd.DataFrame, config: Config) -> pd.DataFrame:
    """Adds `ignored`, for defects that are in no figure of their station, and two counts of its known escapes.

    `retest_escapes` were rejected and then passed. `shared_escapes` are of no type that the station looks for.
    """
    units, marks, rejected = (tallies[name].to_numpy() for name in ("units", "marks", "rejected"))
    is_defect = tallies["truth"].to_numpy() == DEFECT
    outside = shared = np.zeros(len(tallies), bool)
    if any(tallies["station"].cat.categories):
        outside, shared = station_scope(tallies, config)
    excused = outside | (shared & (marks & Mark.CAUGHT_ELSEWHERE > 0))
    return tallies.assign(
        ignored=is_defect & np.where(rejected > 0, outside, excused),
        retest_escapes=units * ((marks & Mark.PASSED_ON_RETEST > 0) & ~excused),
        shared_escapes=units * (is_defect & (rejected == 0) & shared & ~excused),
    )


def on_plant_scale(config: Config, scores: pd.Series, stations: pd.Series) -> pd.Series:
    """Each stored score as its own station wrote it."""
    converted = scores.copy()
    for station in stations.unique():
        converted[stations == station] = config.scale_for(station).convert(scores[stations == station])
    return converted
