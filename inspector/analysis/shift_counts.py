"""The counts of each shift, which are what the alert rules see."""

import numpy as np
import pandas as pd

from inspector.config import Config
from inspector.metrics.groups import Groups
from inspector.metrics.weights import SEEN, STATION_SHIFT, escapes_as_audited

_SHIFT_FACTS = ("start", "end", "reject_weight", "uneven", "part_awaited", "provisional", "withheld", "incomplete")


def count_shifts(weighed: pd.DataFrame, config: Config) -> pd.DataFrame:
    """The counts of the whole history by line, station, shift, model and product, in order of line and time.

    Columns: those keys and `day`; `start` and `end` in plant time; `units`, the counts in SEEN and `other_escapes`
    (found outside the audit); and the weights and flags of the whole shift. `pass_weight` is its heaviest.
    """
    groups, shifts = (
        Groups.by(weighed, ("line", "start", "station", "model", "product")),
        Groups.by(weighed, STATION_SHIFT),
    )
    heaviest = np.full(shifts.count, np.nan)
    np.fmax.at(heaviest, shifts.of_row, weighed["pass_weight"].to_numpy())
    facts = {"pass_weight": heaviest, "unaudited_part": shifts.any(weighed["unaudited_part"])}
    table = weighed[[*STATION_SHIFT, "model", "product", *_SHIFT_FACTS]]
    table = groups.shared(table.assign(**{name: shifts.spread(values) for name, values in facts.items()}))
    table = table.assign(**{name: groups.sum(weighed[name]).astype(np.int64) for name in ("units", *SEEN)})
    return table.assign(
        other_escapes=table["fn"] - table["audit_escapes"],
        audit_escapes=groups.sum(escapes_as_audited(weighed)),
        **{name: table[name].dt.tz_convert(config.zone) for name in ("start", "end")},
    )
