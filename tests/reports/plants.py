"""Plants whose pages are worth looking at."""

import numpy as np
import pandas as pd

from tests.plant import START, simulate

ODD_NAMES = ("2호기", "L/1", "..", "CON", "_x", "$5 $6", "<b>", "=1+1", "L1", "l1", '"><script>alert(1)</script>')
DROP_DAY = 16
VISION, RETESTED = "비전/<b>", 3
STATIONS = {
    "XRAY": {"looks_for": ["metal"], "recall_target": 0.93},
    VISION: {"looks_for": ["scratch"], "higher_score_is": "good", "threshold": 50},
}


def with_a_drop(slid=False):
    """L2's new model misses dents. With `slid`, it ranks as well as the old one, and only its scores are lower."""
    rows = simulate(days=24, lines=("L1", "L2"), units=200)[["time", "line", "batch", "unit", "actual"]]
    rng, defect = np.random.default_rng(1), rows["actual"] == "NG"
    new = (rows["line"] == "L2") & (rows["time"] >= START + pd.Timedelta(days=DROP_DAY))
    kind = pd.Series(rng.choice(["dent", "pore"], len(rows))).where(defect)
    loss = 1.8 * new if slid else 3.0 * (new & (kind == "dent"))
    score = 1 / (1 + np.exp(-rng.normal(np.where(defect, 2, -2.5) - loss)))
    checked = (score >= 0.5) | (rng.random(len(rows)) < 0.5)
    return rows.assign(
        score=score,
        verdict=np.where(score >= 0.5, "NG", "OK"),
        truth=rows["actual"].where(checked),
        model=np.where(new, "v8", "v7"),
        defect_type=kind.where(checked),
    )


def with_stations():
    """Two lines whose units pass X-ray, which looks for metal, and then vision, which looks for scratches.

    L2's X-ray has a new model that misses metal. Vision scores from 100, for good, down to 0. No station looks for
    dents. On the last day, L1's vision passes RETESTED rejected scratches on a retest.
    """
    units = simulate(days=24, lines=("L1", "L2"), units=150, defect_rate=0.2)[
        ["time", "line", "batch", "unit", "actual"]
    ]
    rng, defect = np.random.default_rng(2), units["actual"] == "NG"
    kind = pd.Series(rng.choice(["metal", "scratch", "dent"], len(units), p=[0.495, 0.495, 0.01])).where(defect)
    units = units.assign(truth=units["actual"], defect_type=kind)
    new = (units["line"] == "L2") & (units["time"] >= START + pd.Timedelta(days=DROP_DAY))

    def station(name, sought, loss):
        score = 1 / (1 + np.exp(-rng.normal(np.where(kind == sought, 2.2 - loss, -2.8))))
        return units.assign(station=name, score=score, verdict=np.where(score >= 0.5, "NG", "OK"), model=f"{sought}-1")

    xray, vision = station("XRAY", "metal", 1.8 * new), station(VISION, "scratch", 0)
    xray.loc[new, "model"] = "metal-2"
    vision = vision.assign(score=100 * (1 - vision["score"]), time=vision["time"] + pd.Timedelta(seconds=30))
    caught = vision[(vision["line"] == "L1") & (kind == "scratch") & (vision["verdict"] == "NG")][-RETESTED:]
    retests = caught.assign(time=caught["time"] + pd.Timedelta(seconds=60), verdict="OK", score=80.0)
    return pd.concat([xray, vision, retests], ignore_index=True)


def with_odd_names():
    """Every label has an odd name, and every line an alert."""
    rows = simulate(days=3, lines=ODD_NAMES, units=40, defect_rate=0.3, recall=0.4)
    names = np.resize(ODD_NAMES, len(rows))
    return rows.assign(batch=names, model=rows["line"], product=names, defect_type=names, crew=names)


def crowded():
    """More of everything than a page can show: batches, escapes, products, models, and all with long names."""
    rows = simulate(days=45, units=300, defect_rate=0.3, recall=0.3)
    number = pd.Series(np.arange(len(rows)))

    def named(numbers):
        return "아주 긴 이름 " * 12 + numbers.astype(str)

    labels = {"batch": number // 3, "product": number % 150, "model": number // 200, "defect_type": number % 90}
    return rows.assign(**{name: named(numbers) for name, numbers in labels.items()}, crew=named(number % 400))


PLANTS = {
    "drop": (with_a_drop, {"alerts": {"recall_target": 0.9}, "truth": {"settles_after": "1d"}}),
    "odd names": (with_odd_names, {"alerts": {"recall_target": 0.9}, "source": {"breakdowns": ["crew"]}}),
    "stations": (with_stations, {"alerts": {"recall_target": 0.9}, "stations": STATIONS}),
    "odd stations": (
        lambda: with_odd_names().assign(station=lambda rows: rows["line"], line="L1"),
        {"source": {"columns": {"unit": None}}},
    ),
    "crowded": (crowded, {"alerts": {"recall_target": 0.9}, "source": {"breakdowns": ["crew"]}}),
    "40 lines": (lambda: simulate(days=30, lines=[f"Winder {n}" for n in range(1, 41)], units=20), {}),
    "no truth": (lambda: simulate(days=5, lines=("L1", "L2")).assign(truth=None), {}),
    "one row": (lambda: simulate(days=1, units=1)[:1], {}),
}
