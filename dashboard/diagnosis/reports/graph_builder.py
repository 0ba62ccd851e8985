"""Draws the ownership chain of one SealedSecret."""

from collections.abc import Container, Iterable

from dashboard.diagnosis.evidence.facts import ObjectFacts
from dashboard.diagnosis.evidence.owner_chains import ConsumerSummary
from dashboard.diagnosis.findings import AnyObjectFinding
from dashboard.diagnosis.findings.sealed_secret.consumers import ConsumerKeyMissing, LabelMissing
from dashboard.diagnosis.findings.sealed_secret.stale_consumers import ConsumerStale
from dashboard.diagnosis.objects.delivery import DeliveredBy
from dashboard.diagnosis.objects.kinds import SERVICE_ACCOUNT
from dashboard.diagnosis.objects.snapshot import SEALED_SECRET, SECRET, Snapshot
from dashboard.diagnosis.objects.workloads import SecretUse
from dashboard.diagnosis.reports.graph import Edge, Graph, Node, Presence
from dashboard.diagnosis.reports.text import listed
from dashboard.diagnosis.states import Severity

Faults = dict[tuple[str, str, str], str]  # a finding's code, by the kind, namespace and name of what it troubles


def describe_use(use: SecretUse) -> str:
    return f"{use.via} {use.name}".strip()


class _Drawing:
    def __init__(self, facts: ObjectFacts) -> None:
        self.facts = facts
        self.nodes: dict[tuple[str, ...], Node] = {}
        self.edges: dict[tuple[str, str, str], Edge] = {}

    def node(
        self,
        kind: str,
        namespace: str,
        name: str,
        *,
        presence: Presence = "present",
        cluster: str = "",
        facts: dict[str, str] | None = None,
        ghost: str = "",
    ) -> str:
        """Ids are bare numbers, so that they give no hidden name away. `ghost` sets apart a namesake that is gone."""
        address = (kind, namespace, name, cluster, ghost)
        if address not in self.nodes:
            self.nodes[address] = Node(
                id=f"n{len(self.nodes)}",
                kind=kind,
                namespace=namespace,
                name=name,
                cluster=cluster,
                presence=presence,
                facts=facts or {},
            )
        return self.nodes[address].id

    def link(self, edge: Edge) -> None:
        self.edges.setdefault((edge.source, edge.target, edge.relation), edge)

    def owners(self, start: Snapshot) -> None:
        sealed = self.facts.sealed
        for child, ref, owner in self.facts.cache.owners_above(start):
            if child.kind == SECRET and child.key == sealed.key and ref.uid == sealed.uid:
                continue  # the "unseals" edge says so
            target = self.node(child.kind, child.namespace, child.name)
            foreign = child is self.facts.secret and ref.controller and not self.facts.writable
            if isinstance(owner, Snapshot):
                source = self.node(owner.kind, owner.namespace, owner.name)
                fault = "cycle" if self._reaches(target, source) else "foreign" if foreign else ""
            elif owner is None:
                source = self.node(ref.full_kind, child.namespace, ref.name, presence="absent", ghost=ref.uid)
                fault = "dangling"
            else:
                source = self.node(ref.full_kind, child.namespace, ref.name, presence="unseen")
                fault = "foreign" if foreign else ""
            note = "controls" if ref.controller else ""
            self.link(Edge(source=source, target=target, relation="owns", note=note, fault=fault))

    def _reaches(self, start: str, goal: str) -> bool:
        reached = [start]
        for node in reached:
            below = [edge.target for edge in self.edges.values() if edge.source == node and edge.relation == "owns"]
            reached += [target for target in below if target not in reached]
        return goal in reached

    def deliverers(self, deliveries: Iterable[DeliveredBy], target: str) -> None:
        for delivery in deliveries:
            facts = {
                field: ", ".join(dict.fromkeys(values))
                for field in ("repository", "path", "revision")
                if (values := [value for origin in delivery.origins if (value := getattr(origin, field))])
            }
            source = self.node(
                delivery.kind,
                delivery.namespace,
                delivery.name,
                presence="present" if delivery.seen else "unseen",
                cluster=delivery.cluster,
                facts=facts,
            )
            self.link(Edge(source=source, target=target, relation="delivers", note=delivery.label))

    def users(self, consumers: Iterable[ConsumerSummary], secret: str, faults: Faults) -> None:
        for user in consumers:
            facts = {"pods": str(user.pods)} if user.pods else {}
            target = self.node(user.kind, user.namespace, user.name, facts=facts)
            only_pulls = user.account and all(use.via == "imagePullSecrets" for use in user.uses)
            source = self.node(SERVICE_ACCOUNT, user.namespace, user.account) if only_pulls else secret
            note = listed(dict.fromkeys(map(describe_use, user.uses)))
            fault = faults.get((user.kind, user.namespace, user.name), "")
            self.link(Edge(source=source, target=target, relation="uses", note=note, fault=fault))

    def operators(self, secret: str, faults: Faults, codes: Container[str]) -> None:
        for obj, link in sorted(self.facts.links, key=lambda pair: pair[1].relation):
            node = self.node(obj.kind, obj.namespace, obj.name)
            if link.relation == "reads":
                fault = faults.get((obj.kind, obj.namespace, obj.name), "")
                self.link(Edge(source=secret, target=node, relation="uses", note=link.field, fault=fault))
            else:
                code = "owner-conflict" if link.relation == "conflict" else "name-reserved"
                fault = code if code in codes else ""
                self.link(Edge(source=node, target=secret, relation="reserves", note=link.field, fault=fault))


def build_graph(
    facts: ObjectFacts,
    presence: Presence,
    findings: tuple[AnyObjectFinding, ...],
    broken: bool,
    consumers: tuple[ConsumerSummary, ...],
    deliveries: tuple[DeliveredBy, ...],
) -> Graph:
    sealed, drawing = facts.sealed, _Drawing(facts)
    top = drawing.node(SEALED_SECRET, sealed.namespace, sealed.name)
    secret = drawing.node(SECRET, sealed.namespace, sealed.name, presence=presence)
    fault = findings[0].code if broken and findings else ""
    note = "owns" if facts.owned else "patches" if facts.patching else "manages" if facts.writable else ""
    drawing.link(Edge(source=top, target=secret, relation="unseals", note=note, fault=fault))
    drawing.deliverers(deliveries, top)
    faults = {
        (party.kind, party.namespace, party.name): finding.code
        for finding in reversed(findings)
        if isinstance(finding, ConsumerKeyMissing | ConsumerStale | LabelMissing)
        and finding.severity is not Severity.INFO
        for party in finding.parties
    }
    drawing.users(consumers, secret, faults)
    if facts.links:
        drawing.operators(secret, faults, {finding.code for finding in findings})
    accounts = [consumer for consumer in facts.consumers if consumer.kind == SERVICE_ACCOUNT]
    for start in (sealed, facts.secret, *accounts):
        if start and start.owners and not (start is facts.secret and facts.owned and len(start.owners) == 1):
            drawing.owners(start)
    return Graph(nodes=tuple(drawing.nodes.values()), edges=tuple(drawing.edges.values()))
