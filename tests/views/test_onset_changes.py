"""Whether the audit is said to have changed near an onset."""

import numpy as np
import pandas as pd
import pytest

from inspector.views.onset_changes import audit_change

ONSET, DAY = pd.Timestamp("2026-03-15 06:00", tz="UTC"), pd.Timedelta(days=1)
USUAL = [300] * 14
# The passes audited of 1,000 on each of the 14 days before the onset and on those since, and the change to be told.
CASES = {
    "no change": (USUAL + [310] * 6, None),
    "results are not in yet": (USUAL + [0] * 6, None),
    "they stopped coming in before the onset": (USUAL[:-2] + [0] * 8, None),
    "only some are in": ([*USUAL, 280, 60, 10], None),
    "a weekly audit": ([900, 0, 0, 0, 0, 0, 0][::-1] * 2 + [0] * 6 + [900], None),
    "the audit was cut": (USUAL + [50] * 6, (0.3, 0.05)),
    "it paused": (USUAL + [0] * 4 + [300], (0.3, 0)),
    "it was raised": (USUAL + [900] * 4, (0.3, 0.9)),
}


@pytest.mark.parametrize("case", CASES)
def test_only_results_that_are_in_can_show_a_change_of_audit(case):
    audited, expected = CASES[case]
    start = ONSET + pd.to_timedelta(np.arange(len(audited)) - 14, "D")
    tallies = pd.DataFrame({"start": start, "end": start + DAY, "audited": audited})
    tallies = tallies.assign(units=1010, rejected=10, provisional=False)
    assert audit_change(tallies, ONSET, due=tallies["end"].max() - 2 * DAY) == expected
