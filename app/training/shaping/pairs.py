"""Which pairs of axes are worth trying, from one product of matrices.

A slot of a pair is a function of one axis times a function of the other. So with F all the axes'
functions, (F · scores) Fᵀ holds the score of every slot of every pair, and (F² · Hessians) F²ᵀ its
Hessian. Taking the slots as independent then gives each pair a rough Bayes factor; see `growth`.
"""

from collections.abc import Collection

import numpy as np

from app.arrays import Floats
from app.training.shaping.axes import Axis, Shape, Singles
from app.training.shaping.growth import Shaped
from app.training.shaping.working import WorkingModel, cross_products

_MOST_LEVELS = 32  # of a category in a pair
_SCREENED_FUNCTIONS = 4  # of each curve
_MOST_FUNCTIONS = 400  # of all axes together
_MOST_COST_OF_A_SLOT = 1.0  # the screen only ranks, so it should not yet rule large pairs out
# In one round: how many new pairs may be tried, and how many slots in all.
_NEW_PAIRS, _SLOTS_TRIED = 20, 440
_LEADERS = 6  # so many pairs of the model, and as many new ones, come before the others of either
_STEPS_AHEAD = 2  # how far a round tries to refine a pair of the model


def promising_pairs(shaped: Shaped, axes: list[Axis], tried: Collection[Shape]) -> dict[Shape, int]:
    """The most steps to try of the model's pairs and of the best that were not `tried` yet.

    `axes` are ranked, and the first of them are screened.
    """
    known = [(shape, have) for shape, have in shaped.steps.items() if shape in shaped.growing]
    new = _screened(shaped.model, axes, tried)
    wishes, room = {}, _SLOTS_TRIED
    for shape, steps in [*known[:_LEADERS], *new[:_LEADERS], *known[_LEADERS:], *new[_LEADERS:]]:
        have = shaped.steps.get(shape, 0)
        for most in range(min(steps + (_STEPS_AHEAD if have else 1), len(shape.steps)), have, -1):
            size = shape.sizes[most] - shape.sizes[have]
            if size <= (room if most == have + 1 else room / 2):
                wishes[shape], room = most, room - size
                break
    return wishes


def _screened(
    model: WorkingModel, axes: list[Axis], tried: Collection[Shape]
) -> list[tuple[Shape, int]]:
    """The best new pairs, each with the steps that it seems to need."""
    places: dict[Axis, slice] = {}
    blocks, count = [], 0
    for axis in axes:
        block = axis.in_pair[:_SCREENED_FUNCTIONS] if axis.is_curve else axis.in_pair
        if len(block) <= _MOST_LEVELS and count + len(block) <= _MOST_FUNCTIONS:
            places[axis], count = slice(count, count + len(block)), count + len(block)
            blocks.append(block)
    if len(blocks) < 2:
        return []
    gains = _gains_of_slots(model, np.concatenate(blocks))
    # (resolutions, axes, functions): which functions each axis has at each resolution
    members = np.zeros((_SCREENED_FUNCTIONS, len(places), count))
    for at, (axis, place) in enumerate(places.items()):
        for step in range(_SCREENED_FUNCTIONS):
            members[step, at, place][: step + 1 if axis.is_curve else None] = 1.0
    by_step = members @ gains @ members.transpose(0, 2, 1)
    best = np.triu(by_step.max(axis=0), 1)

    screened = list(places)
    found: list[tuple[Shape, int]] = []
    known = {frozenset(shape.axes) for shape in tried}
    for cell in np.argsort(-best, axis=None).tolist():
        first, second = divmod(cell, len(screened))
        if best[first, second] <= 0 or len(found) == _NEW_PAIRS:
            break
        shape = Shape((screened[first], screened[second]))
        if frozenset(shape.axes) not in known and shape.steps:
            found.append((shape, 1 + int(by_step[:, first, second].argmax())))
    return found


def _gains_of_slots(model: WorkingModel, functions: Singles) -> Floats:
    """(functions, functions): twice the log of the Bayes factor of each product on its own."""
    scores = (functions * model.scores.astype(np.float32)) @ functions.T
    hessians = cross_products(np.square(functions), None, model.row_hessians)
    fits = np.square(scores) / ((hessians + model.penalty) * model.dispersion)
    gains: Floats = fits - np.minimum(np.log1p(hessians / model.penalty), _MOST_COST_OF_A_SLOT)
    return gains
