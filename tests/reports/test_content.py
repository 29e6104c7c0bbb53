"""What the pages say."""

import html
import re

import pandas as pd
import pytest

from inspector.text.paths import line_path
from inspector.views import slice_view
from tests.metrics.rows import one_shift
from tests.plant import START, simulate
from tests.reports.plants import with_a_drop


def text_of(plant, name):
    body = re.search("<main.*</main>", (plant.folder / "reports" / name).read_text("utf-8"), re.DOTALL)[0]
    return " ".join(html.unescape(re.sub("<[^>]*>", " ", body)).split())


def test_the_plant_page_opens_with_the_line_that_needs_attention(drawn):
    text = text_of(drawn("drop"), "index.html")
    assert "Line L2 needs attention" in text[:250]
    assert re.search("L2 Alert .* L1 Fine", text)


def test_an_alert_page_names_the_model_the_defect_type_and_the_batches(drawn):
    plant = drawn("drop")
    text, suspects = text_of(plant, "alerts/1.html"), pd.DataFrame(plant.listed("suspects", 1))
    assert "v8" in text.partition("What changed near the onset")[2][:100]
    assert "Recall is lower for dent" in text
    assert "The ranking got worse" in text
    assert f"{suspects['units'].sum():,} passed units in {suspects['batch'].nunique()} batches" in text


def test_scores_that_only_slid_call_for_a_new_cut_off(plant):
    plant.load(with_a_drop(slid=True)).run(report=True)
    text = text_of(plant, "alerts/1.html")
    assert "The scores slid" in text
    assert "ranking got worse" not in text


def test_a_difference_is_called_more_than_chance_only_where_it_is(drawn):
    plant = drawn("drop")
    assert re.search(
        r"lower for v8 \(\d+%\) than for v7 \(\d+%\), by more than chance", text_of(plant, line_path("L2"))
    )
    assert "more than chance" not in text_of(plant, line_path("L1"))


UNKNOWNS = {
    "Too little evidence": (lambda: one_shift(tp=9, fn=1, tn=90), {}),
    "No defects": (lambda: one_shift(tn=50), {}),
    "Awaiting truth": (lambda: one_shift(rejects=9, passes=90), {}),
    "Recall not measurable": (lambda: one_shift(tp=90, fp=9, passes=900), {"unverified_passes": "unknown"}),
    "Provisional": (lambda: one_shift(tp=500, fn=1, tn=9000), {"settles_after": "3d"}),
}


@pytest.mark.parametrize("said", UNKNOWNS)
def test_what_is_unknown_never_shows_as_fine(plant, said):
    rows, truth = UNKNOWNS[said]
    plant.load(rows(), truth=truth, alerts={"recall_target": 0.85}).run(report=True)
    assert said.lower() in text_of(plant, line_path("")).lower()
    assert "cannot be judged" in text_of(plant, "index.html")
    assert "Fine" not in text_of(plant, "index.html")


def test_lines_whose_last_shift_could_not_be_read_are_not_fine(plant):
    rows = simulate(days=10, lines=("L1", "L2"))
    last_shift = rows["time"] >= START + pd.Timedelta(days=9, hours=16)
    plant.load(rows.assign(truth=rows["truth"].mask(last_shift, "rework"))).run(report=True)
    assert re.search("L1 Incomplete .* L2 Incomplete", text_of(plant, "index.html"))


@pytest.mark.filterwarnings("error::RuntimeWarning")
@pytest.mark.parametrize("scale", [1.79e308, 1e-320])
def test_scores_at_the_ends_of_what_a_number_can_be_are_drawn(plant, scale):
    rows = simulate()
    plant.load(rows.assign(score=(2 * rows["score"] - 1) * scale)).run(report=True)
    assert "ROC curve" in (text := text_of(plant, line_path("L1")))
    assert max(map(len, text.split())) < 40


def test_an_empty_source_gets_a_page_that_says_so(plant):
    plant.load(simulate()[:0]).run(report=True, now=START)
    assert "The source has given no units so far" in text_of(plant, "index.html")


def test_the_audit_that_a_page_asks_for_is_enough_to_judge_the_line(plant):
    def shifts(audited, escapes):
        return one_shift(tp=970, fn=escapes, tn=audited - escapes, passes=40_000 - audited)

    plant.load(shifts(200, 0), alerts={"recall_target": 0.9}).run(report=True)
    more = re.search(r"[Aa]udit (?:about )?([\d,]+) more", text_of(plant, line_path("")))[1]
    audited = 200 + int(more.replace(",", ""))
    plant.load(shifts(audited, round(audited * 30 / 40_000))).run(report=True)
    assert "is fine" in text_of(plant, "index.html")


def test_units_with_no_score_are_counted_on_the_page(plant):
    plant.load(one_shift(tp=2, tn=3, score=[0.9, None, 0.1, 0.2, float("inf")])).run(report=True)
    assert "No score on 2 units" in text_of(plant, line_path(""))


def test_of_very_many_batches_the_newest_days_are_listed_and_the_page_says_so(plant, monkeypatch):
    monkeypatch.setattr(slice_view, "BATCH_TALLIES_IN_MEMORY", 700)
    rows = simulate(days=5)
    plant.load(rows.assign(batch=rows["unit"])).run(report=True)
    assert "Batches since 4 Mar 2026 600 " in text_of(plant, line_path("L1"))


def test_a_nightly_report_is_drawn_once_and_a_late_escape_is_in_the_next(plant):
    rows = simulate(days=3, recall=1)
    late = rows[rows["verdict"] == "OK"].iloc[0]["unit"]
    plant.load(rows).run(report=True, now=START + pd.Timedelta(days=1))
    first = text_of(plant, "nightly/2026-03-01.html")
    plant.load(rows.assign(truth=rows["truth"].mask(rows["unit"] == late, "NG")))
    for days in (2, 3):
        plant.run(report=True, now=START + pd.Timedelta(days=days))
    assert text_of(plant, "nightly/2026-03-01.html") == first
    assert [late in text_of(plant, f"nightly/2026-03-0{day}.html") for day in (1, 2, 3)] == [False, True, False]


def test_a_report_goes_down_to_one_shift_or_one_batch(drawn, tmp_path):
    plant = drawn("drop")
    one_day = ["--from", "2026-03-05", "--to", "2026-03-05"]
    for part in (["--line", "L1", "--shift", "night", *one_day], ["--batch", plant.rows["batch"].iloc[500]]):
        plant.cli("report", "--out", tmp_path / "page.html", *part)
        assert f'data-field="units">{plant.total(*part)["units"]}<' in (tmp_path / "page.html").read_text("utf-8")
    assert "no units in this slice" in plant.cli("report", "--batch", "none", expect=2).stderr
    assert "will not be replaced" in plant.cli("report", "--out", plant.config_path, expect=2).stderr


def test_after_a_restore_of_the_history_a_late_escape_still_reaches_a_report(plant):
    rows, history = simulate(days=5, audit=0.5), plant.folder / "history.db"
    plant.load(rows).run(now="2026-03-04 06:30", report=True)
    backup = history.read_bytes()
    plant.run(now="2026-03-05 06:30", report=True)
    history.write_bytes(backup)
    late = rows.index[rows["truth"].isna()][0]
    plant.load(rows.assign(truth=rows["truth"].mask(rows.index == late, "NG"))).run(now="2026-03-06 06:30", report=True)
    assert rows["unit"][late] in text_of(plant, "nightly/2026-03-05.html")
