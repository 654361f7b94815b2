"""Finds the data rows of a table that comes in parts. An upload is a table of one part.

Each part is opened once if all is well. Only totals, and `skip_rows` beyond a file's first part,
make some be opened again.
"""

import operator
from collections.abc import Callable, Collection, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, replace
from functools import partial
from itertools import groupby
from typing import Any, NamedTuple, Protocol

from app.contract.columns import Reason
from app.contract.options import ReadOptions
from app.errors import InvalidError, RidgelineError, UnavailableError
from app.tables.framing import notes, totals
from app.tables.framing.edges import Edges
from app.tables.names import ColumnFinder
from app.tables.places import RowMap
from app.tables.raw import Origin, RawTable
from app.tables.table import Map


class Part(Protocol):
    """Consecutive rows of one file, which can be read alone."""

    @property
    def file_name(self) -> str | None: ...
    @property
    def starts_file(self) -> bool: ...
    @property
    def ends_file(self) -> bool: ...

    def open(self, options: ReadOptions) -> RawTable: ...


class Whole(NamedTuple):
    """The only part of a table that was sent."""

    raw: RawTable
    file_name: None = None
    starts_file: bool = True
    ends_file: bool = True

    def open(self, options: ReadOptions) -> RawTable:
        return self.raw


class LeftOut(NamedTuple):
    row: int  # as sent, within its part
    reason: Reason
    text: str = ""


@dataclass(frozen=True)
class Piece:
    """A part, and what is known so far of the rows in it that are not data."""

    part: Part
    left_out: tuple[LeftOut, ...] = ()
    first_row: int = 0  # as sent, within its file
    is_framed: bool = False  # its notes and totals are known
    categorical: Collection[str] = ()  # told to the reader first, which saves a second parse

    @contextmanager
    def opened(self, options: ReadOptions) -> Iterator[RawTable]:
        """The part's data rows. An error in reading them names its file, row and line."""
        with self.in_file(), self.opened_alone(options) as raw:
            yield raw

    @contextmanager
    def opened_alone(self, options: ReadOptions) -> Iterator[RawTable]:
        """The same, with errors that count rows from the start of the part."""
        raw = self.part.open(options)
        if self.categorical:
            finder = ColumnFinder(raw.keys)
            names = (name for each in self.categorical for name in finder.candidates(each))
            raw.expect_levels([raw.keys[name] for name in names])
        try:
            if self.left_out:
                rows = raw.rows + len(raw.removed)
                raw.leave_out([each.row for each in self.left_out if each.row < rows])
            yield raw
        except InvalidError as error:
            raise located(raw, error) from None

    @contextmanager
    def in_file(self) -> Iterator[None]:
        """Makes an error name the file, and count its row from that file's first."""
        try:
            yield
        except UnavailableError:
            raise
        except RidgelineError as error:
            if self.part.file_name is None:
                raise
            row_map = RowMap(first_row=self.first_row, file=self.part.file_name)
            raise row_map.locate(error, error.row) from None

    def without(self, rows: Sequence[LeftOut]) -> Piece:
        """With more rows left out."""
        known = {each.row for each in self.left_out}
        new = (each for each in rows if each.row not in known)
        return replace(self, left_out=tuple(sorted([*self.left_out, *new])))


@dataclass
class Framed[Finding]:
    """What one look at a piece found."""

    piece: Piece
    rows: int = 0  # as kept
    origin: Origin = Origin()  # noqa: RUF009
    suspects: Sequence[totals.Suspect] = ()
    finding: Finding | None = None
    fault: RidgelineError | None = None  # which leaving out some rows may yet mend

    @property
    def rows_as_sent(self) -> int:
        return self.rows + len(self.piece.left_out)


def located(raw: RawTable, error: InvalidError) -> RidgelineError:
    """An error about a row as kept, as the user should see it."""
    if error.row is None or error.is_located:
        return error
    error = notes.as_second_table(raw, error)
    return raw.row_map.locate(error, error.row)


def run_in_turn(tasks: Sequence[Callable[[], Any]]) -> Iterator[Any]:
    """The `Map` of a table that is held here."""
    return map(operator.call, tasks)


def frame_whole(raw: RawTable, options: ReadOptions, finds_notes: bool = True) -> Piece:
    """Removes from a table that was sent all rows that are not data, and says which they were."""
    piece = Piece(Whole(raw), is_framed=not finds_notes)
    (framed,) = frame([piece], lambda _: None, options, run_in_turn)
    return framed.piece


def frame[Finding](
    pieces: Sequence[Piece], look: Callable[[RawTable], Finding], options: ReadOptions, run: Map
) -> list[Framed[Finding]]:
    """Each piece without its notes, totals and skipped rows, and what `look` finds in the rest."""

    def look_again(changed: dict[int, Piece]) -> None:
        tasks = [partial(_look_at, piece, look, options) for piece in changed.values()]
        for at, again in zip(changed, run(tasks) if tasks else (), strict=True):
            framed[at] = again

    skipped = [LeftOut(row, "skip_rows") for row in sorted(set(options.skip_rows or ()))]
    pieces = [piece.without(skipped) if piece.part.starts_file else piece for piece in pieces]
    framed: list[Framed[Finding]] = list(
        run([partial(_look_at, piece, look, options) for piece in pieces])
    )
    _number_rows(framed)
    if skipped:
        look_again(_later_skips(framed, skipped))
    if any(each.suspects for each in framed):
        look_again(_without_totals(framed, options, run))
    for each in framed:
        each.piece = replace(each.piece, is_framed=True)
        if each.fault is not None:
            with each.piece.in_file():
                raise each.fault
    _check_skipped(framed, skipped)
    return framed


