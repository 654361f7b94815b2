"""Every export needs only the columns with an effect."""

import numpy as np
import pytest

from tests.report.cases import assert_same, mixed, sql, train
from tests.report.running import load_pipeline, load_session, run_onnx


@pytest.fixture(scope="module")
def sparse(client):
    case = train(client, mixed(), model="lasso", alpha=6, categorical="zone")
    assert [term for term, value in case.model["coefficients"].items() if value] == ["size"]
    return case


@pytest.mark.parametrize("others", ["absent", "present", "unreadable"])
def test_columns_without_an_effect_are_not_read(client, sparse, run, others):
    frame = {
        "absent": sparse.frame()[["size"]],
        "present": sparse.frame(),
        "unreadable": sparse.frame().assign(town="Boston", garden=np.nan),
    }[others]
    assert_same(run(sql(client, sparse), frame), sparse)
    assert_same(load_pipeline(client, sparse).predict(frame), sparse)
    assert_same(run_onnx(client, sparse, frame)[0], sparse)


def test_onnx_lists_only_the_inputs_that_it_needs(client, sparse):
    assert [each.name for each in load_session(client, sparse).get_inputs()] == ["size"]
