"""Compares two samples' counts in the same bins. Arrays of counts have the bins last."""

from statistics import NormalDist

import numpy as np

from app.arrays import Floats, Ints


def population_stability(then: Ints, now: Ints) -> Floats:
    """The PSI, Σ (q − p) · log(q / p), with half a row of the smaller sample added to each bin."""
    m, n = _totals(then), _totals(now)
    p, q = (shares + 0.5 / np.minimum(m, n) for shares in (then / m, now / n))
    psi: Floats = ((q - p) * np.log(q / p)).sum(axis=-1)
    return psi


def share_scores(then: Ints, then_rows: Ints | int, now: Ints, now_rows: Ints | int) -> Floats:
    """For each count, by how many standard errors its share has grown.

    This is the signed root of the G statistic of a 2 × 2 table, with Yates's correction. Far out
    in the tails, and for small counts, it is much nearer to normal than Pearson's statistic is.
    """
    pooled = (then + now) / np.maximum(then_rows + now_rows, 1)
    excess = now - pooled * now_rows
    correction = np.clip(excess, -0.5, 0.5)
    deviance = np.zeros(pooled.shape)
    for count, rows in ((then + correction, then_rows), (now - correction, now_rows)):
        deviance += _deviance(count, pooled * rows) + _deviance(rows - count, (1 - pooled) * rows)
    scores: Floats = np.sign(excess) * np.sqrt(np.maximum(deviance, 0))
    return scores


def ordered_scores(then: Ints, now: Ints) -> Floats:
    """For `Profile.counts`: of each bin, of the gaps, and of all that is below each cut."""
    each = share_scores(then, _totals(then), now, _totals(now))
    below_then, below_now = (np.cumsum(counts[..., :-1], axis=-1) for counts in (then, now))
    below = share_scores(
        below_then[..., :-1], below_then[..., -1:], below_now[..., :-1], below_now[..., -1:]
    )
    return np.concatenate([each, below], axis=-1)


def is_significant(scores: Floats, chance: float) -> np.ndarray:
    """Whether any score is larger than all would be but by this `chance` (Bonferroni)."""
    limit = -NormalDist().inv_cdf(chance / (2 * scores.shape[-1]))
    return np.asarray((np.abs(scores) > limit).any(axis=-1))


def _totals(counts: Ints) -> Ints:
    totals: Ints = np.maximum(counts.sum(axis=-1, keepdims=True), 1)
    return totals


def _deviance(observed: Floats, expected: Floats) -> Floats:
    counted = (observed > 0) & (expected > 0)
    ratios = np.divide(observed, expected, out=np.ones(counted.shape), where=counted)
    return 2 * observed * np.log(ratios)
