"""Reads the entries of `truth_from` into records, with the readers of the source."""

from collections.abc import Collection, Iterator
from contextlib import closing
from dataclasses import dataclass, field
from datetime import datetime
from zoneinfo import ZoneInfo

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from inspector.config import Config, TruthFrom
from inspector.config.source import Origin
from inspector.core import limits
from inspector.core.arrays import Flags
from inspector.core.arrow_text import as_text, coded, combined, trimmed
from inspector.core.codes import UNVERIFIED
from inspector.core.errors import ConfigError, InspectorError
from inspector.intake.results.keys import as_bytes, keys_of, name_codes
from inspector.intake.results.records import RESULT, SERIAL_BYTES, Records, ResultWords, number_of, where
from inspector.source import times
from inspector.source.plant_database import Database
from inspector.source.reader import read_ahead
from inspector.source.request import Chunks, ReadRequest
from inspector.source.serials import serials_of
from inspector.source.values import vocabulary

_WORDS = ("truth", "defect_type", "truth_source")
# Every zone's midnight falls on a quarter hour.
_QUARTER_HOUR = 900 * times.SECOND


@dataclass
class ResultReader:
    config: Config
    now: datetime
    # Those of earlier runs. New ones are added at the end, so that stored results keep their meaning.
    findings: list[ResultWords]
    # The entries that earlier runs have read.
    known: Collection[str]
    _places: dict[ResultWords, int] = field(default_factory=dict)

    def read(self) -> Iterator[Records]:
        """Every row that has a truth. One with no serial has the key 0."""
        self._places = {finding: place for place, finding in enumerate(self.findings)}
        for name, origin in self.config.source.results.items():
            try:
                with closing(read_ahead(self._chunks(name, origin), self.config.source.timeout)) as chunks:
                    zone = ZoneInfo(origin.timezone) if origin.timezone else self.config.source_zone
                    for rows, instants in _with_instants(chunks, times.TimeReader(zone, origin.time_format)):
                        yield self._records(name, rows, instants, _is_midnight(instants, zone))
            except InspectorError as error:
                raise type(error)(f"The results in '{name}': {_as_entry(str(error), origin)}") from None

    def _chunks(self, name: str, origin: TruthFrom) -> Chunks:
        config, source = self.config, self.config.source
        fields = {"time" if ours == "changed_at" else ours: theirs for ours, theirs in origin.columns if theirs}
        if origin.files is None:
            own = {key: getattr(origin, key) for key in Origin.model_fields} | {"url": origin.url or source.url}
            as_source = source.model_copy(
                update=own | {"columns": source.columns.model_copy(update={"changed_at": None})}
            )
            yield from Database(config.model_copy(update={"source": as_source})).read(ReadRequest(fields))
            return
        from inspector.source.files.export import find_exports

        # A folder whose files have been cleared away is like an emptied table.
        for export in find_exports(origin.files, config.folder, may_be_cleared=name in self.known):
            yield from export.read(fields, origin.encoding, origin.sheet)

    def _records(self, name: str, rows: pa.RecordBatch, instants: times.Micros, day_only: Flags) -> Records:
        source, records = self.config.source, np.zeros(rows.num_rows, RESULT)
        serials = serials_of(rows["unit"], source)
        records["key"], records["spelling"] = keys_of(serials)
        records["serial"], records["time"] = as_bytes(serials, SERIAL_BYTES), instants
        records["line"] = name_codes(rows, "line", self.config.renamed) if source.columns.line else 0
        records["batch"], records["seen"] = name_codes(rows, "batch"), number_of(self.now.date())

        words = {role: coded(rows[role]) for role in _WORDS if role in rows.schema.names}
        kinds = combined([day_only.view(np.int8), *(column.codes for column in words.values())])
        member = np.empty(kinds.max() + 1, np.intp)
        member[kinds] = np.arange(len(kinds))
        said = {role: column.values.take(column.codes[member]).to_pylist() for role, column in words.items()}
        columns = [said.get(role, [""] * len(member)) for role in _WORDS]
        findings = map(ResultWords, [name] * len(member), *columns, day_only[member].tolist())
        records["finding"] = np.array([self._place(finding) for finding in findings]).take(kinds)
        return where(records, words["truth"].map(vocabulary(source.values.truth).meaning, np.int8) != UNVERIFIED)

    def _place(self, finding: ResultWords) -> int:
        if finding not in self._places:
            if len(self.findings) >= limits.FINDINGS:
                raise ConfigError(
                    f"`source.columns`: truth, defect type and truth source come in more than {limits.FINDINGS:,} "
                    "combinations, which is the limit. One looks like a serial or free text: name another column."
                )
            self._places[finding] = len(self.findings)
            self.findings.append(finding)
        return self._places[finding]


def _as_entry(message: str, origin: TruthFrom) -> str:
    """A reader's message, naming the settings of `truth_from` in place of the source's."""
    message = message.replace("`source.columns.time`", "`source.columns.changed_at`")
    for key in (*TruthFrom.model_fields.keys() - {"url"}, *(["url"] if origin.url else [])):
        message = message.replace(f"`source.{key}", f"`source.truth_from.{key}")
    return message


def _with_instants(chunks: Chunks, reader: times.TimeReader) -> Iterator[tuple[pa.RecordBatch, times.Micros]]:
    """Each chunk with its times, BLANK where a row has none that can be used. Raises if most cannot be read."""
    unsettled, read, unreadable, example = [], 0, 0, ""

    def dated(rows: pa.RecordBatch) -> tuple[pa.RecordBatch, times.Micros]:
        nonlocal read, unreadable, example
        if "time" not in rows.schema.names:
            return rows, np.full(rows.num_rows, times.BLANK)
        instants = np.array(reader.read(rows["time"]))
        if (left := instants == times.UNREADABLE).any():
            days = trimmed(as_text(rows["time"].filter(left)))
            instants[left] = reader.read(pc.binary_join_element_wise(days, "00:00", " "))
        if (left := instants == times.UNREADABLE).any():
            unreadable, example = unreadable + int(left.sum()), rows["time"].filter(left)[0].as_py()
        read += int((instants > times.UNREADABLE).sum())
        return rows, np.where(times.is_plausible(instants), instants, times.BLANK)

    for chunk in chunks:
        try:
            yield dated(chunk)
        except ConfigError:
            # A later file may settle the order of day and month.
            unsettled.append(chunk)
    yield from map(dated, unsettled)
    if unreadable > read:
        raise ConfigError(
            f"`source.columns.time`: most values are not a date, such as '{str(example)[:40]}'. "
            'Name another column, or set `source.time_format`, like "%d/%m/%y".'
        )


def _is_midnight(instants: times.Micros, zone: ZoneInfo) -> Flags:
    """Which times stand for a whole day."""
    found = np.asarray((instants % _QUARTER_HOUR == 0) & (instants != times.BLANK))
    walls = pd.to_datetime(instants[found], unit="us", utc=True).tz_convert(zone)
    found[found] = (walls.hour == 0) & (walls.minute == 0)
    return found
