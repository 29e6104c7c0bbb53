"""Reads the source once, and tallies each production day in it."""

import tempfile
from collections import Counter
from collections.abc import Callable, Collection, Iterator, Mapping, Sequence
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass, field, replace
from datetime import date, datetime
from itertools import chain
from typing import IO

import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc
import sqlalchemy as sa

from inspector.config import Config
from inspector.core import limits
from inspector.core.arrow_text import as_text
from inspector.core.background import two_at_a_time
from inspector.core.codes import BREAKDOWN, LABELS, Reason
from inspector.core.errors import InspectorError
from inspector.core.evidence import JoinedResults
from inspector.history.database import History
from inspector.history.days import DayState
from inspector.history.packing import PackedDay, pack_day
from inspector.history.tallies import load_escapes
from inspector.intake.guards import CodingClues
from inspector.intake.other_stations import CrossingUnits, rejects_known_from, with_other_rejects
from inspector.intake.plan import spans_of
from inspector.intake.results.applying import audit_names
from inspector.intake.results.join import Join
from inspector.intake.spool import Spool
from inspector.metrics.tally import Tallies, tally
from inspector.shifts import ONE_DAY, Calendar
from inspector.source.census import Census, SetAsideKey
from inspector.source.column_map import setting_of, wanted_fields
from inspector.source.reader import Reader, open_rows
from inspector.source.request import ReadRequest
from inspector.source.retests import fold_retests
from inspector.source.rows import Cleaner, count_aside

Progress = Callable[[str], None]


@dataclass(frozen=True)
class _Tallied:
    place: int
    digest: str
    repeats: Counter[SetAsideKey]
    clues: list[tuple[str, CodingClues]]
    # The places of the day's CrossingUnits, where there are stations.
    crossing: list[int]
    # What `truth_from` has added to the day's truth words and labels.
    result_words: Counter[str]
    result_labels: int


