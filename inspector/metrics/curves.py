"""The ROC and precision-recall curves of one group, and the figures read off them."""

from dataclasses import dataclass, replace

import numpy as np

from inspector.core.arrays import Floats
from inspector.metrics.groups import ratio
from inspector.metrics.ranking import Ranking, bin_edges

# Lets a rate that equals the wanted one, but for rounding, count as reaching it. Far below any real rate.
_ROUNDING = 1e-12


@dataclass(frozen=True)
class Curve:
    """Every corner of the ROC curve, from rejecting nothing to rejecting everything.

    A point rejects the scores at or above its `threshold`. The first and the last are infinite until it is `within`
    the scores' range.
    """

    threshold: Floats
    # Estimated units that each point rejects.
    defects: Floats
    goods: Floats

    @property
    def recall(self) -> Floats:
        return ratio(self.defects, self.defects[-1])

    @property
    def fpr(self) -> Floats:
        return ratio(self.goods, self.goods[-1])

    @property
    def precision(self) -> Floats:
        return ratio(self.defects, self.defects + self.goods)

    def within(self, lowest: float, highest: float) -> "Curve":
        return replace(self, threshold=self.threshold.clip(lowest, np.nextafter(highest, np.inf)))

    def recall_at(self, fpr: float) -> float:
        """The best recall of any cut-off whose false-call rate is at most `fpr`."""
        return float(self.recall[self.fpr <= fpr + _ROUNDING].max())

    def fpr_at(self, recall: float) -> float:
        """The lowest false-call rate of any cut-off that reaches `recall`."""
        return float(self.fpr[self.recall >= recall - _ROUNDING].min())

    def partial_auc(self, max_fpr: float) -> float:
        """The area up to `max_fpr`, scaled so that chance is 0.5 and perfect is 1 (McClish, 1989)."""
        fpr, recall = self.fpr, self.recall
        stop = int(np.searchsorted(fpr, max_fpr, "right"))
        last = np.interp(max_fpr, fpr[stop - 1 : stop + 1], recall[stop - 1 : stop + 1])
        area = np.trapezoid(np.append(recall[:stop], last), np.append(fpr[:stop], max_fpr))
        chance = max_fpr**2 / 2
        return float(0.5 * (1 + (area - chance) / (max_fpr - chance)))


def curve_of(ranking: Ranking, group: int) -> Curve | None:
    """None unless the group has a scored defect and a scored good unit."""
    if not (ranking.total_defects[group] > 0 and ranking.total_goods[group] > 0):
        return None
    own = slice(*np.searchsorted(ranking.bins.of_row, [group, group + 1]))
    defects, goods = ranking.at_or_above
    rising = np.r_[-np.inf, bin_edges(ranking.score[own][1::2]), np.inf]
    return Curve(rising[::-1], np.append(0, defects[own][::-1]), np.append(0, goods[own][::-1]))
