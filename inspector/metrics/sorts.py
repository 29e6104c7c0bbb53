"""Finds sorts that were set off by the audit's own finds, and carry no mark that tells them from the audit.

Each such sort swallows the find that stood for the escapes elsewhere, so the rest of the audit looks spotless.
"""

import numpy as np
import pandas as pd
from scipy.special import bdtrc

from inspector.core.arrays import Flags, Floats
from inspector.metrics.groups import Groups

# All are judgements. The days over which to look, since finds may be many or rare.
_WINDOW_DAYS = (14, 30, 120)
# A shift holds a sort if it had this many times the checks of a lightly checked shift of its name, beyond chance.
_EXTRA, _LIGHTLY, _BY_CHANCE = 1.5, 0.1, 1e-3
# It takes this many separate sorts. Nearly all must hold an escape, and far fewer escapes be found outside them.
_FEW_SORTS, _NEARLY_ALL, _FAR_FEWER = 3, 0.9, 0.2
# The escapes that they may hide must be this share of those counted.
_MATTERS = 0.25


def swallowed_finds(shifts: pd.DataFrame) -> Flags:
    """Which of one line's checked shifts, in order of time, lie in a stretch with such sorts.

    The columns are `day`, `shift`, `uneven`, `passes`, `audited`, `audit_escapes`, and for whole lots, `sorted` and
    `sorted_escapes`.
    """
    names = ("passes", "audited", "audit_escapes", "sorted", "sorted_escapes")
    passes, audited, finds, in_lots, lot_escapes = (shifts[name].to_numpy(np.int64) for name in names)
    share = pd.Series(audited / np.maximum(passes - in_lots, 1))
    # A guided audit also checks more and finds more, so its shifts are compared with each other.
    name = Groups.by(shifts, ("shift", "uneven")).of_row

    def harder_than(usual: Floats) -> Flags:
        return (share.to_numpy() > _EXTRA * usual) & (bdtrc(audited - 1, passes - in_lots, usual) < _BY_CHANCE)

    # The lightest shifts are so partly by chance, so the usual share is that of all which are not plainly above them.
    lightest = share.groupby(name).transform("quantile", _LIGHTLY).to_numpy().clip(1e-9, 1)
    light = share.mask(harder_than(lightest)).groupby(name).transform("mean").to_numpy().clip(1e-9, 1)
    whole_shift = harder_than(light)
    is_sort, flagged = whole_shift | (in_lots > 0), np.zeros(len(shifts), bool)
    if is_sort.sum() < _FEW_SORTS:
        return flagged
    estimated = finds / share.to_numpy().clip(1e-9)
    escapes, counted = lot_escapes + finds * whole_shift, lot_escapes + estimated * whole_shift
    # A stretch of whole shifts, such as a hold list, is one sort.
    separate = is_sort & ~np.append(False, (share.to_numpy() >= _NEARLY_ALL)[:-1])
    # With n escapes, a sort had 1 - (1 - share)^n for its chance of being set off.
    hidden = counted / (1 - (1 - light) ** counted).clip(1e-9) - counted
    sums = [
        is_sort,
        escapes > 0,
        separate,
        escapes,
        finds * ~whole_shift,
        in_lots + audited * whole_shift,
        audited * ~whole_shift,
        hidden,
        lot_escapes + estimated,
    ]
    running = np.pad(np.cumsum(sums, axis=1), ((0, 0), (1, 0)))
    days = shifts["day"].to_numpy("datetime64[D]").astype(np.int64)
    for window in _WINDOW_DAYS:
        firsts = days.searchsorted(days - window, "right")
        sorts, hits, events, inside, outside, checks, others, doubt, total = running[:, 1:] - running[:, firsts]
        alike = (events >= _FEW_SORTS) & (hits >= _NEARLY_ALL * sorts) & (outside <= _FAR_FEWER * events)
        for last in np.flatnonzero(alike & (doubt > _MATTERS * total)):
            found, part = int(inside[last]), checks[last] / (checks[last] + others[last])
            if bdtrc(found - 1, found + int(outside[last]), part) < _BY_CHANCE:
                flagged[firsts[last] : last + 1] = True
    return flagged
