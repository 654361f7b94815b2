"""A solution in the user's own names and units."""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from app.arrays import Bools, Floats, Ints
from app.contract.documents import ColumnDocument
from app.design.encoding import Design
from app.design.expansion import PlainColumns
from app.design.inputs import Inputs
from app.design.term_names import term_names, term_slots
from app.model.listing import FEW_LEVELS, is_large
from app.model.model import Path
from app.training.fit.problem import Problem


@dataclass(frozen=True)
class Translation:
    """From one problem's slots and scaled terms to those of the stored model."""

    problem: Problem

    @cached_property
    def stored(self) -> Ints:
        """The slots that the model keeps. Plain columns keep only the training rows' levels."""
        layout = self.problem.data.layout
        slots = layout.of_expansion
        if not isinstance(layout.expansion, PlainColumns):
            return slots
        return slots[(slots < layout.numbers) | (self.problem.terms.means[slots] > 0)]

    @cached_property
    def design(self) -> Design:
        expansion = self.problem.data.layout.expansion
        if isinstance(expansion, PlainColumns):
            expansion = PlainColumns(self._inputs)
        return Design(expansion, self.problem.terms.means_as_sent[self.stored])

    @cached_property
    def _inputs(self) -> Inputs:
        """With the levels and gaps that the training rows had."""
        layout, means = self.problem.data.layout, self.problem.terms.means
        expansion, inputs = layout.expansion, layout.expansion.inputs
        gaps = inputs.gaps
        if isinstance(expansion, PlainColumns):
            gaps = np.zeros(layout.numbers, bool)
            gaps[layout.flagged] = means[layout.flags] > 0
        return replace(inputs, levels=expansion.seen_levels(means[layout.of_expansion]), gaps=gaps)

    @cached_property
    def has_term(self) -> Bools:
        """Whether each of the `stored` slots has one."""
        return self.problem.terms.declared[self.stored]

    @cached_property
    def term_names(self) -> list[str]:
        """In the order of the features."""
        return term_names(self.design.expansion, self.has_term)

    @cached_property
    def named(self) -> Ints:
        """The slot of each of the `term_names`."""
        return self.stored[term_slots(self.design.expansion, self.has_term)]

    @cached_property
    def names(self) -> dict[str, int]:
        """Each term's slot by its name."""
        return dict(zip(self.term_names, self.named.tolist(), strict=True))

    @cached_property
    def is_large(self) -> bool:
        return is_large(self.design.expansion)

    def leading(self, sizes: Floats) -> Bools:
        """Of the `named` terms of these sizes: all, but of a large model's levels the largest."""
        is_level = self.named >= self.problem.data.layout.width
        levels = np.flatnonzero(is_level)
        if not self.is_large or len(levels) <= FEW_LEVELS:
            return np.ones(len(sizes), bool)
        leading = ~is_level
        leading[levels[np.argpartition(-sizes[levels], FEW_LEVELS)[:FEW_LEVELS]]] = True
        return leading

    def columns(self) -> list[ColumnDocument]:
        """The columns that the model reads, as its document lists them."""
        inputs, documents = self._inputs, []
        for field in inputs.schema.fields:
            document: ColumnDocument = {"name": field.name, "type": field.type}
            if field.type == "category":
                document["levels"] = list(filter(None, inputs.levels_of(field.name)))
            if inputs.has_gaps(field.name):
                document["gaps"] = True
            documents.append(document)
        return documents

    def slopes(self, thetas: Floats, slots: Ints | slice = slice(None)) -> Floats:
        """Of the `slots`, in the units sent. Dividing by a scale must not step over a bound."""
        terms, as_sent, scaled = (
            self.problem.terms,
            self.problem.setting.penalty,
            self.problem.penalty,
        )
        own = self._term_of_slot[slots]
        varying = np.flatnonzero(own >= 0)
        own, low, high = own[varying], as_sent.low[slots], as_sent.high[slots]
        values = thetas[..., 1 + own]
        unscaled = np.where(values == scaled.low[own], low[varying], values / terms.scale[own])
        slopes = np.zeros((*thetas.shape[:-1], len(low)))
        slopes[..., varying] = np.where(values == scaled.high[own], high[varying], unscaled)
        return np.where(terms.declared[slots], np.clip(slopes, low, high), 0.0) + 0.0

    @cached_property
    def _term_of_slot(self) -> Ints:
        """Or -1, for a slot that does not vary."""
        terms = self.problem.terms
        own = np.full(len(terms.declared), -1)
        own[terms.slots] = np.arange(len(terms.slots))
        return own

    def baseline(self, theta: Floats, slopes: Floats) -> float:
        """The prediction at the stored means, which are the true ones rounded."""
        layout, terms = self.problem.data.layout, self.problem.terms
        stored = terms.means_as_sent
        stored[: layout.numbers] -= layout.shift
        lift = slopes[terms.slots] @ (stored[terms.slots] - terms.centre)
        return float(theta[0] + lift + layout.target.shift)

    def intercept(self, baseline: float, slopes: Floats) -> float:
        has_one = self.problem.setting.intercept
        return float(baseline - slopes @ self.problem.terms.means_as_sent) if has_one else 0.0

    def path(self, alphas: Floats, thetas: Floats, exact: Mapping[int, Floats]) -> Path:
        """From the `thetas` at each alpha, unless its place has `exact` slopes of every slot."""
        deviations = self.problem.terms.deviations
        # Slopes rise with thetas, so the extremes show each term's reach without a copy of all.
        others = tuple(range(thetas.ndim - 1))
        extremes = self.slopes(np.array([thetas.min(axis=others), thetas.max(axis=others)]))
        peaks = np.abs(np.vstack([extremes, *exact.values()])).max(axis=0)
        is_leading = self.leading((peaks * deviations)[self.named])
        is_used = peaks[self.named] > 0
        places = np.flatnonzero(is_leading & is_used)
        slopes = self.slopes(thetas, self.named[places])
        for at, own in exact.items():
            slopes[at] = own[..., self.named[places]]
        still_used = np.asarray(slopes.any(axis=others))
        places = places[still_used]
        return Path(
            alphas=alphas,
            terms=[self.term_names[at] for at in places.tolist()],
            coefficients=np.ascontiguousarray(np.moveaxis(slopes[..., still_used], 0, -1)),
            deviations=deviations[self.named[places]],
            left_out=int(np.count_nonzero(is_used & ~is_leading)),
        )
