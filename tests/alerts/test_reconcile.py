"""How a night's findings open, continue and end the stored alerts."""

from dataclasses import replace

import pytest

from inspector.alerts.life import reconcile
from inspector.core.alert import Resolution, State, Step
from inspector.core.finding import Watched
from tests.alerts.examples import BAD_ROWS, BELOW_TARGET, COLLAPSE, DROP, JUMP, NO_DATA, alert, day, finding

FIRST_RUN, NOW = day(5), day(30)
ACKNOWLEDGED = {"state": State.ACKNOWLEDGED, "acknowledged_at": day(12), "acknowledged_by": "QE", "note": "Lens"}
ACCEPTED = alert(finding(resolved=15), resolution=Resolution.ACCEPTED, accepted_at=day(15))


def changes(alerts, findings, retired=()):
    return reconcile(alerts, findings, [Watched(line) for line in retired], FIRST_RUN, NOW)


@pytest.mark.parametrize(
    ("found", "step", "state", "resolution"),
    [
        (finding(), Step.OPENED, State.OPEN, None),
        (finding(onset=1), Step.OPENED, State.OPEN, None),
        (finding(onset=1, resolved=5), Step.RECORDED, State.RESOLVED, Resolution.RECOVERED),
        (finding(onset=1, resolved=6), Step.CAME_AND_WENT, State.RESOLVED, Resolution.RECOVERED),
    ],
    ids=["lasting", "lasting since before the first run", "over by the first run", "over since the first run"],
)
def test_a_new_finding_becomes_an_alert(found, step, state, resolution):
    [change] = changes([], [found])
    assert (change.step, change.before) == (step, None)
    assert change.alert == alert(found, state=state, resolution=resolution, opened_at=NOW, message=change.alert.message)


# The stored alert and tonight's finding; then the step, and the alert's state and resolution.
OPEN, SEEN = (State.OPEN, None), (State.ACKNOWLEDGED, None)
RECOVERED, NEW_BASELINE = (State.RESOLVED, Resolution.RECOVERED), (State.RESOLVED, Resolution.ACCEPTED)
CONTINUED = {
    "late truth moves the onset": (alert(), finding(onset=8), Step.UPDATED, OPEN),
    "an acknowledgement stays": (alert(**ACKNOWLEDGED), finding(onset=8), Step.UPDATED, SEEN),
    "recovery": (alert(), finding(resolved=20), Step.RESOLVED, RECOVERED),
    "recovery after worsening": (alert(), finding(worsened=15, resolved=20), Step.RESOLVED, RECOVERED),
    "ended by accepting": (alert(accepted_at=day(20)), finding(resolved=20), Step.RESOLVED, NEW_BASELINE),
    "recovery after accepting": (alert(accepted_at=day(20)), finding(resolved=21), Step.RESOLVED, RECOVERED),
    "late truth moves the end": (alert(finding(resolved=20)), finding(resolved=21), Step.UPDATED, RECOVERED),
    "it had not ended": (alert(finding(resolved=20)), finding(), Step.REOPENED, OPEN),
    "worse": (alert(**ACKNOWLEDGED), finding(worsened=15), Step.REOPENED, OPEN),
    "worse again": (alert(finding(worsened=15)), finding(worsened=16), Step.REOPENED, OPEN),
    "worse, as known": (alert(finding(worsened=15), **ACKNOWLEDGED), finding(worsened=15), Step.UPDATED, SEEN),
    "worse before the fix": (alert(fixed_at=day(16), **ACKNOWLEDGED), finding(worsened=15), Step.UPDATED, SEEN),
    "worse after the fix": (alert(fixed_at=day(14), **ACKNOWLEDGED), finding(worsened=15), Step.REOPENED, OPEN),
    "truth confirms a collapse": (alert(finding(COLLAPSE), **ACKNOWLEDGED), finding(), Step.CONFIRMED, SEEN),
    "a low recall becomes a drop": (alert(finding(BELOW_TARGET)), finding(), Step.UPDATED, OPEN),
    "a drop becomes a collapse": (alert(), finding(COLLAPSE), Step.UPDATED, OPEN),
    "bad rows spread to other lines": (alert(finding(BAD_ROWS)), finding(BAD_ROWS, None), Step.UPDATED, OPEN),
    "it begins as the alert ends": (alert(finding(resolved=20)), finding(onset=20), Step.REOPENED, OPEN),
    "it ends as the alert begins": (alert(), finding(onset=7, resolved=10), Step.RESOLVED, RECOVERED),
    "an accepted drop stays so": (ACCEPTED, finding(resolved=15), Step.UPDATED, NEW_BASELINE),
}


@pytest.mark.parametrize(("before", "found", "step", "outcome"), CONTINUED.values(), ids=CONTINUED)
def test_a_finding_of_the_same_problem_continues_its_alert(before, found, step, outcome):
    [change] = changes([before], [found])
    after = change.alert
    assert (change.step, change.before, (after.state, after.resolution)) == (step, before, outcome)
    assert (after.id, after.opened_at) == (before.id, before.opened_at)
    assert (after.evidence, after.onset, after.resolved) == (found.evidence, found.onset, found.resolved)
    assert changes([after], [found]) == []


