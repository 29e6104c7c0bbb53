"""Commands that list what the history holds."""

from collections.abc import Callable
from typing import TYPE_CHECKING, Annotated

import typer

from inspector.cli.options import (
    DEFAULT_CONFIG,
    Batch,
    ConfigPath,
    First,
    Format,
    Last,
    Line,
    OutputFormat,
    Shift,
    Station,
)

if TYPE_CHECKING:
    import pandas as pd


def metrics(
    config: ConfigPath = DEFAULT_CONFIG,
    by: Annotated[
        str,
        typer.Option(
            metavar="KEYS",
            help="Any of line, station, day, shift, week, month, batch, model, product, defect_type and your "
            "breakdowns; 'all' pools everything.",
        ),
    ] = "line,day,shift",
    line: Line = None,
    station: Station = None,
    shift: Shift = None,
    batch: Batch = None,
    first: First = None,
    last: Last = None,
    form: OutputFormat = Format.TABLE,
) -> None:
    """Print metrics from the history.

    \b
    Examples:
      inspector metrics --by line
      inspector metrics --by model --line L3 --from 2026-03-01 --format csv
    """
    from inspector.analysis.snapshot import Slice
    from inspector.api import metrics_table, open_snapshot
    from inspector.cli.output import printable, show

    keys = [] if by == "all" else [key.strip() for key in by.split(",") if key.strip()]
    with open_snapshot(config) as snapshot:
        table = metrics_table(snapshot, Slice(line, shift, batch, first, last, station), keys)
    show(table, form, "There are no units in this slice.", _readable_metrics)
    for note in table.attrs["notes"]:
        typer.echo(printable(note), err=form is not Format.TABLE)


def escapes(
    config: ConfigPath = DEFAULT_CONFIG,
    line: Line = None,
    station: Station = None,
    shift: Shift = None,
    batch: Batch = None,
    first: First = None,
    last: Last = None,
    form: OutputFormat = Format.TABLE,
) -> None:
    """List the defects that were passed.

    \b
    Example:
      inspector escapes --line L3 --from 2026-03-12 --format csv
    """
    from inspector.analysis.snapshot import Slice
    from inspector.api import open_snapshot
    from inspector.cli.output import show

    with open_snapshot(config) as snapshot:
        table = snapshot.escapes(Slice(line, shift, batch, first, last, station)).drop(columns="confirmed_at")
    nothing = "No escape is known in this slice. Passes that nobody checked may still hold some."
    show(table, form, nothing, _readable_escapes)


def _readable_escapes(table: "pd.DataFrame") -> "pd.DataFrame":
    table = table if (table["passed_on"] != "first").any() else table.drop(columns="passed_on")
    return table.loc[:, (table.notna() & (table != "")).any()]


def _readable_metrics(table: "pd.DataFrame") -> "pd.DataFrame":
    from inspector.cli.output import formatted
    from inspector.text.formats import percent

    keys = [key for key in table.columns[: table.columns.get_loc("units")] if (table[key] != "").any()]
    shares = ("recall", "recall_low", "recall_high", "precision", "fpr")
    table = formatted(table, {"roc_auc": "{:.4f}"})
    table = table.assign(**{name: table[name].map(percent, na_action="ignore").astype("str") for name in shares})
    notes = table["status"].replace("measured", "") + table["provisional"].map({True: ", provisional", False: ""})
    part = table["coverage"].between(0, 0.995, inclusive="neither")
    notes += table["coverage"].map(", covers {:.0%} of passes".format).where(part, "")
    if "stations" in table.columns[table.columns.get_loc("units") :]:
        notes += table["stations"].map(", counts inspections at {} stations".format).where(table["stations"] > 1, "")
    table = table.assign(note=notes.str.lstrip(", ").replace("", " "))
    table["95% interval"] = table["recall_low"] + " to " + table["recall_high"]
    return table[
        [*keys, "units", "tp", "fn", "fp", "tn", "recall", "95% interval", "precision", "fpr", "roc_auc", "note"]
    ]


COMMANDS: list[Callable[..., None]] = [metrics, escapes]
