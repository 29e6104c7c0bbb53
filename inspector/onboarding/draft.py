"""Writes the first config: short, commented, and marked wherever it guesses."""

import re
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from zoneinfo import ZoneInfo

import numpy as np
import pandas as pd
import pyarrow as pa

from inspector.core.arrow_text import as_text
from inspector.core.codes import DEFECT, GOOD, UNVERIFIED
from inspector.core.errors import ConfigError
from inspector.intake.score_clues import Classes
from inspector.onboarding.meanings import WordGuess, holds_types, read_words, trial_rows
from inspector.onboarding.names import PLAIN, name_fit
from inspector.onboarding.repeats import explain_repeats
from inspector.onboarding.roles import ROLES, RoleGuess, SampleColumn, choose_columns
from inspector.onboarding.sample import SourceSample
from inspector.onboarding.scoring import Scoring
from inspector.onboarding.setting import MARK, Setting, question
from inspector.onboarding.survey import Reviews, Survey
from inspector.onboarding.truths import Truths, find_truths
from inspector.source import times
from inspector.source.values import ScoreReader

_A_LINE = r"(?<![a-z])(l|line|라인)[ _-]?\d\d?(?!\d)|\d+ ?(호기|라인)|line[ _-]?[a-z](?![a-z])"
_SHIFTS = {"day": "06:00", "swing": "14:00", "night": "22:00"}


def draft_config(found: Survey, zone: str) -> list[Setting]:
    """The lines of a config, guessed from the samples."""
    sample = found.inspections
    chosen = choose_columns(sample.columns, unit=next((reviews.key for reviews in found.reviews), None))
    if found.reviews and "truth" in chosen and chosen["truth"].fit < PLAIN:
        # Beside a table of reviews, a second "result" is more likely the machine's.
        del chosen["truth"]
    taken = [guess.column for guess in chosen.values()]
    spare = [column for column in sample.columns if column not in taken]
    verdicts = read_words(chosen["verdict"].column, None) if "verdict" in chosen else None
    rejected = verdicts.classes if verdicts else np.full(len(sample.rows), UNVERIFIED, np.int8)
    repeats = explain_repeats(chosen, spare, rejected != DEFECT, sample.rows.index)
    chosen = {
        role: guess for role, guess in chosen.items() if role != "station" and guess.column is not repeats.station
    }
    spare = [column for column in spare if column is not repeats.station]
    if repeats.station and not any("defect_type" in own for own in (chosen, *(own.columns for own in found.reviews))):
        # Stations need the types, and a truth may be written as one.
        chosen |= _truth_as_type(chosen)
        reviews = [replace(own, columns=own.columns | _truth_as_type(own.columns)) for own in found.reviews]
        found = replace(found, reviews=reviews)
    truths = find_truths(chosen, found.reviews, verdicts, repeats)
    score = chosen["score"].column if "score" in chosen else None
    facts = {"station": repeats.station.cells if repeats.station else "", "score": score.scores() if score else np.nan}
    rows = pd.DataFrame(facts | {"rejected": rejected, "truth": truths.classes, "defect_type": truths.types})
    anchors = [words for words in (verdicts, truths.words) if words]
    scoring = Scoring(rows[repeats.live], score.name if score else None, not all(words.is_open for words in anchors))
    instants, time_format = _read_times(chosen["time"].column, zone) if "time" in chosen else (None, None)
    return [
        Setting(note=f"Look at each line marked {MARK}, then run: inspector check"),
        Setting(note="docs/config.md lists every key."),
        Setting(),
        Setting(0, "timezone", zone, "the plant's zone, like Asia/Seoul. Taken from this computer", unsure=True),
        _shifts(spare, instants, zone),
        Setting(),
        Setting(0, "source"),
        *_place(sample, 1, unused=found.unused),
        Setting(1, "columns", note="ours: yours"),
        *_columns(chosen, spare, truths, needs_truth=not found.reviews),
        *repeats.columns,
        *_lines_in_names(sample, chosen, instants, has_stations=bool(repeats.columns)),
        *([time_format] if time_format else []),
        *_breakdowns(spare),
        *_exclude([*spare, *([chosen["unit"].column] if "unit" in chosen else [])]),
        *repeats.source,
        *_values({"verdict": verdicts, "truth": truths.words}, repeats.values),
        *(_decimal(score) if score else ()),
        *scoring.of_source(has_stations=bool(repeats.station)),
        *_truth_from(found, truths),
        *scoring.of_stations(),
        Setting(),
        Setting(0, "truth"),
        *_truth(truths.classes[repeats.live & truths.passed], truths.audit),
        Setting(),
        Setting(0, "alerts"),
        Setting(1, "recall_target", "0.90", "alert when recall is shown to be under this", offered=True),
        Setting(1, "channels", {"quality": "${QUALITY_MAIL_URL}"}, "where alerts go: docs/operating.md", offered=True),
    ]


