"""Recall over 30 days under each kind of audit, through the product's own intake and weights.

python -m benchmarks.audits [AUDIT ...] [--months 200]
"""

import argparse
import zlib

import numpy as np
import pandas as pd
from scipy.special import ndtr, ndtri

import inspector
from inspector.metrics.guided_audit import band_edges, band_of, band_shares

START = pd.Timestamp("2026-03-01 06:00")
SHIFTS = {"day": "06:00", "swing": "14:00", "night": "22:00"}
# Good units score as a standard normal, and 0.4% of them are rejected.
CUT = -ndtri(0.004)


def make(rng, days=30, units=5_000, defect_rate=0.01, recall=0.85, hidden=0.0, lot=250, bad_lots=0.0, second=None):
    """One line's rows, with `actual` for the truth. Two models share each shift; `second` is the recall of v2."""
    total = days * 3 * units
    number = np.arange(total)
    batch, is_second = number // lot, number % 2 == 1
    defect = rng.random(total) < defect_rate * np.where(rng.random(batch[-1] + 1) < bad_lots, 15, 1)[batch]
    shows = defect & (rng.random(total) >= hidden)
    score = rng.normal(shows * (CUT + np.where(is_second, ndtri(second or recall), ndtri(recall))))
    return pd.DataFrame(
        {
            "time": START + pd.to_timedelta(number * (8 * 3600) // units, unit="s"),
            "batch": batch,
            "model": pd.Categorical.from_codes(is_second.astype(int), ["v1", "v2"]),
            "score": ndtr(score / 2),
            "verdict": (score >= CUT).astype(int),
            "actual": defect.astype(int),
            "shift_number": number // units,
            # Among the good passes, from the cut-off down.
            "rank": 1 - ndtr(score) / ndtr(CUT),
        }
    )


def guided(rows, share=0.01):
    passes = rows["score"][rows["verdict"] == 0].to_numpy()[:20_000]
    edges = band_edges(passes)
    shares = band_shares(np.bincount(band_of(passes, edges)) / len(passes), share)
    return shares[band_of(rows["score"].to_numpy(), edges)]


def whole_lots(rng, rows, chance=None):
    """One lot of each shift, drawn evenly or in proportion to `chance`."""
    lots = rows.groupby("batch")["shift_number"].first()
    order = pd.Series(rng.exponential(size=len(lots)) / (1 if chance is None else chance), lots.index)
    return rows["batch"].isin(order.groupby(lots).idxmin())


def rejects_in_lot(rows):
    return rows.groupby("batch")["verdict"].sum()


# Each gives the chance that a pass is audited.
AUDITS = {
    "even": lambda rng, rows: 0.01,
    "guided": lambda rng, rows: guided(rows),
    "borderline": lambda rng, rows: np.where(rows["rank"] < 0.013, 0.6, 0.03),
    "leaning": lambda rng, rows: 0.005 + 0.6 * np.exp(-rows["rank"].clip(0) / 0.008),
    "gently leaning": lambda rng, rows: 0.01 + 0.06 * (1 - rows["rank"].clip(0)) ** 3,
    "even, then guided": lambda rng, rows: np.where(rows["shift_number"] < 40, 0.01, guided(rows)),
    "by model": lambda rng, rows: np.where(rows["model"] == "v1", 0.5, 0.1),
    "whole lots": whole_lots,
    "lots with many rejects": lambda rng, rows: whole_lots(rng, rows, 1 + rejects_in_lot(rows)),
    "bad lots harder": lambda rng, rows: np.where(rows["batch"].map(rejects_in_lot(rows)) > 12, 0.5, 0.05),
    "bad lots sorted": lambda rng, rows: np.where(rows["batch"].map(rejects_in_lot(rows)) > 12, 1, 0.05),
}
LINES = {"by model": {"recall": 0.7, "second": 0.95}} | {name: {"bad_lots": 0.03} for name in AUDITS if "lots" in name}


def audited(rng, rows, chance):
    """The rows as the plant's table holds them."""
    checked = (rows["verdict"] == 1) | (rng.random(len(rows)) < chance)
    return rows[["time", "batch", "model", "score", "verdict"]].assign(truth=rows["actual"].where(checked))


def month(rng, audit, **line):
    """The figures of one month, with the share of its defects that were really caught as `true`."""
    rows = make(rng, **LINES.get(audit, {}) | line)
    table = audited(rng, rows, AUDITS[audit](rng, rows))
    figures = inspector.metrics_from_predictions(table, by=["line"], timezone="UTC", shifts=SHIFTS).iloc[0]
    return {**figures, "true": rows["verdict"][rows["actual"] == 1].mean()}


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("audits", nargs="*", metavar="AUDIT", help=f"any of: {', '.join(AUDITS)}")
    parser.add_argument("--months", type=int, default=200, help="half of them with 5% of defects scoring as good")
    options = parser.parse_args()
    print(
        "| Audit | True recall | Mean error | Interval holds it | Mean interval | Not measured |\n" + "|---" * 6 + "|"
    )
    for audit in options.audits or AUDITS:
        rng = np.random.default_rng(zlib.crc32(audit.encode()))
        runs = pd.DataFrame(month(rng, audit, hidden=0.05 * (at % 2)) for at in range(options.months))
        error, holds = runs["recall"] - runs["true"], runs["true"].between(runs["recall_low"], runs["recall_high"])
        print(
            f"| {audit} | {runs['true'].mean():.1%} | {100 * error.mean():+.1f} ± {100 * error.sem():.1f} | "
            f"{holds.mean():.1%} | {runs['recall_low'].mean():.0%} to {runs['recall_high'].mean():.0%} | "
            f"{(runs['status'] != 'measured').mean():.0%} |",
            flush=True,
        )


if __name__ == "__main__":
    main()
