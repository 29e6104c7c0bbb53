"""Reads the source once, and tallies each production day in it."""

import tempfile
from collections import Counter
from collections.abc import Callable, Collection, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from datetime import date, datetime

import pyarrow as pa
import pyarrow.compute as pc

from inspector.config import Config
from inspector.core import limits
from inspector.core.codes import BREAKDOWN, LABELS, Reason
from inspector.core.errors import InspectorError
from inspector.history.packing import PackedDay, pack_day
from inspector.intake.guards import CodingClues
from inspector.intake.plan import spans_of
from inspector.intake.spool import Spool
from inspector.metrics.tally import Tallies, tally
from inspector.shifts import Calendar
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
    retests: Counter[SetAsideKey]
    clues: CodingClues


@dataclass
class Pull:
    """What one reading of the source found. The tallies wait in a temporary file."""

    cleaner: Cleaner
    spool: Spool
    _tallied: dict[date, _Tallied] = field(default_factory=dict)

    @property
    def census(self) -> Census:
        return self.cleaner.census

    @property
    def clues(self) -> CodingClues:
        return sum((tallied.clues for tallied in self._tallied.values()), CodingClues())

    def digest(self, day: date) -> str:
        return self._tallied[day].digest if day in self._tallied else ""

    def packed(self, day: date) -> PackedDay | None:
        return self.spool.load(self._tallied[day].place) if day in self._tallied else None

    def take_in(self, chunks: Iterator[pa.RecordBatch], progress: Progress) -> None:
        """Tallies a day as soon as the stream has moved past it, while the database is still sending the rest.

        Should more rows of that day follow, it is tallied once more at the end.
        """
        waiting: set[date] = set()
        revisited: set[date] = set()
        for rows in self.cleaner.clean(chunks):
            days = self.spool.add(rows)
            revisited |= days & self._tallied.keys()
            for day in sorted(waiting - days):
                self._tally(day)
            waiting = days - revisited
            progress(f"Reading the source: {self.spool.sizes.total():,} rows")
        for day in sorted(waiting | revisited):
            progress(f"Tallying {day}")
            self._tally(day)
        for tallied in self._tallied.values():
            self.census.aside.update(tallied.retests)

    def _tally(self, day: date) -> None:
        retests, clues = Census(), []

        def tally_part(rows: pa.Table) -> Tallies:
            units, attempts = fold_retests(rows)
            if attempts.num_rows:
                count_aside(retests, self.cleaner.calendar, attempts, Reason.RETEST)
            tallies = tally(units, day, self.cleaner.calendar)
            _check_limits(self.cleaner.config, tallies.counts)
            clues.append(CodingClues.of(units))
            return tallies

        packed = pack_day(map(tally_part, filter(len, self.spool.rows(day, self.census.lines))))
        self._tallied[day] = _Tallied(self.spool.save(packed), packed.digest, retests.aside, sum(clues, CodingClues()))


@contextmanager
def pull(
    reader: Reader,
    config: Config,
    calendar: Calendar,
    now: datetime,
    skipped_days: Collection[date] = (),
    progress: Progress = lambda _: None,
) -> Iterator[Pull]:
    request = ReadRequest(wanted_fields(config.source), spans_of(skipped_days, calendar))
    with tempfile.TemporaryFile(prefix="inspector-") as file:
        pulled = Pull(Cleaner(config, calendar, now, skipped_days), Spool(file))
        try:
            with open_rows(reader, config, request) as chunks:
                pulled.take_in(chunks, progress)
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
