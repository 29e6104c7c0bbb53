"""False warnings, delays and speed of the rules that need no truth, on seeded simulated lines.

python -m benchmarks.early_warnings [--lines 100] [--seed 1]
"""

import argparse
import time
from collections import Counter
from dataclasses import dataclass, replace
from datetime import timedelta

import numpy as np
import pandas as pd
from scipy.signal import lfilter

from inspector.rules.record import Record, Timeline
from inspector.rules.reject_rate.rule import reject_rate_findings
from inspector.rules.silence import no_data_findings, no_truth_findings

YEAR = 1095
SHIFT_NAMES = np.array(["day", "swing", "night"])


@dataclass(frozen=True)
class Line:
    """Rates are per unit. `swing` is the standard deviation of the log defect rate, `memory` its autocorrelation."""

    units: int = 1000
    catches: float = 0.008
    false_calls: float = 0.002
    swing: float = 0
    memory: float = 0
    heavy_tails: bool = False
    season: float = 0
    yearly_trend: float = 1
    nights: float = 1
    bad_lots: float = 0
    bad_lot_shifts: int = 1
    cluster: int = 1
    uneven: bool = False
    products: tuple[float, ...] = (1,)
    campaign: int = 12
    side_by_side: bool = False
    new_product_spread: float = 0
    works: str = "always"
    idle: float = 0
    holidays: int = 0
    audits: str = "always"
    reviewed: float = 1
    days_late: float = 0
    false_calls_first: bool = False


@dataclass(frozen=True)
class Fault:
    """From shift `start` to `end`, catches and false calls are multiplied, at once or over `ramp` shifts."""

    start: int = 270
    end: int | None = None
    catches: float = 1
    false_calls: float = 1
    ramp: int = 1
    nights_only: bool = False
    stops: str = ""


