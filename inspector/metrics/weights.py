"""Partial truth: how many units each verified unit stands for.

Within a line, station and shift, verified rejects stand for all its rejects, and audited passes for all its passes
(inverse-probability weights; Begg and Greenes, 1983).
"""

from collections.abc import Callable, Iterable
from datetime import datetime, timedelta
from typing import NamedTuple

import numpy as np
import pandas as pd

from inspector.config import Truth
from inspector.config.setting_types import one_of
from inspector.core.arrays import Flags, Floats
from inspector.core.codes import DEFECT, UNVERIFIED, Mark
from inspector.core.finding import Watched
from inspector.metrics.groups import Groups, ratio

SHIFT = ("line", "day", "shift")
STATION_SHIFT = ("line", "station", "day", "shift")
SEEN = ("rejected", "verified", "tp", "fp", "fn", "tn", "audited", "audit_escapes")


class UnitWeights(NamedTuple):
    """For each tally, within its group. The weight of a side is NaN where it has units and no usable truth."""

    # Of each of its units in rates and curves. One outside the sample, or an ignored defect, weighs nothing.
    unit: Floats
    # What a checked reject, and an audited pass, weighs there.
    of_reject: Floats
    of_pass: Floats
    # Whether all the passes of its group were checked.
    exact: Flags

    @property
    def covered(self) -> Flags:
        return ~np.isnan(self.of_reject + self.of_pass)


def weigh(
    tallies: pd.DataFrame,
    truth_for: Callable[[str], Truth],
    now: datetime,
    in_sorted_lot: Flags | bool = False,
    only_defects_labelled: Flags | bool = False,
) -> pd.DataFrame:
    """Adds to the scoped tallies of whole shifts the counts in SEEN, and these facts about each one's shift:

    - `reject_weight`, `pass_weight`: NaN where that side has units and no usable truth;
    - `shift_passes`, and whether they are `fully_checked`, at random or not;
    - `provisional`, `settles_at`: truth may still arrive.

    Of the tally itself: its passes were checked because a sort or another station's reject `prompted` it; and all
    those of its lot, model and product in the shift were (`checked_in_full`). The audit is taken to be even.
    """
    settings = [truth_for(line) for line in tallies["line"].cat.categories]
    line = tallies["line"].cat.codes.to_numpy()

    def is_set_to(choice: str) -> Flags:
        return np.asarray(np.array([truth.unverified_passes == choice for truth in settings], bool)[line])

    units, truth = tallies["units"].to_numpy(), tallies["truth"].to_numpy()
    rejected = tallies["rejected"].to_numpy() > 0
    passed, labelled, presumed_good = ~rejected, truth != UNVERIFIED, is_set_to("good")
    # An ignored defect is part of the sample like any checked unit, but of no cell of the matrix.
    defect = (truth == DEFECT) & ~tallies["ignored"].to_numpy()
    checked_pass = passed & (labelled | presumed_good)
    in_audit = checked_pass & (presumed_good | _is_random(tallies, settings))

    settling = np.array([truth.settles_after or timedelta(0) for truth in settings], "timedelta64[us]")
    settles_at = tallies["end"] + settling[line]
    provisional = (settles_at > now).to_numpy()
    # Where only defects get a label, a reject that has none when its shift has settled was a false call.
    checked_reject = rejected & (labelled | (only_defects_labelled & ~provisional))

    shifts = Groups.by(tallies, STATION_SHIFT)
    passes, rejects = shifts.sum(units * passed), shifts.sum(units * rejected)
    fully_checked = shifts.spread(shifts.sum(units * checked_pass) == passes)
    # Where no truth source tells the audit apart, a check that another station's reject prompted stands for itself.
    unsourced = np.array([truth.audit is None for truth in settings], bool)[line] & ~presumed_good & ~fully_checked
    prompted = checked_pass & unsourced & (tallies["marks"].to_numpy() & Mark.REJECTED_ELSEWHERE > 0)
    prompted |= in_audit & in_sorted_lot
    in_audit &= ~prompted
    # With no audit to keep apart, a shift that was checked in full is its own sample.
    in_audit |= checked_pass & fully_checked & shifts.spread(shifts.sum(units * in_audit) == 0)
    in_audit &= ~is_set_to("unknown")
    pass_weight = shifts.spread(
        np.where(passes == 0, 1, ratio(passes - shifts.sum(units * prompted), shifts.sum(units * in_audit)))
    )
    reject_weight = shifts.spread(np.where(rejects == 0, 1, ratio(rejects, shifts.sum(units * checked_reject))))
    parts = Groups.by(tallies, [*STATION_SHIFT, *(key for key in ("batch", "model", "product") if key in tallies)])
    return tallies.assign(
        rejected=units * rejected,
        verified=units * labelled,
        tp=units * (rejected & defect),
        fp=units * (checked_reject & (truth != DEFECT)),
        fn=units * (passed & defect),
        tn=units * (checked_pass & (truth != DEFECT)),
        audited=units * in_audit,
        audit_escapes=units * (in_audit & defect),
        reject_weight=np.where(only_defects_labelled & (reject_weight > 1), np.nan, reject_weight),
        pass_weight=np.where(is_set_to("unknown"), np.nan, pass_weight),
        shift_number=shifts.of_row,
        shift_passes=shifts.spread(passes),
        fully_checked=fully_checked,
        checked_in_full=~parts.spread(parts.any(passed & ~checked_pass)) & ~is_set_to("unknown"),
        prompted=prompted,
        settles_at=settles_at,
        provisional=provisional,
        # What only the design of an uneven audit can change.
        clustering=1.0,
        lot_scale=1.0,
        in_blind_shift=False,
        uneven=False,
        unaudited_part=False,
        part_awaited=False,
    )


