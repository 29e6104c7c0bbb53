"""The confirmed defects in a record, which are all that the recall rules see (step 1)."""

from dataclasses import dataclass, replace
from datetime import datetime
from functools import cached_property

import numpy as np

from inspector.analysis.score_bands import BANDS
from inspector.core.arrays import Flags, Floats, Ints
from inspector.metrics.groups import ratio
from inspector.rules.model_changes import ModelChange, find_model_changes
from inspector.rules.recall.bands import Bands, bands_of
from inspector.rules.record import DAY, Record, sum_by

# Judgements. False alerts are budgeted by the clock, so a shift's onset weight is the time since the last observed
# shift, in units of eight hours, up to a day.
WEIGHT_UNIT, MOST_WEIGHT = DAY / 3, 3.0
# A new model is the likeliest time for a drop. Its extra weight builds up over half a year, so that a line that
# retrains every week has no more false alerts than one that seldom does.
NEW_MODEL_WEIGHT, NEW_MODEL_BUILD_UP = 100.0, 182 * DAY
# Truth is still arriving while the latest shifts have it less often than usual. These, and the cube in `_late_margin`,
# were chosen to bring the part `late` of benchmarks/detection within the budget.
LATEST_SHIFTS, USUAL_SHIFTS, MOST_LATE_FACTOR = 12, 90, 10
# A judgement: an audit leans to the cut-off when its bands average this many times the share of the far ones.
LEANING = 2


@dataclass(frozen=True)
class Defects:
    """Only the observed shifts are numbered here: those with usable truth and a confirmed defect."""

    record: Record
    # Keyed by the first observed shift at or after the change.
    model_changes: dict[int, list[ModelChange]]
    # A row for each product in each shift, in order of shift.
    shift: Ints
    product: Ints
    caught: Floats
    bands: Bands
    # The catches and the escapes that each row stands for, given partial truth.
    weighted: Floats
    # The rest hold a value for each shift, starting with its number in the record.
    position: Ints
    name: Ints
    provisional: Flags
    # Whether some of its passes had no chance of an audit.
    unaudited_part: Flags
    reject_weight: Floats
    # Of its thinnest stratum.
    pass_weight: Floats
    onset_weight: Floats
    new_model_weight: Floats
    late_margin: Floats

    def __len__(self) -> int:
        return len(self.position)

    @cached_property
    def escaped(self) -> Floats:
        return np.asarray(self.bands.escaped.sum(axis=0))

    @cached_property
    def audit_offset(self) -> Floats:
        """For each row, what partial truth adds to the log odds that a confirmed defect is an escape."""
        return np.log(self.bands.mean_thinning)

    @cached_property
    def leans(self) -> Flags:
        """The shifts whose audit favoured the passes near the cut-off, so that those drown out the rest."""
        if len(self.bands.profile) < BANDS:
            return np.zeros(len(self), bool)
        return self.by_shift(self.bands.mean_thinning) > LEANING * self.by_shift(self.far.bands.mean_thinning)

    @cached_property
    def near(self) -> "Defects":
        """The same shifts, with only the escapes that scored near the cut-off."""
        return replace(self, bands=self.bands.near)

    @cached_property
    def far(self) -> "Defects":
        """The same shifts, with only the escapes that scored as good units do."""
        return replace(self, bands=self.bands.far)

    def start(self, shift: int) -> datetime:
        return self.record.start(self.position[shift])

    def rows(self, start: int, stop: int) -> slice:
        """The rows of a run of shifts."""
        return slice(*np.searchsorted(self.shift, [start, stop]).tolist())

    def rows_in(self, scope: "Scope", start: int, stop: int) -> Flags:
        return scope.holds(self) & (self.shift >= start) & (self.shift < stop)

    def recall(self, scope: "Scope", start: int, stop: int) -> float | None:
        """The weighted recall of a run of shifts, or None if it has no confirmed defect."""
        rows = self.rows_in(scope, start, stop)
        return float(recall_of(*(counts[rows].sum() for counts in self.weighted))) if rows.any() else None

    def by_shift(self, values: Floats | Flags) -> Floats:
        return sum_by(self.shift, values, len(self))


