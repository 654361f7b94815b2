"""What a search starts from: the plain model's slots on the sample, and the axes that may bend."""

from collections.abc import Collection
from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike

from app.arrays import Floats, Ints
from app.design.inputs import Inputs
from app.design.learning import Learner
from app.training.data.plain_sample import PlainSample
from app.training.shaping.axes import Axis, Shape, Singles, axes_of
from app.training.shaping.growth import Shaped
from app.training.shaping.working import Observed, fit_working_model

MOST_CURVES = 60  # of more numbers, those that seem to matter most may bend
_MOST_STRAIGHT = 300  # and so many others are in the working model
_MOST_LEVELS = 400  # of all categories that are spelt out in it
_ROWS_FOR_A_RANK = 2000
_ROWS_FOR_BINS = 500
_BINS = 8  # in which a number is screened
_PRIOR_ROWS = 5.0  # of the overall mean, in the mean of a large category's level


@dataclass(frozen=True)
class Ground:
    columns: tuple[str, ...]
    shapes: list[Shape]  # one for each axis
    plain_slots: (
        Singles  # the constant, each column's first step, then the columns that stay straight
    )
    plain_steps: dict[Shape, int]
    all_may_bend: bool

    @classmethod
    def of(cls, inputs: Inputs, sample: PlainSample, fixed: Collection[str]) -> Ground:
        """The `fixed` columns stay as they are."""
        schema, cells = inputs.schema, sample.cells
        numbers = [field.name for field in schema.numbers]
        if len(numbers) > MOST_CURVES:
            strengths = [_strength(cells.numbers[:, at], sample) for at in range(len(numbers))]
            numbers = [numbers[at] for at in np.argsort(strengths)[::-1]]
        bending = set([name for name in numbers if name not in fixed][:MOST_CURVES])
        others = [name for name in numbers if name not in bending][:_MOST_STRAIGHT]
        straight = [_standardised(cells.numbers[:, schema.positions[name]]) for name in others]
        levels = 0
        for at in np.argsort([len(each) for each in inputs.levels]).tolist():
            name, levels = schema.categories[at].name, levels + len(inputs.levels[at])
            if levels <= _MOST_LEVELS and name not in fixed:
                bending.add(name)
            else:
                straight.append(_standardised(_level_means(cells.levels[at], sample)))

        learner = Learner(inputs, cells.numbers, {})
        in_order = (name for name in schema.names if name in bending)
        axes = [axis for name in in_order for axis in axes_of(name, inputs, cells, learner)]
        shapes = [Shape((axis,)) for axis in axes]
        plain = [shape for shape in shapes if shape.axes[0].is_column]
        slots: list[ArrayLike] = [
            np.ones((1, len(sample.y))),
            *(shape.values(0, 1) for shape in plain),
            *straight,
        ]
        return cls(
            columns=schema.names,
            shapes=shapes,
            plain_slots=np.vstack(slots, dtype=np.float32),
            plain_steps=dict.fromkeys(plain, 1),
            all_may_bend=not others,
        )

    def plain_model(self, observed: Observed) -> Shaped:
        owners: list[Shape | None] = [None]
        for shape in self.plain_steps:
            owners += [shape] * shape.sizes[1]
        owners += [None] * (len(self.plain_slots) - len(owners))
        return Shaped(fit_working_model(observed, self.plain_slots), self.plain_steps, owners)

    def ranked_axes(self, shaped: Shaped) -> list[Axis]:
        """Those whose straight line or levels move the predictions most come first."""
        effects, first = dict.fromkeys((shape.axes[0] for shape in self.shapes), np.inf), 1
        for shape in self.plain_steps:
            own = slice(first, first + shape.sizes[1])
            if shaped.steps[shape] == 1:  # a curve or a date part has shown that it matters
                moves = shaped.model.beta[own] @ self.plain_slots[own, :_ROWS_FOR_A_RANK]
                effects[shape.axes[0]] = float(moves.std())
            first = own.stop
        return sorted(effects, key=lambda axis: -effects[axis])


def _standardised(x: Floats) -> Floats:
    filled = x[~np.isnan(x)]
    if not len(filled) or not filled.std():
        return np.zeros(len(x))
    standardised: Floats = np.nan_to_num((x - filled.mean()) / filled.std())
    return standardised


def _strength(x: Floats, sample: PlainSample) -> float:
    """The squares of y that a few bins of x explain."""
    few = np.sort(x[:: len(x) // _ROWS_FOR_BINS + 1])
    bins = few[len(few) // _BINS :: len(few) // _BINS + 1].searchsorted(x)
    deviations = sample.y - sample.y.mean()
    sums, weights = (
        np.bincount(bins, sample.weights * deviations),
        np.bincount(bins, sample.weights),
    )
    return float(np.square(sums[weights > 0]) @ (1 / weights[weights > 0]))


def _level_means(levels: Ints, sample: PlainSample) -> Floats:
    """One slot in place of a large category: the mean of y in the level's other rows."""
    deviations = sample.y - sample.y.mean()
    others = np.bincount(levels, deviations)[levels] - deviations
    means: Floats = others / (np.bincount(levels)[levels] - 1 + _PRIOR_ROWS)
    return means
