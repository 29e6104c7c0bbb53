"""Folds the rows of one unit at one station into one, and finds the repeats that cannot be retests."""

from collections.abc import Collection
from typing import NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

from inspector.config.setting_types import one_of
from inspector.core.arrays import Flags
from inspector.core.arrow_text import as_text, coded_or_blank, combined
from inspector.core.codes import DEFECT, GOOD, UNVERIFIED, Mark, Reason
from inspector.source.serials import are_zeros

# All are judgements. Repeats that a retest does not explain are systematic from a few rows plus a share of the day's
# units at a station, which leaves room for a tray that is loaded twice.
_FEW_ROWS, _SHARE_OF_UNITS = 3, 0.05
# One serial comes again and again if it returns this often after passing, or this often in all. More such serials
# than a few in a day are no placeholders, but a pattern of the whole line.
_RETURNS_AFTER_PASSING, _RETURNS, _FEW_SERIALS = 3, 9, 5
# Two models that score one image log it within this many microseconds.
_SAME_MOMENT = 5_000_000

Codes = NDArray[np.intp]


class Folded(NamedTuple):
    units: pa.Table
    # The other rows, by why they are not counted.
    repeats: dict[Reason, pa.Table]


def fold_retests(rows: pa.Table, audit: Collection[str] = (), all_are_retests: bool = False) -> Folded:
    """The units among one day's rows, and their other rows.

    The same line, station, batch and serial again is a retest, or a further review if it also has the same time, model,
    verdict and score. The first verdict counts, and a defect confirmed in any row stands. A unit keeps the truth source
    of its first check, an `audit` before any other of the same time, so that an audited unit stays in the sample.
    """
    if "unit" not in rows.column_names or _rise_strictly(serials := as_text(rows["unit"])):
        return Folded(rows, {})
    if len((encoded := serials.dictionary_encode()).dictionary) == len(serials):
        return Folded(rows, {})
    post = combined([rows[name] for name in ("line", "station") if name in rows.column_names])
    serial = combined([encoded.indices.to_numpy(), post])
    identity = combined([serial, rows["batch"]]) if "batch" in rows.column_names else serial
    repeated = np.bincount(identity)[identity] > 1
    repeated[repeated] = ~are_zeros(serials.filter(repeated))
    if not repeated.any():
        return Folded(rows, {})

    order = np.flatnonzero(repeated)[_in_order(rows.filter(repeated), identity[repeated], audit)]
    attempts, is_first = rows.take(order), np.diff(identity[order], prepend=-1) != 0
    is_review = ~is_first & np.logical_and.reduce([_as_before(attempts, name) for name in _AN_INSPECTION])
    doubted = {} if all_are_retests else _cannot_be_retests(attempts, is_first, is_review, order, post, serial)
    merged = ~np.logical_or.reduce([np.zeros(len(order), bool), *doubted.values()])
    kinds = doubted | {Reason.REVIEW: merged & is_review, Reason.RETEST: merged & ~is_first & ~is_review}
    units = pa.concat_tables([rows.filter(~repeated), _merged(attempts.filter(merged), is_first[merged])])
    return Folded(units, {reason: attempts.filter(own) for reason, own in kinds.items() if own.any()})


_AN_INSPECTION = ("time", "rejected", "model", "score")


def _in_order(rows: pa.Table, identity: Codes, audit: Collection[str]) -> Codes:
    """The order of rows by unit and time. Ties go by what the rows hold, so that the source's order changes nothing."""
    is_audit = coded_or_blank(rows, "truth_source").map(one_of(audit), np.bool_)
    keyed = rows.append_column("identity", pa.array(identity)).append_column("is_audit", pa.array(is_audit))
    names = dict.fromkeys(["identity", *_AN_INSPECTION, "is_audit", *rows.column_names])
    ways = {name: "descending" if name in ("rejected", "is_audit") else "ascending" for name in names}
    return np.asarray(pc.sort_indices(keyed, [key for key in ways.items() if key[0] in keyed.column_names]), np.intp)


def _as_before(attempts: pa.Table, name: str) -> Flags:
    """Whether each row has the value of the row before it. Two missing scores are alike."""
    values = coded_or_blank(attempts, name).codes if name == "model" else attempts[name].to_numpy()
    before = np.roll(values, 1)
    return np.asarray((values == before) | (np.isnan(values) & np.isnan(before)))


