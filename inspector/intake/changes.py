"""Finds each stored unit of a day in the source, and so what the source has lost and gained."""

from collections.abc import Iterable
from dataclasses import dataclass
from datetime import date

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from inspector.core.arrow_text import coded_or_blank
from inspector.core.codes import DEFECT, UNVERIFIED
from inspector.history.packing import PackedDay, unpack_scores, unpack_table
from inspector.intake.pull import Pull
from inspector.intake.units import NO_ESCAPE, SHIFT, copy_paired, escapes_of, pair, places_of, units_of
from inspector.source.serials import are_zeros

# Stand in a unit's `partner` where no unit of the same shift is its counterpart.
NOWHERE, MOVED = -1, -2

_ROW = ["line", "station", "time", "unit"]
_ALIKE = [*SHIFT, "batch", "score", "rejected"]
_TRUTH = ["truth", "truth_source", "defect_type", "marks", *NO_ESCAPE]


@dataclass
class DayChange:
    """A day's units as stored and as the source has them. Each has a `partner` among the others, NOWHERE or MOVED."""

    stored: pd.DataFrame
    # Those that are `fresh` were inspected after the newest stored row.
    source: pd.DataFrame
    # The stored escapes that have changed but whose row is still there, with the truth that it has now.
    found_escapes: pd.DataFrame

    def link(self, ours: pd.DataFrame, keys: list[str], surely: bool) -> None:
        """Pairs those of the stored units `ours` that are still single with the source's that agree in `keys`."""
        if ours.empty or (single := ours[self.stored["partner"].to_numpy()[ours.index] == NOWHERE]).empty:
            return
        theirs = self.source[(self.source["partner"] == NOWHERE) & ~self.source["fresh"]]
        # Among units that look alike, a new label is taken for an unchecked unit's before it is taken for a correction.
        pairs = pair(single.sort_values("truth"), theirs.sort_values("truth", ascending=False), keys)
        self.stored.loc[pairs.index, "partner"] = pairs.to_numpy()
        self.stored.loc[pairs.index, "sure"] = surely
        self.source.loc[pd.Index(pairs), "partner"] = pairs.index.to_numpy()

    def link_corrected(self) -> None:
        """Pairs the units that are left within each shift, as rows whose score, batch or verdict was corrected."""
        for alike in (["score"], ["batch", "rejected"], ["rejected"], []):
            self.link(self.found_escapes, [*SHIFT, *alike, "truth"], surely=True)
        left = self.stored[(self.stored["partner"] == NOWHERE) & ~self.stored["escape"]]
        self.link(left[left["score"].notna()], [*SHIFT, "score"], surely=True)
        self.link(left, [*SHIFT, "batch", "truth"], surely=False)
        self.link(left, [*SHIFT, "truth"], surely=False)
        self.link(left[left["truth"] != DEFECT], SHIFT, surely=False)

    def losses(self) -> pd.DataFrame:
        """The stored units, with whether each has `lost_row` or `lost_label`. A lost row takes its label along."""
        units = self.stored
        now = self.source["truth"].reindex(units["partner"], fill_value=UNVERIFIED).to_numpy()
        unlabelled = (units["truth"] != UNVERIFIED) & (now == UNVERIFIED) & (units["partner"] != MOVED)
        return units.assign(lost_row=units["partner"] == NOWHERE, lost_label=unlabelled)

    def joined(self, kept: Iterable[tuple[str, str, str]]) -> pd.DataFrame:
        """The source's units, with the rows and labels that it has lost of the `kept` shifts put back."""
        shifts = list(kept)
        ours, theirs = (pd.MultiIndex.from_frame(units[SHIFT]).isin(shifts) for units in (self.stored, self.source))
        units = self.stored[ours & (self.stored["partner"] != MOVED)].copy()
        pairs = units.loc[units["partner"] >= 0, "partner"]
        found = self.source.loc[pairs.to_numpy()]
        # Where the pairing is a guess, the source's unit is taken only for the sake of a label that is new.
        is_news = units.loc[pairs.index, "sure"].to_numpy() | (units.loc[pairs.index, "truth"] == UNVERIFIED).to_numpy()
        labelled = pairs[is_news & (found["truth"] != UNVERIFIED).to_numpy()]
        copy_paired(units, self.source, labelled, [*_TRUTH, "rejected", "score"])
        parts = [units.drop(columns="sure"), self.source[~theirs | (self.source["partner"] < 0)].drop(columns="fresh")]
        return pd.concat(parts, ignore_index=True).drop(columns="partner")


def compare(day: date, stored: PackedDay | None, pulled: Pull, newest: int) -> DayChange | None:
    """The day with its plainly unchanged units paired. `newest` is the time of the newest stored row."""
    packed = pulled.packed(day)
    if (either := stored or packed) is None:
        return None
    ours, theirs = (units_of(own) if own else units_of(either)[:0] for own in (stored, packed))
    theirs = theirs.assign(partner=NOWHERE, fresh=_are_fresh(theirs, day, pulled, newest))
    change = DayChange(ours.assign(partner=NOWHERE, sure=False), theirs, ours[:0])

    escapes = change.stored[change.stored["escape"]]
    change.link(escapes, [*SHIFT, "escape", "time", "unit"], surely=True)
    escapes = escapes[change.stored.loc[escapes.index, "partner"] == NOWHERE]
    # An escape's own row says what became of it, so that no other unit's label can stand in for its own.
    found = truths_now(escapes, day, pulled)
    as_found = escapes.loc[found.index].assign(truth=found.to_numpy())
    change.link(as_found, [*_ALIKE, "truth"], surely=True)
    change.found_escapes = as_found

    others = change.stored[~change.stored["escape"]]
    change.link(others, [*_ALIKE, "truth"], surely=True)
    change.link(others, _ALIKE, surely=True)
    return change


