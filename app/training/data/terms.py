"""What one training fold learns about the columns: its terms, as a linear map of the slots.

    term = (slot + mean · its flag − centre) / scale

A mean-filled number is its zero-filled slot plus the mean times its flag, and an unseen level is
the average of the seen ones. So a fold's cross-products and predictions both follow from the
slots', and no fold needs rows of its own. A *theta* is an intercept, then a coefficient a term.
"""

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from app.arrays import Bools, Floats, Ints
from app.training.data import loops
from app.training.data.moments import Moments
from app.training.data.references import References
from app.training.data.rows import Rows
from app.training.data.slots import SlotLayout

_ROUNDING = 4 * float(np.finfo(np.float64).eps)  # what varies by less of its size is constant
_CANCELLED = 1e-13  # of a share or a variance: what a subtraction leaves of nothing


@dataclass(frozen=True)
class Coding:
    """How a model wants its slots made into terms."""

    scale: str
    intercept: bool
    references: tuple[bool, ...]  # for each category, whether one level has no term
    contrasts: bool  # whether products of factors leave out their reference levels
    chosen: References  # elsewhere, a reference is the first level


@dataclass(frozen=True)
class Terms:
    """Slots that never vary in the fold have no term."""

    layout: SlotLayout
    # For each slot, once gaps are filled:
    declared: Bools  # whether it has a coefficient, if only of 0
    means: Floats
    deviations: Floats
    # For each term:
    slots: Ints
    centre: Floats
    scale: Floats

    @cached_property
    def flags(self) -> Ints:
        """Each term's flag, or -1."""
        layout = self.layout
        flags = np.full(layout.slots, -1)
        flags[layout.flagged] = np.arange(layout.numbers, layout.width)
        return flags[self.slots]

    @cached_property
    def offsets(self) -> Floats:
        """Each term's mean: 0 with an intercept."""
        return (self.means[self.slots] - self.centre) / self.scale

    @cached_property
    def sizes(self) -> Floats:
        """Each term's root mean square."""
        return np.hypot(self.deviations[self.slots] / self.scale, self.offsets)

    @property
    def means_as_sent(self) -> Floats:
        """Each slot's mean, without the shift."""
        means = self.means.copy()
        means[: self.layout.numbers] += self.layout.shift
        return means

    def select(self, terms: slice | Ints) -> Terms:
        """Only these. The others keep their names, with a coefficient of 0."""
        return replace(
            self, slots=self.slots[terms], centre=self.centre[terms], scale=self.scale[terms]
        )

    def gather(self, by_slot: Floats) -> Floats:
        """Turns sums over the slots, along the last axis, into sums over the uncentred terms."""
        by_term = by_slot.take(self.slots, axis=-1)
        if len(filled := self._filled):
            fills = self.means[self.slots[filled]]
            by_term[..., filled] += fills * by_slot[..., self.flags[filled]]
        by_term /= self.scale
        return by_term

    def products(self, sums: Floats) -> Floats:
        """Σ value · (1, terms), from a result of `Rows.sum_slots`."""
        totals = sums[..., -1:]
        by_term = self.gather(sums) - totals * (self.centre / self.scale)
        return np.concatenate([totals, by_term], axis=-1)

    def slot_coefficients(self, thetas: Floats) -> Floats:
        """From (fits, 1 + terms) to the (fits, slots + 1) that predict the same."""
        if thetas.ndim > 2:
            by_output = self.slot_coefficients(thetas.reshape(-1, thetas.shape[-1]))
            return by_output.reshape(*thetas.shape[:-1], -1)
        slopes = thetas[:, 1:] / self.scale
        coefficients = np.zeros((len(thetas), self.layout.slots + 1))
        coefficients[:, self._places] = slopes
        coefficients[:, -1] = thetas[:, 0] - slopes @ self.centre
        if len(filled := self._filled):
            coefficients[:, self.flags[filled]] = slopes[:, filled] * self.means[self.slots[filled]]
        for levels, unseen in self._unseen_levels:
            coefficients[:, unseen] = (coefficients[:, levels] @ self.means[levels])[:, None]
        return coefficients

    def values(self, rows: Rows, per_term: Floats, per_row: Floats, out: Floats) -> None:
        """Writes (terms, training rows), each value times its `per_term` and `per_row`."""
        term_of_slot = np.full(self.layout.slots, -1)
        term_of_slot[self.slots] = np.arange(len(self.slots))
        loops.term_values(
            rows.dense,
            rows.levels,
            self.slots,
            self.flags,
            self.means[self.slots],
            term_of_slot[self.layout.width :],
            self.centre,
            per_term / self.scale,
            per_row,
            out,
        )

    @cached_property
    def _places(self) -> slice | Ints:
        """`slots`, as a slice if they are the first ones: that is much quicker to assign to."""
        count = len(self.slots)
        return slice(count) if np.array_equal(self.slots, np.arange(count)) else self.slots

    @cached_property
    def _filled(self) -> Ints:
        """The terms that have a flag."""
        return np.flatnonzero(self.flags >= 0)

    @cached_property
    def _unseen_levels(self) -> list[tuple[slice, Ints]]:
        """Each category's slots, with those that no training row has. Unseen pairs stay at 0."""
        layout = self.layout
        return [
            (levels, levels.start + np.flatnonzero(self.means[levels] == 0))
            for levels, crossed in zip(layout.category_slots, layout.expansion.crossed, strict=True)
            if not (crossed or self.means[levels].all())
        ]


