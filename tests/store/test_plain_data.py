"""A model's file is read as joblib would read it, and whatever else it holds is never run."""

import hashlib
import io
import pickle
import random
from pathlib import Path

import joblib
import numpy as np
import pytest

from app.store.plain_data import load_plain_data
from tests.journeys import fit, predict, refused
from tests.servers import ROOT

SHARED = np.arange(3.0)
PLAIN = {
    "scalars": [None, True, False, 0, 255, 70_000, -1, 2**70, 0.5, "é", "a" * 70_000, b"b"],
    "tuples": [(), (1,), (1, 2), (1, 2, 3), (1, 2, 3, 4)],
    "nested": {"one": {"list": [[1]]}, "many": list(map(str, range(2000))) * 2},
    "arrays": [
        *(np.arange(6).astype(kind) for kind in ("?", "i1", "u2", "i4", "i8", "f4", ">f8")),
        np.asfortranarray(np.arange(6.0).reshape(2, 3)),
        np.arange(24.0).reshape(2, 3, 4)[:, ::2],
        np.empty((0, 3)),
        np.array(2.0),
        SHARED,
        SHARED,
    ],
}


def dumped(value):
    file = io.BytesIO()
    joblib.dump(value, file, protocol=5)
    return file.getvalue()


def spelt_out(value):
    """Equal only for values of the same types, down to an array's layout."""
    if isinstance(value, np.ndarray):
        return value.dtype.str, value.shape, np.isfortran(value), value.tobytes()
    if isinstance(value, dict | list | tuple):
        items = value.items() if isinstance(value, dict) else value
        return type(value), list(map(spelt_out, items))
    return repr(value)


class Touches:
    """Loading it with pickle makes a file."""

    def __init__(self, path):
        self.path = path

    def __reduce__(self):
        return Path.touch, (self.path,)


@pytest.mark.parametrize(
    "content",
    [dumped(PLAIN), *map(Path.read_bytes, ROOT.glob("tests/releases/**/*.joblib"))],
    ids=len,
)
def test_it_gives_what_joblib_gives(content):
    assert spelt_out(load_plain_data(content)) == spelt_out(joblib.load(io.BytesIO(content)))


@pytest.mark.parametrize(
    "value",
    [print, {1, 2}, np.array(["a"]), np.array([None]), np.zeros(1, "f8,f8"), np.float64(1), 1j],
    ids=repr,
)
def test_anything_else_is_refused(value):
    for content in (dumped({"a": value}), pickle.dumps(value, 0), pickle.dumps(value, 2)):
        with pytest.raises(ValueError):
            load_plain_data(content)


def test_damage_is_refused_in_one_way():
    content, chance, refusals = dumped(PLAIN | {"scalars": [], "nested": {}}), random.Random(0), 0
    for _ in range(1500):
        damaged = bytearray(content)
        damaged[chance.randrange(len(damaged))] = chance.randrange(256)
        try:
            load_plain_data(bytes(damaged))
        except ValueError:
            refusals += 1
    assert refusals > 500


@pytest.mark.parametrize("kind", ["a call", "a call in an array", "no model"])
def test_a_file_with_a_right_checksum_runs_no_code(server, tmp_path, kind):
    model_id, touches = fit(server.client), Touches(tmp_path / "ran")
    file = server.models_dir / f"{model_id}.joblib"
    data = joblib.load(file)
    extra = touches if kind == "a call" else np.array([touches])
    content = dumped([1] if kind == "no model" else data | {"extra": extra})
    file.write_bytes(content + hashlib.sha256(content).digest())
    refused(predict(server.client, model_id), 409, "model_damaged")
    assert server.client.delete(f"/models/{model_id}").status_code == 204
    assert not touches.path.exists()
