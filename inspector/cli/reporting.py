"""Commands that look deeper into a slice: a page of it, and its cut-offs."""

from collections.abc import Callable
from math import isfinite
from pathlib import Path
from typing import Annotated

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
from inspector.core.errors import ConfigError, InspectorError


def report(
    config: ConfigPath = DEFAULT_CONFIG,
    out: Annotated[Path, typer.Option(metavar="FILE", help="Where to write the page.")] = Path("report.html"),
    line: Line = None,
    station: Station = None,
    shift: Shift = None,
    batch: Batch = None,
    first: First = None,
    last: Last = None,
) -> None:
    """Write one self-contained page for any slice of the history.

    \b
    Examples:
      inspector report --line L3 --from 2026-03-01 --to 2026-03-31 --out march.html
      inspector report --batch B2603-117 --out batch.html
    """
    from inspector.analysis.snapshot import Slice
    from inspector.api import open_snapshot
    from inspector.reports.detail_pages import slice_page
    from inspector.reports.folder import write_page

    # The page replaces the file, which must not be the config, the history or the source by a slip of the hand.
    if out.is_dir() or (out.exists() and out.suffix.lower() not in (".html", ".htm") and out.stat().st_size):
        raise ConfigError(f"--out: {out} exists and is not a page, so it will not be replaced. Name an .html file.")
    with open_snapshot(config) as snapshot:
        page = slice_page(snapshot, Slice(line, shift, batch, first, last, station))
    write_page(out, page)
    print(out.absolute())


def threshold(
    config: ConfigPath = DEFAULT_CONFIG,
    recall: Annotated[
        float | None, typer.Option(metavar="SHARE", help="Find the cut-off that catches this share.")
    ] = None,
    fpr: Annotated[
        float | None, typer.Option(metavar="SHARE", help="Find the best within this false-call rate.")
    ] = None,
    at: Annotated[float | None, typer.Option(metavar="SCORE", help="Try this cut-off.")] = None,
    line: Line = None,
    station: Station = None,
    shift: Shift = None,
    batch: Batch = None,
    first: First = None,
    last: Last = None,
    form: OutputFormat = Format.TABLE,
) -> None:
    """Show what other cut-offs would have done, for the model last in use on each line or station.

    The table shows a few; csv and json give every cut-off that catches another defect.

    \b
    Examples:
      inspector threshold --line L3 --from 2026-03-12
      inspector threshold --line L3 --recall 0.99
      inspector threshold --line L3 --station XRAY --at 0.35
    """
    from inspector.analysis.snapshot import Slice
    from inspector.api import open_snapshot
    from inspector.cli.output import aligned, printable, show
    from inspector.reports.cutoff_advice import regime_name
    from inspector.reports.threshold import sentences, table_for_people, table_for_programs
    from inspector.views.cutoff_answers import CutoffQuestion, answers

    if sum(value is not None for value in (recall, fpr, at)) > 1:
        raise ConfigError("Give only one of --recall, --fpr and --at.")
    if recall is not None and not 0 < recall <= 1:
        raise ConfigError("--recall is a share above 0 and at most 1, like 0.99.")
    if fpr is not None and not 0 <= fpr <= 1:
        raise ConfigError("--fpr is a share from 0 to 1, like 0.01.")
    if at is not None and not isfinite(at):
        raise ConfigError("--at is a score, like 0.35.")
    question = CutoffQuestion(recall, fpr, at, for_program=form is not Format.TABLE)
    with open_snapshot(config) as snapshot:
        found = answers(snapshot, Slice(line, shift, batch, first, last, station), question)
        has_stations = snapshot.config.source.has("station")
    said = [list(map(printable, [regime_name(one.regime, True), *sentences(one, question)])) for one in found]
    in_short = [f"{title}: {' '.join(rest)}" for title, *rest in said]
    if not any(answer.outcomes for answer in found):
        raise InspectorError("\n".join(["No cut-off can be advised.", *in_short]))
    if form is Format.TABLE:
        tables = (["", aligned(table_for_people(one))] if one.outcomes else [] for one in found)
        print("\n\n".join("\n".join(lines + table) for lines, table in zip(said, tables, strict=True)))
    else:
        # What a cut-off rests on has no place among the fields, and must not be lost.
        typer.echo("\n".join(in_short), err=True)
        show(table_for_programs(found, has_stations), form, "")


COMMANDS: list[Callable[..., None]] = [report, threshold]