def _cannot_be_retests(
    attempts: pa.Table, is_first: Flags, is_review: Flags, order: Codes, post: Codes, serial: Codes
) -> dict[Reason, Flags]:
    """The later rows of units whose repeats are systematic. `post` and `serial` number all of the day's rows."""
    time, rejected, truth, score = (attempts[name].to_numpy() for name in ("time", "rejected", "truth", "score"))
    own_post, own_serial, again = post[order], serial[order], ~is_first & ~is_review
    gap, other_model = np.diff(time, prepend=0), again & ~_as_before(attempts, "model")
    # A check that is logged later, with the inspection's own score, is no new inspection.
    logged_check = (score == np.roll(score, 1)) & (truth != UNVERIFIED) & ~other_model
    after_pass = again & (np.roll(rejected, 1) == 0) & ~logged_check

    def by_serial(flags: Flags) -> NDArray[np.intp]:
        return np.bincount(own_serial[flags], minlength=serial.max() + 1)

    def by_post(flags: Flags) -> NDArray[np.intp]:
        return np.bincount(own_post[flags], minlength=post.max() + 1)[own_post]

    # Where serials start anew in each batch, one number has many retests among many more units.
    often = (by_serial(after_pass) >= _RETURNS_AFTER_PASSING) | (by_serial(again) >= _RETURNS)
    often &= 3 * by_serial(again) >= np.bincount(serial)
    post_of_serial = np.empty(len(often), np.intp)
    post_of_serial[serial] = post
    few = np.bincount(post_of_serial[often], minlength=post.max() + 1) <= _FEW_SERIALS
    placeholder = often[own_serial] & few[own_post]

    # Stations that share a timestamp and have no scores pass for reviews, until they disagree.
    disagree = by_post(again & (gap == 0) & ~_as_before(attempts, "rejected")) > 0
    unexplained = after_pass | (other_model & (gap <= _SAME_MOMENT)) | (is_review & (rejected == 0) & disagree)
    unexplained &= ~placeholder
    units = np.bincount(post)[own_post] - by_post(~is_first)
    systematic = ~is_first & ~placeholder & (by_post(unexplained) >= _FEW_ROWS + _SHARE_OF_UNITS * units)
    by_model = 2 * by_post(unexplained & other_model) > by_post(unexplained)
    return {
        Reason.REPEATED_SERIAL: placeholder & ~is_first,
        Reason.SECOND_MODEL: systematic & by_model,
        Reason.SECOND_INSPECTION: systematic & ~by_model,
    }


def _merged(attempts: pa.Table, is_first: Flags) -> pa.Table:
    """One row for each unit, from its rows in order."""
    truth, rejected, marks = (attempts[name].to_numpy() for name in ("truth", "rejected", "marks"))
    firsts, end = np.flatnonzero(is_first), attempts.num_rows

    def first_row(wanted: Flags, otherwise: Codes) -> Codes:
        found = np.minimum.reduceat(np.where(wanted, np.arange(end), end), firsts)
        return np.where(found < end, found, otherwise)

    checked = first_row(truth != UNVERIFIED, firsts)
    decisive = first_row(truth == DEFECT, checked)
    typed = first_row((truth == DEFECT) & coded_or_blank(attempts, "defect_type").map(bool, np.bool_), decisive)
    # A defect whose last inspection passed it has left the line, unless that pass was checked and found repaired.
    lasts = np.append(firsts[1:], end) - 1
    repaired = (truth[lasts] == GOOD) & (first_row((truth == DEFECT) & (rejected == 0), lasts + 1) > lasts)
    left = (rejected[firsts] > 0) & (rejected[lasts] == 0) & (truth[decisive] == DEFECT) & ~repaired
    taken_from = {"truth": decisive, "defect_type": typed, "truth_source": checked}
    columns = {name: attempts[name].take(taken_from.get(name, firsts)) for name in attempts.column_names}
    return pa.table(columns | {"marks": marks[firsts] | left * np.int8(Mark.PASSED_ON_RETEST)})


def _rise_strictly(serials: pa.Array) -> bool:
    """Whether the serials are in rising order. They often are, which proves them distinct sooner than hashing does."""
    return bool(pc.less(serials[:-1], serials[1:]).false_count == 0)
