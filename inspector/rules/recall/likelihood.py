"""The likelihood of confirmed defects (step 3), in logarithms, so that a million defects cannot overflow it."""

from dataclasses import dataclass

import numpy as np

from inspector.core.arrays import Floats

# The dispersion models of a healthy line. SHIFT_SD is the standard deviation of the log odds of an escape from shift to
# shift. CLUSTERING is the variance, in binomial variances, added by escapes that come together. Wide models give their
# TAIL_SHARE of weight to the widest, since such lines have rare shifts wilder than a beta distribution allows.
# All are judgements, shaped by the lines with the widest wobble in benchmarks/detection.
SHIFT_SD, CLUSTERING, MODEL_PRIOR, TAIL_SHARE = np.array(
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

# A judgement: evidence is discounted by a factor of e over this much onset weight (100 days). Otherwise a line with
# hardly any truth would reach the threshold by merely growing old.
DISCOUNT = 300.0
# For speed alone: arrays of this size stay in the processor's cache.
VALUES_AT_ONCE = 8_000


@dataclass(frozen=True)
class Sample:
    """Confirmed defects, and what a healthy line would make of them: one value for each shift, or each row."""

    caught: Floats
    escaped: Floats
    # That a confirmed defect is an escape.
    log_odds: Floats
    # The variance of `log_odds` that comes from the baseline's counts, and the share of SHIFT_SD² left in it.
    count_variance: Floats
    shift_sd_share: Floats

    @property
    def defects(self) -> Floats:
        return self.caught + self.escaped


def log_likelihood(sample: Sample, log_odds: Floats, variance: Floats, clustering: Floats) -> Floats:
    """The beta-binomial log likelihood, less the binomial coefficient, with a column for each hypothesis."""
    terms = np.broadcast_arrays(sample.caught[:, None], sample.escaped[:, None], log_odds, variance, clustering)
    result: Floats = np.empty(terms[0].shape)
    rows = VALUES_AT_ONCE // max(result.shape[1], 1)
    for start in range(0, len(result), rows):
        result[start : start + rows] = _beta_binomial(*(term[start : start + rows] for term in terms))
    return result


def _beta_binomial(caught: Floats, escaped: Floats, log_odds: Floats, variance: Floats, clustering: Floats) -> Floats:
    defects, odds = caught + escaped, np.exp(log_odds)
    catch = 1 / (1 + odds)
    # Derived: a + b of the beta with this variance of log odds. The last term keeps it finite.
    size = 1 / (odds * catch**2 * variance + clustering / np.maximum(defects, 1) + 1e-7)
    b = size * catch
    return _log_rising(b * odds, escaped) + _log_rising(b, caught) - _log_rising(size, defects)


def _log_rising(x: Floats, count: Floats) -> Floats:
    """log Γ(x + count) - log Γ(x) + count, to within 0.0001. The last term cancels in a beta-binomial.

    Stirling's formula, with two terms of Stieltjes' continued fraction, is several times as fast as SciPy's `gammaln`,
    and the rules spend most of their time here. It is taken at x + 2, where it is accurate even for x near 0.
    """

    def stirling(y: Floats) -> Floats:
        return (y - 0.5) * np.log(y) + y / (12 * y * y + 0.4)

    end = x + count
    return stirling(end + 2) - stirling(x + 2) + np.log(x * (x + 1) / (end * (end + 1)))


def healthy_fit(sample: Sample) -> Floats:
    """The log likelihood that nothing has changed, under each dispersion model."""
    variance = SHIFT_SD**2 * (1 + sample.shift_sd_share[:, None]) + sample.count_variance[:, None] * (1 + CLUSTERING)
    return log_likelihood(sample, sample.log_odds[:, None], variance, CLUSTERING)


def fit_at(sample: Sample, log_odds: Floats, dispersion: Floats) -> Floats:
    """The log likelihood of other levels, under the mean of the dispersion models with the weights `dispersion`."""
    shift_sd = (dispersion * SHIFT_SD).sum(axis=-1, keepdims=True)
    return log_likelihood(sample, log_odds, shift_sd**2, (dispersion * CLUSTERING).sum(axis=-1, keepdims=True))


def log_ratios_at(sample: Sample, sizes: Floats, dispersion: Floats) -> Floats:
    """The log likelihood ratio of each change of log odds in `sizes` against none, both at the mean dispersion."""
    fit = fit_at(sample, sample.log_odds[:, None] + np.append(0, sizes), dispersion)
    return fit[:, 1:] - fit[:, :1]
