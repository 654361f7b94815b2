"""Which column plays which part, from the header alone."""

from collections.abc import Collection, Sequence
from typing import NamedTuple

from app.contract.options import CvOptions, TrainOptions
from app.errors import InvalidError
from app.tables.names import ColumnFinder, is_unnamed


class Roles(NamedTuple):
    target: str
    weights: str | None
    exposure: str | None
    groups: str | None
    time: str | None
    cluster: str | None  # rows whose errors may be correlated share its value
    features: list[str]
    categorical: set[str]
    insisted: set[str]  # features that the user named, which are never taken for row labels
    row_labels: list[str]
    numeric: set[str]
    exact_levels: set[str]

    @property
    def key(self) -> str | None:
        """The column that decides the folds."""
        return self.groups or self.time

    @property
    def columns(self) -> list[str]:
        """Everything to be read, the features first."""
        others = filter(None, [self.target, self.weights, self.exposure, self.key, self.cluster])
        return list(dict.fromkeys([*self.features, *others]))

    def without(self, row_labels: list[str]) -> Roles:
        """With these features as row labels."""
        left_out = set(row_labels)
        features = [name for name in self.features if name not in left_out]
        if not features:
            detail = "No column is left to predict from."
            if labels := self.row_labels + row_labels:
                detail += f" {labels} look like row labels; name them in features to use them."
            raise InvalidError("no_features", detail, "features")
        return self._replace(features=features, row_labels=self.row_labels + row_labels)


def named_columns(options: TrainOptions) -> list[str]:
    """The names by which `options` refer to the table's header."""
    lists = (options.features, options.exclude, options.categorical)
    return [*filter(None, [options.target]), *(name for names in lists for name in names or ())]


def assign_roles(
    header: Sequence[str], options: TrainOptions, implied: Collection[str] = ()
) -> Roles:
    """Matches the names in `options` to the header's. The user did not insist on the `implied`."""
    finder = ColumnFinder(header)
    if options.target is None:
        detail = f"Set target to the column to predict, one of {str(list(header))[:500]}."
        raise InvalidError("missing_option", detail, "target")
    given = {"target": options.target, "weights": options.weights, "exposure": options.exposure}
    if isinstance(options, CvOptions):
        given |= {"groups": options.groups, "time": options.time}
    special = {part: finder.find(name, part) for part, name in given.items() if name is not None}
    weights, groups, time = map(special.get, ("weights", "groups", "time"))
    cluster = groups if options.cluster is None else finder.find(options.cluster, "cluster")
    chosen = finder.find_all(options.features, "features")
    categorical = set(finder.find_all(options.categorical, "categorical"))
    numeric = set(finder.find_all(options.numeric, "numeric"))
    _refuse_double_parts(special, chosen)
    for name in categorical & numeric:
        detail = f"{name!r} is named by both categorical and numeric. Remove it from one of them."
        raise InvalidError("conflicting_options", detail, "numeric", name)

    # Weights, exposures, times and clusters are features too if they are named as such.
    skipped = {*special.values(), cluster}.difference(chosen)
    skipped.update(finder.find_all(options.exclude, "exclude"))
    features = [n for n in (header if options.features is None else chosen) if n not in skipped]
    insisted = set(chosen).difference(implied) | categorical | numeric
    categorical &= set(features)
    if groups:
        categorical.add(groups)
    if cluster and cluster not in (*features, *special.values()):
        categorical.add(cluster)
    roles = Roles(
        target=special["target"],
        weights=weights,
        exposure=special.get("exposure"),
        groups=groups,
        time=time,
        cluster=cluster,
        features=features,
        categorical=categorical,
        insisted=insisted,
        row_labels=[],
        numeric=numeric - categorical,
        exact_levels=set(finder.find_all(options.exact_levels, "exact_levels")),
    )
    return roles.without([name for name in features if is_unnamed(name) and name not in insisted])


def _refuse_double_parts(special: dict[str, str], features: list[str]) -> None:
    taken = dict.fromkeys(features, "features")
    for part, name in special.items():
        other = taken.get(name)
        if other and not (other == "features" and part in ("time", "weights", "exposure")):
            detail = f"{name!r} is named by both {other} and {part}. Remove it from one of them."
            raise InvalidError("conflicting_options", detail, part, name)
        taken[name] = part
