"""Tells a purge from other losses: it takes one kind of row or label from a line's oldest shifts onwards."""

from collections.abc import Collection, Mapping
from datetime import date

import pandas as pd

from inspector.core.codes import GOOD, UNVERIFIED
from inspector.intake.loss import tolerance
from inspector.intake.units import SHIFT

_PLACE = ["line", "station"]
# What `reached` needs to know of units. Those that agree in all of it are counted together, as `units`.
FACTS = ["day", *SHIFT, "start", "rejected", "truth", "escape", "lost_row", "lost_label"]


def reached(
    units: pd.DataFrame,
    purged_before: Collection[tuple[str, str]],
    recent: date,
    renamed: Mapping[str, str],
    whole_shifts_first: bool = False,
) -> set[tuple[date, str, str, str]]:
    """The shifts, by day, line, station and name, of which a purge explains every loss.

    `units` are the stored ones, but for those purged earlier, on the lines and stations of `purged_before`. With
    `whole_shifts_first`, the loss of part of a line's very first shift is not taken for the start of a purge.
    """
    units = units.reset_index(drop=True)
    place = units.replace({"line": dict(renamed)}).groupby(_PLACE).ngroup()
    shift = units.groupby(["day", *SHIFT]).ngroup()
    was_purged = pd.Series(pd.MultiIndex.from_frame(units[_PLACE]).isin(list(purged_before)))
    has_ended = (units["day"] < recent).groupby(place).transform("all")
    passed, labelled, good = units["rejected"] == 0, units["truth"] != UNVERIFIED, units["truth"] == GOOD
    only_label = units["lost_label"] & ~units["lost_row"]

    explained = ~(units["lost_row"] | units["lost_label"])
    for kind, gone, is_general in (
        (units["units"] > 0, units["lost_row"], True),
        (passed, units["lost_row"], False),
        (passed & ~labelled, units["lost_row"], False),
        (passed & good, units["lost_row"], False),
        (labelled, only_label, True),
        (labelled & passed, only_label, False),
        (good, only_label, False),
    ):
        # The first shift in which the source still has this kind. A purge may have stopped in the middle of it.
        remains = kind & ~units["lost_row"] & ~gone
        edge = units["start"].where(remains).groupby(place).transform("min")
        before, at = (units["start"] < edge) | (edge.isna() & has_ended), units["start"] == edge
        # Escapes that vanish by themselves are never a sign of a purge.
        signs = units["units"].where(kind & gone & ~units["escape"], 0)
        in_shift, of_shift = (n.groupby(shift).transform("sum") for n in (signs, units["units"].where(kind, 0)))
        under_way = (signs.where(before, 0).groupby(place).transform("sum") > 0) | (was_purged & is_general)
        begins = (in_shift > tolerance(of_shift.to_numpy())) & (not whole_shifts_first)
        explained |= kind & gone & ((before & under_way) | (at & (in_shift > 0) & (under_way | begins)))
    # Beside a purge, a shift is kept whatever else it has lost. Only a lost escape still calls for an alert.
    touched = (explained & (units["lost_row"] | units["lost_label"])).groupby(shift).transform("any")
    others = units["units"].where(~explained, 0).groupby(shift).transform("sum")
    slight = others <= tolerance(units["units"].groupby(shift).transform("sum").to_numpy())
    fits = touched & slight & (explained | ~units["escape"]).groupby(shift).transform("all")
    return set(units.loc[fits, ["day", *SHIFT]].itertuples(index=False, name=None))
