"""Recall under audits that are not even, held to what the simulated units really were."""

import numpy as np
import pandas as pd
import pytest
from sklearn.metrics import roc_auc_score

import inspector
from benchmarks import audits
from tests.guided_plant import scored
from tests.plant import START


def figures(table, by=("line",), **settings):
    return inspector.metrics_from_predictions(table, by=by, timezone="UTC", shifts=audits.SHIFTS, **settings)


def made(seed=0, **line):
    rng = np.random.default_rng(seed)
    return rng, audits.make(rng, **{"days": 10, "units": 3_000, "defect_rate": 0.04} | line)


def true_recall(rows):
    return rows["verdict"][rows["actual"] == 1].mean()


@pytest.mark.parametrize(("seed", "audit"), list(enumerate(audits.AUDITS)))
def test_recall_is_near_the_truth_and_its_interval_mostly_holds_it(seed, audit):
    rng = np.random.default_rng(seed)
    months = pd.DataFrame(audits.month(rng, audit, days=15, units=3_000, defect_rate=0.03) for _ in range(4))
    assert set(months["status"]) == {"measured"}
    # One interval in twenty may miss. benchmarks/audits.py measures that share.
    assert months["true"].between(months["recall_low"], months["recall_high"]).sum() >= 3
    assert months["recall"].mean() == pytest.approx(months["true"].mean(), abs=0.04)


def test_an_even_audit_is_weighed_by_its_shift_alone():
    rng, rows = made()
    table = audits.audited(rng, rows, 0.05)
    passes = table[table["verdict"] == 0].groupby(rows["shift_number"])["truth"]
    escapes, caught = (passes.mean() * passes.size()).sum(), table["truth"][table["verdict"] == 1].sum()
    assert figures(table)["recall"].item() == pytest.approx(caught / (caught + escapes), abs=1e-12)


@pytest.mark.parametrize("sign", [1, -1])
def test_a_borderline_audit_gives_the_figures_of_its_true_chances(sign):
    rng, rows = made(hidden=0.05)
    chance = np.where(rows["verdict"] == 1, 1, np.where(rows["rank"] < 0.05, 0.6, 0.1))
    table = audits.audited(rng, rows, chance)
    checked = table["truth"].notna()
    seen, weight = table[checked], 1 / chance[checked]
    recall = np.average(seen["verdict"], weights=weight * seen["truth"])
    auc = roc_auc_score(seen["truth"], seen["score"], sample_weight=weight)
    ours = figures(table.assign(score=sign * table["score"]), higher_score_is="defect" if sign > 0 else "good")
    assert ours[["recall", "roc_auc"]].iloc[0].tolist() == pytest.approx([recall, auc], abs=0.003)


@pytest.mark.parametrize("key", ["model", "crew"])
def test_two_equal_groups_that_are_audited_unequally_read_alike(key):
    rng, rows = made(recall=0.8)
    table = audits.audited(rng, rows, audits.AUDITS["by model"](rng, rows)).rename(columns={"model": key})
    by_group = figures(table, [key], breakdowns=["crew"] * (key == "crew"))
    assert by_group["recall"].tolist() == pytest.approx([0.8, 0.8], abs=0.04)


@pytest.mark.parametrize(
    ("chance", "named"),
    [
        (lambda rows: 0.6 * (rows["rank"] < 0.05), "the passes that score under 0.7"),
        (lambda rows: 0.2 * (rows["model"] == "v1"), "the passes of "),
    ],
)
def test_passes_with_no_chance_of_an_audit_make_recall_an_upper_bound(chance, named):
    rng, rows = made(hidden=0.1)
    table = figures(audits.audited(rng, rows, chance(rows)))
    assert table[["status", "recall_low"]].iloc[0].tolist() == ["upper bound", 0]
    assert table["recall"].item() > true_recall(rows)
    assert table["fpr"].item() == pytest.approx(rows["verdict"][rows["actual"] == 0].mean(), rel=0.02)
    assert named in table.attrs["notes"][0]


def test_a_lot_that_was_checked_in_full_is_exact_and_changes_no_other_weight():
    rng, rows = made(lot=100)
    lot = rows["batch"] == 7
    rows.loc[lot, ["verdict", "actual"]] = np.array([[0, 1]] * 21 + [[1, 1]] * 9 + [[0, 0]] * 70)
    table = audits.audited(rng, rows, np.where(lot, 1, 0.1))
    own = figures(table, ["batch"]).set_index("batch").loc["7"]
    assert own[["estimated_escapes", "recall"]].tolist() == pytest.approx([21, 0.3])
    others = figures(table[~lot])["estimated_escapes"].item()
    assert figures(table)["estimated_escapes"].item() == pytest.approx(others + 21)


@pytest.mark.parametrize("seed", range(3))
def test_an_audit_of_whole_lots_gives_the_false_call_rate(seed):
    rng, rows = made(seed, defect_rate=0.01, bad_lots=0.1)
    ours = figures(audits.audited(rng, rows, audits.whole_lots(rng, rows)))
    assert ours["fpr"].item() == pytest.approx(rows["verdict"][rows["actual"] == 0].mean(), rel=0.05)


def test_a_guided_audit_within_one_lot_a_shift_is_weighed_by_both():
    rng, rows = made(days=20)
    ours = figures(audits.audited(rng, rows, audits.whole_lots(rng, rows) * audits.guided(rows, 0.1))).iloc[0]
    assert ours["recall"] == pytest.approx(true_recall(rows), abs=0.04)


