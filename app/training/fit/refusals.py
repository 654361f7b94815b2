"""The errors for a problem that has no finite solution, in the words of its kind of target."""

from app.arrays import Floats
from app.errors import InvalidError
from app.training.fit.problem import Problem

_LEAST_PART = 1e-3  # of the largest effect: a column with less is not named


def target_at_an_end(problem: Problem) -> InvalidError:
    """Every training row has the same target, which only an infinite intercept would predict."""
    target = problem.data.layout.target
    if target.classes:
        return absent_class(problem, 1 - round(problem.y_mean))
    detail = (
        f"{_rows(problem)} all have a target of {problem.y_mean:g}, which this model cannot "
        "predict. Use fewer folds or another test_size, or add rows with other values."
    )
    return InvalidError("separation", detail, column=target.field.name)


def absent_class(problem: Problem, y: int) -> InvalidError:
    """No training row has the class of this y."""
    target = problem.data.layout.target
    detail = (
        f"{_rows(problem)} have no row of the class {target.class_name(y)}, which is too rare "
        "for this split. Use fewer folds or another test_size, or add rows of that class."
    )
    return InvalidError("rare_class", detail, column=target.field.name)


def separation(problem: Problem, direction: Floats) -> InvalidError:
    """The loss falls for ever as theta moves in `direction`."""
    terms, layout = problem.terms, problem.data.layout
    effects = problem.effects(direction)
    names = layout.columns_of(terms.slots[effects > _LEAST_PART * effects.max()])
    cause = f"The classes are separated, wholly or in part, by {names!r:.300}"
    if not layout.target.classes:
        cause = (
            f"Some rows whose {layout.target.field.name!r} is always 0, such as one level's, "
            f"are separated from the others by {names!r:.300}"
        )
    detail = (
        f"{cause}, so without a penalty the coefficients grow without end. "
        "Add a penalty: set alpha above 0, or use /cv."
    )
    return InvalidError("separation", detail, "alpha", names[0])


def _rows(problem: Problem) -> str:
    is_whole = problem.fold == problem.data.split.whole
    return "The training rows" if is_whole else "A fold's training rows"
