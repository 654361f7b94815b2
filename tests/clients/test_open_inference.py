import numpy as np
import pytest
import tritonclient.http as triton
from tritonclient.utils import InferenceServerException, np_to_triton_dtype

from tests.report.cases import assert_same, labelled, mixed, train

either_way = pytest.mark.parametrize("binary", [True, False], ids=["binary", "json"])


@pytest.fixture
def peer(server):
    with triton.InferenceServerClient(f"127.0.0.1:{server.port}") as connected:
        yield connected


@pytest.fixture(scope="module")
def case(client):
    frame = mixed()[["size", "town", "garden", "built", "y"]]
    frame.loc[3, ["size", "town"]] = None
    return train(client, frame, model="ols")


def tensor(name, values, binary=True):
    made = triton.InferInput(name, values.shape, np_to_triton_dtype(values.dtype))
    return made.set_data_from_numpy(values, binary)


def tensors(case, binary=True):
    frame = case.frame().drop(columns="y").fillna({"town": ""})
    return [tensor(name, column.to_numpy(), binary) for name, column in frame.items()]


def test_health_and_metadata(peer, client, case):
    client.put("/aliases/for-triton", json={"model_id": case.model["id"]})
    assert peer.is_server_live() and peer.is_server_ready()
    assert peer.is_model_ready("for-triton") and not peer.is_model_ready("absent")
    assert peer.get_server_metadata()["name"] == "ridgeline"
    metadata = peer.get_model_metadata("for-triton")
    datatypes = {it["name"]: it["datatype"] for it in metadata["inputs"]}
    assert datatypes == {"size": "FP64", "town": "BYTES", "garden": "BOOL", "built": "BYTES"}
    assert metadata["outputs"] == [{"name": "predictions", "datatype": "FP64", "shape": [-1]}]


@either_way
def test_infers_as_predict_does(peer, case, binary):
    wanted = [triton.InferRequestedOutput("predictions", binary)]
    result = peer.infer(case.model["id"], tensors(case, binary), outputs=wanted, request_id="r1")
    assert result.as_numpy("predictions").tolist() == case.answer["predictions"]
    assert ("data" not in result.get_output("predictions")) == binary
    assert result.get_response()["id"] == "r1"


def test_parameters_are_the_options_of_predict(peer, case):
    options = {"interval": 0.9, "explain": True}
    get = peer.infer(case.model["id"], tensors(case), parameters=options).as_numpy
    assert (get("lower") < get("predictions")).all() and (get("predictions") < get("upper")).all()
    assert_same(get("baseline") + get("contributions").sum(axis=1), case)


@pytest.mark.parametrize("labels", [("no", "yes"), (0, 1), (False, True)], ids=str)
def test_logistic_labels_keep_their_type(peer, client, labels):
    case = train(client, labelled(mixed()[["size", "town", "y"]], *labels), model="logistic")
    result = peer.infer(case.model["id"], tensors(case))
    found = [
        it.decode() if isinstance(it, bytes) else it
        for it in result.as_numpy("predictions").tolist()
    ]
    assert found == case.answer["predictions"]
    assert type(found[0]) is type(labels[0])
    assert_same(result.as_numpy("probabilities"), case)


@either_way
@pytest.mark.parametrize("rows", [3, 50_000])
def test_one_matrix_goes_by_position(peer, client, binary, rows):
    fit = {"X": [[0, 0], [1, 0], [0, 1], [1, 1]], "y": [1, 3, 4, 6], "model": "ols"}
    model_id = client.post("/fit", json=fit).json()["id"]
    matrix = np.random.default_rng(0).random((rows, 2), np.float32)
    result = peer.infer(model_id, [tensor("input-0", matrix, binary)])
    np.testing.assert_allclose(result.as_numpy("predictions"), 1 + matrix @ [2.0, 3.0], rtol=1e-12)