def _look_at[Finding](
    piece: Piece, look: Callable[[RawTable], Finding], options: ReadOptions
) -> Framed[Finding]:
    framed: Framed[Finding] = Framed(piece)
    try:
        with piece.opened_alone(options) as raw:
            sent = raw.rows + len(raw.removed)
            piece = replace(piece, left_out=tuple(e for e in piece.left_out if e.row < sent))
            framed = Framed(piece, raw.rows, raw.origin)
            if not piece.is_framed and raw.rows > 1:
                _look_at_edges(raw, framed, options)
            if raw.ragged and not options.reports_faulty_rows:
                raise notes.ragged_rows(raw.ragged, raw.width, raw.rows)
            if not framed.suspects:  # a total would spoil what is found
                framed.finding = look(raw)
    except UnavailableError:
        raise
    except RidgelineError as error:
        framed.fault = error
    return framed


def _look_at_edges(raw: RawTable, framed: Framed[Any], options: ReadOptions) -> None:
    """Leaves out the notes, and names the rows that may be totals."""
    part, na_values = framed.piece.part, options.na_values or ()
    edges = Edges(raw, na_values)
    texts = notes.comments(edges)
    reasons: dict[int, Reason] = dict.fromkeys(texts, "note")
    if part.ends_file:
        reasons |= dict.fromkeys(notes.footnotes(edges), "note")
    if part.starts_file:
        reasons |= dict.fromkeys(notes.rows_of_units(edges), "units")
    if reasons:
        row_map = raw.row_map
        found = [
            LeftOut(row_map.sent(row), reason, texts.get(row) or edges.text(row))
            for row, reason in reasons.items()
        ]
        raw.leave_out([each.row for each in found])
        framed.piece, framed.rows = framed.piece.without(found), raw.rows
        edges = Edges(raw, na_values)
    ends = {0: part.starts_file, raw.rows - 1: part.ends_file} if raw.rows else {}
    suspects = (totals.suspect(edges, row) for row, is_end in ends.items() if is_end)
    framed.suspects = [each for each in suspects if each is not None]


def _number_rows(framed: Sequence[Framed[Any]]) -> None:
    """Tells each piece where in its file it starts."""
    first_row = 0
    for each in framed:
        if each.piece.part.starts_file:
            first_row = 0
        each.piece = replace(each.piece, first_row=first_row)
        first_row += each.rows_as_sent


def _later_skips(framed: Sequence[Framed[Any]], skipped: Sequence[LeftOut]) -> dict[int, Piece]:
    changed = {}
    for at, each in enumerate(framed):
        rows = range(each.piece.first_row, each.piece.first_row + each.rows_as_sent)
        own = [skip._replace(row=skip.row - rows.start) for skip in skipped if skip.row in rows]
        if own and not each.piece.part.starts_file:
            changed[at] = each.piece.without(own)
    return changed


def _check_skipped(framed: Sequence[Framed[Any]], skipped: Sequence[LeftOut]) -> None:
    rows = max((each.piece.first_row + each.rows_as_sent for each in framed), default=0)
    if skipped and skipped[-1].row >= rows:
        detail = f"skip_rows names row {skipped[-1].row}, and the last is row {rows - 1}."
        raise InvalidError("invalid_option", detail, "skip_rows")


def _without_totals(
    framed: Sequence[Framed[Any]], options: ReadOptions, run: Map
) -> dict[int, Piece]:
    """The pieces that have totals, or were not looked at for fear of one."""
    suspects = [suspect for each in framed for suspect in each.suspects]
    columns = list(dict.fromkeys(name for suspect in suspects for name in suspect.columns))
    labels = list(dict.fromkeys(each.label_column for each in suspects if each.label_column))
    readable = [at for at, each in enumerate(framed) if each.rows]
    tasks = [
        partial(_sum, framed[at].piece, framed[at].suspects, columns, labels, options)
        for at in readable
    ]
    stretches = dict(zip(readable, run(tasks), strict=True))
    # A total sums up its own file, or all the files.
    files = [list(own) for _, own in groupby(readable, lambda at: framed[at].piece.part.file_name)]
    found: dict[int, set[int]] = {at: set() for at in readable}
    for group in [*files, readable] if len(files) > 1 else files:
        for at, rows in zip(
            group, totals.find_totals([stretches[at] for at in group]), strict=True
        ):
            found[at].update(rows)
    changed = {}
    for at, rows_found in found.items():
        piece = framed[at].piece
        if rows_found or framed[at].suspects:
            row_map = RowMap([each.row for each in piece.left_out])
            left_out = [LeftOut(row_map.sent(row), "total") for row in rows_found]
            changed[at] = replace(piece.without(left_out), is_framed=True)
    return changed


def _sum(
    piece: Piece,
    suspects: Sequence[totals.Suspect],
    columns: list[str],
    labels: list[str],
    options: ReadOptions,
) -> totals.Stretches:
    with piece.opened(options) as raw:
        return totals.sum_stretches(raw, suspects, columns, labels)
