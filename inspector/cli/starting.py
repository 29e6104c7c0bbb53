"""Commands for the first steps with a plant's own data."""

import sys
from collections.abc import Callable
from pathlib import Path
from typing import Annotated

import typer

from inspector.cli.options import DEFAULT_CONFIG, ConfigPath, Now, clock
from inspector.cli.terminal import progress
from inspector.core.errors import ConfigError, InspectorError
from inspector.core.secrets import redact


def init(
    sources: Annotated[
        list[str], typer.Argument(metavar="SOURCE...", help="Database URLs, or files, folders or globs of exports.")
    ],
    tables: Annotated[
        list[str] | None, typer.Option("--table", metavar="NAME", help="May be repeated. Default: the likeliest.")
    ] = None,
    sheet: Annotated[str | None, typer.Option("--sheet", metavar="NAME", help="The sheet of a workbook.")] = None,
    encoding: Annotated[str | None, typer.Option("--encoding", metavar="NAME", help="Default: detected.")] = None,
    config: Annotated[Path, typer.Option("--config", metavar="PATH", help="Where to write it.")] = DEFAULT_CONFIG,
) -> None:
    """Look at your data, and write a config with its guesses marked.

    \b
    Examples:
      inspector init exports/march.xlsx
      inspector init xray.csv vision.csv reviews.xlsx
      inspector init "exports/*.csv" --config plant/config.yaml
      inspector init 'postgresql://qe:${MES_PASSWORD}@mes/plant' --table inspections
    """
    from tzlocal import get_localzone_name

    from inspector.cli.output import printable
    from inspector.config.setting_types import known_encoding
    from inspector.onboarding.draft import draft_config
    from inspector.onboarding.survey import survey

    if config.exists():
        raise ConfigError(f"{config} exists already, and is left as it is. Name a new file with --config.")
    try:
        encoding = encoding and known_encoding(encoding)
    except ValueError as error:
        raise ConfigError(f"--encoding: {error}.") from None
    try:
        zone = get_localzone_name() or "UTC"
    except (LookupError, ValueError):
        zone = "UTC"
    with progress() as show_progress:
        show_progress("Looking at the source")
        found = survey(sources, tables or (), config.resolve().parent, encoding, sheet)
        lines = draft_config(found, zone)
    try:
        config.parent.mkdir(parents=True, exist_ok=True)
        with config.open("x", encoding="utf-8") as file:
            file.writelines(f"{line}\n" for line in lines)
    except OSError as error:
        raise InspectorError(f"Cannot write {config}: {error.strerror}. Name another place with --config.") from None
    print(f"Wrote {config} from {len(found.inspections.rows):,} rows. Open it, and look at these lines:\n")
    for number, line in enumerate(lines, 1):
        if line.unsure:
            print(printable(f"{number:>4}  {str(line).strip()}"))
    print(f"\nThen run: inspector check{_option(config)}")


def check(
    config: ConfigPath = DEFAULT_CONFIG,
    notify: Annotated[bool, typer.Option("--notify", help="Also send a test message to each channel.")] = False,
    now: Now = None,
) -> None:
    """Try the config, the source, the history and the channels, and show how the data is read. Changes nothing.

    \b
    Examples:
      inspector check
      inspector check --notify --config plant/config.yaml
    """
    from inspector.config import load_config

    settings = load_config(config)
    moment = clock(now, settings.zone)

    from inspector.cli.output import aligned, printable
    from inspector.onboarding.check import check_setup
    from inspector.onboarding.items import Heading, Problem

    with progress() as show_progress:
        items = list(check_setup(settings, moment, notify, show_progress))
    print(f"{config} is a valid config.")
    for item in items:
        if isinstance(item, Heading):
            print(f"\n{printable(item.text)}")
        elif isinstance(item, Problem) and item.stops_a_run:
            print("  A run would stop here: see below.")
        elif not isinstance(item, Problem):
            lines = [printable(redact(item))] if isinstance(item, str) else aligned(item).splitlines()
            print(*(f"  {line}" for line in lines), sep="\n")
    if not (problems := [item for item in items if isinstance(item, Problem)]):
        print(f"\nNo problem found. Next: inspector run{_option(config)}")
        return
    print(flush=True)
    for text in dict.fromkeys(problem.text for problem in problems):
        print(f"Problem: {printable(redact(text))}", file=sys.stderr)
    raise typer.Exit(max(problem.exit_code for problem in problems))


def _option(config: Path) -> str:
    return "" if config == DEFAULT_CONFIG else f' --config "{config}"' if " " in str(config) else f" --config {config}"


COMMANDS: list[Callable[..., None]] = [init, check]
