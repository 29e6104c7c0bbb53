"""Sets the stored days beside what the source now holds, and says what to store of those that have lost something."""

from collections import Counter
from collections.abc import Collection, Iterator, Mapping
from dataclasses import dataclass, replace
from datetime import date
from functools import cached_property
from typing import Any

import pandas as pd
import sqlalchemy as sa

from inspector.core.codes import DEFECT, UNVERIFIED, Reason
from inspector.history import days as stored_days
from inspector.history.days import DayState, Losses, ShiftLoss, StoredDay
from inspector.history.packing import PackedDay
from inspector.history.tally_settings import digest_of
from inspector.intake import changes, moves, purges
from inspector.intake.changes import NOWHERE, DayChange
from inspector.intake.loss import Lost, Rebuild, is_much, state_after
from inspector.intake.pull import Pull
from inspector.intake.units import SHIFT, counts_in, packed_from
from inspector.source.census import DayCount, SetAsideKey


@dataclass(frozen=True)
class DayOutcome:
    """What to store of a day. One that is not current keeps what is stored, unless it has been put together anew."""

    state: DayState
    losses: Losses | None = None
    # The place in the spool of its PackedDay, its set-aside rows and its count.
    joined: tuple[int, Counter[SetAsideKey], DayCount] | None = None
    # The rows and labels that this run lets go, and the new labels that it cannot take.
    let_go: tuple[int, int] = (0, 0)
    ignored: int = 0


@dataclass(frozen=True)
class Recount:
    connection: sa.Connection
    pulled: Pull
    # Every stored day, and those of them that were not read tonight.
    stored: Mapping[date, StoredDay]
    skipped: Collection[date]
    recent: date
    rebuild: bool = False
    rebuild_from: date | None = None

    def rebuilding(self, day: date) -> Rebuild:
        if not self.rebuild or day < (self.rebuild_from or day):
            return Rebuild.NO
        return Rebuild.FROM_DAY if self.rebuild_from else Rebuild.PLAIN

    @cached_property
    def aside(self) -> Mapping[date | None, Counter[SetAsideKey]]:
        return self.pulled.census.aside_by_day()

    @cached_property
    def source_start(self) -> int | None:
        """The time of the source's first row, counting the days not read tonight. None if it is empty."""
        unread = (own.count for day, own in self.stored.items() if day in self.skipped and own.source_rows)
        return min((count.first for count in (*self.pulled.census.days.values(), *unread)), default=None)


def source_digest(tallies: str, aside: Mapping[SetAsideKey, int]) -> str:
    """The digest of a day, from that of its tallies and its set-aside rows."""
    return digest_of([tallies, sorted(aside.items())])


def shift_by_shift(recount: Recount, days: Collection[date]) -> dict[date, DayOutcome]:
    """The outcome for each of these stored days, which were read tonight under the settings that they were cut with."""
    outcomes = {day: DayOutcome(recount.stored[day].state, recount.stored[day].losses) for day in days}
    places, gone = _compare(recount, days)
    outcomes |= dict.fromkeys(gone, DayOutcome(DayState.PURGED))
    if not (places := {day: place for day, place in places.items() if day in days}):
        return outcomes
    spool, start = recount.pulled.spool, recount.source_start
    facts = [
        spool.load(place).losses().assign(day=day).groupby(purges.FACTS).size().reset_index(name="units")
        for day, place in places.items()
    ]
    in_a_purge: set[tuple[date, str, str, str]] = set()
    if any((own["lost_row"] | own["lost_label"]).any() for own in facts):
        units = pd.concat([*facts, *_unchanged_units(recount, recount.stored.keys() - places.keys() - gone)])
        purged = {one[:2] for own in recount.stored.values() for one in own.shifts_that_are(DayState.PURGED)}
        # A day that is purged whole names no line, and stands for all.
        purged |= set(units[SHIFT[:2]].itertuples(index=False, name=None)) if gone or ("", "") in purged else set()
        renamed = recount.pulled.cleaner.config.renamed
        in_a_purge = purges.reached(units, purged, recount.recent, renamed, whole_shifts_first=recount.rebuild)
    return outcomes | {day: _judge(recount, day, spool.load(place), in_a_purge, start) for day, place in places.items()}