def make_calendar(shifts, first_day="2025-01-06", zone="Asia/Seoul"):
    number = np.arange(shifts + 1)
    day = pd.Timestamp(first_day) + pd.to_timedelta(number // 3, "D")
    edges = (day + pd.to_timedelta(6 + 8 * (number % 3), "h")).tz_localize(zone)
    return pd.DataFrame({"day": day[:-1], "shift": SHIFT_NAMES[number[:-1] % 3], "start": edges[:-1], "end": edges[1:]})


def _pattern(name, calendar, rng):
    number = np.arange(len(calendar))
    day, weekday = number // 3, calendar.day.dt.day_of_week.to_numpy()
    return {
        "always": number >= 0,
        "never": number < 0,
        "weekdays": weekday < 5,
        "weekdays, no nights": (weekday < 5) & (number % 3 < 2),
        "four days": weekday < 4,
        "some Saturdays": (weekday < 5) | ((weekday == 5) & (rng.random(len(number)) < 0.5)[day]),
        "four on, four off": day % 8 < 4,
        "weekly": number % 21 == 6,
        "monthly": day % 30 == 2,
        "one shift in five": rng.random(len(number)) < 0.2,
    }[name]


def _defect_level(line, shifts, rng):
    number = np.arange(shifts)
    noise = rng.standard_t(4, shifts + 300) / np.sqrt(2) if line.heavy_tails else rng.normal(size=shifts + 300)
    wander = lfilter([np.sqrt(1 - line.memory**2)], [1, -line.memory], noise)[300:]
    level = np.exp(line.swing * wander + line.season * np.sin(2 * np.pi * (number / 365 + rng.random())))
    lots = (rng.random(shifts) < line.bad_lots) * rng.uniform(1, 4, shifts)
    level *= 1 + np.convolve(lots, np.ones(line.bad_lot_shifts))[:shifts]
    return level * line.yearly_trend ** (number / YEAR) * np.where(number % 3 == 2, line.nights, 1)


def simulate(line, shifts, seed, fault=None):
    """A line's rows of (shift, model, product), and its calendar. The first day is any day of the week."""
    rng = np.random.default_rng(seed)
    fault = fault or Fault(start=shifts)
    calendar = make_calendar(shifts, pd.Timestamp("2025-01-06") + pd.Timedelta(days=int(rng.integers(7))))
    number = np.arange(shifts)
    faulty = (number >= fault.start) & (number < (fault.end or shifts)) & ((number % 3 == 2) | (not fault.nights_only))
    strength = faulty * np.clip((number - fault.start + 1) / fault.ramp, 0, 1)
    works = _pattern(line.works, calendar, rng) & (rng.random(shifts) >= line.idle)
    works &= (rng.random(shifts) >= line.holidays / 365)[number // 3] & ~(faulty & (fault.stops == "data"))

    campaign = np.cumsum(rng.random(shifts) < 1 / line.campaign)
    factors = np.array(line.products)
    if line.side_by_side:
        shift, product = np.divmod(np.arange(shifts * len(factors)), len(factors))
        share = rng.dirichlet(np.ones(len(factors)), shifts)[campaign].ravel()
    elif line.new_product_spread:
        shift, product, share = number, campaign, 1
        factors = rng.lognormal(0, line.new_product_spread, shifts + 1)
    else:
        shift, product, share = number, rng.integers(len(factors), size=shifts + 1)[campaign], 1
    output = rng.choice([0.03, 0.3, 1, 2], shifts) if line.uneven else rng.uniform(0.95, 1.05, shifts)
    units = np.ceil(line.units * output[shift] * share).astype(int)
    catch_rate = line.catches * (_defect_level(line, shifts, rng) * (1 + strength * (fault.catches - 1)))[shift]
    catch_rate = np.minimum(catch_rate * factors[product], 0.9)
    catches = line.cluster * rng.binomial(units // line.cluster, catch_rate)
    false_rate = line.false_calls * rng.lognormal(0, line.swing, shifts) * (1 + strength * (fault.false_calls - 1))
    false_calls = rng.binomial(units - catches, np.minimum(false_rate[shift] * factors[product], 1))

    arrived = (shifts - number > 3 * line.days_late)[shift]
    reviewed = line.reviewed * ~(faulty & (fault.stops == "reviews"))[shift]
    audited = (_pattern(line.audits, calendar, rng) & ~(faulty & (fault.stops == "audits")))[shift] & arrived
    rows = calendar.iloc[shift].assign(
        line="3",
        model="v1",
        product=product.astype(str),
        units=units,
        rejected=catches + false_calls,
        tp=rng.binomial(catches, reviewed * arrived),
        fp=rng.binomial(false_calls, reviewed * (arrived | line.false_calls_first)),
        audited=rng.binomial(units - catches - false_calls, 0.05 * audited),
        provisional=False,
    )
    rows = rows[works[shift]].reset_index(drop=True)
    return rows, calendar[calendar.start >= rows.start.min()].reset_index(drop=True)


def all_findings(rows, calendar, truth_delay=None):
    record = Record(rows)
    silences = no_data_findings(record, Timeline(calendar)) + no_truth_findings(record, truth_delay)
    return reject_rate_findings(record) + silences


STEADY = Line()
BUSY = Line(units=10_000, swing=0.3, memory=0.7)

HEALTHY = {
    "steady, 10 rejects a shift": STEADY,
    "steady, 8 rejects a shift": Line(units=800),
    "sparse, 1 reject a shift": Line(units=100, swing=0.3, memory=0.7),
    "swings of 30%, 10 rejects": Line(swing=0.3, memory=0.7),
    "swings of 30%, 100 rejects": BUSY,
    "slow swings of 50%, 1,000 rejects": Line(units=100_000, swing=0.5, memory=0.95),
    "bad lots of 2 to 5 times in 2% of shifts": replace(BUSY, bad_lots=0.02),
    "three products, rates 1 to 16": replace(BUSY, products=(0.25, 1, 4)),
    "a new product every month": replace(BUSY, new_product_spread=1, campaign=90),
    "weekdays, no nights": replace(BUSY, works="weekdays, no nights"),
    "10% of shifts idle": replace(BUSY, idle=0.1),
    "weekly audits, a week late": replace(BUSY, audits="weekly", days_late=7),
    "false calls cleared 5 days before defects": replace(BUSY, days_late=5, false_calls_first=True),
}

# False warnings on these lines played no part in tuning the rules.
HELD_OUT = {
    "heavy-tailed swings": replace(BUSY, heavy_tails=True),
    "seasons of ±40%": replace(BUSY, swing=0.15, season=0.4),
    "defect rate halves each year": replace(BUSY, yearly_trend=0.5),
    "nights at 2.5 times the days": replace(BUSY, nights=2.5),
    "defects in threes": Line(units=2000, cluster=3),
    "bad lots that last a day": replace(BUSY, bad_lots=0.005, bad_lot_shifts=3),
    "shifts of 300 to 20,000 units": replace(BUSY, uneven=True),
    "five products side by side": replace(BUSY, products=(0.2, 0.5, 1, 2, 5), side_by_side=True),
    "a new product every day": replace(BUSY, new_product_spread=0.5, campaign=3),
    "some Saturdays": replace(BUSY, works="some Saturdays"),
    "four days on, four off": replace(BUSY, works="four on, four off"),
    "8 unlisted holidays a year": replace(BUSY, works="weekdays", holidays=8),
    "audits in one shift of five, 20% of rejects reviewed": replace(BUSY, audits="one shift in five", reviewed=0.2),
    "monthly audits": replace(BUSY, audits="monthly"),
}

BLIND = Fault(catches=0, false_calls=0)
FAULTS = {
    "blind, 10 rejects a shift": (STEADY, BLIND),
    "blind, 10 rejects, one week of record": (STEADY, replace(BLIND, start=21)),
    "blind, 10 rejects, two weeks of record": (STEADY, replace(BLIND, start=42)),
    "blind, 10 rejects, swings of 30%": (Line(swing=0.3, memory=0.7), BLIND),
    "blind, 3 rejects": (Line(units=300), BLIND),
    "blind, 100 rejects, bad lots": (replace(BUSY, bad_lots=0.02), BLIND),
    "blind, a new product every day": (replace(BUSY, new_product_spread=0.5, campaign=3), BLIND),
    "blind on nights only, 10 rejects": (STEADY, replace(BLIND, start=272, nights_only=True)),
    "rejects fall to 30%, 10 rejects": (STEADY, Fault(catches=0.3, false_calls=0.3)),
    "rejects fall to 30%, 100 rejects, swings": (BUSY, Fault(catches=0.3, false_calls=0.3)),
    "rejects fall to 30% on nights only": (STEADY, Fault(272, catches=0.3, false_calls=0.3, nights_only=True)),
    "rejects slide to nothing over 30 days": (STEADY, replace(BLIND, ramp=90)),
    "catches stop, false calls hide it": (STEADY, Fault(catches=0, false_calls=5)),
    "rejects jump 10 times": (BUSY, Fault(false_calls=46)),
    "rejects jump 3 times": (STEADY, Fault(false_calls=11)),
    "data stops": (STEADY, Fault(stops="data")),
    "audits stop": (STEADY, Fault(stops="audits")),
    "reviews stop": (STEADY, Fault(stops="reviews")),
}


def false_warnings(line, lines, seed, years=1):
    """Warnings per line-year by kind, from each line's first day."""
    kinds = Counter()
    for number in range(lines):
        kinds.update(finding.kind.value for finding in all_findings(*simulate(line, years * YEAR, (seed, number))))
    return {kind: total / lines / years for kind, total in kinds.items()}


def delays(line, fault, lines, seed, horizon=150):
    """For each line, the shifts to the warning (1 is the first faulty shift), and whether it is the one still open."""
    results = []
    for number in range(lines):
        rows, calendar = simulate(line, fault.start + horizon, (seed, number), fault)
        start = calendar.start.iloc[-horizon]
        found = [finding for finding in all_findings(rows, calendar, timedelta(0)) if finding.detected >= start]
        delay = min(((finding.detected - start) / timedelta(hours=8) + 1 for finding in found), default=np.inf)
        results.append((delay, len(found) == 1 and found[0].resolved is None))
    return np.array(results).T


def cpu_seconds(lines, shifts):
    plant = [
        simulate(replace(BUSY, products=(0.5, 1), works="weekdays" if n % 2 else "always"), shifts, n)
        for n in range(lines)
    ]
    started = time.process_time()
    for rows, calendar in plant:
        all_findings(rows, calendar)
    return time.process_time() - started


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--lines", type=int, default=100)
    parser.add_argument("--seed", type=int, default=1)
    options = parser.parse_args()
    for title, scenarios in (("Healthy line", HEALTHY), ("Healthy line, held out", HELD_OUT)):
        print(f"\n| {title} | Warnings in the first year | A year, over three years |\n|---|---|---|")
        for name, line in scenarios.items():
            rates = [sum(false_warnings(line, options.lines, options.seed, years).values()) for years in (1, 3)]
            print(f"| {name} | {rates[0]:.2f} | {rates[1]:.2f} |")
    print("\n| Fault | In its first shift | Median shifts | Found in 150 | One open warning |\n|---|---|---|---|---|")
    for name, (line, fault) in FAULTS.items():
        delay, lasts = delays(line, fault, options.lines, options.seed)
        shares = [f"{np.mean(flags):.0%}" for flags in (delay == 1, np.isfinite(delay), lasts)]
        print(f"| {name} | {shares[0]} | {np.median(delay):.0f} | {shares[1]} | {shares[2]} |")
    print(f"\nCPU: 50 lines of 3 years {cpu_seconds(50, 3 * YEAR):.2f} s, 8 of 90 days {cpu_seconds(8, 270):.3f} s")


if __name__ == "__main__":
    main()
