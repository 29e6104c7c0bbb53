"""Partial truth: how many units each verified unit stands for.

Within a line, station and shift, verified rejects stand for all its rejects, and audited passes for all its passes
(inverse-probability weights; Begg and Greenes, 1983).
"""

from collections.abc import Callable
from datetime import datetime, timedelta

import numpy as np
import pandas as pd

from inspector.config import Truth
from inspector.config.setting_types import one_of
from inspector.core.arrays import Flags, Floats
from inspector.core.codes import DEFECT, GOOD, UNVERIFIED, Mark
from inspector.metrics.groups import Groups, ratio

SHIFT = ("line", "day", "shift")
STATION_SHIFT = ("line", "station", "day", "shift")
SEEN = ("rejected", "verified", "tp", "fp", "fn", "tn", "audited", "audit_escapes")


def weigh(tallies: pd.DataFrame, truth_for: Callable[[str], Truth], now: datetime) -> pd.DataFrame:
    """Adds to the scoped tallies of whole shifts the counts in SEEN, and these facts about each one's shift:

    - `reject_weight`, `pass_weight`: NaN where that side has units and no usable truth;
    - `prompted`, of the tally itself: its passes were checked because another station rejected them;
    - `shift_passes`, and whether they are `fully_checked`, at random or not;
    - `provisional`, `settles_at`: truth may still arrive.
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

    shifts = Groups.by(tallies, STATION_SHIFT)
    passes, rejects = shifts.sum(units * passed), shifts.sum(units * rejected)
    fully_checked = shifts.spread(shifts.sum(units * checked_pass) == passes)
    # Where no truth source tells the audit apart, a check that another station's reject prompted stands for itself.
    unsourced = np.array([truth.audit is None for truth in settings], bool)[line] & ~presumed_good & ~fully_checked
    prompted = checked_pass & unsourced & (tallies["marks"].to_numpy() & Mark.REJECTED_ELSEWHERE > 0)
    in_audit &= ~prompted
    # With no audit to keep apart, a shift that was checked in full is its own sample.
    in_audit |= checked_pass & fully_checked & shifts.spread(shifts.sum(units * in_audit) == 0)
    in_audit &= ~is_set_to("unknown")
    pass_weight = shifts.spread(
        np.where(passes == 0, 1, ratio(passes - shifts.sum(units * prompted), shifts.sum(units * in_audit)))
    )
    reject_weight = np.where(rejects == 0, 1, ratio(rejects, shifts.sum(units * (rejected & labelled))))
    settling = np.array([truth.settles_after or timedelta(0) for truth in settings], "timedelta64[us]")
    settles_at = tallies["end"] + settling[line]
    return tallies.assign(
        rejected=units * rejected,
        verified=units * labelled,
        tp=units * (rejected & defect),
        fp=units * (rejected & (truth == GOOD)),
        fn=units * (passed & defect),
        tn=units * (checked_pass & (truth != DEFECT)),
        audited=units * in_audit,
        audit_escapes=units * (in_audit & defect),
        reject_weight=shifts.spread(reject_weight),
        pass_weight=np.where(is_set_to("unknown"), np.nan, pass_weight),
        shift_passes=shifts.spread(passes),
        fully_checked=fully_checked,
        prompted=prompted,
        unaudited_part=False,
        settles_at=settles_at,
        provisional=settles_at > now,
    )


def _is_random(tallies: pd.DataFrame, settings: list[Truth]) -> Flags:
    lines, sources = tallies["line"].cat, tallies["truth_source"].cat
    table = np.ones((len(settings), len(sources.categories)), bool)
    for line, truth in enumerate(settings):
        if truth.audit is not None:
            table[line] = list(map(one_of(truth.audit), sources.categories))
    return np.asarray(table[lines.codes, sources.codes])


def unit_weights(tallies: pd.DataFrame, groups: Groups) -> tuple[Floats, Floats]:
    """For weighed tallies: the weight of each unit in its group's rates and curves, and of a pass in its shift.

    A unit outside the sample, an ignored defect, or one in a shift that awaits truth, weighs nothing.
    """
    # Where every pass of every shift is checked, there is nothing to estimate.
    exact = groups.spread(groups.sum(~tallies["fully_checked"].to_numpy()) == 0)
    pass_weight, reject_weight = tallies["pass_weight"].to_numpy(), tallies["reject_weight"].to_numpy()
    covered = ~np.isnan(pass_weight + reject_weight)
    pass_weight = np.where(exact & covered, 1, pass_weight)
    sampled_pass = exact | (tallies["audited"].to_numpy() > 0)
    of_pass = np.where(tallies["prompted"], 1, pass_weight * sampled_pass)
    weight = np.where(tallies["rejected"] > 0, reject_weight * (tallies["verified"] > 0), of_pass)
    return np.where(covered & ~tallies["ignored"].to_numpy(), weight, 0), pass_weight


def next_weights(tallies: pd.DataFrame, groups: Groups, counted: Flags, *weights: Floats) -> list[Floats]:
    """For each of `weights`: what one more checked unit would have weighed in each group's `counted` tallies."""
    units = tallies["units"].to_numpy() * counted
    defects = np.nan_to_num(tallies["tp"] * tallies["reject_weight"] + tallies["fn"] * tallies["pass_weight"])
    group_units, passes = groups.sum(units), tallies["shift_passes"].to_numpy()
    likely_defects = groups.spread(ratio(groups.sum(defects * counted), group_units)) * passes

    def one_more(weight: Floats) -> Floats:
        # Each shift counts as much as it adds to the variance, so the thinnest audits count most.
        variance = units * weight
        # But a shift is not taken to hide more defects than it is likely to hold. Otherwise one whose audit has only
        # begun to arrive would blur a whole month.
        most = np.fmax(groups.spread(ratio(groups.sum(variance), group_units)), likely_defects)
        return ratio(groups.sum(variance * np.fmin(weight, most)), groups.sum(variance))

    return [one_more(np.where(counted, weight, 0)) for weight in weights]
