"""The figures of `inspector metrics` and `inspector audit`, as DataFrames for notebooks."""

from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from datetime import UTC, date, datetime, timedelta
from pathlib import Path
from tempfile import TemporaryFile
from typing import Any

import pandas as pd

from inspector.analysis.blind_parts import blind_parts
from inspector.analysis.regimes import score_extremes
from inspector.analysis.snapshot import Slice, Snapshot
from inspector.config import Config, load_config, parse_config
from inspector.config.source import Columns
from inspector.core.errors import ConfigError
from inspector.core.fields import FIGURES, STATION_FIGURES
from inspector.history.database import open_history
from inspector.metrics.confusion import CELLS, class_report
from inspector.metrics.curves import Curve
from inspector.metrics.figure_table import spread
from inspector.metrics.weights import SHIFT
from inspector.reports.audit_parts import upper_bound

Day = date | str | None


@dataclass(frozen=True)
class Evaluation:
    """Everything about one slice, pooled."""

    metrics: pd.Series
    class_report: pd.DataFrame
    # The mean and standard deviation of each rate across fully verified shifts.
    spread: pd.DataFrame
    # None without a scored defect and a scored good unit. Its thresholds are negated if a higher score means good.
    curve: Curve | None


def metrics_from_history(
    config: Config | str | Path = "config.yaml",
    by: Sequence[str] = SHIFT,
    *,
    line: str | None = None,
    station: str | None = None,
    shift: str | None = None,
    batch: str | None = None,
    first: Day = None,
    last: Day = None,
) -> pd.DataFrame:
    """One row for each group of the stored history; `by=[]` pools everything. `first` and `last` are included."""
    with open_snapshot(config) as snapshot:
        return metrics_table(snapshot, Slice(line, shift, batch, _day(first), _day(last), station), by)


def evaluate_history(
    config: Config | str | Path = "config.yaml",
    *,
    line: str | None = None,
    station: str | None = None,
    shift: str | None = None,
    batch: str | None = None,
    first: Day = None,
    last: Day = None,
) -> Evaluation:
    with open_snapshot(config) as snapshot:
        return _evaluate(snapshot, Slice(line, shift, batch, _day(first), _day(last), station))


def metrics_from_predictions(
    predictions: pd.DataFrame, by: Sequence[str] = SHIFT, *, timezone: str, shifts: Mapping[str, str], **settings: Any
) -> pd.DataFrame:
    """The same figures from one row a unit, with nothing stored.

    Columns that bear our names (`time`, `truth`, `verdict`, `score`, `line` ...) need no mapping. `settings` takes
    `truth`, `stations`, and the keys of `source` in a config: `columns`, `threshold`, `exclude` and so on. What was set
    aside, by reason, is in the result's `attrs["set_aside"]`.
    """
    with _snapshot_of(predictions, timezone, shifts, settings) as snapshot:
        table = metrics_table(snapshot, Slice(), by)
        table.attrs["set_aside"] = snapshot.set_aside.groupby("reason")["rows"].sum().to_dict()
        return table


def evaluate_predictions(
    predictions: pd.DataFrame, *, timezone: str, shifts: Mapping[str, str], **settings: Any
) -> Evaluation:
    with _snapshot_of(predictions, timezone, shifts, settings) as snapshot:
        return _evaluate(snapshot, Slice())


def audit_plan(
    config: Config | str | Path = "config.yaml",
    passes: int | None = None,
    *,
    fall: float | str | None = None,
    within: timedelta | str | None = None,
    line: str | None = None,
    station: str | None = None,
) -> pd.DataFrame:
    """One row for each score band of a guided audit, with the share of its passes to pull.

    Give about how many `passes` to audit in a shift, or `within` what time a `fall` of recall should show. What the
    command says beside the bands is in the result's `attrs["notes"]`.
    """
    from inspector.reports.guided_audit import notes_for_programs, table_for_programs
    from inspector.views.audit_question import audit_question
    from inspector.views.guided_audit import guided_audits

    question = audit_question(passes, fall, within)
    with open_snapshot(config) as snapshot:
        plans = guided_audits(snapshot, Slice(line, station=station), question)
    table = table_for_programs(plans)
    table.attrs["notes"] = notes_for_programs(plans, snapshot.config)
    return table


