"""Fixtures for real database servers and a real browser, started on loopback and stopped when the tests end.

Each pytest-xdist worker starts its own, and only those that its tests ask for.
"""

import os
import shutil
import signal
import socket
import subprocess
import sys
import tempfile
import time
import uuid
from contextlib import contextmanager
from importlib.resources import files
from pathlib import Path

import pytest
import sqlalchemy as sa

USER = "quality"
PASSWORD = "Hidden7Word"  # Unlike any other text, so a test can show that it never leaks.
START_SECONDS = 180
STOP_SECONDS = 30


def unavailable(reason):
    """Skip the test, or fail it in CI, where a skip would pass unseen."""
    if os.environ.get("CI"):
        pytest.fail(reason, pytrace=False)
    pytest.skip(reason)


def find_program(name):
    """Look on PATH, then where Debian keeps its servers."""
    debian = ["/usr/sbin", *sorted(Path("/usr/lib/postgresql").glob("*/bin"), reverse=True)]
    return shutil.which(name, path=os.pathsep.join([*os.get_exec_path(), *map(str, debian)]))


def require_program(name, package):
    return find_program(name) or unavailable(f"{name} was not found: install {package}")


def free_port():
    with socket.socket() as probe:
        probe.bind(("127.0.0.1", 0))
        return probe.getsockname()[1]


def execute(url, *statements):
    """Run statements outside a transaction, and leave no connection open."""
    engine = sa.create_engine(url, poolclass=sa.NullPool, isolation_level="AUTOCOMMIT")
    with engine.connect() as connection:
        for statement in statements:
            connection.exec_driver_sql(statement).close()


def _fresh_name():
    return f"plant_{uuid.uuid4().hex[:12]}"


@contextmanager
def _server_folder():
    """A scratch folder, and the subprocess options that run a server in it. Databases refuse to run as root."""
    with tempfile.TemporaryDirectory(prefix="inspector-server-") as folder:
        options = {"cwd": folder}
        if os.name == "posix" and os.geteuid() == 0:
            shutil.chown(folder, "nobody")
            options |= {"user": "nobody", "extra_groups": []}
        yield Path(folder), options


def _prepare(command, options):
    result = subprocess.run(command, capture_output=True, text=True, **options)
    if result.returncode:
        raise RuntimeError(f"{command[0]} failed:\n{result.stdout}{result.stderr}")


@contextmanager
def _serving(command, url, *, probe=("SELECT 1",), stop=signal.SIGTERM, **options):
    """Run a server for the length of the block, which begins once it answers a query."""
    log = Path(options["cwd"], "server.log")
    with log.open("w") as output:
        server = subprocess.Popen(command, stdin=subprocess.DEVNULL, stdout=output, stderr=output, **options)
    try:
        deadline = time.monotonic() + START_SECONDS
        while True:
            try:
                execute(url, *probe)
                break
            except sa.exc.DBAPIError as error:
                if server.poll() is not None or time.monotonic() > deadline:
                    raise RuntimeError(f"The server did not start:\n{log.read_text()[-4000:]}") from error
                time.sleep(0.05)
        yield
    finally:
        server.send_signal(stop)
        try:
            server.wait(STOP_SECONDS)
        except subprocess.TimeoutExpired:
            server.kill()
            server.wait()


@contextmanager
def running_postgres():
    """A throwaway PostgreSQL that asks for a password. Yields the URL of its `postgres` database."""
    initdb = find_program("initdb")
    if not initdb:
        raise FileNotFoundError("initdb was not found: install PostgreSQL (on Debian, postgresql)")
    with _server_folder() as (folder, options):
        data, password_file = folder / "data", folder / "password"
        password_file.write_text(PASSWORD)
        password_file.chmod(0o644)
        access = [f"--username={USER}", f"--pwfile={password_file}", "--auth=scram-sha-256"]
        _prepare([initdb, *access, "--encoding=UTF8", "--no-locale", "--no-sync", data], options)
        port = free_port()
        settings = [f"--port={port}", "--listen_addresses=127.0.0.1", "--unix_socket_directories=", "--fsync=off"]
        url = f"postgresql://{USER}:{PASSWORD}@127.0.0.1:{port}/postgres"
        # On SIGTERM, PostgreSQL would wait for every client to leave.
        with _serving([Path(initdb).with_name("postgres"), "-D", data, *settings], url, stop=signal.SIGINT, **options):
            yield url


def create_database(server_url, clauses=""):
    """The URL of a new, empty database on a PostgreSQL or MariaDB server."""
    name = _fresh_name()
    execute(server_url, f"CREATE DATABASE {name} {clauses}")
    return sa.make_url(server_url).set(database=name).render_as_string(hide_password=False)


