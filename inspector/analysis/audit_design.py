"""Weighs audited passes by the strata that the audit was really taken in.

Strata are learnt for each line or station over blocks of about three weeks. A run keeps what it learnt in the history,
so that only blocks with changed days are read again.
"""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from datetime import date
from functools import cache

import numpy as np
import pandas as pd
import sqlalchemy as sa
from pydantic import TypeAdapter

from inspector.analysis.slice_tallies import SliceTallies
from inspector.core.arrays import Flags, Floats, Ints
from inspector.core.codes import UNVERIFIED
from inspector.core.finding import Watched
from inspector.history.log import load_state, save_state
from inspector.metrics.strata import NO_SCORE, Stratum, cell_weights, learn_strata

# Judgements. A block must hold enough audits to show a lean, and is read again whenever one of its days changes.
BLOCK_DAYS = 21
# More passes than these add little to learning strata, and cost time.
_SAMPLE_OF_AUDITED, _SAMPLE_OF_OTHERS = 15_000, 100_000


@dataclass(frozen=True)
class AuditDesign:
    """How the audit of one line or station was taken in one block of days, where that was not evenly."""

    watched: Watched
    strata: tuple[Stratum, ...]
    # The starts of the shifts with a partial audit, and for each of them and each stratum, its passes and audits.
    seconds: tuple[int, ...]
    made: tuple[tuple[int, ...], ...] = ()
    audited: tuple[tuple[int, ...], ...] = ()

    @property
    def edges(self) -> Floats:
        return np.unique([NO_SCORE, *(stratum.low for stratum in self.strata)])

    @property
    def labels(self) -> set[str]:
        return {key for stratum in self.strata for key in (*stratum.only, *stratum.without)}


@dataclass(frozen=True)
class BlockDesigns:
    # A digest of the days and settings that they were learnt from.
    basis: str
    designs: tuple[AuditDesign, ...]


@cache
def _json_form() -> TypeAdapter[BlockDesigns]:
    return TypeAdapter(BlockDesigns)


def load_designs(connection: sa.Connection, block: int) -> BlockDesigns | None:
    kept = load_state(connection, f"audit_designs {block}")
    return None if kept is None else _json_form().validate_python(kept)


def save_designs(connection: sa.Connection, learnt: Mapping[int, BlockDesigns]) -> None:
    for block, designs in learnt.items():
        save_state(connection, f"audit_designs {block}", _json_form().dump_python(designs, mode="json"))


def blocks_of(days: Sequence[date]) -> list[Sequence[date]]:
    """The stored days in runs of BLOCK_DAYS. The newest days join the last whole run, since alone they are too few."""
    starts = range(0, max(len(days) - BLOCK_DAYS, 0) + 1, BLOCK_DAYS)
    return [days[start : None if start == starts[-1] else start + BLOCK_DAYS] for start in starts if days]


def learn_designs(block: SliceTallies, labels: list[str]) -> tuple[AuditDesign, ...]:
    """The uneven audits of a block, from its evenly weighed tallies with all of `labels`."""
    tallies = block.tallies
    partial = (
        (tallies["rejected"] == 0) & (tallies["pass_weight"] > 1) & ~tallies["fully_checked"] & ~tallies["prompted"]
    )
    if not partial.any():
        return ()
    passes = SliceTallies(block.connection, _with_seconds(tallies[partial]))
    designs = []
    for (line, station), sample in _sample(passes, labels).groupby(["line", "station"], observed=True):
        if len(strata := learn_strata(sample, labels)) > 1:
            own = passes.where((passes.tallies["line"] == line) & (passes.tallies["station"] == station))
            seconds = tuple(np.unique(own.tallies["second"]).tolist())
            designs.append(_counted(AuditDesign(Watched(str(line), str(station)), tuple(strata), seconds), own))
    return tuple(designs)


def _with_seconds(tallies: pd.DataFrame) -> pd.DataFrame:
    return tallies.assign(second=tallies["start"].to_numpy("datetime64[s]").astype(np.int64)).reset_index(drop=True)


def _sample(passes: SliceTallies, labels: list[str]) -> pd.DataFrame:
    """A row for every nth pass of each line, with one n for its audited passes and one for the others."""
    tallies = passes.tallies.assign(audited=passes.tallies["audited"] > 0)
    totals = tallies.groupby(["line", "station", "audited"], observed=True)["units"].transform("sum").to_numpy()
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
    picked = tallies[["line", "station", "second", "audited", *labels]].take(np.concatenate(rows))
    return picked.assign(score=np.concatenate(scores))


