"""The ownership graph as a tree, for a terminal or a page."""

from dataclasses import dataclass

from dashboard.diagnosis.reports.graph import Edge, Graph, Node


@dataclass(frozen=True, slots=True)
class Branch:
    node: Node
    edge: Edge | None = None  # what joins it to its parent
    upward: bool = False  # the edge points from this node to its parent, as a second owner's does
    repeated: bool = False  # shown in full elsewhere
    children: tuple["Branch", ...] = ()


def chain_tree(graph: Graph) -> Branch | None:
    """Roots the tree at the top of what delivers the SealedSecret. Every edge appears once."""
    if not graph.nodes:
        return None
    nodes = {node.id: node for node in graph.nodes}
    touching: dict[str, list[Edge]] = {node: [] for node in nodes}
    for edge in graph.edges:
        for end in {edge.source, edge.target}:
            touching[end].append(edge)

    path = [graph.nodes[0].id]
    while above := [e.source for e in touching[path[-1]] if e.target == path[-1] and e.source not in path]:
        path.append(above[0])

    shown: set[str] = set()
    drawn: set[Edge] = set()

    def grow(at: str, edge: Edge | None, upward: bool) -> Branch:
        if at in shown:
            return Branch(nodes[at], edge, upward, repeated=True)
        shown.add(at)
        own = [each for each in touching[at] if each not in drawn]
        drawn.update(own)
        own.sort(key=lambda each: (each.source == at, not each.fault))
        children = [grow(e.target, e, False) if e.source == at else grow(e.source, e, True) for e in own]
        return Branch(nodes[at], edge, upward, children=tuple(children))

    return grow(path[-1], None, False)
