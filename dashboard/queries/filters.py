from collections.abc import Mapping
from dataclasses import dataclass, fields
from typing import Any, Self

from django.db.models import Q, QuerySet

from dashboard.access.patterns import EVERYTHING, any_of
from dashboard.models import SealedSecret, StoredFinding
from dashboard.queries.causes import with_cause
from dashboard.queries.states import rows_in_state
from dashboard.queries.visibility import Visibility

MAX_LENGTH = 1000
MAX_WORDS = 10

# Each order ends in the object's whole name, so that pages never overlap.
_NAME = ("namespace", "name", "cluster_id")
SORTS = {
    "urgency": ("-urgency", *_NAME),
    "name": ("name", "namespace", "cluster_id"),
    "namespace": _NAME,
    "cluster": ("cluster__slug", "namespace", "name"),
    "state": ("state", *_NAME),
    "generation": ("generation", *_NAME),
    "changed": ("-changed_at", *_NAME),
    "since": ("-state_since", *_NAME),
}


@dataclass(frozen=True)
class Filters:
    """As a URL has them. A comma means "any of"; every word of `q` must match."""

    cluster: str = ""
    namespace: str = ""
    state: str = ""
    finding: str = ""
    severity: str = ""
    q: str = ""
    cause: str = ""
    sort: str = ""

    @classmethod
    def from_query(cls, query: Mapping[str, Any]) -> Self:
        return cls(**{field.name: str(query.get(field.name, "")).strip()[:MAX_LENGTH] for field in fields(cls)})

    def ordering(self) -> tuple[str, ...]:
        order = SORTS.get(self.sort.removeprefix("-"), SORTS["urgency"])
        if not self.sort.startswith("-"):
            return order
        return tuple(field[1:] if field.startswith("-") else f"-{field}" for field in order)

    def apply(self, visible: Visibility) -> QuerySet[SealedSecret]:
        return visible.rows().filter(Q(*self.conditions(visible).values()))

    def conditions(self, visible: Visibility) -> dict[str, Q]:
        """One for each filter that is set."""
        slugs = any_values(self.cluster)
        conditions = {
            "cluster": Q(cluster__in=[pk for pk, cluster in visible.clusters.items() if cluster.slug in slugs]),
            "namespace": Q(namespace__in=any_values(self.namespace)),
            "state": any_of(rows_in_state(state, visible.stale) for state in any_values(self.state)),
            "finding": Q(
                pk__in=StoredFinding.objects.filter(code__in=any_values(self.finding)).values("sealed_secret")
            ),
            "severity": Q(severity__in=any_values(self.severity)),
            "q": search(self.q),
            "cause": with_cause(visible, self.cause) if self.cause else EVERYTHING,
        }
        return {name: condition for name, condition in conditions.items() if getattr(self, name)}


def any_values(text: str) -> set[str]:
    return {value.strip() for value in _storable(text).split(",")}


def search(text: str) -> Q:
    """A word matches a part of the name or namespace; `shop/db` matches a part of each."""
    condition = EVERYTHING
    for word in _storable(text).lower().split()[:MAX_WORDS]:
        namespace, slash, name = word.partition("/")
        if slash:
            condition &= Q(namespace__contains=namespace, name__contains=name)
        else:
            condition &= Q(name__contains=word) | Q(namespace__contains=word)
    return condition


def _storable(text: str) -> str:
    """A database refuses NUL and lone surrogates. Their stand-in is in no name, so it matches nothing."""
    return text.replace("\0", "?").encode(errors="replace").decode()
