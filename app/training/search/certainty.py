"""Ends a classifier's default grid before it claims more certainty than its rows can show.

Where a plane separates the classes, or nearly, held-out rows fall on the right side and their loss
shrinks for ever as the penalty weakens. Yet n rows cannot show that a surprise is rarer than about
one in n, and the first new row on the wrong side then costs more than all the others together.
"""

import numpy as np

from app.training.search.curves import Curve


def last_credible(curve: Curve) -> int | None:
    """The place at which the grid should end, or None if its best is credible as it is.

    The best is doubted if it gives a typical row longer odds than n to 1. The grid then ends where
    the loss is least against Platt's targets (1999): by Laplace's rule of succession, a row of a
    class with m members counts as another class with the chance 1 / (m + 2).
    """
    data = curve.scorer.data
    if not data.layout.target.classes:
        return None
    held = curve.scorer.ordinary & curve.trial.held
    y, weights = data.sample.y[held], data.sample.weights[held]
    rows, loss = data.split.train_rows, curve.trial.candidate.loss
    leads = curve.trial.out_of_fold[curve.best][..., held]
    if loss.shape:  # the log-odds of the likeliest class against the next
        leads = np.diff(np.sort(leads, axis=0)[-2:], axis=0)
    if np.median(np.abs(leads)) <= np.log(rows):
        return None
    linear, labels = curve.trial.out_of_fold[..., held], y.astype(np.intp)
    doubt = 1 / (rows * np.bincount(labels)[labels] / len(y) + 2)
    classes = len(data.layout.target.classes)
    others = (y + 1 + np.arange(len(y)) % (classes - 1)) % classes  # each of them in turn
    smoothed = (1 - doubt) * loss.value(y, linear) + doubt * loss.value(others, linear)
    last = int((smoothed @ weights).argmin())
    return last if last < curve.best else None
