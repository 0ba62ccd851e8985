"""The ownership chain as the page draws it."""

from dataclasses import dataclass

from dashboard.diagnosis.objects.kinds import kind_name
from dashboard.diagnosis.reports.graph import Branch, Graph, Node, chain_tree
from dashboard.diagnosis.reports.verdict_report import FINDING_TITLES

UNFOLDED = 5
_FAULTS = {"dangling": "the owner is gone", "foreign": "another owner", "cycle": "owners form a cycle"} | FINDING_TITLES
_DOWNWARD = {"delivers": "delivered", "owns": "owned", "unseals": "unsealed", "uses": "uses it", "reserves": "claimed"}
_UPWARD = {
    "delivers": "delivers it",
    "owns": "owns it",
    "unseals": "unseals it",
    "uses": "used",
    "reserves": "claims its name",
}
_WRITTEN = {"owns": "owned", "patches": "patched, not owned", "manages": "managed, not owned"}


@dataclass(frozen=True)
class Link:
    node: Node
    kind: str
    is_subject: bool
    relation: str
    fault: str
    repeated: bool
    shown: list["Link"]
    folded: list["Link"]

    @property
    def leads_to_fault(self) -> bool:
        return bool(self.fault) or any(child.leads_to_fault for child in self.shown)


def chain(graph: Graph) -> Link | None:
    root = chain_tree(graph)
    return _link(root, graph.nodes[0]) if root else None


def _link(branch: Branch, subject: Node) -> Link:
    children = [_link(child, subject) for child in branch.children]
    if len(children) > UNFOLDED + 1:
        children.sort(key=lambda child: not (child.is_subject or child.leads_to_fault))
    cut = UNFOLDED if len(children) > UNFOLDED + 1 else len(children)
    fault = branch.edge.fault if branch.edge else ""
    return Link(
        node=branch.node,
        kind=kind_name(branch.node.kind),
        is_subject=branch.node is subject,
        relation=_relation(branch),
        fault=_FAULTS.get(fault, fault),
        repeated=branch.repeated,
        shown=children[:cut],
        folded=children[cut:],
    )


def _relation(branch: Branch) -> str:
    edge = branch.edge
    if edge is None:
        return ""
    words = (_UPWARD if branch.upward else _DOWNWARD)[edge.relation]
    if edge.relation == "unseals":
        return _WRITTEN.get(edge.note, "")
    return f"{words} ({edge.note})" if edge.note and edge.relation != "owns" else words
