"""A coverage-guided fuzz of the readers, which may raise nothing but a `RidgelineError`.

pip install atheris
python -m tests.tables.fuzz "$(mktemp -d)" -max_total_time=180 -timeout=10
"""

import datetime as dt
import gzip
import sys
import warnings
from contextlib import suppress
from pathlib import Path

import atheris
import numpy as np

from tests.tables.sending import FILES, SHAPES, as_json

with atheris.instrument_imports(include=["app"]):
    from app.contract.options import ReadOptions
    from app.errors import RidgelineError
    from app.tables import open_file, open_json
    from app.tables.conforming import conform
    from app.tables.describing import describe_table
    from app.tables.formats import workbook  # noqa: F401
    from app.tables.inference import infer_whole
    from app.tables.table import Field, Schema
    from app.tables.types.fields import Wanted
    from app.tables.writing import WRITTEN_TYPES, SentColumn, write_table

LIMIT = 1 << 22
NAMES = [*FILES, "t.json", None, "request"]
OPTIONS = [
    ReadOptions(),
    ReadOptions(decimal=","),
    ReadOptions(delimiter=" ", sheet=1),
    ReadOptions(encoding="utf-16"),
    ReadOptions(header=False, skip_rows=[1], stray="gap"),
    ReadOptions(date_format="%Y%m%d"),
    ReadOptions(date_format="%d/%m/%Y %z", na_values=["-1", "x"]),
]
SCHEMA = Schema((Field("n"), Field("t", "category"), Field("d", "date"), Field("b", "boolean")))
TYPED = {
    "n": [1.5, None, -3],
    "t": ["a", "é, b", None],
    "d": [dt.date(2024, 1, 31), None, dt.date(2020, 2, 2)],
    "b": [True, False, None],
}
SPELT = {
    "n": ["$1,234.50", "(2)", "NA"],
    "t": ["1,5%", "1.234", "Total"],
    "d": ["31/01/2024 1:30 pm +02:00", "Feb 2, 2020", "2020-01-01T00:00"],
    "b": ["TRUE", "0", "2 kg"],
}


def read(data):
    """The first two bytes choose the format and the options."""
    if len(data) < 2:
        return
    name, options, content = NAMES[data[0] % len(NAMES)], OPTIONS[data[1] % len(OPTIONS)], data[2:]
    with suppress(RidgelineError):
        if name == "request":
            raw, _ = open_json(content, LIMIT)
        else:
            raw = open_file(content, None, name, options, LIMIT)
        if raw is None:
            return
        with suppress(RidgelineError):
            check(conform(raw, SCHEMA, options))
        with suppress(RidgelineError):
            describe_table(raw, options)
        for categorical in ((), raw.names):
            with suppress(RidgelineError):
                wanted = Wanted(raw.names, raw.names, categorical=categorical)
                table = check(infer_whole(raw, wanted, options).table)
                again = conform(raw, table.schema, options)
                np.testing.assert_array_equal(again.numbers, table.numbers)
        kept = {name: raw.as_sent(name, key) for name, key in raw.keys.items()}
        write_table(kept, WRITTEN_TYPES[data[1] % len(WRITTEN_TYPES)])
        for cells in kept.values():
            assert len(SentColumn(cells).tolist()) == raw.rows
        if raw.places:
            assert len(list(raw.places())) >= raw.rows


def check(table):
    assert table.numbers.shape == (table.rows, len(table.schema.numbers))
    assert not np.isinf(table.numbers).any()
    for codes, levels in table.categories:
        assert len(codes) == table.rows
        assert set(codes.tolist()) - {-1} == set(range(len(set(levels))))
        assert all(isinstance(level, str) and level.encode() for level in levels)
    return table


def seeds():
    for columns in (TYPED, SPELT):
        for name, (_, write) in FILES.items():
            yield name, write(columns)
        for shape in SHAPES.values():
            yield "request", as_json(shape(columns))
            yield "t.json", as_json(shape(columns))
    yield "request", b'{"X": [[1, "a", "2020-01-01", true]], "y": [1], "weights": [2]}'
    yield "t.csv", b'sep=;\r\nTitle;;\r\n\r\n;n;t\r\n0;1,5; "a"\r\n;;\r\n'
    yield "t.csv", b"# a\nt,n,y\n,[m],[s]\na,1,2\nb,2,3\nA.,-99,4\nc,-99,1\nTotal,3,10\n\nNote: x\n"
    yield "t.csv", b'"n" "t"\n"1" 1.5\t"a b"\n"2"  2  c\n\nn t\n3 4\n'
    yield "t.csv", b"007,2015Q1,1\n012,Jan-15,2\n013,2015-03,3\n"
    yield None, gzip.compress(b"n,t\n1,a\n")


if __name__ == "__main__":
    warnings.simplefilter("error")
    for at, (name, content) in enumerate(seeds()):
        Path(sys.argv[1], f"seed-{at}").write_bytes(bytes([NAMES.index(name), 0]) + content)
    atheris.Setup(sys.argv, read)
    atheris.Fuzz()
