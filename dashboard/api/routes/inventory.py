"""The routes that list every Secret by what an audit asks."""

from dataclasses import dataclass
from typing import Annotated, Literal

from django.conf import settings
from django.http import HttpRequest, StreamingHttpResponse
from ninja import Query, Router
from ninja.errors import HttpError
from pydantic import BaseModel, Field

from dashboard import queries
from dashboard.access.principal import principal_of
from dashboard.api.schemas import CSV_RESPONSE, Paging, Text, among
from dashboard.config.schema import MAX_DAYS
from dashboard.diagnosis.inventory.reports import (
    AUDIT_FLAGS,
    FILTER_FLAGS,
    Inventory,
    inventory_csv,
    summary_text,
)
from dashboard.diagnosis.objects.snapshot import NamespacedName
from dashboard.downloads import csv_download
from dashboard.queries.filters import storable
from dashboard.queries.inventory.counts import ALL
from dashboard.queries.inventory.filters import AGE_BANDS, INVENTORY_SORTS, UNKNOWN_AGE

router = Router(tags=["Inventory"])
_SORTS = [prefix + name for name in INVENTORY_SORTS for prefix in ("", "-")]
_AGES = (*AGE_BANDS, UNKNOWN_AGE)


class InventorySelection(BaseModel):
    cluster: Text = Field("", description="In this and the next three filters, a comma means any of")
    namespace: Text = ""
    flag: Annotated[Text, among(FILTER_FLAGS)] = Field("", description=", ".join(FILTER_FLAGS))
    age: Annotated[Text, among(_AGES)] = Field("", description=f"In days: {', '.join(_AGES)}")
    q: Text = Field("", description="Words to find in the namespace or name")
    sort: Literal[*_SORTS] = "namespace"  # type: ignore[valid-type]
    max_age_days: int | None = Field(
        None, ge=0, le=MAX_DAYS, description="The age at which a value is old. The default is the server's setting"
    )

    def search(self, request: HttpRequest) -> queries.InventorySearch:
        days = settings.SEALBOARD.max_value_age_days if self.max_age_days is None else self.max_age_days
        return queries.InventorySearch(principal_of(request), queries.InventoryFilters.from_query(vars(self)), days)


class InventoryQuery(InventorySelection, Paging):
    after: Text = Field(
        "",
        description="The NAMESPACE/NAME of the last item that you have, for one cluster in the default order. "
        "Unlike `offset`, it skips nothing when Secrets are deleted between two requests",
    )


@dataclass(frozen=True, slots=True)
class InventoryPage(Inventory):
    next: str | None


@router.get("/inventory", response=InventoryPage)
def inventory(request: HttpRequest, query: Query[InventoryQuery]) -> InventoryPage:
    """Every Secret with its flags. `clusters` says where the list is incomplete or out of date."""
    search = query.search(request)
    counts, clusters = search.counts(), search.clusters
    if query.after and (len(clusters) != 1 or query.sort != "namespace" or query.offset or "/" not in query.after):
        raise HttpError(422, "`after` takes NAMESPACE/NAME, and needs one cluster, the default order and no offset.")
    after = NamespacedName(*storable(query.after).split("/", 1)) if query.after else None
    items = search.page(query.offset, query.limit, after)
    total = counts.matching[ALL]
    following = query.page(request, (), total, "Secret")["next"]
    if after:
        parameters = request.GET.copy()
        parameters["after"] = f"{items[-1].namespace}/{items[-1].name}" if items else ""
        following = f"{request.path}?{parameters.urlencode()}" if len(items) == query.limit else None
    flags = {flag: counts.matching[flag] for flag in AUDIT_FLAGS}
    text = summary_text(total, flags, clusters)
    return InventoryPage(items, total, flags, search.max_age_days, clusters, text, following)


@router.get("/inventory.csv", openapi_extra=CSV_RESPONSE)
def inventory_export(request: HttpRequest, query: Query[InventorySelection]) -> StreamingHttpResponse:
    """Every matching Secret as CSV, after a row with no name for each cluster that is incomplete or out of date."""
    search = query.search(request)
    return csv_download("inventory.csv", inventory_csv(search.clusters, search.everything()))
