"""The history as it stands, read under today's truth settings."""

from collections.abc import Collection
from dataclasses import dataclass, replace
from datetime import date, datetime
from functools import cached_property
from typing import NamedTuple

import numpy as np
import pandas as pd
import sqlalchemy as sa

from inspector.analysis.band_counts import with_band_counts
from inspector.analysis.memo import Memo
from inspector.analysis.shift_counts import count_shifts
from inspector.analysis.slice_tallies import SliceTallies, column_of
from inspector.analysis.weighing import Weighing
from inspector.config import Config
from inspector.core.alert import Alert
from inspector.core.arrays import Flags
from inspector.core.codes import INCOMPLETE, MIXED, Bias, Reason
from inspector.core.errors import ConfigError, suggest
from inspector.core.finding import Watched
from inspector.history import nightly_log
from inspector.history import tallies as stored
from inspector.history.alerts import load_alerts
from inspector.history.days import StoredDay, last_read, load_days
from inspector.history.log import Event, load_events, load_state
from inspector.history.tally_settings import load_tally_settings
from inspector.metrics.arrivals import unfinished_results
from inspector.metrics.sampling import BiasedAudit, biased_audits
from inspector.metrics.station_scope import on_plant_scale, station_scope
from inspector.metrics.weights import STATION_SHIFT, of_watched
from inspector.shifts import ONE_DAY, Calendar, calendar_of

_FROM_DAY = ("day", "week", "month")


class Escape(NamedTuple):
    """A defect that was passed. Text that the plant does not record is empty."""

    line: str
    day: date
    shift: str
    time: datetime
    batch: str
    unit: str
    score: float
    model: str
    product: str
    defect_type: str
    truth_source: str
    station: str
    # "first", or "retest" for a defect that was rejected at first.
    passed_on: str


def escapes_in(table: pd.DataFrame) -> list[Escape]:
    """The rows of `Snapshot.escapes`, as typed values."""
    table = table.assign(day=table["day"].dt.date)
    return list(map(Escape, *(table[name].tolist() for name in Escape._fields)))


@dataclass(frozen=True)
class Slice:
    """Both days are included. None means all."""

    line: str | None = None
    shift: str | None = None
    batch: str | None = None
    first: date | None = None
    last: date | None = None
    station: str | None = None

    def __post_init__(self) -> None:
        if self.first and self.last and self.first > self.last:
            raise ConfigError(f"The first day, {self.first}, is after the last, {self.last}. Swap them.")

    def of(self, rows: pd.DataFrame) -> pd.DataFrame:
        for key in ("line", "shift", "batch", "station"):
            if (wanted := getattr(self, key)) is not None:
                rows = rows[rows[key] == wanted]
        return rows


