"""The passes to pull for a guided audit. Serials come from the source, and the bands from the shifts before."""

from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass, replace
from datetime import date, datetime, timedelta

import numpy as np
import pandas as pd
import pyarrow as pa

from inspector.analysis.audit_bands import bands_in_force, passes_a_shift
from inspector.analysis.shift_scores import Output, StoredOutputs, outputs_of
from inspector.analysis.snapshot import Slice, Snapshot
from inspector.config import Config
from inspector.core.codes import Reason
from inspector.core.errors import ConfigError
from inspector.core.finding import Watched
from inspector.intake.spool import Spool
from inspector.metrics.guided_audit import lots
from inspector.shifts import ONE_DAY, Calendar, Shift
from inspector.source.column_map import wanted_fields
from inspector.source.reader import open_rows, reader_for
from inspector.source.request import ReadRequest
from inspector.source.retests import fold_retests
from inspector.source.rows import Cleaner

PICK_FIELDS = ("line", "station", "day", "shift", "batch", "unit", "time", "score", "share")
# They are not read, so that no result, however it is spelled, can change the list.
_RESULTS = ("truth", "truth_source", "defect_type")
_TEXTS = ("station", "model", "product", "batch")
_FAR = timedelta(days=3650)


@dataclass(frozen=True)
class Picks:
    # In PICK_FIELDS, in order of line, station and time.
    units: pd.DataFrame
    # The passes of the slice, and those of them that have no serial to list.
    passes: int
    without_serial: int
    # Further passes that the history has counted, and that the source has lost.
    purged: int
    # When its first and last pass were inspected.
    span: tuple[datetime, datetime]


@dataclass(frozen=True)
class FreshRows:
    """The source's clean rows for a slice, and for the days before it that the history may lack."""

    spool: Spool
    lines: set[str]
    # Each line's shifts that have rows of the slice, under the line's name in the source.
    shifts: dict[str, set[Shift]]
    part: Slice

    def wanted(self, calendar: Calendar, now: datetime) -> dict[str, set[Shift]]:
        """The shifts to pick from. With no day or batch, that is the latest whole one, on each line's own rota."""
        if _names_units(self.part):
            return self.shifts
        latest = max((shift.end for own in self.shifts.values() for shift in own if shift.end <= now), default=now)

        def last_whole(line: str) -> set[Shift]:
            day = (rota := calendar.rota(line)).day_of(latest)
            near = [shift for back in (1, 0) for shift in rota.shifts(day - back * ONE_DAY) if shift.end <= latest]
            return set([shift for shift in near if self.part.shift in (None, shift.name)][-1:])

        return {line: own & last_whole(line) for line, own in self.shifts.items()}


def first_day_to_read(snapshot: Snapshot, part: Slice) -> date | None:
    """The slice's first day, or the history's last if that is earlier. None for the whole source."""
    snapshot.check(part)
    if not snapshot.config.source.columns.unit:
        raise ConfigError(
            "No serials can be listed. Name their column in `source.columns.unit`, or pull by the bands of the plan."
        )
    if not snapshot.days or (part.last and not part.first and part.batch is None):
        return None
    if part.first:
        days = [part.first]
    elif part.batch is not None:
        days = snapshot.select(part).tallies["day"].dt.date.tolist()
    else:
        whole = part.of(snapshot.shifts[snapshot.shifts["end"] <= snapshot.now])["day"]
        days = [whole.max().date() if len(whole) else min(snapshot.days)]
    return min([*days, max(snapshot.days)])


def read_rows(
    config: Config, calendar: Calendar, now: datetime, part: Slice, first: date | None, spool: Spool
) -> FreshRows:
    """Reads the source from the day `first` to the slice's last."""
    skip = [] if first is None else [((start := min(calendar.day_starts(first))) - _FAR, start)]
    if part.last:
        skip.append((end := max(calendar.day_starts(part.last + ONE_DAY)), max(end, now) + _FAR))
    fields = {ours: theirs for ours, theirs in wanted_fields(config.source).items() if ours not in _RESULTS}
    days = (first or date.min).toordinal(), (part.last or date.max).toordinal()
    names, shifts = set[str](), defaultdict[str, set[Shift]](set)
    with open_rows(reader_for(config), config, ReadRequest(fields, skip)) as chunks:
        for rows in Cleaner(config, calendar, now).clean(chunks):
            keys = _with_texts(rows.select([n for n in ("line", "day", "place", *_TEXTS) if n in rows.schema.names]))
            kept = keys["day"].between(*days) & (part.line is None or keys["line"].isin(config.names_of(part.line)))
            if kept.any():
                spool.add(rows.filter(kept.to_numpy()))
            own = replace(part, line=None, shift=None).of(keys[kept])
            names.update(keys.loc[kept, "line"].unique())
            for line, day, place in own[["line", "day", "place"]].drop_duplicates().to_numpy().tolist():
                shift = calendar.shift(line, day, place)
                if part.shift in (None, shift.name) and shift.day >= (part.first or date.min):
                    shifts[line].add(shift)
    return FreshRows(spool, names, shifts, part)


