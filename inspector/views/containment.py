"""The passed units to contain for an alert: batches from the history, serials from the source."""

from dataclasses import dataclass
from datetime import date, datetime, timedelta
from typing import NamedTuple

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from inspector.analysis.snapshot import Slice, Snapshot
from inspector.analysis.suspects import PLACE, suspect_batches, suspect_window
from inspector.config import Config, Words
from inspector.core.alert import Alert
from inspector.core.arrow_text import coded_or_blank
from inspector.core.codes import DEFECT, GOOD, NoSerials
from inspector.core.errors import ConfigError, InspectorError
from inspector.intake.results.serial_index import with_known_truth
from inspector.metrics.station_scope import on_plant_scale
from inspector.shifts import Calendar, to_micros
from inspector.source.column_map import wanted_fields
from inspector.source.reader import open_rows, reader_for
from inspector.source.request import ReadRequest
from inspector.source.rows import Cleaner
from inspector.source.values import ANY_OTHER

SUSPECT_FIELDS = ("line", "day", "shift", "batch", "unit", "time", "score", "truth", "units", "note")
_INSTANT = timedelta(microseconds=1)


class SuspectPlace(NamedTuple):
    """A batch or, in a plant that has none, a shift."""

    name: str
    first: date
    last: date
    passed: int
    known_escapes: int


@dataclass(frozen=True)
class Containment:
    """What the history says of the units to contain. It outlives the snapshot, since the source can be slow."""

    config: Config
    calendar: Calendar
    now: datetime
    line: str
    station: str | None
    start: datetime
    end: datetime
    batches: pd.DataFrame

    @classmethod
    def of(cls, snapshot: Snapshot, alert: Alert) -> "Containment":
        if alert.line is None:
            raise ConfigError(f"Alert {alert.id} is about no one line, so it has no units to contain.")
        (start, end), batches = suspect_window(snapshot, alert), suspect_batches(snapshot, alert)
        return cls(snapshot.config, snapshot.calendar, snapshot.now, alert.line, alert.station, start, end, batches)

    def places(self) -> list[SuspectPlace]:
        """The batches or shifts to contain, those with most escapes first."""
        groups = self.batches.groupby(["batch"] if self.config.source.columns.batch else ["day", "shift"], sort=False)
        days, sums = groups["day"], groups[["passed", "escapes"]].sum()
        first, last = ([day.date() for day in ends] for ends in (days.min(), days.max()))
        places = map(SuspectPlace, sums.index.get_level_values(-1), first, last, sums["passed"], sums["escapes"])
        return sorted(places, key=lambda place: -place.known_escapes)

    def hold_list(self) -> tuple[pd.DataFrame, InspectorError | None]:
        """Every unit to hold, in SUSPECT_FIELDS, and the error if the source failed and only batches are listed."""
        if not self.config.source.columns.unit:
            return self._listed(None, NoSerials.NO_COLUMN), None
        try:
            return self._listed(self._passed_units(), NoSerials.PURGED), None
        except InspectorError as error:
            return self._listed(None, NoSerials.SOURCE_FAILED), error

    def _passed_units(self) -> pd.DataFrame:
        """Every unit that the source shows as passed in the window, on any attempt."""
        config, calendar, line = self.config, self.calendar, self.line
        start, end, now, reader = self.start, self.end, self.now, reader_for(config)
        skip = [(start - timedelta(days=3650), start), (end + _INSTANT, max(now, end + _INSTANT))]
        cleaner, parts = Cleaner(_accepting_any_word(config), calendar, now), []
        with open_rows(reader, config, ReadRequest(wanted_fields(config.source), skip)) as chunks:
            for rows in cleaner.clean(chunks):
                time = rows["time"].to_numpy()
                inside = (time >= to_micros(start)) & (time < to_micros(end)) & (rows["rejected"].to_numpy() == 0)
                rows = rows.filter(inside & np.asarray(pc.is_in(rows["line"], pa.array(config.names_of(line)))))
                labels = {name: coded_or_blank(rows, name) for name in ("batch", "unit", "station")}
                texts = {name: label.values.take(label.codes) for name, label in labels.items()}
                numbers = {name: rows[name] for name in ("time", "day", "place", "score", "truth")}
                parts.append(pa.table(numbers | texts))
        if not sum(map(len, parts)):
            return pd.DataFrame(columns=[*PLACE, "unit", "time", "score", "truth"])
        units: pd.DataFrame = pa.concat_tables(parts).to_pandas().sort_values(["time", "unit"])
        units = Slice(station=self.station).of(units)
        if config.source.truth_from:
            units = with_known_truth(config, units)
        units = units[~units.duplicated(["day", "batch", "unit"]) | (units["unit"] == "")]
        days = pd.to_datetime(units["day"] - datetime(1970, 1, 1).toordinal(), unit="D").astype("datetime64[s]")
        names = {
            (day, place): shift.name
            for day in days.unique()
            for place, shift in enumerate(calendar.rota(line).shifts(day.date()))
        }
        return units.assign(
            day=days,
            shift=pd.MultiIndex.from_arrays([days, units["place"]]).map(names),
            time=pd.to_datetime(units["time"], unit="us", utc=True).dt.tz_convert(config.zone),
            score=on_plant_scale(config, units["score"], units["station"]),
            truth=units["truth"].map({DEFECT: "defect", GOOD: "good"}),
        ).drop(columns="place")

    def _listed(self, units: pd.DataFrame | None, why: NoSerials) -> pd.DataFrame:
        """A row for each unit, and one for each batch whose serials are missing, with `why` as its note."""
        batches, parts = self.batches, []
        missing = batches.set_index(PLACE)["passed"]
        if units is not None and len(units):
            listed = units.groupby(PLACE).size().reindex(missing.index, fill_value=0)
            # The history counts whole shifts, so a shift that the fix cuts short is expected to list fewer.
            cut_short = (batches["end"] > self.end).to_numpy() & batches["day"].isin(units["day"]).to_numpy()
            missing = (missing - listed)[~cut_short]
            parts.append(units.assign(units=1))
        parts.insert(0, missing[missing > 0].rename("units").reset_index().assign(note=why))
        return pd.concat(parts, ignore_index=True).assign(line=self.line).reindex(columns=list(SUSPECT_FIELDS))


def _accepting_any_word(config: Config) -> Config:
    """The config with every unknown word given a meaning, since none is a reason to leave a unit off the list."""

    def with_other(words: Words, meaning: str) -> Words:
        if ANY_OTHER in (*words.defect, *words.good, *words.unknown):
            return words
        return words.model_copy(update={meaning: (*getattr(words, meaning), ANY_OTHER)})

    source, values = config.source, config.source.values
    lenient = {"verdict": with_other(values.verdict, "good"), "truth": with_other(values.truth, "unknown")}
    return config.model_copy(update={"source": source.model_copy(update={"values": values.model_copy(update=lenient)})})
