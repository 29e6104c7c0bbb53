"""The arithmetic of evidence. All of it is in logarithms, so a million defects cannot overflow it."""

from dataclasses import dataclass

import numpy as np

from inspector.core.arrays import Flags, Floats

# The ways a healthy line's escapes may scatter. Wobble is the standard deviation of the log odds of an escape from
# shift to shift. Clustering is the variance, in binomial variances, added by escapes that come together.
# A line that wobbles widely has rare shifts wilder than a beta distribution allows, so such a way lends a share of its
# weight to the wildest.
WOBBLE, CLUSTERING, SCATTER_PRIOR, LENT = np.array(
    [
        (0.05, 0.0, 0.40, 0),
        (0.17, 0.0, 0.17, 0),
        (0.28, 0.0, 0.12, 0),
        (0.42, 0.0, 0.06, 0.07),
        (0.62, 0.0, 0.03, 0.15),
        (0.95, 0.0, 0.015, 0.4),
        (1.50, 0.0, 0.005, 0),
        (0.10, 0.8, 0.08, 0),
        (0.10, 2.5, 0.07, 0),
        (0.35, 2.5, 0.03, 0),
        (0.20, 7.0, 0.02, 0),
    ]
).T

# Evidence fades by a factor of e over this many chances. Otherwise a line with hardly any truth would reach the
# threshold by merely growing old.
FADE = 300.0
# Arrays of this size stay in the processor's cache.
CELLS_AT_ONCE = 8_000


@dataclass(frozen=True)
class Sample:
    """Confirmed defects, and what a healthy line would make of them: one value a shift, or a cell."""

    caught: Floats
    escaped: Floats
    # That a confirmed defect is an escape.
    log_odds: Floats
    # The variance of `log_odds` that comes from the baseline's counts, and the share of one shift's wobble left in it.
    count_variance: Floats
    wobble_share: Floats

    @property
    def defects(self) -> Floats:
        return self.caught + self.escaped


def log_likelihood(sample: Sample, log_odds: Floats, variance: Floats, clustering: Floats) -> Floats:
    """Beta-binomial, without the binomial coefficient. The hypotheses run along the second axis."""
    terms = np.broadcast_arrays(sample.caught[:, None], sample.escaped[:, None], log_odds, variance, clustering)
    result: Floats = np.empty(terms[0].shape)
    rows = CELLS_AT_ONCE // max(result.shape[1], 1)
    for start in range(0, len(result), rows):
        result[start : start + rows] = _beta_binomial(*(term[start : start + rows] for term in terms))
    return result


def _beta_binomial(caught: Floats, escaped: Floats, log_odds: Floats, variance: Floats, clustering: Floats) -> Floats:
    defects, odds = caught + escaped, np.exp(log_odds)
    catch = 1 / (1 + odds)
    size = 1 / (odds * catch**2 * variance + clustering / np.maximum(defects, 1) + 1e-7)
    b = size * catch
    return _log_rising(b * odds, escaped) + _log_rising(b, caught) - _log_rising(size, defects)


def _log_rising(x: Floats, count: Floats) -> Floats:
    """log Γ(x + count) - log Γ(x) + count, to within 0.0001. The last term cancels in a beta-binomial.

    The rules spend most of their time here, and Stirling's series on whole arrays is several times as fast as SciPy's
    `gammaln`. It is taken two steps up, where it is accurate even for x near 0.
    """

    def stirling(y: Floats) -> Floats:
        return (y - 0.5) * np.log(y) + y / (12 * y * y + 0.4)

    end = x + count
    return stirling(end + 2) - stirling(x + 2) + np.log(x * (x + 1) / (end * (end + 1)))


def healthy_fit(sample: Sample) -> Floats:
    """The log likelihood that nothing has changed, for each way of scattering."""
    variance = WOBBLE**2 * (1 + sample.wobble_share[:, None]) + sample.count_variance[:, None] * (1 + CLUSTERING)
    return log_likelihood(sample, sample.log_odds[:, None], variance, CLUSTERING)


def fit_at(sample: Sample, log_odds: Floats, scatter: Floats) -> Floats:
    """The log likelihood of other levels, under the average of the ways of scattering, weighted by `scatter`."""
    wobble = (scatter * WOBBLE).sum(axis=-1, keepdims=True)
    return log_likelihood(sample, log_odds, wobble**2, (scatter * CLUSTERING).sum(axis=-1, keepdims=True))


def log(values: Floats) -> Floats:
    with np.errstate(divide="ignore"):
        return np.log(values)


def log_sum(terms: Floats) -> Floats:
    """Over the last axis. It is several times as fast as SciPy's on small arrays."""
    top = terms.max(axis=-1, initial=-1e300)
    result: Floats = top + log(np.exp(np.maximum(terms - top[..., None], -700)).sum(axis=-1))
    return result


def accumulate(steps: Floats, entries: Floats) -> Floats:
    """The Shiryaev-Roberts sum over onsets, for each shift (rows) and new level (columns).

    `steps` are the shifts' log likelihood ratios and `entries` the log weights of a change at each shift.
    """
    total = np.cumsum(steps, axis=0)
    return np.asarray(total + np.logaddexp.accumulate(entries - (total - steps), axis=0))


def onset_evidence(steps: Floats, entries: Floats) -> Floats:
    """The terms of that sum at the last shift: how well each onset explains what followed."""
    return log_sum(entries + np.cumsum(steps[::-1], axis=0)[::-1])


def first(flags: Flags) -> int | None:
    return int(flags.argmax()) if flags.any() else None
