"""Every kind of alert has its rule, its words and its row, and comes back from the history as it went in."""

import json
from datetime import datetime
from pathlib import Path
from typing import get_args

import pytest

from inspector.alerts.life import reconcile
from inspector.analysis.snapshot import Snapshot
from inspector.core.evidence import Evidence
from inspector.core.kinds import Kind
from inspector.history.alerts import evidence_as_json, load_alerts, save_alert
from inspector.history.database import open_history
from inspector.rules.judge import Judgement
from inspector.text.messages import wording
from tests.operations.parts import web_server
from tests.released.plant import LAST_RUN, ReleasedPlant


@pytest.fixture(scope="module")
def judged(tmp_path_factory):
    """The config and the findings of a plant that has every kind of trouble."""
    with web_server() as web, pytest.MonkeyPatch.context() as patch:
        config = ReleasedPlant(tmp_path_factory.mktemp("troubled"), web, patch).config
    now = datetime.fromisoformat(LAST_RUN).replace(tzinfo=config.zone)
    with open_history(config) as history, history.reading() as connection:
        snapshot = Snapshot(connection, config, now)
        return config, now, list(Judgement(snapshot).findings())


def test_each_type_of_evidence_has_one_row():
    assert sorted(kind.traits.evidence_type.__name__ for kind in Kind) == sorted(t.__name__ for t in get_args(Evidence))


@pytest.mark.parametrize("kind", Kind)
def test_a_rule_reports_the_kind_and_it_has_words_and_a_place_in_the_manual(judged, kind):
    said = [wording(finding) for finding in judged[2] if finding.kind is kind]
    assert said
    assert all(words.title and words.message and "None" not in words.message for words in said)
    assert f"`{kind}`" in (Path(__file__).parents[1] / "docs/alerts.md").read_text("utf-8")


def test_evidence_is_plain_json_and_is_loaded_as_it_was_saved(judged):
    config, now, findings = judged
    alerts = [change.alert for change in reconcile([], findings, [], now, now)]
    json.dumps([evidence_as_json(alert) for alert in alerts], allow_nan=False)
    with open_history(config.with_history_in_memory(), create=True) as history, history.writing() as connection:
        for alert in alerts:
            save_alert(connection, alert)
        assert load_alerts(connection) == alerts
