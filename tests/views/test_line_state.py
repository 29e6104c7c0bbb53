from datetime import UTC, datetime, timedelta
from math import nan

import pytest

from inspector.analysis.keyed_figures import ShiftFigures
from inspector.analysis.truth_gaps import TruthGap
from inspector.core.alert import Alert, State
from inspector.core.codes import RecallStatus
from inspector.core.evidence import NoData, NoTruth
from inspector.core.figures import Figures
from inspector.views.line_state import LineFacts, LineState, line_state, recall_mark
from inspector.views.line_view import LineView

NOW = datetime(2026, 3, 20, 6, tzinfo=UTC)


def figures(**given):
    return Figures(**dict.fromkeys(Figures._fields, nan) | given)


def shift(days_ago, status=RecallStatus.MEASURED, provisional=False):
    end = NOW - timedelta(days=days_ago)
    own = figures(status=status, provisional=provisional)
    return ShiftFigures(own, start=end - timedelta(hours=8), end=end, line="L1", day=end.date(), shift="night")


def recall(low, high):
    return figures(recall=(low + high) / 2, recall_low=low, recall_high=high)


def alert(evidence):
    times = dict.fromkeys(("onset", "earliest_onset", "detected", "opened_at"), NOW)
    return Alert(id=1, line="L1", evidence=evidence, state=State.OPEN, message="", **times)


SILENCE, NO_TRUTH = alert(NoData(shifts=3, last_data=NOW)), alert(NoTruth())
FINE = {"shifts": [shift(1), shift(0)], "settled": recall(0.9, 0.99), "target": 0.9}
WAITING, BOUND = RecallStatus.AWAITING_TRUTH, RecallStatus.UPPER_BOUND
# Each case says how it differs from a line that is fine.
CASES = {
    "the interval just reaches the target": ({}, LineState.FINE),
    "the interval reaches under the target": ({"settled": recall(0.89, 0.99)}, LineState.TOO_LITTLE),
    "no settled shift since the repair": ({"settled": None}, LineState.TOO_LITTLE),
    "no defects": ({"settled": recall(nan, nan), "shifts": [shift(0, RecallStatus.NO_DEFECTS)]}, LineState.TOO_LITTLE),
    "no target, and near the baseline": ({"target": None, "baseline": 0.99}, LineState.FINE),
    "no target, and steadily poor": ({"target": None, "settled": recall(0.39, 0.41)}, LineState.TOO_LITTLE),
    "retired, whatever else": ({"retired": True, "alerts": [NO_TRUTH], "shifts": []}, LineState.RETIRED),
    "an alert": ({"alerts": [NO_TRUTH], "ends_unread": True}, LineState.ALERT),
    "only an alert for silence": ({"alerts": [SILENCE]}, LineState.NO_DATA),
    "silence and another alert": ({"alerts": [SILENCE, NO_TRUTH]}, LineState.ALERT),
    "no shifts": ({"shifts": []}, LineState.NO_DATA),
    "a long weekend": ({"shifts": [shift(4)]}, LineState.FINE),
    "longer than that": ({"shifts": [shift(4.1)]}, LineState.NO_DATA),
    "the last rows were all set aside": ({"ends_unread": True, "shifts": []}, LineState.INCOMPLETE),
    "unknown words lately": ({"shifts": [shift(6, RecallStatus.INCOMPLETE), shift(0)]}, LineState.INCOMPLETE),
    "unknown words a week ago": ({"shifts": [shift(7, RecallStatus.INCOMPLETE), shift(0)]}, LineState.FINE),
    "withheld": ({"shifts": [shift(1, RecallStatus.WITHHELD), shift(0)]}, LineState.WITHHELD),
    "incomplete comes before withheld": (
        {"shifts": [shift(1, RecallStatus.WITHHELD), shift(0, RecallStatus.INCOMPLETE)]},
        LineState.INCOMPLETE,
    ),
    "passes are never checked": ({"shifts": [shift(0, RecallStatus.NOT_MEASURABLE)]}, LineState.NOT_MEASURABLE),
    "no truth since a shutdown": ({"shifts": [shift(8), shift(0, WAITING)]}, LineState.AWAITING_TRUTH),
    "truth is overdue on the whole line": (
        {"gaps": [TruthGap("", "", "audits", 4, NOW.date())]},
        LineState.AWAITING_TRUTH,
    ),
    "truth is overdue at night": (
        {"gaps": [TruthGap("shift", "night", "audits", 4, NOW.date())]},
        LineState.UNMEASURED,
    ),
    "a part had no chance of an audit": ({"shifts": [shift(3, BOUND), shift(0)]}, LineState.UNMEASURED),
    "but that was mended": ({"shifts": [shift(9, BOUND), shift(6), shift(3), shift(0)]}, LineState.FINE),
    "or its results may be on their way": ({"shifts": [shift(3), shift(0, BOUND)]}, LineState.FINE),
    "nothing but an upper bound": ({"shifts": [shift(0, BOUND)], "settled": None}, LineState.UNMEASURED),
    "no truth for a day": ({"shifts": [shift(1), shift(0, WAITING)]}, LineState.FINE),
    "nothing has settled": ({"shifts": [shift(0, provisional=True)]}, LineState.PROVISIONAL),
    "only unsettled truth": ({"shifts": [shift(1, WAITING), shift(0, provisional=True)]}, LineState.PROVISIONAL),
    "the week runs from the newest settled shift": ({"shifts": [shift(9), shift(0, provisional=True)]}, LineState.FINE),
    "unsettled shifts fall short": ({"provisional": recall(0.5, 0.89)}, LineState.PROVISIONAL),
    "unsettled shifts may fall short": ({"provisional": recall(0.5, 0.9)}, LineState.FINE),
}


@pytest.mark.parametrize("case", CASES)
def test_the_state_of_a_line(case):
    changes, expected = CASES[case]
    assert line_state(LineFacts(**FINE | changes), NOW) is expected


@pytest.mark.parametrize(
    ("states", "expected"),
    [
        (["fine", "fine"], "fine"),
        (["fine", "retired", "not judged"], "fine"),
        (["fine", "no data"], "no data"),
        (["provisional", "fine", "not measurable"], "not measurable"),
        (["not judged", "retired"], "retired"),
    ],
)
def test_a_line_is_in_the_state_of_its_worst_station(states, expected):
    stations = [LineView("L1", NOW.date(), LineState(state), LineFacts([]), state) for state in states]
    assert LineView.of_stations(stations, []).state == expected


@pytest.mark.parametrize(
    ("target", "baseline", "seen", "mark"),
    [(0.3, 0.99, 0.9, 0.3), (None, 0.97, 0.8, 0.87), (None, nan, 0.8, 0.7), (None, nan, nan, 0.9), (None, 0.2, 1, 0.5)],
)
def test_the_mark_is_the_target_or_else_ten_points_under_the_usual_recall(target, baseline, seen, mark):
    assert recall_mark(target, baseline, seen) == mark
