"""Commands that list alerts and act on them."""

from collections.abc import Callable
from typing import TYPE_CHECKING, Annotated

import typer

from inspector.cli.options import (
    DEFAULT_CONFIG,
    ConfigPath,
    Format,
    Line,
    Now,
    OutputFormat,
    Shift,
    Station,
    clock,
    parse_time,
)
from inspector.core.errors import InspectorError
from inspector.text.labels import NO_SERIALS
from inspector.text.messages import alert_text

if TYPE_CHECKING:
    from datetime import tzinfo

    import pandas as pd

    from inspector.core.alert import Alert

AlertId = Annotated[int, typer.Argument(metavar="ID", help="As `inspector alerts` lists it.")]
_TIMES = ("onset", "detected", "resolved", "opened_at", "acknowledged_at", "fixed_at")
_FIELDS = ("id", "kind", "line", "state", "onset", "detected", "message", "resolved", "resolution", "opened_at")
_FURTHER_FIELDS = ("acknowledged_at", "acknowledged_by", "note", "fixed_at", "station")


def alerts(
    config: ConfigPath = DEFAULT_CONFIG,
    everything: Annotated[bool, typer.Option("--all", help="Add the resolved ones.")] = False,
    line: Line = None,
    station: Station = None,
    form: OutputFormat = Format.TABLE,
) -> None:
    """List the open alerts.

    \b
    Example:
      inspector alerts --all --format json
    """
    from inspector.analysis.snapshot import Slice
    from inspector.api import open_snapshot
    from inspector.cli.output import show

    with open_snapshot(config) as snapshot:
        snapshot.check(Slice(line, station=station))
        stored, zone = snapshot.alerts, snapshot.config.zone
    chosen = [
        alert
        for alert in stored
        if (everything or not alert.resolved)
        and (line is None or alert.line in (line, None))
        and (station is None or alert.station in (station, None))
    ]
    if form is Format.TABLE and chosen:
        print("\n".join(describe(alert) for alert in chosen))
    else:
        show(_alert_table(chosen, zone), form, "There are no alerts." if everything else "No alert is open.")


def ack(
    alert_id: AlertId,
    note: Annotated[str, typer.Option(metavar="TEXT", help="What was found or done.")],
    config: ConfigPath = DEFAULT_CONFIG,
    by: Annotated[str | None, typer.Option(metavar="NAME", help="Who. Default: your login name.")] = None,
    fixed_at: Annotated[str | None, typer.Option(metavar="TIME", help="Ends the suspect window.")] = None,
    accept: Annotated[bool, typer.Option("--accept", help="Make the present level the baseline.")] = False,
    now: Now = None,
) -> None:
    """Acknowledge an alert. It stays until the evidence shows recovery, but is not sent again unless it gets worse.

    \b
    Example:
      inspector ack 3 --note "Cleaned the lens" --fixed-at 2026-03-14T09:30
    """
    from inspector.alerts.update import acknowledge
    from inspector.analysis.snapshot import Snapshot
    from inspector.config import load_config
    from inspector.history.database import open_history
    from inspector.history.log import login_name

    settings = load_config(config, history_only=True)
    fixed = parse_time(fixed_at, settings.zone, "--fixed-at") if fixed_at else None
    with open_history(settings) as history, history.writing() as connection:
        snapshot = Snapshot(connection, settings, clock(now, settings.zone))
        alert = acknowledge(connection, snapshot, alert_id, by or login_name(), note, fixed, accept)
    print(describe(alert))
    if accept:
        print("The present level is now the baseline. The recall target still applies.")


def suspects(
    alert_id: AlertId,
    config: ConfigPath = DEFAULT_CONFIG,
    shift: Shift = None,
    now: Now = None,
    form: OutputFormat = Format.TABLE,
) -> None:
    """List the passed units to contain for an alert, from its earliest onset to the fix.

    The table sums them up by batch; csv and json give every serial.

    \b
    Example:
      inspector suspects 3 --format csv > contain.csv
    """
    from inspector.analysis.snapshot import Slice
    from inspector.api import open_snapshot
    from inspector.cli.output import show
    from inspector.config import load_config
    from inspector.views.containment import Containment

    settings = load_config(config)
    with open_snapshot(settings, clock(now, settings.zone)) as snapshot:
        containment = Containment.of(snapshot, snapshot.alert(alert_id))
        snapshot.check(Slice(shift=shift))
    units, failure = containment.hold_list()
    table = Slice(shift=shift).of(units.assign(note=units["note"].map(NO_SERIALS)))
    if form is Format.TABLE:
        start, end = (f"{at.astimezone(settings.zone):%Y-%m-%d %H:%M}" for at in (containment.start, containment.end))
        print(f"{table['units'].sum():,} units passed from {start} to {end}. For every serial, add --format csv.")
    show(table, form, "There is nothing to contain.", _by_batch)
    if failure:
        raise InspectorError(f"Only the batches are listed, without serials. {failure}")


def describe(alert: "Alert") -> str:
    from inspector.cli.output import printable

    state = f"resolved: {alert.resolution}" if alert.resolution else alert.state
    ack = f"\n    {printable(f'{alert.acknowledged_by}: {alert.note}')}" if alert.acknowledged_by else ""
    return f"Alert {alert.id}, {alert.kind} ({state})\n    {printable(alert_text(alert))}{ack}"


def _alert_table(chosen: "list[Alert]", zone: "tzinfo") -> "pd.DataFrame":
    import pandas as pd

    rows = [vars(alert) | {"kind": alert.kind, "message": alert_text(alert)} for alert in chosen]
    table = pd.DataFrame(rows, columns=[*_FIELDS, *_FURTHER_FIELDS])
    return table.assign(**{name: pd.to_datetime(table[name], utc=True).dt.tz_convert(zone) for name in _TIMES})


def _by_batch(table: "pd.DataFrame") -> "pd.DataFrame":
    table = table.assign(escapes=table["truth"] == "defect")
    keys = ["batch"] if (table["batch"] != "").any() else ["day", "shift"]
    days = {"first_day": ("day", "min"), "last_day": ("day", "max")} if keys == ["batch"] else {}
    sums = {"passed": ("units", "sum"), "known_escapes": ("escapes", "sum")}
    serials = {"first_unit": ("unit", "first"), "last_unit": ("unit", "last"), "note": ("note", "first")}
    return table.groupby(keys, sort=False).agg(**days, **sums, **serials).dropna(axis=1, how="all").reset_index()


COMMANDS: list[Callable[..., None]] = [alerts, ack, suspects]
