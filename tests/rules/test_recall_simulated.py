"""The recall rules on seeded random lines: a quick part of benchmarks/detection, and what must always hold."""

import numpy as np
import pytest
from scipy.stats import betabinom

from benchmarks.detection import cases
from benchmarks.detection.lines import SCENARIOS, Line, frame, simulate, starts
from benchmarks.detection.measure import Mean, false_alerts, mean_delay, outcomes, share, stays_one
from inspector.core.kinds import Kind
from inspector.rules.recall import effort_to_see, judge_recall, likelihood, onset
from inspector.rules.record import Record
from inspector.text.messages import wording

pytestmark = pytest.mark.filterwarnings("error")

# The mean delays of a rule that is told the true recalls, at 0.5 false alerts a year.
ORACLE = {"sparse": 9.2, "typical": 9.6, "tight": 5.5, "noisy": 1.7, "uneven": 2.0, "audited": 8.1, "blind": 1.0}


def test_delays_stay_close_to_the_oracles():
    rng = np.random.default_rng(0)
    delays = [mean_delay(outcomes(rng, SCENARIOS[name], 60, follow=60)).value / ORACLE[name] for name in ORACLE]
    assert np.mean(delays) <= 1.3


def test_calm_lines_keep_the_budget():
    rng = np.random.default_rng(0)
    assert Mean.of([false_alerts(rng, line, 8).value for line in (SCENARIOS | cases.CALM).values()]).value <= 0.5


def test_a_lasting_drop_stays_one_open_alert():
    assert share(outcomes(np.random.default_rng(0), cases.TYPICAL.but(target=0.9), 250), stays_one) >= 0.95


def test_the_effort_to_see_a_drop_is_about_what_the_rule_takes():
    told = effort_to_see(0.95, 0.8, defects_per_shift=100, passes_per_shift=20_000, audit_share=0.05)
    taken = mean_delay(outcomes(np.random.default_rng(0), SCENARIOS["audited"], 80, change=300, follow=50))
    assert told.shifts == pytest.approx(taken.value, rel=0.25)


def eventful_line(rng, length, products):
    """Random levels, audits, gaps in truth and models."""
    stretch = np.cumsum(rng.random(length) < 0.02)
    recall = rng.choice([0.0, 0.6, 0.85, 0.95, 0.95, 0.95, 1.0], (length, products))[stretch]
    recall[2::3] *= rng.choice([1, 1, 0.7], length)[stretch][2::3, None]
    defects = rng.poisson(rng.choice([0.5, 10, 300]), recall.shape) * (rng.random(recall.shape) < 0.8)
    caught, audit = rng.binomial(defects, recall), rng.choice([1, 0.2, np.nan], length, p=[0.6, 0.3, 0.1])
    escaped = rng.binomial(defects - caught, np.nan_to_num(audit)[:, None])
    return frame(caught, escaped, audit, model=(stretch // 2).astype(str), provisional=np.arange(length) > length - 9)


@pytest.mark.parametrize("seed", [*range(6), *(pytest.param(seed, marks=pytest.mark.slow) for seed in range(6, 60))])
def test_every_night_agrees_with_one_run_over_the_whole_record(seed):
    rng = np.random.default_rng(seed)
    length = 700
    shifts, times = eventful_line(rng, length, products=1 + seed % 3), starts(length)
    settings = {"target": [0.9, None][seed % 2], "accepted": [times[rng.integers(length)]]}
    whole = judge_recall(Record(shifts), **settings)
    for finding in whole.findings:
        assert finding.earliest_onset <= finding.onset <= finding.detected <= (finding.resolved or times[-1])
        assert "unknown" not in wording(finding).message
    for now in times[rng.choice(length, 8)]:
        settings_then = settings | {"accepted": [time for time in settings["accepted"] if time <= now]}
        night = judge_recall(Record(shifts[shifts["start"] < now]), **settings_then)
        assert [(finding.detected, finding.resolved) for finding in night.findings] == [
            (finding.detected, finding.resolved if finding.resolved and finding.resolved < now else None)
            for finding in whole.findings
            if finding.detected < now
        ]


def test_a_shortfall_that_proves_to_be_a_drop_keeps_its_detection():
    rng, line, turned = np.random.default_rng(0), Line(10, 0.95, 0.85, target=0.95), 0
    for _ in range(20):
        shifts = simulate(rng, line, 120, change=20)
        first = judge_recall(Record(shifts), target=line.target).findings[0]
        [then] = judge_recall(Record(shifts[shifts["start"] <= first.detected]), target=line.target).findings
        assert then.detected == first.detected
        turned += (then.kind, first.kind) == (Kind.RECALL_BELOW_TARGET, Kind.RECALL_DROP)
    assert turned


def test_the_likelihood_is_beta_binomial():
    caught, escaped, none = np.array([9.0, 0, 480]), np.array([1.0, 20, 20]), np.zeros(3)
    shares = np.array([0.05, 0.3])
    ours = likelihood.log_likelihood(
        likelihood.Sample(caught, escaped, none, none, none), np.log(shares / (1 - shares)), np.array(0.09), np.array(0)
    )
    theirs = betabinom.logpmf(escaped[:, None], (caught + escaped)[:, None], 1 / 0.09 / (1 - shares), 1 / 0.09 / shares)
    assert np.diff(ours) == pytest.approx(np.diff(theirs), rel=1e-4)


def test_the_sum_over_onsets_equals_its_recursion():
    log_ratios, log_priors = np.random.default_rng(0).normal(size=(2, 40, 3))
    total, expected = np.zeros(3), []
    for log_ratio, log_prior in zip(log_ratios, log_priors, strict=True):
        total = (total + np.exp(log_prior)) * np.exp(log_ratio)
        expected.append(total)
    assert np.exp(onset.shiryaev_roberts(log_ratios, log_priors)) == pytest.approx(np.array(expected))
    assert np.exp(onset.onset_evidence(log_ratios, log_priors)).sum() == pytest.approx(total.sum())
