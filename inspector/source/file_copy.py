"""Copies a SQLite or DuckDB file as it stood at one moment, so that reading it never holds up the plant's writes.

A query on the file itself would lock the writer out until it ends or, in WAL mode, leave files that only we may write.
"""

import os
import shutil
import sqlite3
import sys
import tempfile
import threading
import time
from collections import defaultdict
from collections.abc import Callable, Iterator
from contextlib import closing, contextmanager, suppress
from datetime import timedelta
from io import FileIO
from math import inf
from pathlib import Path

from inspector.core.errors import ConfigError, SourceUnavailable

# Half of the shortest busy timeout that is usual for a writer, which is one second.
LONGEST_LOCK_SECONDS = 0.5
# A judgement: long enough for a line's transaction to end, or for its writes to pause.
_PATIENCE = timedelta(minutes=2)
# Fits a processor's cache, which makes comparing quick.
_BLOCK = 1 << 18
# From sqlite.org/fileformat.html: the header's marks of WAL mode, its change counter, and the bytes kept for locks.
_HEADER_SIZE, _WAL_MARK, _WAL_MODE = 100, slice(18, 20), b"\2\2"
_LOCK_BYTES, _READERS_BYTES = range(1 << 30, (1 << 30) + 512), range((1 << 30) + 2, (1 << 30) + 512)
_PREFIX = "inspector-copy-"
# Twice the time after which the scheduler stops a run.
_ABANDONED_SECONDS = 24 * 3600
# Closing a file drops every lock that the process has on it, so our threads take turns.
_TURNS: defaultdict[Path, threading.Lock] = defaultdict(threading.Lock)
# For each file: when its latest copy was finished, and where.
_LATEST: dict[Path, tuple[float, Path]] = {}


@contextmanager
def private_copy(path: Path, engine: str, timeout: timedelta, key: str) -> Iterator[Path]:
    """A copy in the temporary folder, of the same name and with every committed row. It lasts as long as the block."""
    _remove_abandoned_copies()
    with tempfile.TemporaryDirectory(prefix=_PREFIX, ignore_cleanup_errors=True) as folder:
        copy, real = Path(folder, path.name), path.resolve()
        asked = time.monotonic()
        try:
            with _TURNS[real], FileIO(real) as file:
                if not (engine == "sqlite" and _share_copy(real, copy, asked)):
                    attempt = _try_sqlite if engine == "sqlite" else _try_duckdb
                    _keep_trying(attempt, file, copy, min(timeout / 2, _PATIENCE))
                    _LATEST[real] = time.monotonic(), copy
        except (OSError, sqlite3.Error) as error:
            if getattr(error, "sqlite_errorcode", None) == sqlite3.SQLITE_NOTADB:
                raise ConfigError(f"`{key}`: {path} is not a SQLite database. Check the path.") from None
            raise SourceUnavailable(
                f"Cannot copy {path} to read it: {getattr(error, 'strerror', None) or error}. Check that this "
                f"user may read it, and that {tempfile.gettempdir()} (TMPDIR) has room for it."
            ) from None
        yield copy


def _share_copy(real: Path, copy: Path, asked: float) -> bool:
    """Links to the copy that another thread made while we waited for our turn, and tells whether there was one."""
    finished, other = _LATEST.get(real, (-inf, copy))
    with suppress(OSError):
        if finished > asked:
            copy.hardlink_to(other)
    return copy.exists()


def _keep_trying(attempt: Callable[[FileIO, Path], bool], file: FileIO, copy: Path, patience: timedelta) -> None:
    deadline = time.monotonic() + patience.total_seconds()
    while True:
        started, cause = time.monotonic(), "it changes faster than it can be copied"
        try:
            if attempt(file, copy):
                return
        except (BlockingIOError, sqlite3.OperationalError) as error:
            # A read-only error is a write that was cut off, and that only the writer can clear up.
            if isinstance(error, sqlite3.Error) and not any(
                kind in error.sqlite_errorname for kind in ("BUSY", "READONLY")
            ):
                raise
            cause = "it is locked, or a write to it was cut off"
        if time.monotonic() > deadline:
            raise SourceUnavailable(
                f"Cannot read {file.name} without holding up the program that writes it: {cause}. Run when the line "
                "pauses, read a backup, or put a SQLite file in WAL mode. `source.timeout` limits the wait."
            )
        # Leaves the file to the writer for most of the time.
        time.sleep(min(max(time.monotonic() - started, 0.02), 2 * LONGEST_LOCK_SECONDS))


def _try_duckdb(file: FileIO, copy: Path) -> bool:
    """Takes no lock at all: DuckDB's writer fails at once if it meets one."""
    return _copy_with_log(file, copy, ".wal")


