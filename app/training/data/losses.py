"""The loss that a request's options give a model."""

from app.contract.families import FAMILIES, ModelName
from app.contract.options import CvOptions, FitOptions, TrainOptions
from app.solvers.losses import Domain, Loss, loss_named
from app.training.data.statistics import TargetRules
from app.training.data.target import Target, asks_for_classes


def loss_of(model: ModelName, options: TrainOptions, target: Target | None = None) -> Loss:
    """With its family's parameters, but for those that the model takes from the options.

    It has several outputs if an option lists several values, or the `target` over two classes.
    """
    family = FAMILIES[model]
    parameters: dict[str, object] = dict(family.parameters)
    several = False
    for name in parameters:
        asked = getattr(options, name) if family.takes(name) else None
        if isinstance(asked, list):
            values = tuple(sorted(set(asked)))
            several = len(values) > 1
            parameters[name] = values if several else values[0]
        elif asked is not None:
            parameters[name] = asked
    if target is not None and len(target.classes) > 2:
        several, parameters["classes"] = True, len(target.classes)
    if several and family.loss_of_several:
        return loss_named(family.loss_of_several, **parameters)
    return loss_named(family.loss, **parameters)


def target_rules(options: FitOptions | CvOptions) -> TargetRules:
    """What the named models ask of the target."""
    if asks_for_classes(options):
        return TargetRules({}, are_classes=True)
    domains = {model: loss_of(model, options).domain for model in options.named_models}
    limited = {model: domain for model, domain in domains.items() if domain != Domain()}
    return TargetRules(limited, are_classes=False)
