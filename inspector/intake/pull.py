"""Reads the source once, and tallies each production day in it."""

import tempfile
from collections import Counter
from collections.abc import Callable, Collection, Iterator, Sequence
from contextlib import closing, contextmanager
from dataclasses import dataclass, field
from datetime import date, datetime

import pyarrow as pa
import pyarrow.compute as pc

from inspector.config import Config
from inspector.core import limits
from inspector.core.codes import BREAKDOWN, LABELS, Reason
from inspector.core.errors import InspectorError
from inspector.history.packing import PackedDay, pack_day
from inspector.intake.guards import Signs
from inspector.intake.spool import Shelf, Spool
from inspector.metrics.tally import Tallies, tally
from inspector.shifts import Calendar
from inspector.source.census import Aside, Census
from inspector.source.column_map import setting_of, wanted_fields
from inspector.source.reader import Reader, read_ahead
from inspector.source.retests import fold_retests
from inspector.source.rows import Cleaner, count_aside
from inspector.source.sql import Span

Progress = Callable[[str], None]


@dataclass(frozen=True)
class _Tallied:
    place: int
    digest: str
    retests: Counter[Aside]
    signs: Signs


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
    def signs(self) -> Signs:
        return sum((tallied.signs for tallied in self._tallied.values()), Signs())

    def digest(self, day: date) -> str:
        return self._tallied[day].digest if day in self._tallied else ""

    def packed(self, day: date) -> PackedDay | None:
        return self.spool.shelf.get(self._tallied[day].place) if day in self._tallied else None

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
        retests, signs = Census(), []

        def tally_part(rows: pa.Table) -> Tallies:
            units, attempts = fold_retests(rows)
            if attempts.num_rows:
                count_aside(retests, self.cleaner.calendar, attempts, Reason.RETEST)
            tallies = tally(units, day, self.cleaner.calendar)
            _check_limits(self.cleaner.config, tallies.counts)
            signs.append(Signs.of(units))
            return tallies

        packed = pack_day(map(tally_part, filter(len, self.spool.rows(day, self.census.lines))))
        self._tallied[day] = _Tallied(self.spool.shelf.put(packed), packed.digest, retests.aside, sum(signs, Signs()))


@contextmanager
def pull(
    reader: Reader,
    config: Config,
    calendar: Calendar,
    now: datetime,
    skipped_days: Collection[date] = (),
    skip: Sequence[Span] = (),
    progress: Progress = lambda _: None,
) -> Iterator[Pull]:
    with tempfile.TemporaryFile(prefix="inspector-") as file:
        pulled = Pull(Cleaner(config, calendar, now, skipped_days), Spool(Shelf(file)))
        try:
            with closing(read_ahead(reader.read(wanted_fields(config.source), skip), config.source.timeout)) as chunks:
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
