"""Sorts exported files and their sheets into kinds, samples each kind, and finds the pattern that names it."""

import glob
import os
import re
from collections import Counter
from collections.abc import Collection, Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from pathlib import Path

import pandas as pd
from python_calamine import CalamineError, CalamineWorkbook, SheetVisibleEnum

from inspector.core.errors import InspectorError
from inspector.onboarding.names import PLAIN, name_fit
from inspector.onboarding.sample import ROWS, SourceSample, frames, relative
from inspector.source.column_map import plain_name
from inspector.source.files import workbook
from inspector.source.files.export import Export, data_rows, find_exports

# Choices. A sample is spread over this many files, so that each machine's shows, and we open this many unasked.
_SPREAD, _NEIGHBOURS = 8, 20
_REVIEW_ROWS = 5 * ROWS


@dataclass
class _Kind:
    """The files, or sheets, that have one header."""

    named: bool
    paths: list[Path] = field(default_factory=list)
    parts: list[tuple[Path, pd.DataFrame]] = field(default_factory=list)
    sheet: str | None = None

    @property
    def room(self) -> int:
        return ROWS - sum(len(part) for _, part in self.parts)


def sample_exports(sources: Sequence[str], encoding: str | None, sheet: str | None) -> list[SourceSample]:
    """A sample of each kind of file that the sources name, and of those that lie beside them."""
    named = {export.path: export for source in sources for export in find_exports(source, Path.cwd())}
    exports = _in_turns(named.values()) + _in_turns(_beside(named))[:_NEIGHBOURS]
    kinds: dict[frozenset[str], _Kind] = {}
    by_shape: dict[Path, list[_Kind]] = {}
    failures: list[InspectorError] = []
    for export in exports:
        own = by_shape.get(_shape(export.path), [])
        if not own or any(kind.room > 0 for kind in own):
            own, is_named = [], export.path in named
            try:
                for name, rows in _sheets(export, encoding, _rows_to_take(export.path, len(named))):
                    chosen = is_named and (sheet is None or name is None or plain_name(name) == plain_name(sheet))
                    kind = kinds.setdefault(frozenset(map(plain_name, rows.columns)), _Kind(chosen))
                    if chosen or not kind.named:
                        kind.named, kind.sheet = chosen, sheet if chosen and name else None
                        kind.parts.append((export.path, rows))
                        own.append(kind)
            except InspectorError as error:
                failures += [error] * is_named
            by_shape[_shape(export.path)] = own
        for kind in own:
            kind.paths += [export.path] * (export.path in named or not kind.named)
    if failures:
        raise failures[0]
    if sheet and not any(kind.sheet for kind in kinds.values()):
        # Raises, with the names of the sheets that there are.
        with exports[0].opened((), encoding, sheet):
            pass
    return [_sample(kind, encoding) for kind in kinds.values()]


def _rows_to_take(path: Path, files: int) -> int:
    """More of what may hold reviews, so that those of the sampled inspections are among them, whatever their order."""
    may_review = name_fit("reviews", f"{path.parent.name} {path.stem}") == PLAIN or path.suffix in workbook.SUFFIXES
    return _REVIEW_ROWS if may_review else ROWS // min(files, _SPREAD)


def _sample(kind: _Kind, encoding: str | None) -> SourceSample:
    place = {key: value for key, value in (("encoding", encoding), ("sheet", kind.sheet)) if value}
    rows = stacked([part.set_axis([str(path)] * len(part)) for path, part in kind.parts])
    return SourceSample(kind.paths[0].name, rows, place, paths=sorted(set(kind.paths)), named=kind.named)


def stacked(parts: Sequence[pd.DataFrame]) -> pd.DataFrame:
    """The parts' rows, under the first one's names."""
    names = {plain_name(name): name for name in parts[0].columns}
    alike = [part.rename(columns=lambda name: names.get(plain_name(name), name)) for part in parts]
    rows = pd.concat(alike)[list(parts[0])].fillna("")
    # Exports may overlap, which would make serial numbers seem to repeat.
    return rows.drop_duplicates() if len(parts) > 1 else rows


