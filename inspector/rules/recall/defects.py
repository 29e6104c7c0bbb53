"""A line's counts as arrays. The rules see only the shifts that hold a confirmed defect and usable truth."""

from dataclasses import dataclass
from datetime import datetime
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from inspector.core.arrays import Flags, Floats, Ints

# The budget of false alerts is spent by the clock, in chances: one for every eight hours.
CHANCE = pd.Timedelta(hours=8)
MOST_CHANCES_A_SHIFT = 3.0
# A new model is the likeliest time for a drop. Its extra chances are saved up over half a year,
# so a line that retrains every week spends no more than one that seldom does.
NEW_MODEL_CHANCES = 100.0
NEW_MODEL_SAVING = pd.Timedelta(days=182)
# Models that take turns on a product are not new each time.
NEW_AFTER_SHIFTS = 3
# Truth is still arriving while the latest shifts have it less often than is the line's habit.
LATEST_SHIFTS, HABIT_SHIFTS = 12, 90
# How much more evidence that can ask for.
MOST_HANDICAP = 10


@dataclass(frozen=True)
class ModelChange:
    position: int
    product: int
    model: str
    previous: str


@dataclass(frozen=True)
class AllShifts:
    """Every shift of the line, with or without evidence. An index into it is a position."""

    starts: pd.DatetimeIndex
    days: pd.DatetimeIndex
    names: Ints

    def start(self, position: int) -> datetime:
        start: datetime = self.starts[position].to_pydatetime()
        return start


@dataclass(frozen=True)
class Cells:
    """Confirmed defects of one product in one shift, in order of shift."""

    shift: Ints
    product: Ints
    caught: Floats
    escaped: Floats


@dataclass(frozen=True)
class DefectRecord:
    line: str
    calendar: AllShifts
    shift_names: list[str]
    products: list[str]
    cells: Cells
    # Keyed by the first shift with evidence at or after the change.
    model_changes: dict[int, list[ModelChange]]
    # The rest hold one value for each shift with evidence.
    position: Ints
    name: Ints
    provisional: Flags
    reject_weight: Floats
    pass_weight: Floats
    chances: Floats
    new_model_chances: Floats
    # Added to the logarithm of a threshold.
    handicap: Floats

    def __len__(self) -> int:
        return len(self.position)

    @property
    def audit_offset(self) -> Floats:
        """What partial truth adds to the log odds that a confirmed defect is an escape."""
        return np.log(self.reject_weight / self.pass_weight)

    def rows(self, start: int, stop: int) -> slice:
        """The cells of a run of shifts."""
        first, last = np.searchsorted(self.cells.shift, [start, stop])
        return slice(int(first), int(last))

    def by_shift(self, values: Floats | Flags) -> Floats:
        return np.bincount(self.cells.shift, values, len(self)).astype(float)


@dataclass(frozen=True)
class Scope:
    """The part of a line that a drop is confined to."""

    name: int | None = None
    product: int | None = None

    def holds(self, record: DefectRecord) -> Flags:
        """Which of the record's cells lie in it."""
        if self.name is not None:
            return np.asarray(record.name[record.cells.shift] == self.name)
        if self.product is not None:
            return np.asarray(record.cells.product == self.product)
        return np.ones(len(record.cells.shift), dtype=bool)


WHOLE_LINE = Scope()


