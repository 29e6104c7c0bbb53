"""One run's join. Results and inspections are both dealt into groups by serial, so that a few groups at a time can be
matched; what has joined is then dealt into days."""

import threading
from collections import defaultdict
from collections.abc import Callable, Collection, Iterator, Mapping
from contextlib import contextmanager
from datetime import date, datetime, time, timedelta
from typing import IO

import numpy as np
import pyarrow as pa
import sqlalchemy as sa

from inspector.config import Config
from inspector.core.arrays import Flags, Ints
from inspector.core.background import in_background, two_at_a_time
from inspector.core.errors import ConfigError
from inspector.core.evidence import JoinedResults
from inspector.history import results as stored
from inspector.history.database import History
from inspector.history.days import DayState, load_days
from inspector.history.packing import pack_table
from inspector.intake.results import records as rec
from inspector.intake.results.account import Account, JoinOutcome
from inspector.intake.results.applying import Labelled, Meanings
from inspector.intake.results.corrections import Compared, Corrections, compare
from inspector.intake.results.matching import Matches, match
from inspector.intake.results.reading import ResultReader
from inspector.intake.results.records import (
    RecordGroups,
    Records,
    ResultWords,
    key_groups,
    key_ranges,
    number_of,
    where,
)
from inspector.intake.results.serial_index import SerialIndex, inspections_of
from inspector.intake.spool import Spool
from inspector.shifts import ONE_DAY, Calendar, to_micros
from inspector.source.serials import serials_of
from inspector.source.times import BLANK
from inspector.text.result_messages import nothing_joins

# A flag for each start of a key, 16 MB in all, spares dealing the inspections that no result asks for.
_FLAG_BITS = 24


