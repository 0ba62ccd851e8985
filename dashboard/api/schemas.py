"""The request and response types that several routes share."""

from collections.abc import Callable, Collection, Iterable
from typing import Annotated, Any, Generic, TypeVar

from django.db.models import QuerySet
from django.http import HttpRequest
from pydantic import AfterValidator, BaseModel, ConfigDict, Field

from dashboard.diagnosis.reports.text import counted
from dashboard.diagnosis.reports.verdict_report import FINDING_TITLES
from dashboard.diagnosis.states import Severity
from dashboard.queries import STATE_FILTERS
from dashboard.queries.filters import MAX_LENGTH, split_commas

T = TypeVar("T")
OBJECT = "/clusters/{cluster}/sealedsecrets/{namespace}/{name}"
CSV_RESPONSE = {"responses": {200: {"description": "OK", "content": {"text/csv": {"schema": {"type": "string"}}}}}}
Text = Annotated[str, Field(max_length=MAX_LENGTH)]


class Input(BaseModel):
    """An unknown field is an error: a misspelt `dry_run` must not pass for a real run."""

    model_config = ConfigDict(extra="forbid")


class Page(BaseModel, Generic[T]):
    items: list[T]
    count: int = Field(description="The number of items on all pages")
    next: str | None = Field(description="The path of the next page")
    text: str


class Paging(BaseModel):
    limit: int = Field(100, ge=1, le=1000)
    offset: int = Field(0, ge=0, le=1_000_000_000)

    def page(self, request: HttpRequest, items: Iterable[Any], count: int, noun: str) -> dict[str, Any]:
        query = request.GET.copy()
        query["offset"] = str(self.offset + self.limit)
        following = f"{request.path}?{query.urlencode()}" if self.offset + self.limit < count else None
        return {"items": list(items), "count": count, "next": following, "text": counted(count, noun)}

    def of(self, request: HttpRequest, rows: QuerySet[Any], report: Callable[[Any], Any], noun: str) -> dict[str, Any]:
        return self.page(request, map(report, rows[self.offset : self.offset + self.limit]), rows.count(), noun)


def among(known: Collection[str]) -> AfterValidator:
    """Rejects an unknown value. A typo would otherwise return an empty list, which looks like "nothing is failing"."""

    def check(text: str) -> str:
        if text and not split_commas(text) <= set(known):
            raise ValueError(f"use any of {', '.join(known)}")
        return text

    return AfterValidator(check)


class Selection(BaseModel):
    cluster: Text = Field("", description="In this and the next four filters, a comma means any of")
    namespace: Text = ""
    state: Annotated[Text, among(STATE_FILTERS)] = Field("", description=", ".join(STATE_FILTERS))
    finding: Annotated[Text, among(FINDING_TITLES)] = Field("", description="A finding's code")
    severity: Annotated[Text, among(list(Severity))] = Field(
        "", description="Of the worst finding: error, warning or info"
    )
    q: Text = Field("", description="Words to find in the namespace or name")
