"""Opens the history, migrates it, and hands out transactions."""

from collections.abc import Iterator
from contextlib import AbstractContextManager, contextmanager
from dataclasses import dataclass
from typing import TYPE_CHECKING

import sqlalchemy as sa

from inspector.config import Config
from inspector.core.errors import ConfigError, InspectorError, first_line
from inspector.core.resources import resource
from inspector.core.urls import create_engine, database_file, database_url
from inspector.history.schema import REVISION, metadata

if TYPE_CHECKING:
    from alembic.config import Config as AlembicConfig

# SQLite's write-ahead log does not work on network shares, so readers and the writer take turns.
_SQLITE_BUSY_SECONDS = 300
_WRITER_LOCK = 0x1235_0001
_VERSION = sa.Table("alembic_version", sa.MetaData(), sa.Column("version_num", sa.String(32), primary_key=True))


@dataclass(frozen=True)
class History:
    engine: sa.Engine

    def reading(self) -> AbstractContextManager[sa.Connection]:
        """A transaction that sees one consistent view, whatever a run commits meanwhile."""
        return self._transaction(sqlite="BEGIN", postgresql="SET TRANSACTION ISOLATION LEVEL REPEATABLE READ")

    def writing(self) -> AbstractContextManager[sa.Connection]:
        """A transaction for one writer at a time. Everything is committed at the end, or nothing."""
        return self._transaction(sqlite="BEGIN IMMEDIATE", postgresql=f"SELECT pg_advisory_xact_lock({_WRITER_LOCK})")

    @contextmanager
    def _transaction(self, **opening: str) -> Iterator[sa.Connection]:
        try:
            with self.engine.begin() as connection:
                connection.exec_driver_sql(opening[self.engine.dialect.name])
                yield connection
        except sa.exc.DBAPIError as error:
            place = database_file(self.engine.url) or self.engine.url.database
            raise InspectorError(
                f"The history at {place} cannot be used: {first_line(error)}. "
                "Check `history`, its permissions and the free disk space. What it held is unchanged."
            ) from None


def history_url(config: Config) -> sa.URL:
    url = database_url(config.history, config.folder, "history")
    if url.get_backend_name() not in ("sqlite", "postgresql"):
        raise ConfigError("`history` must be a SQLite or PostgreSQL URL, like sqlite:///history.db.")
    # A command that only reads the history may have left a variable in the source's address unfilled.
    addresses = [("source.url", config.source.url)]
    for key, address in addresses + [("source.truth_from.url", origin.url) for origin in config.source.truth_from]:
        if (path := database_file(url)) and address and "${" not in address:
            source = database_file(database_url(address, config.folder, key))
            if source and source.resolve() == path.resolve():
                raise ConfigError("`history` is the source's own file, which we never write to. Name another file.")
    return url


@contextmanager
def open_history(config: Config, create: bool = False) -> Iterator[History]:
    """The history, migrated if need be. Only a run sets `create`: for other commands, a missing one is a mistake."""
    url = history_url(config)
    path = database_file(url)
    if path and not path.exists():
        if not create:
            raise InspectorError(f"There is no history at {path} yet. Make it with: inspector run")
        try:
            path.parent.mkdir(parents=True, exist_ok=True)
        except OSError as error:
            raise InspectorError(f"Cannot make the folder for `history`, {path.parent}: {error.strerror}.") from None
    if url.get_backend_name() == "sqlite":
        # Left to itself, the driver would commit before each CREATE TABLE and never lock for a read.
        arguments = {"isolation_level": None, "timeout": _SQLITE_BUSY_SECONDS, "check_same_thread": False}
        engine = create_engine(url, "history", connect_args=arguments, poolclass=None if path else sa.StaticPool)
    else:
        engine = create_engine(url, "history", pool_pre_ping=True, connect_args={"connect_timeout": 30})
    try:
        history = History(engine)
        with history.reading() as connection:
            revision = stored_revision(connection)
        if revision is None and not create:
            raise InspectorError("The history is empty so far. Fill it with: inspector run")
        if revision != REVISION:
            with history.writing() as connection:
                # Asked again, since another process may have made it meanwhile.
                (_create if stored_revision(connection) is None else migrate)(connection)
        yield history
    finally:
        engine.dispose()


def stored_revision(connection: sa.Connection) -> str | None:
    if not sa.inspect(connection).has_table(_VERSION.name):
        return None
    return connection.scalar(_VERSION.select())


def _create(connection: sa.Connection) -> None:
    """Makes a new history in its present form, which spares loading Alembic."""
    metadata.create_all(connection, checkfirst=False)
    _VERSION.create(connection, checkfirst=True)
    connection.execute(_VERSION.insert(), {"version_num": REVISION})


def migrate(connection: sa.Connection) -> None:
    from alembic import command

    command.upgrade(migrations_for(connection), "head")


def migrations_for(connection: sa.Connection) -> "AlembicConfig":
    """Alembic's settings for this history. Raises if it has a format that this release does not know."""
    from alembic.config import Config as AlembicConfig
    from alembic.script import ScriptDirectory

    settings = AlembicConfig(attributes={"connection": connection})
    settings.set_main_option("script_location", str(resource("migrations")).replace("%", "%%"))
    known = {script.revision for script in ScriptDirectory.from_config(settings).walk_revisions()}
    if (revision := stored_revision(connection)) not in {None, *known}:
        raise InspectorError(
            f"The history has the format '{revision}', from a newer release of Inspector or from another program. "
            "Upgrade Inspector, or check `history`. It was left untouched."
        )
    return settings
