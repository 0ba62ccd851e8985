"""Who suffers from what is wrong with one SealedSecret, told apart from those who merely use its Secret."""

from collections import defaultdict
from dataclasses import dataclass

from dashboard.diagnosis.objects.kinds import kind_name
from dashboard.diagnosis.reports.details import DetailReport
from dashboard.diagnosis.reports.graph import Graph
from dashboard.diagnosis.reports.verdict_report import FINDING_TITLES


@dataclass(frozen=True)
class Affected:
    broken: list[tuple[str, list[str]]]  # a finding's title, and those whom it concerns
    others: list[str]


def affected(item: DetailReport, graph: Graph) -> Affected:
    by_fault: defaultdict[str | None, list[str]] = defaultdict(list)
    for consumer in item.consumers:
        by_fault[consumer.fault].append(consumer.label)
    # An operator's object that wants the Secret's name for itself suffers without being a consumer.
    nodes = {node.id: f"{kind_name(node.kind)} {node.name}" for node in graph.nodes}
    for edge in graph.edges:
        if edge.relation == "reserves" and edge.fault:
            by_fault[edge.fault].append(nodes[edge.source])
    worst_first = dict.fromkeys(finding.code for finding in item.findings)
    broken = [(FINDING_TITLES[code], by_fault[code]) for code in worst_first if code in by_fault]
    named = {name for _, names in broken for name in names}
    return Affected(broken, [name for name in by_fault[None] if name not in named])
