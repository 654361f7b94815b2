"""Which column plays which part, from the header alone."""

from collections.abc import Sequence
from typing import NamedTuple

from app.contract.options import CvOptions, TrainOptions
from app.errors import InvalidError
from app.tables.names import is_unnamed, match_column


class Roles(NamedTuple):
    target: str
    weights: str | None
    groups: str | None
    time: str | None
    cluster: str | None  # rows whose errors may be correlated share its value
    features: list[str]
    categorical: set[str]
    insisted: set[str]  # features that the user named, which are never taken for row labels
    row_labels: list[str]

    @property
    def key(self) -> str | None:
        """The column that decides the folds."""
        return self.groups or self.time

    @property
    def columns(self) -> list[str]:
        """Everything to be read, the features first."""
        others = filter(None, [self.target, self.weights, self.key, self.cluster])
        return list(dict.fromkeys([*self.features, *others]))

    def without(self, row_labels: list[str]) -> "Roles":
        left_out = set(row_labels)
        features = [name for name in self.features if name not in left_out]
        if not features:
            detail = "No column is left to predict from."
            if labels := self.row_labels + row_labels:
                detail += f" {labels} look like row labels; name them in features to use them."
            raise InvalidError("no_features", detail, "features")
        return self._replace(features=features, row_labels=self.row_labels + row_labels)


def assign_roles(header: Sequence[str], options: TrainOptions) -> Roles:
    names = dict.fromkeys(header)
    if options.target is None:
        detail = f"Set target to the column to predict, one of {str(list(names))[:500]}."
        raise InvalidError("missing_option", detail, "target")

    def listed(option: str) -> list[str]:
        given = getattr(options, option) or []
        return list(dict.fromkeys(match_column(name, names, option) for name in given))

    parts = ["target", "weights", *["groups", "time"] * isinstance(options, CvOptions)]
    special: dict[str, str] = {}
    for part in parts:
        if (name := getattr(options, part)) is not None:
            special[part] = match_column(name, names, part)
    chosen, categorical = listed("features"), set(listed("categorical"))
    _refuse_double_parts(special, chosen)

    skipped = {*listed("exclude"), *special.values()}
    skipped -= {special.get("time"), special.get("weights")} & set(chosen)
    cluster = special.get("groups")
    if options.cluster is not None:
        cluster = match_column(options.cluster, names, "cluster")
        if cluster not in chosen:
            skipped.add(cluster)
    features = [n for n in (names if options.features is None else chosen) if n not in skipped]
    insisted = {*chosen, *categorical}
    weights, groups, time = map(special.get, ("weights", "groups", "time"))
    categorical &= set(features)
    if groups:
        categorical.add(groups)
    if cluster and cluster not in (*features, *special.values()):
        categorical.add(cluster)
    roles = Roles(
        special["target"], weights, groups, time, cluster, features, categorical, insisted, []
    )
    return roles.without([name for name in features if is_unnamed(name) and name not in insisted])


def _refuse_double_parts(special: dict[str, str], features: list[str]) -> None:
    taken = dict.fromkeys(features, "features")
    for part, name in special.items():
        other = taken.get(name)
        if other and not (other == "features" and part in ("time", "weights")):
            detail = f"{name!r} is named by both {other} and {part}. Remove it from one of them."
            raise InvalidError("conflicting_options", detail, part, name)
        taken[name] = part
