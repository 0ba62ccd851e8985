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
from dashboard.web.gaps import blind_spots
from dashboard.web.rendering import Context, live_page


@live_page("web/cluster/page.html", "overview")
def cluster_page(request: HttpRequest, cluster: str) -> Context:
    principal = principal_of(request)
    row = queries.get_cluster(principal, cluster)
    report = queries.cluster_report(principal, row)
    return {
        "cluster": report,
        "cluster_in_view": cluster,
        "findings": [finding for finding in report.findings if finding.code != "cluster-identity-changed"],
        "blind_spots": blind_spots(report.gaps),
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
