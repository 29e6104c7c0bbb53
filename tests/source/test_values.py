import math
from decimal import Decimal

import numpy as np
import pandas as pd
import pyarrow as pa
import pytest
from hypothesis import given
from hypothesis import strategies as st

from inspector.config import Words
from inspector.core.codes import DEFECT, GOOD, UNVERIFIED
from inspector.core.errors import ConfigError
from inspector.source.values import UNREADABLE, ScoreReader, vocabulary
from tests.metrics.rows import evaluated, one_shift, pooled
from tests.source.expected import NOW, assert_holds, assert_reads_as, usual_rows

USUAL = vocabulary(Words())


def scores(*texts, decimal=None):
    return ScoreReader(decimal).read(pa.array(texts, pa.string()))


def coded_as(rows, good, defect):
    return rows.assign(**{role: rows[role].map({"OK": good, "NG": defect}) for role in ("verdict", "truth")})


@pytest.mark.parametrize(
    ("meaning", "words"),
    [
        (GOOD, ["OK", " ok", "Ok", "ＯＫ", "Pass\t", "0", "0.0", "FALSE", "양품"]),
        (DEFECT, ["NG", "1", "1.0", "1,00", "TRUE", "Fail", "불량", "\u1107\u116e\u11af\u1105\u1163\u11bc"]),
        (UNVERIFIED, ["", "  ", "\0", "NULL", "#N/A"]),
        (UNREADABLE, ["Y", "N", "-1", "2", "0.5", "scratch", "none", "OK?"]),
    ],
)
def test_the_usual_words_in_any_case_and_padding(meaning, words):
    assert {word: USUAL.meaning(word) for word in words} == dict.fromkeys(words, meaning)


def test_null_empty_and_blank_truth_is_unverified():
    figures = pooled(one_shift(tp=1, passes=3).assign(truth=["NG", None, "", "  "]))
    assert (figures["units"], figures["verified"], figures["tn"]) == (4, 1, 0)


@pytest.mark.parametrize(("good", "defect"), [(1, 0), ("Y", "N"), (-1, 1), (1, -1), (True, False)])
def test_other_codes_get_a_message_that_names_values_and_are_right_once_configured(plant, good, defect):
    rows = usual_rows()
    plant.load(coded_as(rows, good, defect))
    assert "`source.values`" in plant.run(expect=2).stderr
    words = {"good": [good], "defect": [defect]}
    plant.configure(source={"values": {"verdict": words, "truth": words}})
    assert_reads_as(plant, rows)


def test_defect_codes_need_not_be_listed(plant):
    rows = usual_rows(audit=0.5)
    codes = pd.Series(np.resize(["scratch", "dent", "E17"], len(rows)))
    plant.load(rows.assign(truth=rows["truth"].mask(rows["truth"] == "NG", codes)))
    plant.configure(source={"values": {"truth": {"defect": "*"}}}).run()
    assert_holds(plant, rows)


def test_the_verdict_wins_over_the_score():
    figures = pooled(one_shift(tp=1, fn=1, tn=1, score=[0.1, 0.9, 0.8]), threshold=0.5)
    assert [figures[cell] for cell in ("tp", "fn", "fp", "tn")] == [1, 1, 0, 1]


SCALES = {
    "0 to 100": lambda score: score * 100,
    "logits": lambda score: np.log(score / (1 - score)),
    "decimals": lambda score: score.map(lambda value: Decimal(str(value))),
    "text": lambda score: score.map(" {:.4f}".format),
    "percent": lambda score: score.map("{:.2%}".format),
    "1e-9 apart": lambda score: 0.5 + score.rank(method="dense") * 1e-9,
}


@pytest.mark.parametrize("scale", SCALES)
def test_any_scale_of_score_gives_the_same_auc_and_finite_thresholds(scale):
    rows = usual_rows()
    found = evaluated(rows.assign(score=SCALES[scale](rows["score"])))
    assert found.metrics["roc_auc"] == evaluated(rows).metrics["roc_auc"] < 1
    assert np.isfinite(found.curve.threshold).all()


