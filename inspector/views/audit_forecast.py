"""How soon the recall detector would show a fall, under an audit with given shares of each score band."""

from dataclasses import dataclass
from math import inf

import numpy as np
from scipy.special import ndtr, ndtri, xlogy

from inspector.core.arrays import Floats
from inspector.rules.recall.thresholds import thresholds_for

# A judgement: a month of three shifts. A forecast for a younger line is for when it has this record.
_LEAST_BASELINE = 90
# A year of three shifts. No later alert is forecast.
HORIZON = 1095
_SHIFTS = np.geomspace(1, HORIZON, 200)


@dataclass(frozen=True)
class Delays:
    """Shifts from the onset to the alert, by which half of such falls are found. Infinite beyond HORIZON."""

    # All defects score lower.
    slide: float
    # A new kind of defect scores as good units do.
    hidden: float


@dataclass(frozen=True)
class Outlook:
    """What a forecast takes the line to be. Scores of both classes are normal, with one spread, on some scale."""

    recall: float
    fall: float
    defects_a_shift: float
    false_call_rate: float
    # The shifts with an audit so far.
    on_record: int
    false_alerts_per_year: float
    # Whether too few escapes are known to measure recall.
    recall_is_assumed: bool = False

    @property
    def baseline_shifts(self) -> int:
        """For how long the audit is taken to have run before the fall."""
        return min(max(self.on_record, _LEAST_BASELINE), HORIZON)

    def delays(self, sizes: Floats, shares: Floats) -> Delays:
        """`sizes` are the bands' shares of the passes, from the cut-off down, and `shares` what is audited of each."""
        before, fallen = self._escapes(sizes, self.recall), self.recall - self.fall
        hiding = self.fall / self.recall
        after = self._escapes(sizes, fallen), (1 - hiding) * before + hiding * sizes
        return Delays(*(self._delay(before * shares, escapes * shares, fallen) for escapes in after))

    def _escapes(self, sizes: Floats, recall: float) -> Floats:
        """The share of all defects that escapes into each band."""
        above = self.false_call_rate + (1 - self.false_call_rate) * np.append(0, np.cumsum(sizes)[:-1])
        under_cutoff = ndtri(above.clip(max=1)) - ndtri(self.false_call_rate)
        return np.asarray(-np.diff(ndtr(-under_cutoff - ndtri(recall)), append=0))

    def _delay(self, before: Floats, after: Floats, fallen: float) -> float:
        """The shifts until the expected evidence, against a baseline that is itself learnt, reaches the threshold."""
        old = self.defects_a_shift * self.baseline_shifts * np.append(before, self.recall)
        new = self.defects_a_shift * _SHIFTS[:, None] * np.append(after, fallen)
        both = (old + new) / (old + new).sum(axis=1, keepdims=True)
        both = both.clip(1e-300)
        evidence = (xlogy(old, old / old.sum() / both) + xlogy(new, new / new.sum(axis=1)[:, None] / both)).sum(axis=1)
        threshold = thresholds_for(self.false_alerts_per_year).line
        needed = np.log1p(np.exp(threshold) * -np.expm1(-evidence / _SHIFTS))
        enough = np.flatnonzero(evidence >= needed)
        return float(_SHIFTS[enough[0]]) if len(enough) else inf
