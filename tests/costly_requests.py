"""Requests of under 1 MiB, each as costly as it can be made, for every route of a predict key.

The benchmark measures what they cost the serving process, and the tests check their answers.
"""

import gzip
import json
import zlib
from datetime import date, timedelta
from typing import NamedTuple

import numpy as np
import pyarrow as pa

MAX_BYTES = 1 << 20
ARROW = "application/vnd.apache.arrow.stream"
LONG_LEVELS = [f"{'a' * 190}{at:04}" for at in range(4000)]
WIDE_NAMES = [f"gene{at}" for at in range(5000)]
ACCENTS = "\u0301\u0316"  # out of their canonical order, so that normalising must sort them


class Costly(NamedTuple):
    """A request as it goes over the wire, and the statuses that are right for it."""

    name: str
    wire: bytes
    statuses: tuple[int, ...]


def train_models(client):
    """Stores the models that the requests name, each under an alias."""
    rng = np.random.default_rng(0)
    days = [str(date(2020, 1, 1) + timedelta(int(day))) for day in rng.integers(900, size=40)]
    tables = {
        "number": {"x": rng.normal(size=40).tolist()},
        "twenty": {f"x{at}": rng.normal(size=40).tolist() for at in range(20)},
        "town": {"x": ["a", "b"] * 20},
        "date": {"x": days},
        "levels": {"x": LONG_LEVELS * 2},
        "wide": {name: rng.normal(size=8).tolist() for name in WIDE_NAMES},
        "long-name": {"x" * 4000: rng.normal(size=40).tolist()},
    }
    tables["curves"] = tables["twenty"]
    curves = {"formula": "y ~ " + " + ".join(f"spline({name})" for name in tables["curves"])}
    for alias, table in tables.items():
        rows = len(next(iter(table.values())))
        data = table | {"y": rng.normal(size=rows).tolist()}
        terms = curves if alias == "curves" else {"target": "y", "features": list(table)}
        answer = client.post("/fit", json={"data": data, **terms})
        assert answer.status_code == 201, answer.text
        client.put(f"/aliases/{alias}", json={"model_id": answer.json()["id"]})


def costly_requests(key):
    """All of them, sent with this key."""
    for family in (_json_tables, _options, _files, _forms, _tensors, _heads):
        for name, statuses, target, headers, body in family():
            if "Transfer-Encoding" not in headers:
                headers = headers | {"Content-Length": len(body)}
            fields = {"Host": "localhost", "Authorization": f"Bearer {key}", **headers}
            lines = [f"{target} HTTP/1.1", *(f"{it}: {value}" for it, value in fields.items())]
            wire = "\r\n".join([*lines, "", ""]).encode() + body
            assert len(wire) < MAX_BYTES, name
            yield Costly(name, wire, statuses)
    yield Costly(
        "40,000 pipelined requests",
        b"GET /healthz HTTP/1.1\r\nHost: localhost\r\n\r\n" * 40_000,
        (200,),
    )


def _text(document):
    return json.dumps(document, separators=(",", ":"), ensure_ascii=False).encode()


def _predict(name, status, model, headers=None, **document):
    headers = {"Content-Type": "application/json", **(headers or {})}
    statuses = status if isinstance(status, tuple) else (status,)
    return name, statuses, "POST /predict", headers, _text({"model_id": model, **document})


def _sizes(most):
    """The worst for the loop is the largest that it still takes on, so sizes come in steps."""
    return [most >> shift for shift in range(9, -1, -1)]


def _spelt_dates(count):
    return [f"{date(1700, 1, 1) + timedelta(day):%d %b %Y}" for day in range(count)]


