"""The routes that read stored verdicts."""

from dataclasses import dataclass
from datetime import datetime
from typing import Any, Literal

from django.http import HttpRequest
from ninja import Query, Router, Schema
from pydantic import Field

from dashboard import queries
from dashboard.access.principal import principal_of
from dashboard.api.schemas import OBJECT, Page, Paging, Selection, Text
from dashboard.diagnosis.reports.details import DetailReport
from dashboard.diagnosis.reports.graph import Presence, Relation
from dashboard.diagnosis.reports.text import counted
from dashboard.diagnosis.reports.verdict_report import ItemReport
from dashboard.queries.filters import split_commas

router = Router(tags=["Reading"])
_SORTS = [prefix + name for name in queries.SORTS for prefix in ("", "-")]


class ListQuery(Selection, Paging):
    sort: Literal[*_SORTS] = Field(  # type: ignore[valid-type]
        "namespace", description="The default order does not depend on verdicts, so pages stay stable"
    )


class FleetQuery(Paging):
    q: Text = ""
    namespace: Text = ""
    differing: bool = Field(
        False, description="Only manifests that differ in state or key names, or that a cluster lacks"
    )


class GraphNode(Schema):
    id: str
    kind: str
    name: str
    namespace: str
    cluster: str
    presence: Presence
    facts: dict[str, str]


class GraphEdge(Schema):
    source: str
    target: str
    relation: Relation
    note: str
    fault: str


class OwnershipGraph(Schema):
    nodes: list[GraphNode]
    edges: list[GraphEdge]
    text: str


class DiagnosisSchema(Schema):
    """The published fields of a type from `diagnosis`. OpenAPI lists it under that type's name, without "Schema"."""

    def __init_subclass__(cls) -> None:
        super().__init_subclass__()
        cls.__name__ = cls.__qualname__ = cls.__name__.removesuffix("Schema")


class CertificateSchema(DiagnosisSchema):
    not_before: datetime
    not_after: datetime
    fingerprint: str


class SealingKeySchema(DiagnosisSchema):
    name: str
    created_at: datetime | None


class ControllerSchema(DiagnosisSchema):
    namespace: str
    name: str
    version: str
    ready: bool | None
    restarts: int
    started_at: datetime | None
    flags: dict[str, str]
    keys: list[SealingKeySchema] | None
    certificate: CertificateSchema | None


class GapSchema(DiagnosisSchema):
    kind: str
    namespace: str | None
    reason: str = Field(validation_alias="gap.reason")
    verb: str = Field(validation_alias="gap.verb")
    detail: str = Field(validation_alias="gap.detail")


@dataclass(frozen=True)
class ClusterDetail(queries.ClusterReport):
    controllers: list[ControllerSchema]  # type: ignore[assignment]
    gaps: list[GapSchema]  # type: ignore[assignment]
    history: list[queries.Entry]


@router.get("/summary", response=queries.Summary)
def summary(request: HttpRequest) -> queries.Summary:
    """Totals for the fleet and for each cluster. Stale never counts as synced."""
    return queries.summary(principal_of(request))


@router.get("/clusters", response=Page[queries.ClusterSummary])
def clusters(request: HttpRequest, paging: Query[Paging]) -> dict[str, Any]:
    found = queries.summary(principal_of(request)).clusters
    return paging.page(request, found[paging.offset :][: paging.limit], len(found), "cluster")


@router.get("/clusters/{cluster}", response=ClusterDetail)
def cluster(request: HttpRequest, cluster: str) -> dict[str, Any]:
    """A cluster's controllers, what Sealboard may not read there, and its latest outages and changes of findings."""
    principal = principal_of(request)
    row = queries.get_cluster(principal, cluster)
    return vars(queries.cluster_report(principal, row)) | {"history": queries.cluster_timeline(principal, row)}


@router.get("/sealedsecrets", response=Page[ItemReport])
def sealed_secrets(request: HttpRequest, query: Query[ListQuery]) -> dict[str, Any]:
    """`state=synced` leaves out stale objects."""
    principal, filters = principal_of(request), queries.Filters.from_query(vars(query))
    with queries.reading_clusters_once():
        rows = queries.page_of_sealed_secrets(principal, filters, query.offset, query.limit)
        count, known = queries.count_sealed_secrets(principal, filters), queries.clusters(principal)
    page = query.page(request, (queries.item(principal, row) for row in rows), count, "SealedSecret")
    fresh = {each.slug: not (each.is_stale() or each.error) for each in known}
    asked = split_commas(query.cluster) if query.cluster else fresh
    if unseen := sum(not fresh.get(slug) for slug in asked):  # "0 failed" would otherwise read as good news
        page["text"] += f"; no current evidence from {counted(unseen, 'cluster')}"
    page["text"] = ". ".join([page["text"], *queries.caveats([each for each in known if each.slug in asked])])
    return page


@router.get(OBJECT, response=DetailReport)
def sealed_secret(request: HttpRequest, cluster: str, namespace: str, name: str) -> DetailReport:
    principal = principal_of(request)
    return queries.detail(principal, queries.get_sealed_secret(principal, cluster, namespace, name))


@router.get(f"{OBJECT}/graph", response=OwnershipGraph)
def graph(request: HttpRequest, cluster: str, namespace: str, name: str) -> dict[str, Any]:
    """The ownership chain, from what delivers the SealedSecret down to what uses its Secret."""
    principal = principal_of(request)
    row = queries.get_sealed_secret(principal, cluster, namespace, name)
    chain = queries.graph(principal, row)
    broken = sum(bool(edge.fault) for edge in chain.edges)
    text = f"{row.key} in {cluster}: a chain of {counted(len(chain.nodes), 'object')}, {counted(broken, 'broken link')}"
    text += " (stale)" if row.cluster.is_stale() else ""
    return {"nodes": chain.nodes, "edges": chain.edges, "text": ". ".join([text, *queries.caveats([row.cluster])])}


@router.get(f"{OBJECT}/history", response=Page[queries.Entry])
def history(request: HttpRequest, cluster: str, namespace: str, name: str, paging: Query[Paging]) -> dict[str, Any]:
    """Changes, edits, events and actions, newest first. They are kept after the object is deleted."""
    principal = principal_of(request)
    row = queries.get_sealed_secret(principal, cluster, namespace, name, deleted=True)
    entries = queries.timeline(principal, row, paging.limit, paging.offset)
    page = paging.page(request, entries, queries.timeline_length(row), "record")
    return page | {"text": ". ".join([page["text"], *queries.caveats([row.cluster])])}


@router.get("/fleet", response=Page[queries.FleetRow])
def fleet(request: HttpRequest, query: Query[FleetQuery]) -> dict[str, Any]:
    """Each manifest compared across clusters. Those that differ come first."""
    found = queries.fleet(principal_of(request), **vars(query))
    return query.page(request, found.items, found.count, "manifest")
