"""The parts of a line, or the whole of it, that have worked without truth for longer than its habits explain."""

from collections.abc import Iterator, Sequence
from datetime import date, datetime, timedelta
from math import ceil
from typing import NamedTuple

import numpy as np
import pandas as pd

from inspector.analysis.slice_tallies import column_of
from inspector.analysis.truth_delay import has_truth
from inspector.core.arrays import Flags
from inspector.core.evidence import TruthCheck
from inspector.metrics.groups import Groups
from inspector.metrics.strata import MISSED_CHECKS

# Every number here is a judgement unless it says otherwise.
# A shift, model or product that has not run for this long no longer speaks for the line.
RECENT = timedelta(days=7)
_HABIT_MEMORY = timedelta(days=90)
# An audit may come this much later than usual, and one day may always be skipped.
_LEEWAY = 1.5


class TruthGap(NamedTuple):
    # "shift", "model", "product" or a breakdown, and its value. Both are empty for the whole line.
    key: str
    value: str
    check: TruthCheck
    # The production days that it has worked since it last had truth, and the first of them.
    days: int
    since: date
    # Whether it had audits, which leave some of its passes out.
    partly: bool = False


def truth_gaps(
    record: pd.DataFrame, window: pd.DataFrame, breakdowns: Sequence[str], due: datetime, longest: int
) -> list[TruthGap]:
    """What is overdue at one line or station: the whole of it, or else the values of one key.

    `record` holds its rows of `Snapshot.shifts`, and `window` its latest tallies, with the columns of `breakdowns`. The
    truth of shifts that ended by `due` should be in. No habit excuses more than `longest` days.
    """
    record = record[record["end"] > record["end"].max() - _HABIT_MEMORY]
    if not (known := has_truth(record)).any():
        return []
    passes = (record["units"] - record["rejected"])[known].sum()
    days = pd.Series(known, record["day"]).groupby(level=0).any().to_numpy()
    rule = _Rule(due, record["audited"][known].sum() / passes, _usual_gap(days), longest)
    audited = known & (record["audited"].to_numpy() > 0)
    tried = [(record, key, audited) for key in ("", "shift", "model", "product")]
    # A breakdown, such as a reviewer, may be given by the check itself, so here the audit of its shift has to do.
    tried += [(window, key, has_truth(window)) for key in breakdowns]
    # Later keys would mostly say the same again: the crew of an unaudited night is unaudited too.
    return next(filter(None, (list(rule.gaps(*one)) for one in tried)), [])


class _Rule(NamedTuple):
    due: datetime
    # Those of the whole line: the share of passes audited, and the usual working days from one audit to the next.
    share: float
    usual_gap: int
    longest: int

    def gaps(self, rows: pd.DataFrame, key: str, known: Flags) -> Iterator[TruthGap]:
        """The values of a key that are overdue. `known` says which rows have truth."""
        columns = [column_of(key)] if key else []
        parts, day = Groups.by(rows, columns), rows["day"].to_numpy("datetime64[D]").astype(np.int64)
        last_known, last_worked = np.full((2, parts.count), np.iinfo(np.int64).min)
        np.maximum.at(last_known, parts.of_row[known], day[known])
        np.maximum.at(last_worked, parts.of_row, day)
        waiting = day > parts.spread(last_known)
        overdue = waiting & (rows["end"] <= self.due).to_numpy()
        # A small part of a thin audit often goes without by chance.
        missed = self.share * parts.sum(overdue * (rows["units"] - rows["rejected"])) >= MISSED_CHECKS
        for part in np.flatnonzero(missed & (last_worked > day.max(initial=0) - RECENT.days)):
            own = parts.of_row == part
            usual = max(self.usual_gap, _usual_gap(np.isin(np.unique(day[own]), day[own & known])))
            if len(np.unique(day[own & overdue])) > min(max(1, ceil(_LEEWAY * usual)), self.longest):
                late = rows[own & waiting]
                audited = bool(late["audited"].any())
                check: TruthCheck = "reviews" if audited and late["reject_weight"].isna().mean() > 0.5 else "audits"
                value = str(late[columns[0]].iloc[0]) if key else ""
                yield TruthGap(
                    key, value, check, late["day"].nunique(), late["day"].min().date(), audited and check == "audits"
                )


def _usual_gap(known: Flags) -> int:
    """The working days without truth between two with it. One long stop is no habit, so it is the second longest."""
    gaps = np.sort(np.diff(np.flatnonzero(known)) - 1)
    return int(gaps[-2:][0]) if len(gaps) else 0
