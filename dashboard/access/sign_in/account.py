"""A signed-in user's own account: changing its password, signing out, and what templates know about it."""

import math
from functools import partial
from typing import Any

from django.conf import settings
from django.contrib import messages
from django.contrib.auth.decorators import login_not_required
from django.contrib.auth.models import User
from django.contrib.auth.views import LogoutView, PasswordChangeView
from django.db import transaction
from django.http import HttpRequest, HttpResponse, HttpResponseBase
from django.urls import reverse_lazy
from django.views.decorators.csrf import csrf_exempt

from dashboard.access.proxy import client_address
from dashboard.access.sign_in import throttle
from dashboard.models import AuditEntry, Token


def has_password(request: HttpRequest) -> bool:
    return settings.SEALBOARD.passwords and isinstance(request.user, User) and request.user.has_usable_password()


class ChangePassword(PasswordChangeView):
    template_name = "access/password.html"
    success_url = reverse_lazy("web:overview")

    def post(self, request: HttpRequest, *args: Any, **kwargs: Any) -> HttpResponse:
        """This form could be used to guess the old password, so it shares the sign-in page's throttle."""
        if not has_password(request):
            return self.render_to_response(self.get_context_data(form=None), status=403)
        attempt = request.user.get_username(), client_address(request)
        if wait := throttle.begin_attempt(*attempt):
            problem = f"Too many wrong passwords. Try again in {math.ceil(wait / 60)} min."
            context = self.get_context_data(form=self.form_class(request.user), problem=problem)  # type: ignore[misc]
            return self.render_to_response(context, status=429, headers={"Retry-After": wait})
        form = self.get_form()
        if not form.has_error("old_password"):
            throttle.clear_attempts(*attempt)
        return self.form_valid(form) if form.is_valid() else self.form_invalid(form)

    @transaction.atomic
    def form_valid(self, form: Any) -> HttpResponse:
        name = self.request.user.get_username()
        AuditEntry.record(name, "browser", "user.change", "succeeded", detail=f"{name}: changed their own password")
        messages.success(self.request, "Your password is changed, and your other sessions have ended.")
        return super().form_valid(form)


@login_not_required
@csrf_exempt
def sign_out(request: HttpRequest) -> HttpResponseBase:
    """Accepts a matching Origin header instead of the CSRF token, which a sign-in in another tab makes invalid."""
    ours = (f"{request.scheme}://{request.get_host()}", *settings.CSRF_TRUSTED_ORIGINS)
    request.csrf_processing_done = request.headers.get("Origin") in ours  # type: ignore[attr-defined]
    return LogoutView.as_view()(request)  # it checks the token unless `csrf_processing_done` is set


def template_context(request: HttpRequest) -> dict[str, Any]:
    """The values are functions, so that a template that does not use one causes no query."""
    return {"has_password": partial(has_password, request), "expiring_tokens": partial(_expiring_tokens, request)}


def _expiring_tokens(request: HttpRequest) -> list[Token]:
    principal = getattr(request, "principal", None)  # public pages have none
    return Token.objects.expiring() if principal and principal.is_unlimited_admin else []
