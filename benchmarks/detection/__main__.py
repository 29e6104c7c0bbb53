"""False recall alerts and delays on simulated lines, beside other monitors' rules and an oracle.

python -m benchmarks.detection [PART ...] [--years 400] [--drops 1000] [--seed 0]
"""

import argparse
import time
import zlib

import numpy as np

from benchmarks.detection import cases, peers, scored_cases
from benchmarks.detection.lines import SCENARIOS, UNITS, Line, draw, simulate
from benchmarks.detection.measure import (
    Mean,
    false_alerts,
    false_alerts_with_late_truth,
    mean_delay,
    outcomes,
    share,
    stays_one,
)
from benchmarks.detection.peers import CAP, REFERENCE, YEAR
from inspector.rules.recall import effort_to_see, judge_recall
from inspector.rules.record import Record
from inspector.views.audit_forecast import Outlook

# The other rules are cheap, and the oracle's delay is the yardstick, so they get many runs.
PEER_YEARS, PEER_DROPS = 1000, 4000


def row(*cells):
    print("| " + " | ".join(map(str, cells)) + " |", flush=True)


def header(*cells):
    print()
    row(*cells)
    print("|---" * len(cells) + "|")


def generator(options, name):
    return np.random.default_rng([options.seed, zlib.crc32(name.encode())])


def counts(rng, line, runs, length, change=None):
    draws = [draw(rng, line, length, change) for _ in range(runs)]
    return tuple(np.array([one[side][:, 0] for one in draws]) for side in (0, 1))


def oracle_delay(line, calm, dropped):
    """A CUSUM that is told both recalls and starts at the drop, set for 0.5 false alerts a year."""
    steps = peers.oracle_steps(*calm, line)
    threshold = peers.lowest_setting(np.arange(0.5, 12, 0.25), lambda threshold: peers.cusum(steps, threshold))
    return peers.delay(peers.cusum(peers.oracle_steps(*dropped, line), threshold))


def peer_counts(rng, line):
    return counts(rng, line, PEER_YEARS, REFERENCE + YEAR), counts(rng, line, PEER_DROPS, REFERENCE + CAP, REFERENCE)


def scenarios(options):
    header("Scenario", "NannyML rule", "Same, tuned", "Evidently rule", "Oracle", "False alerts", "Delay", "× oracle")
    for name, line in SCENARIOS.items():
        rng = generator(options, name)
        calm, dropped = peer_counts(rng, line)
        tuned = peers.lowest_setting(np.arange(3, 40, 0.25), lambda k, calm=calm: peers.nannyml(*calm, k))
        default, evidently = (
            f"{peers.false_rate(rule(*calm)):.1f} / {peers.delay(rule(*dropped)):.1f}"
            for rule in (peers.nannyml, peers.evidently)
        )
        oracle, ours = oracle_delay(line, calm, dropped), mean_delay(outcomes(rng, line, options.drops))
        theirs = (default, f"{peers.delay(peers.nannyml(*dropped, tuned)):.1f}", evidently, f"{oracle:.1f}")
        row(name, *theirs, f"{false_alerts(rng, line, options.years):.2f}", f"{ours:.1f}", f"{ours.value / oracle:.2f}")


def calm(options):
    header("No real drop", "False alerts a line-year")
    for name, line in cases.CALM.items():
        row(name, f"{false_alerts(generator(options, name), line, options.years):.2f}")
    for budget in (0.1, 2):
        rate = false_alerts(generator(options, "budget"), cases.TYPICAL.but(target=0.95), options.years, budget)
        row(f"on the target, with a budget of {budget}", f"{rate:.2f}")


