"""Folds the attempts at one unit into one row."""

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from inspector.core.arrow_text import as_text, combined, trimmed
from inspector.core.codes import DEFECT, UNVERIFIED


def fold_retests(rows: pa.Table) -> tuple[pa.Table, pa.Table]:
    """The units among one day's rows, and their later attempts.

    The same line, batch and unit again is a retest. The first verdict counts, and a defect confirmed on any attempt
    stands. A unit keeps the truth source of its first check, so that an audited unit stays in the sample.
    """
    if "unit" not in rows.column_names:
        return rows, rows[:0]
    serials = trimmed(as_text(rows["unit"]))
    if _rise_strictly(serials) or len((encoded := serials.dictionary_encode()).dictionary) == len(serials):
        return rows, rows[:0]
    places = [rows[name] for name in ("line", "batch") if name in rows.column_names]
    identity = combined([encoded.indices.to_numpy(), *places])
    repeated = (np.bincount(identity)[identity] > 1) & np.asarray(pc.not_equal(serials, ""))
    if not repeated.any():
        return rows, rows[:0]

    # Attempts at the same instant are ordered by what they hold, so that the order of rows changes nothing.
    others = [name for name in rows.column_names if name not in ("time", "rejected")]
    order = [("identity", "ascending"), ("time", "ascending"), ("rejected", "descending")]
    attempts = rows.append_column("identity", pa.array(identity)).filter(repeated)
    attempts = attempts.sort_by(order + [(name, "ascending") for name in others])
    is_first = np.diff(attempts["identity"].to_numpy(), prepend=-1) != 0
    attempts, firsts = attempts.drop_columns("identity"), np.flatnonzero(is_first)
    truths, last = attempts["truth"].to_numpy(), attempts.num_rows

    def first_attempt(wanted: np.ndarray, otherwise: np.ndarray) -> np.ndarray:
        found = np.minimum.reduceat(np.where(wanted, np.arange(last), last), firsts)
        return np.where(found < last, found, otherwise)

    checked = first_attempt(truths != UNVERIFIED, firsts)
    decisive = first_attempt(truths == DEFECT, checked)
    taken_from = {"truth": decisive, "defect_type": decisive, "truth_source": checked}
    folded = pa.table({name: attempts[name].take(taken_from.get(name, firsts)) for name in attempts.column_names})
    return pa.concat_tables([rows.filter(~repeated), folded]), attempts.filter(~is_first)


def _rise_strictly(serials: pa.Array) -> bool:
    """Whether the serials are in rising order. They often are, which proves them distinct sooner than hashing does."""
    return bool(pc.less(serials[:-1], serials[1:]).false_count == 0)
