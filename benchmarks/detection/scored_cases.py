"""The lines of the benchmark that have scores: 5,000 units and 50 defects a shift, and a 1% guided audit."""

from pathlib import Path

import numpy as np
from scipy.special import ndtr

from benchmarks.detection.scored_lines import CUT, ScoredLine, Stage, castings

USUAL, EVEN = Stage(), Stage(audit="even")
HIDING = Stage(hidden=0.105)
CASTINGS = Path(__file__).parents[3] / "shared" / "data"


def steady(stage, target=None, **fall):
    return ScoredLine({0: stage}, fall, target)


def switch(before, after, at=90):
    return ScoredLine({0: before, at: after})


def drifting(stage, by):
    """Good units' scores move by this many standard deviations over 30 shifts."""
    return ScoredLine({0: stage} | {90 + 5 * step: stage.but(drift=by * (step + 1) / 6) for step in range(6)})


def sorting(usual, sort):
    """Three days are sorted in each quarter."""
    return ScoredLine(
        {0: usual} | {start + 9 * over: (sort, usual)[over] for start in range(90, 1_185, 270) for over in (0, 1)}
    )


def squashed(scores):
    return ndtr(scores - CUT)


def stretched(scores):
    return CUT + np.sinh(scores - CUT)


# With the shifts of record before each.
FALLS = {
    "scores slide, 95% to 85%": (steady(USUAL, recall=0.85), 90),
    "scores slide, 99% to 95%": (steady(Stage(recall=0.99), recall=0.95), 90),
    "half slide and half hide, 95% to 85%": (steady(USUAL, recall=0.9, hidden=0.055), 90),
    "a new kind hides, 95% to 85%, after a year": (steady(USUAL, hidden=0.105), 1095),
    "the same after 90 shifts": (steady(USUAL, hidden=0.105), 90),
    "95% to 85% after only 30 shifts": (steady(USUAL, recall=0.85), 30),
    "95% to 85% with a new model": (steady(USUAL, recall=0.85, model="v2", scale=squashed), 90),
    "95% to 85% by a moved cut-off": (steady(USUAL, cutoff=CUT + 0.61), 90),
    "85% to 76%, where a tenth always hid": (steady(HIDING, recall=0.85), 90),
}


def castings_fall(folder):
    old, new = (castings(folder / f"casting_{model}.csv") for model in ("resnet18", "baseline"))
    return steady(Stage(defect_scores=old), defect_scores=new, model="v2")


CALM = {
    "steady at 95%": steady(USUAL),
    "steady at 99%": steady(Stage(recall=0.99)),
    "steady at 85%": steady(Stage(recall=0.85)),
    "on its target of 95%": steady(USUAL, 0.95),
    "a tenth always hid": steady(HIDING),
    "a tenth always hid, on its target of 85%": steady(HIDING, 0.85),
    "recall wobbles": steady(Stage(wobble=0.15)),
    "borderline audit": steady(Stage(audit="borderline"), 0.95),
    "tapered audit": steady(Stage(audit="tapered"), 0.95),
    "only the borderline is audited": steady(HIDING.but(audit="only borderline"), 0.85),
    "even to guided": switch(EVEN, USUAL),
    "guided to even": switch(USUAL, EVEN),
    "even to guided, and a tenth always hid": switch(HIDING.but(audit="even"), HIDING),
    "guided to even, and a tenth always hid": switch(HIDING, HIDING.but(audit="even")),
    "20% even to borderline": switch(EVEN.but(share=0.2), Stage(audit="borderline")),
    "only borderline to guided, and a tenth always hid": switch(HIDING.but(audit="only borderline"), HIDING),
    "a hold list is sorted in full": sorting(USUAL, EVEN.but(share=1)),
    "the top of a hold list is sorted": sorting(EVEN, Stage(audit="borderline")),
    "good units drift up by 0.5": drifting(USUAL, 0.5),
    "good units drift down by 0.5": drifting(USUAL, -0.5),
    "good units drift down by 1": drifting(USUAL, -1),
    "good units drift up by 0.5, and the plan follows": drifting(Stage(replanned=True), 0.5),
    "good units drift down by 0.5, and the plan follows": drifting(Stage(replanned=True), -0.5),
    "good units drift down by 1, and the plan follows": drifting(Stage(replanned=True), -1),
    "good units drift up by 0.5, and a tenth always hid": drifting(HIDING, 0.5),
    "a new model on another scale": switch(USUAL, Stage(model="v2", scale=squashed)),
    "the same with no name": switch(USUAL, Stage(scale=stretched)),
    "a new model whose escapes lie nearer the cut-off": switch(Stage(spread=2), Stage(model="v2", spread=0.7)),
    "a new model at 85%, whose escapes no longer hide": switch(HIDING, Stage(model="v2", recall=0.85)),
    "a new model with fewer false calls": switch(USUAL, Stage(model="v2", drift=-0.7, replanned=True)),
    "the cut-off is lowered": switch(USUAL, Stage(cutoff=CUT - 0.4)),
    "the cut-off is lowered far": switch(Stage(recall=0.85), Stage(recall=0.85, cutoff=CUT - 1.2)),
}