def _compare(recount: Recount, days: Collection[date]) -> tuple[dict[date, int], set[date]]:
    """The place in the spool of the DayChange of each day that needs one, and the days that are purged whole."""
    pulled, stored, start = recount.pulled, recount.stored, recount.source_start
    newest = max((own.count.last for day, own in stored.items() if day not in recount.skipped), default=0)
    grown = pulled.census.days.keys() - stored.keys()
    # The days that may have lost something, and the kept ones that are in the source as they last were.
    doubtful: set[date] = set()
    resting: set[date] = set()
    for day in days:
        own, digest = stored[day], source_digest(pulled.digest(day), recount.aside[day])
        if own.state is DayState.PURGED and day not in pulled.census.days and not (own.source_rows or recount.rebuild):
            continue
        if own.losses and digest == own.losses.source:
            is_overtaken = own.state is DayState.HELD and own.count.first < (start or 0)
            if recount.rebuild or is_overtaken:
                doubtful.add(day)
            elif own.state is not DayState.CURRENT:
                resting.add(day)
            continue
        if not own.losses and own.state is DayState.CURRENT and digest == own.digest:
            continue
        packed = None if own.losses or own.state is not DayState.CURRENT else _load(recount, day)
        shrank, grew = changes.quick_look(day, packed, pulled, newest) if packed else (True, False)
        doubtful |= {day} if shrank else set()
        grown |= {day} if grew else set()

    # A day that lies wholly before the source is purged, unless rows have turned up that could be its own.
    gone = {day for day in doubtful if start and stored[day].count.last < start and day not in pulled.census.days}
    places: dict[date, int] = {}
    found: list[pd.DataFrame] = []

    def look_at(day: date, among: "pd.Series[int] | None" = None) -> None:
        if change := changes.compare(day, _load(recount, day) if day in stored else None, pulled, newest):
            is_oldest = bool(start and day in stored and stored[day].count.first < start)
            moves.mark_moved(change, moves.find_moves(moves.strays(day, change, is_oldest)))
            strays = moves.strays(day, change, is_oldest)
            found.append(strays if among is None else strays[strays["without_batch"].isin(among)])
            places[day] = pulled.spool.save(change)

    if not (doubtful or (resting and any(day < recount.recent for day in grown))):
        return {}, set()
    only_gone = doubtful == gone
    for day in sorted((doubtful - gone) | grown):
        if not (only_gone and pulled.census.days[day].first > newest):
            look_at(day)
    gained = pd.concat(
        [pd.Series([], dtype="uint64"), *(s["without_batch"][~s["is_lost"] & ~s["fresh"]] for s in found)]
    )
    if len(gained):
        for day in sorted(gone | resting):
            look_at(day, gained)
    moved = moves.by_day(moves.find_moves(pd.concat(found))) if found else {}
    gone -= moved.keys()
    places = {day: place for day, place in places.items() if day in doubtful - gone or day in moved}
    for day, place in places.items():
        change: DayChange = pulled.spool.load(place)
        if day in moved:
            moves.mark_moved(change, moved[day])
        change.link_corrected()
        places[day] = pulled.spool.save(change)
    return places, gone


def _load(recount: Recount, day: date) -> PackedDay | None:
    return stored_days.load_packed(recount.connection, day)


def _unchanged_units(recount: Recount, days: Collection[date]) -> Iterator[pd.DataFrame]:
    """The units of the days that have lost nothing tonight, but for the shifts that were purged before."""
    wanted = [day for day in days if recount.stored[day].source_rows]
    for day, summary in stored_days.load_summaries(recount.connection, wanted):
        units = counts_in(summary).assign(day=day, escape=False, lost_row=False, lost_label=False)
        if purged := [one[:3] for one in recount.stored[day].shifts_that_are(DayState.PURGED)]:
            units = units[~pd.MultiIndex.from_frame(units[SHIFT]).isin(purged)]
        yield units[[*purges.FACTS, "units"]]


