"""The figures of any group of units, under the names that `inspector metrics` prints. What is unknown is NaN."""

from math import nan
from typing import Literal, NamedTuple

from inspector.core.codes import RecallStatus

RateName = Literal["recall", "precision", "fpr", "roc_auc"]


class Rate(NamedTuple):
    """A share and its 95% interval."""

    value: float
    low: float
    high: float

    @classmethod
    def of(cls, figures: object, name: RateName) -> "Rate":
        """From anything with the attributes `name`, `name_low` and `name_high`."""
        return cls(getattr(figures, name), getattr(figures, f"{name}_low"), getattr(figures, f"{name}_high"))


class Figures(NamedTuple):
    """A tuple, since a run builds thousands and a frozen dataclass sets its fields one by one."""

    status: RecallStatus
    provisional: bool
    partly_audited: bool
    # Counted as seen.
    units: int
    rejected: int
    verified: int
    audited: int
    unscored: int
    tp: int
    fp: int
    fn: int
    tn: int
    # Known defects that were rejected and then passed on a retest. They are among `tp`, and have left the line.
    retest_escapes: int
    # Those of `fn` whose type no station looks for, so that they count against each station that passed them.
    shared_escapes: int
    # With more than one, `units` and the other counts are of inspections.
    stations: int
    # Weighted for partial truth.
    estimated_tp: float
    estimated_fp: float
    estimated_fn: float
    estimated_tn: float
    # The sums of their squared weights, and what one more checked reject or pass would have weighed.
    squares_tp: float
    squares_fp: float
    squares_fn: float
    squares_tn: float
    next_reject: float
    next_pass: float
    estimated_escapes: float
    escape_ppm: float
    coverage: float
    recall: float
    recall_low: float
    recall_high: float
    precision: float
    precision_low: float
    precision_high: float
    fpr: float
    fpr_low: float
    fpr_high: float
    specificity: float
    accuracy: float
    f1: float
    g_mean: float
    balanced_accuracy: float
    mcc: float
    kappa: float
    reject_rate: float
    # Known only where the scores were ranked.
    roc_auc: float = nan
    roc_auc_low: float = nan
    roc_auc_high: float = nan
    average_precision: float = nan
    auc_optimistic: bool = False

    @property
    def passes(self) -> int:
        return self.units - self.rejected

    @property
    def known_escapes(self) -> int:
        """The defects known to have been passed, at first or on a retest."""
        return self.fn + self.retest_escapes

    @property
    def is_estimate(self) -> bool:
        """Whether checked units stand for others in the recall."""
        return self.estimated_tp > self.tp or self.partly_audited or self.coverage < 1
