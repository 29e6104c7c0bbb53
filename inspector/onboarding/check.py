"""Says how the data is being read, and what is wrong. It changes nothing."""

from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass
from datetime import datetime, timedelta

import numpy as np
import pandas as pd
import pyarrow as pa

from inspector.config import Config
from inspector.config.cron import next_time
from inspector.config.setting_types import one_of
from inspector.core.arrow_text import coded, combined
from inspector.core.codes import DEFECT, GOOD, UNVERIFIED, Reason
from inspector.core.errors import InspectorError, suggest
from inspector.delivery.probe import check_channels, unknown_lines
from inspector.intake.guards import ScoreGap
from inspector.intake.pull import Progress
from inspector.onboarding.stores import history_state, index_advice
from inspector.onboarding.trial import RawRows, Trial, read_raw_rows, trial_run
from inspector.rules.data import data_findings
from inspector.source import times
from inspector.source.column_map import EXCLUDE, wanted_fields
from inspector.source.files import Files
from inspector.source.values import UNREADABLE, vocabulary
from inspector.text.formats import count, duration, line_name, percent
from inspector.text.labels import REASONS
from inspector.text.messages import wording

_SAMPLE_ROWS = 5
_WORDS_SHOWN = 12
_MEANINGS = {
    "verdict": {DEFECT: "reject", GOOD: "pass", UNVERIFIED: "no verdict", UNREADABLE: "NOT UNDERSTOOD"},
    "truth": {DEFECT: "defect", GOOD: "good", UNVERIFIED: "not checked", UNREADABLE: "NOT UNDERSTOOD"},
}


@dataclass(frozen=True)
class Heading:
    text: str


@dataclass(frozen=True)
class Problem:
    text: str
    exit_code: int = 1
    stops_a_run: bool = False


# Plain text is a remark, and a DataFrame is a table.
Items = Iterator[Heading | Problem | str | pd.DataFrame]


def check_setup(config: Config, now: datetime, notify: bool, progress: Progress) -> Items:
    """What to show of the source, the history and the channels. A failure of one does not stop the others."""
    for part in (_source(config, now, progress), _history(config), _delivery(config, now, notify)):
        try:
            yield from part
        except InspectorError as error:
            yield Problem(str(error), error.exit_code, stops_a_run=True)


def _source(config: Config, now: datetime, progress: Progress) -> Items:
    yield Heading("Source")
    raw = read_raw_rows(config, now, progress)
    yield f"Read {count(raw.rows, 'row')}: {raw.part or 'all that it holds'}."
    yield from _files(raw.reader) if isinstance(raw.reader, Files) else index_advice(config, raw)
    if not raw.rows:
        yield Problem("The source holds no rows. Check the table, query or files.")
        return
    yield from _words(raw, config)
    with trial_run(raw, config, now, progress) as trial:
        if trial.rows is not None:
            yield from _sample_rows(trial.rows, trial)
            yield from _shifts(trial)
            yield from _truth(trial.rows, trial)
            yield from _delay(raw, config)
        yield from _set_aside(trial)
        yield from _unmatched(raw, trial)
        yield from (Problem(wording(finding).message) for finding in data_findings(trial.snapshot))


def _history(config: Config) -> Items:
    yield Heading("History")
    yield history_state(config)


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


def _counted(raw: RawRows, name: str) -> Counter[str]:
    found: Counter[str] = Counter()
    for chunk in raw.chunks:
        column = coded(chunk[name])
        found.update(dict(zip(column.values.to_pylist(), np.bincount(column.codes).tolist(), strict=True)))
    return found


def _words(raw: RawRows, config: Config) -> Items:
    source = config.source
    for role, meanings in _MEANINGS.items():
        if column := getattr(source.columns, role):
            known, seen = vocabulary(getattr(source.values, role)), _counted(raw, role)
            yield Heading(f"Words for the {role}, in '{column}'")
            rows = [(w[:40] or "(empty)", meanings[known.meaning(w)], n) for w, n in seen.most_common(_WORDS_SHOWN)]
            yield pd.DataFrame(rows, columns=["value", "read as", "rows"])
            if len(seen) > _WORDS_SHOWN:
                yield f"And {count(len(seen) - _WORDS_SHOWN, 'rarer value')}."
    if source.columns.score:
        yield Heading(f"Scores, in '{source.columns.score}'")
        yield f"A higher score means {source.higher_score_is}."
        if not source.columns.verdict:
            yield f"A unit counts as rejected at {source.threshold:g} or {source.higher_score_is.rejects}."


