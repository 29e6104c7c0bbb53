"""What goes to stderr: logs, progress and errors, all with secrets removed."""

import functools
import io
import logging
import sys
import traceback
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import ParamSpec, TextIO

import typer

from inspector.core.errors import InspectorError
from inspector.core.secrets import redact

P = ParamSpec("P")


class _Stderr(logging.Handler):
    def emit(self, record: logging.LogRecord) -> None:
        print(redact(self.format(record)), file=sys.stderr)


_HANDLER = _Stderr()


def use_utf8(*streams: TextIO) -> None:
    """Under cron or Task Scheduler the locale's encoding often has no room for a line's name."""
    for stream in streams:
        if isinstance(stream, io.TextIOWrapper):
            stream.reconfigure(encoding="utf-8", errors="backslashreplace")


def explained(command: Callable[P, None]) -> Callable[P, None]:
    """A user's mistake gets its message and exit code. Only a fault of ours gets a traceback."""

    @functools.wraps(command)
    def guarded(*args: P.args, **kwargs: P.kwargs) -> None:
        log = logging.getLogger("inspector")
        log.addHandler(_HANDLER)
        log.setLevel(logging.INFO)
        try:
            command(*args, **kwargs)
        except InspectorError as error:
            log.error("Error: %s", error)
            raise typer.Exit(error.exit_code) from None
        except (typer.Exit, typer.Abort, BrokenPipeError):
            raise
        except Exception:
            log.error("%sThis is a fault in Inspector. Please report it with the lines above.", traceback.format_exc())
            raise typer.Exit(1) from None

    return guarded


@contextmanager
def progress() -> Iterator[Callable[[str], None]]:
    """Shows what is being done, on a terminal only."""
    if not sys.stderr.isatty():
        yield lambda _: None
        return
    from rich.console import Console
    from rich.text import Text

    with Console(stderr=True).status("Starting") as status:
        yield lambda doing: status.update(Text(doing))