def test_worsening_before_the_known_onset_is_not_news():
    assert [change.step for change in changes([alert()], [finding(onset=7, worsened=9)])] == [Step.UPDATED]


def test_reopening_forgets_what_was_done_about_the_alert():
    [change] = changes([alert(fixed_at=day(14), **ACKNOWLEDGED)], [found := finding(worsened=15)])
    assert change.alert == alert(found, message=change.alert.message)


@pytest.mark.parametrize(("found", "kept"), [(None, 15), (14, 15), (16, 16)])
def test_the_time_of_worsening_only_moves_forward(found, kept):
    [change] = changes([alert(finding(worsened=15))], [finding(worsened=found)])
    assert change.alert.worsened == day(kept)


SEPARATE = {
    "another line": (alert(), finding(line="L2")),
    "another kind": (alert(), finding(NO_DATA)),
    "a jump in rejects lets nothing through": (alert(finding(COLLAPSE)), finding(JUMP)),
    "another topic": (alert(finding(JUMP, topic="rejects")), finding(JUMP, topic="catches")),
    "other bad rows": (alert(finding(BAD_ROWS, topic="lost")), finding(BAD_ROWS, topic="unknown")),
    "bad rows that come back": (alert(finding(BAD_ROWS, resolved=20)), finding(BAD_ROWS)),
    "it begins after the alert ended": (alert(finding(resolved=20)), finding(onset=21)),
    "it ended before the alert began": (alert(), finding(onset=6, resolved=9)),
    "the target after an accepted drop": (ACCEPTED, finding(BELOW_TARGET)),
}


@pytest.mark.parametrize(("before", "found"), SEPARATE.values(), ids=SEPARATE)
def test_a_finding_of_another_problem_gets_an_alert_of_its_own(before, found):
    new, *others = changes([before], [found])
    assert (new.alert.id, new.before) == (2, None)
    assert [(one.alert.id, one.step) for one in others] == ([] if before.resolved else [(1, Step.RESOLVED)])


@pytest.mark.parametrize(
    ("evidence", "retired", "resolution"),
    [
        (DROP, [], Resolution.WITHDRAWN),
        (DROP, ["L2"], Resolution.WITHDRAWN),
        (DROP, ["L1"], Resolution.RETIRED),
        (BAD_ROWS, [], Resolution.RECOVERED),
        (BAD_ROWS, ["L1"], Resolution.RETIRED),
    ],
)
def test_an_alert_that_no_rule_reports_is_closed_once(evidence, retired, resolution):
    [change] = changes([before := alert(finding(evidence), **ACKNOWLEDGED)], [], retired)
    assert (change.step, change.before) == (Step.RESOLVED, before)
    assert change.alert == replace(before, state=State.RESOLVED, resolved=NOW, resolution=resolution)
    assert changes([change.alert], [], retired) == []


# Tonight's finding, the stored finding that it continues, and one that overlaps it too.
RIVALS = {
    "same detection before later": (finding(resolved=25), finding(resolved=20), finding(onset=22)),
    "still open before ended": (finding(), finding(onset=22), finding(resolved=20)),
    "same kind before nearer": (finding(), finding(onset=14), finding(COLLAPSE)),
    "nearer detection": (finding(), finding(onset=11), finding(onset=8)),
}


@pytest.mark.parametrize(("found", "best", "rival"), RIVALS.values(), ids=RIVALS)
def test_a_finding_that_overlaps_two_alerts_continues_the_closer_match(found, best, rival):
    assert changes([alert(rival, id=1), alert(best, id=2)], [found])[0].alert.id == 2


def test_of_two_equal_matches_the_older_alert_continues():
    assert changes([alert(finding(onset=9), id=2), alert(finding(onset=11), id=1)], [finding()])[0].alert.id == 1


def test_an_alert_that_late_truth_splits_in_two_stays_with_the_part_that_lasts():
    found = [finding(onset=9, resolved=15), finding(onset=20)]
    assert [(one.alert.id, one.step) for one in changes([alert()], found)] == [
        (2, Step.CAME_AND_WENT),
        (1, Step.UPDATED),
    ]


def test_an_alert_stays_with_the_finding_that_opened_it_though_a_later_one_lasts():
    found = [finding(resolved=15), finding(onset=20)]
    assert [(one.alert.id, one.step) for one in changes([alert()], found)] == [(1, Step.RESOLVED), (2, Step.OPENED)]


def test_new_ids_follow_the_highest_in_the_order_of_detection_then_line_then_kind():
    found = [finding(line="L3", onset=6), finding(BAD_ROWS, None), finding(NO_DATA), finding(), finding(line="L2")]
    opened = [one.alert for one in changes([alert(finding(onset=1, resolved=3), id=7)], found[::-1])]
    assert [(one.id, one.line, one.kind) for one in opened] == [
        (number, one.line, one.kind) for number, one in enumerate(found, start=8)
    ]
