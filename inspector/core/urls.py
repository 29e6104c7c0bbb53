"""Turns a database address from the config into one that SQLAlchemy can open."""

import re
from pathlib import Path
from typing import Any

import sqlalchemy as sa

from inspector.core.errors import ConfigError
from inspector.core.secrets import remember_secret

_FILE_BACKENDS = ("sqlite", "duckdb")
# Addresses with no driver get the one that our extras install.
_DRIVERS = {
    "postgres": "postgresql+psycopg",
    "postgresql": "postgresql+psycopg",
    "mysql": "mysql+pymysql",
    "mariadb": "mariadb+pymysql",
    "oracle": "oracle+oracledb",
}
_EXTRAS = {"mysql": "mariadb"} | {
    name: name for name in ("postgresql", "mariadb", "duckdb", "trino", "mssql", "oracle")
}
SECRET_PARAMETER = "pass|pwd|secret|token|odbc_connect"


def parse_url(text: str, key: str) -> sa.URL:
    """The address, with its secrets remembered for `redact`. `key` is the setting that messages name."""
    # SQLAlchemy ends a password at its first @; people mean the last.
    text = re.sub(r"(?<=://)[^/?]*(?=@)", lambda login: login[0].replace("@", "%40"), text.strip(), count=1)
    try:
        url = sa.make_url(text)
    except (sa.exc.ArgumentError, ValueError):
        raise ConfigError(
            f"`{key}` is not a database URL. Write it like sqlite:///plant.db or postgresql://user:${{PASSWORD}}@host/db."
        ) from None
    remember_secret(url.password)
    for name, values in url.normalized_query.items():
        if re.search(SECRET_PARAMETER, name, re.IGNORECASE):
            remember_secret(values[0])
    return url


def database_url(text: str, folder: Path, key: str) -> sa.URL:
    """The address with our driver filled in, and with a file's path taken relative to `folder`."""
    url = parse_url(text, key)
    url = url.set(drivername=_DRIVERS.get(url.drivername, url.drivername))
    if url.get_backend_name() in _FILE_BACKENDS:
        if url.host:
            raise ConfigError(f"`{key}` needs three slashes before the path, like {url.drivername}:///plant.db.")
        if url.database and url.database != ":memory:":
            path = Path(url.database.removeprefix("file:")).expanduser()
            url = url.set(database=str(folder / path), query={})
    if url.get_backend_name() == "duckdb":
        # For the files that a query names.
        url = url.update_query_dict({"file_search_path": str(folder)})
    return url


def database_file(url: sa.URL) -> Path | None:
    in_a_file = url.get_backend_name() in _FILE_BACKENDS and url.database != ":memory:"
    return Path(url.database) if in_a_file and url.database else None


def create_engine(url: sa.URL, key: str, **options: Any) -> sa.Engine:
    try:
        return sa.create_engine(url, hide_parameters=True, **options)
    except (ImportError, sa.exc.ArgumentError) as error:
        extra = _EXTRAS.get(url.get_backend_name())
        fix = f'Install it from the checkout: pip install ".[{extra}]"' if extra else "Check the start of the URL."
        missing = f" ({error.name} is missing)" if isinstance(error, ImportError) and error.name else ""
        raise ConfigError(f"`{key}`: there is no driver for '{url.drivername}'{missing}. {fix}") from None
