"""A data root in a bucket: which objects a pattern names, and what S3's faults are answered."""

import pandas as pd
import pytest

from tests.journeys import refused
from tests.proxies import FaultyS3
from tests.servers import Server

pytestmark = pytest.mark.slow

TABLE = pd.DataFrame({"x": [1.0, 2, 4, 8], "town": list("abab"), "y": [3.0, 5, 9, 16]})


@pytest.fixture(scope="module")
def faulty(s3):
    root = f"{s3.new_bucket()}/data"
    for name in ("t.csv", "a/1.csv", "a/2.csv", "a/b/3.csv", "ab/4.csv", "../outside.csv"):
        (s3.path(root) / name).parent.mkdir(parents=True, exist_ok=True)
        TABLE.to_csv(s3.path(root) / name, index=False)
    TABLE.to_parquet(s3.path(root) / "t.parquet")
    with FaultyS3(s3) as proxy, Server(data_root=root, env=proxy.env) as server:
        yield (
            proxy,
            lambda source: server.client.post("/fit", json={"source": source, "target": "y"}),
        )


@pytest.mark.parametrize(
    ("pattern", "files"),
    [
        ("t.csv", 1),
        ("a/*", 2),
        ("a*/?.csv", 3),
        ("a/**/*.csv", 3),
        ("**/*.csv", 5),
        ("a/[1].csv", 1),
    ],
)
def test_a_pattern_names_objects_as_it_names_files(faulty, pattern, files):
    proxy, fit = faulty
    proxy.fault = None
    assert fit(pattern).json()["rows"]["train"] == files * len(TABLE)


@pytest.mark.parametrize("source", ["t.csv", "t.parquet"])
@pytest.mark.parametrize("fault", [503, 500, 403, "drop", "cut"])
def test_a_fault_at_any_read_is_a_503(faulty, source, fault):
    proxy, fit = faulty
    proxy.fault, proxy.reads = None, 0
    assert fit(source).status_code == 201
    reads = proxy.reads
    # The client pauses before it tries again, so only the fault that it accepts meets every read.
    for sound_reads in range(reads) if fault == 403 else (0, reads - 1):
        proxy.fault, proxy.sound_reads, proxy.reads = fault, sound_reads, 0
        refused(fit(source), 503, "source_unavailable")
