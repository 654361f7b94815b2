"""What one training fold learns about the columns: its terms, as a linear map of the slots.

A mean-filled number is its zero-filled slot plus the mean times its flag, and an unseen level is
the average of the seen ones. So a fold's cross-products and predictions both follow from the
slots', and no fold needs rows of its own.
"""

from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np

from app.arrays import Bools, Floats, Ints
from app.training.data import loops
from app.training.data.moments import Moments
from app.training.data.rows import Layout, Rows

_EPSILON = float(np.finfo(np.float64).eps)


class Coding(NamedTuple):
    scale: str
    intercept: bool
    reference: tuple[bool, ...]  # for each category, whether its first level has no term


@dataclass(frozen=True)
class Terms:
    """A term is (slot + fill · flag − centre) / scale. Those that never vary are left out."""

    layout: Layout
    declared: Bools  # the slots that have a coefficient, if only of 0
    means: Floats  # of every slot, once gaps are filled
    deviations: Floats  # of every slot, likewise
    slots: Ints
    centre: Floats
    scale: Floats

    @cached_property
    def flags(self) -> Ints:
        """Each term's flag, or -1."""
        layout, flags = self.layout, np.full(self.layout.slots, -1)
        flags[layout.flagged] = np.arange(len(layout.shift), layout.width)
        return flags[self.slots]

    @cached_property
    def _filled(self) -> Ints:
        return np.flatnonzero(self.flags >= 0)

    @cached_property
    def offsets(self) -> Floats:
        """Each term's mean: 0 with an intercept."""
        return (self.means[self.slots] - self.centre) / self.scale

    @cached_property
    def sizes(self) -> Floats:
        """Each term's root mean square."""
        return np.hypot(self.deviations[self.slots] / self.scale, self.offsets)

    @property
    def origins(self) -> Floats:
        """Each slot's mean in the units sent."""
        origins = self.means.copy()
        origins[: len(self.layout.shift)] += self.layout.shift
        return origins

    def gather(self, by_slot: Floats) -> Floats:
        """Turns sums over the slots, along the last axis, into sums over the uncentred terms."""
        by_term = by_slot.take(self.slots, axis=-1)
        if len(filled := self._filled):
            by_term[..., filled] += (
                self.means[self.slots[filled]] * by_slot[..., self.flags[filled]]
            )
        by_term /= self.scale
        return by_term

    def products(self, sums: Floats) -> Floats:
        """Σ value · (1, terms), from a result of `Rows.sum_slots`."""
        by_term = self.gather(sums) - sums[..., -1:] * (self.centre / self.scale)
        return np.concatenate([sums[..., -1:], by_term], axis=-1)

    def planes(self, thetas: Floats) -> Floats:
        """Turns rows of (intercept, coefficients) into planes over the slots."""
        slopes, planes = thetas[:, 1:] / self.scale, np.zeros((len(thetas), self.layout.slots + 1))
        planes[:, self.slots], planes[:, -1] = slopes, thetas[:, 0] - slopes @ self.centre
        if len(filled := self._filled):
            planes[:, self.flags[filled]] = slopes[:, filled] * self.means[self.slots[filled]]
        for slots, unseen in self._unseen:
            planes[:, unseen] = (planes[:, slots] @ self.means[slots])[:, None]
        return planes

    def values(self, rows: Rows, per_term: Floats, per_row: Floats, out: Floats) -> None:
        """Writes terms × training rows, each value times its `per_term` and `per_row`."""
        term_of_slot = np.full(self.layout.slots, -1)
        term_of_slot[self.slots] = np.arange(len(self.slots))
        encoding = (
            self.flags,
            self.means[self.slots],
            term_of_slot[self.layout.width :],
            self.centre,
        )
        loops.term_values(
            rows.dense, rows.levels, self.slots, *encoding, per_term / self.scale, per_row, out
        )

    @cached_property
    def _unseen(self) -> list[tuple[slice, Ints]]:
        runs = (slots for slots in self.layout.category_slots if not self.means[slots].all())
        return [(slots, slots.start + np.flatnonzero(self.means[slots] == 0)) for slots in runs]


def learn_terms(layout: Layout, moments: Moments, coding: Coding) -> Terms:
    count = len(layout.shift)
    means, deviations = _filled_moments(layout, moments)
    declared = _declared(layout, means, coding)
    origins = means[:count] + layout.shift
    # What varies no more than the rounding of its own values does not vary.
    deviations[:count][deviations[:count] <= 4 * _EPSILON * np.abs(origins)] = 0.0
    scale, centre, varies = np.ones(layout.slots), means.copy(), deviations > 0
    if coding.scale != "none":
        norms = deviations[:count] * (np.sqrt(moments.weight) if coding.scale == "l2" else 1.0)
        scale[:count] = np.where(layout.scaled & varies[:count], norms, 1.0)
    if not coding.intercept:
        centre[:count], centre[count:] = -layout.shift, 0.0
        varies |= means != centre
    slots = np.flatnonzero(declared & varies)
    return Terms(layout, declared, means, deviations, slots, centre[slots], scale[slots])


def _filled_moments(layout: Layout, moments: Moments) -> tuple[Floats, Floats]:
    means, variances = moments.mean[:-1].copy(), moments.squares[:-1] / moments.weight
    if len(flagged := layout.flagged):
        gaps, zero_filled = means[len(layout.shift) : layout.width], means[flagged]
        seen = 1 - gaps > 1e-13
        means[flagged] = np.where(seen, zero_filled / np.where(seen, 1 - gaps, 1.0), 0.0)
        before = variances[flagged]
        after = before - zero_filled * means[flagged] * gaps
        variances[flagged] = np.where(seen & (after > 1e-13 * before), after, 0.0)
    for slots in layout.category_slots:
        if np.count_nonzero(means[slots]) == 1:
            variances[slots] = 0.0
    return means, np.sqrt(np.maximum(variances, 0.0))


def _declared(layout: Layout, means: Floats, coding: Coding) -> Bools:
    declared = means > 0
    declared[: len(layout.shift)], declared[len(layout.shift) : layout.width] = True, False
    for at, slots in enumerate(layout.category_slots):
        levels = declared[slots]
        stands_in_for_intercept = at == 0 and not coding.intercept
        if not stands_in_for_intercept and (coding.reference[at] or np.count_nonzero(levels) <= 2):
            levels[levels.argmax()] = False
    return declared
