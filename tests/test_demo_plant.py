import sqlite3
from contextlib import closing
from datetime import UTC, datetime

import numpy as np
import pandas as pd
import pytest
from scipy.stats import fisher_exact
from sklearn.metrics import roc_auc_score

from inspector.demo.simulation import simulate_plant

# 06:00 in Seoul: the production day has only just begun, so the faults have the least evidence they ever have.
NOW = datetime(2026, 3, 11, 21, 0, 30, tzinfo=UTC)
WALL_TIME = "2026-03-12 06:00:30"


def query(path, sql):
    with closing(sqlite3.connect(path)) as connection:
        return pd.read_sql(sql, connection)


@pytest.fixture(scope="module")
def plant(tmp_path_factory):
    path = tmp_path_factory.mktemp("demo") / "100% 공장?.db"
    simulate_plant(path, NOW)
    return path


@pytest.fixture(scope="module")
def sample(plant):
    """Reviewed rejects and audited passes, each weighted by the units it stands for."""
    rows = query(
        plant,
        """SELECT line_id AS line, model_version AS model, defect_code, defect_score AS score, inspected_at,
                  ai_result = 'NG' AS rejected, final_result = 'scrap' AS defect
           FROM inspections WHERE part_kind IS NULL AND checked_by IN ('reject review', 'audit')""",
    )
    hour = pd.to_datetime(rows.inspected_at).dt.hour
    passes = query(
        plant,
        "SELECT line_id AS line, defect_score AS score FROM inspections WHERE ai_result = 'OK' AND part_kind IS NULL",
    )

    def strata(units):
        return pd.MultiIndex.from_arrays([units.line, (units.score * 50).astype(int)])

    stands_for = strata(passes).value_counts() / strata(rows[rows.rejected == 0]).value_counts()
    weight = np.where(rows.rejected, 1 / 0.985, stands_for.reindex(strata(rows)))
    return rows.assign(weight=weight, night=(hour >= 22) | (hour < 6))


def recall(rows):
    defects = rows[rows.defect == 1]
    return (defects.weight * defects.rejected).sum() / defects.weight.sum()


def chance_of_no_change(before, after):
    table = [[(rows.defect & (rows.rejected == verdict)).sum() for verdict in (0, 1)] for rows in (before, after)]
    return fisher_exact(table).pvalue


def test_the_table_has_the_columns_of_the_example_config_and_an_index_on_time(plant):
    assert " ".join(query(plant, "SELECT * FROM inspections LIMIT 0")) == (
        "inspected_at line_id lot_no serial_no defect_score ai_result final_result checked_by model_version part_no "
        "defect_code updated_at crew part_kind"
    )
    plan = query(plant, "EXPLAIN QUERY PLAN SELECT * FROM inspections WHERE inspected_at > '2026-03-11'")
    assert "USING INDEX" in plan.detail[0]
    assert list(plant.parent.iterdir()) == [plant]


def test_sixty_production_days_end_at_the_clock_and_nothing_is_known_from_later(plant):
    row = query(
        plant,
        """SELECT min(inspected_at) AS first, max(inspected_at) AS last, max(updated_at) AS changed, count(*) AS units,
                  count(DISTINCT serial_no) AS serials, sum(updated_at < inspected_at) AS backwards,
                  max(julianday(updated_at) - julianday(inspected_at)) AS days_late,
                  sum((defect_score >= 0.5) != (ai_result = 'NG')) AS contradictions,
                  sum(final_result = 'pending') AS pending
           FROM inspections""",
    ).iloc[0]
    assert row["first"].startswith("2026-01-12 06:00:")
    assert "2026-03-12 05:59:00" < row["last"] <= row.changed <= WALL_TIME
    assert row.serials == row.units < 1_000_000
    assert row.backwards == row.contradictions == 0
    assert 2 < row.days_late <= 3
    assert row.pending > 0


def test_healthy_lines_catch_most_of_their_three_percent_of_defects(sample):
    for line in ("L1", "L4"):
        rows = sample[sample.line == line]
        assert 0.96 < recall(rows) < 0.99
        assert 0.027 < (rows.weight * rows.defect).sum() / rows.weight.sum() < 0.033


def test_two_percent_of_passes_are_audited_and_nearly_all_just_under_the_cut_off(plant):
    sql = "SELECT avg(checked_by IS 'audit') AS share FROM inspections WHERE ai_result = 'OK' AND defect_score > {}"
    assert query(plant, sql.format(-1)).share[0] == pytest.approx(0.02, abs=0.003)
    assert query(plant, sql.format(0.47)).share[0] > 0.8


def test_the_update_hurts_the_ranking_of_weld_pores_on_one_line_only(sample):
    groups = dict(list(sample.groupby(["line", "model"])))
    before, after = groups["L3", "v7"], groups["L3", "v8"]
    assert recall(after) < 0.82
    assert chance_of_no_change(before, after) < 1e-8
    assert after[(after.defect == 1) & (after.rejected == 0)].defect_code.mode()[0] == "weld pore"
    areas = [roc_auc_score(rows.defect, rows.score, sample_weight=rows.weight) for rows in (before, after)]
    assert areas[1] < areas[0] - 0.01
    assert chance_of_no_change(groups["L4", "v7"], groups["L4", "v8"]) > 0.05


def test_the_camera_fouls_on_nights_only(sample):
    line = sample[sample.line == "L2"]
    fouled = line.night & (line.inspected_at > "2026-02-17")
    assert recall(line[fouled]) < 0.7 < 0.95 < recall(line[~fouled])
    assert chance_of_no_change(line[~fouled], line[fouled]) < 1e-8


def test_another_date_and_hour_continue_the_same_story(plant, tmp_path):
    later = tmp_path / "plant.db"
    simulate_plant(later, datetime(2028, 2, 29, 18, 30, tzinfo=UTC))
    sql = "SELECT serial_no, defect_score FROM inspections WHERE ai_result = 'NG' ORDER BY inspected_at, serial_no"
    rejects, more_rejects = query(plant, sql), query(later, sql)
    assert len(more_rejects) > len(rejects)
    pd.testing.assert_frame_equal(more_rejects.head(len(rejects)), rejects)
