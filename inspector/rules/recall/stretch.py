"""The plain figures of a stretch of shifts, as the metrics would give them."""

from dataclasses import dataclass

import numpy as np

from inspector.core.arrays import Floats
from inspector.rules.recall.baseline import Baseline, baseline_recall
from inspector.rules.recall.defects import DefectRecord, Scope


@dataclass(frozen=True)
class StretchFigures:
    # Weighted for partial truth. None when the stretch holds no confirmed defect.
    recall: float | None
    # As seen.
    caught: int
    escaped: int
    fully_verified: bool


def figures(record: DefectRecord, scope: Scope, start: int, stop: int) -> StretchFigures:
    rows = record.rows(start, stop)
    own = scope.holds(record)[rows]
    seen_caught, seen_escaped = record.cells.caught[rows][own].sum(), record.cells.escaped[rows][own].sum()
    caught, escaped = (counts[rows][own].sum() for counts in _weighted(record))
    shifts = record.cells.shift[rows][own]
    return StretchFigures(
        recall=float(caught / (caught + escaped)) if own.any() else None,
        caught=int(seen_caught),
        escaped=int(seen_escaped),
        fully_verified=bool((record.pass_weight[shifts] * record.reject_weight[shifts] == 1).all()),
    )


def baseline_for(record: DefectRecord, baseline: Baseline, scope: Scope, start: int, stop: int) -> float | None:
    """The recall that the baseline would have given on this stretch's mix of products."""
    rows = record.rows(start, stop)
    recall = baseline_recall(record, baseline, start, stop)
    own = scope.holds(record)[rows] & np.isfinite(recall)
    defects = np.add(*_weighted(record))[rows]
    return float(np.average(recall[own], weights=defects[own])) if own.any() else None


def _weighted(record: DefectRecord) -> tuple[Floats, Floats]:
    cells = record.cells
    return cells.caught * record.reject_weight[cells.shift], cells.escaped * record.pass_weight[cells.shift]
