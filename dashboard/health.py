"""The probes. They answer anybody, so they name nothing but Sealboard's own parts."""

from django.contrib.auth.decorators import login_not_required
from django.db import DatabaseError, InterfaceError
from django.http import HttpRequest, JsonResponse
from django.views.decorators.http import require_safe

from dashboard import liveness
from dashboard.access.problems import problem
from dashboard.models import Cluster
from dashboard.system.database import why_unwritable


@login_not_required
@require_safe
def healthz(request: HttpRequest) -> JsonResponse:
    return JsonResponse({"status": "ok"})


@login_not_required
@require_safe
def readyz(request: HttpRequest) -> JsonResponse:
    stopped = liveness.stopped_parts() if database_answers() else ["database"]
    if stopped:
        return problem(503, f"Not working: {', '.join(stopped)}.", stopped=stopped)
    if fault := why_unwritable():
        return problem(503, f"Nothing can be saved: {fault}.", stopped=["database writes"])
    return JsonResponse({"status": "ok"})


def database_answers() -> bool:
    try:
        Cluster.objects.exists()  # also fails until it is migrated
    except (DatabaseError, InterfaceError):
        return False
    return True