def _counted(design: AuditDesign, passes: SliceTallies) -> AuditDesign:
    bands = in_bands(passes, design.edges)
    shift, stratum = np.searchsorted(design.seconds, bands["second"]), _stratum_of(design, bands)
    made, audited = np.zeros((2, len(design.seconds), len(design.strata)), np.int64)
    np.add.at(made, (shift, stratum), bands["units"])
    np.add.at(audited, (shift, stratum), bands["units"] * (bands["audited"] > 0))
    return replace(design, made=tuple(map(tuple, made.tolist())), audited=tuple(map(tuple, audited.tolist())))


def in_bands(passes: SliceTallies, edges: Floats) -> pd.DataFrame:
    """The tallies cut where their scores cross an edge. `score` is the edge at or under each piece's scores.

    Only `units`, `scored` and `offset` are the piece's own: other counts are still those of its whole tally.
    """
    tallies = passes.tallies
    everyone, unscored = np.arange(len(tallies)), (tallies["units"] - tallies["scored"]).to_numpy()
    rest = np.flatnonzero(unscored)
    pieces = [np.array([rest, np.zeros_like(rest), np.zeros_like(rest), unscored[rest], np.zeros_like(rest)])]
    for part in passes.scores(everyone, np.ones(len(tallies))):
        band, starts = edges.searchsorted(part.values, "right") - 1, np.cumsum(part.lengths) - part.lengths
        firsts = np.union1d(starts, np.flatnonzero(np.diff(band)) + 1)
        owner, sizes = starts.searchsorted(firsts, "right") - 1, np.diff(firsts, append=len(band))
        pieces.append(np.array([part.groups[owner], band[firsts], firsts - starts[owner], sizes, sizes]))
    row, band, into, units, scored = np.concatenate(pieces, axis=1)
    cut = tallies.take(row)
    return cut.assign(score=edges[band], units=units, scored=scored, offset=cut["offset"].to_numpy() + into)


def _stratum_of(design: AuditDesign, passes: pd.DataFrame) -> Ints:
    return np.asarray(np.argmax([stratum.holds(passes) for stratum in design.strata], axis=0))


def _rows_of(designs: Sequence[AuditDesign], tallies: pd.DataFrame) -> Iterator[tuple[AuditDesign, Ints]]:
    """Each design with the places of the passes that it covers."""
    second, passed = tallies["second"].to_numpy(), tallies["rejected"].to_numpy() == 0
    places = tallies.groupby(["line", "station"], observed=True).indices
    for design in designs:
        rows = np.asarray(places.get(design.watched, []), np.int64)
        if len(rows := rows[passed[rows] & np.isin(second[rows], design.seconds)]):
            yield design, rows


def cut_at_edges(loaded: SliceTallies, designs: Sequence[AuditDesign]) -> pd.DataFrame:
    """Unweighed tallies, with the checked passes cut so that each piece lies in one stratum."""
    tallies = _with_seconds(loaded.tallies).assign(score=np.nan)
    whole: Flags = np.ones(len(tallies), bool)
    pieces = []
    for design, rows in _rows_of(designs, tallies):
        checked = rows[tallies["truth"].to_numpy()[rows] != UNVERIFIED]
        pieces.append(in_bands(SliceTallies(loaded.connection, tallies.take(checked)), design.edges))
        whole[checked] = False
    return pd.concat([tallies[whole], *pieces]).sort_index(kind="stable").reset_index(drop=True)


def weigh_by_strata(weighed: pd.DataFrame, designs: Sequence[AuditDesign]) -> pd.DataFrame:
    """Evenly weighed pieces from `cut_at_edges`, with the `pass_weight` of their strata, and `unaudited_part`.

    Unchecked passes are not cut, and take the weight of the thinnest stratum that they may lie in.
    """
    weight, blind = weighed["pass_weight"].to_numpy().copy(), np.zeros(len(weighed), bool)
    for design, rows in _rows_of(designs, weighed):
        own = weighed[["second", "score", *design.labels]].take(rows)
        weights, no_chance = cell_weights(np.array(design.made, float), np.array(design.audited, float))
        shift, uncut = np.searchsorted(design.seconds, own["second"]), own["score"].isna().to_numpy()
        inside = np.array([np.where(uncut, one.holds(own, any_score=True), one.holds(own)) for one in design.strata]).T
        weight[rows] = (weights[shift] * inside).max(axis=1).clip(1)
        blind[rows] = (no_chance[shift] & inside).any(axis=1)
    return weighed.assign(pass_weight=weight, unaudited_part=blind)
