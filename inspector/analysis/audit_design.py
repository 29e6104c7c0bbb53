"""Learns how the audit of each line or station was really taken in a block of days: its lots, and its strata."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field, replace
from datetime import date

import numpy as np
import pandas as pd

from inspector.analysis.slice_tallies import SliceTallies
from inspector.core.arrays import Flags, Floats, Ints, to_seconds
from inspector.core.finding import Watched
from inspector.metrics.groups import Groups
from inspector.metrics.lots import Lot, LotChecks, learn_lot_checks
from inspector.metrics.strata import MISSED_CHECKS, NO_SCORE, CellWeights, Stratum, cell_weights, learn_strata
from inspector.metrics.weights import STATION_SHIFT

# Judgements. A block must hold enough audits to show a lean, and is read again whenever one of its days changes.
BLOCK_DAYS = 21
# More passes than these add little to learning strata, and cost time.
_SAMPLE_OF_AUDITED, _SAMPLE_OF_OTHERS = 15_000, 100_000
# A label of our own, which is "yes" in a lot that was checked harder than the rest of its shift.
HEAVY_LOT = "heavy_lot"


@dataclass(frozen=True)
class AuditDesign:
    """How the audit of one line or station was taken in one block of days, where that was not evenly."""

    watched: Watched
    lots: LotChecks = field(default_factory=LotChecks)
    strata: tuple[Stratum, ...] = ()
    # The starts of the shifts that the strata hold for, and for each of them and each stratum, its passes and audits.
    seconds: tuple[int, ...] = ()
    made: tuple[tuple[int, ...], ...] = ()
    audited: tuple[tuple[int, ...], ...] = ()

    def cells(self, newest: int) -> CellWeights:
        return cell_weights(np.array(self.seconds), np.array(self.made, float), np.array(self.audited, float), newest)

    @property
    def edges(self) -> Floats:
        return np.unique([NO_SCORE, *(stratum.low for stratum in self.strata)])

    @property
    def keys(self) -> set[str]:
        """The labels that its strata go by."""
        return {key for stratum in self.strata for key in (*stratum.only, *stratum.without)}

    @property
    def labels(self) -> set[str]:
        """The stored labels that it takes to weigh by it."""
        return self.keys - {HEAVY_LOT} | ({"batch"} if self.lots.sorted or self.lots.heavy else set())


@dataclass(frozen=True)
class BlockDesigns:
    designs: tuple[AuditDesign, ...] = ()


def blocks_of(days: Sequence[date]) -> list[Sequence[date]]:
    """The stored days in runs of BLOCK_DAYS. The newest days join the last whole run, since alone they are too few."""
    starts = range(0, max(len(days) - BLOCK_DAYS, 0) + 1, BLOCK_DAYS)
    return [days[start : None if start == starts[-1] else start + BLOCK_DAYS] for start in starts if days]


def seconds_of(tallies: pd.DataFrame) -> Ints:
    return to_seconds(tallies["start"])


def in_lots(tallies: pd.DataFrame, lots: Sequence[Lot]) -> Flags:
    """Which of one line's or station's tallies lie in these lots."""
    if not lots:
        return np.zeros(len(tallies), bool)
    return pd.MultiIndex.from_arrays([seconds_of(tallies), tallies["batch"]]).isin(lots)


def learn_designs(block: SliceTallies, labels: list[str]) -> BlockDesigns:
    """The uneven audits of a block, from its evenly weighed tallies with `batch` and all of `labels`."""
    tallies = block.tallies
    partial = (tallies["pass_weight"] > 1) & ~tallies["fully_checked"] & ~tallies["prompted"]
    tallies, designs, pools = tallies[partial].assign(second=seconds_of(tallies[partial])), {}, []
    keys = [key for key in (*labels, HEAVY_LOT) if not _is_given_by_the_check(block.tallies, key)]
    for (line, station), own in tallies.groupby(["line", "station"], observed=True):
        watched, lots = Watched(str(line), str(station)), learn_lot_checks(_by_lot(own))
        by_lot = own["second"].isin(lots.weights).to_numpy()
        if (skipped := _never_drawn(own, by_lot, keys)).any():
            lots = learn_lot_checks(_by_lot(own[~skipped]))
            by_lot = own["second"].isin(lots.weights).to_numpy()
        designs[watched] = AuditDesign(watched, lots)
        # Lots that chance left out say nothing of the strata within those that were drawn.
        drawn = own.groupby(["second", "batch"], observed=True)["audited"].transform("max").to_numpy() > 0
        pooled = (own["rejected"] == 0) & (drawn | skipped | ~by_lot) & ~in_lots(own, lots.sorted)
        heavy = pd.Categorical.from_codes(in_lots(own, lots.heavy).astype(np.int8), pd.Index(["", "yes"]))
        pools.append(own.assign(**{HEAVY_LOT: heavy})[pooled])
    if pools:
        passes = replace(block, tallies=pd.concat(pools))
        for design in _with_strata(passes, designs, keys):
            designs[design.watched] = design
    for watched, design in designs.items():
        if HEAVY_LOT not in design.keys:
            designs[watched] = replace(design, lots=replace(design.lots, heavy=()))
    return BlockDesigns(tuple(design for design in designs.values() if design != AuditDesign(design.watched)))


def _by_lot(tallies: pd.DataFrame) -> pd.DataFrame:
    lots = Groups.by(tallies, ("second", "batch"))
    counts = {
        "units": tallies["units"],
        "passes": tallies["units"] - tallies["rejected"],
        "audited": tallies["audited"],
        "escapes": tallies["audit_escapes"],
    }
    table = lots.shared(tallies[["second", "batch"]])
    table = table.assign(**{name: lots.sum(values).astype(np.int64) for name, values in counts.items()})
    return table.assign(caught=lots.sum(np.nan_to_num(tallies["tp"] * tallies["reject_weight"])))


def _never_drawn(tallies: pd.DataFrame, by_lot: Flags, keys: list[str]) -> Flags:
    """Which tallies of shifts that are audited by the lot have a value, such as a product, that no such audit took."""
    found = np.zeros(len(tallies), bool)
    if by_lot.any():
        shifts, units = Groups.by(tallies, ("second",)), tallies["units"].to_numpy() * by_lot
        lots = tallies["batch"].where(tallies["audited"] > 0).groupby(tallies["second"]).transform("nunique")
        due = units * lots.to_numpy() / shifts.spread(shifts.sum(tallies["units"]))
        for values in (Groups.by(tallies, (key,)) for key in keys if key in tallies):
            found |= values.spread((values.sum(due) >= MISSED_CHECKS) & ~values.any(tallies["audited"] * by_lot))
    return found & by_lot


def _is_given_by_the_check(tallies: pd.DataFrame, key: str) -> bool:
    """Whether a label, such as a reviewer, says only that a unit was checked. It would pass for a stratum."""
    if key not in tallies or not (unchecked := tallies["units"] - tallies["rejected"] > tallies["verified"]).any():
        return False
    values = Groups.by(tallies, (key,))
    unmarked = values.spread(values.any(unchecked))
    if tallies["audited"][unmarked].any():
        return False
    # A crew whose passes go unaudited still has its rejects reviewed, and the other crews have rejects too.
    return not (tallies["verified"][unmarked].any() and tallies["rejected"][~unmarked].any())


def _with_strata(passes: SliceTallies, designs: dict[Watched, AuditDesign], keys: list[str]) -> Iterator[AuditDesign]:
    for (line, station), sample in _sample(passes, keys).groupby(["line", "station"], observed=True):
        if len(strata := learn_strata(sample, keys)) > 1:
            own = passes.where((passes.tallies["line"] == line) & (passes.tallies["station"] == station))
            seconds = tuple(np.unique(own.tallies["second"]).tolist())
            design = replace(designs[Watched(str(line), str(station))], strata=tuple(strata), seconds=seconds)
            yield _counted(design, own)


def _sample(passes: SliceTallies, keys: list[str]) -> pd.DataFrame:
    """A row for every nth pass of each line, with one n for its audited passes and one for the others."""
    tallies = passes.tallies.assign(audited=passes.tallies["audited"] > 0)
    totals = tallies.groupby([*STATION_SHIFT[:2], "audited"], observed=True)["units"].transform("sum").to_numpy()
    step = -(-totals // np.where(tallies["audited"], _SAMPLE_OF_AUDITED, _SAMPLE_OF_OTHERS))
    # Scores are sorted within a tally, so each must start at a place of its own.
    phase = np.random.default_rng(0).integers(step)

    def picks(rows: Ints, lengths: Ints) -> tuple[Ints, Ints]:
        """For each pick: its place among `rows`, and its place within that tally."""
        counts = (lengths - phase[rows] + step[rows] - 1) // step[rows]
        owner = np.arange(len(rows)).repeat(counts)
        nth = np.arange(len(owner)) - (np.cumsum(counts) - counts)[owner]
        return owner, phase[rows][owner] + nth * step[rows][owner]

    everyone = np.arange(len(tallies))
    rows = [picks(everyone, (tallies["units"] - tallies["scored"]).to_numpy())[0]]
    scores = [np.full(len(rows[0]), NO_SCORE)]
    for part in passes.scores(everyone, np.ones(len(tallies))):
        owner, place = picks(part.groups, part.lengths)
        rows.append(part.groups[owner])
        scores.append(part.values[(np.cumsum(part.lengths) - part.lengths)[owner] + place])
    picked = tallies[list(dict.fromkeys(["line", "station", "second", "audited", "model", *keys]))]
    return picked.take(np.concatenate(rows)).assign(score=np.concatenate(scores))


def _counted(design: AuditDesign, passes: SliceTallies) -> AuditDesign:
    tallies, edges = passes.tallies, design.edges
    in_band = np.zeros((len(tallies), len(edges)), np.int64)
    in_band[:, 0] = tallies["units"] - tallies["scored"]
    for part in passes.scores(np.arange(len(tallies)), np.ones(len(tallies))):
        starts = np.cumsum(part.lengths) - part.lengths
        above = [np.add.reduceat(part.values >= edge, starts, dtype=np.int64) for edge in edges]
        in_band[part.groups] -= np.diff(above, axis=0, append=0).T
    shift, is_audited = np.searchsorted(design.seconds, tallies["second"]), tallies["audited"].to_numpy() > 0
    labels = {key: np.asarray(tallies[key]) for key in ("second", *design.keys)}
    inside = np.array([in_band @ one.spans(edges) * one.covers(labels) for one in design.strata])
    made, audited = (
        np.array([np.bincount(shift, counts) for counts in table], np.int64).T.tolist()
        for table in (inside, inside * is_audited)
    )
    return replace(design, made=tuple(map(tuple, made)), audited=tuple(map(tuple, audited)))