def _truth_as_type(columns: Mapping[str, RoleGuess]) -> dict[str, RoleGuess]:
    truth = columns.get("truth")
    return {"defect_type": RoleGuess(truth.column, truth.fit)} if truth and holds_types(truth.column) else {}


def _place(
    sample: SourceSample, depth: int, known_url: str | None = None, unused: Sequence[str] = ()
) -> Iterator[Setting]:
    for key, value in sample.place.items():
        if key == "url" and value == known_url:
            continue
        if key == "url" and sample.variables:
            yield Setting(depth, key, value, f"set {' and '.join(sample.variables)} in the environment", unsure=True)
        elif key == "files" and not value:
            note = f"no pattern matches only {_some_files(sample)}. Move them to a folder of their own, and name it"
            yield Setting(depth, key, "?", note, unsure=True)
        elif key in ("files", "table") and unused:
            fix = "give them the same header" if sample.paths else "run init with --table, or write a `query`"
            note = f"not read: {', '.join(unused[:6])}. If they hold inspections, {fix}"
            yield Setting(depth, key, value, note, unsure=True)
        elif key == "files" and "*" in value:
            yield Setting(depth, key, value, f"today: {_some_files(sample)}. Will it match later ones?", unsure=True)
        else:
            yield Setting(depth, key, value)


def _some_files(sample: SourceSample) -> str:
    return ", ".join(path.name for path in sample.paths[:4]) + (", ..." if len(sample.paths) > 4 else "")


def _columns(
    chosen: Mapping[str, RoleGuess], spare: list[SampleColumn], truths: Truths, needs_truth: bool
) -> Iterator[Setting]:
    needed = {"time", *(["truth"] if needs_truth else []), *(() if "score" in chosen else ["verdict"])}
    for role, holds in ROLES.items():
        if guess := chosen.get(role):
            yield _column(2, role, guess, truths)
        elif role in needed:
            names = ", ".join(column.name for column in spare[:20]) or "none"
            yield Setting(2, role, None, f"name the column with {holds}. Unused: {names}", unsure=True)


def _column(depth: int, role: str, guess: RoleGuess, truths: Truths) -> Setting:
    note = ROLES[role] + (f". Or is it {' or '.join(guess.rivals[:4])}?" if guess.rivals else "")
    if doubt := truths.doubts.get(guess.column):
        return question(depth, role, guess.column.name, doubt)
    if guess.toss_up and role in ("verdict", "truth"):
        return question(depth, role, guess.column.name, f"{note} Put in the right one")
    return Setting(depth, role, guess.column.name, note, unsure=not guess.sure)


def _lines_in_names(
    sample: SourceSample, chosen: Mapping[str, RoleGuess], instants: times.Micros | None, has_stations: bool
) -> Iterator[Setting]:
    """A mark if files of the same hours seem to be of several lines, and no column tells lines apart."""
    if "line" in chosen or instants is None or len(sample.paths) < 2:
        return
    spans = pd.Series(instants, sample.rows.index)[times.is_plausible(instants)].groupby(level=0).agg(["min", "max"])
    spans = spans.sort_values("min")
    at_once = (spans["min"] < spans["max"].cummax().shift()).any()
    lines = {found[0] for path in sample.paths if (found := re.search(_A_LINE, path.stem, re.IGNORECASE))}
    if at_once and (len(lines) > 1 or not has_stations):
        note = (
            "no column names the line, so all files count as one. A file's name is not read: add a column to the "
            'exports and name it here, or see "Only the file\'s name says it" in docs/getting-started.md'
        )
        yield Setting(2, "line", "?", note, unsure=True, offered=len(lines) < 2)


def _truth_from(found: Survey, truths: Truths) -> Iterator[Setting]:
    for reviews in found.reviews:
        yield from [Setting(1, "truth_from", note="truth that is kept elsewhere")] * (reviews is found.reviews[0])
        lines = _reviews(reviews, found.inspections, truths, 2 + (len(found.reviews) > 1))
        yield from [Setting(2, "-")] * (len(found.reviews) > 1)
        yield from lines


def _reviews(reviews: Reviews, inspections: SourceSample, truths: Truths, depth: int) -> Iterator[Setting]:
    yield from _place(reviews.sample, depth, inspections.place.get("url"))
    yield Setting(depth, "columns")
    unit = reviews.columns["unit"].column
    note = f"{reviews.matches:,} of its {len(unit.counts):,} sampled values are among those of '{reviews.key}'"
    yield Setting(depth + 1, "unit", unit.name, note, unsure=True)
    if "truth" not in reviews.columns:
        yield Setting(depth + 1, "truth", None, "name the column that says defect or good", unsure=True)
    for role in ("line", "batch", "truth", "defect_type", "truth_source", "changed_at"):
        if role in reviews.columns:
            yield _column(depth + 1, role, reviews.columns[role], truths)


