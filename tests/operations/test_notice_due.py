"""What one channel should hear about one alert."""

import pytest

from inspector.config.model import Channel
from inspector.core.alert import State, Step
from inspector.delivery.due import notice_due
from inspector.history.notices import Notice, NoticeKind
from tests.alerts.examples import alert, day, finding

REMIND_BEFORE = day(20)
OPEN, ACKNOWLEDGED, RESOLVED = alert(), alert(state=State.ACKNOWLEDGED), alert(finding(resolved=20))


def channel(**limits):
    return Channel(url="json://127.0.0.1/chat", **limits)


def told(kind=NoticeKind.OPENED, sent=21):
    return Notice("chat", kind, "alert 1", "", "", created_at=day(11), sent_at=day(sent))


# The alert, what the run did to it, the channel's last notice, and what is due.
CASES = {
    "new": (OPEN, Step.OPENED, None, NoticeKind.OPENED),
    "new to this channel": (OPEN, None, None, NoticeKind.OPENED),
    "new to this channel, though acknowledged": (ACKNOWLEDGED, None, None, NoticeKind.OPENED),
    "new to this channel, though reopened": (OPEN, Step.REOPENED, None, NoticeKind.OPENED),
    "back after its end": (OPEN, None, told(NoticeKind.RESOLVED), NoticeKind.REOPENED),
    "back after it came and went": (OPEN, Step.UPDATED, told(NoticeKind.CAME_AND_WENT), NoticeKind.REOPENED),
    "worse": (OPEN, Step.REOPENED, told(), NoticeKind.REOPENED),
    "confirmed, though acknowledged": (ACKNOWLEDGED, Step.CONFIRMED, told(), NoticeKind.CONFIRMED),
    "news instead of a reminder": (OPEN, Step.CONFIRMED, told(sent=19), NoticeKind.CONFIRMED),
    "only its figures moved": (OPEN, Step.UPDATED, told(), None),
    "told lately": (OPEN, None, told(), None),
    "told a day ago": (OPEN, None, told(sent=20), NoticeKind.REMINDER),
    "reminded long ago": (OPEN, Step.UPDATED, told(NoticeKind.REMINDER, sent=12), NoticeKind.REMINDER),
    "no reminder once acknowledged": (ACKNOWLEDGED, None, told(sent=12), None),
    "no reminder while the last notice waits": (OPEN, None, told(sent=None), None),
    "resolved": (RESOLVED, Step.RESOLVED, told(), NoticeKind.RESOLVED),
    "resolved between runs": (RESOLVED, None, told(NoticeKind.REMINDER), NoticeKind.RESOLVED),
    "resolved while its opening waits": (RESOLVED, Step.RESOLVED, told(sent=None), NoticeKind.RESOLVED),
    "resolved, and never heard of": (RESOLVED, Step.RESOLVED, None, None),
    "resolved, as told": (RESOLVED, Step.UPDATED, told(NoticeKind.RESOLVED, sent=12), None),
    "came and went": (RESOLVED, Step.CAME_AND_WENT, None, NoticeKind.CAME_AND_WENT),
    "came and went, as told": (RESOLVED, None, told(NoticeKind.CAME_AND_WENT), None),
    "over before the first run": (RESOLVED, Step.RECORDED, None, None),
}


@pytest.mark.parametrize("limits", [{}, {"lines": ["L1", "L2"], "kinds": ["recall_drop"]}], ids=["all", "its own"])
@pytest.mark.parametrize(("about", "step", "last", "due"), CASES.values(), ids=CASES)
def test_a_channel_hears_each_piece_of_news_once(about, step, last, due, limits):
    assert notice_due(channel(**limits), about, step, last, REMIND_BEFORE) is due


@pytest.mark.parametrize("limits", [{"lines": ["L2"]}, {"kinds": ["no_data"]}, {"kinds": []}], ids=str)
def test_a_channel_for_other_alerts_hears_only_the_end_of_one_that_it_was_told_of(limits):
    for name, (about, step, last, due) in CASES.items():
        expected = due if due is NoticeKind.RESOLVED else None
        assert notice_due(channel(**limits), about, step, last, REMIND_BEFORE) is expected, name


def test_an_alert_of_no_line_concerns_the_channels_of_every_line():
    about = alert(finding(line=None))
    assert notice_due(channel(lines=["L2"]), about, Step.OPENED, None, REMIND_BEFORE) is NoticeKind.OPENED
