"""Random plants, joined by Inspector and by a slow, obvious reference."""

from collections import Counter

import numpy as np
import pandas as pd
import pytest

from tests.plant import START

pytestmark = pytest.mark.usefixtures("without_shift_metrics")
HOUR = pd.Timedelta(hours=1)
COLUMNS = {"unit": "cell", "truth": "finding", "changed_at": "checked"}


def draw(seed):
    """Serials come again on other lines and days, and results come at any time after, some with none."""
    rng = np.random.default_rng(seed)
    inspections, results = [], []
    for number in range(300):
        serial, line = f"{rng.integers(1, 900):05}", rng.choice(["L1", "L2"])
        time = START + number * pd.Timedelta(minutes=19)
        for place, station in enumerate(["XRAY", "VISION"][: rng.integers(1, 3)]):
            role = "shadow" if rng.random() < 0.05 else "live"
            verdict = "NG" if rng.random() < 0.2 else "OK"
            inspections.append((time + 2 * place * HOUR, line, station, f"B{number}", serial, verdict, role))
        for _ in range(rng.integers(3)):
            checked = time + pd.Timedelta(seconds=rng.integers(-200, 40_000)) if rng.random() < 0.8 else pd.NaT
            results.append((serial, "NG" if rng.random() < 0.1 else "OK", checked))
    inspections = pd.DataFrame(inspections, columns=["time", "line", "station", "batch", "unit", "verdict", "role"])
    results = pd.DataFrame(results, columns=list(COLUMNS.values()))
    return inspections.sample(frac=1, random_state=seed), results.sample(frac=1, random_state=seed)


def reference(inspections, results):
    """The inspections with their truth, and how many results were ambiguous."""
    live = [row for row in inspections.sort_values("time").itertuples() if row.role == "live"]
    truth, ambiguous = {}, 0
    for serial, finding, checked in results.itertuples(index=False):
        own = [row for row in live if row.unit == serial]
        reused = max(Counter(row.station for row in own).values(), default=0) > 1
        if pd.isna(checked):
            if reused:
                ambiguous += 1
                continue
        else:
            before = [row for row in own if row.time <= checked]
            after = [row for row in own if checked < row.time <= checked + HOUR]
            skewed = after and after[0].time - checked <= HOUR / 12
            own = after[::-1] if not before or (skewed and checked - before[-1].time > 12 * HOUR) else before
        latest = sorted({row.station: row for row in own}.values(), key=lambda row: row.time)
        same = [row for row in latest if row.line == latest[-1].line and (row.batch == latest[-1].batch or not reused)]
        rivals = [(one, other) for one in latest for other in own if one is latest[-1] or one.station == other.station]
        close = any(
            one.line != other.line and one.time <= checked and checked - other.time <= 2 * (checked - one.time)
            for one, other in rivals
        )
        if close or any(row not in same and not row.time < checked for row in latest):
            ambiguous += 1
            continue
        for row in same:
            truth[row.Index] = "NG" if "NG" in (finding, truth.get(row.Index)) else "OK"
    return inspections.assign(truth=pd.Series(truth)), ambiguous


def keep(results, kind, plant, request):
    """Puts the results where a plant might, and returns the entry of `truth_from`."""
    if kind == "csv":
        results.to_csv(plant.folder / "reviews.csv", index=False)
        return {"files": "reviews.csv"}
    if kind == "workbook":
        results.assign(cell=results["cell"].astype(int)).to_excel(plant.folder / "reviews.xlsx", index=False)
        return {"files": "*.xlsx"}
    url = request.getfixturevalue("postgres_url") if kind == "postgresql" else None
    results.to_sql("reviews", plant.engine(url), index=False)
    return {"query": "SELECT * FROM reviews", "url": url} if url else {"table": "reviews"}


@pytest.mark.parametrize(("seed", "kind"), list(enumerate(["sqlite", "csv", "workbook", "postgresql", "in parts"])))
def test_the_join_gives_the_figures_of_the_reference(plant, tmp_path, request, monkeypatch, seed, kind):
    if kind == "in parts":
        monkeypatch.setattr("inspector.intake.results.records.ROWS_AT_ONCE", 50)
        monkeypatch.setattr("inspector.intake.spool.ROWS_IN_MEMORY", 40)
    inspections, results = draw(seed)
    expected, ambiguous = reference(inspections, results)
    source = {"shadow": {"role": ["shadow"]}}
    in_one_table = type(plant)(tmp_path / "one").load(expected, source=source)
    in_one_table.run()

    entry = keep(results, kind, plant, request) | {"columns": COLUMNS}
    plant.load(inspections, source=source | {"truth_from": entry})
    said = plant.run().output

    assert plant.metrics("line,station,batch") == in_one_table.metrics("line,station,batch")
    assert ambiguous and f"{ambiguous} ambiguous" in said
    assert "0 days new or changed" in plant.run().output