def late(options):
    header("No real drop, judged every night", "False alerts a line-year")
    rate = false_alerts_with_late_truth(generator(options, "late"), cases.TYPICAL, max(options.years // 3, 2))
    row("truth 0 to 10 days late, out of order", f"{rate:.2f}")


def life(options):
    header("Scenario", "One open alert for 150 shifts", "Earliest onset in time", "Shifts to resolve", "× delay")
    for name, line in SCENARIOS.items():
        rng = generator(options, f"life {name}")
        # The target lies halfway, so that both rules see the drop.
        lasting = outcomes(rng, line.but(target=(line.before + line.after) / 2), options.drops // 2)
        repaired = outcomes(rng, line, options.drops // 2, repair=REFERENCE + 45)
        repaired = [result for result in repaired if result.delay <= 45]
        resolve = Mean.of([CAP if result.resolved is None else max(result.resolved, 1) for result in repaired])
        shares = (f"{share(lasting, holds):.1%}" for holds in (stays_one, lambda result: result.contained))
        row(name, *shares, f"{resolve:.1f}", f"{resolve.value / mean_delay(repaired).value:.1f}")


def shapes(options):
    header("Drop", "Mean delay", "Outcome")

    def show(name, line, what, holds, **settings):
        results = outcomes(generator(options, name), line, options.drops // 2, **settings)
        row(name, f"{mean_delay(results):.1f}", f"{share(results, holds):.1%} {what}")

    def names(key, value):
        return lambda result: stays_one(result) and getattr(result.findings[0].evidence, key) == value

    show("slide from 97% to 85% over 60 days", cases.SLIDE, "caught before it ends", bool, follow=180)
    show("nights alone, 95% to 75%", cases.NIGHTS, "one alert that names nights", names("shift", "night"))
    show("one of three products, 95% to 70%", cases.ONE_PRODUCT, "one alert that names it", names("product", "P2"))
    show("both products of a swinging mix", cases.EVERY_PRODUCT, "one alert that names none", names("product", None))
    show("95%, 0% for two days, then 85%", cases.PARTIAL_REPAIR, "one open alert", stays_one)
    show("88%, 97% for two months, then 88%", cases.LOST_FIX, "caught", bool, change=880)
    new_model = cases.TYPICAL.but(new_model_every=REFERENCE)
    show("typical, with a new model", new_model, "one alert that names it", names("model", "v1"), follow=REFERENCE)
    show("typical, after only 30 shifts", cases.TYPICAL, "caught", bool, change=30)
    under = Line(10, 0.85, 0.85, target=0.90)
    show("85% from the first day, target 90%", under, "one open alert", stays_one, change=0)


def untuned(options):
    header("Drop", "Oracle", "False alerts", "Delay", "× oracle", "One open alert")
    for name, line in {"95% to 90%": cases.TYPICAL.but(after=0.90), **cases.UNTUNED_DROPS}.items():
        rng = generator(options, f"untuned {name}")
        oracle, results = oracle_delay(line, *peer_counts(rng, line)), outcomes(rng, line, options.drops // 2)
        ours, rate = mean_delay(results), false_alerts(rng, line, options.years // 2)
        one = share([result for result in results if result.findings], stays_one)
        row(name, f"{oracle:.1f}", f"{rate:.2f}", f"{ours:.1f}", f"{ours.value / oracle:.2f}", f"{one:.0%}")
    header("No real drop", "False alerts a line-year")
    for name, line in cases.UNTUNED_CALM.items():
        row(name, f"{false_alerts(generator(options, name), line, options.years // 2):.2f}")


def guided(options):
    header("Fall", "Shifts of record", "Guided audit", "Even audit", "One open alert", "Earliest onset in time")
    falls = dict(scored_cases.FALLS)
    if scored_cases.CASTINGS.is_dir():
        falls["real castings, resnet18 to baseline"] = scored_cases.castings_fall(scored_cases.CASTINGS), REFERENCE
    for name, (line, record) in falls.items():
        ours, even = (
            outcomes(generator(options, name), one, options.drops // 4, change=record, follow=600)
            for one in (line, line.but(audit="even"))
        )
        found = [result for result in ours if result.findings]
        shares = (f"{share(found, holds):.0%}" for holds in (stays_one, lambda result: result.contained))
        row(name, record, f"{mean_delay(ours):.0f}", f"{mean_delay(even):.0f}", *shares)


def guided_calm(options):
    header("No real drop", "False alerts a line-year")
    for name, line in scored_cases.CALM.items():
        row(name, f"{false_alerts(generator(options, name), line, options.years // 2):.2f}")


def forecast(options):
    """What `inspector audit` foretells, beside the median delay of the rules."""
    header("Defects a shift, and the fall", "Audit", "Forecast", "Simulated")
    for defects, before, after, record in ((50, 0.95, 0.85, 90), (50, 0.99, 0.95, 90), (12, 0.9, 0.75, 400)):
        for audit, size in (("guided", 0.01), ("guided", 0.04), ("even", 0.04)):
            stage = scored_cases.USUAL.but(recall=before, defects=defects, audit=audit, share=size)
            outlook = Outlook(before, before - after, defects, 0.004, record, 0.5)
            name, line = f"{defects}; {before:.0%} to {after:.0%}", scored_cases.steady(stage, recall=after)
            results = outcomes(generator(options, name), line, options.drops // 8, change=record, follow=600)
            delay = np.median([result.delay for result in results])
            row(name, f"{size:.0%} {audit}", f"{outlook.delays(*stage.bands()).slide:.0f}", f"{delay:.0f}")


def effort(options):
    header("Recall falls", "Defect rate", "Audit", "Audited passes, by formula", "Simulated", "Shifts")
    for before, after in ((0.99, 0.95), (0.95, 0.90), (0.95, 0.80), (0.95, 0.50)):
        for rate, audit in ((0.005, 0.05), (0.02, 0.01)):
            line, passes = Line(UNITS * rate, before, after, audit=audit), UNITS * (1 - rate * after)
            told = effort_to_see(
                before, after, defects_per_shift=line.defects, passes_per_shift=passes, audit_share=audit
            )
            results = outcomes(generator(options, str(line)), line, options.drops // 4, change=YEAR, follow=400)
            shifts = mean_delay(results).value
            audited = (f"{round(count, -2):,.0f}" for count in (told.audited_passes, shifts * passes * audit))
            row(f"{before:.0%} to {after:.0%}", f"{rate:.1%}", f"{audit:.0%}", *audited, f"{shifts:.0f}")


def speed(options):
    header("Record", "CPU seconds")
    three = Line(cases.even_mix(3, 5), cases.products(0.98, 0.95, 0.90))
    for name, line, lines, length in (
        ("8 lines, 90 days", cases.TYPICAL, 8, 270),
        ("50 lines, 3 years", cases.TYPICAL, 50, 3 * YEAR),
        ("the same with 3 products in every shift", three, 50, 3 * YEAR),
    ):
        rng = generator(options, name)
        plant = [simulate(rng, line, length) for _ in range(lines)]
        began = time.process_time()
        for shifts in plant:
            judge_recall(Record(shifts), target=0.9)
        row(name, f"{time.process_time() - began:.2f}")


PARTS = {
    part.__name__: part
    for part in (scenarios, calm, late, life, shapes, untuned, guided, guided_calm, forecast, effort, speed)
}


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("parts", nargs="*", metavar="PART", help=f"any of {', '.join(PARTS)}; default: all")
    parser.add_argument("--years", type=int, default=400, help="calm line-years for each row")
    parser.add_argument("--drops", type=int, default=1000, help="drops for each row")
    parser.add_argument("--seed", type=int, default=0)
    options = parser.parse_args()
    if unknown := set(options.parts) - set(PARTS):
        parser.error(f"no part named {', '.join(sorted(unknown))}; choose from {', '.join(PARTS)}")
    for name in options.parts or PARTS:
        PARTS[name](options)


if __name__ == "__main__":
    main()
