"""The problems of one fold."""

from functools import cache, partial

from app.training.data.dataset import Dataset
from app.training.data.level_sums import Categories, LevelSums, level_sums
from app.training.data.splits import Fold
from app.training.data.terms import Coding, learn_terms
from app.training.fit.problem import Problem, Setting


class Problems:
    """Models that code the columns alike share a problem, and so its cross-products."""

    def __init__(self, data: Dataset, setting: Setting, fold: Fold) -> None:
        self.data, self.setting, self.fold = data, setting, fold
        self._moments = data.training_moments(fold)
        if fold == data.split.whole:
            setting.references.check_seen(data.layout, self._moments.slot_means)
        self._level_sums = cache(partial(_level_sums, data, fold))
        self._made: dict[Coding, Problem] = {}

    def get(self, penalised: bool) -> Problem:
        """The problem of a model with a penalty, or of one without."""
        coding = self.setting.coding(self.data.layout, penalised)
        if coding not in self._made:
            terms = learn_terms(self.data.layout, self._moments, coding)
            self._made[coding] = Problem(
                self.data, self.fold, self.setting, self._moments, terms, self._level_sums
            )
        return self._made[coding]


def _level_sums(data: Dataset, fold: Fold) -> LevelSums:
    summarise = partial(level_sums, Categories.of(data.layout.category_slots))
    return data.sum(summarise, fold.training, crossed=True)
