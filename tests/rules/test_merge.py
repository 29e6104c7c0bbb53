"""Findings are written as their shifts: (earliest onset, onset, detected, worsened, resolved)."""

from datetime import UTC, datetime, timedelta

import pytest

from inspector.core.evidence import RecallBelowTarget, RejectRate
from inspector.core.finding import Finding
from inspector.rules.merge import merge_collapses

FIRST_SHIFT = datetime(2026, 1, 5, tzinfo=UTC)
FIGURES = {"level": 0.4, "present_level": 0.4, "caught": 4, "escaped": 6, "target": 0.9, "log10_evidence": 4}
COLLAPSE = RejectRate(measure="rejects", count=0, expected=20, units=1000, direction="down", model=None, accepted=False)
JUMP = RejectRate(measure="rejects", count=200, expected=20, units=1000, direction="up", model=None, accepted=False)


def finding(evidence, *shifts):
    times = (None if shift is None else FIRST_SHIFT + timedelta(hours=8 * shift) for shift in shifts)
    names = ("earliest_onset", "onset", "detected", "worsened", "resolved")
    return Finding(evidence=evidence, line="3", **dict(zip(names, times, strict=False)))


def low(*shifts, collapse=None):
    return finding(RecallBelowTarget(**FIGURES, model=None, previous_model=None, collapse=collapse), *shifts)


def fall(*shifts):
    return finding(COLLAPSE, *shifts)


APART = {
    "no collapse": ([low(8, 10, 15)], []),
    "no recall finding": ([], [fall(9, 10, 10)]),
    "a jump": ([low(8, 10, 15)], [finding(JUMP, 9, 10, 10)]),
    "the collapse ended as recall was detected": ([low(8, 10, 15)], [fall(9, 10, 10, None, 15)]),
    "recall came back as the collapse was detected": ([low(8, 10, 15, None, 20)], [fall(19, 20, 20)]),
}
MERGED = {
    "a collapse seen first gives its earlier dates": ([low(8, 10, 15)], [fall(7, 9, 9)], [low(7, 10, 9)]),
    "a collapse seen later changes nothing": ([low(8, 10, 15)], [fall(14, 15, 17)], [low(8, 10, 15)]),
    "a collapse that begins later is worse, and is told": (
        [low(8, 10, 15)],
        [fall(15, 16, 17)],
        [low(8, 10, 15, 17, collapse=COLLAPSE)],
    ),
    "a later collapse that is over is not told": ([low(8, 10, 15)], [fall(15, 16, 17, None, 22)], [low(8, 10, 15, 17)]),
    "the latest worsening stands": ([low(8, 10, 15, 30)], [fall(15, 16, 17, None, 22)], [low(8, 10, 15, 30)]),
    "a collapse that outlasts recall stands alone from then": (
        [low(8, 10, 15, None, 20)],
        [fall(9, 10, 10)],
        [low(8, 10, 10, None, 20), fall(9, 10, 20)],
    ),
    "but not once it is over too": (
        [low(8, 10, 15, None, 20)],
        [fall(9, 10, 10, None, 25)],
        [low(8, 10, 10, None, 20)],
    ),
    "it joins the first of two, and waits for the last": (
        [low(8, 10, 15, None, 20), low(24, 25, 30)],
        [fall(9, 10, 10)],
        [low(8, 10, 10, None, 20), low(24, 25, 30)],
    ),
}


@pytest.mark.parametrize(("recall", "rates"), APART.values(), ids=APART)
def test_separate_problems_stay_as_they_are(recall, rates):
    assert merge_collapses(recall, rates) == recall + rates


@pytest.mark.parametrize(("recall", "rates", "merged"), MERGED.values(), ids=MERGED)
def test_a_collapse_beside_low_recall_is_one_problem(recall, rates, merged):
    assert merge_collapses(recall, rates) == merged
