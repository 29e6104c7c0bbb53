"""The recall rules on records written by hand. Shifts are numbered from 0, three a day."""

import json
from dataclasses import asdict
from datetime import date

import numpy as np
import pytest

from benchmarks.detection.lines import frame, starts
from inspector.core.kinds import Kind
from inspector.rules.recall import effort_to_see, judge_recall
from inspector.rules.record import Record
from inspector.text.messages import wording

pytestmark = pytest.mark.filterwarnings("error")

AT = starts(4000)


def record(*stretches, defects=100, **settings):
    """Each stretch is (caught in a shift, shifts). A list of catches repeats shift by shift."""
    caught = np.concatenate([np.resize(catches, shifts) for catches, shifts in stretches])
    return frame(caught, defects - caught, **settings)


def findings(shifts, **settings):
    return judge_recall(Record(shifts), **settings).findings


def by_product(*stretches):
    """Each stretch is (caught of 100 for each product, shifts), with None for a product not made."""
    caught = np.array([catches for catches, shifts in stretches for _ in range(shifts)], dtype=float)
    shifts = frame(np.nan_to_num(caught).astype(int), np.nan_to_num(100 - caught).astype(int))
    return shifts[~np.isnan(caught.ravel())]


def test_a_drop_says_what_fell_when_and_why():
    shifts = record((97, 50), (84, 2), model=["v7"] * 50 + ["v8"] * 2)
    [drop] = findings(shifts, target=0.9)
    assert wording(drop).message == (
        "Line 3 recall fell from 97% to 84% (168 of 200 defects caught) "
        "since the night shift of 21 January, when model v8 went in."
    )
    assert (drop.kind, drop.line, drop.resolved, drop.worsened) == (Kind.RECALL_DROP, "3", None, None)
    assert (drop.earliest_onset, drop.onset, drop.detected) == (AT[49], AT[50], AT[50])
    evidence = asdict(drop.evidence)
    assert json.dumps(evidence, allow_nan=False, default=str)
    assert evidence.pop("log10_evidence") > 3
    assert evidence == {
        "baseline": pytest.approx(0.97),
        "baseline_from": AT[0],
        "level": 0.84,
        "present_level": 0.84,
        "target": 0.9,
        "caught": 168,
        "escaped": 32,
        "shift": None,
        "product": None,
        "model": "v8",
        "previous_model": "v7",
        "repaired": None,
        "accepted": False,
        "fully_verified": True,
        "since": {"name": "night", "day": date(2026, 1, 21)},
        "collapse": None,
        "worst_types": (),
    }


@pytest.mark.parametrize(("line", "subject"), [("", "Recall"), ("Line 3", "Line 3 recall"), ("L1", "Line L1 recall")])
def test_the_line_is_named_once(line, subject):
    assert wording(findings(record((97, 20), (50, 2), line=line))[0]).message.startswith(f"{subject} fell")


@pytest.mark.parametrize("target", [None, 0.9])
def test_twenty_defects_all_passed_alert_as_the_only_shift(target):
    [finding] = findings(frame([0], [20]), target=target)
    assert (finding.kind, finding.evidence.level) == (Kind.RECALL_BELOW_TARGET, 0)


@pytest.mark.parametrize("healthy", [1, 3, 300])
@pytest.mark.parametrize("target", [None, 0.9])
def test_twenty_defects_all_passed_after_a_healthy_record_are_one_drop(healthy, target):
    [drop] = findings(record((19, healthy), (0, 1), defects=20), target=target)
    assert (drop.kind, drop.detected) == (Kind.RECALL_DROP, AT[healthy])


@pytest.mark.parametrize("perfect", [5, 90, 3000])
def test_one_escape_after_a_perfect_record_is_no_alert(perfect):
    assert findings(record((50, perfect), (49, 1), defects=50, model=["a"] * perfect + ["b"]), target=0.99) == []


@pytest.mark.parametrize(
    "shifts",
    [
        frame([0], [0]),
        frame([0], [0])[:0],
        record((0, 9), audit=np.nan),
        record((0, 9)).assign(reject_weight=np.nan),
        record((0, 9)).assign(withheld=True),
    ],
    ids=["no defects", "no shifts", "no audit", "no verified reject", "withheld"],
)
def test_shifts_without_evidence_give_no_alert_and_no_baseline(shifts):
    judgement = judge_recall(Record(shifts), target=0.9)
    assert judgement.findings == []
    assert len(judgement.baseline) == len(shifts)
    assert judgement.baseline.isna().all()


def test_a_million_defects_a_shift_do_not_overflow():
    [drop] = findings(record((990_000, 20), (0, 3), (990_000, 9), defects=1_000_000), target=0.95)
    assert (drop.detected, drop.evidence.repaired, drop.resolved) == (AT[20], AT[23], AT[25])