def _sample_rows(rows: pa.Table, trial: Trial) -> Items:
    config = trial.snapshot.config
    cell = rows["rejected"].to_numpy() * 3 + rows["truth"].to_numpy()
    # The last row of each kind, so that rejects and escapes show too.
    kinds = len(cell) - 1 - np.unique(cell[::-1], return_index=True)[1]
    shown = rows.take(np.union1d(kinds, np.linspace(0, len(cell) - 1, _SAMPLE_ROWS - 2).astype(int))).to_pandas()
    shifts = list(map(trial.snapshot.calendar.shift, shown["line"], shown["day"], shown["place"]))
    table = {
        "plant time": pd.to_datetime(shown["time"], unit="us", utc=True).dt.tz_convert(config.zone),
        "production day": [str(shift.day) for shift in shifts],
        "shift": [shift.name for shift in shifts],
        **{name: shown[name] for name in ("line", "batch", "unit") if getattr(config.source.columns, name)},
        "score": config.scale_for(None).convert(shown["score"]).map("{:.6g}".format, na_action="ignore"),
        "verdict": shown["rejected"].map(_MEANINGS["verdict"]),
        "truth": shown["truth"].map(_MEANINGS["truth"]),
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


def _truth(rows: pa.Table, trial: Trial) -> Items:
    def share(part: int, whole: int) -> str:
        return f"{part:,} ({percent(part / whole)})" if whole else "0"

    lines = trial.snapshot.select().counts(["line"])
    table = [
        {
            "line": line["line"] or "(all)",
            "units": line["units"],
            "rejected": share(line["rejected"], line["units"]),
            "rejects checked": share(line["tp"] + line["fp"], line["rejected"]),
            "passes checked": share(line["verified"] - line["tp"] - line["fp"], line["units"] - line["rejected"]),
            "caught": line["tp"],
            "escapes": line["fn"],
            "recall": line["status"] if pd.isna(line["recall"]) else percent(line["recall"]),
        }
        for line in lines.to_dict("records")
    ]
    yield Heading("Truth")
    yield pd.DataFrame(table)
    if lines["verified"].sum() == 0:
        yield "No unit has a truth yet. Until some do, only the reject rate is watched."
    yield from _audit(rows.filter(rows["rejected"].to_numpy() != DEFECT), trial)


def _audit(passes: pa.Table, trial: Trial) -> Items:
    """Whether each line's audit looks random: its audited passes should score like the other passes of their shift."""
    config, fine = trial.snapshot.config, []
    lines = coded(passes["line"])
    for code, line in enumerate(lines.values.to_pylist()):
        truth, own = config.truth_for(line), passes.filter(lines.codes == code)
        if truth.unverified_passes in ("good", "unknown") or (line, "") in trial.snapshot.biased_audits:
            continue
        audited = checked = own["truth"].to_numpy() != UNVERIFIED
        if truth.audit is not None:
            audited = checked & coded(own["truth_source"]).map(one_of(truth.audit), np.bool_)
        shift = combined([own["day"].to_numpy() - own["day"].to_numpy().min(), own["place"].to_numpy()])
        members = np.split(np.argsort(shift, kind="stable"), np.cumsum(np.bincount(shift))[:-1])
        scores, classes = own["score"].to_numpy(), audited.astype(np.int8)
        gap = sum((ScoreGap.of(scores[rows], classes[rows]) for rows in members), ScoreGap())
        if gap.direction and not checked.all():
            yield Problem(
                f"{line_name(line)}: its audited passes score {'more' if gap.direction > 0 else 'less'} like defects "
                "than its other passes, so they are not a random sample and recall would be wrong. Mark the random "
                "audit with `truth_source` and `truth.audit`, or set `truth.unverified_passes`."
            )
        elif gap.weight and audited.sum() >= 30:
            fine.append(line)
        elif audited.any() and not checked.all():
            yield f"{line_name(line)}: there are too few scored audits to tell whether they are a random sample."
    if fine:
        where = f" on {', '.join(fine)}" if any(fine) else ""
        yield f"Audited passes score like the other passes{where}, as a random sample would."


def _delay(raw: RawRows, config: Config) -> Items:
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


def _set_aside(trial: Trial) -> Items:
    aside, census = trial.snapshot.set_aside, trial.census
    yield Heading("Rows that would be set aside")
    table = []
    for reason, found in aside.groupby("reason", observed=True):
        examples = ", ".join(repr(value) for value in found["value"].unique()[:3] if value)
        table.append((int(found["rows"].sum()), REASONS[Reason(str(reason))], examples))
    yield pd.DataFrame(table, columns=["rows", "why", "such as"]) if table else "None."
    if trial.rows is None:
        yield Problem("Every row would be set aside, so there would be nothing to measure.")
    elif future := census.set_aside(Reason.FUTURE):
        yield f"{count(future, 'row')} lie in the future. If the source keeps another zone, set `source.timezone`."
    if census.unreadable_scores:
        yield Problem(
            f"{count(census.unreadable_scores, 'score')} cannot be read, such as '{census.unreadable_score_example}'. "
            "Those units count, but are missing from the curves. Correct them or leave them empty."
        )


def _unmatched(raw: RawRows, trial: Trial) -> Items:
    """The lines and words that the config names and the rows lack. A mistyped one would otherwise just do nothing."""
    config, lines = trial.snapshot.config, sorted(trial.census.lines)
    # Part of a source need not show every line.
    worded: type[str] | type[Problem] = str if raw.part else Problem
    for name, line in config.lines.items():
        if name not in lines and not line.retired:
            yield worded(f"`lines.{name}`: the rows read have no such line. {suggest(name, filter(None, lines))}")
    yield from (worded(text) for text in unknown_lines(config, lines))
    for column, listed in config.source.exclude.items():
        seen = _counted(raw, EXCLUDE + column)
        for word in listed:
            if not one_of(seen)(word):
                yield f"`source.exclude`: no row read has '{word}' in '{column}'. {suggest(word, filter(None, seen))}"
