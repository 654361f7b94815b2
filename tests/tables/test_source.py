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
from tests.tables.sending import (
    accepted,
    as_csv,
    as_parquet,
    assert_same_model,
    damaged_footers,
    fitted,
    refused,
    send,
)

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


def fit(client, source, **options):
    return client.post("/fit", json={"source": source, "target": "y", **options})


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


def write(root, files):
    for name, content in files.items():
        (root / name).parent.mkdir(parents=True, exist_ok=True)
        (root / name).write_bytes(content)


@pytest.mark.parametrize("suffix", ["csv", "parquet"])
def test_partitions_are_columns_and_leftovers_are_not_rows(confined, root, suffix):
    part, folder = {"x": [1, 2, 4], "y": [3, 4, 9]}, f"hive-{suffix}"
    names = ["at=n%20e/year=2020", "at=s/year=2023", "at=s/_temporary/0", ".ipynb_checkpoints"]
    write(root, {f"{folder}/{name}/0.{suffix}": WRITERS[suffix](part) for name in names})
    write(root, {f"{folder}/at=s/year=2023/1.{suffix}": b""})
    joined = {name: cells * 2 for name, cells in part.items()}
    joined |= {"at": ["n e"] * 3 + ["s"] * 3, "year": [2020] * 3 + [2023] * 3}
    assert_same_model(accepted(fit(confined, f"{folder}/**/*.{suffix}")), fitted(confined, joined))


@pytest.mark.parametrize("suffix", ["csv", "parquet"])
@pytest.mark.parametrize("total", [[11, 16], [22, 32]], ids=["of its file", "of all files"])
def test_a_total_in_a_source(confined, root, suffix, total):
    part, folder = {"t": ["a", "b", "a"], "x": [1, 7, 3], "y": [3, 4, 9]}, f"sum{total[0]}{suffix}"
    last = {name: [*part[name], cell] for name, cell in zip(part, ["Total", *total], strict=True)}
    write(
        root, {f"{folder}/{at}.{suffix}": WRITERS[suffix](t) for at, t in enumerate([part, last])}
    )
    twice = {name: cells * 2 for name, cells in part.items()}
    assert_same_model(accepted(fit(confined, f"{folder}/*")), fitted(confined, twice))


def test_a_messy_file_in_small_chunks(tmp_path):
    rows = [f"{'Ulm' if row % 9 else 'ULM'};{row};{row % 7},5\n" for row in range(60)]
    rows[40] = "Ulm;broken\n"
    total = f"Total;{sum(range(60)) - 40};1\n"
    (tmp_path / "t.csv").write_text(f"Title\nt;x;y\n;[m];[kg]\n{''.join(rows)}{total}\nSource: z\n")
    with pytest.raises(InvalidError, match=r"t\.csv.*Row 41 .*line 44"):
        chunks_of(open_source(str(tmp_path), "t.csv", ReadOptions()), ["t", "x"], cells=60)
    source = open_source(str(tmp_path), "t.csv", ReadOptions(skip_rows=[41]))
    tables = [chunk.read() for chunk in chunks_of(source, ["t", "x"], cells=60)]
    assert len(tables) > 3
    assert [x for table in tables for x in table.number("x")] == [*range(40), *range(41, 60)]
    assert {level for table in tables for level in table.category("t").levels} == {"Ulm"}


def test_doubts_add_up_across_files(confined, root):
    write(root, {"coded/0.csv": b"x,y\n1,2\n-99,5\n3,1\n", "coded/1.csv": b"x,y\n2,2\n-99,4\n"})
    assert "0.csv" in refused(fit(confined, "coded/*"), code="gap_code", row=1, count=2)
    write(
        root, {"zips/0.csv": b"x,y\n94110,2\n60601,5\n", "zips/1.csv": b"x,y\n02110,2\n94110,3\n"}
    )
    assert accepted(fit(confined, "zips/*"))["features"][0]["levels"] == ["02110", "60601", "94110"]


def test_many_levels_are_counted_alike_in_files_and_whole(confined, root):
    part = {"t": [f"v{row}" for row in range(6000)], "x": [1, 2] * 3000, "y": [1, 2, 4] * 2000}
    write(root, {f"levels/{at}.csv": as_csv(part) for at in range(4)})
    whole = {name: cells * 4 for name, cells in part.items()}
    expected = refused(send(confined, "/fit", whole, "t.csv", target="y", model="lad"), 413)
    assert refused(fit(confined, "levels/*", model="lad"), 413) == expected


def test_a_large_source_of_numbers_is_sampled_and_still_whole(tmp_path):
    (tmp_path / "t.parquet").write_bytes(as_parquet({"x": np.sin(np.arange(100))}))
    chunks = chunks_of(open_source(str(tmp_path), "*", ReadOptions()), ["x"], cells=10)
    found = np.concatenate([chunk.read().number("x") for chunk in chunks])
    np.testing.assert_array_equal(found, np.sin(np.arange(100)))


@pytest.mark.slow
def test_no_damage_to_a_footer_aborts_a_worker(confined, root):
    statuses = set()
    for content in damaged_footers():
        (root / "damaged.parquet").write_bytes(content)
        statuses.add(fit(confined, "damaged.parquet").status_code)
    assert 422 in statuses
    assert statuses <= {200, 201, 413, 422}