@dataclass(frozen=True)
class Snapshot:
    """The whole history at one moment. Good for as long as its connection's transaction lasts."""

    connection: sa.Connection
    config: Config
    now: datetime

    @property
    def keys(self) -> tuple[str, ...]:
        """What figures can be grouped by."""
        return (*self.config.source.keys, *self.config.source.breakdowns)

    @property
    def lines(self) -> list[str]:
        return list(self._summaries["line"].cat.categories)

    @cached_property
    def watched(self) -> dict[Watched, pd.DataFrame]:
        """The rows of `shifts` of each station, or line with none. The days before a line had stations are in none."""
        shifts = self.shifts
        if any(shifts["station"].cat.categories):
            named = shifts["station"] != ""
            since = shifts["start"].where(named).groupby(shifts["line"], observed=True).transform("min")
            shifts = shifts[named | ~(shifts["start"] < since)]
        groups = shifts.groupby(["line", "station"], observed=True)
        return {Watched(str(line), str(station)): rows for (line, station), rows in groups}

    @cached_property
    def alerts(self) -> list[Alert]:
        """Every alert by id, as stored when first asked for. After saving one, take a new snapshot."""
        stored, renamed = load_alerts(self.connection), self.config.renamed
        return [replace(alert, line=renamed[alert.line]) if alert.line in renamed else alert for alert in stored]

    @cached_property
    def days(self) -> dict[date, StoredDay]:
        return load_days(self.connection)

    def events(self, alert_id: int | None = None) -> list[Event]:
        """The log of one alert or, with no id, of the plant, oldest first."""
        return load_events(self.connection, alert_id)

    def alert(self, alert_id: int) -> Alert:
        for alert in self.alerts:
            if alert.id == alert_id:
                return alert
        raise ConfigError(f"There is no alert {alert_id}. List them with: inspector alerts --all")

    @property
    def first_run(self) -> datetime | None:
        noted = load_state(self.connection, "first_run")
        return datetime.fromisoformat(noted) if noted else None

    def report_drawn_at(self, day: date) -> datetime:
        return nightly_log.drawn_at(self.connection, day, self.calendar.plant.day_start(day + ONE_DAY))

    def news_since(self, moment: datetime) -> tuple[date | None, set[int]]:
        """The oldest day with an escape that came to light after `moment`, and the alerts that changed after it."""
        oldest = nightly_log.oldest_day_confirmed_after(self.connection, moment)
        return oldest, nightly_log.alerts_logged_after(self.connection, moment)

    @cached_property
    def calendar(self) -> Calendar:
        """The calendar that the history was cut with."""
        settings = load_tally_settings(self.connection)
        return settings.calendar if settings else calendar_of(self.config)

    @property
    def sources_of_checked_passes(self) -> list[str]:
        summaries = self._summaries
        return list(summaries.loc[(summaries["verified"] > 0) & (summaries["rejected"] == 0), "truth_source"].unique())

    @cached_property
    def weighing(self) -> Weighing:
        truth_known_at = min(self.now, last_read(self.connection) or self.now)
        return Weighing(self.connection, self.config, self.days, truth_known_at, Memo(self.connection))

    @cached_property
    def summaries(self) -> pd.DataFrame:
        """The weighed tallies of the whole history, as `Weighing.summaries` gives them."""
        return self._flagged(self._summaries)

    @cached_property
    def shifts(self) -> pd.DataFrame:
        """The counts of the whole history, as `count_shifts` gives them."""
        return with_band_counts(count_shifts(self.summaries, self.config), self.weighing)

    @cached_property
    def biased_audits(self) -> dict[Watched, BiasedAudit]:
        """The lines and stations whose recall is withheld on some days."""
        return biased_audits(self._summaries, self.config.truth_for)

    @cached_property
    def set_aside(self) -> pd.DataFrame:
        """`day`, `line`, `station`, `shift`, `reason`, `value`, `rows`. Rows with no usable time have no day."""
        return stored.load_set_aside(self.connection).replace({"line": self.config.renamed})

    def select(self, part: Slice = Slice(), by: Collection[str] = ()) -> SliceTallies:
        """Loads a slice, with what it takes to group it by any of the keys in `by`, or by line, day and shift."""
        self.check(part, by)
        labels = {
            column_of(key)
            for key in by
            if key in self.config.source.breakdowns or key not in (*STATION_SHIFT, *_FROM_DAY)
        }
        labels |= set() if part.batch is None else {"batch"}
        weighed = self.weighing.tallies(part.first, part.last, labels, part.line).tallies
        return SliceTallies(self.connection, part.of(self._flagged(weighed)))

    def select_some(self, part: Slice, by: Collection[str] = ()) -> SliceTallies:
        """Like `select`, for a slice that a user asked for: one with no units is a mistake, not a clean record."""
        if (selection := self.select(part, by)).tallies.empty:
            advice = "Check the batch and the days." if self.lines else "The history is empty: see `inspector check`."
            raise ConfigError(f"There are no units in this slice. {advice}")
        return selection

    def escapes(self, part: Slice = Slice()) -> pd.DataFrame:
        """Defects that were passed, oldest first: Escape's fields and `confirmed_at`, the run that first saw each."""
        self.check(part)
        found = part.of(
            stored.load_escapes(self.connection, part.first, part.last).replace({"line": self.config.renamed})
        )
        outside, shared = station_scope(found, self.config)
        found = found[~(outside | (shared & (found["caught_by"] != "")))]
        local = {name: found[name].dt.tz_convert(self.config.zone) for name in ("time", "confirmed_at")}
        score = on_plant_scale(self.config, found["score"].astype(float), found["station"])
        return found.assign(score=score, **local)[[*Escape._fields, "confirmed_at"]].reset_index(drop=True)

    def check(self, part: Slice, by: Collection[str] = ()) -> None:
        """Refuses unknown keys and names, since a mistyped name must not read as a line with nothing wrong."""
        if not self.config.source.columns.station and (part.station or "station" in set(by) - set(self.keys)):
            raise ConfigError(
                "There are no stations. Name the column that tells them apart in `source.columns.station`."
            )
        for key in by:
            if key not in self.keys:
                raise ConfigError(f"Figures cannot be grouped by '{key}'. {suggest(key, self.keys)}")
        for key in ("line", "shift", "station"):
            if (name := getattr(part, key)) is not None and name not in (known := self._summaries[key].cat.categories):
                raise ConfigError(f"The history has no {key} '{name}'. {suggest(name, known)}")

    @property
    def _summaries(self) -> pd.DataFrame:
        return self.weighing.summaries

    @cached_property
    def _unfinished(self) -> list[tuple[Watched, str, pd.Timestamp]]:
        return list(unfinished_results(self._summaries, self.config.truth_for))

    @cached_property
    def never_audited(self) -> list[Watched]:
        totals = self._summaries.groupby(["line", "station"], observed=True)[["verified", "audited"]].sum()
        unaudited = (totals["verified"] > 0) & (totals["audited"] == 0)
        return [
            Watched(line, station)
            for (line, station), never in zip(totals.index.tolist(), unaudited, strict=True)
            if never or self.config.truth_for(line).unverified_passes == "unknown"
        ]

    def _flagged(self, weighed: pd.DataFrame) -> pd.DataFrame:
        """Adds what only the rest of the record can say about a shift."""

        def has_set_aside(reasons: Collection[Reason]) -> Flags:
            if (found := self.set_aside[self.set_aside["reason"].isin(reasons)]).empty:
                return np.zeros(len(weighed), bool)
            keys = list(STATION_SHIFT)
            return pd.MultiIndex.from_frame(weighed[keys]).isin(pd.MultiIndex.from_frame(found[keys]))

        withheld, weights = has_set_aside(MIXED), {name: weighed[name] for name in ("pass_weight", "reject_weight")}
        for watched, audit in self.biased_audits.items():
            spoilt = of_watched(weighed, [watched]) & weighed["day"].isin(audit.days).to_numpy()
            withheld |= spoilt
            weights["reject_weight"] = weights["reject_weight"].mask(spoilt & (audit.bias is Bias.NO_FALSE_CALLS))
        weights["pass_weight"] = weights["pass_weight"].mask(withheld)
        for watched, name, since in self._unfinished:
            weights[name] = weights[name].mask(of_watched(weighed, [watched]) & (weighed["start"] >= since))
        return weighed.assign(
            withheld=withheld,
            incomplete=has_set_aside(INCOMPLETE),
            never_audited=of_watched(weighed, self.never_audited),
            checked_in_full=weighed["checked_in_full"] & ~withheld,
            **weights,
        )
