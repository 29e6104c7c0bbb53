"""The command line. Commands import what they need when they run, so that `--help` answers at once."""

import gc
import sys
from typing import Annotated

import typer

from inspector.cli import alerting, auditing, listing, reporting, running, starting
from inspector.cli.terminal import explained, use_utf8

app = typer.Typer(
    help="Monitors the classifiers that pass or reject units on production lines, "
    "and alerts when recall on defects drops.",
    epilog="Start with: inspector demo",
    no_args_is_help=True,
    add_completion=False,
    pretty_exceptions_enable=False,
    rich_markup_mode=None,
    context_settings={"help_option_names": ["-h", "--help"]},
)

for module in (starting, running, listing, alerting, reporting, auditing):
    for command in module.COMMANDS:
        app.command()(explained(command))


def _print_version(wanted: bool) -> None:
    if wanted:
        from importlib.metadata import version

        print(f"inspector {version('inspector')}")
        raise typer.Exit


@app.callback()
def _options(
    version: Annotated[bool, typer.Option("--version", callback=_print_version, help="Print the version.")] = False,
) -> None:
    pass


def main() -> None:
    use_utf8(sys.stdout, sys.stderr)
    # Loading the libraries makes a million objects that never die. Searching them for cycles, as they load and again at
    # exit, would take a fifth of a short command's time.
    gc.set_threshold(100_000)
    try:
        app(prog_name="inspector")
    finally:
        gc.freeze()
