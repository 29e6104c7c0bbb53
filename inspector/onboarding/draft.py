"""Writes the first config: short, commented, and marked wherever it guesses."""

import re
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from typing import Any
from zoneinfo import ZoneInfo

import numpy as np
import pandas as pd
import pyarrow as pa
import yaml

from inspector.core.arrow_text import as_text
from inspector.core.codes import DEFECT, GOOD, UNVERIFIED
from inspector.core.errors import ConfigError
from inspector.core.scale import ScoreScale
from inspector.intake.guards import ScoreGap
from inspector.onboarding.meanings import Classes, WordGuess, audit_words, read_words, trial_rows
from inspector.onboarding.names import PLAIN, name_fit
from inspector.onboarding.roles import ROLES, RoleGuess, SampleColumn, choose_columns
from inspector.onboarding.sample import SourceSample
from inspector.source import times
from inspector.source.values import ScoreReader

MARK = "CHECK"
_SHIFTS = {"day": "06:00", "swing": "14:00", "night": "22:00"}


@dataclass(frozen=True)
class Setting:
    """One line of the config. Without a key, it is a comment or a blank line."""

    depth: int = 0
    key: str = ""
    value: Any = None
    note: str = ""
    unsure: bool = False
    # Written as a comment, for the user to switch on.
    offered: bool = False

    def __str__(self) -> str:
        if not self.key:
            return self.note and f"# {self.note}"
        line = f"{'  ' * self.depth}{'# ' * self.offered}{self.key}: {_flow(self.value)}".rstrip()
        note = "".join(letter if letter.isprintable() else " " for letter in self.note)
        return f"{line:<38}  # {f'{MARK}: ' * self.unsure}{note}" if note else line


def draft_config(sample: SourceSample, zone: str) -> list[Setting]:
    """The lines of a config, guessed from the sample."""
    columns = [SampleColumn(name, sample.rows[name]) for name in sample.rows.columns]
    chosen = choose_columns(columns)
    sources = chosen.pop("truth_source", None)
    used = {role: choice.column for role, choice in chosen.items()}
    spare = [column for column in columns if column not in used.values()]
    verdicts = read_words(used["verdict"], None) if "verdict" in used else None
    rejected = verdicts.classes if verdicts else np.full(len(sample.rows), UNVERIFIED, np.int8)
    truths = read_words(used["truth"], rejected if verdicts else None) if "truth" in used else None
    audit = audit_words(sources.column, rejected != DEFECT) if sources else []
    if sources and audit:
        chosen["truth_source"] = sources
    instants, time_format = _read_times(used["time"], zone) if "time" in used else (None, None)
    return [
        Setting(note=f"Look at each line marked {MARK}, then run: inspector check"),
        Setting(note="docs/config.md lists every key."),
        Setting(),
        Setting(0, "timezone", zone, "the plant's zone, like Asia/Seoul. Taken from this computer", unsure=True),
        _shifts(spare, instants, zone),
        Setting(),
        Setting(0, "source"),
        *_place(sample),
        Setting(1, "columns", note="ours: yours"),
        *_columns(chosen, spare),
        *([time_format] if time_format else []),
        *_breakdowns(spare),
        *_exclude(spare),
        *_values({"verdict": verdicts, "truth": truths}),
        *(_score(used["score"], rejected, truths, has_verdict=bool(verdicts)) if "score" in used else ()),
        Setting(),
        Setting(0, "truth"),
        *_truth(rejected, truths, audit),
        Setting(),
        Setting(0, "alerts"),
        Setting(1, "recall_target", "0.90", "alert when recall is shown to be under this", offered=True),
        Setting(1, "channels", {"quality": "${QUALITY_MAIL_URL}"}, "where alerts go: docs/operating.md", offered=True),
    ]


def _place(sample: SourceSample) -> Iterator[Setting]:
    for key, value in sample.place.items():
        if key == "url" and sample.variables:
            yield Setting(1, key, value, f"set {' and '.join(sample.variables)} in the environment", unsure=True)
        elif key == "table" and sample.rivals:
            yield Setting(1, key, value, f"or {', '.join(sample.rivals)}? Then run init with --table", unsure=True)
        else:
            yield Setting(1, key, value)


