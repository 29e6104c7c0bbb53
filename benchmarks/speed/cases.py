"""The speed benchmark's cases. Each runs Inspector as a user would, checks its answers, and yields table rows."""

import json
import shutil
import sys
import tempfile
from dataclasses import dataclass, replace
from functools import cache, partial
from pathlib import Path
from zoneinfo import ZoneInfo

import pandas as pd

from benchmarks.speed import data
from benchmarks.speed.data import Plant
from benchmarks.speed.measure import BenchmarkError, Timing, check_agreement, execute, measure, table_row
from benchmarks.speed.script import KEYS
from tests.servers import running_postgres

INSPECTOR = Path(sys.executable).with_name("inspector")
ONE_MILLION = Plant(1_000_000, days=30)
TEN_MILLION = Plant(10_000_000, days=90)
# A nightly run reads the last 14 days again, so a source of that length shows its cost.
FIVE_MILLION_A_DAY = Plant(70_000_000, days=14)
MANY_LINES = Plant(10_000_000, days=1095, lines=50)
# The script holds every row in memory, and is slow for each shift. Past these it only checks the last day, untimed.
SCRIPT_ROW_LIMIT, SCRIPT_LINE_DAYS = 20_000_000, 1000
PEERS = {
    "NannyML": ["nannyml==0.13.1", "statsmodels", "pandas<3", "scikit-learn<1.7"],
    "Evidently": ["evidently==0.7.23", "pandas<3"],
}


@dataclass(frozen=True)
class Bench:
    work: Path  # Sources and the peers' environments stay here for the next time.
    scratch: Path
    repeat: int
    scale: float

    def scaled(self, plant):
        return replace(plant, rows=round(plant.rows * self.scale))

    def source(self, plant):
        return data.cached_sqlite(plant, self.work / "sources")

    def source_url(self, plant):
        return f"sqlite:///{self.source(plant)}"

    def new_folder(self):
        return Path(tempfile.mkdtemp(dir=self.scratch))


@dataclass(frozen=True)
class Race:
    """Inspector's runs beside the script's, and the config whose history the last run left."""

    config: Path
    ours: list[Timing]
    script: list[Timing]

    @property
    def history_bytes(self):
        return sum(path.stat().st_size for path in self.config.parent.glob("history.db*"))


def _date(day):
    return data.day_start(day).date()


def _run(config, morning_of, *options):
    now = data.day_start(morning_of).replace(minute=30, tzinfo=ZoneInfo(data.TIMEZONE))
    return measure(INSPECTOR, "run", "--config", config, "--now", now.isoformat(), *options)


def _metrics_command(config, days):
    return [INSPECTOR, "metrics", "--config", config, "--from", _date(days[0]), "--to", _date(days[-1])]


def _metrics(config, days):
    return pd.DataFrame(json.loads(execute(*_metrics_command(config, days), "--format", "json")))


def _answer(bench, python, module, *arguments, since=()):
    """The timing of one of the benchmark's programs, and the figures that it wrote."""
    out = bench.new_folder() / "figures.csv"
    return measure(python, "-m", f"benchmarks.speed.{module}", *arguments, out, *since), pd.read_csv(out)


def _race(bench, plant, url, before, days):
    """Inspector, from the state in the folder `before`, and the script take turns, so that noise falls on both."""
    race = Race(before.with_suffix(".run") / "config.yaml", [], [])
    script_fits = plant.rows <= SCRIPT_ROW_LIMIT and plant.lines * plant.days <= SCRIPT_LINE_DAYS
    checked = days if script_fits else days[-1:]
    script = partial(_answer, bench, sys.executable, "script", url)
    for turn in range(bench.repeat):
        shutil.rmtree(race.config.parent, ignore_errors=True)
        shutil.copytree(before, race.config.parent)
        race.ours.append(_run(race.config, days.stop))
        if script_fits:
            timing, figures = script()
            race.script.append(timing)
        elif turn == 0:
            _, figures = script(since=[data.day_start(checked[0])])
        check_agreement(_metrics(race.config, checked), figures, KEYS)
    return race


