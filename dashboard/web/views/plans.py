"""An action on one object: its plan to read, and the request."""

from contextlib import nullcontext
from typing import Any

from django.contrib import messages
from django.http import Http404, HttpRequest, HttpResponse
from django.shortcuts import redirect

from dashboard import actions, queries
from dashboard.access.principal import principal_of
from dashboard.access.resending import form_key
from dashboard.actions.planning.requests import PLAN_CHANGED, Accepted, BulkOutcome, Forbidden, NeedsConfirm, Outcome
from dashboard.diagnosis.actions.kinds import ACTION_KINDS
from dashboard.web.links import object_url
from dashboard.web.rendering import Context, form_page


@form_page("web/plans/plan.html", "list")
def plan(request: HttpRequest, cluster: str, namespace: str, name: str, action: str) -> Context | HttpResponse:
    principal = principal_of(request)
    auditing = actions.auditing_misses(principal, action, cluster=cluster, namespace=namespace, name=name)
    with auditing if request.method == "POST" else nullcontext():
        row = queries.get_sealed_secret(principal, cluster, namespace, name)
    if action not in ACTION_KINDS:
        raise Http404("There is no such action.")
    context = choices(request, action) | {"row": row, "cluster_in_view": cluster}
    if request.method == "POST":
        outcome = actions.request_action(principal, row, action, context["policy"], **confirmation(request))
        if isinstance(outcome, Accepted) and action == "refresh":
            messages.info(request, "Sealboard is reading it again. The timeline shows the outcome.")
            return redirect(object_url(cluster, namespace, name))
        if isinstance(outcome, Accepted):
            return redirect("web:action", outcome.action.id)
        context |= turned_down(outcome)
    if not context["awaits_policy"]:
        context["plan"] = actions.plan_action(principal, row, action, context["policy"])
    return context


def choices(request: HttpRequest, action: str) -> Context:
    """No policy is chosen in advance: each loses something different."""
    policies = ACTION_KINDS[action].policies
    policy = request.GET.get("policy", "")
    return {
        "action": action,
        "purpose": ACTION_KINDS[action].description,
        "policies": policies,
        "policy": policy if policy in policies else "",
        "awaits_policy": bool(policies) and policy not in policies,
    }


def confirmation(request: HttpRequest) -> dict[str, Any]:
    return {"confirm": request.POST.get("confirm", ""), "idempotency_key": form_key(request)}


def turned_down(outcome: Outcome | BulkOutcome) -> Context:
    if isinstance(outcome, NeedsConfirm):
        return {"problem": PLAN_CHANGED, "http_status": 409}
    return {"problem": outcome.text, "http_status": 403 if isinstance(outcome, Forbidden) else 422}