def _judge(
    recount: Recount,
    day: date,
    change: DayChange,
    in_a_purge: Collection[tuple[date, str, str, str]],
    start: int | None,
) -> DayOutcome:
    stored, rebuild, pulled = recount.stored[day], recount.rebuilding(day), recount.pulled
    earlier = {one[:3]: one for one in (stored.losses.shifts if stored.losses else ())}
    aside, aside_now = stored_days.load_set_aside(recount.connection, day), recount.aside[day]
    newly_aside: Counter[tuple[str, str, str]] = Counter()
    for kind, rows in (aside_now - aside).items():
        # Shadow rows come and go with the live ones, and stand in for none.
        newly_aside[kind.line, kind.station, kind.shift] += rows * (kind.reason != Reason.SHADOW)
    seen = pulled.census.days.get(day)
    # A day with nothing, or no label, left may be all that remains of them: only `--from` gives that up.
    emptied = start is None or (seen.labels == 0 < stored.count.labels if seen else stored.state is DayState.PURGED)

    shifts, let_go = [], [0, 0]
    for key, own in _shift_sums(change, start if start and stored.count.first < start else 0).items():
        # Rows that are now set aside are still in the source, and have an account of their own. They explain no
        # label that was lost from a row which still counts.
        rows, labels, catches = (
            own[name] - min(newly_aside[key], own[f"{name}_gone"]) for name in ("rows", "labels", "catches")
        )
        rows, labels = max(rows, own["escape_rows"]), max(labels, own["escapes"])
        before = earlier.get(key, ShiftLoss(*key)) if rebuild is Rebuild.NO else ShiftLoss(*key)
        rows_before = max(before.rows_let_go - own["new_rows"], 0)
        labels_before = max(before.labels_let_go - (0 if labels else own["new_labels"]), 0)
        much = is_much(
            rows + rows_before, own["of_rows"] + rows_before, labels + labels_before, own["of_labels"] + labels_before
        )
        is_purge = (day, *key) in in_a_purge or (rebuild is Rebuild.PLAIN and emptied)
        is_early = bool(own["early"] and rows) or (start is None and rebuild is not Rebuild.NO)
        lost = Lost(rows, labels, catches + own["escapes"], much, is_early, is_purge)
        # A day that an earlier release kept, or that was purged whole, has one state for all its shifts.
        was = before.state if stored.losses or not (much or lost.defects) else stored.state
        state = state_after(lost, was, rebuild)
        if state is not DayState.CURRENT:
            shifts.append(ShiftLoss(*key, state, rows, labels, own["escapes"], rows_before, labels_before))
        elif rebuild is Rebuild.NO and (rows + rows_before or labels + labels_before):
            shifts.append(ShiftLoss(*key, rows_let_go=rows + rows_before, labels_let_go=labels + labels_before))
            let_go = [let_go[0] + rows, let_go[1] + labels]

    losses = Losses(source_digest(pulled.digest(day), aside_now), tuple(shifts)) if shifts else None
    outcome = DayOutcome(DayState.CURRENT, losses, let_go=(let_go[0], let_go[1]))
    if not (kept := [one for one in shifts if one.state is not DayState.CURRENT]):
        return outcome
    keys = {one[:3] for one in kept}
    units = change.joined(keys)
    aside = aside_now | Counter({k: rows for k, rows in aside.items() if (k.line, k.station, k.shift) in keys})
    seen = seen or replace(stored.count, labels=0)
    times = min(stored.count.first, seen.first), max(stored.count.last, seen.last)
    count = DayCount(len(units) + aside.total(), seen.labels + sum(one.labels for one in kept), *times)
    place = pulled.spool.save(packed_from(units, day, pulled.cleaner.calendar))
    state = DayState.HELD if any(one.state is DayState.HELD for one in kept) else DayState.PURGED
    return replace(outcome, state=state, joined=(place, aside, count))


def _shift_sums(change: DayChange, source_start: int) -> dict[tuple[str, str, str], dict[str, int]]:
    """For each stored shift: what it has, has lost and has gained, and whether it began before `source_start`."""
    units, source = change.losses(), change.source[~change.source["fresh"]]
    flags: dict[str, Any] = {
        "of_rows": True,
        "of_labels": units["truth"] != UNVERIFIED,
        "rows": units["lost_row"],
        "labels": units["lost_label"],
        "catches": units["lost_label"] & (units["truth"] == DEFECT) & ~units["escape"],
        "escapes": units["lost_label"] & units["escape"],
        "escape_rows": units["lost_row"] & units["escape"],
        "early": units["start"] < pd.Timestamp(source_start, unit="us", tz="UTC"),
    }
    flags |= {f"{name}_gone": flags[name] & units["lost_row"] for name in ("rows", "labels", "catches")}
    was = units["truth"].reindex(source["partner"], fill_value=UNVERIFIED).to_numpy()
    gains = {"new_rows": source["partner"] == NOWHERE, "new_labels": (source["truth"] > was) & (was == UNVERIFIED)}
    sums = units[SHIFT].assign(**flags).groupby(SHIFT).sum()
    sums = sums.join(source[SHIFT].assign(**gains).groupby(SHIFT).sum().reindex(sums.index, fill_value=0))
    return dict(zip(sums.index, sums.astype(int).to_dict("records"), strict=True))
