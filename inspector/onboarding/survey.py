"""Tells the inspections from the reviews among all that was sampled, and finds the serial that joins them."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from itertools import product
from pathlib import Path

from inspector.core.errors import ConfigError
from inspector.onboarding.exports import pattern_for, sample_exports, stacked
from inspector.onboarding.names import PLAIN, name_fit, table_fit
from inspector.onboarding.roles import RoleGuess, SampleColumn, choose_columns, choose_review_columns
from inspector.onboarding.sample import SourceSample, database_address, sample_tables
from inspector.source.column_map import plain_name

# Judgements. A key has this many values in common, or half of a shorter list's, and each stands in few rows.
_FEW_MATCHES, _ROWS_OF_A_SERIAL = 10, 8
# A judgement: a table whose columns fit this nearly as well may be the right one.
_NEARLY = 0.7


@dataclass(frozen=True)
class Reviews:
    sample: SourceSample
    columns: dict[str, RoleGuess]
    # The column of the inspections that its serials match, and how many of them do.
    key: str
    matches: int


@dataclass(frozen=True)
class Survey:
    inspections: SourceSample
    reviews: list[Reviews]
    # The files or tables that were named, or might hold the inspections, and are not read.
    unused: list[str]


def survey(
    sources: Sequence[str], tables: Sequence[str], folder: Path, encoding: str | None, sheet: str | None
) -> Survey:
    """What the sources hold. Their paths start in the working folder, and the result's in the config's `folder`."""
    addresses = [address for source in sources if (address := database_address(source))]
    paths = [source for source in sources if not database_address(source)]
    if tables and not addresses:
        raise ConfigError("--table goes with a database URL. For a sheet of a workbook, use --sheet.")
    samples = [sample for address in addresses for sample in sample_tables(address, tables, folder)]
    samples += sample_exports(paths, encoding, sheet) if paths else []
    if not (named := [sample for sample in samples if sample.named]):
        where = f"the table '{tables[0]}'" if tables else ", ".join(paths) or "the database"
        raise ConfigError(f"There are no rows in {where} to guess from. Name one that holds inspection results.")
    roles = {sample: choose_columns(sample.columns) for sample in samples}
    main = _inspections(named, roles)
    others = [sample for sample in samples if sample is not main]
    alike = [sample for sample in others if sample.named and _holds_the_same(sample, main, roles)]
    reviews = [found for other in others if other not in alike and (found := _as_reviews(other, main, roles))]
    used = [main, *alike, *(found.sample for found in reviews)]
    unused = [sample.name for sample in named if sample not in used and _may_hold_inspections(sample, main)]
    return Survey(
        _placed(_with_files_of(main, alike, roles[main]), paths, folder),
        [replace(found, sample=_placed(found.sample, paths, folder)) for found in reviews],
        unused,
    )


Roles = dict[SourceSample, dict[str, RoleGuess]]


def _inspections(samples: list[SourceSample], roles: Roles) -> SourceSample:
    """The likeliest to hold the inspections. One that reviews some of another's units is not it, whatever its fit."""

    def is_usable(sample: SourceSample) -> bool:
        return "time" in roles[sample] and bool({"verdict", "score"} & roles[sample].keys())

    def rank(sample: SourceSample) -> tuple[bool, bool, float, int]:
        return is_usable(sample), not _named_like_reviews(sample), _fit(sample), len(sample.rows)

    best, *others = sorted(samples, key=rank, reverse=True)
    larger = (other for other in others if is_usable(other) and len(other.rows) > 2 * len(best.rows))
    return next((other for other in larger if "truth" not in roles[other] and _as_reviews(best, other, roles)), best)


def _fit(sample: SourceSample) -> float:
    return table_fit(sample.name, sample.rows.columns)


def _may_hold_inspections(other: SourceSample, main: SourceSample) -> bool:
    return len(other.header) > 2 if other.paths else _fit(other) >= _NEARLY * _fit(main)


def _named_like_reviews(sample: SourceSample) -> bool:
    return any(name_fit("reviews", name) == PLAIN for name in (sample.name, *(p.parent.name for p in sample.paths[:1])))


