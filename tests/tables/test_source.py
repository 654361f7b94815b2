"""Files under the data root read as they would if sent whole, and nothing else can be read."""

import gzip
import pickle

import numpy as np
import pytest

from app.contract.options import ReadOptions
from app.errors import InvalidError
from app.tables import open_source
from app.tables.types.fields import Wanted
from app.training.parallel.threads import run_here
from tests.tables.sending import accepted, as_csv, as_parquet, assert_same_model, fitted, refused

ROWS = 300
SMALL = b"x,y\n1,2\n2,5\n3,5\n"
WRITERS = {
    "csv": as_csv,
    "csv.gz": lambda columns: gzip.compress(as_csv(columns)),
    "parquet": lambda columns: as_parquet(columns, row_group_size=70),
}


def whole():
    """Only the last third has any `late`, the level `c`, or a day that cannot be a month."""
    random = np.random.default_rng(1)
    return {
        "x": random.normal(size=ROWS).tolist(),
        "late": [None] * 200 + random.normal(size=100).tolist(),
        "town": ['a "x"', "b,\nb"] * 100 + ["c", None] * 50,
        "day": [f"{1 + row // 20:02}/03/2021" for row in range(ROWS)],
        "y": random.normal(size=ROWS).tolist(),
    }


def write_thirds(folder, suffix):
    folder.mkdir(exist_ok=True)
    for at in range(3):
        third = {name: cells[100 * at : 100 * at + 100] for name, cells in whole().items()}
        (folder / f"{at}.{suffix}").write_bytes(WRITERS[suffix](third))
    (folder / "_SUCCESS").touch()


@pytest.fixture(scope="module", autouse=True)
def root(data_root):
    root, outside = data_root, data_root.parent
    for suffix in WRITERS:
        write_thirds(root / suffix, suffix)
    (outside / "secret.csv").write_bytes(SMALL)
    (outside / "root2").mkdir()
    (outside / "root2" / "secret.csv").write_bytes(SMALL)
    (root / "link.csv").symlink_to(outside / "secret.csv")
    (root / "door").symlink_to(outside / "root2")
    (root / "stray.csv").write_bytes(SMALL + b"4,4\n" * 50 + b"oops,1\n")
    return root


def fit(client, source):
    return client.post("/fit", json={"source": source, "target": "y"})


@pytest.mark.parametrize("suffix", WRITERS)
def test_files_give_the_model_of_the_table_sent_whole(confined, suffix):
    assert_same_model(accepted(fit(confined, f"{suffix}/*")), fitted(confined, whole()))


@pytest.mark.parametrize(
    "pattern",
    [
        *("../secret.csv", "csv/../../secret.csv", "../root2/*.csv", "{outside}/secret.csv"),
        *("file://{outside}/secret.csv", "link.csv", "door/secret.csv", "d*/*.csv", "none.csv", ""),
    ],
)
def test_nothing_outside_the_root_is_reachable(confined, root, pattern):
    refused(fit(confined, pattern.format(outside=root.parent)), code="invalid_source")


def test_an_error_names_its_file(confined):
    assert "stray.csv" in refused(fit(confined, "stray.csv"), column="x", row=53)


@pytest.mark.slow
def test_files_in_a_bucket(serve, s3, client):
    bucket = s3.new_bucket()
    s3.path(f"{bucket}/root").mkdir()
    s3.path(f"{bucket}/secret.csv").write_bytes(SMALL)
    server = serve(data_root=f"{bucket}/root", env=s3.env)
    for suffix in ("csv", "parquet"):
        write_thirds(s3.path(f"{bucket}/root/{suffix}"), suffix)
        assert_same_model(accepted(fit(server.client, f"{suffix}/*")), fitted(client, whole()))
    for pattern in ("../secret.csv", f"{bucket}/secret.csv"):
        refused(fit(server.client, pattern), code="invalid_source")


# Over HTTP it takes files of 64 MB to get a second chunk, so these ask for small chunks directly.


def chunks_of(source, names, cells):
    return source.infer(Wanted(names, set(names)), run_here, cells).chunks


@pytest.mark.parametrize("suffix", ["csv", "parquet"])
@pytest.mark.parametrize("step", [1, -1], ids=["in order", "backwards"])
def test_small_chunks_hold_every_row_once(root, suffix, step):
    source, expected = open_source(str(root), f"{suffix}/*", ReadOptions()), whole()
    chunks = pickle.loads(pickle.dumps(chunks_of(source, source.names, cells=150)))
    tables = [chunk.read() for chunk in chunks[::step]][::step]
    assert max(table.rows for table in tables) <= 30
    for name in ("x", "late"):
        numbers = np.concatenate([table.number(name) for table in tables])
        np.testing.assert_array_equal(numbers, np.array(expected[name], float))
    towns = [table.category("town") for table in tables]
    assert [[*levels, None][code] for codes, levels in towns for code in codes] == expected["town"]
    assert tables[0].number("day")[0] == np.datetime64("2021-03-01").astype(int)


def test_a_later_chunk_counts_rows_from_the_start_of_its_file(root):
    with pytest.raises(InvalidError, match="Row 53 ") as caught:
        chunks_of(open_source(str(root), "stray.csv", ReadOptions()), ["x"], cells=20)
    assert caught.value.line == 55


def test_a_decimal_comma_in_one_chunk_holds_for_all(tmp_path):
    (tmp_path / "t.csv").write_bytes(b"x;y\n" + b"1.234;1\n" * 20 + b"1,5;1\n")
    chunks = chunks_of(open_source(str(tmp_path), "t.csv", ReadOptions()), ["x"], cells=20)
    assert [x for chunk in chunks for x in chunk.read().number("x")] == [1234] * 20 + [1.5]
