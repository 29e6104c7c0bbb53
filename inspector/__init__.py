"""Inspector monitors the classifiers that pass or reject units on production lines."""

from typing import TYPE_CHECKING, Any

from inspector.core.errors import ConfigError, InspectorError

if TYPE_CHECKING:
    from inspector.api import (
        Evaluation,
        audit_picks,
        audit_plan,
        evaluate_history,
        evaluate_predictions,
        metrics_from_history,
        metrics_from_predictions,
    )

__all__ = [
    "ConfigError",
    "Evaluation",
    "InspectorError",
    "audit_picks",
    "audit_plan",
    "evaluate_history",
    "evaluate_predictions",
    "metrics_from_history",
    "metrics_from_predictions",
]


def __getattr__(name: str) -> Any:
    # Loaded on first use, so that `inspector --help` does not wait for pandas.
    if name not in __all__:
        raise AttributeError(f"module 'inspector' has no attribute '{name}'")
    from inspector import api

    return getattr(api, name)
