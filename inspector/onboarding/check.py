"""Says how the data is being read, and what is wrong. It changes nothing."""

from collections import Counter
from datetime import datetime, timedelta

import numpy as np
import pandas as pd
import pyarrow as pa

from inspector.config import Config
from inspector.config.cron import next_time
from inspector.core.arrow_text import as_text, coded, trimmed
from inspector.core.codes import DEFECT, GOOD, UNVERIFIED, Reason
from inspector.core.errors import InspectorError
from inspector.core.evidence import DataProblem, JoinedResults
from inspector.core.finding import Finding
from inspector.delivery.probe import check_channels
from inspector.intake.pull import Progress
from inspector.metrics.station_scope import on_plant_scale
from inspector.onboarding.check_names import renamed_lines, unmatched_names
from inspector.onboarding.check_truth import truth_by_station
from inspector.onboarding.items import Heading, Items, Problem
from inspector.onboarding.stores import HistoryState, history_state, index_advice
from inspector.onboarding.trial import RawRows, Trial, next_run, read_raw_rows, trial_run
from inspector.rules.data import data_findings
from inspector.source import times
from inspector.source.column_map import wanted_fields
from inspector.source.files import Files
from inspector.source.serials import serials_of
from inspector.source.values import UNREADABLE, vocabulary
from inspector.text.formats import count, duration, place_name
from inspector.text.labels import REASONS
from inspector.text.messages import wording
from inspector.text.result_messages import result_lines, unjoined_message

_SAMPLE_ROWS = 5
_WORDS_SHOWN = 12
_MEANINGS = {
    "verdict": {DEFECT: "reject", GOOD: "pass", UNVERIFIED: "no verdict", UNREADABLE: "NOT UNDERSTOOD"},
    "truth": {DEFECT: "defect", GOOD: "good", UNVERIFIED: "not checked", UNREADABLE: "NOT UNDERSTOOD"},
}


def check_setup(config: Config, now: datetime, notify: bool, progress: Progress) -> Items:
    """What to show of the source, the history and the channels. A failure of one does not stop the others."""
    history, of_history = HistoryState(""), Problem("")
    try:
        history = history_state(config)
    except InspectorError as error:
        of_history = _stop(error)
    for part in (
        _source(config, history, now, progress),
        [Heading("History"), history.words or of_history],
        _delivery(config, now, notify),
    ):
        try:
            yield from part
        except InspectorError as error:
            yield _stop(error)


def _stop(error: InspectorError) -> Problem:
    return Problem(str(error), error.exit_code, stops_a_run=True)


def _source(config: Config, history: HistoryState, now: datetime, progress: Progress) -> Items:
    yield Heading("Source")
    raw = read_raw_rows(config, now, progress)
    yield f"Read {count(raw.rows, 'row')}: {raw.part or 'all that it holds'}."
    yield from _files(raw.reader) if isinstance(raw.reader, Files) else index_advice(config, raw)
    if not raw.rows:
        yield Problem("The source holds no rows. Check the table, query or files.")
        return
    # Before the trial, which a mistyped name may well stop.
    yield from unmatched_names(raw, config, history)
    yield from _words(raw, config)
    yield from _scores(raw, config)
    with trial_run(raw, config, now, progress) as trial:
        if trial.rows is not None:
            yield from _sample_rows(trial.rows, trial)
            yield from _shifts(trial)
            yield from truth_by_station(trial.snapshot, not raw.part, history.defect_types)
            yield from _delay(raw, config)
            yield from () if raw.part else renamed_lines(trial.snapshot)
        yield from _placeholders(raw, config)
        yield from _set_aside(trial)
        intake, findings = trial.intake, data_findings(trial.snapshot)
    if later := None if history.is_empty else next_run(raw, config, now):
        intake, findings = later
    elif not history.is_empty:
        yield "Whether the source has lost stored rows is left to the next run, as that takes all of both."
    yield from _results(intake.results, has_all_inspections=not raw.part and (history.is_empty or bool(later)))
    yield from (Problem(wording(finding).message) for finding in findings if not _is_of_results(finding))


