"""The counts of each shift, which are what the alert rules see."""

import numpy as np
import pandas as pd

from inspector.analysis.slice_tallies import SliceTallies
from inspector.config import Config
from inspector.metrics.groups import Groups
from inspector.metrics.weights import SEEN, STATION_SHIFT

_SHIFT_FACTS = ("start", "end", "reject_weight", "pass_weight", "provisional", "withheld", "incomplete")


def count_shifts(history: SliceTallies, config: Config) -> pd.DataFrame:
    """The counts of the whole history by line, station, shift, model and product, in order of line and time.

    Columns: those keys and `day`; `start` and `end` in plant time; `units`, the counts in SEEN and
    `other_escapes` (found outside the audit); and the weights and flags of the whole shift.
    """
    weighed = history.tallies
    groups = Groups.by(weighed, ("line", "start", "station", "model", "product"))
    table = groups.shared(weighed[[*STATION_SHIFT, "model", "product", *_SHIFT_FACTS]])
    table = table.assign(**{name: groups.sum(weighed[name]).astype(np.int64) for name in ("units", *SEEN)})
    local = {name: table[name].dt.tz_convert(config.zone) for name in ("start", "end")}
    return table.assign(other_escapes=table["fn"] - table["audit_escapes"], **local)
