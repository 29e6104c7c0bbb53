"""What time each export covers, so that a run opens only those it needs and compares only those that overlap."""

import json
from collections.abc import Generator, Iterator, Mapping, Sequence
from contextlib import suppress
from dataclasses import asdict, dataclass, field
from pathlib import Path

import numpy as np
import pandas as pd
import pyarrow as pa

from inspector.config import Config
from inspector.core import limits
from inspector.core.arrow_text import Coded, coded_or_blank
from inspector.core.codes import UNVERIFIED
from inspector.source import times
from inspector.source.column_map import own_words, wanted_fields
from inspector.source.files.export import Export
from inspector.source.values import vocabulary

INDEX_NAME = ".inspector-files.json"
# Smaller folders are surveyed in no time, and get no index.
INDEX_FROM_ROWS = 100_000
_MINUTE = 60 * times.SECOND
# A copy leaves files this close in time: a second, and what a slow network needs for their size.
_COPY_SECONDS, _COPY_BYTES_A_SECOND = 1, 10e6


@dataclass
class Extent:
    """The time that one export covers, and how many rows it has."""

    # For each line, its first and last instant.
    lines: dict[str, list[int]] = field(default_factory=dict)
    rows: int = 0
    undated: int = 0
    labels: int = 0
    day_first: bool | None = None

    @property
    def first(self) -> int:
        return min((first for first, _ in self.lines.values()), default=0)

    @property
    def last(self) -> int:
        return max((last for _, last in self.lines.values()), default=0)

    def time_reader(self, config: Config) -> times.TimeReader:
        return times.TimeReader(config.source_zone, config.source.time_format, self.day_first)

    def meets(self, other: "Extent") -> bool:
        """Whether the two overlap on some line, with a minute to spare: a spreadsheet may have dropped the seconds."""
        return any(
            self.lines[line][0] < other.lines[line][1] + _MINUTE
            and other.lines[line][0] < self.lines[line][1] + _MINUTE
            for line in self.lines.keys() & other.lines.keys()
        )


def extents_of(
    exports: Sequence[Export], config: Config, keep_index: bool
) -> Generator[pa.RecordBatch, None, dict[Export, Extent]]:
    """Returns the extent of each export. Yields empty batches meanwhile, to show that the source is answering."""
    source, index = config.source, config.folder / INDEX_NAME
    settings = [str(config.source_zone), source.model_dump_json(exclude={"url", "timeout", "truth_from"})]
    known = _load_index(index, settings)
    extents = {export: known.get(_identity(export)) or Extent() for export in exports}
    new = [export for export in exports if _identity(export) not in known]
    orders = (extent.day_first for extent in extents.values() if extent.day_first is not None)
    reader = times.TimeReader(config.source_zone, source.time_format, next(orders, None))
    meanings = vocabulary(source.values.truth)

    def numbered() -> Iterator[pa.RecordBatch]:
        for number, export in enumerate(new):
            for rows in export.read(wanted_fields(source), source.encoding, source.sheet, own_words(source)):
                if rows.num_rows:
                    yield rows.append_column("export", pa.repeat(number, rows.num_rows))

    for rows, instants in reader.with_instants(numbered()):
        extent, truths = extents[new[rows["export"][0].as_py()]], coded_or_blank(rows, "truth")
        extent.labels += int((truths.map(meanings.meaning, np.int8) != UNVERIFIED).sum())
        _extend(extent, coded_or_blank(rows, "line"), instants)
        limits.refuse_above(limits.LINES, len(extent.lines), "lines", "source.columns.line", source.columns.line)
        yield rows[:0]
    for export in new:
        extents[export].day_first = reader.day_first
    if keep_index and (new or len(known) > len(extents)) and sum(c.rows for c in extents.values()) >= INDEX_FROM_ROWS:
        # The index only saves time, so a folder that we may not write to is no fault.
        with suppress(OSError):
            saved = {_identity(export): asdict(extent) for export, extent in extents.items()}
            index.write_text(json.dumps({"settings": settings, "files": saved}), encoding="utf-8")
    return extents


def newest_first(extents: Mapping[Export, Extent]) -> list[Export]:
    """The exports by modification time, newest first. Among files that were copied together, the newer is the one that
    reaches further, and then the one with more truth, since truth only ever arrives."""
    ranks, copy, before = {}, 0, -np.inf
    for export in sorted(extents, key=lambda export: export.modified):
        copy += export.modified - before > _COPY_SECONDS + export.size / _COPY_BYTES_A_SECOND
        before, extent = export.modified, extents[export]
        ranks[export] = (copy, extent.last // _MINUTE, extent.labels, export.modified, export.path)
    return sorted(extents, key=ranks.__getitem__, reverse=True)


def overlaps(extents: Mapping[Export, Extent]) -> dict[Export, set[Export]]:
    met: dict[Export, set[Export]] = {export: set() for export in extents}
    reaching: list[tuple[Export, int]] = []
    for export in sorted(extents, key=lambda export: extents[export].first):
        first = extents[export].first
        reaching = [(other, last) for other, last in reaching if last + _MINUTE > first]
        for other, _ in reaching:
            if extents[export].meets(extents[other]):
                met[export].add(other)
                met[other].add(export)
        reaching.append((export, extents[export].last))
    return met


def _extend(extent: Extent, lines: Coded, instants: times.Micros) -> None:
    dated = times.is_plausible(instants)
    extent.rows += len(instants)
    extent.undated += int((~dated).sum())
    ends = pd.Series(instants[dated]).groupby(lines.codes[dated]).agg(["min", "max"])
    for code, first, last in ends.itertuples():
        span = extent.lines.setdefault(lines.values[code].as_py(), [first, last])
        span[:] = min(span[0], first), max(span[1], last)


def _identity(export: Export) -> str:
    return f"{export.path}|{export.size}|{export.modified}|{export.arrived}"


def _load_index(index: Path, settings: list[str]) -> dict[str, Extent]:
    with suppress(OSError, ValueError, KeyError, TypeError):
        saved = json.loads(index.read_bytes())
        if saved["settings"] == settings:
            return {identity: Extent(**extent) for identity, extent in saved["files"].items()}
    return {}
