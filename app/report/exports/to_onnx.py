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
    Either,
    Expression,
    Function,
    FunctionName,
    Gap,
    Lookup,
    Pick,
    Product,
    Rank,
    Sum,
    columns_read,
)
from app.report.exports.batches import Batch, batches, joined_values, operand_batches
from app.report.exports.spellings import na_numbers, values_by_spelling, values_by_variant
from app.report.exports.stages import shared_nodes, stages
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
        self.kept: dict[Expression, str] = {}  # nodes with several uses, each of shape [1, rows]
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

    def expose(
        self, tensor: str, name: str, element_type: int = TensorProto.DOUBLE, columns: int = 0
    ) -> None:
        """Makes a tensor of shape [rows], or [rows, columns], an output."""
        name = self._free_name(name)
        self.nodes.append(helper.make_node("Identity", [tensor], [name]))
        shape: list[str | int] = ["rows", columns] if columns else ["rows"]
        self.outputs.append(helper.make_tensor_value_info(name, element_type, shape))

    def _free_name(self, name: str) -> str:
        while name in self._input_names:
            name += "_"
        return name


def export(computation: Computation) -> bytes:
    """The serialised graph, with the outputs `predictions` and, for classes, `probabilities`."""
    graph = Graph(computation.features)
    roots = computation.outputs or (
        computation.mean if computation.labels is None else computation.log_odds,
    )
    for stage in stages(Sum(roots), shared_nodes(Sum(roots))):
        for node in stage:
            graph.kept[node] = _visit(graph, [node])
    # A constant model still needs one input, to count the rows.
    required = columns_read(Sum(roots)) or {computation.features[0].name}
    values = []
    for root in roots:
        value = graph.apply("Reshape", _visit(graph, [root]), graph.constant([-1]))
        if not columns_read(root):
            value = graph.apply("Expand", value, graph.apply("Shape", min(required)))
        values.append(_finite(graph, value))
    for field in computation.features:
        if field.name not in required:
            graph.make_optional(field)

    if computation.outputs:
        _expose_several(graph, values, computation)
    elif computation.labels is None:
        graph.expose(values[0], "predictions")
    else:
        is_positive = graph.apply("Greater", values[0], graph.constant(0.0))
        places = graph.apply("Cast", is_positive, to=TensorProto.INT64)
        _expose_labels(graph, places, values[0], computation.labels)
        graph.expose(_sigmoid(graph, values[0]), "probabilities")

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
    if first in graph.kept:
        return graph.apply("Concat", *[graph.kept[node] for node in batch], axis=0)
    if isinstance(first, Sum) and len(batch) == 1:  # may be long, so its own terms are batched
        axis = graph.constant([0])
        groups = [_visit(graph, terms) for terms in batches(first.terms, graph.kept)]
        return graph.apply("Sum", *[graph.apply("ReduceSum", each, axis) for each in groups])
    return _compute(graph, batch, [_visit(graph, each) for each in operand_batches(batch)])


def _compute(graph: Graph, batch: Batch, arguments: list[str]) -> str:
    """The batch's values, from those of its operands."""
    first: Expression = batch[0]
    match first:
        case Constant():
            return graph.constant([[constant.value] for constant in batch])
        case Column():
            values, is_gap = _cells(graph, batch)
            gap_values = np.array([[column.gap_value] for column in batch], float)
            return graph.apply("Where", is_gap, graph.constant(gap_values), _finite(graph, values))
        case Gap():
            _, is_gap = _cells(graph, batch)
            return graph.apply("Where", is_gap, graph.constant(0.0), graph.constant(np.nan))
        case Lookup():
            return _stack(graph, [_lookup(graph, lookup) for lookup in batch])
        case Sum():
            return graph.apply("Sum", *arguments)
        case Product():
            return reduce(partial(graph.apply, "Mul"), arguments)
        case Function():
            return _FUNCTIONS[first.name](graph, *arguments)
        case Rank():
            return _ranks(graph, batch, *arguments)
        case Pick():
            return _picks(graph, batch, *arguments)
        case Either():
            return reduce(partial(_unless_nan, graph), arguments)


def _cells(graph: Graph, columns: Sequence[Column | Gap]) -> tuple[str, str]:
    """The columns as they were fed, and where they have gaps."""
    values = _stack(graph, [column.field.name for column in columns])
    is_gap = graph.apply("IsNaN", values)
    for na_number in na_numbers(columns[0].field):
        is_gap = graph.apply("Or", is_gap, graph.apply("Equal", values, graph.constant(na_number)))
    return values, is_gap


