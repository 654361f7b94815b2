"""A solution in the user's own names and units."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from app.arrays import Floats, Ints
from app.contract.documents import Feature
from app.design.encoding import Design
from app.model.model import Path
from app.training.fit.problem import Problem

GAP_LEVEL = "(missing)"


@dataclass(frozen=True)
class Translation:
    """From one problem's slots to those of the stored model, which knows training levels only."""

    problem: Problem

    @cached_property
    def stored(self) -> Ints:
        layout, means = self.problem.data.layout, self.problem.terms.means
        levels = layout.width + np.flatnonzero(means[layout.width :])
        return np.append(np.arange(len(layout.shift)), levels)

    @cached_property
    def design(self) -> Design:
        layout, terms = self.problem.data.layout, self.problem.terms
        levels = tuple(
            tuple(level for level, share in zip(levels, terms.means[slots], strict=True) if share)
            for levels, slots in zip(layout.levels, layout.category_slots, strict=True)
        )
        gaps = np.zeros(len(layout.shift), bool)
        gaps[layout.flagged] = terms.means[len(gaps) : layout.width] > 0
        return Design(layout.features, levels, gaps, terms.origins[self.stored])

    @cached_property
    def names(self) -> dict[str, int]:
        """Each term's slot by its name, in the order of the features."""
        layout, declared = self.problem.data.layout, self.problem.terms.declared
        features, names = layout.features, {}
        for field in features.fields:
            at = features.positions[field.name]
            if field.type != "category":
                names[field.name] = at
                continue
            for slot, level in enumerate(layout.levels[at], layout.category_slots[at].start):
                if declared[slot]:
                    name = f"{field.name}={GAP_LEVEL if level is None else level}"
                    while name in names or name in features.by_name:  # a column may be named a=b
                        name += "'"
                    names[name] = slot
        return names

    @cached_property
    def named(self) -> Ints:
        return np.fromiter(self.names.values(), np.int64)

    def features(self) -> list[Feature]:
        design, features = self.design, []
        gaps = design.gaps.tolist()
        for name, kind, *_ in design.schema.fields:
            at = design.schema.positions[name]
            feature: Feature = {"name": name, "type": kind}
            if kind == "category":
                feature["levels"] = [level for level in design.levels[at] if level is not None]
            if None in design.levels[at] if kind == "category" else gaps[at]:
                feature["gaps"] = True
            features.append(feature)
        return features

    def slopes(self, thetas: Floats) -> Floats:
        """Of every slot, in the units sent. Dividing by a scale must not step over a bound."""
        terms, (_, low, high) = self.problem.terms, self.problem.setting.penalty
        slopes = np.zeros((len(thetas), len(low)))
        slopes[:, terms.slots] = thetas[:, 1:] / terms.scale
        for bound, scaled in ((low, self.problem.penalty.low), (high, self.problem.penalty.high)):
            rows, at = np.nonzero(thetas[:, 1:] == scaled)
            slopes[rows, terms.slots[at]] = bound[terms.slots[at]]
        return np.where(terms.declared, np.clip(slopes, low, high), 0.0) + 0.0

    def baseline(self, theta: Floats, slopes: Floats) -> float:
        """The prediction at the stored means, which are the true ones rounded."""
        layout, terms = self.problem.data.layout, self.problem.terms
        stored = terms.origins
        stored[: len(layout.shift)] -= layout.shift
        lift = slopes[terms.slots] @ (stored[terms.slots] - terms.centre)
        return float(theta[0] + lift + layout.target.shift)

    def intercept(self, baseline: float, slopes: Floats) -> float:
        has_one = self.problem.setting.intercept
        return float(baseline - slopes @ self.problem.terms.origins) if has_one else 0.0

    def path(self, alphas: Floats, slopes: Floats) -> Path:
        used = np.asarray(slopes.any(axis=0))[self.named]
        names = [name for name, kept in zip(self.names, used.tolist(), strict=True) if kept]
        slots = self.named[used]
        return Path(alphas, names, slopes.T[slots], self.problem.terms.deviations[slots])