@pytest.mark.parametrize(("before", "after"), [(1, 1), (2, 2), (3, 1), (30, 30)])
@pytest.mark.parametrize("target", [None, 0.95])
def test_a_weaker_model_is_one_drop_that_names_it(before, after, target):
    shifts = record((451, before), (386, after), defects=453, model=["resnet18"] * before + ["baseline"] * after)
    [drop] = findings(shifts, target=target)
    assert (drop.kind, drop.onset, drop.evidence.previous_model) == (Kind.RECALL_DROP, AT[before], "resnet18")
    assert wording(drop).message.endswith("when model baseline went in.")


def test_a_model_change_in_an_unaudited_shift_is_still_the_onset():
    audit = np.where(np.isin(np.arange(40), [30, 31, 32]), np.nan, 1)
    [drop] = findings(record((97, 30), (70, 10), audit=audit, model=["a"] * 30 + ["b"] * 10))
    assert (drop.onset, drop.detected, drop.evidence.model) == (AT[30], AT[33], "b")


def test_an_old_model_change_is_not_blamed():
    [drop] = findings(record((97, 60), (70, 10), model=["a"] * 30 + ["b"] * 40))
    assert drop.evidence.model is None


def test_a_partial_audit_is_weighted():
    [drop] = findings(frame([950] * 30 + [800] * 10, [5] * 30 + [20] * 10, audit=0.1))
    assert "from 95% to 80% (estimated from 8,000 caught and 200 found in audited passes)" in wording(drop).message


def test_a_larger_audit_is_no_drop():
    assert findings(frame([950] * 60, [5] * 30 + [50] * 30, audit=[0.1] * 30 + [1] * 30), target=0.9) == []


def test_a_containment_sort_is_no_drop():
    assert findings(record((95, 60)).assign(other_escapes=[0] * 57 + [400] * 3), target=0.9) == []


def test_a_lasting_drop_never_becomes_the_baseline():
    judgement = judge_recall(Record(record((95, 30), (85, 3000))))
    assert [(drop.resolved, drop.worsened) for drop in judgement.findings] == [(None, None)]
    assert np.isnan(judgement.baseline.iloc[0])
    assert judgement.baseline.iloc[1:].to_numpy() == pytest.approx(0.95)


def test_a_further_fall_worsens_the_same_finding():
    [drop] = findings(record((95, 50), (80, 30), (30, 20)), target=0.9)
    assert (drop.worsened, drop.evidence.present_level) == (AT[80], 0.3)


def test_a_partial_repair_resolves_nothing():
    [drop] = findings(record((95, 50), (0, 6), (85, 300)))
    assert (drop.resolved, drop.worsened) == (None, None)
    assert wording(drop).message.endswith("It is now 85%.")


def test_a_repair_ends_both_rules_and_a_relapse_is_a_new_finding():
    first, second = findings(record((95, 50), (70, 10), (95, 40), (70, 10)), target=0.9)
    assert AT[60] < first.resolved < AT[70]
    assert first.evidence.level == 0.7
    assert (second.onset, second.evidence.baseline) == (AT[100], pytest.approx(0.95))


def test_lack_of_truth_resolves_nothing():
    [drop] = findings(record((95, 50), (70, 5), (100, 900), audit=[1] * 55 + [np.nan] * 900))
    assert drop.resolved is None


def test_provisional_shifts_open_but_never_resolve():
    shifts = record((95, 50), (60, 5), (95, 30), provisional=np.arange(85) >= 50)
    assert [drop.resolved for drop in findings(shifts, target=0.9)] == [None]
    shifts = record((70, 20), (99, 60), provisional=np.arange(80) >= 20)
    assert [shortfall.resolved for shortfall in findings(shifts, target=0.9)] == [None]


def test_provisional_shifts_never_enter_the_baseline():
    judgement = judge_recall(Record(record((90, 30), (100, 90), (90, 30), provisional=np.arange(150) >= 30)))
    assert judgement.findings == []
    assert judgement.baseline.iloc[-1] == pytest.approx(0.9)


def test_a_return_to_a_baseline_under_the_target_is_not_silent():
    found = findings(record((88, 6), (50, 20), (88, 60)), target=0.9)
    assert [(finding.kind, finding.resolved is None) for finding in found] == [
        (Kind.RECALL_DROP, False),
        (Kind.RECALL_BELOW_TARGET, True),
    ]
    assert found[1].detected == found[0].resolved


def test_accepting_ends_the_drop_but_not_the_target_or_the_watch():
    judgement = judge_recall(Record(record((95, 50), (80, 60), (50, 20))), target=0.9, accepted=[AT[70]])
    accepted, shortfall, further = judgement.findings
    assert (accepted.resolved, accepted.evidence.accepted) == (AT[69], True)
    assert (shortfall.kind, shortfall.detected, shortfall.resolved) == (Kind.RECALL_BELOW_TARGET, AT[69], None)
    assert (further.onset, further.evidence.baseline) == (AT[110], pytest.approx(0.8))
    assert judgement.baseline[[AT[69], AT[70]]].tolist() == pytest.approx([0.95, 0.8])


