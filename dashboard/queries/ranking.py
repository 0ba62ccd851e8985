"""The order of the fleet page."""

from collections import defaultdict
from typing import Any
from uuid import UUID

from django.db.models import Case, Count, F, Max, Min, Q, QuerySet, When
from django.db.models.lookups import GreaterThan, LessThan

from dashboard.identity import fleet_id
from dashboard.models import SealedSecret
from dashboard.queries.coverage import Coverage, coverages
from dashboard.queries.filters import Filters
from dashboard.queries.visibility import Rows, Visibility

Manifests = QuerySet[SealedSecret, Any]


def rank(visible: Visibility, filters: Filters, differing: bool, page: slice) -> tuple[list[UUID], int]:
    """The manifests on one page, and how many there are on all."""
    manifests = _in_order(visible, filters.apply(visible), differing)
    return [fleet_id(namespace, name) for namespace, name, _ in manifests[page]], manifests.count()


def _in_order(visible: Visibility, rows: Rows, differing: bool) -> Manifests:
    alike = Q(worst=F("best"), first_keys=F("last_keys"))
    manifests = (
        rows.values_list("namespace", "name")
        .alias(
            worst=Max("urgency"), best=Min("urgency"), first_keys=Min("keys_checksum"), last_keys=Max("keys_checksum")
        )
        .annotate(copies=Count("*"))
        .alias(
            differs=Case(When(alike, then=0), default=1),
            everywhere=Case(When(copies=len(visible.clusters), then=1), default=0),
        )
    )
    if differing:
        manifests = manifests.alias(lacking=_lacking_somewhere(visible)).filter(Q(differs=1) | Q(lacking=1))
    return manifests.order_by("-differs", "-worst", "everywhere", "namespace", "name")


def _lacking_somewhere(visible: Visibility) -> Case:
    """1 for a manifest that is missing from a cluster which covers its namespace."""
    alike: defaultdict[Coverage, list[int]] = defaultdict(list)
    for pk, coverage in coverages(visible).items():
        alike[coverage].append(pk)
    cases = []
    for coverage, pks in alike.items():
        # Counted, because a plain condition in a grouped query can add its columns to the grouping.
        covered, present = Count("pk", filter=coverage.as_condition()), Count("pk", filter=Q(cluster__in=pks))
        cases.append(When(Q(GreaterThan(covered, 0), LessThan(present, len(pks))), then=1))
    return Case(*cases, default=0)