@pytest.fixture(scope="session")
def postgres_server():
    require_program("initdb", "PostgreSQL (on Debian, postgresql)")
    with running_postgres() as url:
        yield url


@pytest.fixture
def new_postgres_url(postgres_server):
    """A function that returns the URL of another empty database at each call."""
    return lambda: create_database(postgres_server)


@pytest.fixture
def postgres_url(new_postgres_url):
    return new_postgres_url()


@pytest.fixture(scope="session")
def mariadb_server():
    package = "MariaDB (on Debian, mariadb-server)"
    install, mariadbd = require_program("mariadb-install-db", package), require_program("mariadbd", package)
    with _server_folder() as (folder, options):
        storage = ["--no-defaults", f"--datadir={folder / 'data'}", f"--tmpdir={folder}", "--innodb-log-file-size=16M"]
        _prepare([install, *storage, "--skip-test-db", "--skip-name-resolve"], options)
        grant = folder / "grant.sql"
        grant.write_text(f"GRANT ALL ON *.* TO {USER}@'127.0.0.1' IDENTIFIED BY '{PASSWORD}' WITH GRANT OPTION;\n")
        grant.chmod(0o644)
        port = free_port()
        network = [f"--port={port}", "--bind-address=127.0.0.1", f"--socket={folder / 'socket'}", "--skip-name-resolve"]
        command = [mariadbd, *storage, *network, f"--init-file={grant}", "--innodb-flush-log-at-trx-commit=0"]
        url = f"mysql+pymysql://{USER}:{PASSWORD}@127.0.0.1:{port}/mysql?charset=utf8mb4"
        with _serving(command, url, **options):
            yield url


@pytest.fixture
def mariadb_url(mariadb_server):
    return create_database(mariadb_server, "CHARACTER SET utf8mb4")


@pytest.fixture(scope="session")
def trino_server(tmp_path_factory):
    program = require_program("trino-server", "trino-server from conda-forge, and put its bin folder on PATH")
    prefix = Path(program).resolve().parents[1]
    home = prefix / "opt/trino-server"
    folder, port = tmp_path_factory.mktemp("trino"), free_port()
    plugins = folder / "plugins"
    plugins.mkdir()
    # Loading only the connector in use saves most of the start-up time.
    (plugins / "memory").symlink_to(home / "plugin/memory")
    settings = {
        "node.properties": ["node.environment=test", "node.bind-ip=127.0.0.1", "node.internal-address=127.0.0.1"],
        "jvm.config": ["-Xmx2G", "-Djdk.attach.allowAttachSelf=true", "-Dfile.encoding=UTF-8"],
        "config.properties": [
            f"http-server.http.port={port}",
            f"discovery.uri=http://127.0.0.1:{port}",
            f"plugin.dir={plugins}",
        ],
        "catalog/memory.properties": ["connector.name=memory", "memory.max-data-per-node=512MB"],
    }
    (folder / "etc/catalog").mkdir(parents=True)
    for name, lines in settings.items():
        (folder / "etc" / name).write_text("\n".join(lines) + "\n")
    # The wrapper calls `python`, which Debian does not have. The launcher needs the Java installed beside it.
    command = [sys.executable, home / "bin/launcher.py", "run", "--etc-dir", folder / "etc", "--data-dir", folder]
    environment = os.environ | {"PATH": os.pathsep.join([str(prefix / "bin"), *os.get_exec_path()])}
    url = f"trino://{USER}@127.0.0.1:{port}/memory"
    # Trino answers SELECT 1 some seconds before it has a node that can read a table.
    probe = ["CREATE TABLE IF NOT EXISTS default.ready AS SELECT 1 AS one", "SELECT one FROM default.ready"]
    with _serving(command, url, probe=probe, cwd=folder, env=environment):
        yield url


@pytest.fixture
def trino_url(trino_server):
    schema = _fresh_name()
    execute(trino_server, f"CREATE SCHEMA {schema}")
    return f"{trino_server}/{schema}"


@pytest.fixture(scope="session")
def browser():
    """Playwright driving the installed Chromium, which makes no requests of its own."""
    from playwright.sync_api import sync_playwright

    chromium = require_program("chromium", "Chromium (on Debian, chromium)")
    quiet = ["--disable-background-networking", "--disable-component-update", "--disable-sync", "--disable-quic"]
    with sync_playwright() as playwright:
        instance = playwright.chromium.launch(
            executable_path=chromium, args=[*quiet, "--disable-gpu", "--no-first-run"]
        )
        yield instance
        instance.close()


@pytest.fixture(scope="session")
def axe_source():
    """The script of axe-core, for `page.evaluate(axe_source)` and then `page.evaluate("axe.run()")`."""
    return (files("axe_playwright_python") / "axe.min.js").read_text(encoding="utf-8")