class Join:
    """Read the results, add the days that were read, `resolve`, take each day `labelled`, and `store`."""

    def __init__(
        self,
        history: History,
        config: Config,
        calendar: Calendar,
        now: datetime,
        new_file: Callable[[], IO[bytes]],
        forget_from: date | None,
    ) -> None:
        self.history, self.config, self.now, self._new_file = history, config, now, new_file
        self._today = calendar.plant.day_of(now)
        # A date may be a calendar day or a production day, which ends the next morning.
        whole_day = calendar.plant.day_start(self._today + ONE_DAY) - datetime.combine(self._today, time(), config.zone)
        self._day_span = max(whole_day, ONE_DAY) // timedelta(microseconds=1) - 1
        self._forget_from = rec.DAYS if forget_from is None else max(number_of(forget_from), 0)
        self._spool = Spool(new_file())
        self.index = SerialIndex(history, config, self._spool)
        self._read, self._stored = RecordGroups(new_file(), rec.RESULT), RecordGroups(new_file(), rec.RESULT)
        self._asked = np.zeros(2**_FLAG_BITS, bool)
        # The days that have had rows set aside since they were added.
        self.stale_days: set[date] = set()
        self._set_aside: dict[date, list[int]] = defaultdict(list)
        with history.reading() as connection:
            self._notes, self._days = stored.load_result_notes(connection), load_days(connection)
            for table in stored.load_results(connection):
                self._deal(rec.from_table(table, rec.RESULT), self._stored)
        self._findings = [ResultWords(*finding) for finding in self._notes.findings]

    @contextmanager
    def reading_results(self) -> Iterator[None]:
        """Reads the results while the block reads the inspections, since both mostly wait for a database."""
        abandoned = threading.Event()

        def read() -> None:
            known = [entry.name for entry in self._notes.recent]
            for results in ResultReader(self.config, self.now, self._findings, known).read():
                if abandoned.is_set():
                    return
                self._deal(results, self._read)

        reading = in_background(read)
        try:
            yield
            reading.result()
        finally:
            abandoned.set()

    def note_set_aside(self, rows: pa.RecordBatch) -> None:
        """Remembers rows that are not counted, so that their results are not taken for unmatched."""
        records = inspections_of(rows, serials_of(rows["unit"], self.config.source), self.config)
        for ordinal in np.unique(days := rows["day"].to_numpy()).tolist():
            self.stale_days.add(day := date.fromordinal(ordinal))
            self._set_aside[day].append(self._spool.save(where(records, days == ordinal)))

    def add_day(self, day: date, parts: Iterator[pa.Table]) -> None:
        self.stale_days.discard(day)
        self.index.add(day, parts, map(self._spool.load, self._set_aside[day]))

    def resolve(self, read: Collection[date], skipped: Collection[date]) -> set[date]:
        """Joins every result. Returns the skipped days whose results have changed, which must be read after all."""
        inspections = RecordGroups(self._new_file(), rec.INSPECTION)
        for records in self.index.days(skipped):
            records = where(records, self._asked[_flag_of(records)])
            inspections.add(records, key_groups(records))
        self._joined, self._parts = RecordGroups(self._new_file(), rec.JOINED), list[int]()
        self._account, self._changed = Account(self.config, self._findings, self.now), np.zeros(rec.DAYS, bool)
        self._unindexed, self._is_read = _flags(self._days.keys() - self.index.ends.keys()), _flags(read)
        self._unmatched, self._is_dirty = RecordGroups(self._new_file(), rec.RESULT), False

        ranges = list(key_ranges(self._read, self._stored, inspections))
        corrections = Corrections(self._findings, self.config.source.results)
        spans = np.array([finding.day_only * self._day_span for finding in self._findings], np.int64)

        def compare_range(keys: tuple[int, int]) -> Compared:
            return compare(self._stored.between(*keys), self._read.between(*keys))

        def match_range(keys: tuple[int, int]) -> tuple[Compared, Records, Records, Matches, Records]:
            results, corrected = corrections.standing(compared := compare_range(keys))
            forgotten = results["gone"] & (results["last"] >= self._forget_from)
            dropped, results = rec.together([corrected, results[forgotten]], rec.RESULT), where(results, ~forgotten)
            matches = match(results, spans[results["finding"]], own := inspections.between(*keys))
            return compared, dropped, results, matches, own.take(matches.inspections)

        for compared in two_at_a_time(compare_range, ranges if self._notes.findings else ()):
            corrections.survey(compared)
        must_search = False
        for compared, dropped, results, matches, found in two_at_a_time(match_range, ranges):
            self._changed[dropped["first"]] = self._changed[dropped["last"]] = True
            has_gone = not compared.missing["gone"].all()
            self._is_dirty |= bool(compared.is_new.any() or len(dropped) or has_gone or compared.any_returned)
            unmatched = self._join(results, matches, found)
            is_defect = self._account.is_defect[results["finding"]]
            must_search |= bool(((unmatched & is_defect)[: len(compared.is_new)] & compared.is_new).any())
            self._parts.append(self._spool.save(pack_table(rec.to_table(results, "serial"))))
        reach = self.index.reach
        has_older_days = any(kept.count.last < reach.first for kept in self._days.values())
        for keys in key_ranges(self._unmatched):
            self._account.count_unmatched(self._unmatched.between(*keys), reach, has_older_days)

        only_finds = self._account.only_finds
        self._meanings = Meanings.of(self.config, self._findings, only_finds)
        # A new defect that the index does not know may be of a day that is older than the index.
        due = self._changed | (self._unindexed & must_search)
        due |= only_finds != {entry.name for entry in self._notes.recent if entry.only_finds}
        ahead = {day for day, kept in self._days.items() if kept.count.last > to_micros(self.now)}
        return {day for day in skipped if due[number_of(day)]} - ahead

    def check_first_run(self) -> None:
        """Raises if this is the first run, and results that should have joined have all failed to."""
        entries = self._account.summary()
        if not self._days and self.index.reach.latest and not any(entry.joined or entry.left_out for entry in entries):
            for entry in (entry for entry in entries if entry.is_trouble):
                raise ConfigError(nothing_joins(entry, sorted(self.index.reach.serials)[:1]))

    def labelled(self, day: date, parts: Iterator[pa.Table]) -> Iterator[Labelled]:
        """The day's rows with their results. `parts` are those that `add_day` was given."""
        joined, start, truth = self._joined.between(number_of(day), number_of(day) + 1), 0, []
        for rows in parts:
            own = where(joined, (joined["row"] >= start) & (joined["row"] < start + len(rows))).copy()
            own["row"] -= start
            start += len(rows)
            truth.append((labelled := self._meanings.label(rows, own)).truth)
            yield labelled
        self.index.note_truth(day, np.concatenate([np.empty(0, np.int8), *truth]))

    def store(self, connection: sa.Connection, states: Mapping[date, DayState]) -> list[JoinedResults]:
        if self._is_dirty:
            stored.replace_results(connection, map(self._spool.load, self._parts))
        stored.save_result_notes(
            connection, stored.ResultNotes(self._findings, self._account.summary(only_recent=True))
        )
        self.index.store(connection, states, self._today + -self.config.source.keep_serials)
        return self._account.summary()

    def _deal(self, results: Records, into: RecordGroups) -> None:
        self._asked[_flag_of(results)] = True
        into.add(results, key_groups(results))

    def _join(self, results: Records, matches: Matches, found: Records) -> Flags:
        """Gives results to the inspections `found` for them, notes their days, and returns which results fit none."""
        owners, _, ambiguous, left_out = matches
        first, last = results["first"].copy(), results["last"].copy()
        # A result whose day has left the index stays there, whatever other unit bears its serial.
        settled = self._unindexed[first] | self._unindexed[last]
        is_late = found["gone"] & ((last == 0) | results["late"])[owners]
        too_late = np.zeros(len(results), bool)
        too_late[owners[is_late]] = True
        taken = ~is_late & (~settled[owners] | ((found["day"] >= first[owners]) & (found["day"] <= last[owners])))
        owners, found = owners[taken], where(found, taken)

        new_first, new_last = np.where(settled, first, rec.DAYS - 1), last * settled
        np.minimum.at(new_first, owners, days := np.ascontiguousarray(found["day"]))
        np.maximum.at(new_last, owners, days)
        results["first"], results["last"] = new_first * (new_last > 0), new_last
        moved = (results["first"] != first) | (new_last != last)
        self._changed[first[moved]] = self._changed[last[moved]] = self._changed[days[moved[owners]]] = True
        self._is_dirty |= bool((moved | (results["late"] != too_late)).any())
        results["late"] = too_late

        joined = np.empty(len(found), rec.JOINED)
        joined["row"], joined["day"] = found["row"], days
        joined["time"], joined["finding"] = results["time"][owners], results["finding"][owners]
        delays = np.where(joined["time"] == BLANK, found["time"], joined["time"]) - found["time"]
        self._account.note_joins(joined["finding"], delays, ~found["rejected"])
        joined = where(joined, self._is_read[days] & ~found["gone"])
        self._joined.add(joined, np.ascontiguousarray(joined["day"]))

        choices = [JoinOutcome.TOO_LATE, JoinOutcome.JOINED, JoinOutcome.AMBIGUOUS, JoinOutcome.LEFT_OUT]
        outcomes = np.select([too_late, new_last > 0, ambiguous, left_out], choices, JoinOutcome.UNMATCHED).astype(
            np.int8
        )
        unmatched = np.asarray(outcomes == JoinOutcome.UNMATCHED)
        self._account.count(where(results, ~unmatched), outcomes[~unmatched])
        self._unmatched.add(results[unmatched], key_groups(results[unmatched]))
        return unmatched


def _flag_of(records: Records) -> Ints:
    return np.asarray(records["key"] >> np.uint64(64 - _FLAG_BITS)).view(np.int64)


def _flags(days: Collection[date]) -> Flags:
    flags = np.zeros(rec.DAYS, bool)
    flags[[number_of(day) for day in days]] = True
    return flags
