from datetime import UTC, datetime, timedelta
from itertools import pairwise

import pandas as pd
import pytest

from inspector.delivery.due import reminder_after
from tests.operations.parts import alarming, night, stored, troubled, until
from tests.plant import simulate

pytestmark = pytest.mark.usefixtures("without_shift_metrics")

OPENED, REMINDER = "Alert 1", "Alert 1 still open"


def test_an_alert_reaches_mail_and_a_webhook_once(plant, web, mail, history):
    address = "https://quality.example.com/line data"
    alarming(plant, {"chat": web.channel("chat"), "mail": mail.channel}, history=history, reports={"url": address})
    assert "Sent 1 notice to chat" in plant.run(now=night(2)).stdout
    plant.run(now=night(2))

    [alert], [message] = plant.alerts(), mail.taken
    assert web.steps("chat") == [OPENED]
    assert message["Subject"] == "[Inspector] Alert 1: Line L1 recall has been 40%, under its target of 90%"
    for text in (web.text("chat"), message.get_body().get_content()):
        assert alert["message"] in text
        assert "https://quality.example.com/line%20data/alerts/1.html" in text
        assert "https://quality.example.com/line%20data/index.html" in text


def test_a_channel_hears_only_of_its_lines_and_kinds_and_in_one_message(plant, web):
    rows = pd.concat([troubled(3, range(3), "L1"), troubled(3, range(3), "L2")], ignore_index=True)
    rows.loc[:20, "time"] = pd.NaT
    limits = {"all": {}, "two": {"lines": "L2"}, "data": {"kinds": ["data"]}, "none": {"kinds": []}}
    alarming(plant, {name: {"url": web.channel(name), **limit} for name, limit in limits.items()}, rows)
    plant.run(now=night(3))

    said = {alert["line"]: alert["message"] for alert in plant.alerts()}
    heard = {name: {line for line in said if said[line] in web.text(name)} for name in limits}
    assert heard == {"all": {"L1", "L2", None}, "two": {"L2", None}, "data": {None}, "none": set()}
    assert sorted(web.asked) == ["all", "data", "two"]


def test_a_mistyped_line_on_a_channel_is_pointed_out(plant, web):
    alarming(plant, {"chat": {"url": web.channel("chat"), "lines": ["l1"]}})
    assert "Did you mean 'L1'?" in plant.run(now=night(2)).stderr


def test_reminders_come_daily_until_the_alert_is_acknowledged(plant, web):
    alarming(plant, {"chat": web.channel("chat")})
    for hours in (0, 23.9, 30, 47.5):
        plant.run(now=night(2) + pd.Timedelta(hours=hours))
    plant.cli("ack", 1, "--note", "Cleaning the lens", "--now", night(4))
    plant.run(now=night(5))
    assert web.steps("chat") == [OPENED, REMINDER, REMINDER]