def test_late_truth_does_not_move_an_acceptance():
    shifts = record((95, 50), (80, 30), audit=[1] * 60 + [np.nan] * 20)
    drop, shortfall = findings(shifts, target=0.9, accepted=[AT[70]])
    assert drop.resolved == shortfall.detected == AT[69]


def test_an_acceptance_before_a_drop_does_not_cover_it():
    assert [drop.resolved for drop in findings(record((95, 50), (80, 30)), accepted=[AT[0], AT[40]])] == [None]


@pytest.mark.parametrize("healthy", [0, 30])
def test_without_a_target_any_level_can_be_accepted(healthy):
    [finding] = findings(record((95, healthy), (20, 30)), accepted=[AT[100]])
    assert finding.resolved == AT[healthy + 29]


def test_a_lasting_rise_becomes_the_baseline_and_a_short_one_does_not():
    [drop] = findings(record((88, 600), (97, 60), (88, 20)))
    assert (drop.evidence.baseline, drop.evidence.baseline_from) == (pytest.approx(0.97), AT[600])
    assert findings(record((88, 600), (99, 15), (88, 100))) == []


@pytest.mark.parametrize("scale", [1, 100])
def test_a_drop_on_nights_is_one_finding_that_names_them(scale):
    shifts = record((96 * scale, 60), (np.array([96, 96, 60]) * scale, 60), (96 * scale, 30), defects=100 * scale)
    [drop] = findings(shifts, target=0.9)
    assert wording(drop).message.startswith("Line 3 recall on the night shift fell from 96% to 60%")
    assert (drop.evidence.shift, drop.worsened) == ("night", None)
    assert drop.resolved > AT[120]


def test_a_drop_on_two_shifts_of_three_does_not_end_every_morning():
    [drop] = findings(record((990, 60), ([990, 900, 900], 90), defects=1000), target=0.95)
    assert (drop.resolved, drop.evidence.shift) == (None, None)


def test_accepted_weak_nights_leave_one_shortfall():
    shifts = record((990, 60), ([990, 990, 650], 90), defects=1000)
    assert [finding.resolved for finding in findings(shifts, target=0.9, accepted=[AT[75]])] == [AT[74], None]


def test_one_bad_night_does_not_blame_nights():
    [drop] = findings(record((19, 50), (0, 1), (19, 30), defects=20))
    assert drop.evidence.shift is None
    assert drop.resolved is not None


def test_a_drop_that_spreads_from_nights_worsens_and_loses_its_name():
    [drop] = findings(record((96, 60), ([96, 96, 60], 60), (60, 30)))
    assert (drop.evidence.shift, drop.worsened) == (None, AT[120])


def test_nights_that_were_always_a_little_weaker_are_no_drop():
    assert findings(record(([96, 96, 88], 900))) == []


def test_a_new_or_weaker_product_is_no_drop_but_counts_against_the_target():
    shifts = by_product(([98, None], 60), ([98, 70], 30), ([None, 70], 60))
    assert findings(shifts) == []
    assert [finding.kind for finding in findings(shifts, target=0.9)] == [Kind.RECALL_BELOW_TARGET]


def test_a_drop_in_one_product_is_named_and_outlasts_a_changeover():
    [drop] = findings(by_product(([98, 90], 60), ([98, 60], 10), ([98, None], 90)))
    assert wording(drop).message.startswith("Line 3 recall on product P2 fell from 90% to 60%")
    assert drop.resolved is None


def test_a_changeover_to_a_product_that_never_fell_is_no_repair():
    cycle = [([70, None, None], 9), ([None, 70, None], 9), ([None, None, 95], 9)]
    [drop] = findings(by_product(([95, 95, 95], 60), *cycle * 4))
    assert (drop.resolved, drop.evidence.product) == (None, None)


def test_plain_text_columns_and_any_index_give_the_same_findings():
    shifts = by_product(([98, 90], 60), ([98, 60], 10))
    plain = shifts.astype(dict.fromkeys(["line", "shift", "model", "product"], "str")).set_axis([7] * len(shifts))
    assert findings(plain) == findings(shifts) != []


@pytest.mark.parametrize("settings", [{"target": 90}, {"target": 0}, {"false_alerts_per_year": 0}])
def test_impossible_settings_are_refused(settings):
    with pytest.raises(ValueError, match="above 0"):
        judge_recall(Record(record((95, 3))), **settings)


def test_a_smaller_drop_or_audit_takes_longer_to_see():
    def effort(level, audit):
        return effort_to_see(0.95, level, defects_per_shift=100, passes_per_shift=20_000, audit_share=audit)

    assert effort(0.9, 0.01).shifts > effort(0.9, 0.05).shifts > effort(0.8, 0.05).shifts > effort(0, 1).shifts == 1
    assert effort(0.8, 0.05).audited_passes == pytest.approx(1000 * effort(0.8, 0.05).shifts)
    with pytest.raises(ValueError, match="under the baseline"):
        effort(0.96, 0.05)