@pytest.mark.parametrize(
    ("dtype", "binary"), [(np.float16, True), (np.float32, True), (np.float32, False)]
)
def test_a_narrow_float_is_its_level_and_a_number_keeps_its_value(peer, client, binary, dtype):
    doses = [0.1, 0.123456789012, 7.0]
    data = {"dose": doses * 2, "x": [0, 0, 0, 1, 1, 1], "y": [1, 2, 3, 1001, 1002, 1003]}
    fit = {"data": data, "target": "y", "categorical": "dose", "model": "ols"}
    model_id = client.post("/fit", json=fit).json()["id"]
    matrix = np.array([[dose, 0.1] for dose in doses], dtype)
    expected = np.array([1, 2, 3]) + 1000 * float(dtype(0.1))
    by_name = [tensor("Dose", matrix[:, 0], binary), tensor("x", matrix[:, 1], binary)]
    for inputs in (by_name, [tensor("all", matrix, binary)]):
        found = peer.infer(model_id, inputs).as_numpy("predictions")
        np.testing.assert_allclose(found, expected, rtol=1e-12)


@either_way
@pytest.mark.parametrize("compression", ["gzip", "deflate"])
def test_takes_a_compressed_body(peer, case, binary, compression):
    inputs = tensors(case, binary)
    result = peer.infer(case.model["id"], inputs, request_compression_algorithm=compression)
    assert result.as_numpy("predictions").tolist() == case.answer["predictions"]


@pytest.mark.parametrize("path", ["/v2/nothing", "/v2/models/a/versions/1", "/v2/models/a/infer"])
def test_every_refusal_has_the_protocols_field(client, path):
    problem = client.get(path).json()
    assert problem["error"] == problem["detail"]


def test_the_client_reads_our_errors(peer, case):
    with pytest.raises(InferenceServerException, match=r"^\[422\] The table has no column 'size'"):
        peer.infer(case.model["id"], tensors(case)[1:])
    with pytest.raises(InferenceServerException, match=r"^\[404\] [^\n]*absent"):
        peer.get_model_metadata("absent")


ONE = {"name": "x0", "shape": [2], "datatype": "FP64", "data": [1, 2]}


@pytest.fixture(scope="module")
def infer(client):
    model = client.post("/fit", json={"X": [[0], [1], [2]], "y": [1, 3, 5], "model": "ols"}).json()
    return lambda **request: client.post(f"/v2/models/{model['id']}/infer", **request)


def test_takes_nested_data(infer):
    answer = infer(json={"inputs": [ONE | {"shape": [2, 1], "data": [[1], [2]]}]}).json()
    assert answer["outputs"][0]["data"] == pytest.approx([3, 5])


@pytest.mark.parametrize(
    ("change", "code"),
    [
        ({"inputs": []}, "invalid_request"),
        ({"inputs": [ONE | {"datatype": "FP128"}]}, "invalid_request"),
        ({"inputs": [ONE, ONE]}, "invalid_tensor"),
        ({"inputs": [ONE | {"shape": [3]}]}, "invalid_tensor"),
        ({"inputs": [ONE | {"shape": [1, 2]}]}, "invalid_tensor"),
        ({"inputs": [ONE | {"data": [[1], 2]}]}, "invalid_tensor"),
        ({"inputs": [ONE | {"data": [1, 10**400]}]}, "invalid_tensor"),
        ({"inputs": [ONE | {"parameters": {"binary_data_size": 16}}]}, "invalid_tensor"),
        ({"inputs": [ONE | {"parameters": {"binary_data_size": "all"}}]}, "invalid_tensor"),
        ({"outputs": [{"name": "prediction"}]}, "unknown_output"),
        ({"parameters": {"keep": "x0"}}, "inapplicable_option"),
        ({"parameters": {"intervals": 0.9}}, "unknown_option"),
    ],
)
def test_refuses_a_bad_request(infer, change, code):
    answer = infer(json={"inputs": [ONE]} | change)
    assert (answer.status_code, answer.json()["code"]) == (422, code)
    assert answer.json()["error"] == answer.json()["detail"]


def test_infinity_is_not_taken_for_a_gap(peer, case):
    inputs = [tensor("size", np.full(len(case.numbers), np.inf)), *tensors(case)[1:]]
    with pytest.raises(InferenceServerException, match="infinite"):
        peer.infer(case.model["id"], inputs)


@pytest.mark.parametrize("content", [b"", b"{", b"\xff"])
def test_refuses_what_is_not_json(infer, content):
    assert infer(content=content).status_code == 400


@pytest.mark.parametrize("length", ["-1", "many", "", str(2**40)])
def test_refuses_a_bad_length_of_the_json(infer, length):
    header = "Inference-Header-Content-Length"
    answer = infer(json={"inputs": [ONE]}, headers={header: length})
    assert (answer.status_code, answer.json()["option"]) == (422, header)
