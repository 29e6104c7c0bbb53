"""Simulated lines, as the counts that the recall rules read."""

from dataclasses import dataclass, replace
from functools import cache

import numpy as np
import pandas as pd
from scipy.special import expit, logit

SHIFT_NAMES = np.array(["day", "swing", "night"])
UNITS = 20_000


@dataclass(frozen=True)
class Line:
    """`defects`, `audit` and `verified` are a number, or a function of the random generator and the shift numbers.

    `before` and `after` are a recall, or a function of the shift numbers. With several products, `defects` and the
    recalls give a column for each. `wobble` is the standard deviation of the log odds of an escape from shift to shift.
    """

    defects: object
    before: object
    after: object = None
    audit: object = 1.0
    verified: object = 1.0
    wobble: float = 0.0
    cluster: int = 1
    target: float | None = None
    shifts_a_day: int = 3
    new_model_every: int | None = None

    def but(self, **changes):
        return replace(self, **changes)

    def simulate(self, rng, length, change=None, repair=None):
        return simulate(rng, self, length, change, repair)


def draw(rng, line, length, change=None, repair=None):
    """Confirmed catches and escapes (shift by product), and the shares of passes and rejects verified."""
    shift = np.arange(length)

    def columns(value, *arguments):
        value = np.asarray(value(*arguments) if callable(value) else value, dtype=float)
        return np.full((length, 1), value) if value.ndim == 0 else value.reshape(len(value), -1)

    recall = columns(line.before, shift)
    if change is not None:
        dropped = (shift >= change) & (shift < (repair or length))
        recall = np.where(dropped[:, None], columns(line.after, shift), recall)
    miss = expit(logit(1 - recall) + line.wobble * rng.normal(size=(length, 1)))
    mean = columns(line.defects, rng, shift)
    audit, verified = columns(line.audit, rng, shift), columns(line.verified, rng, shift)
    caught = rng.poisson(mean * (1 - miss))
    escaped = line.cluster * rng.poisson(mean * miss / line.cluster)
    return rng.binomial(caught, verified), rng.binomial(escaped, audit), audit[:, 0], verified[:, 0]


@cache
def starts(length, shifts_a_day=3):
    day, slot = np.divmod(np.arange(length), shifts_a_day)
    return pd.Timestamp("2026-01-05 06:00", tz="Asia/Seoul") + pd.to_timedelta(24 * day + 8 * slot, unit="h")


def frame(caught, escaped, audit=1.0, verified=1.0, *, shifts_a_day=3, model="v1", provisional=False, line="3"):
    """The rules' input. Counts are given by shift, or by shift and product; an audit share of NaN awaits truth."""
    caught, escaped = (np.asarray(counts).reshape(len(counts), -1) for counts in (caught, escaped))
    length, products = caught.shape
    shift = np.repeat(np.arange(length), products)
    start = starts(length, shifts_a_day)[shift]

    def each(value):
        return np.broadcast_to(value, length)[shift]

    def words(values, codes):
        return pd.Categorical.from_codes(codes, values, validate=False)

    models, model_codes = np.unique(model, return_inverse=True)
    return pd.DataFrame(
        {
            "line": words([line], np.zeros_like(shift)),
            "day": np.datetime64("2026-01-05", "s") + (shift // shifts_a_day).astype("timedelta64[D]"),
            "shift": words(SHIFT_NAMES, shift % shifts_a_day),
            "start": start,
            "end": start + pd.Timedelta(hours=8),
            "model": words(models, each(model_codes)),
            "product": words([f"P{n + 1}" for n in range(products)], np.tile(np.arange(products), length)),
            "units": UNITS,
            "rejected": np.round(caught.ravel() / each(verified)).astype(int),
            "tp": caught.ravel(),
            "fp": 0,
            "audited": np.nan_to_num(UNITS * each(audit)).astype(int),
            "audit_escapes": escaped.ravel(),
            "other_escapes": 0,
            "reject_weight": 1 / each(verified),
            "pass_weight": 1 / each(audit),
            "provisional": each(provisional),
            "withheld": False,
        }
    )


def simulate(rng, line, length, change=None, repair=None):
    model = np.char.add("v", (np.arange(length) // line.new_model_every).astype(str)) if line.new_model_every else "v1"
    return frame(*draw(rng, line, length, change, repair), shifts_a_day=line.shifts_a_day, model=model)


SCENARIOS = {
    "sparse": Line(3, 0.95, 0.75),
    "typical": Line(10, 0.95, 0.85),
    "tight": Line(50, 0.99, 0.96),
    "noisy": Line(500, 0.97, 0.92, wobble=0.25),
    "uneven": Line(lambda rng, shift: rng.choice([5, 200], len(shift)), 0.95, 0.85),
    "audited": Line(100, 0.95, 0.80, audit=0.05),
    "blind": Line(10, 0.95, 0.0),
}
