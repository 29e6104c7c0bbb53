"""Hands one message to one channel, through Apprise. Errors name the channel, never its URL."""

import logging
import re
from collections.abc import Callable, Iterator, Mapping
from concurrent.futures import as_completed, wait
from dataclasses import dataclass
from datetime import timedelta
from pathlib import Path
from typing import TYPE_CHECKING

from inspector.config.model import Channel
from inspector.core.background import in_background
from inspector.core.errors import ConfigError, InspectorError, first_line
from inspector.core.secrets import redact_address

if TYPE_CHECKING:
    from apprise import NotifyBase

# Teams takes 28 KB, but Apprise would cut a message up at 1,000 characters.
_TEAMS_CHARACTERS = 4000


@dataclass(frozen=True)
class Message:
    title: str
    body: str
    # One of Apprise's types, which chat services show as a colour.
    tone: str = "info"
    attachments: tuple[Path, ...] = ()


def service_for(name: str, channel: Channel) -> "NotifyBase":
    """The channel's Apprise service, set up but not yet called."""
    from apprise import Apprise, AppriseAsset, NotifyBase, OverflowMode
    from apprise.plugins.workflows import NotifyWorkflows

    # Its debug lines hold the reasons that we want, and tokens that no handler but its own may see.
    its_log = logging.getLogger("apprise")
    its_log.propagate = False
    its_log.setLevel(logging.DEBUG)
    asset = AppriseAsset(
        app_id="Inspector",
        app_desc="Inspector",
        # Apprise's icons would be fetched from the internet by whoever reads the message.
        image_url_mask="",
        image_url_logo="",
        # A redirect leads to an address that the config does not name, and a login page there would answer 200.
        http_redirects=False,
        # Apprise's own time limit uses threads that keep the process alive for as long as the channel hangs.
        service_timeout=0,
        async_mode=False,
    )
    if (service := Apprise.instantiate(channel.url, asset)) is None:
        raise ConfigError(
            f"Channel '{name}' has a URL that Apprise cannot use. Check its service name and its parts against "
            "docs/operating.md; a plain webhook starts with json:// or jsons://."
        )
    # Apprise gives up after 4 seconds, and a slow service would get the same message from every run.
    service.socket_connect_timeout = service.socket_read_timeout = 2 * channel.timeout.total_seconds()
    if "overflow=" not in channel.url and service.body_maxlen != NotifyBase.body_maxlen:
        # A service with a limit of its own would refuse a message that is too long, night after night.
        service.overflow_mode = OverflowMode.SPLIT
    if isinstance(service, NotifyWorkflows):
        service.body_maxlen = _TEAMS_CHARACTERS
    return service


def takes_attachments(name: str, channel: Channel) -> bool:
    service = service_for(name, channel)
    # A Slack webhook claims to, and drops them.
    return bool(service.attachment_support) and (
        service.service_name != "Slack" or getattr(service, "mode", "") == "bot"
    )


def send(name: str, channel: Channel, message: Message) -> None:
    """Sends a message, and raises unless the channel took it."""
    service = service_for(name, channel)
    if cause := within(channel.timeout, lambda: _notify(service, message)):
        raise InspectorError(
            f"Channel '{name}' did not take the message: {redact_address(cause, channel.url)[:400]}. "
            "Check its URL, and that the service is up."
        )


def at_once(tasks: Mapping[str, Callable[[], None]]) -> Iterator[tuple[str, str | None]]:
    """Each task's name, and its error if it failed, as it ends. No channel waits for another."""
    names = {in_background(task): name for name, task in tasks.items()}
    for task in as_completed(names):
        if (error := task.exception()) and not isinstance(error, InspectorError):
            # Its text could quote the URL.
            error = InspectorError(f"Channel '{names[task]}' failed with {type(error).__name__}. Check its URL.")
        yield names[task], str(error) if error else None


def _notify(service: "NotifyBase", message: Message) -> str | None:
    """Sends through Apprise, and returns why that failed, if it did."""
    from apprise import Apprise

    with Apprise(service, asset=service.asset).notify(
        message.body,
        message.title,
        message.tone,
        # Otherwise mail would read a line's name as HTML.
        body_format="text",
        attach=[path.absolute().as_uri() for path in message.attachments] or None,
        log_level=logging.DEBUG,
    ) as result:
        if result:
            return None
        # The reason behind a connection error, such as a refused login, is only in a debug line.
        said = [
            entry.message.removeprefix("Socket Exception: ").strip().rstrip(".")
            for entry in result.logs()
            if entry.level in ("WARNING", "ERROR") or entry.message.startswith("Socket Exception")
        ]
    return " ".join("; ".join(dict.fromkeys(map(_plainly, said))).split()) or "it gave no reason"


def _plainly(reason: str) -> str:
    """The system's own words, where a library has wrapped them in a paragraph of its own."""
    found = re.search(r"\[(?:Errno -?\d+|WinError \d+|SSL: \w+)\] ([^\"'()]+)", reason)
    return found[1].strip() if found else reason


def within(timeout: timedelta, call: Callable[[], str | None]) -> str | None:
    """Makes a call that returns why it failed, if it did, and gives up on it after `timeout`.

    Socket timeouts do not stop a server that answers a byte at a time, so the call gets a thread to be left on.
    """
    if not wait([answer := in_background(call)], timeout.total_seconds()).done:
        return f"no answer in {timeout.total_seconds():g} seconds"
    return first_line(error) if (error := answer.exception()) else answer.result()