def test_equal_scores_rank_nothing():
    assert pooled(usual_rows().assign(score=0.5))["roc_auc"] == 0.5


def test_nan_and_infinity_are_no_score_but_their_units_count():
    figures = pooled(one_shift(tp=3, tn=3, score=[0.9, math.nan, math.inf, 0.1, -math.inf, None]))
    assert (figures["tp"], figures["tn"], figures["unscored"], figures["roc_auc"]) == (3, 3, 4, 1)


def test_a_mark_that_could_stand_between_thousands_is_asked_about():
    with pytest.raises(ConfigError, match=r"'1,234'.*`source\.decimal`"):
        scores("1,234", "12")
    assert scores("1,234", "0,5")[0].tolist() == [1.234, 0.5]
    assert scores("1,234", "0.5")[0].tolist() == [1234, 0.5]
    assert scores("1.234", decimal=",")[0].tolist() == [1234]


def test_full_width_digits_and_spaced_thousands_are_numbers():
    assert scores("０．２５", "1\u202f234.5", "12\u00a0%")[0].tolist() == [0.25, 1234.5, 0.12]


def test_a_run_names_a_score_that_is_not_a_number(plant):
    said = plant.load(one_shift(tp=1, tn=2, score=["0.9", "0.1", "#DIV/0!"])).run().stderr
    assert "1 score(s) are not numbers, such as '#DIV/0!'" in said


@given(st.floats(allow_nan=False, allow_infinity=False), st.sampled_from(".,"), st.sampled_from(["{}", " {} ", "'{}"]))
def test_any_number_comes_back_exactly(number, mark, padding):
    assert scores(padding.format(repr(number).replace(".", mark)), decimal=mark)[0].tolist() == [number]


@given(st.lists(st.none() | st.text() | st.text("0123456789.,-+e%() '\u2212٣", max_size=8), min_size=1, max_size=6))
def test_garbage_scores_get_a_message_or_no_score(texts):
    try:
        found, unreadable = scores(*texts)
    except ConfigError as error:
        assert "`source.decimal`" in str(error)
        return
    assert np.isnan(found[unreadable]).all()
    for text, score in zip(texts, found, strict=True):
        assert np.isnan(score) or (np.isfinite(score) and any(map(str.isdigit, text)))


@given(st.text(min_size=1).filter(lambda word: USUAL.meaning(word) == UNREADABLE))
def test_a_garbage_word_means_what_the_config_says_however_it_is_padded(word):
    assert vocabulary(Words(defect=[word])).meaning(f" {word}\t") == DEFECT


@pytest.mark.parametrize("long", [True, False])
def test_long_serials_beside_nulls_and_leading_zeros_are_kept_as_written(plant, long):
    names = [9223372036854775801, 9223372036854775802] if long else ["007", "7"]
    column = pd.array([*names, None], "Int64" if long else "str")
    plant.load(one_shift(fn=3).assign(unit=column, batch=column)).run()
    written = sorted(["", *map(str, names)])
    assert sorted(row["unit"] or "" for row in plant.listed("escapes")) == written
    assert sorted(row["batch"] or "" for row in plant.metrics("batch")) == written


def test_batches_that_repeat_span_shifts_or_are_null_lose_no_unit(plant):
    rows = usual_rows()
    rows = rows.assign(batch=np.resize(["1", "2", None], len(rows)), line=rows["line"].mask(rows.index % 7 == 0))
    plant.load(rows).run(now=NOW)
    assert_holds(plant, rows.fillna({"batch": "", "line": ""}))


def test_exclude_leaves_out_trial_shots_and_keeps_nulls(plant):
    rows = usual_rows()
    kind = pd.Series(np.resize(["Trial ", None, "master", "normal"], len(rows)))
    plant.load(rows.assign(kind=kind), source={"exclude": {"kind": ["trial", "master"]}}).run()
    assert_holds(plant, rows[rows.index % 2 == 1])
