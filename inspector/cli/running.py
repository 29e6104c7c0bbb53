"""Commands that run the job."""

from collections.abc import Callable
from datetime import date
from itertools import chain
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from inspector.cli.alerting import describe
from inspector.cli.options import DEFAULT_CONFIG, ConfigPath, Now, clock, parse_day
from inspector.cli.terminal import progress
from inspector.core.errors import ConfigError, InspectorError
from inspector.text.labels import REASONS

if TYPE_CHECKING:
    from inspector.job import JobResult

ALERT_IS_OPEN = 3


def run(
    config: ConfigPath = DEFAULT_CONFIG,
    now: Now = None,
    no_report: Annotated[bool, typer.Option("--no-report", help="Draw no pages.")] = False,
    fail_on_alert: Annotated[bool, typer.Option("--fail-on-alert", help="Exit with 3 if an alert is open.")] = False,
    full: Annotated[bool, typer.Option("--full", help="Read every day in the source, not only those due.")] = False,
    rebuild: Annotated[
        bool,
        typer.Option(
            "--rebuild", help="Take the source's word for the days that it still holds whole, and for their results."
        ),
    ] = False,
    first: Annotated[
        date | None, typer.Option("--from", metavar="DAY", parser=parse_day, help="Rebuild from this day on.")
    ] = None,
) -> None:
    """Run the job once: read the source, store the tallies, judge the lines, draw the pages, tell the channels.

    \b
    Examples:
      inspector run --config plant/config.yaml
      inspector run --rebuild --from 2026-03-01
    """
    from inspector.config import load_config

    if first and not rebuild:
        raise ConfigError("--from goes with --rebuild. A run chooses its own days; --full reads them all.")
    settings = load_config(config)
    moment = clock(now, settings.zone)

    from inspector.intake.ingest import ReadOptions
    from inspector.job import run_job

    with progress() as show_progress:
        outcome = run_job(settings, moment, ReadOptions(full, rebuild, first), not no_report, show_progress)
    _print_outcome(outcome)
    if fail_on_alert and outcome.unresolved:
        raise typer.Exit(ALERT_IS_OPEN)


def schedule(config: ConfigPath = DEFAULT_CONFIG) -> None:
    """Run the job on the config's `schedule`, until stopped.

    It starts with a run if one was missed, and tries a failed run again.

    \b
    Example:
      inspector schedule --config plant/config.yaml
    """
    from inspector.scheduler import serve

    serve(config)


def demo(
    folder: Annotated[Path, typer.Argument(help="Where to put the plant, its config and its pages.")] = Path("demo"),
    now: Now = None,
) -> None:
    """Simulate a battery plant, and run the real job on it.

    \b
    Example:
      inspector demo && inspector metrics --config demo/config.yaml --by line
    """
    from inspector.demo import set_up_demo
    from inspector.job import run_job

    with progress() as show_progress:
        show_progress("Simulating the plant")
        settings, moment = set_up_demo(folder, lambda zone: clock(now, zone))
        outcome = run_job(settings, moment, progress=show_progress)
    print("This plant is simulated: none of its data is real.")
    _print_outcome(outcome)
    print(f"Try next: inspector metrics --config {folder / 'config.yaml'} --by line")


def _print_outcome(outcome: "JobResult") -> None:
    """Then fails, if any part of the run did."""
    from inspector.text.formats import count
    from inspector.text.result_messages import result_lines

    intake = outcome.intake
    print(
        f"Read {count(intake.rows, 'row')} in {count(intake.days_read, 'production day')}: "
        f"{count(intake.units, 'unit')} counted, {count(len(intake.changed_days), 'day')} new or changed."
    )
    for reason, rows in intake.set_aside.items():
        print(f"  Set aside {count(rows, 'row')}: {REASONS[reason]}.")
    for line in chain.from_iterable(map(result_lines, intake.results)):
        print(line)
    if outcome.result_bytes:
        results, index = (f"{size / 10**6:,.1f} MB" for size in outcome.result_bytes)
        print(f"The history keeps {results} of results, and {index} for the index of serials (`source.keep_serials`).")
    print("\n".join(map(describe, outcome.unresolved)) or "No alert is open.")
    if outcome.dashboard:
        print(f"Dashboard: {outcome.dashboard}")
    for channel, notices in sorted(outcome.sent.items()):
        print(f"Sent {count(notices, 'notice')} to {channel}.")
    if outcome.problems:
        raise InspectorError("\nError: ".join(outcome.problems))


COMMANDS: list[Callable[..., None]] = [demo, run, schedule]