def _results(entries: list[JoinedResults], has_all_inspections: bool) -> Items:
    if entries:
        yield Heading("Results, from `truth_from`")
    for entry in entries:
        yield from result_lines(entry)
        if entry.is_trouble:
            remark = "Those may be of inspections that were not read. A run will tell."
            yield Problem(unjoined_message(entry).replace("recent result", "result")) if has_all_inspections else remark


def _is_of_results(finding: Finding) -> bool:
    return isinstance(finding.evidence, DataProblem) and isinstance(finding.evidence.cause, JoinedResults)


def _delivery(config: Config, now: datetime, notify: bool) -> Items:
    yield Heading("Schedule and channels")
    upcoming = next_time(config.schedule, config.zone, now).astimezone(config.zone)
    yield f"`inspector schedule` would next run at {upcoming:%Y-%m-%d %H:%M}, {config.timezone} time."
    if not config.alerts.channels:
        yield "There is no channel, so alerts show only on the pages. Add one under `alerts.channels`."
    fine = "a test message was sent." if notify else "the address is well formed. Try it with --notify."
    for name, problem in check_channels(config, notify).items():
        yield Problem(problem) if problem else f"{name}: {fine}"


def _files(files: Files) -> Items:
    source, exports = files.config.source, files.only or ()
    with exports[0].opened(wanted_fields(source).values(), source.encoding, source.sheet) as table:
        yield f"{count(len(exports), 'file')}. The newest, {exports[0].path.name}, is read as {table.form}."
    if replaced := sum(files.replaced_rows.values()):
        yield f"{count(replaced, 'further row')} in older files gave way to newer exports of the same time."


def _words(raw: RawRows, config: Config) -> Items:
    source = config.source
    for role, meanings in _MEANINGS.items():
        if column := getattr(source.columns, role):
            known, seen = vocabulary(getattr(source.values, role)), raw.counted(role)
            yield Heading(f"Words for the {role}, in '{column}'")
            rows = [(w[:40] or "(empty)", meanings[known.meaning(w)], n) for w, n in seen.most_common(_WORDS_SHOWN)]
            yield pd.DataFrame(rows, columns=["value", "read as", "rows"])
            if len(seen) > _WORDS_SHOWN:
                yield f"And {count(len(seen) - _WORDS_SHOWN, 'rarer value')}."


def _scores(raw: RawRows, config: Config) -> Items:
    source = config.source
    if not source.columns.score:
        return
    yield Heading(f"Scores, in '{source.columns.score}'")
    if source.score_is:
        yield "A score is the confidence in the verdict given, and is shown as the chance of a defect."
    for station in () if source.score_is else sorted(raw.counted("station")):
        scale, cutoff = config.scale_for(station), config.cutoff_for(station)
        rejected = "" if cutoff is None else f" The threshold rejects {scale.convert(cutoff):g} or {scale.rejects}."
        yield (f"At {station}, a" if station else "A") + f" higher score means {scale}.{rejected}"


def _sample_rows(rows: pa.Table, trial: Trial) -> Items:
    config = trial.snapshot.config
    cell = rows["rejected"].to_numpy() * 3 + rows["truth"].to_numpy()
    # The last row of each kind, so that rejects and escapes show too.
    kinds = len(cell) - 1 - np.unique(cell[::-1], return_index=True)[1]
    shown = rows.take(np.union1d(kinds, np.linspace(0, len(cell) - 1, _SAMPLE_ROWS - 2).astype(int))).to_pandas()
    shifts = list(map(trial.snapshot.calendar.shift, shown["line"], shown["day"], shown["place"]))
    scores = on_plant_scale(config, shown["score"], shown.get("station", pd.Series("", shown.index)))
    table = {
        "plant time": pd.to_datetime(shown["time"], unit="us", utc=True).dt.tz_convert(config.zone),
        "production day": [str(shift.day) for shift in shifts],
        "shift": [shift.name for shift in shifts],
        **{name: shown[name] for name in ("line", "station", "batch", "unit") if getattr(config.source.columns, name)},
        "score": scores.map("{:.6g}".format, na_action="ignore"),
        "verdict": shown["rejected"].map(_MEANINGS["verdict"]),
        **({"truth": shown["truth"].map(_MEANINGS["truth"])} if not config.source.truth_from else {}),
    }
    yield Heading("Sample rows, as read")
    yield pd.DataFrame(table).sort_values("plant time")


