"""Reads a table for training: finds its data rows, its columns' types, and what is doubtful.

An upload is a source of one part, and takes the same steps:

    frame + observe ──▶ settle ──▶ profile ──▶ large categories ──▶ row labels, gap codes, spellings
      (each part)      (schema)   (each part)   (each part, if any)
"""

from collections import Counter
from collections.abc import Collection, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from functools import partial
from itertools import accumulate
from typing import NamedTuple

from app.contract.documents import ColumnType, Notice
from app.contract.notices import notice
from app.contract.options import ReadOptions
from app.errors import InvalidError
from app.tables.conforming import read_layout
from app.tables.framing.parts import Framed, Piece, Whole, frame, run_in_turn
from app.tables.framing.reports import framing_notices
from app.tables.layout import lay_out, match_keys
from app.tables.places import JoinedRowMap, RowMap
from app.tables.raw import RawTable
from app.tables.table import Map, Schema, Table
from app.tables.types.dates import format_order, is_all_digits
from app.tables.types.evidence import Evidence
from app.tables.types.fields import Observed, Wanted, settle
from app.tables.types.profile import Profile
from app.tables.types.spellings import respelt, rows_by_level

Respellings = Mapping[str, Mapping[str, str]]  # by column, then by the rarer spelling


@dataclass(frozen=True)
class TypedPiece:
    """A `Chunk`: a piece, and all that it takes to read it like the others."""

    piece: Piece
    schema: Schema
    options: ReadOptions
    spelt: Collection[str] = ()  # the columns that are known not to be stored as numbers
    respellings: Respellings | None = None

    def read(self) -> Table:
        with self.piece.opened(self.options) as raw:
            table = _read(raw, self.schema, self.options, self.spelt)
        return _respelt(table, self.respellings or {})


@dataclass(frozen=True)
class Inferred:
    """A table that is ready for training."""

    table: Table | None  # if it was sent, and so is held
    chunks: list[TypedPiece]  # otherwise
    profile: Profile
    row_labels: list[str]
    respellings: Respellings
    row_map: JoinedRowMap
    notices: list[Notice]

    def level_rows(self, name: str) -> Counter[str] | None:
        """The rows of each of a category's levels, unless they are too many to hold."""
        rows = self.profile.levels[name].rows
        if rows is None or name not in self.respellings:
            return rows
        merged = Counter[str]()
        for level, count in rows.items():
            merged[self.respellings[name].get(level, level)] += count
        return merged


class _Finding(NamedTuple):
    observed: Observed
    profile: Profile | None  # by the part's own types, which are usually those of all


def infer_whole(raw: RawTable, wanted: Wanted, options: ReadOptions) -> Inferred:
    """Of a table that was sent."""
    return infer([Piece(Whole(raw))], wanted, options, run_in_turn)


def infer(pieces: Sequence[Piece], wanted: Wanted, options: ReadOptions, run: Map) -> Inferred:
    """The wanted columns, each as the type that its cells suggest."""
    if options.date_format:
        format_order(options.date_format)
    held = pieces[0].part.raw if isinstance(pieces[0].part, Whole) else None
    look = partial(_look, wanted=wanted, options=options, profiles=held is None)
    pieces = [replace(piece, categorical=wanted.categorical) for piece in pieces]
    framed = frame(pieces, look, options, run)
    observed = _joined(framed, wanted, options, run)
    schema = settle(observed, wanted, options)
    spelt = _spelt_columns(observed, wanted)
    reading = _reading_options(options, schema, in_parts=len(pieces) > 1)
    chunks = [TypedPiece(each.piece, schema, reading, frozenset(spelt)) for each in framed]
    table = None if held is None else chunks[0].read()
    if table is None:
        profile = _joined_profile(framed, chunks, wanted, run)
    else:
        profile = Profile.of(table, wanted, is_whole=True)
    row_map = _row_map(framed, held)
    with row_map.locating():
        profile.refuse_gap_codes(wanted)
    if large := profile.large_categories(wanted):
        if table is None:
            profile.hold_levels(run([partial(_count_in_chunk, chunk, large) for chunk in chunks]))
        else:
            table = _with_listed_levels(table, large)
            profile.hold_levels([_count_levels(table, large)])
    row_labels = profile.row_labels(wanted)
    respellings = profile.respellings(row_labels)
    notices = [*framing_notices(framed), *_cell_notices(spelt, schema, respellings, options)]
    if table is None:
        chunks = [replace(chunk, respellings=respellings) for chunk in chunks]
    else:
        table, chunks = _respelt(table, respellings), []
    return Inferred(table, chunks, profile, row_labels, respellings, row_map, notices)


