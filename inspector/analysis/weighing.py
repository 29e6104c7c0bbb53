"""Loads tallies with the weights that the whole record gives them."""

from collections.abc import Collection, Iterator, Sequence
from dataclasses import dataclass
from datetime import date, datetime
from functools import cached_property, partial

import numpy as np
import pandas as pd
import sqlalchemy as sa

from inspector.analysis.audit_design import AuditDesign, BlockDesigns, blocks_of, learn_designs
from inspector.analysis.audit_weights import cut_at_edges, in_sorted_lots, weigh_by_designs
from inspector.analysis.memo import Memo
from inspector.analysis.slice_tallies import SliceTallies, column_of
from inspector.config import Config
from inspector.core.codes import SUMMARY_LABELS, UNVERIFIED
from inspector.core.finding import Watched
from inspector.history.days import StoredDay
from inspector.history.tallies import load_tallies
from inspector.metrics.sampling import lines_that_label_only_defects
from inspector.metrics.station_scope import with_scope
from inspector.metrics.weights import of_watched, weigh


@dataclass(frozen=True)
class Block:
    """A run of days whose audits are learnt together."""

    number: int
    days: Sequence[date]
    # All that its weighed tallies depend on: the settings, and the digests of its days.
    settings: object
    digests: list[str]

    @property
    def basis(self) -> object:
        return [self.settings, self.days, self.digests]


@dataclass(frozen=True)
class Weighing:
    connection: sa.Connection
    config: Config
    days: dict[date, StoredDay]
    # When a run last looked for truth. A shift does not settle by the clock alone.
    truth_known_at: datetime
    memo: Memo

    def tallies(
        self, first: date | None, last: date | None, labels: Collection[str], line: str | None = None
    ) -> SliceTallies:
        """Those of some days, with each checked pass in a tally that has one weight."""
        loaded = self._loaded(first, last, self._with_design_labels(labels), line)
        return SliceTallies(self.connection, self._weighed(cut_at_edges(loaded, self.designs), self.designs))

    @cached_property
    def summaries(self) -> pd.DataFrame:
        """Those of the whole history. No score is read, so under an uneven audit they have its heaviest weights."""
        labels = self._with_design_labels(SUMMARY_LABELS)
        loaded = self._summaries if set(labels) == set(SUMMARY_LABELS) else self._loaded(None, None, labels).tallies
        return self._weighed(loaded, self.designs)

    @cached_property
    def designs(self) -> list[AuditDesign]:
        """How each line's or station's audit was taken, in the blocks of days where that was not evenly."""
        return [design for own in self.designs_by_block for design in own]

    @cached_property
    def designs_by_block(self) -> list[list[AuditDesign]]:
        return [list(self._designs_of(block)) for block in self.blocks]

    @property
    def newest(self) -> int:
        """The second of the newest unit."""
        return self.days[max(self.days)].count.last // 1_000_000

    @cached_property
    def blocks(self) -> list[Block]:
        config = self.config
        truths = [[line, config.truth_for(line).model_dump(mode="json")] for line in (None, *config.lines)]
        looks_for = {name: station.looks_for for name, station in config.stations.items()}
        settings = [truths, looks_for, config.renamed, config.source.breakdowns, self._only_defects]
        return [
            Block(number, days, settings, [self.days[day].digest for day in days])
            for number, days in enumerate(blocks_of(list(self.days)))
        ]

    def _designs_of(self, block: Block) -> Iterator[AuditDesign]:
        if not self._partly_checked_days.isdisjoint(block.days):
            key, learn = f"audit_designs {block.number}", partial(self._learn, block)
            yield from self.memo.recall(key, block.basis, BlockDesigns, learn).designs

    def _learn(self, block: Block) -> BlockDesigns:
        labels = ["model", "product", *map(column_of, self.config.source.breakdowns)]
        loaded = self._loaded(block.days[0], block.days[-1], [*labels, "batch"])
        return learn_designs(SliceTallies(self.connection, self._weighed(loaded.tallies, ())), labels)

    @cached_property
    def _partly_checked_days(self) -> set[date]:
        """Those that may have an audit to learn: some passes are checked, and some are not."""
        passes = self._summaries[self._summaries["rejected"] == 0]
        unchecked = passes["truth"] == UNVERIFIED
        return set(np.intersect1d(passes["day"][unchecked], passes["day"][~unchecked]).astype("datetime64[D]").tolist())

    @cached_property
    def _only_defects(self) -> list[Watched]:
        return lines_that_label_only_defects(self._summaries, self.config.truth_for)

    @cached_property
    def _summaries(self) -> pd.DataFrame:
        return self._loaded(None, None, SUMMARY_LABELS).tallies

    def _with_design_labels(self, labels: Collection[str]) -> list[str]:
        return sorted({*labels}.union(*(design.labels for design in self.designs)))

    def _weighed(self, tallies: pd.DataFrame, designs: Sequence[AuditDesign]) -> pd.DataFrame:
        even = weigh(
            with_scope(tallies, self.config),
            self.config.truth_for,
            self.truth_known_at,
            in_sorted_lot=in_sorted_lots(tallies, designs) if designs else False,
            only_defects_labelled=of_watched(tallies, self._only_defects),
        )
        return weigh_by_designs(even, designs, self.newest) if designs else even

    def _loaded(
        self, first: date | None, last: date | None, labels: Collection[str], line: str | None = None
    ) -> SliceTallies:
        """`stored_line` is the name that their scores are kept under."""
        renamed = self.config.renamed
        tallies = load_tallies(
            self.connection, first, last, labels, None if line is None else self.config.names_of(line)
        )
        lines = tallies["line"].astype("str").replace(renamed).astype("category") if renamed else tallies["line"]
        return SliceTallies(self.connection, tallies.assign(stored_line=tallies["line"], line=lines))