def read_record(shifts: pd.DataFrame) -> DefectRecord:
    """Takes one line's rows, one for each shift, model and product."""
    row_position, starts = pd.factorize(shifts["start"], sort=True)
    first_row = np.unique(row_position, return_index=True)[1]
    row_name, shift_names = _codes(shifts["shift"])
    row_product, products = _codes(shifts["product"])
    calendar = AllShifts(pd.DatetimeIndex(starts), pd.DatetimeIndex(shifts["day"])[first_row], row_name[first_row])

    def any_in_shift(flags: Flags | pd.Series) -> Flags:
        return np.bincount(row_position, np.asarray(flags, float), len(starts)) > 0

    caught, escaped, reject_weight, pass_weight = (
        shifts[column].to_numpy(float) for column in ("tp", "audit_escapes", "reject_weight", "pass_weight")
    )
    trusted = ~any_in_shift(shifts["withheld"])[row_position]
    has_truth = trusted & np.isfinite(reject_weight * pass_weight)
    usable = has_truth & (caught + escaped > 0)
    position, first_usable, shift = np.unique(row_position[usable], return_index=True, return_inverse=True)
    keys, cell = np.unique(shift * len(products) + row_product[usable], return_inverse=True)
    cells = Cells(
        shift=keys // len(products),
        product=keys % len(products),
        caught=np.bincount(cell, caught[usable]).astype(float),
        escaped=np.bincount(cell, escaped[usable]).astype(float),
    )

    changes: dict[int, list[ModelChange]] = {}
    for change in _model_changes(row_position[trusted], row_product[trusted], shifts["model"][trusted]):
        changes.setdefault(int(np.searchsorted(position, change.position)), []).append(change)
    changes.pop(len(position), None)
    clock = np.asarray((calendar.starts[position] - calendar.starts[0]) / CHANCE, dtype=float)
    return DefectRecord(
        line=str(shifts["line"].iloc[0]),
        calendar=calendar,
        shift_names=shift_names,
        products=products,
        cells=cells,
        model_changes=changes,
        position=position,
        name=calendar.names[position],
        provisional=any_in_shift(shifts["provisional"])[position],
        reject_weight=reject_weight[usable][first_usable],
        pass_weight=pass_weight[usable][first_usable],
        chances=np.minimum(np.diff(clock, prepend=-1.0), MOST_CHANCES_A_SHIFT),
        new_model_chances=_new_model_chances(clock, sorted(changes)),
        handicap=_handicap(any_in_shift(has_truth))[position],
    )


def _handicap(has_truth: Flags) -> Floats:
    """Truth that comes out of order shows a new selection of shifts each night, and each is one more try at a false
    alert. So more evidence is asked for until the gaps are filled."""
    seen = np.arange(1, len(has_truth) + 1)
    lately, habit = (
        np.convolve(has_truth, np.ones(shifts))[: len(seen)] / np.minimum(seen, shifts)
        for shifts in (LATEST_SHIFTS, HABIT_SHIFTS)
    )
    return np.asarray(np.log(np.clip((habit / np.maximum(lately, 1 / LATEST_SHIFTS)) ** 3, 1, MOST_HANDICAP)))


def _codes(column: pd.Series) -> tuple[Ints, list[str]]:
    codes, values = pd.factorize(column, use_na_sentinel=False)
    return codes, [str(value) for value in values]


def _model_changes(position: Ints, product: Ints, models: pd.Series) -> list[ModelChange]:
    """Each product is followed apart, because a changeover to a product with its own model changes nothing."""
    model, names = _codes(models)
    changes: list[ModelChange] = []
    if len(names) < 2:
        return changes
    for code in np.unique(product):
        own_position, own_model = position[product == code], model[product == code]
        turn = np.unique(own_position, return_inverse=True)[1]
        order = np.lexsort((turn, own_model))
        fresh = (np.diff(own_model[order], prepend=-1) != 0) | (np.diff(turn[order], prepend=0) > NEW_AFTER_SHIFTS)
        for row in order[fresh & (turn[order] > 0)]:
            new, previous = names[own_model[row]], names[own_model[turn == turn[row] - 1][-1]]
            if new:
                changes.append(ModelChange(int(own_position[row]), int(code), new, previous))
    return sorted(changes, key=lambda change: (change.position, change.model))


def _new_model_chances(clock: Floats, changed: list[int]) -> Floats:
    saved: NDArray[Any] = np.diff(clock[changed], prepend=-np.inf) / (NEW_MODEL_SAVING / CHANCE)
    extra = np.zeros(len(clock) + 1)
    extra[changed] = NEW_MODEL_CHANCES * np.minimum(saved, 1)
    # A model that went in late in a shift shows its effect in the next.
    return (0.75 * extra + 0.25 * np.roll(extra, 1))[:-1]
