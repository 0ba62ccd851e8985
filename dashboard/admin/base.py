"""The admin site. Only grants decide what it shows; Django's staff flag and model permissions are ignored."""

from typing import Any

from django.contrib import admin
from django.core.exceptions import PermissionDenied
from django.db.models import Model, QuerySet
from django.http import HttpRequest, HttpResponse
from django.shortcuts import redirect
from django.urls import reverse_lazy

from dashboard import queries
from dashboard.access.principal import principal_of


class Site(admin.AdminSite):
    site_header = site_title = "Sealboard admin"
    index_title = "Access and stored data"
    site_url = reverse_lazy("web:overview")  # type: ignore[assignment]
    final_catch_all_view = False

    def has_permission(self, request: HttpRequest) -> bool:
        return bool(principal_of(request).rules)

    def login(self, request: HttpRequest, extra_context: Any = None) -> HttpResponse:
        """Shows no form. The middleware has already sent anonymous users to the throttled sign-in page."""
        if not self.has_permission(request):
            raise PermissionDenied("You have no grant.")
        return redirect("admin:index")

    def password_change(self, request: HttpRequest, extra_context: Any = None) -> HttpResponse:  # type: ignore[override]
        """Django's own page is neither audited nor throttled."""
        return redirect("access:password")


site = Site()


class ReadOnlyAdmin(admin.ModelAdmin):  # type: ignore[type-arg]
    """Subclasses narrow `get_queryset` to the principal."""

    show_full_result_count = False
    show_facets = admin.ShowFacets.NEVER
    list_per_page = 50

    def has_module_permission(self, request: HttpRequest) -> bool:
        return True

    def has_view_permission(self, request: HttpRequest, obj: Model | None = None) -> bool:
        return True

    def _never(self, request: HttpRequest, obj: Model | None = None) -> bool:
        return False

    has_add_permission = has_change_permission = has_delete_permission = _never

    def lookup_allowed(self, lookup: str, value: str, request: HttpRequest | None = None) -> bool:
        """Django allows any lookup on a model's own fields, which would let a user guess a hidden column's value."""
        return lookup in {each if isinstance(each, str) else each.parameter_name for each in self.list_filter}  # type: ignore[union-attr]


class ClusterFilter(admin.SimpleListFilter):
    """The stock filter would list every cluster's name."""

    title = parameter_name = "cluster"
    field = "cluster__slug"

    def lookups(self, request: HttpRequest, model_admin: Any) -> list[tuple[str, str]]:
        return [(cluster.slug, cluster.slug) for cluster in queries.clusters(principal_of(request))]

    def queryset(self, request: HttpRequest, queryset: QuerySet[Any]) -> QuerySet[Any]:
        return queryset.filter(**{self.field: self.value()}) if self.value() else queryset
