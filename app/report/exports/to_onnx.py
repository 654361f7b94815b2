"""A model as an ONNX graph with one input for each column, computed in double precision.

A row that `/predict` would refuse is NaN. A label cannot be NaN, so there the run fails.
"""

from collections.abc import Callable, Sequence
from functools import partial, reduce
from itertools import count
from typing import Any

import numpy as np
from numpy.typing import ArrayLike
from onnx import NodeProto, TensorProto, ValueInfoProto, helper, numpy_helper

from app.contract.documents import Label
from app.design.expression import (
    Column,
    Computation,
    Constant,
    Expression,
    Function,
    FunctionName,
    Lookup,
    Product,
    Sum,
    columns_read,
)
from app.report.exports.batches import Batch, batches, operand_batches
from app.report.exports.spellings import na_numbers, values_by_spelling, values_by_variant
from app.tables.table import Field

# Old versions, which have all that is needed and which every runtime reads.
_OPSETS = {"": 13, "ai.onnx.ml": 2}
_IR_VERSION = 7


class Graph:
    """Collects nodes, which refer to tensors by name.

    Columns name the inputs, so every other name keeps clear of theirs.
    """

    def __init__(self, features: Sequence[Field]) -> None:
        self.nodes: list[NodeProto] = []
        self.initializers: list[TensorProto] = []
        self.inputs = [_vector(field.name, _input_type(field)) for field in features]
        self.outputs: list[ValueInfoProto] = []
        self._input_names = {field.name for field in features}
        self._serial = count()

    def apply(self, operator: str, *inputs: str, **attributes: Any) -> str:
        """Adds a node, and gives the name of its result."""
        output = self._free_name(f"{operator}_{next(self._serial)}")
        self.nodes.append(helper.make_node(operator, inputs, [output], **attributes))
        return output

    def constant(self, values: ArrayLike) -> str:
        """Adds a fixed tensor, and gives its name."""
        name = self._free_name(f"constant_{next(self._serial)}")
        self.initializers.append(numpy_helper.from_array(np.asarray(values), name))
        return name

    def make_optional(self, field: Field) -> None:
        """Gives an input a default, so that a caller may feed it or leave it out."""
        self.initializers.append(helper.make_tensor(field.name, _input_type(field), [0], []))

    def expose(self, tensor: str, name: str, element_type: int = TensorProto.DOUBLE) -> None:
        """Makes a tensor of shape [rows] an output."""
        name = self._free_name(name)
        self.nodes.append(helper.make_node("Identity", [tensor], [name]))
        self.outputs.append(_vector(name, element_type))

    def _free_name(self, name: str) -> str:
        while name in self._input_names:
            name += "_"
        return name


def export(computation: Computation) -> bytes:
    """The serialised graph, with the outputs `predictions` and, for classes, `probabilities`."""
    graph = Graph(computation.features)
    linear = _visit(graph, [computation.mean.argument])
    linear = graph.apply("Reshape", linear, graph.constant([-1]))
    required = columns_read(computation.mean)
    if not required:  # a constant model still needs one input, to count the rows
        first = computation.features[0].name
        required = {first}
        linear = graph.apply("Expand", linear, graph.apply("Shape", first))
    for field in computation.features:
        if field.name not in required:
            graph.make_optional(field)

    linear = graph.apply("Where", graph.apply("IsInf", linear), graph.constant(np.nan), linear)
    mean = _FUNCTIONS[computation.mean.name](graph, linear)
    if computation.labels is None:
        graph.expose(mean, "predictions")
    else:
        _expose_labels(graph, linear, computation.labels)
        graph.expose(mean, "probabilities")

    model = helper.make_model(
        helper.make_graph(
            graph.nodes, computation.name, graph.inputs, graph.outputs, graph.initializers
        ),
        opset_imports=[helper.make_opsetid(domain, version) for domain, version in _OPSETS.items()],
        ir_version=_IR_VERSION,
        producer_name="ridgeline",
    )
    return bytes(model.SerializeToString())


