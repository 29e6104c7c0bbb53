"""Guesses why serials repeat: placeholders, a shadow model, or several stations."""

from collections.abc import Iterator
from dataclasses import dataclass, field
from pathlib import Path

import numpy as np
import pandas as pd
import pyarrow as pa

from inspector.config import Source
from inspector.config.setting_types import plain_word
from inspector.core.arrays import Flags
from inspector.onboarding.names import HINTED, PLAIN, name_fit
from inspector.onboarding.roles import RoleGuess, SampleColumn
from inspector.onboarding.setting import Setting, question
from inspector.source.serials import serials_of

# All are judgements. A column tells inspections apart if it differs within this share of the passed units.
_SHARE_OF_UNITS, _FEW_UNITS = 0.05, 3
_FEW_KINDS = 24
# A serial in this many times the usual number of rows is none.
_TOO_OFTEN = 5
_NO = ("0", "n", "no")


@dataclass
class Repeats:
    """What was found, and the lines of the config that say so."""

    # Each row's serial, empty for a placeholder, and whether it is of a model that decides.
    serials: pd.Series
    live: Flags
    station: SampleColumn | None = None
    # Under `columns`, under `source` and under `values`.
    columns: list[Setting] = field(default_factory=list)
    source: list[Setting] = field(default_factory=list)
    values: list[Setting] = field(default_factory=list)


def explain_repeats(chosen: dict[str, RoleGuess], spare: list[SampleColumn], passed: Flags, files: pd.Index) -> Repeats:
    """`files` holds the name of each row's file, or the same for all."""
    found = Repeats(pd.Series("", range(len(passed))), np.ones(len(passed), bool))
    if "unit" in chosen:
        _find_placeholders(found, chosen["unit"].column)
    # Serials may start anew in each batch or on each line.
    within = [chosen[role].column.cells for role in ("batch", "line") if role in chosen and chosen[role].fit >= PLAIN]
    units = found.serials.groupby([found.serials, *within]).ngroup().to_numpy()

    def parts_units(cells: pd.Series) -> bool:
        """Whether passed units come again under another value. Retests follow a reject."""
        rows = pd.DataFrame({"unit": units, "value": cells})[found.live & passed & (found.serials != "")]
        kinds = rows.groupby("unit")["value"].nunique()
        return bool((kinds > 1).sum() >= _FEW_UNITS + _SHARE_OF_UNITS * len(kinds))

    roles = {role: chosen[role].column for role in ("station", "line", "model") if role in chosen}
    few = [column for column in (*roles.values(), *spare) if 1 < len(column.counts) <= _FEW_KINDS]
    for column, words in _shadow_words(few):
        found.live &= ~column.cells.isin(words).to_numpy()
        note = f"{(~found.live).sum():,} sampled rows look like those of a model that decides nothing"
        found.source.append(Setting(1, "shadow", {column.name: words}, note, unsure=True))
        break
    parting = [column for column in few if column is not roles.get("model") and parts_units(column.cells)]
    parting.sort(key=lambda column: (-_station_fit(column), len(column.counts)))
    holds = "which of a unit's inspections a row is"
    if parting and _station_fit(best := parting[0]) >= HINTED:
        rivals = [other.name for other in parting[1:] if _station_fit(other) == _station_fit(best)]
        note = f"{holds}: {_some(best)}" + (f". Or is it {' or '.join(rivals)}?" if rivals else "")
        found.station = best
        found.columns.append(Setting(2, "station", best.name, note, unsure=bool(rivals) or _station_fit(best) < PLAIN))
    elif "station" in roles:
        found.station = roles["station"]
        note = f"{holds}: {_some(found.station)}. If these are production lines, make it the `line`"
        found.columns.append(Setting(2, "station", found.station.name, note, unsure=True))
    elif parting:
        note = f"units come again under {_some(parting[0])}. Are these stations? If one decides nothing, use `shadow`"
        found.columns.append(question(2, "station", parting[0].name, note))
    if found.station:
        units = pd.Series(units).groupby([units, found.station.cells]).ngroup().to_numpy()
    by_model = "model" in roles and parts_units(roles["model"].cells)
    by_file = not found.columns and files.nunique() > 1 and parts_units(pd.Series(files))
    named_so = any(name_fit("kind_of_station", Path(name).stem) == PLAIN for name in files.unique())
    if by_file and (named_so or found.source or not by_model):
        found.columns.append(Setting(2, "station", "?", _ONLY_IN_NAMES, unsure=True))
    elif by_model:
        _ask_for_shadow(found, roles["model"], units)
    return found


_ONLY_IN_NAMES = (
    "the same units are in several files, and no column says which station each is. A file's name is not read: add a "
    'column to the exports and name it here, or see "Only the file\'s name says it" in docs/getting-started.md'
)


def _find_placeholders(found: Repeats, unit: SampleColumn) -> None:
    serials = serials_of(pa.array(unit.cells), Source.model_construct()).to_pandas()
    counts = serials[serials != ""].value_counts()
    often = list(counts.index[counts >= _TOO_OFTEN * counts.median()][:_FEW_KINDS])
    masters = [serial for serial in often if name_fit("trial", serial) == PLAIN]
    found.serials = serials.mask(serials.isin(often), "")
    if words := [serial for serial in often if serial not in masters]:
        note = f"in {counts[words].sum():,} rows, so no serial. A master part belongs under `exclude` instead"
        found.values.append(Setting(2, "unit", {"unknown": words}, note, unsure=True))


def _shadow_words(columns: list[SampleColumn]) -> Iterator[tuple[SampleColumn, list[str]]]:
    for column in columns:
        values = list(column.counts.index)
        words = [word for word in values if name_fit("shadow", word) == PLAIN]
        if len(values) == 2 and (noes := [word for word in values if plain_word(word) in _NO]):
            words += [word for word in values if word not in noes] if name_fit("shadow", column.name) == PLAIN else []
            words += noes if name_fit("live", column.name) == PLAIN else []
        if 0 < len(words) < len(values):
            yield column, sorted(words)


def _ask_for_shadow(found: Repeats, model: SampleColumn, units: np.ndarray) -> None:
    """Proposes the models that never judge a unit alone, or the last by name. The data cannot say which decides."""
    rows = pd.DataFrame({"unit": units, "model": model.cells})[found.live & (found.serials != "")]
    shared = (rows.groupby("unit")["model"].transform("nunique") > 1).groupby(rows["model"]).mean()
    likely = str(shared[shared == shared.max()].index.max())
    found.live &= (model.cells != likely).to_numpy()
    note = f"the same units are scored by {', '.join(shared[shared > 0].index)}. List those that decide nothing"
    note += "" if found.station else f", or make '{model.name}' the `station` if all do"
    # A config can hold the key only once.
    found.source[:] = found.source or [question(1, "shadow", {model.name: [likely]}, note)]


def _station_fit(column: SampleColumn) -> int:
    by_values = any(name_fit("kind_of_station", word) == PLAIN for word in column.counts.index)
    return max(name_fit("station", column.name), HINTED * by_values)


def _some(column: SampleColumn) -> str:
    return ", ".join(sorted(column.counts.index[:6]))
