"""The admin's pages for users, groups, grants and tokens."""

from typing import Any

from django.contrib import admin
from django.contrib.auth.admin import UserAdmin as StockUserAdmin
from django.contrib.auth.models import Group, User
from django.db.models import Model, QuerySet
from django.http import HttpRequest, HttpResponse
from django.template.response import TemplateResponse
from django.urls import reverse
from django.utils.html import format_html_join

from dashboard.access.principal import principal_of
from dashboard.access.resending import ALREADY_SENT, safe_to_resend
from dashboard.admin.base import site
from dashboard.admin.effective_access import Holder, access_of, granted_without_a_row, why_inactive
from dashboard.admin.forms import GrantForm, TokenForm
from dashboard.models import AuditEntry, Grant, OidcIdentity, Token


class UnlimitedAdminsOnly:
    """Anyone who can edit grants can give themselves any role, so only admins of everything may use these pages."""

    def has_module_permission(self, request: HttpRequest) -> bool:
        return principal_of(request).is_unlimited_admin

    def _allowed(self, request: HttpRequest, obj: Any = None) -> bool:
        return self.has_module_permission(request)

    has_view_permission = has_add_permission = has_change_permission = has_delete_permission = _allowed


class AccountAdmin(UnlimitedAdminsOnly, admin.ModelAdmin):  # type: ignore[type-arg]
    """Django's own history can be deleted with its user, so each change also goes to the audit log."""

    already_sent = ALREADY_SENT

    def changeform_view(self, request: HttpRequest, *args: Any, **kwargs: Any) -> HttpResponse:
        return safe_to_resend(super().changeform_view, self.already_sent)(request, *args, **kwargs)

    def response_add(self, request: HttpRequest, obj: Model, post_url_continue: str | None = None) -> HttpResponse:
        return _saved(super().response_add(request, obj, post_url_continue), obj)

    def response_change(self, request: HttpRequest, obj: Model) -> HttpResponse:
        return _saved(super().response_change(request, obj), obj)

    def log_addition(self, request: HttpRequest, obj: Model, message: Any) -> Any:
        _audit(request, obj, "create")
        return super().log_addition(request, obj, message)

    def log_change(self, request: HttpRequest, obj: Model, message: Any) -> Any:
        entry = super().log_change(request, obj, message)
        _audit(request, obj, "change", entry.get_change_message())
        return entry

    def log_deletions(self, request: HttpRequest, queryset: QuerySet[Model]) -> Any:
        for obj in queryset:
            _audit(request, obj, "delete")
        return super().log_deletions(request, queryset)

    @admin.display(description="access in effect")
    def access(self, holder: Holder) -> str:
        return format_html_join("", "<div>{}</div>", ((line,) for line in access_of(holder)))


def _saved(response: HttpResponse, obj: Model) -> HttpResponse:
    """Tells `safe_to_resend` that the form was saved, even if the response is not a redirect, as in a pop-up."""
    response["Content-Location"] = reverse(f"admin:{obj._meta.app_label}_{obj._meta.model_name}_change", args=[obj.pk])
    return response


def _audit(request: HttpRequest, obj: Any, verb: str, note: str = "") -> None:
    who = principal_of(request)
    obj = type(obj).objects.get(pk=obj.pk)  # its prefetched grants are from before the change
    held = f"{obj.holder}: {obj}" if isinstance(obj, Grant) else f"{obj}: {'; '.join(access_of(obj))}"
    groups = ", ".join(obj.groups.values_list("name", flat=True)) if isinstance(obj, User) else ""
    parts = [held, groups and f"Groups: {groups}", f"It {obj.life}" if isinstance(obj, Token) else "", note]
    event = f"{obj._meta.model_name}.{verb}"
    AuditEntry.record(who.name, who.via, event, "succeeded", detail=". ".join(filter(None, parts)))


class GrantInline(UnlimitedAdminsOnly, admin.TabularInline):  # type: ignore[type-arg]
    model = Grant
    form = GrantForm
    fields = ("role", "clusters", "namespaces")
    extra = 0


