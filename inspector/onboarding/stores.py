"""Looks at the two databases for `check`, without writing to either."""

import os
import re
from collections.abc import Iterator
from dataclasses import dataclass

import sqlalchemy as sa

from inspector.config import Config
from inspector.core.errors import InspectorError, first_line
from inspector.core.urls import database_file
from inspector.history.database import history_url, migrations_for, stored_revision
from inspector.history.results import load_result_notes
from inspector.history.schema import REVISION, scores, shift_metrics
from inspector.intake.results.records import ResultWords
from inspector.onboarding.trial import RawRows
from inspector.source import sql
from inspector.source.column_map import CLOCK, match_fields, plain_name
from inspector.source.plant_database import WITH_INDEXES, Database, column_names, connect, example_of, indexed_columns


@dataclass(frozen=True)
class HistoryState:
    words: str
    is_empty: bool = True
    # The names of the lines that it holds.
    lines: frozenset[str] = frozenset()
    # Those of the results that it keeps, which their source may have let go.
    defect_types: frozenset[str] = frozenset()


def history_state(config: Config) -> HistoryState:
    """Raises what a run would raise on opening the history."""
    url = history_url(config)
    path = database_file(url)
    for place, key in ((path, "history"), (config.report_folder, "reports.folder")):
        nearest = place and next(found for found in (place, *place.parents) if found.exists())
        if nearest and not (os.access(nearest, os.W_OK) and (nearest.is_dir() or nearest == path)):
            raise InspectorError(f"`{key}`: cannot write to {nearest}. Name another place, or change its permissions.")
    if path and not path.exists():
        return HistoryState(f"There is none yet. The first run makes {path}.")
    try:
        with connect(url, key="history") as connection:
            if (revision := stored_revision(connection)) not in (None, REVISION):
                migrations_for(connection)
            named = sa.union(*(sa.select(table.c.line) for table in (scores, shift_metrics)))
            lines = frozenset(connection.scalars(named) if revision else ())
            findings = load_result_notes(connection).findings if revision == REVISION else ()
    except sa.exc.SQLAlchemyError as error:
        raise InspectorError(f"The history cannot be read: {first_line(error)}. Check `history`.") from None
    state = {None: "is empty so far", REVISION: "is up to date"}.get(revision, "will be upgraded by the next run")
    types = frozenset(ResultWords(*finding).defect_type for finding in findings) - {""}
    return HistoryState(f"{path or f'The database {url.database}'} {state}.", revision is None, lines, types)


def index_advice(config: Config, raw: RawRows) -> Iterator[str]:
    """Sentences on whether `time` and `changed_at` have an index, since a nightly run asks for ranges of them."""
    source, url = config.source, Database(config).url
    if url.get_backend_name() not in WITH_INDEXES or not raw.rows:
        return
    with connect(url, source.timeout) as connection:
        present = column_names(connection, source.table, source.query)
        wanted = {ours: name for ours in ("time", "changed_at") if (name := getattr(source.columns, ours))}
        names = match_fields(wanted, present, "the source")
        rows = sql.relation(source.table, source.query)
        example = example_of(connection, rows, sql.column_named(names["time"], connection.dialect))
        if CLOCK in names or not sql.can_range(example, source.time_format):
            yield "SQL cannot pick days out of times in this form, so each run scans once. No index would help."
            return
        table, quote = sql.table_named(source.table or ""), connection.dialect.identifier_preparer
        indexed = indexed_columns(connection, table) if source.table else None
        for name in names.values():
            if indexed is None:
                yield f"With millions of rows, nightly runs are quicker if the column behind '{name}' has an index."
            elif plain_name(name) in map(plain_name, indexed):
                yield f"'{name}' has an index, which keeps nightly runs quick."
            else:
                index = quote.quote(re.sub(r"\W+", "_", f"ix_{table.name}_{name}".lower()))
                statement = f"CREATE INDEX {index} ON {quote.format_table(table)} ({quote.quote(name)});"
                yield f"With millions of rows, nightly runs are quicker with this index: {statement}"
