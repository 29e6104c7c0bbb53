"""The settings in force, in words. Each is picked by name, so that no address or password can slip in."""

from collections.abc import Mapping
from datetime import date, time

from inspector.config import Config, Source, Truth, TruthFrom
from inspector.text import formats

_UNVERIFIED = {
    "sampled": "checked passes are a sample",
    "good": "unchecked passes count as good",
    "unknown": "passes are never checked",
}


def settings_in_force(config: Config, day: date) -> list[tuple[str, str]]:
    source, target = config.source, config.alerts.recall_target
    stated = f"a score at or {source.higher_score_is.rejects} {source.threshold} rejects"
    if source.threshold is None:
        stated = "by the cut-off of each station"
    score = f"higher means {source.higher_score_is}" + f"; {stated}" * (source.threshold is not None)
    if source.score_is:
        score = "the confidence in the verdict, read as the chance of a defect"
    judged = "station" if source.columns.station else "line"
    values = {f"{kind} {meaning}": own for kind, meanings in source.values for meaning, own in meanings if own}
    settings = {
        "Time zone": config.timezone,
        "Shifts": _pattern({date.min: config.shifts, **config.shift_changes}, day),
        "Source": _origin(source),
        "Columns": _columns(source),
        "Truth from": "; ".join(f"{_origin(one)} ({_columns(one)})" for one in source.truth_from),
        "Verdict": f"as recorded in {source.columns.verdict}" if source.columns.verdict else stated,
        "Score": source.columns.score and score,
        "Words": _lists({name: own for name, own in values.items() if name != "unit unknown"}),
        "Placeholder serials": ", ".join(source.values.unit.unknown),
        "Left out": _lists(source.exclude),
        "Shadow rows": _lists(source.shadow),
        **{
            f"Shadow rows from {at:%d %b %Y, %H:%M}": _lists(own) or "None" for at, own in source.shadow_changes.items()
        },
        "Repeats": source.repeats and "all are taken for retests",
        "Truth": _truth(config.truth),
        "Recall target": formats.exact_percent(target) if target else "none",
        "False alerts": f"at most {config.alerts.false_alerts_per_year:g} a year for each {judged}",
        "Window": formats.duration(config.reports.window),
    }
    listed = [(name, text) for name, text in settings.items() if text]
    for name, line in config.lines.items():
        patterns = ({date.min: line.shifts} if line.shifts else {}) | line.shift_changes
        own = (
            line.retired and "retired",
            line.formerly and f"formerly {', '.join(line.formerly)}",
            line.recall_target and f"recall target {formats.exact_percent(line.recall_target)}",
            _pattern(patterns, day),
            line.truth != Truth() and _truth(config.truth_for(name)),
        )
        if said := "; ".join(part for part in own if part):
            listed.append((formats.line_name(name), said))
    stations = {formats.place_name(None, name): _station(config, name) for name in config.stations}
    return listed + [(name, said) for name, said in stations.items() if said]


def _station(config: Config, name: str) -> str:
    station, scale = config.station(name), config.scale_for(name)
    parts = (
        station.retired and "retired",
        station.looks_for is not None and f"looks for {', '.join(station.looks_for) or 'nothing'}",
        station.higher_score_is and f"higher means {scale}",
        station.threshold is not None and f"a score at or {scale.rejects} {station.threshold} rejects",
        station.recall_target and f"recall target {formats.exact_percent(station.recall_target)}",
    )
    return "; ".join(part for part in parts if part)


def _origin(origin: Source | TruthFrom) -> str:
    return f"table {origin.table}" if origin.table else "a query" if origin.query else "files"


def _columns(origin: Source | TruthFrom) -> str:
    return ", ".join(f"{ours}: {theirs}" for ours, theirs in origin.columns if theirs)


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
