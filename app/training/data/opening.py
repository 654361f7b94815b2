"""Opens a table for training: its columns' roles, types and levels."""

from collections.abc import Collection
from dataclasses import dataclass

from app.contract.documents import Notice
from app.contract.notices import notice
from app.contract.options import TrainOptions
from app.errors import InvalidError, TooLargeError
from app.tables import RawTable, Source
from app.tables.inference import Inferred, infer_whole
from app.tables.levels import Levels
from app.tables.names import sort_levels
from app.tables.places import JoinedRowMap
from app.tables.table import Map
from app.tables.types.fields import Wanted
from app.training.data.chunks import Chunks, Held
from app.training.data.roles import Roles, assign_roles, named_columns
from app.training.limits import MAX_LEVELS
from app.training.parallel.threads import run_here
from app.training.progress import Progress


@dataclass(frozen=True)
class OpenTable:
    """All that training needs to know of how a table was read."""

    roles: Roles
    chunks: Chunks
    levels: dict[str, Levels]  # of each category among the features
    notices: list[Notice]  # what reading left out or changed
    row_map: JoinedRowMap  # from a row counted through the chunks to the row that the user sent


def open_table(
    raw: RawTable | Source,
    options: TrainOptions,
    run: Map,
    progress: Progress,
    implied: Collection[str] = (),
) -> OpenTable:
    """Reads the columns that have a role, and leaves out what is not data.

    The `implied` features were not named by the user, and so may still be row labels.
    """
    raw = raw.having(named_columns(options))
    roles = _roles(raw, options, implied)
    wanted = Wanted(
        names=roles.columns,
        features=set(roles.features),
        target=roles.target,
        categorical=roles.categorical,
        numeric=roles.numeric,
        exact_levels=roles.exact_levels,
        insisted=roles.insisted,
    )
    if isinstance(raw, Source):
        inferred = raw.infer(wanted, run)
        chunks = Chunks(list(inferred.chunks), run, progress)
    else:
        inferred = infer_whole(raw, wanted, options)
        assert inferred.table is not None
        chunks = Chunks([Held(inferred.table)], run_here, progress)
    roles = roles.without(inferred.row_labels)
    notices = inferred.notices
    if roles.row_labels:
        message = "Left out as row labels: {}. To use one, name it in features or categorical."
        notices = [notice("row_labels", message, roles.row_labels), *notices]
    categories = (name for name in roles.features if name in inferred.profile.levels)
    levels = {name: _levels(inferred, name) for name in categories}
    return OpenTable(roles, chunks, levels, notices, inferred.row_map)


def _roles(raw: RawTable | Source, options: TrainOptions, implied: Collection[str]) -> Roles:
    try:
        return assign_roles(raw.names, options, implied)
    except InvalidError as error:
        if error.code != "missing_column" or not raw.doubted_names:
            raise
        detail = (
            f"{error.detail} Its first row seems to be data, so its columns are called x0, x1 and "
            "so on. If that row holds names, set header to true."
        )
        raise InvalidError(error.code, detail, error.option, error.column) from None


def _levels(inferred: Inferred, name: str) -> Levels:
    counts, rows = inferred.profile.levels[name], inferred.level_rows(name)
    count = counts.distinct if rows is None else len(rows)
    if rows is None or count > MAX_LEVELS:
        detail = (
            f"{name!r} has {count:,} levels, past the limit of {MAX_LEVELS:,}. "
            "Exclude it, or merge its rare levels."
        )
        raise TooLargeError("too_many_levels", detail, column=name)
    levels: Levels = tuple(sort_levels(rows))
    return (*levels, None) if counts.has_gaps else levels