def _ranks(graph: Graph, ranks: Sequence[Rank], x: str) -> str:
    """A binary search in one list of all edges, where NaN pads each run to a power of two."""
    halvings = max(len(rank.edges) for rank in ranks).bit_length()
    edges = np.full((len(ranks), 2**halvings), np.nan)
    for row, rank in zip(edges, ranks, strict=True):
        row[1 : 1 + len(rank.edges)] = rank.edges
    all_edges = graph.constant(edges.ravel())
    place = starts = graph.constant(np.arange(len(ranks))[:, None] * 2**halvings)
    for power in reversed(range(halvings)):
        further = graph.apply("Add", place, graph.constant(2**power))
        is_reached = graph.apply("GreaterOrEqual", x, graph.apply("Gather", all_edges, further))
        place = graph.apply("Where", is_reached, further, place)
    counts = graph.apply("Cast", graph.apply("Sub", place, starts), to=TensorProto.DOUBLE)
    return graph.apply("Where", graph.apply("IsNaN", x), x, counts)


def _picks(graph: Graph, picks: Sequence[Pick], positions: str) -> str:
    values, starts = joined_values(picks)
    places = graph.apply("Add", positions, graph.constant(starts[:, None].astype(float)))
    places = _unless_nan(graph, places, graph.constant(len(values) - 1.0))
    indices = graph.apply("Cast", places, to=TensorProto.INT64)
    return graph.apply("Gather", graph.constant(values), indices)


def _unless_nan(graph: Graph, values: str, otherwise: str) -> str:
    return graph.apply("Where", graph.apply("IsNaN", values), otherwise, values)


def _finite(graph: Graph, values: str) -> str:
    return graph.apply("Where", graph.apply("IsInf", values), graph.constant(np.nan), values)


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
    "sigmoid": _sigmoid,
    "exp": lambda graph, x: graph.apply("Exp", x),
    "log": lambda graph, x: graph.apply("Log", x),
    "sqrt": lambda graph, x: graph.apply("Sqrt", x),
    "sin": lambda graph, x: graph.apply("Sin", x),
    "floor": lambda graph, x: graph.apply("Floor", x),
    "reciprocal": lambda graph, x: graph.apply("Div", graph.constant(1.0), x),
}


def _expose_several(graph: Graph, values: list[str], computation: Computation) -> None:
    """`class_probabilities` or `quantiles` is [rows, outputs], and all NaN in a refused row."""
    count, axis = len(values), graph.constant([1])
    by_row = graph.apply("Transpose", _stack(graph, values))
    zero_or_nan = graph.apply("Mul", graph.apply("Sum", *values), graph.constant(0.0))
    if computation.labels is not None:
        places = graph.apply("ArgMax", by_row, axis=1, keepdims=0)
        _expose_labels(graph, places, zero_or_nan, computation.labels)
        graph.expose(graph.apply("Softmax", by_row, axis=1), "class_probabilities", columns=count)
        return
    # NaN has no place in an order, so it is taken out for the sorting.
    known = graph.apply("Where", graph.apply("IsNaN", by_row), graph.constant(0.0), by_row)
    rising = graph.apply("TopK", known, graph.constant([count]), axis=1, largest=0)
    graph.nodes[-1].output.append(f"{rising}_places")
    quantiles = graph.apply("Add", rising, graph.apply("Unsqueeze", zero_or_nan, axis))
    graph.expose(
        graph.apply("Gather", quantiles, graph.constant(computation.shown), axis=1), "predictions"
    )
    graph.expose(quantiles, "quantiles", columns=count)


def _expose_labels(graph: Graph, places: str, linear: str, labels: Sequence[Label]) -> None:
    choices = np.array(labels, object if isinstance(labels[0], str) else None)
    positions = graph.apply(
        "Where",
        graph.apply("IsNaN", linear),
        graph.constant(len(choices)),  # out of range, which stops the run
        places,
    )
    node_name = "a_row_has_an_unseen_level_or_gap"  # the runtime's error quotes it
    chosen = graph.apply("Gather", graph.constant(choices), positions, name=node_name)
    graph.expose(chosen, "predictions", helper.np_dtype_to_tensor_dtype(choices.dtype))


def _input_type(field: Field) -> int:
    return TensorProto.STRING if field.type == "category" else TensorProto.DOUBLE


def _vector(name: str, element_type: int) -> ValueInfoProto:
    return helper.make_tensor_value_info(name, element_type, ["rows"])
