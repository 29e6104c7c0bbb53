"""The public names of the keys and figures that `inspector metrics` gives."""

KEYS = ("line", "day", "shift", "week", "month", "batch", "model", "product", "defect_type")

COUNTS = ("units", "rejected", "verified", "tp", "fp", "fn", "tn")
RATES = (
    "recall",
    "precision",
    "specificity",
    "fpr",
    "accuracy",
    "f1",
    "g_mean",
    "balanced_accuracy",
    "mcc",
    "kappa",
    "roc_auc",
    "average_precision",
    "reject_rate",
)
ESTIMATES = ("estimated_escapes", "escape_ppm")
INTERVALS = tuple(f"{rate}_{end}" for rate in ("recall", "precision", "fpr", "roc_auc") for end in ("low", "high"))
# What the figures rest on.
BASIS = ("audited", "unscored", "coverage", "auc_optimistic", "provisional", "status")
FIGURES = (*COUNTS, *RATES, *ESTIMATES, *INTERVALS, *BASIS)
# Given as well where the plant has stations.
STATION_FIGURES = ("stations", "shared_escapes")
