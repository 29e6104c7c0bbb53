"""The config file, as people type and save it."""

from datetime import time, timedelta
from pathlib import Path

import pytest
import yaml
from hypothesis import given
from hypothesis import strategies as st

import inspector
from inspector.config import Config, load_config
from inspector.core.errors import ConfigError
from tests.servers import PASSWORD
from tests.source.expected import usual_rows

EXAMPLE = (Path(__file__).parents[2] / "config.yaml").read_text(encoding="utf-8")
LEAST = """\
timezone: Asia/Seoul
shifts: {day: 06:00, night: 22:00}
source:
  files: exports
  columns: {time: t, truth: y, verdict: v}
"""


@pytest.fixture
def load(tmp_path):
    def load(text):
        (tmp_path / "config.yaml").write_bytes(text if isinstance(text, bytes) else text.encode())
        return load_config(tmp_path / "config.yaml")

    return load


def test_values_that_yaml_would_turn_into_something_else_stay_as_typed(load):
    config = load(LEAST + "  values: {truth: {good: [NO, ON, 010, 1.10]}}\nlines: {007: {retired: yes}}")
    assert config.shifts == {"day": time(6), "night": time(22)}
    assert config.source.values.truth.good == ("NO", "ON", "010", "1.10")
    assert config.retired_lines == ["007"]


def test_shares_lengths_of_time_and_single_words_as_people_write_them(load):
    config = load(LEAST + "  breakdowns: crew\nalerts: {recall_target: 95%}\ntruth: {settles_after: 1.5 Days}")
    assert config.source.breakdowns == ("crew",)
    assert (config.alerts.recall_target, config.truth.settles_after) == (0.95, timedelta(hours=36))


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16", "cp949"])
def test_a_config_reads_the_same_from_any_editor(load, encoding):
    assert load((LEAST + "name: 울산 배터리 공장\n").replace("\n", "\r\n").encode(encoding)).name == "울산 배터리 공장"


def test_rare_letters_in_utf8_are_not_taken_for_another_encoding(load):
    assert load(EXAMPLE.replace("Simulated battery plant", "센뵨묾 쎌쉈")).name == "센뵨묾 쎌쉈"


def test_no_break_spaces_from_a_web_page_are_spaces(load):
    assert load(LEAST.replace(" ", "\xa0")) == load(LEAST)


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("", "It needs `timezone`, `shifts` and `source`"),
        (LEAST + "alert: {}", "unknown key 'alert'. Did you mean 'alerts'?"),
        (LEAST + "timezone: UTC", "line 6: 'timezone' is set twice"),
        (LEAST.replace("  ", "\t"), "Indent with spaces"),
        (LEAST.replace("exports", "*.csv"), "put quotes around"),
        (LEAST.replace("exports", '"C:\\Users\\qe"'), "single quotes around a Windows path"),
        (LEAST.replace("Asia/Seoul", "Asia/Soeul"), "Did you mean 'Asia/Seoul'?"),
        (LEAST.replace("22:00", "10pm"), "shifts.night: '10pm' is not a time of day. Write it like \"06:00\""),
        (LEAST.replace("22:00", "6:00"), "two shifts start at the same time"),
        (LEAST.replace("verdict", "score"), "set `threshold`"),
        (LEAST.replace("truth: y, ", ""), "source.columns.truth: is required"),
        (LEAST + "  table: x", "exactly one of"),
        (LEAST + "  values: {truth: {good: ok, defect: OK}}", "'ok' has two meanings"),
        (LEAST + "truth: {settles_after: 3}", "Write it like 90s"),
        (LEAST + "truth: {unverified_passes: good}", "set `settles_after`"),
        (LEAST + "alerts: {recall_target: 90}", "alerts.recall_target: should be less than 1"),
        (LEAST + "name: !!python/name:os.getcwd", "line 6"),
        (LEAST + "lines: &a {L1: *a}", "refers to itself"),
        (LEAST + "#" * 10**6, "over 1 MB"),
        (LEAST + f"history: [postgresql://qe:{PASSWORD}@mes/plant]", "history: should be one piece of text"),
        (LEAST + f"history: postgresql://qe:{PASSWORD}: @mes/plant", "line 6"),
    ],
    ids=lambda value: value[-30:],
)
def test_a_mistake_is_named_with_its_fix(load, text, message):
    with pytest.raises(ConfigError) as raised:
        load(text)
    assert message in str(raised.value)
    assert PASSWORD not in str(raised.value)


