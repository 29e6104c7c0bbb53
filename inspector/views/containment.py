"""The passed units to contain for an alert: batches from the history, serials from the source."""

from datetime import datetime, timedelta

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from inspector.analysis.suspects import PLACE
from inspector.config import Config, Words
from inspector.core.arrow_text import as_text, trimmed
from inspector.core.codes import DEFECT, GOOD
from inspector.shifts import Calendar, to_micros
from inspector.source.column_map import wanted_fields
from inspector.source.reader import Reader, open_rows
from inspector.source.request import ReadRequest
from inspector.source.rows import Cleaner
from inspector.source.values import ANY_OTHER

SUSPECT_FIELDS = ("line", "day", "shift", "batch", "unit", "time", "score", "truth", "units", "note")
_INSTANT = timedelta(microseconds=1)


def passed_units(
    reader: Reader, config: Config, calendar: Calendar, line: str, window: tuple[datetime, datetime], now: datetime
) -> pd.DataFrame:
    """Every unit that the source shows as passed in the window, on any attempt."""
    start, end = window
    skip = [(start - timedelta(days=3650), start), (end + _INSTANT, max(now, end + _INSTANT))]
    cleaner, parts = Cleaner(_doubting_nothing(config), calendar, now), []
    with open_rows(reader, config, ReadRequest(wanted_fields(config.source), skip)) as chunks:
        for rows in cleaner.clean(chunks):
            time = rows["time"].to_numpy()
            inside = (time >= to_micros(start)) & (time < to_micros(end)) & (rows["rejected"].to_numpy() == 0)
            rows = rows.filter(inside & np.asarray(pc.equal(rows["line"], line)))
            blank = pa.repeat("", rows.num_rows)
            texts = {
                name: trimmed(as_text(rows[name])) if name in rows.schema.names else blank for name in ("batch", "unit")
            }
            parts.append(pa.table({name: rows[name] for name in ("time", "day", "place", "score", "truth")} | texts))
    if not sum(map(len, parts)):
        return pd.DataFrame(columns=[*PLACE, "unit", "time", "score", "truth"])
    units = pa.concat_tables(parts).to_pandas().sort_values(["time", "unit"])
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
        score=config.source.scale.convert(units["score"]),
        truth=units["truth"].map({DEFECT: "defect", GOOD: "good"}),
    ).drop(columns="place")


def suspects_table(
    line: str, batches: pd.DataFrame, units: pd.DataFrame | None, end: datetime, why: str
) -> pd.DataFrame:
    """A row for each unit, and one for each batch whose serials are missing, with `why` as its note."""
    missing = batches.set_index(PLACE)["passed"]
    if units is not None and len(units):
        listed = units.groupby(PLACE).size().reindex(missing.index, fill_value=0)
        # The history counts whole shifts, so a shift that the fix cuts short is expected to list fewer.
        cut_short = (batches["end"] > end).to_numpy() & batches["day"].isin(units["day"]).to_numpy()
        missing = (missing - listed)[~cut_short]
    parts = [missing[missing > 0].rename("units").reset_index().assign(note=why)]
    if units is not None and len(units):
        parts.append(units.assign(units=1))
    return pd.concat(parts, ignore_index=True).assign(line=line).reindex(columns=list(SUSPECT_FIELDS))


def _doubting_nothing(config: Config) -> Config:
    """For containment, a word that we do not know is no reason to leave a unit out."""

    def with_other(words: Words, meaning: str) -> Words:
        if ANY_OTHER in (*words.defect, *words.good, *words.unknown):
            return words
        return words.model_copy(update={meaning: (*getattr(words, meaning), ANY_OTHER)})

    source, values = config.source, config.source.values
    lenient = {"verdict": with_other(values.verdict, "good"), "truth": with_other(values.truth, "unknown")}
    return config.model_copy(update={"source": source.model_copy(update={"values": values.model_copy(update=lenient)})})