@dataclass
class Pull:
    """What one reading of the source found. The tallies wait in a temporary file."""

    history: History
    cleaner: Cleaner
    spool: Spool
    # The days that were not read: those asked for, less any that a changed result has made due.
    skipped: set[date]
    join: Join | None = None
    _tallied: dict[date, _Tallied] = field(default_factory=dict)
    # With `truth_from`: the lines that were known when each day's rows were numbered, which fix their order.
    _numbered: dict[date, set[str]] = field(default_factory=dict)

    @property
    def census(self) -> Census:
        return self.cleaner.census

    @property
    def clues(self) -> dict[str, CodingClues]:
        """For each station."""
        found: dict[str, CodingClues] = {}
        for station, clues in (pair for tallied in self._tallied.values() for pair in tallied.clues):
            found[station] = found.get(station, CodingClues()) + clues
        return found

    def digest(self, day: date) -> str:
        return self._tallied[day].digest if day in self._tallied else ""

    def packed(self, day: date) -> PackedDay | None:
        return self.spool.load(self._tallied[day].place) if day in self._tallied else None

    def labelled_rows(self, day: date) -> Iterator[pa.Table]:
        """The day's clean rows, retests too, with the truth that `truth_from` gives them."""
        if self.join and self.spool.sizes[day]:
            return filter(len, (part.rows for part in self.join.labelled(day, self._rows(day))))
        return self._rows(day)

    def store_results(self, connection: sa.Connection, states: Mapping[date, DayState]) -> list[JoinedResults]:
        """Keeps the results of `truth_from`, and says what became of them. `states` are those of the stored days."""
        return self.join.store(connection, states) if self.join else []

    def take_in(self, reader: Reader, progress: Progress) -> None:
        if self.join:
            self._read_and_join(self.join, reader, progress)
        else:
            self._read(reader, self.skipped, self._tally, progress)
        for day in sorted(self._tallied):
            if nearby := self._rejects_on_other_days(day):
                self._tally(day, nearby)
            tallied = self._tallied[day]
            self.census.aside.update(tallied.repeats)
            self.census.words["truth"].update(tallied.result_words)
            self.census.days[day] += replace(self.census.days[day], rows=0, labels=tallied.result_labels)

    def _read_and_join(self, join: Join, reader: Reader, progress: Progress) -> None:
        """No day can be tallied until all are read, since a later inspection of a serial may take its result."""

        def number(day: date) -> None:
            self._numbered[day] = set(self.census.lines)
            join.add_day(day, self._rows(day))

        def read(skipped: Collection[date]) -> None:
            self._read(reader, skipped, number, progress)
            for day in self.census.days.keys() - self._numbered.keys():
                number(day)

        self.cleaner.on_set_aside = join.note_set_aside
        with join.reading_results():
            read(self.skipped)
        progress("Joining the results")
        while due := join.resolve(self.census.days, self.skipped):
            # Every reading brings the rows that have no day, and they count once.
            for key in [key for key in self.census.aside if key.day is None]:
                del self.census.aside[key]
            self.skipped -= due
            read(self.skipped | self.census.days.keys())
        join.check_first_run()
        days = sorted(self.spool.sizes)
        for day, _ in zip(days, two_at_a_time(self._tally, days), strict=True):
            progress(f"Tallying {day}")

    def _read(
        self, reader: Reader, skipped: Collection[date], take: Callable[[date], None], progress: Progress
    ) -> None:
        """Hands `take` each day as soon as the stream has moved past it, while the database is still sending the rest.

        Should more rows of that day follow, it is taken once more at the end.
        """
        config, self.cleaner.skipped_days = self.cleaner.config, skipped
        request = ReadRequest(wanted_fields(config.source), spans_of(skipped, self.cleaner.calendar))
        taken: set[date] = set()
        waiting: set[date] = set()
        revisited: set[date] = set()
        with open_rows(reader, config, request) as chunks:
            for rows in self.cleaner.clean(chunks):
                days = self.spool.add(rows)
                revisited |= days & taken
                for day in sorted(waiting - days):
                    take(day)
                    taken.add(day)
                waiting = days - revisited
                progress(f"Reading the source: {self.spool.sizes.total():,} rows")
        # Rows of a day that were set aside may have come after those that count.
        for day in sorted(waiting | revisited | (self.join.stale_days & taken if self.join else set())):
            progress(f"Tallying {day}")
            take(day)

    def _rows(self, day: date) -> Iterator[pa.Table]:
        lines = self._numbered.get(day, self.census.lines)
        return filter(len, self.spool.rows(day, lines) if self.spool.sizes[day] else ())

    def _tally(self, day: date, nearby: Sequence[pd.DataFrame] = ()) -> None:
        config, calendar, aside = self.cleaner.config, self.cleaner.calendar, Census()
        audit, words, labels = audit_names(config), Counter[str](), list[int]()
        clues: list[tuple[str, CodingClues]] = []
        crossing: list[int] = []

        def with_results(join: Join) -> Iterator[pa.Table]:
            for part in join.labelled(day, self._rows(day)):
                words.update(part.words)
                labels.append(part.gained)
                if len(part.unreadable):
                    count_aside(
                        aside, calendar, part.unreadable, Reason.UNKNOWN_TRUTH, as_text(part.unreadable["word"])
                    )
                yield part.rows

        def tally_part(rows: pa.Table) -> Tallies:
            units, repeats = fold_retests(rows, audit, all_are_retests=config.source.repeats == "retests")
            for reason, own in repeats.items():
                count_aside(aside, calendar, own, reason, own["unit"] if reason is Reason.REPEATED_SERIAL else None)
            if {"station", "unit"} <= set(units.column_names):
                units = with_other_rejects(units, nearby)
                crossing.append(self.spool.save(CrossingUnits.of(units)))
            tallies = tally(units, day, calendar)
            _check_limits(config, tallies.counts)
            clues.extend(CodingClues.by_station(units).items())
            return tallies

        parts = filter(len, with_results(self.join)) if self.join else self._rows(day)
        # Unknown words among the results can leave a day with no rows.
        packed = pack_day(map(tally_part, chain([first], parts))) if (first := next(parts, None)) else None
        place, digest = self.spool.save(packed), packed.digest if packed else ""
        self._tallied[day] = _Tallied(place, digest, aside.aside, clues, crossing, words, sum(labels))

    def _rejects_on_other_days(self, day: date) -> list[pd.DataFrame]:
        """The rejects of the days before and after, if any of them bears the serial of one of this day's passes."""
        if not (own := self._tallied[day].crossing):
            return []
        beside = [self._tallied[other] for other in (day - ONE_DAY, day + ONE_DAY) if other in self._tallied]
        rejects = [self.spool.load(place).rejects for tallied in beside for place in tallied.crossing]
        if len(beside) < 2:
            # What an earlier run learnt from a day that was not read this time still holds.
            with self.history.reading() as connection:
                rejects.append(rejects_known_from(load_escapes(connection, day, day)))
        return rejects if any(self.spool.load(place).meets(pd.concat(rejects)) for place in own) else []


@contextmanager
def pull(
    history: History,
    reader: Reader,
    config: Config,
    calendar: Calendar,
    now: datetime,
    skipped_days: Collection[date] = (),
    progress: Progress = lambda _: None,
    forget_from: date | None = None,
) -> Iterator[Pull]:
    """One reading. From the day `forget_from` on, results that their source no longer holds are dropped."""
    with ExitStack() as files:

        def new_file() -> IO[bytes]:
            return files.enter_context(tempfile.TemporaryFile(prefix="inspector-"))

        try:
            join = Join(history, config, calendar, now, new_file, forget_from) if config.source.truth_from else None
            pulled = Pull(history, Cleaner(config, calendar, now), Spool(new_file()), set(skipped_days), join)
            pulled.take_in(reader, progress)
        except OSError as error:
            raise InspectorError(
                f"Cannot write to the temporary folder {tempfile.gettempdir()}: {error.strerror}. "
                "Free some space, or point TMPDIR at a larger disk. Nothing was changed."
            ) from None
        yield pulled


def _check_limits(config: Config, counts: pa.Table) -> None:
    if counts.num_rows <= limits.VALUES:
        return
    for name, column in wanted_fields(config.source).items():
        if name == "batch" and counts.num_rows > limits.BATCHES_A_SHIFT:
            batches = counts.group_by(["line", "shift"]).aggregate([("batch", "count_distinct")])
            most = pc.max(batches["batch_count_distinct"]).as_py()
            limits.refuse_above(limits.BATCHES_A_SHIFT, most, "batches in a shift", setting_of(name), column)
        elif name != "batch" and (name in LABELS or name.startswith(BREAKDOWN)):
            found = pc.count_distinct(counts[name]).as_py()
            limits.refuse_above(limits.VALUES, found, "values in a day", setting_of(name), column)