def _visit(graph: Graph, batch: Batch) -> str:
    """The batch's values, of shape [expressions, rows]; for constants, [expressions, 1]."""
    first: Expression = batch[0]
    match first:
        case Constant():
            return graph.constant([[constant.value] for constant in batch])
        case Column():
            return _columns(graph, batch)
        case Lookup():
            return _stack(graph, [_lookup(graph, lookup) for lookup in batch])
        case Sum() if len(batch) == 1:  # may be long, so its own terms are batched
            axis = graph.constant([0])
            groups = [_visit(graph, terms) for terms in batches(first.terms)]
            return graph.apply("Sum", *[graph.apply("ReduceSum", each, axis) for each in groups])
        case Sum():
            return graph.apply("Sum", *[_visit(graph, terms) for terms in operand_batches(batch)])
        case Product():
            factors = [_visit(graph, each) for each in operand_batches(batch)]
            return reduce(partial(graph.apply, "Mul"), factors)
        case Function():
            (arguments,) = operand_batches(batch)
            return _FUNCTIONS[first.name](graph, _visit(graph, arguments))


def _columns(graph: Graph, columns: Sequence[Column]) -> str:
    values = _stack(graph, [column.field.name for column in columns])
    is_gap = graph.apply("IsNaN", values)
    for na_number in na_numbers(columns[0].field):
        is_gap = graph.apply("Or", is_gap, graph.apply("Equal", values, graph.constant(na_number)))
    gap_values = [[np.nan if each.gap_value is None else each.gap_value] for each in columns]
    return graph.apply("Where", is_gap, graph.constant(gap_values), values)


def _lookup(graph: Graph, lookup: Lookup) -> str:
    # By way of positions, because LabelEncoder's own floats are single precision.
    values = values_by_spelling(lookup) | values_by_variant(lookup)
    positions = graph.apply(
        "LabelEncoder",
        lookup.field.name,
        domain="ai.onnx.ml",
        keys_strings=list(values),
        values_int64s=list(range(len(values))),
        default_int64=len(values),  # where the NaN is
    )
    return graph.apply("Gather", graph.constant([*values.values(), np.nan]), positions)


def _stack(graph: Graph, vectors: list[str]) -> str:
    joined = graph.apply("Concat", *vectors, axis=0)
    return graph.apply("Reshape", joined, graph.constant([len(vectors), -1]))


def _sigmoid(graph: Graph, log_odds: str) -> str:
    """Written out, because a runtime's own Sigmoid may approximate."""
    one = graph.constant(1.0)
    odds_against = graph.apply("Exp", graph.apply("Neg", log_odds))
    return graph.apply("Div", one, graph.apply("Add", one, odds_against))


_FUNCTIONS: dict[FunctionName, Callable[[Graph, str], str]] = {
    "identity": lambda graph, argument: argument,
    "sigmoid": _sigmoid,
}


def _expose_labels(graph: Graph, linear: str, labels: Sequence[Label]) -> None:
    choices = np.array(labels, object if isinstance(labels[0], str) else None)
    is_positive = graph.apply("Greater", linear, graph.constant(0.0))
    positions = graph.apply(
        "Where",
        graph.apply("IsNaN", linear),
        graph.constant(len(choices)),  # out of range, which stops the run
        graph.apply("Cast", is_positive, to=TensorProto.INT64),
    )
    node_name = "a_row_has_an_unseen_level_or_gap"  # the runtime's error quotes it
    chosen = graph.apply("Gather", graph.constant(choices), positions, name=node_name)
    graph.expose(chosen, "predictions", helper.np_dtype_to_tensor_dtype(choices.dtype))


def _input_type(field: Field) -> int:
    return TensorProto.STRING if field.type == "category" else TensorProto.DOUBLE


def _vector(name: str, element_type: int) -> ValueInfoProto:
    return helper.make_tensor_value_info(name, element_type, ["rows"])