def _sheets(export: Export, encoding: str | None, most: int) -> Iterator[tuple[str | None, pd.DataFrame]]:
    for sheet in _sheet_names(export.path):
        with export.opened((), encoding, sheet) as opened:
            names = {name.strip(): name for name in opened.header if name.strip()}
            if parts := [part for part in (frames(data_rows(opened, names), most) if names else []) if len(part)]:
                yield sheet, pd.concat(parts, ignore_index=True)


def _sheet_names(path: Path) -> Sequence[str | None]:
    if path.suffix.lower() in workbook.SUFFIXES:
        # What is wrong with it is said when it is opened to be read.
        with suppress(CalamineError, OSError), CalamineWorkbook.from_path(path) as book:
            return [found.name for found in book.sheets_metadata if found.visible == SheetVisibleEnum.Visible]
    return [None]


def _beside(named: Collection[Path]) -> list[Export]:
    """The other exports in the same folders, and in folders next to them or in them that are named like reviews."""
    folders, found = {path.parent for path in named}, []
    for near in {near for folder in folders for near in (folder, folder.parent)}:
        with suppress(OSError):
            folders |= {path for path in near.iterdir() if name_fit("reviews", path.name) == PLAIN}
    for folder in sorted(folders):
        with suppress(InspectorError):
            found += [export for export in find_exports(str(folder), folder) if export.path not in named]
    return list({export.path: export for export in found}.values())


def _shape(path: Path) -> Path:
    """The path without its dates and running numbers. A single digit is more likely a line's or a machine's."""
    return path.with_name(re.sub(r"\d{2,}", "#", path.name))


def _in_turns(exports: Collection[Export]) -> list[Export]:
    """The newest of each shape of name, those of reviews first, then the next newest of each, and so on."""
    seen: Counter[Path] = Counter()
    turns = {}
    for export in sorted(exports, key=lambda export: (export.modified, export.path), reverse=True):
        seen[_shape(export.path)] += 1
        turns[export] = seen[_shape(export.path)], -name_fit("reviews", export.path.stem)
    return sorted(turns, key=turns.__getitem__)


def pattern_for(paths: Sequence[Path], typed: Sequence[str], folder: Path) -> str | None:
    """What `files` must say, from the config's `folder`, to match these files and no other. None if nothing does.

    What the user typed is best. Next comes the widest pattern, which is likeliest to match tomorrow's exports.
    """
    parents, names = {path.parent for path in paths}, [path.name for path in paths]
    root = glob.escape(os.path.commonpath(parents)) + ("/**" if len(parents) > 1 else "")
    start = os.path.commonprefix(names)  # noqa: RUF071
    end = os.path.commonprefix([name[len(start) :][::-1] for name in names])[::-1]  # noqa: RUF071
    suffix = paths[0].suffix if len({path.suffix.lower() for path in paths}) == 1 else ""
    stem = re.sub(r"\d.*", "", start.removesuffix(suffix))
    letters = "".join(sorted({name[len(start) : len(start) + 1] for name in names}))
    start, end, stem = map(glob.escape, (start, end, stem))
    globs = (f"*{suffix}", f"{stem}*{suffix}", f"{start}*{end}", f"{start}[{letters}]*{end}", start)
    folders = [f"{glob.escape(str(parent.parent))}/{glob.escape(parent.name[:1])}*/*{suffix}" for parent in parents]
    for pattern in (*typed, *(f"{root}/{name}" for name in globs), *folders[:1]):
        with suppress(InspectorError):
            if {export.path.resolve() for export in find_exports(pattern, Path.cwd())} == set(map(Path.resolve, paths)):
                return relative(Path(pattern), folder)
    return None