def learn_terms(layout: SlotLayout, moments: Moments, coding: Coding) -> Terms:
    """The terms of the training rows that have these moments."""
    numbers = slice(layout.numbers)
    means, deviations = _filled_moments(layout, moments)
    constant = deviations[numbers] <= _ROUNDING * np.abs(means[numbers] + layout.shift)
    deviations[numbers][constant] = 0.0
    scale, centre, varies = np.ones(layout.slots), means.copy(), deviations > 0
    if coding.scale != "none":
        norms = deviations[numbers] * (np.sqrt(moments.weight) if coding.scale == "l2" else 1.0)
        scale[numbers] = np.where(layout.standardised & varies[numbers], norms, 1.0)
    if not coding.intercept:
        centre[numbers], centre[layout.numbers :] = -layout.shift, 0.0
        varies |= means != centre
    declared = _declared(layout, means, coding)
    slots = np.flatnonzero(declared & varies)
    return Terms(layout, declared, means, deviations, slots, centre[slots], scale[slots])


def _filled_moments(layout: SlotLayout, moments: Moments) -> tuple[Floats, Floats]:
    """Each slot's mean and standard deviation, as if its gaps held its mean and not 0.

    With a share g of gaps and a mean z of the zero-filled slot, the other rows' mean is
    m = z / (1 − g). Filling adds g·m² to the mean square and makes the mean m, so the variance
    changes by g·m² − m² + z² = −z·m·g.
    """
    means = moments.slot_means.copy()
    variances = moments.slot_squares / moments.weight
    if len(flagged := layout.flagged):
        gaps, zero_filled = means[layout.flags], means[flagged]
        seen = 1 - gaps > _CANCELLED
        means[flagged] = np.where(seen, zero_filled / np.where(seen, 1 - gaps, 1.0), 0.0)
        before = variances[flagged]
        after = before - zero_filled * means[flagged] * gaps
        variances[flagged] = np.where(seen & (after > _CANCELLED * before), after, 0.0)
    for levels in layout.category_slots:
        if np.count_nonzero(means[levels]) == 1:
            variances[levels] = 0.0
    return means, np.sqrt(np.maximum(variances, 0.0))


def _declared(layout: SlotLayout, means: Floats, coding: Coding) -> Bools:
    """Every number and every level that was seen, but for the reference levels."""
    declared = means > 0
    declared[: layout.numbers], declared[layout.flags] = True, False
    references = np.zeros(layout.slots, bool)
    references[layout.of_expansion] = layout.expansion.references(
        not coding.contrasts, coding.chosen.by_factor
    )
    chosen, stands_in_for_intercept = coding.chosen.by_category, not coding.intercept
    for at, slots in enumerate(layout.category_slots):
        levels = declared[slots]
        if at in chosen and levels[chosen[at]]:
            levels[chosen[at]] = False
        elif stands_in_for_intercept or references[slots].any():
            stands_in_for_intercept = False
        elif coding.references[at] or np.count_nonzero(levels) <= 2:
            levels[levels.argmax()] = False
    return declared & ~references