def pick(snapshot: Snapshot, fresh: FreshRows, passes: int) -> Picks:
    """About `passes` passes a shift, for each line or station."""
    config, part, stored = snapshot.config, fresh.part, StoredOutputs(snapshot)
    wanted = fresh.wanted(snapshot.calendar, snapshot.now)
    outputs: dict[Watched, list[Output]] = {}
    picked, seen, unnamed, ends = [], 0, 0, []
    for day, watched, units in _passes(snapshot, fresh):
        own = outputs_of(units, day)
        known = outputs[watched] = _merged(outputs.get(watched) or stored.of(watched), own)
        starts = [shift.start for line in config.names_of(watched.line) for shift in wanted.get(line, ())]
        if (units := Slice(batch=part.batch).of(units[units["start"].isin(starts)])).empty:
            continue
        scale, shares = config.scale_for(watched.station), np.empty(len(units))
        places = units.groupby(["start", "model", "product"]).indices
        own = [one for one in own if one.key in places]
        for one, bands in zip(own, bands_in_force(known, own, scale), strict=True):
            band = bands.band_of(units["score"].to_numpy()[rows := places[one.key]])
            shares[rows] = bands.shares(passes / passes_a_shift(known, one.start))[band]
        drawn, named = lots(*watched, day.isoformat(), units["unit"].tolist()) < shares, units["unit"] != ""
        listed = units.assign(day=pd.Timestamp(day), score=scale.convert(units["score"]), share=shares)
        picked.append(listed[drawn & named])
        seen, unnamed = seen + len(units), unnamed + int((~named).sum())
        ends += [units["time"].min(), units["time"].max()]
    purged = max(0, _stored_passes(snapshot, part, wanted) - seen)
    if not picked:
        raise ConfigError(_why_none(part, purged))
    table = pd.concat(picked).sort_values(["line", "station", "time", "unit"], ignore_index=True)
    return Picks(table[list(PICK_FIELDS)], seen, unnamed, purged * _names_units(part), (min(ends), max(ends)))


def _merged(stored: list[Output], fresh: list[Output]) -> list[Output]:
    """The fuller of each, since the history may lack a shift's end, and the source may have purged its start."""
    fullest = {one.key: one for one in sorted([*stored, *fresh], key=lambda one: one.passes)}
    return [fullest[key] for key in sorted(fullest)]


def _stored_passes(snapshot: Snapshot, part: Slice, wanted: dict[str, set[Shift]]) -> int:
    tallies = snapshot.select(part).tallies if _names_units(part) else part.of(snapshot.shifts)
    if not _names_units(part) and (starts := [shift.start for own in wanted.values() for shift in own]):
        tallies = tallies[tallies["start"].isin(starts)]
    return int(tallies["units"].sum() - tallies["rejected"].sum())


def _why_none(part: Slice, purged: int) -> str:
    if purged:
        which = "the passes of this slice" if _names_units(part) else "the passes of the latest whole shift"
        return f"The source does not hold {which}, and the history keeps no serials of passes. Pick before a purge."
    if _names_units(part):
        return "There are no passes in this slice. Check the batch and the days."
    return "The latest whole shift has no passes. For one that is still running, name its day with --from."


def _passes(snapshot: Snapshot, fresh: FreshRows) -> Iterator[tuple[date, Watched, pd.DataFrame]]:
    """One row for each unit whose first verdict was a pass, for each day in turn and each line or station."""
    config, calendar = snapshot.config, snapshot.calendar
    for day in sorted(fresh.spool.sizes):
        for rows in fresh.spool.rows(day, fresh.lines):
            if not rows.num_rows:
                continue
            folded, repeats = fold_retests(rows, all_are_retests=config.source.repeats == "retests")
            units = Slice(station=fresh.part.station).of(_with_texts(folded))
            # A serial that comes again and again, or zeros that do, name no unit.
            again = repeats[Reason.REPEATED_SERIAL]["unit"].to_pylist() if Reason.REPEATED_SERIAL in repeats else []
            nameless = units["unit"].isin(again) | units.duplicated(["line", "station", "batch", "unit"], keep=False)
            units = units.assign(
                unit=units["unit"].mask(nameless, ""),
                line=units["line"].replace(config.renamed),
                time=pd.to_datetime(units["time"], unit="us", utc=True).dt.tz_convert(config.zone),
            )
            for (line, station), own in units[units["rejected"] == 0].groupby(["line", "station"]):
                shifts, place = calendar.rota(str(line)).shifts(day), own["place"].to_numpy()
                starts, names = pd.DatetimeIndex([one.start for one in shifts]), pd.Index([one.name for one in shifts])
                yield day, Watched(str(line), str(station)), own.assign(start=starts[place], shift=names[place])


def _with_texts(rows: pa.RecordBatch | pa.Table) -> pd.DataFrame:
    frame: pd.DataFrame = rows.to_pandas()
    return frame.assign(**{name: "" for name in _TEXTS if name not in frame})


def _names_units(part: Slice) -> bool:
    return bool(part.first or part.last or part.batch is not None)