def _holds_the_same(other: SourceSample, main: SourceSample, roles: Roles) -> bool:
    """Whether these files hold inspections under the same names, beside columns of their own."""
    core = [roles[main][role].column.name for role in ("time", "verdict", "score", "unit") if role in roles[main]]
    has_core = {plain_name(part) for name in core for part in name.split(" + ")} <= other.header
    adds_truth = _named_like_reviews(other) or ("truth" in roles[other] and "truth" not in roles[main])
    return bool(other.paths and main.paths and core) and has_core and not adds_truth


def _with_files_of(main: SourceSample, alike: list[SourceSample], roles: dict[str, RoleGuess]) -> SourceSample:
    """One sample of all those files. A run asks about a column that some lack, so only the vital ones are kept."""
    if not alike:
        return main
    vital = {roles[role].column.name for role in ("truth", "line", "station") if role in roles}
    shared = set.intersection(*(other.header for other in alike))
    rows = stacked([main.rows, *(other.rows for other in alike)])
    rows = rows[[name for name in rows.columns if name in vital or plain_name(name) in shared]]
    return replace(main, rows=rows, paths=sorted({path for sample in (main, *alike) for path in sample.paths}))


def _placed(sample: SourceSample, typed: Sequence[str], folder: Path) -> SourceSample:
    if not sample.paths:
        return sample
    return replace(sample, place={"files": pattern_for(sample.paths, typed, folder) or "", **sample.place})


def _as_reviews(other: SourceSample, main: SourceSample, roles: Roles) -> Reviews | None:
    """How the other table gives truth to the inspections. None if it does not, as with a copy or another station's."""
    if other.header == main.header:
        return None
    columns = choose_review_columns(other.columns)
    says_so = _named_like_reviews(other) or ("truth" in columns and columns["truth"].fit >= PLAIN)
    inspects = {"verdict", "score"} <= roles[other].keys() and "truth" in roles[main]
    is_partial = "truth" in columns and "score" not in roles[other] and len(other.rows) < len(main.rows) / 2
    if not (_named_like_reviews(other) or ((says_so or is_partial) and not inspects)):
        return None
    pairs = {
        (ours, theirs): _matches(ours, theirs) for ours, theirs in product(_keys(main.columns), _keys(other.columns))
    }
    joined = [pair for pair, found in pairs.items() if found >= min(_FEW_MATCHES, len(pair[1].counts) / 2)]
    if joined:
        # Two tables that each number their rows match by chance.
        ours, theirs = max(joined, key=lambda pair: (not pair[1].is_counter, pairs[pair], not pair[0].is_counter))
        if not theirs.is_counter or name_fit("unit", theirs.name) == PLAIN:
            keys = {"unit": RoleGuess(theirs, PLAIN), **_further_keys(ours, roles[main], roles[other])}
            return Reviews(other, keys | columns, ours.name, pairs[ours, theirs])
    # The samples may be of different days, or the serials spelt in two ways.
    by_name = [column for column in _keys(other.columns) if name_fit("unit", column.name) == PLAIN]
    if says_so and by_name and "unit" in roles[main]:
        return Reviews(other, {"unit": RoleGuess(by_name[0], PLAIN), **columns}, roles[main]["unit"].column.name, 0)
    return None


def _further_keys(
    serials: SampleColumn, ours: dict[str, RoleGuess], theirs: dict[str, RoleGuess]
) -> dict[str, RoleGuess]:
    """The reviews' line and batch, where most serials come again in another one."""
    shared = [role for role in ("line", "batch") if role in ours and role in theirs]
    needed = [role for role in shared if ours[role].column.cells.groupby(serials.cells).nunique().median() > 1]
    return {role: theirs[role] for role in needed if _matches(ours[role].column, theirs[role].column)}


def _keys(columns: list[SampleColumn]) -> list[SampleColumn]:
    """The columns that could hold serials."""
    seldom = [column for column in columns if len(column.counts) and column.counts.median() <= _ROWS_OF_A_SERIAL]
    return [column for column in seldom if not (column.is_time or column.is_fraction)]


def _matches(ours: SampleColumn, theirs: SampleColumn) -> int:
    return int(theirs.counts.index.isin(ours.counts.index).sum())
