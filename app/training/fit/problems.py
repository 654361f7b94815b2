"""The problems of one fold."""

from app.training.data.dataset import Dataset
from app.training.data.splits import Fold
from app.training.data.terms import Coding
from app.training.fit.problem import Problem, Setting


class Problems:
    """Models that code the columns alike share a problem, and so its cross-products."""

    def __init__(self, data: Dataset, setting: Setting, fold: Fold) -> None:
        self.data, self.setting, self.fold = data, setting, fold
        self._moments = data.training_moments(fold)
        if fold == data.split.whole:
            setting.references.check_seen(data.layout, self._moments.slot_means)
        self._made: dict[Coding, Problem] = {}

    def get(self, penalised: bool) -> Problem:
        """The problem of a model with a penalty, or of one without."""
        coding = self.setting.coding(self.data.layout, penalised)
        if coding not in self._made:
            self._made[coding] = Problem.of(
                self.data, self.fold, self.setting, self._moments, coding
            )
        return self._made[coding]