def audit_picks(
    config: Config | str | Path = "config.yaml",
    passes: int | None = None,
    *,
    line: str | None = None,
    station: str | None = None,
    shift: str | None = None,
    batch: str | None = None,
    first: Day = None,
    last: Day = None,
    now: datetime | None = None,
) -> pd.DataFrame:
    """One row for each pass to pull, about `passes` a shift. With no day or batch, those of the latest whole shift.

    It reads the source. What the command says beside the list is in the result's `attrs["notes"]`.
    """
    from inspector.intake.spool import Spool
    from inspector.reports.guided_audit import notes_on_picks
    from inspector.views.audit_picks import first_day_to_read, pick, read_rows
    from inspector.views.audit_question import audit_question

    if not (size := audit_question(passes, None, None).passes):
        raise ConfigError("Say how many passes to pull in a shift, like --passes 50.")
    config = config if isinstance(config, Config) else load_config(config)
    part = Slice(line, shift, batch, _day(first), _day(last), station)
    now = datetime.now(UTC) if now is None else now.replace(tzinfo=now.tzinfo or config.zone)
    with open_snapshot(config, now) as snapshot:
        calendar, since = snapshot.calendar, first_day_to_read(snapshot, part)
    # The source can be slow, so the history is not held open meanwhile.
    with TemporaryFile() as file:
        fresh = read_rows(config, calendar, now, part, since, Spool(file))
        with open_snapshot(config, now) as snapshot:
            picks = pick(snapshot, fresh, size)
    picks.units.attrs["notes"] = notes_on_picks(picks, config)
    return picks.units


def metrics_table(snapshot: Snapshot, part: Slice, by: Sequence[str]) -> pd.DataFrame:
    keys = list(dict.fromkeys([by] if isinstance(by, str) else by))
    selection = snapshot.select(part, keys)
    table, blind = selection.figures(keys)[[*keys, *_fields(snapshot)]], blind_parts(snapshot, selection.tallies)
    table.attrs["notes"] = [upper_bound(blind, with_place=True)] if blind and (table["recall_low"] == 0).any() else []
    return table


@contextmanager
def open_snapshot(config: Config | str | Path, now: datetime | None = None) -> Iterator[Snapshot]:
    config = config if isinstance(config, Config) else load_config(config, history_only=True)
    with open_history(config) as history, history.reading() as connection:
        yield Snapshot(connection, config, now or datetime.now(UTC))


@contextmanager
def _snapshot_of(
    predictions: pd.DataFrame, timezone: str, shifts: Mapping[str, str], settings: dict[str, Any]
) -> Iterator[Snapshot]:
    """Puts the rows through the nightly job's own path, into a history in memory."""
    from inspector.intake.ingest import update_history
    from inspector.source.frame import Frame

    sections = {name: settings.pop(name, None) for name in ("truth", "stations")}
    present = {name: name for name in Columns.model_fields if name in predictions}
    if "station" in pd.Series(settings.get("breakdowns", ())).tolist():
        present.pop("station", None)
    source = settings | {"files": "*", "columns": present | dict(settings.get("columns", {}))}
    given = {"timezone": timezone, "shifts": dict(shifts), "source": source, **sections}
    config, now = parse_config(given, Path()).with_history_in_memory(), datetime.now(UTC)
    with open_history(config, create=True) as history:
        update_history(history, Frame(predictions), config, now)
        with history.reading() as connection:
            yield Snapshot(connection, config, now)


def _evaluate(snapshot: Snapshot, part: Slice) -> Evaluation:
    selection = snapshot.select(part)
    if selection.tallies.empty:
        raise ConfigError("There are no units in this slice. Check the batch and the days.")
    pooled = selection.grouped()
    figures = pooled.figures.iloc[0]
    report = class_report(*(figures[f"estimated_{cell}"] for cell in CELLS))
    if curve := pooled.curve(0):
        lowest, highest = score_extremes(selection)
        curve = curve.within(lowest.min(), highest.max())
    return Evaluation(figures[_fields(snapshot)], report, spread(selection.figures(SHIFT)), curve)


def _fields(snapshot: Snapshot) -> list[str]:
    return [*FIGURES, *(STATION_FIGURES if snapshot.config.source.columns.station else ())]


def _day(day: Day) -> date | None:
    try:
        return date.fromisoformat(str(day)[:10]) if day is not None else None
    except ValueError:
        raise ConfigError(f"'{day}' is not a day. Write it like 2026-03-12.") from None
