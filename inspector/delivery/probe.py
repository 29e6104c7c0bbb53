"""Tries the channels, without touching the history."""

from collections.abc import Collection
from functools import partial

from inspector.config import Config
from inspector.core.errors import ConfigError, suggest
from inspector.delivery.channels import Message, at_once, send, takes_attachments
from inspector.delivery.compose import subject


def check_channels(config: Config, notify: bool = False) -> dict[str, str | None]:
    """For each channel, what is wrong with it, or None. With `notify`, each is sent a test message."""
    channels = config.alerts.channels
    test = Message(
        subject(config, "Test message"),
        "This is a test from `inspector check --notify`. Alerts will arrive the same way.",
    )

    def check(name: str) -> None:
        if not takes_attachments(name, channels[name]) and channels[name].nightly_report and not config.reports.url:
            raise ConfigError(
                f"Channel '{name}' takes no attachments. Set `reports.url` to send it a link to the nightly report, "
                "or remove its `nightly_report`."
            )
        if notify:
            send(name, channels[name], test)

    found = dict(at_once({name: partial(check, name) for name in channels}))
    return {name: found[name] for name in channels}


def unknown_lines(config: Config, lines: Collection[str]) -> list[str]:
    """A sentence for each line that a channel is limited to and the plant does not have."""
    return [
        f"Channel '{name}' is limited to the line '{line}', which has no data. {suggest(line, lines)}"
        for name, channel in config.alerts.channels.items()
        for line in channel.lines or ()
        if line not in lines
    ]
