"""Finds the nodes that an export should compute once and keep, and an order to compute them in."""

from collections import Counter
from collections.abc import Callable, Collection, Iterable

from app.design.expression import Constant, Expression, nodes, operands


def shared_nodes(
    root: Expression, uses: Callable[[Expression], Iterable[Expression]] = operands
) -> set[Expression]:
    """Those that are used more than once. `uses` lists a node's operands, each as often as used."""
    counts = Counter(operand for node in nodes(root) for operand in uses(node))
    return {node for node, count in counts.items() if count > 1 and not isinstance(node, Constant)}


def stages(root: Expression, kept: Collection[Expression]) -> list[list[Expression]]:
    """The `kept` nodes in groups, each of which needs only those of earlier groups."""
    groups: list[list[Expression]] = []
    ready_after: dict[Expression, int] = {}  # this many groups
    for node in nodes(root):
        ready_after[node] = max((ready_after[operand] for operand in operands(node)), default=0)
        if node in kept:
            if ready_after[node] == len(groups):
                groups.append([])
            groups[ready_after[node]].append(node)
            ready_after[node] += 1
    return groups