def _look(raw: RawTable, wanted: Wanted, options: ReadOptions, profiles: bool) -> _Finding:
    observed = _observe(raw, wanted, options)
    profile = None
    if profiles:
        with suppress(InvalidError):  # the other parts may show what this one means
            schema = settle(observed, wanted, options)
            reading = _reading_options(options, schema, in_parts=False)
            table = _read(raw, schema, reading, _spelt_columns(observed, wanted))
            profile = Profile.of(table, wanted, is_whole=False)
    return _Finding(observed, profile)


def _observe(
    raw: RawTable, wanted: Wanted, options: ReadOptions, counted: Collection[str] = ()
) -> Observed:
    """The `counted` columns get their evidence even if they are stored as a type."""
    raw.check_names()
    keys = match_keys(wanted.names, raw.keys)
    numbers_may_be_dates = is_all_digits(options.date_format)
    columns: list[Evidence | ColumnType] = []
    is_in_doubt = False
    for name, key, kind in zip(wanted.names, keys, raw.stored_types(keys), strict=True):
        if kind is None or (kind == "number" and numbers_may_be_dates):
            cells = raw.cells(name, key).without(wanted.na_values(name, options))
            evidence = Evidence.of(cells, None if name in wanted.numeric else options.date_format)
            if evidence.has_ambiguous_number and not evidence.marks:
                is_in_doubt |= evidence.type == "number"
            columns.append(evidence)
        elif name in counted:
            columns.append(Evidence.of_stored(kind, raw.stored(key, kind)))
        else:
            columns.append(kind)
    marks = {raw.stored_mark} - {"."}  # whole numbers are parsed with a point too, and show nothing
    if is_in_doubt and not options.decimal:
        marks |= raw.marks()
    return Observed(columns, marks, set(raw.declared_categories))


def _observe_piece(
    piece: Piece, wanted: Wanted, options: ReadOptions, counted: Collection[str]
) -> Observed:
    with piece.opened(options) as raw:
        return _observe(raw, wanted, options, counted)


def _joined(
    framed: Sequence[Framed[_Finding]], wanted: Wanted, options: ReadOptions, run: Map
) -> Observed:
    """What the columns look like in all parts together."""
    filled = [each for each in framed if each.rows] or framed[:1]
    parts = [each.finding.observed for each in filled if each.finding]
    if len(parts) == 1:
        return parts[0]
    by_column = zip(wanted.names, zip(*(part.columns for part in parts), strict=True), strict=True)
    # A column that is stored as a type in only some of the parts must be counted in those too.
    mixed = {name for name, seen in by_column if any(_differ(each, seen[0]) for each in seen)}
    if mixed:
        tasks = [partial(_observe_piece, each.piece, wanted, options, mixed) for each in filled]
        parts = list(run(tasks))
    for part in parts[1:]:
        for first, other in zip(parts[0].columns, part.columns, strict=True):
            if isinstance(first, Evidence) and isinstance(other, Evidence):
                first.add(other)
    marks = {mark for part in parts for mark in part.marks}
    declared = {name for part in parts for name in part.declared_categories}
    return Observed(parts[0].columns, marks, declared)


def _differ(one: Evidence | ColumnType, other: Evidence | ColumnType) -> bool:
    return not (isinstance(one, Evidence) and isinstance(other, Evidence)) and one != other


def _spelt_columns(observed: Observed, wanted: Wanted) -> dict[str, Evidence]:
    pairs = zip(wanted.names, observed.columns, strict=True)
    return {name: seen for name, seen in pairs if isinstance(seen, Evidence)}