def test_lots_that_are_never_drawn_from_one_product_make_recall_an_upper_bound():
    rng, rows = made(days=20)
    product = np.where(rows["batch"] % 3 == 0, "B", "A")
    drawn = audits.whole_lots(rng, rows[product == "A"]).reindex(rows.index, fill_value=False)
    table = figures(audits.audited(rng, rows, drawn).assign(product=product))
    assert table["status"].item() == "upper bound"
    assert "none of the passes of any product but A." in table.attrs["notes"][0]


def test_a_part_that_went_unaudited_long_ago_is_no_longer_awaited():
    rng, rows = made(days=20)
    skipped = (rows["model"] == "v2") & rows["shift_number"].between(9, 20)
    by_day = figures(audits.audited(rng, rows, 0.1 * ~skipped), ["day"])
    assert by_day["status"].tolist() == ["measured"] * 3 + ["upper bound"] * 4 + ["measured"] * 13


def test_unmarked_sorts_that_finds_set_off_withhold_recall_and_marked_ones_do_not():
    rng, rows = made(days=30, units=1_000, defect_rate=0.02, recall=0.7, lot=100)
    drawn = rng.random(len(rows)) < 0.05
    finds = drawn & (rows["actual"] == 1) & (rows["verdict"] == 0)
    table = audits.audited(rng, rows, drawn | rows["batch"].isin(rows["batch"][finds]))
    assert figures(table)["status"].item() == "withheld"
    marked = figures(table.assign(truth_source=np.where(drawn, "audit", "sort")), truth={"audit": ["audit"]}).iloc[0]
    assert marked["recall"] == pytest.approx(
        figures(table.assign(truth=table["truth"].where(drawn | (rows["verdict"] == 1))))["recall"].item()
    )


@pytest.mark.parametrize("seed", range(3))
def test_the_start_of_a_guided_audit_is_not_taken_for_sorts(seed):
    rng, rows = made(seed, days=30, units=2_000, defect_rate=0.025)
    table = audits.audited(rng, rows, np.where(rows["shift_number"] < 60, 0.005, audits.guided(rows, 0.015)))
    assert "withheld" not in set(figures(table, ["day"])["status"])


def test_a_deep_fall_under_a_guided_audit_is_not_taken_for_finds():
    rng, rows = made(defect_rate=0.1, recall=0.5)
    ours = figures(audits.audited(rng, rows, audits.guided(rows, 0.02))).iloc[0]
    assert ours["recall"] == pytest.approx(true_recall(rows), abs=0.05)


def test_a_lot_that_was_checked_in_full_is_no_upper_bound():
    rng, rows = made()
    table = audits.audited(rng, rows, np.where(rows["batch"] == 7, 1, 0.3 * (rows["rank"] < 0.1)))
    assert figures(table, ["batch"]).set_index("batch")["status"][["7", "8"]].tolist() == ["measured", "upper bound"]


def test_the_stored_table_follows_strata_that_are_learnt_anew(plant):
    rows = scored(days=9, units=1_000, defect_rate=0.03)
    checked = np.random.default_rng(1).random(len(rows)) < 0.03 + 0.6 * rows["score"] ** 12
    rows["truth"] = rows["truth"].mask(checked, rows["actual"])
    for days in range(3, 10, 2):
        plant.load(rows[rows["time"] < START + pd.Timedelta(days=days)]).run()
        stored = plant.sql("SELECT recall FROM shift_metrics ORDER BY starts_at", "sqlite:///history.db")
        assert [recall for (recall,) in stored] == pytest.approx([one["recall"] for one in plant.metrics()])


def test_where_only_defects_get_a_label_an_unlabelled_reject_is_a_false_call():
    _, rows = made(recall=0.7)
    table = rows[["time", "verdict"]].assign(truth=rows["actual"].where(rows["actual"] == 1))
    ours = figures(table, truth={"unverified_passes": "good", "settles_after": "1d"}).iloc[0]
    precision = rows["actual"][rows["verdict"] == 1].mean()
    assert ours[["recall", "precision"]].tolist() == pytest.approx([true_recall(rows), precision])


def test_defects_that_take_days_to_confirm_raise_no_alert(plant):
    rows = scored(days=20, units=300, defect_rate=0.05, recall=0.9)
    waiting = (rows["verdict"] == "NG") & (rows["actual"] == "NG") & (rows["time"] > START + pd.Timedelta(days=17))
    plant.load(rows.assign(truth=rows["actual"].mask(waiting))).run()
    assert not plant.alerts("--all")
    assert plant.total()["recall"] == pytest.approx(0.9, abs=0.03)


@pytest.mark.parametrize("seed", range(3))
def test_sorting_the_top_of_a_hold_list_raises_no_alert(plant, seed):
    rows = scored(days=25, units=1_000, defect_rate=0.03, recall=0.9, seed=seed)
    held = rows["time"].between(START + pd.Timedelta(days=20), START + pd.Timedelta(days=23))
    checked = (np.random.default_rng(seed).random(len(rows)) < 0.03) | (held & (rows["score"] > 0.8))
    plant.load(rows.assign(truth=rows["truth"].mask(checked, rows["actual"]))).run()
    assert not plant.alerts("--all")
