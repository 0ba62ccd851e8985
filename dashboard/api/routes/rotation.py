"""The route of the rotation checklist, which `rotation --server` and the page's exports also use."""

from typing import Literal

from django.http import HttpRequest, StreamingHttpResponse
from django.utils import timezone
from ninja import Query, Router
from ninja.errors import HttpError
from pydantic import BaseModel, Field

from dashboard import queries
from dashboard.access.principal import principal_of
from dashboard.api.schemas import CSV_RESPONSE, Text
from dashboard.checks.rotation.export import as_csv, file_name
from dashboard.checks.rotation.question import read_question
from dashboard.checks.rotation.report import RotationReport
from dashboard.downloads import csv_download
from dashboard.errors import UsageError

router = Router(tags=["Reading"])


class RotationQuery(BaseModel):
    since: Text = Field(description="An ISO 8601 time or date, which is UTC without a zone, or an age such as 2h")
    key: list[str] = Field([], description="Only these keys. The default is every item")
    cluster: list[str] = Field([], description="Only these clusters. The default is all of them")
    accept_assumed: bool = Field(False, description="Count as done the consumers that get the value without a restart")
    format: Literal["json", "csv"] = "json"


@router.get("/rotation/{namespace}/{name}", response=RotationReport, openapi_extra=CSV_RESPONSE)
def rotation(
    request: HttpRequest, namespace: str, name: str, query: Query[RotationQuery]
) -> RotationReport | StreamingHttpResponse:
    """Whether a new value has reached every cluster and every Pod. The status is 200 either way, so test `done`."""
    try:
        question = read_question(
            f"{namespace}/{name}", query.since, timezone.now(), query.key, query.cluster, query.accept_assumed
        )
    except UsageError as error:
        raise HttpError(422, str(error)) from None
    report = queries.rotation(principal_of(request), question)
    return csv_download(file_name(report, "csv"), as_csv(report)) if query.format == "csv" else report
