"""The loss that a request's options give a model."""

from app.contract.families import FAMILIES, ModelName
from app.contract.options import CvOptions, FitOptions, TrainOptions
from app.solvers.losses import Domain, Loss, loss_named


def loss_of(model: ModelName, options: TrainOptions) -> Loss:
    """With its family's parameters, but for those that the model takes from the options."""
    family = FAMILIES[model]
    parameters = dict(family.parameters)
    for name in parameters:
        if family.takes(name) and getattr(options, name) is not None:
            parameters[name] = getattr(options, name)
    return loss_named(family.loss, **parameters)


def target_domains(options: FitOptions | CvOptions) -> dict[ModelName, Domain]:
    """Of the named models that take only some numbers as their target."""
    amounts = (model for model in options.named_models if FAMILIES[model].predicts != "class")
    domains = {model: loss_of(model, options).domain for model in amounts}
    return {model: domain for model, domain in domains.items() if domain != Domain()}