def _check_units(plant, config, days):
    expected, found = plant.first_row(days.stop) - plant.first_row(days.start), _metrics(config, days)["units"].sum()
    if found != expected:
        raise BenchmarkError(f"The history holds {found:,} units, not {expected:,}")


@cache
def _first_run(bench, plant, url):
    url, before, days = url or bench.source_url(plant), bench.new_folder(), range(plant.days)
    data.write_config(plant, url, before)
    race = _race(bench, plant, url, before, days)
    _check_units(plant, race.config, days)
    return race


@cache
def _nightly_run(bench, plant, spans=1):
    """The run after one more night, with a history `spans` times as long as the source."""
    before, source = bench.new_folder(), bench.new_folder() / "source.db"
    url, oldest_day = f"sqlite:///{source}", (1 - spans) * plant.days
    config = data.write_config(plant, url, before)
    for start in range(oldest_day, 0, plant.days):
        data.write_sqlite(plant, source, range(start, start + plant.days))
        _run(config, start + plant.days, "--no-report")
        source.unlink()
    shutil.copy(bench.source(plant), source)
    data.withhold_truth(plant, source)
    _run(config, plant.days)
    data.pass_a_night(plant, source)
    race = _race(bench, plant, url, before, range(1, plant.days + 1))
    _check_units(plant, race.config, range(oldest_day, plant.days + 1))
    source.unlink()
    return race


def first_run(work, plant, bench, url=None):
    plant = bench.scaled(plant)
    race = _first_run(bench, plant, url)
    yield table_row(f"First run, {work}", plant.rows, race.ours, "script", race.script, race.history_bytes)


def first_run_on_postgres(plant, bench):
    with running_postgres() as url:
        data.write_postgres(bench.scaled(plant), url)
        yield from first_run("PostgreSQL", plant, bench, url)


def nightly(work, plant, bench):
    plant = bench.scaled(plant)
    race = _nightly_run(bench, plant)
    yield table_row(work, plant.rows, race.ours, "script", race.script)


def long_history(bench):
    plant = bench.scaled(TEN_MILLION)
    long, short = _nightly_run(bench, plant, spans=10), _nightly_run(bench, plant)
    yield table_row("Nightly run, 900 days of history", plant.rows, long.ours, "90 days of history", short.ours)


def five_million_a_day(bench):
    yield from first_run("14 days of 5 M units", FIVE_MILLION_A_DAY, bench)
    yield from nightly("Nightly run, 5 M units a day", FIVE_MILLION_A_DAY, bench)


def many_lines(bench):
    yield from first_run("50 lines and 3 years", MANY_LINES, bench)
    yield from nightly("Nightly run, 50 lines and 3 years", MANY_LINES, bench)


def history_size(bench):
    plant = replace(ONE_MILLION, batch_units=100)
    yield from first_run("batches of 100", plant, bench)
    yield from first_run("batches of 100, scores to 2 decimals", replace(plant, score_decimals=2), bench)


def truth_from(bench):
    """Every unit has a result, which is the most that the join can be asked to do."""
    plant, source = bench.scaled(TEN_MILLION), bench.new_folder() / "source.db"
    shutil.copy(bench.source(plant), source)
    data.add_results(source)
    timings, configs = {True: [], False: []}, {}
    for _ in range(bench.repeat):
        for with_results, own in timings.items():
            configs[with_results] = data.write_config(plant, f"sqlite:///{source}", bench.new_folder(), with_results)
            own.append(_run(configs[with_results], plant.days))
    joined, plain = (_metrics(config, range(plant.days)) for config in configs.values())
    check_agreement(joined, plain[[*KEYS, "tp", "fp", "fn", "tn", "roc_auc"]], KEYS)
    size = (configs[True].parent / "history.db").stat().st_size
    yield table_row("First run, `truth_from`", plant.rows, timings[True], "truth in the table", timings[False], size)