def _shifts(trial: Trial) -> Items:
    shifts = trial.snapshot.shifts
    starts = shifts.assign(starts=shifts["start"].dt.strftime("%H:%M"), ends=shifts["end"].dt.strftime("%H:%M"))
    by_start = starts.groupby(["starts", "ends", "shift"], observed=True)
    table = by_start.agg(days=("day", "nunique"), units=("units", "sum"))
    yield Heading(f"Shifts, {shifts['day'].min():%Y-%m-%d} to {shifts['day'].max():%Y-%m-%d}")
    yield table.reset_index()[["shift", "starts", "ends", "days", "units"]]


def _delay(raw: RawRows, config: Config) -> Items:
    if not config.source.columns.truth:
        return
    known, delays = vocabulary(config.source.values.truth), []
    for chunk in raw.chunks if "changed_at" in raw.chunks[0].schema.names else ():
        labelled = np.isin(coded(chunk["truth"]).map(known.meaning, np.int8), (DEFECT, GOOD))
        try:
            reader = times.TimeReader(config.source_zone, config.source.time_format)
            made, changed = (reader.read(chunk[name]) for name in ("time", "changed_at"))
        except InspectorError:
            continue
        delays.append((changed - made)[labelled & times.is_plausible(made) & times.is_plausible(changed)])
    if not sum(map(len, delays)):
        yield "How late truth arrives is not known: that takes the column `changed_at`."
        return
    half, most = (timedelta(microseconds=max(q, 0)) for q in np.quantile(np.concatenate(delays), [0.5, 0.95]))
    yield f"Going by `changed_at`, half of all truth arrives within {duration(half)}, and 95% within {duration(most)}."
    if most > max(config.truth.settles_after or timedelta(0), timedelta(hours=1)):
        yield f"Set `truth.settles_after: {most.days + 1}d`, so that a shift stays provisional until its truth is in."


def _placeholders(raw: RawRows, config: Config) -> Items:
    found: Counter[str] = Counter()
    for chunk in raw.chunks if config.source.columns.unit else ():
        is_none = np.asarray(serials_of(chunk["unit"], config.source)) == ""
        found.update(trimmed(as_text(chunk["unit"].filter(is_none))).to_pylist())
    if found:
        yield Heading("Units with no serial, each counted by itself")
        rows = [(word[:40] or "(empty)", rows) for word, rows in found.most_common(_WORDS_SHOWN)]
        yield pd.DataFrame(rows, columns=["placeholder", "rows"])


def _set_aside(trial: Trial) -> Items:
    aside, census = trial.snapshot.set_aside, trial.census
    yield Heading("Rows that would be set aside")
    table = []
    for reason, found in aside.groupby("reason", observed=True):
        examples = ", ".join(repr(value) for value in found["value"].unique()[:3] if value)
        examples = examples or ", ".join(f"at {station}" for station in found["station"].unique()[:3] if station)
        table.append((int(found["rows"].sum()), REASONS[Reason(str(reason))], examples))
    yield pd.DataFrame(table, columns=["rows", "why", "such as"]) if table else "None."
    if trial.rows is None:
        yield Problem("Every row would be set aside, so there would be nothing to measure.")
    elif future := census.set_aside(Reason.FUTURE):
        yield f"{count(future, 'row')} lie in the future. If the source keeps another zone, set `source.timezone`."
    config, unjudged = trial.snapshot.config, aside[aside["reason"] == Reason.NO_VERDICT]
    for station in set(filter(None, unjudged["station"])) - set(trial.snapshot.shifts["station"]):
        if config.cutoff_for(station) is None and not config.station(station).retired:
            yield Problem(
                f"{place_name(None, station)} has no verdicts and no threshold, so none of its units would count. "
                f"Set `stations.{station}.threshold` to the score at which it rejects."
            )
    if census.unreadable_scores:
        yield Problem(
            f"{count(census.unreadable_scores, 'score')} cannot be read, such as '{census.unreadable_score_example}'. "
            "Those units count, but are missing from the curves. Correct them or leave them empty."
        )
