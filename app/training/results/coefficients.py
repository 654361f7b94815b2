"""A solution in the user's own names and units."""

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from app.arrays import Floats, Ints
from app.contract.documents import ColumnDocument
from app.design.encoding import Design
from app.design.expansion import PlainColumns
from app.design.inputs import Inputs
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
        levels = dict(
            zip((field.name for field in inputs.schema.categories), inputs.levels, strict=True)
        )
        categories = np.flatnonzero(expansion.are_categories).tolist()
        for at, slots in zip(categories, layout.category_slots, strict=True):
            column, *others = expansion.feature_columns[at]
            if not others and column in levels and len(levels[column]) == len(means[slots]):
                shares = zip(levels[column], means[slots], strict=True)
                levels[column] = tuple(level for level, share in shares if share)
        gaps = inputs.gaps
        if isinstance(expansion, PlainColumns):
            gaps = np.zeros(layout.numbers, bool)
            gaps[layout.flagged] = means[layout.flags] > 0
        return replace(inputs, levels=tuple(levels.values()), gaps=gaps)

    @cached_property
    def names(self) -> dict[str, int]:
        """Each term's slot by its name, in the order of the features."""
        layout, declared = self.problem.data.layout, self.problem.terms.declared.tolist()
        expansion, names = layout.expansion, {}
        columns = expansion.inputs.schema.by_name
        slots = layout.of_expansion[expansion.slots_by_feature].tolist()
        for name, slot in zip(expansion.slot_names, slots, strict=True):
            if declared[slot]:
                # A column may be named a=b, like a level of another.
                while name in names or (slot >= layout.width and name in columns):
                    name += "'"
                names[name] = slot
        return names

    @cached_property
    def named(self) -> Ints:
        return np.fromiter(self.names.values(), np.int64)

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

    def slopes(self, thetas: Floats) -> Floats:
        """Of every slot, in the units sent. Dividing by a scale must not step over a bound."""
        if thetas.ndim > 2:
            return np.array(list(map(self.slopes, thetas)))
        terms, as_sent = self.problem.terms, self.problem.setting.penalty
        low, high = as_sent.low, as_sent.high
        slopes = np.zeros((len(thetas), len(low)))
        slopes[:, terms.slots] = thetas[:, 1:] / terms.scale
        for bound, scaled in ((low, self.problem.penalty.low), (high, self.problem.penalty.high)):
            rows, at = np.nonzero(thetas[:, 1:] == scaled)
            slopes[rows, terms.slots[at]] = bound[terms.slots[at]]
        return np.where(terms.declared, np.clip(slopes, low, high), 0.0) + 0.0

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

    def path(self, alphas: Floats, slopes: Floats) -> Path:
        """From the `slopes`, (alphas, slots) or (alphas, outputs, slots)."""
        used = np.asarray(slopes.any(axis=tuple(range(slopes.ndim - 1))))[self.named]
        names = [name for name, kept in zip(self.names, used.tolist(), strict=True) if kept]
        slots = self.named[used]
        by_term = np.ascontiguousarray(np.moveaxis(slopes[..., slots], 0, -1))
        return Path(alphas, names, by_term, self.problem.terms.deviations[slots])