@pytest.mark.parametrize("minutes", [10, 60, 240, 720, 1440])
def test_reminders_keep_their_hour_however_often_the_job_runs(minutes):
    start = datetime(2026, 3, 1, tzinfo=UTC)
    runs = [
        start + timedelta(minutes=minutes * run, seconds=-40 * (run % 3)) for run in range(30 * 1440 // minutes + 1)
    ]
    said = [start]
    for before, now in pairwise(runs):
        if now - said[-1] >= reminder_after(before, now):
            said.append(now)
    assert [round((time - start) / timedelta(minutes=10)) for time in said] == [144 * day for day in range(31)]


def test_recovery_is_announced_to_those_who_heard_of_the_problem(plant, web):
    alarming(plant, {"early": web.channel("early")}, troubled())
    plant.run(now=night(2))
    plant.configure(alerts={"channels": {"late": web.channel("late")}}).run(now=night(12))
    plant.run(now=night(12))
    assert web.steps("early") == [OPENED, "Alert 1 resolved"]
    assert web.titles("early")[1] == "Alert 1 resolved: recall under target on Line L1"
    assert web.steps("late") == []


def test_a_channel_added_later_hears_of_an_alert_that_is_still_open(plant, web):
    alarming(plant, {}).run(now=night(2))
    plant.cli("ack", 1, "--note", "Cleaning the lens", "--by", "QE", "--now", night(2))
    plant.configure(alerts={"channels": {"late": web.channel("late")}}).run(now=night(3))
    assert web.steps("late") == [OPENED]
    assert "Acknowledged by QE: Cleaning the lens" in web.text("late")


def test_trouble_between_two_runs_is_news_but_trouble_before_the_first_is_not(plant, web):
    alarming(plant, {"chat": web.channel("chat")}, troubled(30, [0, 1, 15, 16]))
    plant.run(now=night(12))
    assert len(plant.alerts("--all")) == 1
    assert web.asked == []
    plant.run(now=night(30))
    assert web.steps("chat") == ["Alert 2 came and went"]


def test_an_accepted_drop_is_not_called_a_recovery(plant, web):
    plant.load(troubled(24, range(20, 24)), alerts={"channels": {"chat": web.channel("chat")}}).run(now=night(24))
    plant.cli("ack", 1, "--note", "New product", "--accept", "--now", night(24))
    plant.run(now=night(24))
    assert web.steps("chat") == [OPENED, "Alert 1 accepted"]


def test_an_alert_that_gets_worse_is_sent_again_though_acknowledged(plant, web):
    stretches = [(0, 20, 0.99), (20, 6, 0.8), (26, 3, 0.2)]
    rows = [
        simulate(days, defect_rate=0.3, recall=recall, start=night(day).floor("h")) for day, days, recall in stretches
    ]
    plant.load(pd.concat(rows), alerts={"channels": {"chat": web.channel("chat")}}).run(now=night(26))
    plant.cli("ack", 1, "--note", "Watching", "--now", night(26))
    plant.run(now=night(29))
    assert web.steps("chat") == [OPENED, "Alert 1 reopened"]


@pytest.mark.parametrize(("answer", "cause"), [(500, "500"), (307, "307"), ("trickle", "no answer in 2 seconds")])
def test_a_broken_channel_fails_the_run_loses_nothing_and_holds_up_no_other(plant, web, answer, cause):
    web.answers["broken"] = web.trickle if answer == "trickle" else answer
    channels = {"broken": {"url": web.channel("broken"), "timeout": "2s"}, "sound": web.channel("sound")}
    alarming(plant, channels, heartbeat=web.address("beat"))
    errors = plant.run(now=night(2), expect=1).stderr
    assert "Channel 'broken'" in errors
    assert cause in errors
    assert sorted(web.asked) == ["broken", "sound"]

    del web.answers["broken"]
    plant.run(now=night(2) + pd.Timedelta(hours=1))
    assert web.steps("broken") == web.steps("sound") == [OPENED]
    assert "written on 3 Mar 2026, 06:30" in web.text("broken")
    assert [(run["status"], run["sent"]) for run in stored(plant, "runs")] == [
        ("failed", {"sound": 1}),
        ("ok", {"broken": 1}),
    ]


def test_a_channel_is_not_made_to_wait_for_a_slow_one(plant, web):
    web.answers["first"] = lambda _: until(lambda: web.taken["second"]) and 200
    web.answers["second"] = lambda _: until(lambda: "first" in web.asked) and 200
    alarming(plant, {name: web.channel(name) for name in ("first", "second")}).run(now=night(2))
    assert web.steps("first") == web.steps("second") == [OPENED]


def test_a_channel_that_was_down_for_the_whole_of_an_alert_hears_all_of_it_and_the_others_are_told(plant, web):
    web.answers["down"] = 500
    alarming(plant, {"down": web.channel("down"), "sound": web.channel("sound")}, troubled())
    for number in (2, 3, 4, 5, 6):
        plant.run(now=night(number), expect=1)
    assert web.text("sound").count("Messages to channel 'down' did not arrive") == 1

    del web.answers["down"]
    plant.run(now=night(12))
    [message] = web.taken["down"]
    assert "resolved" in message["title"]
    assert message["message"].index("is open") < message["message"].index("is resolved")
    assert "still open" not in message["message"]


def test_a_reminder_that_could_not_be_sent_is_dropped_once_acknowledged(plant, web):
    alarming(plant, {"chat": web.channel("chat")}).run(now=night(2))
    web.answers["chat"] = 500
    plant.run(now=night(3), expect=1)
    plant.cli("ack", 1, "--note", "Seen", "--now", night(3))
    del web.answers["chat"]
    plant.run(now=night(4))
    assert web.steps("chat") == [OPENED]


def test_an_alert_is_not_stored_without_its_notice(plant, web):
    alarming(plant, {}, troubled(4, [2, 3])).run(now=night(1))
    plant.configure(alerts={"channels": {"chat": web.channel("chat")}})
    history = "sqlite:///history.db"
    plant.sql("CREATE TRIGGER full BEFORE INSERT ON notices BEGIN SELECT RAISE(ABORT, 'no room'); END", history)
    plant.run(now=night(4), expect=1)
    assert plant.alerts() == []
    plant.sql("DROP TRIGGER full", history)
    plant.run(now=night(4))
    assert plant.alerts()[0]["message"] in web.text("chat")