def truths_now(escapes: pd.DataFrame, day: date, pulled: Pull) -> "pd.Series[int]":
    """The truth that the source now gives each of these escapes, for those whose row it still has."""
    found: list[pd.Series] = [pd.Series(np.empty(0, np.int64), escapes.index[:0])]
    for table in pulled.labelled_rows(day) if len(escapes) else ():
        wanted = pc.is_in(table["time"], pa.array(escapes["time"]))
        if "unit" in table.column_names:
            wanted = pc.or_(wanted, pc.is_in(table["unit"], pa.array(set(escapes["unit"]) - {""}, pa.string())))
        rows = _frame(table.filter(wanted))
        # A label on any of a unit's rows stands. Among rows that cannot be told apart, one with none is assumed.
        best = rows.groupby(["line", "station", "batch", "unit"])["truth"].transform("max")
        rows = rows.assign(truth=best.where(rows["unit"] != "", rows["truth"])).sort_values(["rejected", "truth"])
        for keys, usable in (
            ([*_ROW, "score"], True),
            (["time", "score"], escapes["score"].notna()),
            (["station", "time", "unit"], escapes["unit"] != ""),
            (["line", "station", "batch", "unit"], escapes["unit"] != ""),
            (["line", "batch", "time", "unit"], True),
        ):
            pairs = pair(escapes[~escapes.index.isin(pd.concat(found).index) & usable], rows, keys)
            found.append(rows.loc[pairs.to_numpy(), "truth"].set_axis(pairs.index))
            rows = rows.drop(pairs.to_numpy())
    truths: pd.Series[int] = pd.concat(found)
    return truths


def quick_look(day: date, stored: PackedDay, pulled: Pull, newest: int) -> tuple[bool, bool]:
    """Whether a day may have lost anything, and whether it has gained units. Far quicker than `compare`."""
    if (packed := pulled.packed(day)) is None:
        return True, False
    before, now = (_sums(own) for own in (stored, packed))
    gains = now.sub(before, fill_value=0)
    defects = [owner for owner, own in stored.scores.items() if owner[1] == DEFECT and own != packed.scores.get(owner)]
    shrank = (
        bool((gains < 0).any(axis=None))
        or not all(
            owner in packed.scores
            and np.isin(unpack_scores(stored.scores[owner]), unpack_scores(packed.scores[owner])).all()
            for owner in defects
        )
        or len(pair(escapes_of(stored), escapes_of(packed), _ROW)) < stored.escapes.num_rows
    )
    if not shrank and pulled.census.days[day].last > newest:
        # New production may have filled the gap in a shift that was stored before its end.
        earlier = sum(int((rows["time"].to_numpy() <= newest).sum()) for rows in pulled.labelled_rows(day))
        shrank = earlier < before["units"].sum()
    return shrank, bool((gains["units"] > 0).any())


def passed_serials(day: date, pulled: Pull) -> set[str]:
    """The serials of the day's defects that no row rejects."""
    passed, rejected = set[str](), {""}
    for table in pulled.labelled_rows(day):
        rows = _frame(table.filter((table["truth"].to_numpy() == DEFECT) | (table["rejected"].to_numpy() > 0)))
        passed.update(rows["unit"])
        rejected.update(rows.loc[rows["rejected"] > 0, "unit"])
    return passed - rejected


def _sums(packed: PackedDay) -> pd.DataFrame:
    """The units, labels and defects of each shift, batch and verdict."""
    counts = unpack_table(packed.tallies)
    units, truth = counts["units"].to_numpy(), counts["truth"].to_numpy()
    names = [name for name in (*SHIFT, "batch", "rejected") if name in counts.column_names]
    keys = counts.select(names).to_pandas()
    sums = pd.DataFrame({"units": units, "labels": units * (truth != UNVERIFIED), "defects": units * (truth == DEFECT)})
    keys = keys if "station" in keys else keys.assign(station="")
    return sums.groupby(pd.util.hash_pandas_object(keys[sorted(keys)], index=False).to_numpy()).sum()


def _are_fresh(units: pd.DataFrame, day: date, pulled: Pull, newest: int) -> np.ndarray:
    if (count := pulled.census.days.get(day)) is None or count.last <= newest or count.first > newest or units.empty:
        return np.full(len(units), count is not None and count.first > newest)
    rows = pd.concat(map(_frame, pulled.labelled_rows(day)), ignore_index=True).sort_values("time")
    is_retest = rows.duplicated(["line", "station", "batch", "unit"]) & ~are_zeros(pa.array(rows["unit"], pa.string()))
    later = rows[(rows["time"] > newest) & ~is_retest]
    placed = units.assign(place=places_of(units, day, pulled.cleaner.calendar))
    fresh = pair(placed, later, ["line", "station", "place", "batch", "score", "rejected", "truth"])
    return units.index.isin(fresh.index)


def _frame(rows: pa.Table) -> pd.DataFrame:
    texts = {name: coded_or_blank(rows, name) for name in ("line", "station", "batch", "unit")} if len(rows) else {}
    columns = {name: pa.array([], pa.string()) for name in ("line", "station", "batch", "unit")}
    columns |= {name: text.values.take(text.codes) for name, text in texts.items()}
    frame: pd.DataFrame = pa.table(
        columns | {name: rows[name] for name in ("time", "place", "score", "rejected", "truth")}
    ).to_pandas()
    return frame
