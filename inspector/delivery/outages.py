"""Tells the channels that a part of the job has failed, once for each outage, and when it works again."""

import hashlib
import socket
from collections.abc import Iterator, Mapping, Sequence
from contextlib import suppress
from datetime import datetime, timedelta
from pathlib import Path

from inspector.config import Config
from inspector.history.notices import Notice, NoticeKind
from inspector.text.formats import moment

# The parts of the job. Each has its own outages, so that a lasting small failure cannot hide a large one.
RUN, PAGES = "run", "pages"
# For each part that was tried: why it failed, or None.
Health = Mapping[str, str | None]

_WORDS = {
    RUN: ("The run failed", "No new alert can be raised until a run succeeds.", "Runs work again"),
    PAGES: ("The pages were not drawn", "Alerts still go out, but the dashboard is out of date.", "Pages work again"),
}
# A channel that misses a night or two catches up by itself, and is not worth a message to the others.
_STUCK_AFTER = timedelta(hours=60)


def outage_notices(
    config: Config, health: Health, latest: Mapping[tuple[str, str], Notice], now: datetime
) -> Iterator[Notice]:
    for name, channel in config.alerts.channels.items():
        for part, cause in health.items():
            if not channel.failures or part == _channel_part(name):
                continue
            failed, effect, restored = _WORDS.get(part) or (
                f"Messages to {part} did not arrive",
                "They are kept, and each run tries again.",
                f"Messages to {part} arrive again",
            )
            last = latest.get((name, part))
            told = last if last and last.kind is NoticeKind.FAILED else None
            if cause and not told:
                text = (
                    f"{failed} on {moment(now.astimezone(config.zone))}. {effect}\n{cause}\n"
                    f"Inspector runs on {socket.gethostname()}. The next message about this will be when it is over."
                )
                yield Notice(name, NoticeKind.FAILED, part, failed, text, now)
            elif told and not cause:
                text = f"{restored}. The failure reported on {moment(told.created_at.astimezone(config.zone))} is over."
                yield Notice(name, NoticeKind.RESTORED, part, restored, text, now)


def channel_health(config: Config, unsent: Sequence[Notice], now: datetime) -> Health:
    """Which channels have refused messages for days. The others are told, since a dead one cannot report itself."""
    stuck = {notice.channel for notice in unsent if notice.failed_tries >= 3 and now - notice.created_at > _STUCK_AFTER}
    cause = "It has refused them for days. To see why: inspector check --notify"
    return {_channel_part(name): cause if name in stuck else None for name in config.alerts.channels}


def _channel_part(name: str) -> str:
    return f"channel '{name}'"


def leave_mark(config: Config, channel: str) -> None:
    """Remembers that a channel was told, when the history cannot. An empty file fits even on a full disk.

    With no mark the channel is told again, which is the safe way to be wrong.
    """
    with suppress(OSError):
        _mark(config, channel).touch()


def marked_notices(config: Config) -> Iterator[Notice]:
    """A sent notice of failure for each file that `leave_mark` left."""
    for name in config.alerts.channels:
        with suppress(OSError):
            then = datetime.fromtimestamp(_mark(config, name).stat().st_mtime, config.zone)
            yield Notice(name, NoticeKind.FAILED, RUN, _WORDS[RUN][0], "It could not be logged.", then, then)


def clear_marks(config: Config) -> None:
    for name in config.alerts.channels:
        with suppress(OSError):
            _mark(config, name).unlink()


def _mark(config: Config, channel: str) -> Path:
    # Two configs may share a folder. What follows the @ tells their histories apart, and holds no login.
    owner = f"{config.history.partition('?')[0].rpartition('@')[2]} {channel}"
    return config.folder / f".inspector-outage-{hashlib.sha256(owner.encode()).hexdigest()[:12]}"
