"""The web server's /healthz and /readyz. They need no sign-in, so their answers name no cluster or object."""

from django.contrib.auth.decorators import login_not_required
from django.db import DatabaseError, InterfaceError
from django.http import HttpRequest, JsonResponse
from django.views.decorators.http import require_safe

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
    if not database_answers():
        return problem(503, "Not working: database.", stopped=["database"])
    if fault := why_unwritable():
        return problem(503, f"Nothing can be saved: {fault}.", stopped=["database writes"])
    return JsonResponse({"status": "ok"})


def database_answers() -> bool:
    try:
        Cluster.objects.exists()  # also fails until the database is migrated
    except (DatabaseError, InterfaceError):
        return False
    return True
