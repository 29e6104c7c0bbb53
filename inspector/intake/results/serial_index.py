"""Every inspection that a result could belong to: those read tonight, and those of other days from the history."""

from collections.abc import Collection, Iterable, Iterator, Mapping
from dataclasses import dataclass, field
from datetime import date

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc
import sqlalchemy as sa
from numpy.typing import NDArray

from inspector.config import Config
from inspector.core.arrow_text import as_text
from inspector.core.background import two_at_a_time
from inspector.core.codes import UNVERIFIED
from inspector.history import results as stored
from inspector.history.database import History, open_history
from inspector.history.days import DayState
from inspector.history.packing import pack_table
from inspector.intake.results.account import Reach
from inspector.intake.results.keys import ZERO, keys_of, mixed, name_codes
from inspector.intake.results.records import INSPECTION, Records, from_table, number_of, to_table, together, where
from inspector.intake.spool import Spool


def inspections_of(rows: pa.Table | pa.RecordBatch, serials: pa.Array, config: Config) -> Records:
    records = np.zeros(rows.num_rows, INSPECTION)
    records["key"], records["spelling"] = keys_of(serials)
    records["time"], records["line"] = rows["time"].to_numpy(), name_codes(rows, "line", config.renamed)
    records["batch"], records["station"] = name_codes(rows, "batch"), name_codes(rows, "station")
    return records


def with_known_truth(config: Config, units: pd.DataFrame) -> pd.DataFrame:
    """Clean rows of the source, with the truth that the last run joined to them. Days outside the index keep theirs."""
    rows = pa.Table.from_pandas(units[["time", "station", "unit"]], preserve_index=False)
    asked, truth = _moments(inspections_of(rows, as_text(rows["unit"]), config)), units["truth"].to_numpy().copy()
    with open_history(config) as history, history.reading() as connection:
        for ordinal, own in units.reset_index(drop=True).groupby("day").groups.items():
            if (table := stored.load_serials(connection, date.fromordinal(int(str(ordinal))))) is not None:
                known = pd.Series(table["truth"].to_numpy(), _moments(from_table(table, INSPECTION)))
                found = known.groupby(level=0).max().reindex(asked[own], fill_value=UNVERIFIED)
                truth[own] = np.maximum(truth[own], found.to_numpy())
    return units.assign(truth=np.where(units["unit"] == "", units["truth"], truth))


def _moments(records: Records) -> NDArray[np.uint64]:
    return mixed(mixed(records["key"] ^ records["time"].astype(np.uint64)) ^ records["station"])


@dataclass
class SerialIndex:
    history: History
    config: Config
    spool: Spool
    reach: Reach = field(default_factory=Reach)
    # The least and greatest serial of each day that is known.
    ends: dict[date, tuple[str, str]] = field(default_factory=dict)
    # For the days read tonight: the places in the spool of their records, and of their rows' truth.
    _read: dict[date, int] = field(default_factory=dict)
    _truth: dict[date, int] = field(default_factory=dict)

    def __post_init__(self) -> None:
        with self.history.reading() as connection:
            self.ends = stored.indexed_days(connection)

    def add(self, day: date, parts: Iterable[pa.Table], set_aside: Iterable[Records]) -> None:
        """Takes in a day that was read. Its rows are numbered in the order of `parts`."""
        records, ends = list[Records](), list[str]()
        for rows in parts:
            records.append(own := inspections_of(rows, serials := as_text(rows["unit"]), self.config))
            own["rejected"] = rows["rejected"].to_numpy()
            named = serials if own["key"].all() else serials.filter(own["key"] > 0)
            ends += filter(None, pc.min_max(named).as_py().values())
        counted, fresh = sum(map(len, records)), together([*records, *set_aside], INSPECTION)
        fresh["row"], fresh["left_out"][counted:], fresh["truth"] = np.arange(len(fresh)), True, UNVERIFIED
        # As in `are_zeros`, but on keys, which spares a second pass over the text.
        if pd.DataFrame(fresh[fresh["key"] == ZERO][["line", "station", "batch"]]).duplicated().any():
            fresh["key"][fresh["key"] == ZERO] = 0
        if len(before := self._stored(day)) and not np.array_equal(before["key"], fresh["key"]):
            # With no fewer rows, a station that is missing has only been renamed.
            was, now = (own["key"] ^ mixed(own["station"] * (len(fresh) < len(before))) for own in (before, fresh))
            gone = before[~pd.Index(was).isin(now)]
            gone["gone"] = True
            fresh, ends = together([fresh, gone], INSPECTION), [*ends, *(self.ends[day] if len(gone) else ())]
        self._read[day] = self.spool.save(fresh)
        self.ends[day] = (min(ends, default=""), max(ends, default=""))

    def note_truth(self, day: date, truth: NDArray[np.int8]) -> None:
        self._truth[day] = self.spool.save(truth)

    def days(self, skipped: Collection[date]) -> Iterator[Records]:
        """The inspections that have a serial, a day at a time."""
        for day, ends in self.ends.items():
            records = self.spool.load(self._read[day]) if day in self._read else self._stored(day)
            if len(records := where(records, records["key"] > 0)):
                records["day"] = number_of(day)
                records["gone"] |= day not in self._read and day not in skipped
                self._extend_reach(records, ends)
                yield records

    def store(self, connection: sa.Connection, states: Mapping[date, DayState], first_day: date) -> None:
        """Keeps the days from `first_day` on."""
        deleted = {day for day, state in states.items() if state is DayState.CURRENT and day not in self._read}
        stored.delete_serials(connection, {day for day in self.ends if day < first_day or day in deleted})

        def packed(day: date) -> bytes:
            records = self.spool.load(self._read[day])
            if day in self._truth:
                truth = self.spool.load(self._truth[day])
                records["truth"][: len(truth)] = truth
            if states.get(day, DayState.CURRENT) is DayState.CURRENT:
                records = where(records, ~records["gone"])
            return pack_table(to_table(records, "day", "row"))

        days = [day for day in self._read if day >= first_day]
        for day, own in zip(days, two_at_a_time(packed, days), strict=True):
            stored.save_serials(connection, day, own, self.ends[day])

    def _stored(self, day: date) -> Records:
        with self.history.reading() as connection:
            table = stored.load_serials(connection, day)
        return np.empty(0, INSPECTION) if table is None else from_table(table, INSPECTION)

    def _extend_reach(self, records: Records, ends: tuple[str, str]) -> None:
        reach, (codes, posts) = self.reach, pd.factorize(records["line"] ^ (records["station"] >> 1))
        latest = np.zeros(len(posts), np.int64)
        np.maximum.at(latest, codes, time := np.ascontiguousarray(records["time"]))
        for post, last in zip(posts.tolist(), latest.tolist(), strict=True):
            reach.latest[post] = max(reach.latest.get(post, 0), last)
        reach.first = min(reach.first, int(time.min()))
        reach.serials.update(filter(None, ends))
