"""The sign-in page with its password form, and the routes of single sign-on."""

import math
from typing import Any

from django.conf import settings
from django.contrib.auth.decorators import login_not_required
from django.contrib.auth.forms import AuthenticationForm
from django.contrib.auth.hashers import UNUSABLE_PASSWORD_PREFIX
from django.contrib.auth.models import User
from django.contrib.auth.views import LoginView
from django.http import Http404, HttpRequest, HttpResponse
from django.urls import reverse
from django.views.decorators.http import require_GET

from dashboard.access.proxy import client_address
from dashboard.access.sign_in import next_page, throttle

PROBLEMS = {
    "link": "That link was used already, or has expired.",
    "oidc": "Single sign-on did not succeed. Try again, or ask whoever runs Sealboard to look at its log.",
}


@login_not_required
@require_GET
def single_sign_on(request: HttpRequest, callback: bool = False) -> HttpResponse:
    if not settings.SEALBOARD.oidc:
        raise Http404("Single sign-on is not set up.")
    from dashboard.access.sign_in import oidc  # imported late, because it needs the optional `oidc` extra

    return (oidc.finish if callback else oidc.start)(request, settings.SEALBOARD.oidc)


class PasswordSignIn(LoginView):
    template_name = "access/sign_in.html"
    redirect_authenticated_user = True

    def get(self, request: HttpRequest, *args: Any, **kwargs: Any) -> HttpResponse:
        response = super().get(request, *args, **kwargs)
        next_page.remember(response, self.get_redirect_url())
        return response

    def post(self, request: HttpRequest, *args: Any, **kwargs: Any) -> HttpResponse:
        if not settings.SEALBOARD.passwords:
            return self._refuse(403, "Signing in with a password is switched off.")
        form = self.get_form()
        username = form.fields["username"].to_python(request.POST.get("username", "")) or ""
        if wait := throttle.begin_attempt(username, client_address(request)):
            response = self._refuse(429, f"Too many wrong passwords. Try again in {math.ceil(wait / 60)} min.")
            response["Retry-After"] = wait
            return response
        if not form.is_valid():
            return self.render_to_response(self.get_context_data(form=form, problem="Wrong username or password."))
        throttle.clear_attempts(username, client_address(request))
        return self.form_valid(form)

    def get_context_data(self, **kwargs: Any) -> dict[str, Any]:
        config = settings.SEALBOARD
        query = {"next": target} if (target := self.get_redirect_url()) else {}
        any_user_has_password = User.objects.exclude(password__startswith=UNUSABLE_PASSWORD_PREFIX).exists()
        offered = {
            "passwords": config.passwords and any_user_has_password,
            "oidc_url": reverse("access:oidc", query=query) if config.oidc else "",
            "oidc_name": config.oidc.name if config.oidc else "",
            "embedded": not config.oidc,
            "problem": PROBLEMS.get(self.request.GET.get("problem", ""), ""),
        }
        return super().get_context_data(**(offered | kwargs))

    def _refuse(self, status: int, problem: str) -> HttpResponse:
        unbound = AuthenticationForm(self.request)  # rendering the submitted form would check its password
        return self.render_to_response(self.get_context_data(form=unbound, problem=problem), status=status)