def _try_sqlite(file: FileIO, copy: Path) -> bool:
    if _header(file)[_WAL_MARK] != _WAL_MODE:
        return _copy_between_commits(file, copy)
    index = Path(f"{file.name}-shm")
    with _keeping_the_log(file):
        if index.exists() and Path(f"{file.name}-wal").exists():
            # With the writer's own files there, SQLite makes none, and its readers keep no writer waiting.
            for unfinished in copy.parent.iterdir():
                unfinished.unlink()
            with closing(_open(file, "&readonly_shm=1")) as plant, closing(sqlite3.connect(copy)) as ours:
                _begin_reading(plant)
                ours.executescript("PRAGMA journal_mode = OFF; PRAGMA synchronous = OFF")
                plant.backup(ours)
        else:
            had_index = index.exists()
            if not _copy_with_log(file, copy, "-wal") or index.exists() != had_index:
                return False
    with closing(sqlite3.connect(copy)) as ours:
        # Moves the log's rows into the copy.
        ours.executescript("PRAGMA synchronous = OFF; PRAGMA journal_mode = OFF")
    return True


def _copy_between_commits(file: FileIO, copy: Path) -> bool:
    """Copies with no lock, then takes a reader's lock for just long enough to bring over what changed meanwhile."""
    with closing(_open(file)) as plant:
        _begin_reading(plant)
        before = _version(file)
        plant.rollback()
        _bring_over(file, copy)
        _begin_reading(plant)
        return _version(file) == before or _bring_over(file, copy, time.monotonic() + LONGEST_LOCK_SECONDS)


def _copy_with_log(file: FileIO, copy: Path, suffix: str) -> bool:
    """Copies the file and its log, and tells whether the file stayed the same. Until it changes, a log only grows."""
    before, log = _version(file), Path(f"{copy}{suffix}")
    _bring_over(file, copy)
    log.unlink(missing_ok=True)
    with suppress(FileNotFoundError):
        shutil.copyfile(f"{file.name}{suffix}", log)
    return _version(file) == before


def _bring_over(file: FileIO, copy: Path, deadline: float = inf) -> bool:
    """Writes the blocks in which the copy differs, and tells whether it got to the end in time."""
    copy.touch()
    size = os.fstat(file.fileno()).st_size
    with copy.open("r+b") as ours:
        for block in range(0, size, _BLOCK):
            if time.monotonic() > deadline:
                return False
            # Windows refuses to read bytes that are locked. SQLite keeps no data in them.
            is_locked = block == _LOCK_BYTES.start and _header(file).startswith(b"SQLite")
            start = ours.seek(file.seek(_LOCK_BYTES.stop if is_locked else block))
            theirs = file.read(block + _BLOCK - start)
            if theirs != ours.read(len(theirs)):
                ours.seek(start)
                ours.write(theirs)
        ours.truncate(size)
    return True


@contextmanager
def _keeping_the_log(file: FileIO) -> Iterator[None]:
    """Holds the lock that every reader of a WAL file holds. Writes go on, but a writer that closes leaves its log."""
    if sys.platform == "win32":
        yield
        return
    import fcntl

    fcntl.lockf(file, fcntl.LOCK_SH | fcntl.LOCK_NB, len(_READERS_BYTES), _READERS_BYTES.start)
    try:
        yield
    finally:
        fcntl.lockf(file, fcntl.LOCK_UN, len(_READERS_BYTES), _READERS_BYTES.start)


def _open(file: FileIO, options: str = "") -> sqlite3.Connection:
    return sqlite3.connect(f"{Path(str(file.name)).as_uri()}?mode=ro{options}", uri=True, timeout=0)


def _begin_reading(plant: sqlite3.Connection) -> None:
    """Takes a reader's lock. SQLite's own waiting asks so seldom that it would miss the gaps of a busy writer."""
    deadline = time.monotonic() + 1
    plant.execute("BEGIN")
    while True:
        try:
            plant.execute("PRAGMA schema_version").fetchall()
            return
        except sqlite3.OperationalError:
            if time.monotonic() > deadline:
                raise
            time.sleep(0.001)


def _header(file: FileIO) -> bytes:
    file.seek(0)
    return file.read(_HEADER_SIZE)


def _version(file: FileIO) -> tuple[object, ...]:
    """What differs after any write. A file's time is coarse, but each engine counts its commits in its first block."""
    status = os.fstat(file.fileno())
    file.seek(0)
    return status.st_size, status.st_mtime_ns, file.read(_BLOCK)


def _remove_abandoned_copies() -> None:
    """Removes what killed runs left behind."""
    for folder in Path(tempfile.gettempdir()).glob(f"{_PREFIX}*"):
        with suppress(OSError):
            if time.time() - folder.stat().st_mtime > _ABANDONED_SECONDS:
                shutil.rmtree(folder)