@admin.register(User, site=site)
class UserAdmin(AccountAdmin, StockUserAdmin):  # type: ignore[type-arg]
    readonly_fields = ("last_login", "access", "provided_groups")
    list_display = ("username", "email", "access", "is_active", "last_login")
    list_filter = ("is_active", "groups")
    filter_horizontal = ("groups",)
    inlines = (GrantInline,)

    def get_queryset(self, request: HttpRequest) -> QuerySet[User]:
        return User.objects.prefetch_related("grants", "groups__grants").order_by("username")

    def get_fieldsets(self, request: HttpRequest, obj: User | None = None) -> Any:
        if obj is None:
            return self.add_fieldsets
        groups = "provided_groups" if OidcIdentity.objects.filter(user=obj).exists() else "groups"
        fields = ("username", "access", "password", "email", "is_active", groups, "is_superuser", "last_login")
        return [(None, {"fields": fields})]

    @admin.display(description="groups")
    def provided_groups(self, user: User) -> str:
        names = ", ".join(sorted(group.name for group in user.groups.all())) or "None"
        return f"{names}. Single sign-on sets them at each sign-in: change them at the provider, or add a grant below."


@admin.register(Group, site=site)
class GroupAdmin(AccountAdmin):
    search_fields = ordering = ("name",)
    list_display = ("name", "access")
    readonly_fields = ("access",)
    inlines = (GrantInline,)

    def get_queryset(self, request: HttpRequest) -> QuerySet[Group]:
        return Group.objects.prefetch_related("grants").order_by("name")

    def get_fields(self, request: HttpRequest, obj: Group | None = None) -> Any:
        return ("name", "access") if obj else ("name",)


@admin.register(Grant, site=site)
class GrantAdmin(AccountAdmin):
    form = GrantForm
    change_list_template = "admin/sealboard/grants.html"
    list_display = ("__str__", "user", "group", "token", "in_effect")
    list_filter = ("role",)
    list_select_related = autocomplete_fields = ("user", "group", "token")
    search_fields = ("user__username", "group__name", "token__name", "clusters", "namespaces")

    def changelist_view(self, request: HttpRequest, extra_context: Any = None) -> HttpResponse:
        return super().changelist_view(request, {"granted_without_a_row": granted_without_a_row})

    def in_effect(self, grant: Grant) -> str:
        return f"no: {reason}" if (reason := why_inactive(grant.holder)) else "yes"


class TokenGrantInline(GrantInline):
    def get_min_num(self, request: HttpRequest, obj: Any = None, **kwargs: Any) -> int:
        return 0 if obj else 1


@admin.register(Token, site=site)
class TokenAdmin(AccountAdmin):
    form = TokenForm
    list_display = ("name", "state", "access", "used_at")
    readonly_fields = ("state", "access", "used_at")
    search_fields = ("name",)
    inlines = (TokenGrantInline,)
    actions = ("revoke",)
    already_sent = f"{ALREADY_SENT} A token's secret is shown only once: if you lack it, revoke this token."

    def get_queryset(self, request: HttpRequest) -> QuerySet[Token]:
        return Token.objects.prefetch_related("grants")

    def get_fields(self, request: HttpRequest, obj: Token | None = None) -> Any:
        expiry = () if obj and obj.revoked_at else ("lifetime", "expires_at")
        return ("name", *(self.readonly_fields if obj else ()), *expiry)

    def has_change_permission(self, request: HttpRequest, obj: Token | None = None) -> bool:
        return super().has_change_permission(request, obj) and not (obj and obj.revoked_at)

    @admin.display(description="status", ordering="expires_at")
    def state(self, token: Token) -> str:
        return f"{'Expiring' if token.is_expiring else token.status.capitalize()}: it {token.life}"

    def save_model(self, request: HttpRequest, obj: Token, form: Any, change: bool) -> None:
        if not change:
            request.new_token = obj.generate()  # type: ignore[attr-defined]
        obj.save(update_fields=("name", "expires_at") if change else None)  # never undoes a revocation made meanwhile

    def response_add(self, request: HttpRequest, obj: Model, post_url_continue: str | None = None) -> HttpResponse:
        """Shows the secret on a page of its own, because Django would store a message in a cookie."""
        context = site.each_context(request) | {"title": f"Token {obj}", "token": obj, "secret": request.new_token}  # type: ignore[attr-defined]
        return _saved(TemplateResponse(request, "admin/sealboard/new_token.html", context), obj)

    @admin.action(description="Revoke selected tokens", permissions=["change"])
    def revoke(self, request: HttpRequest, queryset: QuerySet[Token]) -> None:
        tokens = list(queryset.filter(revoked_at=None))
        Token.objects.filter(pk__in=[token.pk for token in tokens]).revoke()
        for token in tokens:
            _audit(request, token, "revoke")
        self.message_user(request, f"Revoked {len(tokens)}.")