@dataclass(frozen=True)
class Scope:
    """The part of a line that a drop is confined to."""

    name: int | None = None
    product: int | None = None

    def holds(self, defects: Defects) -> Flags:
        """Which rows lie in it."""
        if self.name is not None:
            return np.asarray(defects.name[defects.shift] == self.name)
        if self.product is not None:
            return np.asarray(defects.product == self.product)
        return np.ones(len(defects.shift), dtype=bool)


WHOLE_LINE = Scope()


def recall_of(caught: Floats, escaped: Floats) -> Floats:
    return ratio(caught, caught + escaped)


def confirmed_defects(record: Record) -> Defects:
    caught, escaped, reject_weight, pass_weight = map(
        record.column, ("tp", "audit_escapes", "reject_weight", "pass_weight")
    )
    row_position, (row_product, products) = record.shift_of_row, record.products
    trusted = record.total("withheld")[row_position] == 0
    has_truth = trusted & np.isfinite(reject_weight * pass_weight)
    usable = has_truth & (caught + escaped > 0)
    position, first_usable, shift = np.unique(row_position[usable], return_index=True, return_inverse=True)
    keys, row = np.unique(shift * len(products) + row_product[usable], return_inverse=True)

    changes: dict[int, list[ModelChange]] = {}
    for change in find_model_changes(row_position[trusted], row_product[trusted], record.rows["model"][trusted]):
        changes.setdefault(int(np.searchsorted(position, change.shift)), []).append(change)
    changes.pop(len(position), None)
    clock = (record.seconds[position] - record.seconds[0]) / WEIGHT_UNIT
    stand_for = record.column("weighted_escapes") if record.flags("uneven").any() else escaped * pass_weight
    return Defects(
        record=record,
        model_changes=changes,
        shift=keys // len(products),
        product=keys % len(products),
        caught=sum_by(row, caught[usable]),
        bands=bands_of(record, usable, row),
        weighted=np.array([sum_by(row, counts[usable]) for counts in (caught * reject_weight, stand_for)]),
        position=position,
        name=record.shift_names.codes[position],
        provisional=record.total("provisional")[position] > 0,
        unaudited_part=record.flags("unaudited_part")[usable][first_usable],
        reject_weight=reject_weight[usable][first_usable],
        pass_weight=pass_weight[usable][first_usable],
        onset_weight=np.minimum(np.diff(clock, prepend=-1.0), MOST_WEIGHT),
        new_model_weight=_new_model_weight(clock, sorted(changes)),
        late_margin=_late_margin(sum_by(row_position, has_truth) > 0)[position],
    )


def _late_margin(has_truth: Flags) -> Floats:
    """What each shift adds to a log threshold. Truth that comes out of order shows a new selection of shifts each
    night, and each is one more try at a false alert."""
    seen = np.arange(1, len(has_truth) + 1)
    lately, usually = (
        np.convolve(has_truth, np.ones(shifts))[: len(seen)] / np.minimum(seen, shifts)
        for shifts in (LATEST_SHIFTS, USUAL_SHIFTS)
    )
    return np.asarray(np.log(np.clip((usually / np.maximum(lately, 1 / LATEST_SHIFTS)) ** 3, 1, MOST_LATE_FACTOR)))


def _new_model_weight(clock: Floats, changed: list[int]) -> Floats:
    built_up = np.diff(clock[changed], prepend=-np.inf) / (NEW_MODEL_BUILD_UP / WEIGHT_UNIT)
    extra = np.zeros(len(clock) + 1)
    extra[changed] = NEW_MODEL_WEIGHT * np.minimum(built_up, 1)
    # A model that went in late in a shift shows its effect in the next. The split is a judgement.
    return (0.75 * extra + 0.25 * np.roll(extra, 1))[:-1]
