"""What each service really receives."""

import ssl
import subprocess
import sys
import time

import pandas as pd
import pytest
from apprise.plugins.slack import NotifySlack

from inspector.core.errors import ConfigError
from inspector.delivery.channels import Message, send
from inspector.delivery.probe import check_channels
from tests.operations.parts import alarming, night, stored, troubled, web_server
from tests.plant import simulate
from tests.servers import PASSWORD, require_program

pytestmark = pytest.mark.usefixtures("without_shift_metrics")

WORDS = [f"word{number}" for number in range(5000)]


@pytest.fixture
def teams(tmp_path):
    """Teams is only spoken to over TLS."""
    key, certificate = tmp_path / "key.pem", tmp_path / "certificate.pem"
    options = ["-x509", "-newkey", "ec", "-pkeyopt", "ec_paramgen_curve:prime256v1", "-nodes", "-subj", "/CN=127.0.0.1"]
    options += ["-keyout", key, "-out", certificate]
    subprocess.run([require_program("openssl", "openssl"), "req", *options], check=True, capture_output=True)
    tls = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    tls.load_cert_chain(certificate, key)
    with web_server(tls) as web, pytest.warns(Warning, match="Unverified HTTPS"):
        yield web, f"workflows://127.0.0.1:{web.port}/flow/signature?verify=no"


def card_texts(web):
    [cards] = web.taken.values()
    return [card["attachments"][0]["content"]["body"][-1]["text"] for card in cards]


def test_a_drop_heads_the_mail_with_its_figures_and_the_body_says_what_to_do(plant, mail):
    rows = troubled(24, range(20, 24), "3 (east). B")
    rows.loc[:20, "time"] = pd.NaT
    plant.load(rows, name="Cell plant", alerts={"channels": {"mail": mail.channel}}).run(now=night(2))
    plant.run(now=night(24))

    [drop] = [alert for alert in plant.alerts() if alert["kind"] == "recall_drop"]
    first, second = mail.taken
    assert first["Subject"] == "[Cell plant] Alert 1: data problem"
    assert second["Subject"] == "[Cell plant] Alert 2: Line 3 (east). B recall fell from 100% to 41% (+1 more)"
    body = second.get_content()
    assert body.index(drop["message"]) < body.index("inspector suspects 2") < body.index("inspector ack 2")
    assert "inspector suspects 1" not in body


@pytest.mark.parametrize("line", ["<b>2호기 $5 & =1+1", "L1\r\nBcc: x@example.com"])
def test_the_name_of_a_line_stays_text_in_mail(plant, mail, line):
    alarming(plant, {"mail": mail.channel}, troubled(2, line=line)).run(now=night(2))
    [message] = mail.taken
    assert " ".join(line.split()) in message["Subject"]
    assert message["Bcc"] is None
    assert message.get_content_type() == "text/plain"
    assert " ".join(line.split()) in " ".join(message.get_content().split())


def test_the_nightly_report_comes_attached_in_the_same_mail_as_the_alert(plant, mail):
    alarming(plant, {"mail": {"url": mail.channel, "nightly_report": True}}).run(now=night(2), report=True)
    [message] = mail.taken
    assert "Alert 1" in message["Subject"]
    assert "more" not in message["Subject"]
    page = plant.folder / "reports/nightly/2026-03-02.html"
    assert mail.attached[page.name].get_payload(decode=True) == page.read_bytes()


def test_the_subject_of_a_nightly_report_counts_the_open_alerts(plant, web):
    alarming(plant, {"manager": {"url": web.channel("manager"), "kinds": [], "nightly_report": True}})
    plant.run(now=night(2), report=True)
    assert web.titles("manager") == ["Nightly report for 2 March: 1 open alert"]


def test_a_refused_attachment_does_not_hold_back_the_alert_and_is_sent_later(plant, mail):
    mail.refuses_attachments = True
    alarming(plant, {"mail": {"url": mail.channel, "nightly_report": True}})
    assert "Channel 'mail'" in plant.run(now=night(2), report=True, expect=1).stderr
    assert plant.alerts()[0]["message"] in mail.taken[0].get_content()

    mail.refuses_attachments = False
    plant.run(now=night(2), report=True)
    assert list(mail.attached) == ["2026-03-02.html"]
    assert len(mail.taken) == 2