def _json_tables():
    for n in _sizes(200_000):
        yield _predict(f"rows of one number, {n}", 200, "number", X=[[1]] * n)
        yield _predict(f"empty records, {n}", 422, "number", data=[{}] * n)
        yield _predict(f"nested cells, {n}", 422, "number", data={"x": [[[]]] * n})
    for n in _sizes(100_000):
        numbers = list(range(n))
        yield _predict(f"numbers and one text, {n}", 200, "number", data={"x": [*numbers, "1"]})
        yield _predict(
            f"rows and one truth, {n}", (200, 422), "number", X=[*([it] for it in numbers), [True]]
        )
        yield _predict(
            f"rows with gaps, {n}",
            200,
            "twenty",
            X=[[None, *range(19)]] * (n // 10),
            unknown="average",
        )
        yield _predict(f"twenty curves, {n}", 200, "curves", X=[[1] * 20] * (n // 10))
        yield _predict(f"numbers as text, {n}", 200, "number", data={"x": list(map(str, numbers))})
        yield _predict(
            f"numbers as levels, {n}", 200, "town", data={"x": numbers}, unknown="average"
        )
        yield _predict(f"numbers as dates, {n}", (200, 422), "date", data={"x": numbers})
        yield _predict(f"explain, {n}", 200, "number", data={"x": numbers}, explain=True)
        yield _predict(f"as CSV, {n}", 200, "number", {"Accept": "text/csv"}, data={"x": numbers})
    for n in _sizes(70_000):
        money = [f"${at:,}.50" for at in range(n)]
        levels = {"x": [f"É {at}." for at in range(n)]}
        names = dict.fromkeys(map(str, range(n)), 1)
        yield _predict(f"spelt-out dates, {n}", 200, "date", data={"x": _spelt_dates(n)})
        yield _predict(f"amounts of money, {n}", (200, 422), "number", data={"x": money})
        yield _predict(f"new levels, {n}", 200, "town", data=levels, unknown="average")
        yield _predict(f"unused columns, {n}", 422, "number", data=[names])
        yield _predict(f"unused lists, {n}", 422, "number", data={it: [1] for it in names})
        yield _predict(f"a key a record, {n}", (413, 422), "number", data=[{it: 1} for it in names])
        yield _predict(f"feature names, {n}", 422, "number", X=[[1] * n], feature_names=list(names))
        wide = [{"x": 1, **names}]
        yield _predict(f"kept columns, {n}", 200, "number", data=wide, keep=list(names)[::8])
        sparse = [{"x": 1, str(at % 60): [at]} for at in range(n // 2)]
        keep = list(map(str, range(60)))
        yield _predict(f"kept gaps, {n}", (200, 413), "number", data=sparse, keep=keep)
        doubtful = [{"x": "1,250", **dict.fromkeys(names, "1")}]
        yield _predict(f"a doubtful comma, {n}", (200, 422), "number", data=doubtful)
    for n in _sizes(240_000):
        yield _predict(f"a cell of accents, {n}", 422, "town", data=[{"x": "a" + ACCENTS * n}])
        yield _predict(f"a name of accents, {n}", 422, "town", data=[{"a" + ACCENTS * n: 1}])
        yield _predict(f"a long number, {n}", 422, "number", data=[{"x": "1,2 " * n}])
    for n in _sizes(2000):
        cells = [f"{at} {ACCENTS * 120}" for at in range(n)]
        yield _predict(f"cells of accents, {n}", 200, "town", data={"x": cells}, unknown="average")
        cells = [f"{at} {'a, ' * 160}" for at in range(n)]
        yield _predict(f"long levels, {n}", 200, "town", data={"x": cells}, unknown="average")
    yield _predict("an unseen level among long ones", 422, "levels", data=[{"x": "a" * 194}])
    yield _predict("upper-case names", 200, "wide", data=[{it.upper(): 1 for it in WIDE_NAMES}])
    yield _predict("a wide row of text", 200, "wide", X=[["1"] * len(WIDE_NAMES)])
    yield _predict("a wide row with one text", 200, "wide", X=[["1", *[1] * (len(WIDE_NAMES) - 1)]])
    yield _predict("a wide row with one truth", (200, 422), "wide", X=[[1] * 4999 + [True]])
    yield _predict("a wide row with one list", 422, "wide", X=[[1] * 4999 + [[]]])
    for n in _sizes(25_000):
        yield _predict(
            f"explain with a long name, {n}", 200, "long-name", X=[[1]] * n, explain=True
        )


def _options():
    row = {"X": [[1] * 20]}
    for n in _sizes(100_000):
        yield _predict(f"unknown options, {n}", 422, "twenty", **{f"{at}": 1 for at in range(n)})
    for n in _sizes(500_000):
        yield _predict(f"na_values that are numbers, {n}", 422, "twenty", na_values=[1] * n, **row)
    yield _predict("250,000 na_values", 422, "twenty", na_values=["a"] * 250_000, **row)
    yield _predict(
        "1,000 na_values", 200, "twenty", na_values=[f"-{n}" for n in range(1000)], **row
    )
    yield _predict("a long date_format", 422, "date", date_format="%d" * 450_000, X=[["1"]])
    yield _predict("a long model_id", (404, 422), "m" * 900_000, **row)
    for name, query in (("empty", "a&" * 30_000), ("distinct", "&".join(map(str, range(4999))))):
        yield f"{name} query pairs", (413, 422), f"POST /predict?{query}", {}, b""


def _arrow(table, batch_rows=None, **options):
    sink = pa.BufferOutputStream()
    with pa.ipc.new_stream(sink, table.schema, options=pa.ipc.IpcWriteOptions(**options)) as writer:
        writer.write_table(table, batch_rows)
    return sink.getvalue().to_pybytes()


def shared_views(cells, length):
    """Cells that all show the same bytes."""
    view = length.to_bytes(4, "little") + b"aaaa" + bytes(8)
    buffers = [None, pa.py_buffer(view * cells), pa.py_buffer(b"a" * length)]
    return pa.Array.from_buffers(pa.string_view(), cells, buffers)


def _files():
    def file(name, statuses, model, media_type, body):
        target = f"POST /predict?model_id={model}&unknown=average"
        return name, statuses, target, {"Content-Type": media_type}, body

    def arrow(name, statuses, model, columns, **options):
        return file(f"Arrow, {name}", statuses, model, ARROW, _arrow(pa.table(columns), **options))

    for n in _sizes(8000):
        yield arrow(f"shared views, {n}", (200, 413), "town", {"x": shared_views(n, 12 * n)})
    for n in _sizes(5120):
        yield arrow(f"a batch a row, {n}", (200,), "number", {"x": np.ones(n)}, batch_rows=1)
        yield arrow(f"unused columns, {n}", (422,), "number", {f"c{at}": ["1"] for at in range(n)})
    for n in _sizes(60_000):
        texts = list(map(str, range(n)))
        yield arrow(f"spelt-out dates, {n}", (200,), "date", {"x": _spelt_dates(n)})
        yield arrow(f"numbers as text, {n}", (200,), "number", {"x": texts})
        yield arrow(f"numbers as levels, {n}", (200,), "town", {"x": np.arange(n) / 7})
        yield arrow(
            f"decimals, {n}", (200,), "number", {"x": pa.array(texts).cast(pa.decimal128(9))}
        )
        unused = pa.DictionaryArray.from_arrays([0], texts)
        yield arrow(f"a long dictionary, {n}", (200,), "town", {"x": unused})
        yield arrow(f"accents, {n}", (200,), "town", {"x": ["a" + ACCENTS * 4 * n]})
    for n in _sizes(8_000_000):
        yield arrow(f"truths, {n}", (200, 422), "number", {"x": np.ones(n, bool)})
        yield arrow(f"nulls, {n}", (200,), "number", {"x": pa.nulls(n)})
        yield arrow(f"zstd, {n}", (200,), "number", {"x": np.ones(n)}, compression="zstd")
    for n in _sizes(128_000):
        names = ",".join(f"{at:x}" for at in range(n))
        yield file(f"CSV, short rows, {n}", (200,), "number", "text/csv", b"x\n" + b"1\n" * n)
        yield file(
            f"CSV, blank lines, {n}", (200,), "number", "text/csv", b"x\n1" + b"\n" * n + b"1"
        )
        yield file(
            f"CSV, quotes, {n}", (200, 413, 422), "number", "text/csv", b'x\n"' + b'"",;\t' * n
        )
        yield file(f"CSV, commas, {n}", (200, 413, 422), "number", "text/csv", b"x,y\n" + b"," * n)
        notes = b"x," + b",".join(b"c%d" % at for at in range(49)) + b"\n" + b"1," * 49 + b"1"
        yield file(f"CSV, notes, {n}", (200, 413, 422), "number", "text/csv", notes + b"\n#" * n)
        wide = f"x,{names}\n{'1,' * n}1".encode()
        yield file(f"CSV, wide, {n}", (200, 413, 422), "number", "text/csv", wide)
        yield file(f"JSON Lines, {n}", (200,), "number", "application/x-ndjson", b'{"x":1}\n' * n)
    dates = "\n".join(["x", *_spelt_dates(1000)]).encode()
    yield file("CSV, spelt-out dates", (200,), "date", "text/csv", dates)
    yield file("CSV, no UTF-8", (200, 422), "town", "text/csv", b"x\n" + b"\xe4\xf6\n" * 2000)
    yield file(
        "CSV, gzip", (200,), "number", "text/csv", gzip.compress(b"x\n" + b"1\n" * 5_000_000)
    )


def _forms():
    headers = {"Content-Type": "multipart/form-data; boundary=b"}
    field = b'--b\r\nContent-Disposition: form-data; name="%s"%s\r\n\r\n%s\r\n'
    model, end = field % (b"model_id", b"", b"number"), b"--b--\r\n"
    bodies = {
        "many fields": model + field % (b"na_values", b"", b"a") * 17_000 + end,
        "many parameters": field % (b"a", b";a=b" * 900, b"") * 250 + end,
        "near boundaries": model + field % (b"file", b"", b"\r\n--bx" * 170_000) + end,
        "a long preamble": b"\r\n" * 500_000 + model + end,
    }
    for name, body in bodies.items():
        yield f"a form, {name}", (400, 413, 422), "POST /predict", headers, body


def _tensors():
    def infer(name, statuses, model, inputs, binary=b"", **document):
        text = _text({"inputs": inputs, **document})
        headers = {"Inference-Header-Content-Length": len(text)}
        return f"/v2, {name}", statuses, f"POST /v2/models/{model}/infer", headers, text + binary

    def binary(datatype, shape, content):
        size = {"binary_data_size": len(content)}
        return [{"name": "in", "shape": shape, "datatype": datatype, "parameters": size}], content

    one = {"name": "x", "shape": [1], "datatype": "FP64", "data": [1]}
    for n in _sizes(340_000):
        yield infer(f"empty inputs, {n}", (422,), "number", [{}] * n)
        yield infer(f"empty outputs, {n}", (422,), "number", [one], outputs=[{}] * n)
        yield infer(f"a long shape, {n}", (422,), "number", [one | {"shape": [-1] * n}])
    for n in _sizes(15_000):
        yield infer(
            f"unused inputs, {n}", (422,), "number", [one | {"name": f"{at}"} for at in range(n)]
        )
    for n in _sizes(200_000):
        nested = one | {"shape": [n, 1], "data": [[1]] * n}
        yield infer(f"nested data, {n}", (200,), "number", [nested])
        yield infer(f"empty texts, {n}", (422,), "town", *binary("BYTES", [n, 1], bytes(4 * n)))
    for n in _sizes(1_000_000):
        yield infer(f"bytes as rows, {n}", (200,), "number", *binary("INT8", [n, 1], bytes(n)))
        yield infer(f"a wrong shape, {n}", (422,), "number", *binary("INT8", [1, 1], bytes(n)))
    yield infer("FP16 among long levels", (422,), "levels", *binary("FP16", [1, 1], bytes(2)))
    inputs, content = binary("INT8", [2_000_000, 1], bytes(2_000_000))
    name, statuses, target, headers, body = infer("deflated", (200,), "number", inputs, content)
    yield name, statuses, target, headers | {"Content-Encoding": "deflate"}, zlib.compress(body)


def _heads():
    _, statuses, target, headers, body = _predict("", 200, "number", X=[[1]] * 40_000)
    chunks = b"".join(b"1\r\n%c\r\n" % byte for byte in body) + b"0\r\n\r\n"
    yield "a chunk a byte", statuses, target, headers | {"Transfer-Encoding": "chunked"}, chunks
    yield _predict("a long Accept", (415, 431), "number", {"Accept": "a/b," * 15_000}, X=[[1]])
    yield _predict("many wishes in Accept", 415, "number", {"Accept": "a/b," * 500}, X=[[1]])
    yield "one long header", (431,), "GET /healthz", {"X": "a" * 1_000_000}, b""
    yield "many headers", (200,), "GET /healthz", {f"{at:x}": "" for at in range(7000)}, b""
    yield "a long path", (403, 404), "GET /models/" + "%41" * 21_000, {}, b""
    ranges = {"Range": "bytes=" + ",".join(f"{at}-{at}" for at in range(0, 460, 2))}
    yield "many ranges", (200, 206, 400, 416), "GET /static/swagger-ui-bundle.js", ranges, b""
    for path in ("/openapi.json", "/", "/docs", "/readyz", "/static/swagger-ui-bundle.js", "/v2"):
        yield path, (200,), f"GET {path}", {}, b""
    for path in ("/models/wide", "/models/levels", "/v2/models/wide", "/v2/models/wide/ready"):
        yield path, (200,), f"GET {path}", {}, b""
