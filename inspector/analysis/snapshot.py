"""The history as it stands, read under today's truth settings."""

from collections.abc import Collection
from dataclasses import dataclass
from datetime import date, datetime
from functools import cached_property
from typing import NamedTuple

import numpy as np
import pandas as pd
import sqlalchemy as sa

from inspector.analysis.slice_tallies import SliceTallies, column_of
from inspector.config import Config
from inspector.core.alert import Alert
from inspector.core.codes import SUMMARY_LABELS, UNKNOWN_WORDS
from inspector.core.errors import ConfigError, suggest
from inspector.core.fields import KEYS
from inspector.history import nightly_log
from inspector.history import tallies as stored
from inspector.history.alerts import load_alerts
from inspector.history.days import StoredDay, last_read, load_days
from inspector.history.log import Event, load_events, load_state
from inspector.history.tally_settings import load_tally_settings
from inspector.metrics.groups import Groups
from inspector.metrics.sampling import BiasedAudit, biased_audits
from inspector.metrics.weights import SEEN, SHIFT, weigh
from inspector.shifts import ONE_DAY, Calendar, calendar_of

_FROM_DAY = ("day", "week", "month")
_SHIFT_FACTS = ("start", "end", "reject_weight", "pass_weight", "provisional", "withheld", "incomplete")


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

    def __post_init__(self) -> None:
        if self.first and self.last and self.first > self.last:
            raise ConfigError(f"The first day, {self.first}, is after the last, {self.last}. Swap them.")

    def of(self, rows: pd.DataFrame) -> pd.DataFrame:
        for key in ("line", "shift", "batch"):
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
        return (*KEYS, *self.config.source.breakdowns)

    @property
    def lines(self) -> list[str]:
        return list(self._summaries["line"].cat.categories)

    @cached_property
    def alerts(self) -> list[Alert]:
        """Every alert by id, as stored when first asked for. After saving one, take a new snapshot."""
        return load_alerts(self.connection)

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
    def shifts(self) -> pd.DataFrame:
        """The counts of the whole history by line, shift, model and product, in order of line and time.

        Columns: those keys and `day`; `start` and `end` in plant time; `units`, the counts in SEEN and
        `other_escapes` (found outside the audit); and the weights and flags of the whole shift.
        """
        weighed = self._flagged(self._summaries)
        groups = Groups.by(weighed, ("line", "start", "model", "product"))
        table = groups.shared(weighed[[*SHIFT, "model", "product", *_SHIFT_FACTS]])
        table = table.assign(**{name: groups.sum(weighed[name]).astype(np.int64) for name in ("units", *SEEN)})
        local = {name: table[name].dt.tz_convert(self.config.zone) for name in ("start", "end")}
        return table.assign(other_escapes=table["fn"] - table["audit_escapes"], **local)

    @cached_property
    def biased_audits(self) -> dict[str, BiasedAudit]:
        """The lines whose recall is withheld on some days."""
        return biased_audits(self._summaries, self.config.truth_for)

    @cached_property
    def set_aside(self) -> pd.DataFrame:
        """`day`, `line`, `shift`, `reason`, `value`, `rows`. Rows with no usable time have no day."""
        return stored.load_set_aside(self.connection)

    def select(self, part: Slice = Slice(), by: Collection[str] = ()) -> SliceTallies:
        """Loads a slice, with what it takes to group it by any of the keys in `by`, or by line, day and shift."""
        self.check(part, by)
        labels = {column_of(key) for key in by if key not in (*SHIFT, *_FROM_DAY)}
        labels |= set() if part.batch is None else {"batch"}
        tallies = stored.load_tallies(self.connection, part.first, part.last, sorted(labels), part.line)
        return SliceTallies(
            self.connection, part.of(self._flagged(weigh(tallies, self.config.truth_for, self._truth_known_at)))
        )

    def select_some(self, part: Slice, by: Collection[str] = ()) -> SliceTallies:
        """Like `select`, for a slice that a user asked for: one with no units is a mistake, not a clean record."""
        if (selection := self.select(part, by)).tallies.empty:
            advice = "Check the batch and the days." if self.lines else "The history is empty: see `inspector check`."
            raise ConfigError(f"There are no units in this slice. {advice}")
        return selection

    def escapes(self, part: Slice = Slice()) -> pd.DataFrame:
        """Defects that were passed, oldest first: Escape's fields and `confirmed_at`, the run that first saw each."""
        self.check(part)
        found = part.of(stored.load_escapes(self.connection, part.first, part.last))
        local = {name: found[name].dt.tz_convert(self.config.zone) for name in ("time", "confirmed_at")}
        score = self.config.source.scale.convert(found["score"].astype(float))
        return found.assign(score=score, **local)[[*Escape._fields, "confirmed_at"]].reset_index(drop=True)

    def check(self, part: Slice, by: Collection[str] = ()) -> None:
        """Refuses unknown keys and names, since a mistyped name must not read as a line with nothing wrong."""
        for key in by:
            if key not in self.keys:
                raise ConfigError(f"Figures cannot be grouped by '{key}'. {suggest(key, self.keys)}")
        for key in ("line", "shift"):
            if (name := getattr(part, key)) is not None and name not in (known := self._summaries[key].cat.categories):
                raise ConfigError(f"The history has no {key} '{name}'. {suggest(name, known)}")

    @cached_property
    def _truth_known_at(self) -> datetime:
        """When a run last looked for truth. A shift does not settle by the clock alone."""
        return min(self.now, last_read(self.connection) or self.now)

    @cached_property
    def _summaries(self) -> pd.DataFrame:
        summaries = stored.load_tallies(self.connection, None, None, SUMMARY_LABELS)
        return weigh(summaries, self.config.truth_for, self._truth_known_at)

    @cached_property
    def never_audited(self) -> list[str]:
        totals = self._summaries.groupby("line", observed=True)[["verified", "audited"]].sum()
        unaudited = set(totals.index[(totals["verified"] > 0) & (totals["audited"] == 0)])
        return [
            line
            for line in self.lines
            if line in unaudited or self.config.truth_for(line).unverified_passes == "unknown"
        ]

    def _flagged(self, weighed: pd.DataFrame) -> pd.DataFrame:
        """The tallies, with the flags of their shifts that only the rest of the record can give."""
        withheld, incomplete = np.zeros((2, len(weighed)), bool)
        for line, doubt in self.biased_audits.items():
            withheld |= ((weighed["line"] == line) & weighed["day"].isin(doubt.days)).to_numpy()
        if len(unread := self.set_aside[self.set_aside["reason"].isin(UNKNOWN_WORDS)]):
            keys = list(SHIFT)
            incomplete = pd.MultiIndex.from_frame(weighed[keys]).isin(pd.MultiIndex.from_frame(unread[keys]))
        return weighed.assign(
            withheld=withheld,
            incomplete=incomplete,
            never_audited=weighed["line"].isin(self.never_audited),
            pass_weight=weighed["pass_weight"].mask(withheld),
        )
