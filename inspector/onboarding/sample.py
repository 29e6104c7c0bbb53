"""Takes a sample of every column from the tables of a database that has no config yet."""

import os
import re
from collections.abc import Iterable, Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from datetime import timedelta
from functools import cached_property
from itertools import islice
from pathlib import Path
from typing import Any

import pandas as pd
import pyarrow as pa
import sqlalchemy as sa

from inspector.config.load import expand
from inspector.core.arrow_text import as_text, trimmed
from inspector.core.errors import ConfigError, SourceUnavailable, first_line
from inspector.core.urls import SECRET_PARAMETER, database_file, database_url, parse_url
from inspector.onboarding.names import name_fit, review_fit, table_fit
from inspector.onboarding.roles import SampleColumn
from inspector.source import sql
from inspector.source.column_map import plain_name
from inspector.source.plant_database import column_names, connect, indexed_columns, table_names
from inspector.source.transport import to_arrow

ROWS = 100_000
# Choices: how many tables are judged by their columns' names, and how many of the best by their rows.
_TABLES, _SAMPLED_TABLES = 500, 4
# With a locked table. Somebody is waiting for the answer.
_PATIENCE = timedelta(seconds=25)
_LONGEST_CELL = 500
_DATABASE_FILES = {".db": "sqlite", ".sqlite": "sqlite", ".sqlite3": "sqlite", ".db3": "sqlite", ".duckdb": "duckdb"}
_SYSTEM_SCHEMAS = ("information_schema", "sys", "guest")
_PASSWORD = re.compile(r"(://[^:/]*:)(.*?)(?=@[^@/?]*(?:[/?]|$))")
_SECRET_OPTION = re.compile(rf"([?&](\w*(?:{SECRET_PARAMETER})\w*)=)([^&]*)", re.IGNORECASE)


@dataclass(frozen=True, eq=False)
class SourceSample:
    """A sample of one table, or of the files that have one header."""

    name: str
    # Trimmed text, with "" for nothing. The index holds each row's file.
    rows: pd.DataFrame
    # The keys of `source` that say where the rows are.
    place: dict[str, str]
    paths: list[Path] = field(default_factory=list)
    # The environment variables that stand in for the secrets in the address.
    variables: list[str] = field(default_factory=list)
    # False for one that only lies beside those that the user named.
    named: bool = True

    @property
    def header(self) -> set[str]:
        return set(map(plain_name, self.rows.columns))

    @cached_property
    def columns(self) -> list[SampleColumn]:
        return [SampleColumn(name, self.rows[name].reset_index(drop=True)) for name in self.rows.columns]


def database_address(source: str) -> str | None:
    """The URL, if the source is one or is a database's file."""
    if "://" in source:
        return source
    backend = _DATABASE_FILES.get(Path(source).suffix.lower())
    return f"{backend}:///{source}" if backend else None


def sample_tables(address: str, tables: Sequence[str], folder: Path) -> list[SourceSample]:
    """A sample of the named tables, or else of the likeliest, and of those that may hold reviews."""
    url = database_url(expand(address), Path.cwd(), "source.url")
    with connect(url, _PATIENCE) as connection:
        try:
            likely, reviews = _likely_tables(connection)
            if not (named := list(tables) or likely):
                raise ConfigError(
                    "The database shows this user no table. Name one with --table, like --table mes.inspections."
                )
            found = {table: frames(_both_ends(connection, table), ROWS) for table in dict.fromkeys(named + reviews)}
        except sa.exc.SQLAlchemyError as error:
            raise SourceUnavailable(f"Reading the source failed: {first_line(error)}. Check the address.") from None
    if path := database_file(url):
        given = Path(parse_url(address, "source.url").database or "")
        address = f"{url.drivername}:///{relative(path if given.is_absolute() else given, folder)}"
    address, variables = _without_secrets(address)
    filled = {table: pd.concat(parts).fillna("") for table, parts in found.items() if sum(map(len, parts))}
    return [
        SourceSample(table, rows.set_axis([table] * len(rows)), place, variables=variables, named=table in named)
        for table, rows in filled.items()
        if (place := {"url": address, "table": table})
    ]


