"""One action on the chosen rows, or on everything that a filter matches."""

import re
from dataclasses import asdict

from django.core.exceptions import BadRequest
from django.http import HttpRequest, HttpResponse
from django.shortcuts import redirect

from dashboard import actions, queries
from dashboard.access.principal import principal_of
from dashboard.actions.planning.requests import Accepted
from dashboard.diagnosis.actions.kinds import ACTION_KINDS
from dashboard.web.links import list_url
from dashboard.web.rendering import Context, form_page
from dashboard.web.views.plans import choices, confirmation, turned_down

MAX_TICKED_ROWS = 1000
LISTED = 100
_ROW_IDS = re.compile(rf"[0-9]{{1,18}}(,[0-9]{{1,18}}){{0,{MAX_TICKED_ROWS - 1}}}")


@form_page("web/plans/bulk_plan.html", "list")
def plan(request: HttpRequest) -> Context | HttpResponse:
    principal, filters = principal_of(request), queries.Filters.from_query(request.GET)
    action, ticked = request.GET.get("action", ""), request.GET.get("rows", "")
    if action not in ACTION_KINDS:
        raise BadRequest("There is no such action.")
    if _ROW_IDS.fullmatch(ticked):
        rows = queries.sealed_secrets(principal).filter(pk__in=ticked.split(","))
    elif request.GET.get("everything") and not ticked:
        rows = queries.sealed_secrets(principal, filters)
    else:
        raise BadRequest(f"Select from 1 to {MAX_TICKED_ROWS} rows, or everything that matches.")

    context = choices(request, action) | {"back": list_url(**asdict(filters)), "listed": LISTED}
    if request.method == "POST":
        outcome = actions.request_bulk(principal, rows, action, context["policy"], **confirmation(request))
        if isinstance(outcome, Accepted):
            return redirect("web:bulk", outcome.action.id)
        context |= turned_down(outcome)
    if not context["awaits_policy"]:
        combined = actions.plan_bulk(principal, rows, action, context["policy"])
        context |= {
            "plan": combined,
            "is_risky": any(cost.risky for cost in combined.costs),
            "backup": "\n".join(each.backup_command for each in combined.plans if each.backup_command),
            "commands": "\n\n".join(each.commands for each in combined.plans if each.commands),
        }
    return context