def _read_times(column: SampleColumn, zone: str) -> tuple[times.Micros | None, Setting | None]:
    example = column.counts.index[0]
    if not column.has_short_year:
        try:
            return times.TimeReader(ZoneInfo(zone)).read(as_text(pa.array(column.cells))), None
        except ConfigError:
            pass
    # Left switched off: the run then stops and asks, where a wrong guess would swap days and months unseen.
    mark = re.sub(r"^\d*(.).*", r"\1", example)
    day = mark.join(["%d", "%m", "%y" if column.has_short_year else "%Y"])
    clock = "%H:%M:%S" if example.count(":") > 1 else "%H:%M"
    clock = clock.replace("%H", "%I") + " %p" if example.lower().endswith("m") else clock
    note = f"in '{example}', which is the day (%d) and which the month (%m)? Put them in order and remove the first #"
    return None, Setting(1, "time_format", f"{day} {clock}", note, unsure=True, offered=True)


def _shifts(spare: list[SampleColumn], instants: times.Micros | None, zone: str) -> Setting:
    """The `shifts` line: from a column that names the shift, if each has its own part of the day, else a default."""
    note = "when each starts. The first starts the production day"
    for column in spare:
        if instants is not None and name_fit("shift", column.name) == PLAIN and 1 < len(column.counts) <= 4:
            known = times.is_plausible(instants) & (column.cells != "").to_numpy()
            local = pd.to_datetime(instants[known], unit="us", utc=True).tz_convert(zone)
            table = pd.crosstab((local.hour * 2 + local.minute // 30).to_numpy(), column.cells[known].to_numpy())
            owners = table.idxmax(axis=1)
            starts = owners[owners != np.roll(owners, 1)]
            if starts.is_unique and len(starts) == len(column.counts):
                halves = sorted(starts.index, key=lambda half: (half - 8) % 48)
                pattern = {starts[half]: f"{half // 2:02d}:{half % 2 * 30:02d}" for half in halves}
                return Setting(0, "shifts", pattern, f"{note}. Taken from '{column.name}'", unsure=True)
    return Setting(0, "shifts", _SHIFTS, note, unsure=True)


def _breakdowns(spare: list[SampleColumn]) -> Iterator[Setting]:
    if names := [c.name for c in spare if name_fit("breakdown", c.name) == PLAIN and 1 < len(c.counts) <= 50][:3]:
        yield Setting(1, "breakdowns", names, "further columns to slice by")


def _exclude(spare: list[SampleColumn]) -> Iterator[Setting]:
    if found := dict(trial_rows(spare)):
        rows = int(np.any([column.cells.isin(marks) for column, marks in found.items()], axis=0).sum())
        note = f"{rows:,} sampled rows look like trials or masters. Remove the first # to leave them out"
        yield Setting(1, "exclude", {c.name: marks for c, marks in found.items()}, note, unsure=True, offered=True)


def _values(guesses: Mapping[str, WordGuess | None], placeholders: list[Setting]) -> Iterator[Setting]:
    doubtful = {role: guess for role, guess in guesses.items() if guess and guess.doubt}
    if doubtful or placeholders:
        yield Setting(1, "values", note="what your words mean")
    yield from placeholders
    for role, guess in doubtful.items():
        if not guess.words:
            # The usual reading of 1 and 0 stays unset, so that a run still stops if the data contradicts it.
            note = f"{guess.doubt}. Unless you say otherwise, 1 or true means defect"
            yield Setting(2, role, {"defect": ["1"], "good": ["0"]}, note, unsure=True, offered=True)
        elif guess.is_open:
            yield question(2, role, guess.words, f"{guess.doubt}. Which mean defect, and which good? Put them right")
        else:
            yield Setting(2, role, guess.words, guess.doubt, unsure=True)


def _decimal(score: SampleColumn) -> Iterator[Setting]:
    try:
        ScoreReader().read(as_text(pa.array(score.cells)))
    except ConfigError:
        yield question(
            1, "decimal", ",", f"is the comma in '{score.counts.index[0]}' a decimal mark? If not, put \".\""
        )


def _truth(of_passes: Classes, audit: list[str]) -> Iterator[Setting]:
    escapes, good = int((of_passes == DEFECT).sum()), int((of_passes == GOOD).sum())
    found = f"{escapes + good:,} of {len(of_passes):,} sampled passes have a truth"
    choices = "sampled: an audit; good: only found defects are recorded; unknown: never checked"
    # Left switched off: how passes are checked is a fact about the plant, and unset is the cautious reading.
    if len(of_passes) and escapes + good >= 0.99 * len(of_passes) and escapes:
        yield Setting(1, "unverified_passes", "sampled", found, offered=True)
    else:
        likely = "sampled" if good > escapes else "good" if escapes else "unknown"
        yield Setting(1, "unverified_passes", likely, f"{found}. {choices}", unsure=True, offered=True)
    yield Setting(1, "settles_after", "3d", "how long truth takes to arrive; needed with `good`", offered=True)
    if audit:
        yield Setting(1, "audit", audit, "the truth sources that are a random sample of passes", unsure=True)