def _reading_options(options: ReadOptions, schema: Schema, in_parts: bool) -> ReadOptions:
    """The fields now hold `na_values`. A decimal mark that shows in one part holds for all."""
    changes: dict[str, str | None] = {"na_values": None} if options.na_values else {}
    if in_parts:
        marks = {field.decimal for field in schema.numbers if field.type == "number"}
        if len(marks) == 1:
            changes["decimal"] = marks.pop()
    return options.model_copy(update=changes) if changes else options


def _read(raw: RawTable, schema: Schema, options: ReadOptions, spelt: Collection[str]) -> Table:
    layout = lay_out(schema, match_keys(schema.names, raw.keys), spelt)
    return read_layout(raw, schema, layout, options)


def _respelt(table: Table, respellings: Respellings) -> Table:
    if not respellings:
        return table
    categories = (
        respelt(column, respellings[field.name]) if field.name in respellings else column
        for field, column in zip(table.schema.categories, table.categories, strict=True)
    )
    return table._replace(categories=tuple(categories))


def _joined_profile(
    framed: Sequence[Framed[_Finding]], chunks: Sequence[TypedPiece], wanted: Wanted, run: Map
) -> Profile:
    """Only the parts whose own types were not those of all are read again."""
    profiles = {
        at: each.finding.profile
        for at, each in enumerate(framed)
        if each.finding and each.finding.profile
        if each.finding.profile.schema == chunks[at].schema
    }
    if others := [at for at in range(len(chunks)) if at not in profiles]:
        tasks = [partial(_profile_chunk, chunks[at], wanted) for at in others]
        profiles |= dict(zip(others, run(tasks), strict=True))
    for at in range(1, len(chunks)):
        profiles[0].add(profiles[at])
    return profiles[0]


def _profile_chunk(chunk: TypedPiece, wanted: Wanted) -> Profile:
    return Profile.of(chunk.read(), wanted, is_whole=False)


def _count_in_chunk(chunk: TypedPiece, names: Sequence[str]) -> dict[str, Counter[str]]:
    return _count_levels(chunk.read(), names)


def _count_levels(table: Table, names: Sequence[str]) -> dict[str, Counter[str]]:
    return {name: rows_by_level(table.category(name)) for name in names}


def _with_listed_levels(table: Table, names: Collection[str]) -> Table:
    """A reader may make a column's levels anew whenever they are asked for."""
    categories = (
        column._replace(levels=list(column.levels)) if field.name in names else column
        for field, column in zip(table.schema.categories, table.categories, strict=True)
    )
    return table._replace(categories=tuple(categories))


def _row_map(framed: Sequence[Framed[_Finding]], held: RawTable | None) -> JoinedRowMap:
    if held is not None:
        return JoinedRowMap([held.row_map], [0])
    maps = [
        RowMap([each.row for each in piece.left_out], None, piece.first_row, piece.part.file_name)
        for piece in (each.piece for each in framed)
    ]
    return JoinedRowMap(maps, [0, *accumulate(each.rows for each in framed[:-1])])


def _cell_notices(
    spelt: Mapping[str, Evidence], schema: Schema, respellings: Respellings, options: ReadOptions
) -> list[Notice]:
    notices = []
    if respellings:
        rarer, commonest = next(iter(next(iter(respellings.values())).items()))
        merged = notice(
            "similar_levels", "Some levels of {} differ only in spelling", [*respellings]
        )
        merged["message"] += (
            f", and were merged: {rarer[:80]!r} is {commonest[:80]!r}. To keep them apart, name "
            "the column in exact_levels."
        )
        notices.append(merged)
    strays = {
        name: seen.rows.total() - seen.rows[kind]
        for name, seen in spelt.items()
        if (kind := schema.by_name[name].type) != "category" and options.stray == "gap"
    }
    if count := sum(strays.values()):
        message = f"Counted as gaps, since they are not of their column's type: {count:,} cells"
        notices.append(notice("stray_cells", message + " of {}.", [n for n in strays if strays[n]]))
    return notices
