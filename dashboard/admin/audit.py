from typing import Any

from django.contrib import admin
from django.db.models import QuerySet
from django.http import HttpRequest
from django.utils.html import format_html_join

from dashboard.access.principal import principal_of
from dashboard.actions import audit_log, audited_plan
from dashboard.admin.base import ClusterFilter, ReadOnlyAdmin, site
from dashboard.models import AuditEntry


class AuditedClusterFilter(ClusterFilter):
    field = "cluster"


@admin.register(AuditEntry, site=site)
class AuditAdmin(ReadOnlyAdmin):
    list_display = ("at", "actor", "via", "event", "outcome", "cluster", "namespace", "name")
    fields = (*list_display, "detail", "action_id", "plan")
    list_filter = (AuditedClusterFilter, "via", "outcome")
    search_fields = ("actor", "event", "namespace", "name")

    def get_queryset(self, request: HttpRequest) -> QuerySet[Any]:
        return audit_log(principal_of(request))

    def plan(self, entry: AuditEntry) -> str:
        plan = audited_plan(entry)
        lines = [plan.text, *(f"{write.text}: {write.state}" for write in plan.writes)] if plan else ["-"]
        return format_html_join("", "<div>{}</div>", ((line,) for line in lines))
