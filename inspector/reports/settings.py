"""The settings in force, in words. Each is picked by name, so that no address or password can slip in."""

from collections.abc import Mapping
from datetime import date, time

from inspector.config import Config, Truth
from inspector.text import formats

_UNVERIFIED = {
    "sampled": "checked passes are a random sample",
    "good": "unchecked passes count as good",
    "unknown": "passes are never checked",
}


def settings_in_force(config: Config, day: date) -> list[tuple[str, str]]:
    source, target = config.source, config.alerts.recall_target
    stated = f"a score at or {source.higher_score_is.rejects} {source.threshold} rejects"
    values = {f"{kind} {meaning}": own for kind, meanings in source.values for meaning, own in meanings if own}
    settings = {
        "Time zone": config.timezone,
        "Shifts": _pattern({date.min: config.shifts, **config.shift_changes}, day),
        "Source": f"table {source.table}" if source.table else "a query" if source.query else "files",
        "Columns": ", ".join(f"{ours}: {theirs}" for ours, theirs in source.columns if theirs),
        "Verdict": f"as recorded in {source.columns.verdict}" if source.columns.verdict else stated,
        "Score": source.columns.score
        and f"higher means {source.higher_score_is}" + f"; {stated}" * (source.threshold is not None),
        "Words": _lists(values),
        "Left out": _lists(source.exclude),
        "Truth": _truth(config.truth),
        "Recall target": formats.exact_percent(target) if target else "none",
        "False alerts": f"at most {config.alerts.false_alerts_per_year:g} a year for each line",
        "Window": formats.duration(config.reports.window),
    }
    listed = [(name, text) for name, text in settings.items() if text]
    for name, line in config.lines.items():
        patterns = ({date.min: line.shifts} if line.shifts else {}) | line.shift_changes
        own = (
            line.retired and "retired",
            line.recall_target and f"recall target {formats.exact_percent(line.recall_target)}",
            _pattern(patterns, day),
            line.truth != Truth() and _truth(config.truth_for(name)),
        )
        if said := "; ".join(part for part in own if part):
            listed.append((formats.line_name(name), said))
    return listed


def _pattern(patterns: Mapping[date, Mapping[str, time]], day: date) -> str:
    begun = [since for since in patterns if since <= day]
    return ", ".join(f"{name} {start:%H:%M}" for name, start in patterns[max(begun)].items()) if begun else ""


def _lists(lists: Mapping[str, tuple[str, ...]]) -> str:
    return "; ".join(f"{name}: {', '.join(own)}" for name, own in lists.items())


def _truth(truth: Truth) -> str:
    parts = (
        _UNVERIFIED[truth.unverified_passes or "sampled"],
        truth.audit and f"the audit is marked {', '.join(f'“{source}”' for source in truth.audit)}",
        truth.settles_after and f"a shift settles after {formats.duration(truth.settles_after)}",
    )
    return "; ".join(part for part in parts if part)