def _columns(chosen: Mapping[str, RoleGuess], spare: list[SampleColumn]) -> Iterator[Setting]:
    needed = {"time", "truth", *(() if "score" in chosen else ["verdict"])}
    for role, holds in ROLES.items():
        if choice := chosen.get(role):
            rivals = f". Or is it {' or '.join(choice.rivals[:4])}?" if choice.rivals else ""
            yield Setting(2, role, choice.column.name, holds + rivals, unsure=not choice.sure)
        elif role in needed:
            names = ", ".join(column.name for column in spare[:20]) or "none"
            yield Setting(2, role, None, f"name the column with {holds}. Unused: {names}", unsure=True)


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


def _values(guesses: Mapping[str, WordGuess | None]) -> Iterator[Setting]:
    doubtful = {role: guess for role, guess in guesses.items() if guess and guess.doubt}
    if doubtful:
        yield Setting(1, "values", note="what your words mean")
    for role, guess in doubtful.items():
        # The usual reading of 1 and 0 stays unset, so that a run still stops if the data contradicts it.
        note = guess.doubt + ("" if guess.words else ". Unless you say otherwise, 1 or true means defect")
        words = guess.words or {"defect": ["1"], "good": ["0"]}
        yield Setting(2, role, words, note, unsure=True, offered=not guess.words)


def _score(column: SampleColumn, rejected: Classes, truths: WordGuess | None, has_verdict: bool) -> Iterator[Setting]:
    scores = column.scores()
    try:
        ScoreReader().read(as_text(pa.array(column.cells)))
    except ConfigError:
        note = f"is the comma in '{column.counts.index[0]}' a decimal mark? If not, put \".\". Remove the first #"
        yield Setting(1, "decimal", ",", note, unsure=True, offered=True)
    by_truth, by_verdict = ScoreGap.of(scores, truths.classes) if truths else ScoreGap(), ScoreGap.of(scores, rejected)
    plainly = by_truth.direction or by_verdict.direction
    scale = ScoreScale.GOOD if (plainly or (by_truth + by_verdict).excess) < 0 else ScoreScale.DEFECT
    note = "seen in the data" if plainly else "does a higher score mean defect, or good? The sample does not settle it"
    yield Setting(1, "higher_score_is", scale.value, note, unsure=not plainly)
    if not has_verdict:
        low, high = np.nanmin(scores, initial=np.inf), np.nanmax(scores, initial=-np.inf)
        middle = "0" if low < 0 else "0.5" if high <= 1 else "50" if high <= 100 else None
        note = f"the score at which the line rejects. Scores run from {low:.4g} to {high:.4g}"
        yield Setting(1, "threshold", middle, note, unsure=True)


def _truth(rejected: Classes, truths: WordGuess | None, audit: list[str]) -> Iterator[Setting]:
    of_passes = truths.classes[rejected != DEFECT] if truths else np.zeros(0)
    escapes, good = int((of_passes == DEFECT).sum()), int((of_passes == GOOD).sum())
    found = f"{escapes + good:,} of {len(of_passes):,} sampled passes have a truth"
    choices = "sampled: a random audit; good: only found defects are recorded; unknown: never checked"
    # Left switched off: how passes are checked is a fact about the plant, and unset is the cautious reading.
    if len(of_passes) and escapes + good >= 0.99 * len(of_passes) and escapes:
        yield Setting(1, "unverified_passes", "sampled", found, offered=True)
    else:
        likely = "sampled" if good > escapes else "good" if escapes else "unknown"
        yield Setting(1, "unverified_passes", likely, f"{found}. {choices}", unsure=True, offered=True)
    yield Setting(1, "settles_after", "3d", "how long truth takes to arrive; needed with `good`", offered=True)
    if audit:
        yield Setting(1, "audit", audit, "the truth sources that are a random sample of passes", unsure=True)


def _flow(value: Any) -> str:
    if isinstance(value, dict):
        return "{" + ", ".join(f"{_flow(key)}: {_flow(item)}" for key, item in value.items()) + "}"
    if isinstance(value, list):
        return "[" + ", ".join(map(_flow, value)) + "]"
    if value is None or (re.fullmatch(r"\w[\w./+-]*( [\w./+-]+)*", value) and value.lower() != "null"):
        return value or ""
    return yaml.safe_dump(value, default_style='"', allow_unicode=True, width=10**9).strip()
