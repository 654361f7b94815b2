"""A model as an ONNX graph with one input for each column, computed in double precision.

A row that `/predict` would refuse is NaN. A label cannot be NaN, so there the run fails.
"""

from itertools import count
from typing import Any

import numpy as np
from numpy.typing import ArrayLike
from onnx import NodeProto, TensorProto, ValueInfoProto, helper, numpy_helper

from app.model.model import Model
from app.model.response import TwoClasses
from app.report.formula import Lookup, Slope, lookups, slopes, with_spellings

# Old versions, which have all that is needed and which every runtime reads.
_OPSETS = {"": 13, "ai.onnx.ml": 2}
_IR_VERSION = 7


class Graph:
    """Collects nodes. Columns name the inputs, so every other name keeps clear of theirs."""

    def __init__(self, columns: tuple[str, ...]) -> None:
        self.nodes: list[NodeProto] = []
        self.constants: list[TensorProto] = []
        self.outputs: list[ValueInfoProto] = []
        self._columns = set(columns)
        self._serial = count()

    def apply(self, operator: str, *inputs: str, **attributes: Any) -> str:
        output = self._free(f"{operator}_{next(self._serial)}")
        self.nodes.append(helper.make_node(operator, inputs, [output], **attributes))
        return output

    def constant(self, values: ArrayLike) -> str:
        name = self._free(f"constant_{next(self._serial)}")
        self.constants.append(numpy_helper.from_array(np.asarray(values), name))
        return name

    def expose(self, value: str, name: str, element_type: int = TensorProto.DOUBLE) -> None:
        self.nodes.append(helper.make_node("Identity", [value], [self._free(name)]))
        self.outputs.append(_vector(self._free(name), element_type))

    def _free(self, name: str) -> str:
        return self._free(f"{name}_") if name in self._columns else name


def export(model: Model) -> bytes:
    schema = model.design.schema
    graph = Graph(schema.names)
    terms = [_lookup_term(graph, with_spellings(lookup)) for lookup in lookups(model)]
    if schema.numbers:
        terms.append(_number_terms(graph, slopes(model)))
    total = graph.apply("Sum", graph.constant(model.baseline), *terms)
    if isinstance(model.response, TwoClasses):
        _expose_classes(graph, total, model.response)
    else:
        graph.expose(total, "predictions")
    inputs = [
        _vector(field.name, TensorProto.STRING if field.type == "category" else TensorProto.DOUBLE)
        for field in schema.fields
    ]
    whole = helper.make_model(
        helper.make_graph(graph.nodes, model.id, inputs, graph.outputs, graph.constants),
        opset_imports=[helper.make_opsetid(*opset) for opset in _OPSETS.items()],
        ir_version=_IR_VERSION,
        producer_name="ridgeline",
    )
    return bytes(whole.SerializeToString())


def _number_terms(graph: Graph, parts: list[Slope]) -> str:
    joined = graph.apply("Concat", *(part.field.name for part in parts), axis=0)
    by_column = graph.apply("Reshape", joined, graph.constant([len(parts), -1]))
    deviations = graph.apply("Sub", by_column, graph.constant([[part.mean] for part in parts]))
    of_a_gap = graph.constant([[0.0 if part.takes_gaps else np.nan] for part in parts])
    filled = graph.apply("Where", graph.apply("IsNaN", by_column), of_a_gap, deviations)
    terms = graph.apply("Mul", filled, graph.constant([[part.slope] for part in parts]))
    return graph.apply("ReduceSum", terms, graph.constant([0]), keepdims=0)


def _lookup_term(graph: Graph, lookup: Lookup) -> str:
    # By way of positions, because LabelEncoder's own floats are single precision.
    unseen = len(lookup.effects)
    positions = graph.apply(
        "LabelEncoder",
        lookup.name,
        domain="ai.onnx.ml",
        keys_strings=list(lookup.effects),
        values_int64s=list(range(unseen)),
        default_int64=unseen,
    )
    return graph.apply("Gather", graph.constant([*lookup.effects.values(), np.nan]), positions)


def _expose_classes(graph: Graph, log_odds: str, response: TwoClasses) -> None:
    labels = np.array(response.labels, object if isinstance(response.positive, str) else None)
    is_positive = graph.apply("Greater", log_odds, graph.constant(0.0))
    positions = graph.apply(
        "Where",
        graph.apply("IsNaN", log_odds),
        graph.constant(len(labels)),  # out of range, which stops the run
        graph.apply("Cast", is_positive, to=TensorProto.INT64),
    )
    step = "a_row_has_an_unseen_level_or_gap"  # the runtime's error gives this name
    chosen = graph.apply("Gather", graph.constant(labels), positions, name=step)
    graph.expose(chosen, "predictions", helper.np_dtype_to_tensor_dtype(labels.dtype))
    one = graph.constant(1.0)
    odds_against = graph.apply("Exp", graph.apply("Neg", log_odds))
    graph.expose(graph.apply("Div", one, graph.apply("Add", one, odds_against)), "probabilities")


def _vector(name: str, element_type: int) -> ValueInfoProto:
    return helper.make_tensor_value_info(name, element_type, ["rows"])
