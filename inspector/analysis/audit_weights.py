"""Weighs tallies by the designs that their audits were taken in."""

from collections.abc import Iterator, Sequence

import numpy as np
import pandas as pd

from inspector.analysis.audit_design import HEAVY_LOT, AuditDesign, in_lots, seconds_of
from inspector.analysis.slice_tallies import SliceTallies
from inspector.core.arrays import Flags, Ints
from inspector.core.codes import UNVERIFIED


def _rows_of(designs: Sequence[AuditDesign], tallies: pd.DataFrame) -> Iterator[tuple[AuditDesign, Ints]]:
    """Each design with the places of its tallies, from its first shift to its last."""
    second, places = seconds_of(tallies), tallies.groupby(["line", "station"], observed=True).indices
    for design in designs:
        own = [*design.seconds, *design.lots.weights, *(second for second, _ in design.lots.sorted)]
        rows = np.asarray(places.get(design.watched, []), np.int64)
        if len(rows := rows[(second[rows] >= min(own)) & (second[rows] <= max(own))]):
            yield design, rows


def in_sorted_lots(tallies: pd.DataFrame, designs: Sequence[AuditDesign]) -> Flags:
    found = np.zeros(len(tallies), bool)
    for design, rows in _rows_of([one for one in designs if one.lots.sorted], tallies):
        found[rows] = in_lots(tallies[["start", "batch"]].take(rows), design.lots.sorted)
    return found


def cut_at_edges(loaded: SliceTallies, designs: Sequence[AuditDesign]) -> pd.DataFrame:
    """Unweighed tallies, with the checked passes cut where their scores cross from one stratum to another.

    A piece's `score` is the edge at or under its scores. That of a whole tally is NaN.
    """
    tallies, designs = loaded.tallies.reset_index(drop=True), [one for one in designs if len(one.edges) > 1]
    edges = np.full((len(designs), max((len(one.edges) for one in designs), default=0)), np.inf)
    design_of = np.full(len(tallies), -1)
    for at, (design, rows) in enumerate(_rows_of(designs, tallies)):
        edges[at, : len(design.edges)], design_of[rows] = design.edges, at
    to_cut = (design_of >= 0) & (tallies["rejected"] == 0).to_numpy() & (tallies["truth"] != UNVERIFIED).to_numpy()
    if not to_cut.any():
        return tallies

    unscored = (tallies["units"] - tallies["scored"]).to_numpy()
    rest = np.flatnonzero(unscored * to_cut)
    pieces = [np.array([rest, np.zeros_like(rest), np.zeros_like(rest), unscored[rest], np.zeros_like(rest)])]
    for part in loaded.scores(np.arange(len(tallies)), to_cut.astype(float)):
        own, starts = design_of[part.groups].repeat(part.lengths), np.cumsum(part.lengths) - part.lengths
        band = np.sum([part.values >= edge[own] for edge in edges.T[1:]], axis=0)
        firsts = np.union1d(starts, np.flatnonzero(np.diff(band)) + 1)
        owner, sizes = starts.searchsorted(firsts, "right") - 1, np.diff(firsts, append=len(band))
        pieces.append(np.array([part.groups[owner], band[firsts], firsts - starts[owner], sizes, sizes]))
    row, band, into, units, scored = np.concatenate(pieces, axis=1)
    cut = tallies.take(row)
    cut = cut.assign(score=edges[design_of[row], band], units=units, scored=scored, offset=cut["offset"] + into)
    return pd.concat([tallies[~to_cut], cut]).sort_index(kind="stable").reset_index(drop=True)


def weigh_by_designs(weighed: pd.DataFrame, designs: Sequence[AuditDesign], newest: int) -> pd.DataFrame:
    """Evenly weighed tallies, with the `pass_weight` of their lots or strata, and the facts that go with that.

    A tally that is not cut takes the weight of the thinnest stratum that it may lie in.
    """
    weight, (of_lots, scale, clustering) = weighed["pass_weight"].to_numpy().copy(), np.ones((3, len(weighed)))
    uneven, blind, in_blind_shift, awaited = np.zeros((4, len(weighed)), bool)
    second = seconds_of(weighed)
    score = weighed["score"].to_numpy() if "score" in weighed else np.full(len(weighed), np.nan)
    labels = {key: np.asarray(weighed[key]) for key in set().union(*(one.keys for one in designs)) - {HEAVY_LOT}}
    for design, rows in _rows_of(designs, weighed):
        if len(by_lot := rows[np.isin(second[rows], list(design.lots.weights))]):
            of_lots[by_lot], weight[by_lot] = np.transpose([design.lots.weights[at] for at in second[by_lot].tolist()])
            scale[by_lot], clustering[by_lot] = design.lots.scale, design.lots.clustering
        if not len(rows := rows[np.isin(second[rows], design.seconds)]):
            continue
        own = {"second": second[rows]} | {key: labels[key][rows] for key in design.keys - {HEAVY_LOT}}
        if HEAVY_LOT in design.keys:
            own[HEAVY_LOT] = np.where(in_lots(weighed[["start", "batch"]].take(rows), design.lots.heavy), "yes", "")
        uncut, shift = np.isnan(score[rows]), np.searchsorted(design.seconds, own["second"])
        inside = np.array([one.covers(own) & (uncut | one.spans(score[rows])) for one in design.strata]).T
        cells = design.cells(newest)
        weight[rows] = (cells.weights[shift] * inside).max(axis=1).clip(1)
        uneven[rows] = ((cells.weights > 0).sum(axis=1) > 1)[shift]
        # Rejects too, since a defect like them may have escaped there.
        blind[rows] = (cells.no_chance[shift] & inside).any(axis=1)
        in_blind_shift[rows], awaited[rows] = cells.no_chance[shift].any(axis=1), cells.awaited[shift]
    facts = {"uneven": uneven, "unaudited_part": blind, "in_blind_shift": in_blind_shift, "part_awaited": awaited}
    weight = (weight * of_lots * scale).clip(1)
    return weighed.assign(pass_weight=weight, lot_scale=scale, clustering=clustering, **facts)
