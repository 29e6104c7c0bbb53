"""Writes the results that have joined a day's inspections into its rows."""

from collections import Counter
from collections.abc import Collection, Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

from inspector.config import Config
from inspector.config.setting_types import one_of
from inspector.core.arrays import Flags
from inspector.core.arrow_text import as_text, coded_or_blank
from inspector.core.codes import DEFECT, UNVERIFIED
from inspector.intake.results.records import Records, ResultWords
from inspector.source.times import BLANK
from inspector.source.values import UNREADABLE, vocabulary


class Labelled(NamedTuple):
    rows: pa.Table
    # The rows whose result is a word that we do not know, which is in their column `word`.
    unreadable: pa.Table
    # The truth word that each row was given.
    words: Counter[str]
    # Of all the rows, and how many of them had none before.
    truth: NDArray[np.int8]
    gained: int


@dataclass(frozen=True)
class Meanings:
    """What each of the findings means. One more, at the end, stands for no result."""

    config: Config
    words: pa.Array
    truth: NDArray[np.int8]
    defect_type: pa.Array
    truth_source: pa.Array
    is_audit: Flags

    @classmethod
    def of(cls, config: Config, findings: Sequence[ResultWords], only_finds: Collection[str]) -> "Meanings":
        audit, known = audit_names(config), vocabulary(config.source.values.truth)
        # Unless the config names the audit, it is whatever has no truth source.
        is_named = config.source.column_for("truth_source") or set(audit) - {""}

        def source(finding: ResultWords) -> str:
            entry = config.source.results.get(finding.origin)
            if finding.truth_source or (entry and entry.columns.truth_source):
                return finding.truth_source
            return finding.origin if is_named or finding.origin in only_finds else ""

        sources = [*map(source, findings), ""]
        return cls(
            config,
            pa.array([*(finding.truth for finding in findings), ""]),
            np.array([*(known.meaning(finding.truth) for finding in findings), UNVERIFIED], np.int8),
            pa.array([*(finding.defect_type for finding in findings), ""]),
            pa.array(sources),
            np.array(list(map(one_of(audit), sources))),
        )

    def label(self, rows: pa.Table, joined: Records) -> Labelled:
        """The rows with their results. As among retests, any defect stands, and the first check gives the source."""
        first, decisive, typed = self._choices(joined, rows.num_rows)
        own, found = rows["truth"].to_numpy(), self.truth[decisive]
        truth = np.where((own == DEFECT) | (found == UNVERIFIED), own, found)
        columns = {name: rows[name] for name in rows.column_names} | {"truth": truth}
        if self.config.source.has("defect_type"):
            has_own = (own == truth) & coded_or_blank(rows, "defect_type").map(bool, np.bool_)
            is_ours = (found == truth) & (found != UNVERIFIED) & ~has_own
            columns["defect_type"] = _either(is_ours, self.defect_type.take(typed), rows, "defect_type")
        if any(self.truth_source.to_pylist()) or self.config.source.has("truth_source"):
            # The table's own truth bears the time of the inspection, so it is the first check, unless an audit's.
            is_ours = (found != UNVERIFIED) & ((own == UNVERIFIED) | self.is_audit[first])
            columns["truth_source"] = _either(is_ours, self.truth_source.take(first), rows, "truth_source")
        labelled, unreadable = pa.table(columns), truth == UNREADABLE
        words: Counter[str] = Counter()
        for word, count in zip(self.words.to_pylist(), np.bincount(decisive).tolist(), strict=False):
            words[word] += count
        set_aside = labelled.filter(unreadable).append_column("word", self.words.take(decisive[unreadable]))
        if self.config.source.columns.truth:
            # The table's own column has already counted the rows with no truth.
            del words[""]
        gained = np.count_nonzero(truth != UNVERIFIED) - np.count_nonzero(own != UNVERIFIED)
        counted = labelled.filter(~unreadable) if len(set_aside) else labelled
        return Labelled(counted, set_aside, +words, truth, int(gained))

    def _choices(self, joined: Records, rows: int) -> list[NDArray[np.intp]]:
        """For each row: the finding of its first check, the one that decides, and the one that gives its type."""
        row, finding, none = joined["row"], joined["finding"], len(self.truth) - 1
        first = np.full(rows, none)
        first[row] = finding
        if np.count_nonzero(first != none) == len(row):
            return [first] * 3
        is_audit, is_defect = self.is_audit[finding], self.truth[finding] == DEFECT
        # With no time to go by, an audit came first. Further ties go by the words, so that order changes nothing.
        time = np.where((joined["time"] == BLANK) & ~is_audit, np.iinfo(np.int64).max, joined["time"])
        texts = [
            np.asarray(pc.rank(text, tiebreaker="dense"))[finding] for text in (self.defect_type, self.truth_source)
        ]
        order = np.lexsort((*texts, ~is_audit, time))[::-1]
        has_type = np.asarray(pc.not_equal(self.defect_type, ""))[finding]
        choices = [first]
        for preferred in (
            [np.ones(len(row), bool)],
            [self.truth[finding] == UNREADABLE, is_defect],
            [is_defect & has_type],
        ):
            choices.append(chosen := choices[-1].copy())
            for among in preferred:
                # Of several assignments to one row, the last stays.
                chosen[row[order[among[order]]]] = finding[order[among[order]]]
        return choices[1:]


def audit_names(config: Config) -> list[str]:
    """The truth sources that mark the random audit on any line."""
    return [name for line in (None, *config.lines) for name in config.truth_for(line).audit or ()]


def _either(is_ours: Flags, ours: pa.Array, rows: pa.Table, name: str) -> pa.Array:
    return pc.if_else(is_ours, ours, as_text(rows[name]) if name in rows.column_names else "")