def test_slack_gets_names_as_text_and_a_link_where_it_would_drop_an_attachment(plant, web, monkeypatch):
    monkeypatch.setattr(NotifySlack, "webhook_url", web.address("slack"))
    slack = {"url": "slack://T000/B000/XXXX", "nightly_report": True}
    alarming(plant, {"slack": slack}, troubled(2, line="<!channel>"))
    assert "takes no attachments" in check_channels(plant.config)["slack"]

    plant.configure(reports={"url": "https://quality.example.com"}).run(now=night(2), report=True)
    [[message]] = web.taken.values()
    text = message["attachments"][0]["text"]
    assert "<!channel>" not in str(message)
    assert "Line &lt;!channel&gt; recall" in text
    assert "https://quality.example.com/nightly/2026-03-02.html" in text
    assert "Attached" not in text


def test_teams_gets_one_card_with_names_as_text_that_loads_nothing_from_outside(plant, teams):
    web, url = teams
    rows = pd.concat([troubled(2, line=line) for line in ("L0", "L1", "L2", "L3", "L4", "[a](b)")])
    alarming(plant, {"teams": url}, rows).run(now=night(2))
    [text] = card_texts(web)
    assert all(f"Line L{number}" in text for number in range(5))
    assert "[a](b)" not in text
    assert "github" not in str(web.taken)


def test_a_message_too_long_for_its_service_arrives_whole_in_parts(plant, teams):
    web, url = teams
    send(
        "teams",
        alarming(plant, {"teams": url}).config.alerts.channels["teams"],
        Message("Title", " ".join(WORDS[:600])),
    )
    assert len(card_texts(web)) > 1
    assert " ".join(card_texts(web)).split() == WORDS[:600]


def test_a_long_mail_stays_one_mail(plant, mail):
    send(
        "mail",
        alarming(plant, {"mail": mail.channel}).config.alerts.channels["mail"],
        Message("Title", "\n".join(WORDS)),
    )
    [message] = mail.taken
    assert message.get_content().split() == WORDS


@pytest.mark.slow
def test_a_service_that_takes_some_seconds_is_waited_for(plant, web):
    # Longer than Apprise would wait by itself.
    web.answers["slow"] = lambda _: time.sleep(5) or 200
    alarming(plant, {"slow": web.channel("slow")}).run(now=night(2))
    assert stored(plant, "runs")[0]["sent"] == {"slow": 1}


def test_a_run_with_no_channels_loads_no_library_for_them(plant):
    plant.load(simulate(1))
    arguments = ["run", "--no-report", "--now", str(night(1)), "--config", plant.config_path]
    run = subprocess.run(
        [sys.executable, "-X", "importtime", "-m", "inspector", *arguments], capture_output=True, text=True, check=True
    )
    loaded = {line.rpartition("|")[2].strip() for line in run.stderr.splitlines()}
    assert "inspector.delivery.deliver" in loaded
    assert not loaded & {"apprise", "requests", "apscheduler"}


def test_checking_channels_sends_nothing_unless_asked_and_makes_no_history(plant, web):
    web.answers["down"] = 500
    channels = {"chat": web.channel("chat"), "down": web.channel("down"), "typo": f"jsno://127.0.0.1/{PASSWORD}"}
    config = alarming(plant, channels).config
    assert [name for name, problem in check_channels(config).items() if problem] == ["typo"]
    assert web.asked == []
    found = check_channels(config, notify=True)
    assert [name for name, problem in found.items() if problem] == ["down", "typo"]
    assert PASSWORD not in str(found)
    assert web.steps("chat") == ["Test message"]
    assert not (plant.folder / "history.db").exists()


@pytest.mark.parametrize(
    ("settings", "words"),
    [
        ({"alerts": {"channels": {"qe": f"{PASSWORD}@example.com"}}}, "alerts.channels.qe.url: is not an Apprise URL"),
        ({"alerts": {"channels": {"qe": {"url": "json://x", "kinds": "recal_drop"}}}}, "Did you mean 'recall_drop'"),
        ({"alerts": {"channels": {"qe": {"url": "json://x", "line": "L1"}}}}, "Did you mean 'lines'"),
        ({"heartbeat": f"example.com/{PASSWORD}"}, "heartbeat: should be a web address"),
        ({"reports": {"url": f"https://qe:{PASSWORD}@example.com"}}, "no login"),
        ({"schedule": "06:30"}, "five fields"),
        ({"schedule": "6 30 * * *"}, "bad hour"),
        ({"schedule": "0 0 30 2 *"}, "bad day-of-month"),
    ],
)
def test_a_mistake_in_the_settings_is_explained_without_quoting_a_secret(plant, settings, words):
    with pytest.raises(ConfigError, match=words) as refusal:
        _ = plant.load(simulate(1), **settings).config
    assert PASSWORD not in str(refusal.value)