def commands(bench):
    plant = bench.scaled(TEN_MILLION)
    config = _first_run(bench, plant, None).config
    month = _metrics_command(config, range(plant.days - 30, plant.days))
    for work, command in {
        "`--help`": [INSPECTOR, "--help"],
        "`alerts`": [INSPECTOR, "alerts", "--config", config],
        "`metrics` for a month, JSON": [*month, "--format", "json"],
        "`metrics` for a month, CSV": [*month, "--format", "csv"],
    }.items():
        turns = [(measure(*command), measure(sys.executable, "-c", "import pandas")) for _ in range(bench.repeat)]
        ours, theirs = zip(*turns, strict=True)
        yield table_row(work, plant.rows, ours, "`import pandas`", theirs)


def _api_calls(bench, name, source):
    turns = [_answer(bench, sys.executable, "api", name, source) for _ in range(bench.repeat)]
    return [replace(timing, seconds=float(timing.output)) for timing, _ in turns], turns[-1][1]


def api(bench):
    plant = bench.scaled(TEN_MILLION)
    config = _first_run(bench, plant, None).config
    ours, figures = _api_calls(bench, "history", config)
    counts = _metrics(config, range(plant.days)).groupby("line", as_index=False)[["tp", "fp", "fn", "tn"]].sum()
    check_agreement(figures, counts, ["line"])
    yield table_row("`metrics_from_history` by line, the call alone", plant.rows, ours)

    plant = bench.scaled(ONE_MILLION)
    ours, figures = _api_calls(bench, "predictions", bench.source_url(plant))
    theirs, expected = _api_calls(bench, "scikit-learn", bench.source_url(plant))
    check_agreement(figures, expected, KEYS)
    yield table_row("`metrics_from_predictions` by shift, the call alone", plant.rows, ours, "scikit-learn", theirs)


def _peer_python(bench, name):
    folder = bench.work / "peers" / name.lower()
    python = folder / "bin/python"
    if not python.exists():
        execute(sys.executable, "-m", "venv", folder)
    execute(python, "-m", "pip", "install", *PEERS[name])
    return python


def peer(name, bench):
    plant, python = bench.scaled(ONE_MILLION), _peer_python(bench, name)
    race, theirs = _first_run(bench, plant, None), []
    # Where a shift has no defects there is no recall, and each tool says so in its own way.
    ours = _metrics(race.config, range(plant.days)).query("tp > 0")
    for _ in range(bench.repeat):
        timing, figures = _answer(bench, python, "peers", name.lower(), bench.source_url(plant))
        check_agreement(ours, figures.merge(ours[KEYS]), KEYS)
        theirs.append(timing)
    yield table_row("First run, SQLite", plant.rows, race.ours, PEERS[name][0].replace("==", " "), theirs)


CASES = {
    "sqlite-1m": partial(first_run, "SQLite", ONE_MILLION),
    "sqlite-10m": partial(first_run, "SQLite", TEN_MILLION),
    "sqlite-50m": partial(first_run, "SQLite", replace(TEN_MILLION, rows=50_000_000)),
    "postgres-1m": partial(first_run_on_postgres, ONE_MILLION),
    "postgres-10m": partial(first_run_on_postgres, TEN_MILLION),
    "no-index": partial(first_run, "no index", replace(TEN_MILLION, indexed=False)),
    "no-batch": partial(first_run, "no batch column", replace(TEN_MILLION, batch_units=None)),
    "huge-batch": partial(first_run, "one batch on each line", replace(TEN_MILLION, batch_units=10**12)),
    "small-batches": partial(first_run, "batches of 20", replace(TEN_MILLION, batch_units=20)),
    "shuffled": partial(first_run, "rows stored in random order", replace(TEN_MILLION, shuffled=True)),
    "rounded": partial(first_run, "scores to 2 decimals", replace(TEN_MILLION, score_decimals=2)),
    "nightly": partial(nightly, "Nightly run, 90 days of history", TEN_MILLION),
    "long-history": long_history,
    "5m-a-day": five_million_a_day,
    "many-lines": many_lines,
    "history-size": history_size,
    "truth-from": truth_from,
    "commands": commands,
    "api": api,
    "nannyml": partial(peer, "NannyML"),
    "evidently": partial(peer, "Evidently"),
}
