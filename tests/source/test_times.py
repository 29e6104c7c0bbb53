from datetime import UTC, datetime, timedelta, timezone
from zoneinfo import ZoneInfo

import pyarrow as pa
import pytest
from hypothesis import given
from hypothesis import strategies as st

from inspector.core.errors import ConfigError
from inspector.source.times import BLANK, UNREADABLE, TimeReader, is_plausible
from tests.source.expected import NOW, assert_holds, assert_reads_as, usual_rows

SEOUL = ZoneInfo("Asia/Seoul")
MOMENT = datetime(2026, 3, 13, 16, 26, 51, tzinfo=SEOUL)


def read(*values, time_format=None):
    return TimeReader(SEOUL, time_format).read(pa.array(values)).tolist()


def micros(moment):
    return (moment - datetime(1970, 1, 1, tzinfo=UTC)) // timedelta(microseconds=1)


SPELLINGS = [
    *("2026-03-13 16:26:51", "2026-03-13T16:26:51", " 2026-03-13 16:26:51.000 ", "2026-03-13 16:26:51.0000000"),
    *("2026-03-13T07:26:51Z", "2026-03-13 16:26:51+09", "2026-03-13T02:26:51-0500", "2026-03-13 12:56:51 +05:30"),
    *("2026-03-13 07:26:51 UTC", "1773386811", "1773386811000", "1773386811.0", "1773386811000000000"),
    *("20260313162651", "20260313_162651", "20260313T162651", "2026/3/13 16:26:51", "2026.03.13 오후 4:26:51"),
    *("2026. 3. 13. 오후 4:26:51", "2026년 3월 13일 16시 26분 51초", "3/13/2026 4:26:51 PM", "13.03.2026 16:26:51"),
    *("13-Mar-2026 16:26:51", "March 13, 2026 4:26:51 pm", "46094.68531250", "2026-03-13 오후 4:26:51"),
    *("2026年3月13日 16:26:51", "3/13/2026 4:26:51\u202fPM", "20260313162651000"),
]


@pytest.mark.parametrize("text", [*SPELLINGS, 1773386811, 1773386811000.0, 20260313162651, MOMENT])
def test_every_spelling_is_the_same_instant(text):
    assert read(text) == [micros(MOMENT)]


@pytest.mark.parametrize(
    ("text", "time_format"),
    [
        ("13-MAR-26 04.26.51.000000 PM", "%d-%b-%y %I.%M.%S.%f %p"),
        ("2026-03-13 16:26:51 KST", "%Y-%m-%d %H:%M:%S KST"),
        ("Fri, 13 Mar 2026 07:26:51 +0000", "%a, %d %b %Y %H:%M:%S %z"),
    ],
)
def test_time_format_reads_what_is_otherwise_unreadable(text, time_format):
    assert read(text) + read(text, time_format=time_format) == [UNREADABLE, micros(MOMENT)]


def test_spellings_may_be_mixed_in_one_column():
    year_first = [text for text in SPELLINGS if not text.startswith("13.")]
    assert set(read(*year_first)) == {micros(MOMENT)}


@pytest.mark.parametrize(
    ("text", "hour"),
    [("2026-03-13 6:12", 6), ("2026.03.13 오전 12:12", 0), ("2026.03.13 오후 12:12", 12), ("3/13/2026 12:12 AM", 0)],
)
def test_short_hours_noon_and_midnight(text, hour):
    assert read(text) == [micros(MOMENT.replace(hour=hour, minute=12, second=0))]


@pytest.mark.parametrize("text", ["2026-02-30 10:00", "2026-03-13 25:00", "soon", "16:26", "13/03/26 10:00", "12345"])
def test_what_is_no_time_is_not_guessed(text):
    assert read(text, None, " ") == [UNREADABLE, BLANK, BLANK]