def test_a_variable_cannot_change_the_yaml_around_it(load, monkeypatch):
    monkeypatch.setenv("PLANT", "a: [b # c\nschedule: x")
    assert load(LEAST + "name: ${PLANT}").name == "a: [b # c\nschedule: x"


def test_reading_the_history_needs_no_secret_of_the_source_or_the_channels(plant, monkeypatch):
    monkeypatch.setenv("MES_URL", plant.url)
    plant.load(usual_rows(recall=0), source={"url": "${MES_URL}"}, alerts={"recall_target": 0.9}).run()
    monkeypatch.delenv("MES_URL")
    plant.configure(alerts={"channels": {"quality": "${MAIL_URL}"}}, heartbeat="${HEARTBEAT_URL}")
    assert plant.total()["units"] == inspector.metrics_from_history(plant.config_path, [])["units"][0] == 252
    assert plant.listed("escapes")
    plant.cli("ack", plant.alerts()[0]["id"], "--note", "seen")
    plant.cli("threshold", "--line", "L1")
    plant.cli("report", "--out", plant.folder / "page.html")
    assert "MES_URL is not set" in plant.run(expect=2).stderr


def paths(settings, above=()):
    for key, value in settings.items():
        yield (*above, key)
        yield from paths(value, (*above, key)) if isinstance(value, dict) else ()


FULL = yaml.safe_load(EXAMPLE) | {
    "shutdowns": [{"from": "2027-08-01", "to": "2027-08-14"}],
    "shift_changes": {"2027-01-01": {"day": "07:00"}},
    "lines": {"L4": {"recall_target": 0.95, "retired": False, "truth": {"settles_after": "1d"}}},
    "alerts": {"channels": {"quality": {"url": "json://127.0.0.1", "kinds": ["data"], "timeout": "5s"}}},
}
WORDS = st.text() | st.sampled_from(["%", "nan", "1e999", "9" * 400, "${}", "\0", "../..", "* * * * *", "0d", "~x"])
GARBAGE = st.recursive(
    st.none() | st.booleans() | st.integers() | st.floats() | st.binary() | st.dates() | WORDS,
    lambda inner: st.lists(inner, max_size=3) | st.dictionaries(WORDS | st.none(), inner, max_size=3),
    max_leaves=5,
)


def assert_a_config_or_a_message(load, text):
    try:
        config = load(text)
    except ConfigError as error:
        assert "config.yaml" in str(error)
    else:
        assert isinstance(config, Config)
        assert config.zone and config.source_zone and config.report_folder


@given(st.sampled_from(list(paths(FULL))), GARBAGE)
def test_garbage_under_any_key_gets_a_message_or_is_a_value(load, path, garbage):
    def replaced(settings, key, *rest):
        return settings | {key: replaced(settings[key], *rest) if rest else garbage}

    assert_a_config_or_a_message(load, yaml.safe_dump(replaced(FULL, *path)))


@given(
    st.integers(0, len(LEAST)),
    st.integers(0, 9),
    st.binary(max_size=4)
    | st.text(":-[]{}&*!|>'\"%@#?,< \n\ta", max_size=6).map(str.encode)
    | st.sampled_from([b"!!int ", b"!!bool ", b"!!timestamp ", b"!!set ", b"!!map ", b"!!float ", b"<<: "]),
)
def test_a_slip_anywhere_in_the_file_gets_a_message_or_is_a_config(load, start, length, slip):
    assert_a_config_or_a_message(load, LEAST.encode()[:start] + slip + LEAST.encode()[start + length :])
