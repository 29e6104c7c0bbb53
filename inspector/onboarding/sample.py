"""Takes a sample of every column from a source that has no config yet."""

import os
import re
from collections.abc import Iterable
from contextlib import suppress
from dataclasses import dataclass, field
from datetime import timedelta
from pathlib import Path
from typing import Any

import pandas as pd
import pyarrow as pa
import sqlalchemy as sa

from inspector.config.load import expand
from inspector.core.arrow_text import as_text, trimmed
from inspector.core.errors import ConfigError, SourceUnavailable, first_line
from inspector.core.urls import SECRET_PARAMETER, database_file, database_url, parse_url
from inspector.onboarding.names import name_fit, table_fit
from inspector.source import sql
from inspector.source.files.export import data_rows, find_exports
from inspector.source.plant_database import column_names, connect, indexed_columns, table_names
from inspector.source.transport import to_arrow

ROWS = 100_000
_TABLES = 500
# With a locked table. Somebody is waiting for the answer.
_PATIENCE = timedelta(seconds=25)
_LONGEST_CELL = 500
_DATABASE_FILES = {".db": "sqlite", ".sqlite": "sqlite", ".sqlite3": "sqlite", ".db3": "sqlite", ".duckdb": "duckdb"}
_SYSTEM_SCHEMAS = ("information_schema", "sys", "guest")
_PASSWORD = re.compile(r"(://[^:/]*:)(.*?)(?=@[^@/?]*(?:[/?]|$))")
_SECRET_OPTION = re.compile(rf"([?&](\w*(?:{SECRET_PARAMETER})\w*)=)([^&]*)", re.IGNORECASE)


@dataclass(frozen=True)
class SourceSample:
    # Trimmed text, with "" for nothing.
    rows: pd.DataFrame
    # The keys of `source` that say where the rows are.
    place: dict[str, str]
    # Other tables that might be the right one.
    rivals: list[str] = field(default_factory=list)
    # The environment variables that stand in for the secrets in the address.
    variables: list[str] = field(default_factory=list)


def take_sample(source: str, table: str | None, folder: Path, encoding: str | None, sheet: str | None) -> SourceSample:
    """A sample of `source`, a path from the working folder. Paths in the result are from the config's `folder`."""
    if "://" not in source and (backend := _DATABASE_FILES.get(Path(source).suffix.lower())):
        source = f"{backend}:///{source}"
    if "://" in source:
        return _from_database(source, table, folder)
    if table:
        raise ConfigError("--table goes with a database URL. For a sheet of a workbook, use --sheet.")
    exports = sorted(find_exports(source, Path.cwd()), key=lambda export: (export.modified, export.path), reverse=True)
    parts: list[pd.DataFrame] = []
    for export in exports:
        with export.opened((), encoding, sheet) as opened:
            names = {name.strip(): name for name in opened.header if name.strip()}
            parts += _frames(data_rows(opened, names), ROWS - sum(map(len, parts))) if names else []
        if sum(map(len, parts)) >= ROWS:
            break
    place = {"files": _relative(Path(source), folder), "encoding": encoding, "sheet": sheet}
    # Exports may overlap, which would make serial numbers seem to repeat.
    rows = _joined(parts, source).drop_duplicates(ignore_index=True) if len(exports) > 1 else _joined(parts, source)
    return SourceSample(rows, {key: value for key, value in place.items() if value})


def _from_database(address: str, table: str | None, folder: Path) -> SourceSample:
    url = database_url(expand(address), Path.cwd(), "source.url")
    with connect(url, _PATIENCE) as connection:
        try:
            table, *rivals = [table] if table else _likely_tables(connection)
            rows = _joined(_frames(_both_ends(connection, table), ROWS), f"the table '{table}'")
        except sa.exc.SQLAlchemyError as error:
            raise SourceUnavailable(f"Reading the source failed: {first_line(error)}. Check the address.") from None
    if path := database_file(url):
        given = Path(parse_url(address, "source.url").database or "")
        address = f"{url.drivername}:///{_relative(path if given.is_absolute() else given, folder)}"
    address, variables = _without_secrets(address)
    return SourceSample(rows, {"url": address, "table": table}, rivals, variables)


def _likely_tables(connection: sa.Connection) -> list[str]:
    """The best fit by its columns' names, and those that come close."""
    names = table_names(connection)
    if connection.dialect.name in ("postgresql", "mssql"):
        catalog = sa.inspect(connection)
        for schema in set(catalog.get_schema_names()) - {catalog.default_schema_name, *_SYSTEM_SCHEMAS}:
            names += [f"{schema}.{name}" for name in table_names(connection, schema)]
    fits = {}
    for name in sorted(names, key=lambda name: (-table_fit(name, []), name))[:_TABLES]:
        # A table that this user may not read is no candidate.
        with suppress(ConfigError):
            columns = column_names(connection, name)
            has_rows = connection.scalar(sa.select(sa.literal_column("1")).select_from(sql.table_named(name)).limit(1))
            fits[name] = table_fit(name, columns) * (1 if has_rows else 0.1)
    if not fits:
        raise ConfigError("The database shows this user no table. Name one with --table, like --table mes.inspections.")
    ranked = sorted(fits, key=lambda name: (-fits[name], len(name)))
    return [name for name in ranked if fits[name] >= 0.7 * fits[ranked[0]]][:6]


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


def _frames(chunks: Iterable[pa.RecordBatch], most: int) -> list[pd.DataFrame]:
    frames = []
    for rows in chunks:
        texts = {}
        for name, column in zip(rows.schema.names, rows[:most].columns, strict=True):
            # Lists and images in a Parquet file have no text.
            with suppress(pa.ArrowException):
                texts[name] = trimmed(as_text(column))
        frames.append(pa.table(texts).to_pandas())
        if (most := most - rows.num_rows) <= 0:
            break
    return frames


def _joined(parts: list[pd.DataFrame], where: str) -> pd.DataFrame:
    if not (parts := [part for part in parts if len(part)]):
        raise ConfigError(f"There are no rows in {where} to guess from. Name one that holds inspection results.")
    return pd.concat(parts, ignore_index=True)[list(parts[0].columns)].fillna("")


def _relative(path: Path, folder: Path) -> str:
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
