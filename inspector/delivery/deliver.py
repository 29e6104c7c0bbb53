"""Sends each channel what it is owed, as one message, and records it once the channel has taken it."""

from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from datetime import datetime
from functools import partial

import sqlalchemy as sa

from inspector.config import Config
from inspector.core.errors import InspectorError
from inspector.delivery import outages
from inspector.delivery.channels import at_once, send, takes_attachments
from inspector.delivery.compose import compose, report_file
from inspector.delivery.outbox import queue_alert_notices, queue_reports
from inspector.history import notices as stored
from inspector.history.database import History
from inspector.history.notices import Notice, NoticeKind

# Encoded, this stays under the 10 MB that many mail servers allow. Further reports go with the next run.
ATTACHED_BYTES = 7_000_000


@dataclass(frozen=True)
class _Attempt:
    channel: str
    taken: Sequence[Notice]
    refused: Sequence[Notice]
    error: str | None


@dataclass
class Delivery:
    """One run's sending. With no history, or one that takes no writes, it still sends what it can."""

    history: History | None
    config: Config
    now: datetime
    # The number of notices that each channel took.
    sent: dict[str, int] = field(default_factory=dict)
    problems: list[str] = field(default_factory=list)
    # Taken by their channels, and not yet recorded.
    _early: list[Notice] = field(default_factory=list)

    def send_all(self, health: outages.Health) -> None:
        if not self.config.alerts.channels:
            return
        owed = self._owed(health)
        # A run that did not get to the pages leaves their folder alone: it may be what hangs.
        for attempt in self._send(owed if outages.PAGES in health else _news(owed)):
            if attempt.error:
                self.problems.append(f"{attempt.error} The next run will try again.")
            self._record(attempt)

    def send_ahead(self, health: outages.Health) -> None:
        """Sends what is owed at the start of a run that may be killed. `send_all` tries again whatever fails here."""
        if self.history:
            with self.history.writing() as connection:
                _queue_outages(connection, self.config, health, self.now)
            self.send_waiting()
            with self.history.writing() as connection:
                stored.mark_sent(connection, self._early, self.now)

    def send_waiting(self) -> None:
        """Sends the queued news. It writes nothing and opens no report: what holds up the run may hold those too."""
        if self.history:
            with suppress(InspectorError):
                with self.history.reading() as connection:
                    news = [
                        one for one in _news(stored.unsent_notices(connection)) if one.kind is not NoticeKind.REMINDER
                    ]
                self._early += [notice for attempt in self._send(news) for notice in attempt.taken]

    def _owed(self, health: outages.Health) -> list[Notice]:
        config, now = self.config, self.now
        cause, marked = health.get(outages.RUN), list(outages.marked_notices(config))
        unsent: list[Notice] = []
        latest: dict[tuple[str, str], Notice] = {}
        if self.history:
            try:
                with self.history.writing() as connection:
                    stored.mark_sent(connection, self._early, now)
                    stored.add_notices(connection, marked)
                    _queue_the_rest(connection, config, health, now)
                    owed = stored.unsent_notices(connection)
                outages.clear_marks(config)
                return owed
            except InspectorError as error:
                self.problems.append(str(error))
                cause = cause or str(error)
            with suppress(InspectorError), self.history.reading() as connection:
                unsent, latest = stored.unsent_notices(connection), stored.latest_notices(connection)
        latest |= {(notice.channel, notice.about): notice for notice in marked}
        return [*unsent, *outages.outage_notices(config, {outages.RUN: cause}, latest, now)]

    def _send(self, owed: Sequence[Notice]) -> Iterator[_Attempt]:
        """Sends to all channels at once, and yields each attempt as it ends."""
        channels = self.config.alerts.channels
        batches = {name: _batch([one for one in owed if one.channel == name], self.config) for name in channels}
        taken: dict[str, Sequence[Notice]] = dict.fromkeys(channels, ())

        def hand_over(name: str, notices: Sequence[Notice]) -> None:
            send(name, channels[name], compose(notices, self.config, self.now, takes_attachments(name, channels[name])))
            taken[name] = notices

        def send_batch(name: str) -> None:
            try:
                hand_over(name, batches[name])
            except InspectorError:
                # It may be the attachment that was refused, and an alert must not wait for that.
                if 0 < len(news := _news(batches[name])) < len(batches[name]):
                    hand_over(name, news)
                raise

        for name, error in at_once({name: partial(send_batch, name) for name in channels if batches[name]}):
            if taken[name]:
                self.sent[name] = self.sent.get(name, 0) + len(taken[name])
            yield _Attempt(name, taken[name], [one for one in batches[name] if one not in taken[name]], error)

    def _record(self, attempt: _Attempt) -> None:
        if any(notice.id is None for notice in attempt.taken):
            outages.leave_mark(self.config, attempt.channel)
        if self.history:
            try:
                with self.history.writing() as connection:
                    stored.mark_sent(connection, attempt.taken, self.now)
                    stored.mark_failed(connection, attempt.refused)
            except InspectorError as error:
                self.problems.append(str(error))


def _queue_the_rest(connection: sa.Connection, config: Config, health: outages.Health, now: datetime) -> None:
    # Open alerts keep their reminders while the source is away.
    queue_alert_notices(connection, config, [], now)
    if outages.PAGES in health:
        queue_reports(connection, config, now)
    channels = outages.channel_health(config, stored.unsent_notices(connection), now)
    _queue_outages(connection, config, {**health, **channels}, now)


def _queue_outages(connection: sa.Connection, config: Config, health: outages.Health, now: datetime) -> None:
    stored.add_notices(connection, outages.outage_notices(config, health, stored.latest_notices(connection), now))


def _news(notices: Sequence[Notice]) -> list[Notice]:
    return [notice for notice in notices if notice.kind is not NoticeKind.REPORT]


def _batch(owed: Sequence[Notice], config: Config) -> list[Notice]:
    """The notices that fit into one message."""
    batch, attached = [], 0
    for notice in owed:
        if notice.kind is NoticeKind.REPORT:
            try:
                size = report_file(config, notice).stat().st_size
            except OSError:
                # It stays owed until its folder is back, or it has been drawn again.
                continue
            if attached and attached + size > ATTACHED_BYTES:
                continue
            attached += size
        batch.append(notice)
    return batch
