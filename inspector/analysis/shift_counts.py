"""The counts of each shift, which are what the alert rules see."""

import numpy as np
import pandas as pd

from inspector.analysis.score_bands import BANDS, passes_by_band
from inspector.analysis.slice_tallies import SliceTallies
from inspector.config import Config
from inspector.core.arrays import Flags, Floats, Ints
from inspector.metrics.groups import Groups, ratio
from inspector.metrics.weights import SEEN, STATION_SHIFT

_SHIFT_FACTS = ("start", "end", "reject_weight", "pass_weight", "provisional", "withheld", "incomplete")
# For each band of scores, from the cut-off down: its audited escapes, and the share of its passes that was audited.
BAND_ESCAPES, BAND_SHARES = ([f"{name}_in_band_{band}" for band in range(BANDS)] for name in ("escapes", "share"))


def count_shifts(history: SliceTallies, config: Config) -> pd.DataFrame:
    """The counts of the whole history by line, station, shift, model and product, in order of line and time.

    Columns: those keys and `day`; `start` and `end` in plant time; `units`, the counts in SEEN and
    `other_escapes` (found outside the audit); and the weights and flags of the whole shift. If any audit was uneven,
    there are also those of `_uneven_audit`.
    """
    weighed = history.tallies
    groups = Groups.by(weighed, ("line", "start", "station", "model", "product"))
    table = groups.shared(weighed[[*STATION_SHIFT, "model", "product", *_SHIFT_FACTS]])
    table = table.assign(**{name: groups.sum(weighed[name]).astype(np.int64) for name in ("units", *SEEN)})
    local = {name: table[name].dt.tz_convert(config.zone) for name in ("start", "end")}
    return table.assign(other_escapes=table["fn"] - table["audit_escapes"], **local, **_uneven_audit(history, groups))


def _uneven_audit(history: SliceTallies, rows: Groups) -> dict[str, Floats | Flags]:
    """These columns, or none if every audit was even:

    - of the whole shift: `uneven`, `unaudited_part`, and as `pass_weight` that of its thinnest stratum;
    - `weighted_escapes`, which the audited escapes stand for;
    - BAND_ESCAPES and BAND_SHARES, on the lines and stations that ever had an uneven audit.
    """
    weighed = history.tallies
    shifts, weight = Groups.by(weighed, STATION_SHIFT), weighed["pass_weight"].to_numpy()
    sampled = ((weighed["rejected"] == 0) & ~weighed["prompted"]).to_numpy()
    heaviest = np.full(shifts.count, np.nan)
    np.fmax.at(heaviest, shifts.of_row[sampled], weight[sampled])
    heaviest = shifts.spread(heaviest)
    unaudited = shifts.spread(shifts.any(weighed["unaudited_part"]))
    uneven = unaudited | shifts.spread(shifts.any(sampled & (weight < heaviest)))
    if not uneven.any():
        return {}

    watched, series = (Groups.by(weighed, ("line", "station", *keys)) for keys in ((), ("model", "product")))
    banded = sampled & watched.spread(watched.any(uneven))
    in_band, scale = passes_by_band(history.where(banded), rows.of_row[banded], series.of_row[banded])
    made, audited, escapes = (
        _by_row(in_band * (weighed[name].to_numpy()[banded, None] > 0), rows.of_row[banded], rows.count)
        for name in ("units", "audited", "audit_escapes")
    )
    pass_weight = np.where(np.isnan(heaviest), weight, heaviest)
    facts = {"uneven": uneven, "unaudited_part": unaudited, "pass_weight": pass_weight}
    of_row = rows.shared(pd.DataFrame({**facts, "series": series.of_row}))
    return {
        **{name: of_row[name].to_numpy() for name in facts},
        "weighted_escapes": rows.sum(np.nan_to_num(weight) * weighed["audit_escapes"]),
        **band_columns(
            made, audited, escapes, of_row["series"].to_numpy(), np.pad(scale, (0, rows.count - len(scale)))
        ),
    }


def band_columns(made: Floats, audited: Floats, escapes: Floats, series: Ints, scale: Ints) -> dict[str, Floats]:
    """BAND_ESCAPES, BAND_SHARES and `scale`, given counts by row and band, and each row's `series` and `Ruler.scale`.

    An empty band keeps its last share, or one that only escapes reach would count just when it holds one.
    """
    shares = pd.DataFrame(ratio(audited, made)).groupby(series).ffill().to_numpy()
    shares = np.where(np.isnan(shares), np.nan_to_num(ratio(audited.sum(axis=1), made.sum(axis=1)))[:, None], shares)
    columns = [*escapes.T, *shares.T, scale * (series.max() + 1.0) + series]
    return dict(zip([*BAND_ESCAPES, *BAND_SHARES, "scale"], columns, strict=True))


def _by_row(counts: Ints, row: Ints, rows: int) -> Floats:
    return np.column_stack([np.bincount(row, band, rows) for band in counts.T]).astype(float)