def _is_random(tallies: pd.DataFrame, settings: list[Truth]) -> Flags:
    lines, sources = tallies["line"].cat, tallies["truth_source"].cat
    table = np.ones((len(settings), len(sources.categories)), bool)
    for line, truth in enumerate(settings):
        if truth.audit is not None:
            table[line] = list(map(one_of(truth.audit), sources.categories))
    return np.asarray(table[lines.codes, sources.codes])


def of_watched(tallies: pd.DataFrame, watched: Iterable[Watched]) -> Flags:
    """Which tallies are those of any of these lines or stations."""
    found = np.zeros(len(tallies), bool)
    for line, station in watched:
        found |= ((tallies["line"] == line) & (tallies["station"] == station)).to_numpy()
    return found


def escapes_as_audited(weighed: pd.DataFrame) -> Floats:
    """The audit's escapes, and of those that a prompted check found, as many as the audit would have."""
    by_chance = np.nan_to_num(weighed["fn"] * weighed["prompted"] / weighed["pass_weight"])
    return np.asarray(weighed["audit_escapes"].to_numpy() + by_chance)


def unit_weights(tallies: pd.DataFrame, groups: Groups) -> UnitWeights:
    """For weighed tallies. A group that was checked in full is exact, whatever the audit of its shifts."""
    rejected = tallies["rejected"].to_numpy() > 0
    checked = (tallies["verified"] + tallies["fp"]).to_numpy() > 0
    # A group with no good pass, such as a type of defect, may have more members among passes that nobody checked.
    is_whole = groups.any(tallies["tn"]) | ~groups.any(~tallies["fully_checked"].to_numpy())
    exact = groups.spread(is_whole & ~groups.any(~tallies["checked_in_full"].to_numpy()))
    of_pass = np.where(exact, 1, np.where(tallies["part_awaited"], np.nan, tallies["pass_weight"]))
    of_reject = tallies["reject_weight"].to_numpy()
    # Types of defect, again, hold none of the rejects that await a review.
    exact_rejects = exact & groups.spread(groups.any(tallies["tn"]) & ~groups.any(rejected & ~checked))
    of_reject = np.where(exact_rejects & (of_reject > 1), 1, of_reject)
    of_passes = np.where(tallies["prompted"], 1, of_pass * (exact | (tallies["audited"].to_numpy() > 0)))
    # Good passes need no scaling to the catches. Where some had no chance of an audit, all are taken as they look.
    no_defect = tallies["truth"].to_numpy() != DEFECT
    of_passes = np.where(no_defect & (of_passes > 1), of_passes / tallies["lot_scale"], of_passes)
    of_passes = np.where(no_defect & tallies["in_blind_shift"], 1, of_passes)
    weight = np.where(rejected, of_reject * checked, of_passes)
    counted = ~np.isnan(of_pass + of_reject) & ~tallies["ignored"].to_numpy()
    return UnitWeights(np.where(counted, weight, 0), of_reject, of_pass, exact)


def next_weights(tallies: pd.DataFrame, groups: Groups, counted: Flags, *weights: Floats) -> list[Floats]:
    """For each of `weights`: what one more checked unit would have weighed in each group's `counted` tallies."""
    units = tallies["units"].to_numpy() * counted
    defects = np.nan_to_num(tallies["tp"] * tallies["reject_weight"] + tallies["fn"] * tallies["pass_weight"])
    # A group's defects are spread over its shifts as their passes are.
    group_units, passes = groups.sum(units), tallies["shift_passes"].to_numpy()
    _, cell = np.unique(tallies["shift_number"].to_numpy() * groups.count + groups.of_row, return_inverse=True)
    of_group = groups.sum(passes * counted / np.bincount(cell)[cell])
    likely_defects = groups.spread(ratio(groups.sum(defects * counted), of_group)) * passes

    def one_more(weight: Floats) -> Floats:
        # Each shift counts as much as it adds to the variance, so the thinnest audits count most.
        variance = units * weight
        # But a shift is not taken to hide more defects than it is likely to hold. Otherwise one whose audit has only
        # begun to arrive would blur a whole month.
        most = np.fmax(groups.spread(ratio(groups.sum(variance), group_units)), likely_defects)
        return ratio(groups.sum(variance * np.fmin(weight, most)), groups.sum(variance))

    return [one_more(np.where(counted, weight, 0)) for weight in weights]
