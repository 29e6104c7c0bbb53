"""The command that says which passes to audit."""

from collections.abc import Callable
from pathlib import Path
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
    Now,
    OutputFormat,
    Shift,
    Station,
    clock,
)
from inspector.core.errors import ConfigError

if TYPE_CHECKING:
    import pandas as pd

    from inspector.analysis.snapshot import Slice
    from inspector.views.audit_question import AuditQuestion


def audit(
    config: ConfigPath = DEFAULT_CONFIG,
    passes: Annotated[
        int | None, typer.Option(metavar="N", help="About how many to audit in a shift. Default: as many as now.")
    ] = None,
    fall: Annotated[
        str | None, typer.Option(metavar="SHARE", help="The points of recall whose loss should show. Default: 10%.")
    ] = None,
    within: Annotated[
        str | None, typer.Option(metavar="TIME", help="Find the N that shows the fall this soon, like 7d.")
    ] = None,
    pick: Annotated[bool, typer.Option("--pick", help="List the serials. Default: of the latest whole shift.")] = False,
    line: Line = None,
    station: Station = None,
    shift: Shift = None,
    batch: Batch = None,
    first: First = None,
    last: Last = None,
    now: Now = None,
    form: OutputFormat = Format.TABLE,
) -> None:
    """Plan which passes to audit on each line or station, so that a fall in recall shows sooner.

    \b
    Examples:
      inspector audit --passes 50
      inspector audit --fall 5% --within 7d
      inspector audit --passes 50 --pick --line L3 --format csv > pull.csv
    """
    from inspector.analysis.snapshot import Slice
    from inspector.api import audit_picks
    from inspector.cli.output import printable, show
    from inspector.config import load_config
    from inspector.views.audit_question import audit_question

    if not pick:
        if any(value is not None for value in (shift, batch, first, last)):
            raise ConfigError(
                "A plan is for a whole line or station, as it runs now. For a shift, batch or days, add --pick."
            )
        _print_plans(config, Slice(line, station=station), audit_question(passes, fall, within), form)
        return
    if fall is not None or within is not None:
        raise ConfigError("--pick takes --passes, so that the list stays the same. To find N, leave out --pick.")
    settings = load_config(config)
    units = audit_picks(
        settings,
        passes,
        line=line,
        station=station,
        shift=shift,
        batch=batch,
        first=first,
        last=last,
        now=clock(now, settings.zone),
    )
    typer.echo(printable(" ".join(units.attrs["notes"])), err=form is not Format.TABLE)
    show(units, form, "No pass was drawn.", _readable_picks)


def _print_plans(config: Path, part: "Slice", question: "AuditQuestion", form: Format) -> None:
    from inspector.api import open_snapshot
    from inspector.cli.output import aligned, printable, show
    from inspector.reports import guided_audit as words
    from inspector.views.guided_audit import guided_audits

    with open_snapshot(config) as snapshot:
        plans = guided_audits(snapshot, part, question)
    if form is not Format.TABLE:
        typer.echo("\n".join(map(printable, words.notes_for_programs(plans, snapshot.config))), err=True)
        show(words.table_for_programs(plans), form, "")
        return
    blocks = []
    for plan in plans:
        notes = map(printable, [*words.forecast(plan), *words.cautions(plan, snapshot.config)])
        head = printable(f"{words.title(plan)}: {words.headline(plan)}")
        blocks += [head, aligned(words.table_for_people(plan)), "\n".join(notes)]
    if any(plan.is_guided for plan in plans):
        blocks.append(f"A pass with no score gets the lowest share. {words.COSTS}")
    print("\n\n".join(blocks))


def _readable_picks(table: "pd.DataFrame") -> "pd.DataFrame":
    return table.loc[:, (table.notna() & (table != "")).any()].drop(columns="share")


COMMANDS: list[Callable[..., None]] = [audit]