def _likely_tables(connection: sa.Connection) -> tuple[list[str], list[str]]:
    """The tables likeliest to hold inspections, and those likeliest to hold reviews, going by names."""
    names = table_names(connection)
    if connection.dialect.name in ("postgresql", "mssql"):
        catalog = sa.inspect(connection)
        for schema in set(catalog.get_schema_names()) - {catalog.default_schema_name, *_SYSTEM_SCHEMAS}:
            names += [f"{schema}.{name}" for name in table_names(connection, schema)]
    fits, review_fits = {}, {}
    for name in sorted(names, key=lambda name: (-table_fit(name, []), -review_fit(name, []), name))[:_TABLES]:
        # A table that this user may not read is no candidate.
        with suppress(ConfigError):
            columns = column_names(connection, name)
            fits[name], review_fits[name] = table_fit(name, columns), review_fit(name, columns)

    def best(fits: dict[str, float]) -> list[str]:
        ranked = sorted(fits, key=lambda name: (-fits[name], len(name)))
        one_row: sa.Select[Any] = sa.select(sa.literal_column("1")).limit(1)
        filled = (name for name in ranked if connection.scalars(one_row.select_from(sql.table_named(name))).all())
        return list(islice(filled, _SAMPLED_TABLES))

    return best(fits) or list(fits)[:1], best({name: fit for name, fit in review_fits.items() if fit > 0})


def _both_ends(connection: sa.Connection, table: str) -> list[pa.RecordBatch]:
    """The table's first and last rows. Old rows have their truth, and new ones show the words in use today."""

    def fetch(names: list[str], rows: int, *order: sa.ColumnElement[Any]) -> dict[str, tuple[Any, ...]]:
        columns = [sql.column_named(name, connection.dialect) for name in names]
        found = connection.execute(sql.select_rows(sql.table_named(table), columns, []).order_by(*order).limit(rows))
        return dict(zip(names, zip(*found.all(), strict=True), strict=False))

    def batch(cells: dict[str, tuple[Any, ...]]) -> pa.RecordBatch:
        return pa.record_batch({name: to_arrow(column) for name, column in cells.items()})

    # Images and documents are of no use here, and would make the sample huge.
    glimpse = fetch(column_names(connection, table), 20)
    small = [name for name, cells in glimpse.items() if all(len(str(cell)) <= _LONGEST_CELL for cell in cells)]
    first = batch(fetch(small, ROWS) if small else {})
    if first.num_rows < ROWS or (order := _cheap_order(connection, table)) is None:
        return [first]
    return [first[: ROWS // 2], batch(fetch(small, ROWS // 2, order.desc()))]


def _cheap_order(connection: sa.Connection, table: str) -> sa.ColumnElement[Any] | None:
    """A column that is likely to rise with time and needs no sort, if there is one."""
    indexed = indexed_columns(connection, sql.table_named(table))
    if indexed:
        return sql.column_named(max(indexed, key=lambda name: name_fit("time", name)), connection.dialect)
    return sa.literal_column("rowid") if indexed is not None and connection.dialect.name == "sqlite" else None


def frames(chunks: Iterable[pa.RecordBatch], most: int) -> list[pd.DataFrame]:
    parts = []
    for rows in chunks:
        texts = {}
        for name, column in zip(rows.schema.names, rows[:most].columns, strict=True):
            # Lists and images in a Parquet file have no text.
            with suppress(pa.ArrowException):
                texts[name] = trimmed(as_text(column))
        parts.append(pa.table(texts).to_pandas())
        if (most := most - rows.num_rows) <= 0:
            break
    return parts


def relative(path: Path, folder: Path) -> str:
    """The path relative to `folder` if it lies inside, so that it moves with the config, and otherwise in full."""
    whole = Path(os.path.normpath(Path.cwd() / os.path.expanduser(path)))  # noqa: PTH111
    inside = whole.is_relative_to(folder)
    return (whole.relative_to(folder) if inside else whole).as_posix()


def _without_secrets(address: str) -> tuple[str, list[str]]:
    """The address with a ${NAME} in place of each secret, and those names. One that was typed stays."""
    variables = []

    def stand_in(before: str, secret: str, name: str) -> str:
        if not secret or re.fullmatch(r"\$\{\w+\}", secret):
            return before + secret
        variables.append(name)
        return f"{before}${{{name}}}"

    if parse_url(expand(address), "source.url").password:
        address = _PASSWORD.sub(lambda m: stand_in(m[1], m[2], "SOURCE_PASSWORD"), address, count=1)
    return _SECRET_OPTION.sub(lambda m: stand_in(m[1], m[3], f"SOURCE_{m[2].upper()}"), address), variables
