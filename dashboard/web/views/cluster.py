"""The page of one cluster, and its two buttons: refresh, and accept a changed identity."""

from collections import defaultdict
from collections.abc import Iterable
from dataclasses import dataclass

from django.contrib import messages
from django.core.exceptions import PermissionDenied
from django.http import HttpRequest, HttpResponse
from django.shortcuts import redirect
from django.views.decorators.http import require_POST

from dashboard import actions, queries
from dashboard.access.principal import Role, principal_of
from dashboard.access.resending import form_key
from dashboard.actions.cluster_identity import accept_changed_identity
from dashboard.actions.planning.plans import role_for, switched_off
from dashboard.actions.planning.requests import Accepted, Forbidden
from dashboard.diagnosis.actions.kinds import WRITING_KINDS
from dashboard.diagnosis.cluster.coverage import KindGap
from dashboard.diagnosis.objects.kinds import OPERATORS_NEEDED_FOR, WATCHED_KINDS, short_kind
from dashboard.diagnosis.objects.snapshot import SEALED_SECRET
from dashboard.web.rendering import Context, live_page

_NEEDED_FOR = {entry.kind: entry.needed_for for entry in WATCHED_KINDS}
_REASONS = {
    "denied": "may not {verb}",
    "absent": "not served",
    "error": "could not be read",
    "status-only": "left out by --status-only",
    "hidden": "hidden by the field selector",
    "not-in-dump": "not in the dump",
    "not-asked": "not asked for",
}


@live_page("web/cluster/page.html", "overview")
def cluster_page(request: HttpRequest, cluster: str) -> Context:
    principal = principal_of(request)
    row = queries.get_cluster(principal, cluster)
    report = queries.cluster_report(principal, row)
    return {
        "cluster": report,
        "cluster_in_view": cluster,
        "findings": [finding for finding in report.findings if finding.code != "cluster-identity-changed"],
        "unread_kinds": unread_kinds(report.gaps),
        "timeline": queries.cluster_timeline(principal, row),
        "writes": {action: not switched_off(action) for action in WRITING_KINDS},
        "may_refresh": row.kind == row.Kind.LIVE and principal.can(role_for("refresh"), cluster),
        "may_accept": principal.can(Role.ADMIN, cluster),
    }


@require_POST
def refresh(request: HttpRequest, cluster: str) -> HttpResponse:
    principal = principal_of(request)
    with actions.auditing_misses(principal, "refresh", cluster=cluster):
        row = queries.get_cluster(principal, cluster)
    outcome = actions.request_action(principal, row, "refresh", idempotency_key=form_key(request))
    if isinstance(outcome, Accepted):
        return redirect("web:action", outcome.action.id)
    if isinstance(outcome, Forbidden):
        raise PermissionDenied(outcome.text)
    messages.error(request, outcome.text)
    return redirect("web:cluster", cluster)


@require_POST
def identity(request: HttpRequest, cluster: str) -> HttpResponse:
    principal = principal_of(request)
    with actions.auditing_misses(principal, "identity.accept", cluster=cluster):
        row = queries.get_cluster(principal, cluster)
    entry = accept_changed_identity(principal, row, request.POST.get("seen", ""))
    if entry.outcome == "forbidden":
        raise PermissionDenied(entry.detail)
    messages.add_message(request, messages.INFO if entry.outcome == "succeeded" else messages.ERROR, entry.detail)
    return redirect("web:cluster", cluster)


@dataclass(frozen=True)
class UnreadKinds:
    """One row of the table of what Sealboard cannot read in a cluster."""

    kinds: list[str]
    reason: str
    namespaces: tuple[str, ...]
    needed_for: str


def unread_kinds(gaps: Iterable[KindGap]) -> list[UnreadKinds]:
    """A kind that the cluster does not serve has no objects to miss, so it is left out."""
    places: defaultdict[tuple[str, str], list[str]] = defaultdict(list)
    for each in gaps:
        if each.gap.reason != "absent" or each.kind == SEALED_SECRET:
            reason = _REASONS[each.gap.reason].format(verb=each.gap.verb or "list")
            places[each.kind, reason] += [each.namespace] if each.namespace else []
    alike: defaultdict[tuple[str, tuple[str, ...], str], list[str]] = defaultdict(list)
    for (kind, reason), namespaces in places.items():
        alike[reason, tuple(namespaces), _NEEDED_FOR.get(kind, OPERATORS_NEEDED_FOR)].append(short_kind(kind))
    most_needed_first = list(_NEEDED_FOR.values())
    rows = [UnreadKinds(kinds, *shared) for shared, kinds in alike.items()]
    return sorted(rows, key=lambda unread: most_needed_first.index(unread.needed_for))
