"""Measures the product's own recall rules on simulated lines."""

from dataclasses import dataclass

import numpy as np

from benchmarks.detection.lines import draw, frame, starts
from benchmarks.detection.peers import CAP, REFERENCE
from inspector.rules.recall import judge_recall
from inspector.rules.record import Record


@dataclass(frozen=True)
class Mean:
    value: float
    error: float

    @classmethod
    def of(cls, values):
        return cls(float(np.mean(values)), float(np.std(values) / np.sqrt(len(values))))

    def __format__(self, spec):
        return f"{self.value:{spec}} ± {self.error:{spec}}"


@dataclass(frozen=True)
class Outcome:
    """Of one drop. Shifts are counted so that the first shift of the drop, or of the repair, is 1."""

    findings: list
    delay: int
    resolved: int | None
    contained: bool


def false_alerts(rng, line, years, budget=0.5):
    """A line-year, over a line's first 13 months."""
    days, counts = 395, []
    for _ in range(years):
        shifts = line.simulate(rng, days * line.shifts_a_day)
        counts.append(len(judge_recall(Record(shifts), target=line.target, false_alerts_per_year=budget).findings))
    return Mean.of(np.array(counts) * 365 / days)


def outcomes(rng, line, runs, change=REFERENCE, repair=None, follow=CAP):
    """Leaves out the runs in which a false alert is still open when the drop begins."""
    length = (repair or change) + follow
    times = starts(length, line.shifts_a_day)
    results = []
    for _ in range(runs):
        findings = judge_recall(Record(line.simulate(rng, length, change, repair)), target=line.target).findings
        findings = [finding for finding in findings if not finding.resolved or finding.resolved >= times[change]]
        if not findings:
            results.append(Outcome([], follow, None, contained=False))
        elif (first := findings[0]).detected >= times[change]:
            resolved = first.resolved and times.get_loc(first.resolved) - (repair or change) + 1
            delay = times.get_loc(first.detected) - change + 1
            results.append(Outcome(findings, delay, resolved, first.earliest_onset <= times[change]))
    return results


def mean_delay(results):
    return Mean.of([result.delay for result in results])


def share(results, holds):
    return float(np.mean([bool(result.findings) and bool(holds(result)) for result in results]))


def stays_one(result):
    return len(result.findings) == 1 and result.resolved is None


def false_alerts_with_late_truth(rng, line, years):
    """Judges every night. Each shift's truth arrives 0 to 10 days late, and an alert counts even if later withdrawn."""
    length, times = REFERENCE + 1095, starts(REFERENCE + 1095)
    counts = []
    for _ in range(years):
        shifts = frame(*draw(rng, line, length))
        arrives = np.arange(length) + rng.integers(0, 31, length)
        known, count = [], 0
        for now in range(REFERENCE, length + 1, 3):
            tonight = shifts[:now].assign(pass_weight=shifts["pass_weight"][:now].where(arrives[:now] < now))
            for finding in judge_recall(Record(tonight), target=line.target).findings:
                # Late truth moves an alert's dates. It is the same alert while its span overlaps one already seen.
                span = (finding.onset, finding.resolved or times[now - 1])
                same = [old for old in known if span[0] <= old[1] and old[0] <= span[1]]
                count += not same and now > REFERENCE
                known = [old for old in known if old not in same]
                known.append((min(old[0] for old in [span, *same]), max(old[1] for old in [span, *same])))
        counts.append(count)
    return Mean.of(counts)