def test_an_open_order_of_day_and_month_names_time_format():
    with pytest.raises(ConfigError, match=r"03/04/2026.*`source\.time_format`"):
        read("03/04/2026 10:00")
    assert read("03/04/2026 10:00", time_format="%d/%m/%Y %H:%M") == read("2026-04-03 10:00")
    assert read("03/04/2026 10:00", time_format="%m/%d/%Y %H:%M") == read("2026-03-04 10:00")


def test_a_later_chunk_may_settle_the_order_but_not_contradict_it():
    def instants(*texts):
        chunks = [pa.record_batch({"time": [text]}) for text in texts]
        return sorted(found[0] for _, found in TimeReader(SEOUL).with_instants(chunks))

    assert instants("03/04/2026 10:00", "13/04/2026 10:00") == read("2026-04-03 10:00", "2026-04-13 10:00")
    with pytest.raises(ConfigError, match="unlike the others"):
        instants("04/13/2026 10:00", "13/04/2026 10:00")


@given(
    st.datetimes(datetime(2003, 1, 1), datetime(2089, 1, 1)),
    st.integers(-48, 56),
    st.sampled_from(["%Y-%m-%dT%H:%M:%S.%f%z", "%Y/%m/%d %I:%M:%S.%f %p %z", "%d %b %Y %H:%M:%S.%f %z"]),
)
def test_any_time_with_an_offset_comes_back_as_python_wrote_it(wall, quarters, form):
    moment = wall.replace(tzinfo=timezone(timedelta(minutes=15 * quarters)))
    assert read(moment.strftime(form)) == [micros(moment)]


@st.composite
def damaged(draw):
    text, start = draw(st.sampled_from(SPELLINGS)), draw(st.integers(0, 25))
    return text[:start] + draw(st.text("0123456789-+:./ TZe٣", max_size=5)) + text[start + draw(st.integers(0, 5)) :]


@given(
    st.lists(st.none() | st.text() | damaged(), min_size=1, max_size=6), st.none() | st.text("%dmYyHMSzZ/ ", max_size=8)
)
def test_garbage_gets_a_message_or_one_answer_a_row(texts, time_format):
    try:
        instants = TimeReader(SEOUL, time_format).read(pa.array(texts, pa.string()))
    except ConfigError as error:
        assert "`source.time_format`" in str(error)
        return
    assert len(instants) == len(texts)
    for text, plausible in zip(texts, is_plausible(instants), strict=True):
        assert not plausible or any(map(str.isdigit, text))


@pytest.mark.parametrize(
    ("day", "clock"), [("%Y-%m-%d", "%H:%M:%S"), ("%Y%m%d", "%H%M%S"), ("%Y-%m-%d 00:00:00", "1900-01-01 %H:%M:%S")]
)
def test_date_and_time_may_stand_in_two_columns(plant, day, clock):
    rows = usual_rows()
    split = rows.assign(day=rows["time"].dt.strftime(day), clock=rows["time"].dt.strftime(clock)).drop(columns="time")
    split = split.astype({"day": int, "clock": int}) if day == "%Y%m%d" else split
    plant.load(split, source={"columns": {"time": "day + clock"}})
    assert_reads_as(plant, rows)


@pytest.mark.parametrize("form", ["%Y-%m-%d", "%Y-%m-%d 00:00:00"])
def test_dates_alone_are_refused_since_they_would_all_fall_in_one_shift(plant, form):
    rows = usual_rows()
    plant.load(rows.assign(time=rows["time"].dt.strftime(form)))
    assert "`source.columns.time`" in plant.run(now=NOW, expect=2).stderr


def test_rows_dated_1970_or_2099_are_set_aside_and_named_and_silence_no_line(plant):
    rows = usual_rows(days=10)
    strays = rows[:2].assign(time=[datetime(1970, 1, 1, 9), datetime(2099, 1, 1, 9)])
    plant.load(rows)
    strays.to_sql("inspections", plant.engine(), if_exists="append", index=False)
    plant.run()
    assert_holds(plant, rows)
    [alert] = plant.alerts()
    assert alert["kind"] == "data"
    assert "2 rows set aside for an impossible date ('1970-01-01" in alert["message"]
