"""The recall rules on simulated lines with scores. benchmarks/detection measures the same on many more."""

import numpy as np
import pytest

from benchmarks.detection.measure import false_alerts, outcomes, share, stays_one
from benchmarks.detection.scored_cases import CALM, FALLS

SLIDE, _ = FALLS["scores slide, 95% to 85%"]


def delays(results):
    return np.mean([result.delay for result in results])


def test_a_guided_audit_finds_a_slide_several_times_as_soon():
    guided, even = (outcomes(np.random.default_rng(0), one, 10) for one in (SLIDE, SLIDE.but(audit="even")))
    assert delays(guided) <= 20
    assert delays(even) > 4 * delays(guided)


@pytest.mark.slow
@pytest.mark.parametrize(
    ("line", "record"),
    [
        (SLIDE.but(audit="even"), 500),
        FALLS["half slide and half hide, 95% to 85%"],
        FALLS["a new kind hides, 95% to 85%, after a year"],
    ],
)
def test_a_lasting_drop_under_a_thin_audit_stays_one_open_alert(line, record):
    results = outcomes(np.random.default_rng(1), line, 40, change=record, follow=600)
    assert share([result for result in results if result.findings], stays_one) >= 0.9


@pytest.mark.slow
@pytest.mark.parametrize("name", ["even to guided", "good units drift up by 0.5", "a tenth always hid"])
def test_a_change_that_is_no_drop_keeps_within_the_budget(name):
    assert false_alerts(np.random.default_rng(0), CALM[name], 40).value <= 0.5
