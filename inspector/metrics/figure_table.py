"""Puts the figures of each group together, with a word on how far they can be trusted."""

import numpy as np
import pandas as pd

from inspector.core.arrays import Flags
from inspector.core.codes import RecallStatus
from inspector.core.fields import RATES
from inspector.metrics.confusion import confusion
from inspector.metrics.groups import Groups
from inspector.metrics.intervals import Z
from inspector.metrics.ranking import Ranking

# With fewer escapes in view, the scores say too little about how badly a defect can rank. A rule of thumb.
_FEW_ESCAPES = 5


def figures(tallies: pd.DataFrame, groups: Groups, ranking: Ranking | None) -> pd.DataFrame:
    """The figures and status of each group, a row each. Without a ranking, those that need scores are left out."""
    table = confusion(tallies, groups)
    covered = table["estimated_tp"].notna().to_numpy()
    statuses: dict[str, Flags] = {
        RecallStatus.INCOMPLETE: groups.any(tallies["incomplete"]),
        RecallStatus.UPPER_BOUND: table["is_upper_bound"].to_numpy(),
        RecallStatus.MEASURED: table["recall"].notna().to_numpy(),
        RecallStatus.NO_DEFECTS: covered,
        RecallStatus.WITHHELD: groups.any(tallies["withheld"]),
        RecallStatus.NOT_MEASURABLE: ~groups.any(~tallies["never_audited"]),
    }
    table["status"] = np.select([*statuses.values()], np.array([*statuses]), str(RecallStatus.AWAITING_TRUTH))
    table["provisional"] = groups.any(tallies["provisional"])
    table["unscored"] = groups.sum(tallies["units"] - tallies["scored"]).astype(np.int64)
    for name in ("retest_escapes", "shared_escapes"):
        table[name] = groups.sum(tallies[name]).astype(np.int64)
    table["stations"] = groups.distinct(tallies["station"])
    # Each station scores on a scale of its own.
    comparable = covered & (table["stations"].to_numpy() <= 1)
    return table if ranking is None else table.assign(**_areas(table, ranking, comparable))


def _areas(table: pd.DataFrame, ranking: Ranking, covered: np.ndarray) -> dict[str, np.ndarray]:
    auc, error = ranking.auc()
    auc = np.where(covered, auc, np.nan)
    low, high = auc - Z * np.nan_to_num(error), np.where(np.isnan(error), np.ceil(auc.clip(0.5)), auc + Z * error)
    # DeLong's interval knows only the escapes that were seen. Score those that may have gone unseen at chance.
    unseen = np.nan_to_num((table["recall"] - table["recall_low"]).to_numpy())
    few = (table["partly_audited"] | (table["sampled_escapes"] < _FEW_ESCAPES)).to_numpy() | ~(error > 0)
    low = np.where(few, np.minimum(low, auc - unseen / 2), low)
    return {
        "roc_auc": auc,
        "roc_auc_error": error,
        "roc_auc_low": low.clip(0, 1),
        "roc_auc_high": high.clip(0, 1),
        "auc_optimistic": (table["partly_audited"] & (table["sampled_escapes"] == 0)).to_numpy() & ~np.isnan(auc),
        "average_precision": np.where(covered, ranking.average_precision(), np.nan),
    }


def spread(by_shift: pd.DataFrame) -> pd.DataFrame:
    """The mean and sample standard deviation of each rate across fully verified shifts.

    Other shifts are left out, since their spread is mostly the audit's.
    """
    rates = by_shift.loc[by_shift["verified"] == by_shift["units"], list(RATES)]
    return pd.DataFrame({"mean": rates.mean(), "std": rates.std(), "shifts": rates.count()}).rename_axis("metric")
