"""Signing in with a one-time link or a password."""

import math
import re
import secrets
from datetime import timedelta
from typing import Any

from django.conf import settings
from django.contrib.auth import login
from django.contrib.auth.decorators import login_not_required
from django.contrib.auth.forms import AuthenticationForm
from django.contrib.auth.hashers import UNUSABLE_PASSWORD_PREFIX, make_password
from django.contrib.auth.models import User
from django.contrib.auth.views import LoginView
from django.db import transaction
from django.http import Http404, HttpRequest, HttpResponse
from django.shortcuts import render
from django.urls import reverse
from django.utils import timezone
from django.views.decorators.http import require_GET, require_http_methods

from dashboard.access.proxy import client_address
from dashboard.access.sign_in import next_page, throttle
from dashboard.errors import UsageError
from dashboard.models.access import SignInLink, digest_of

LINK_LIFETIME = timedelta(hours=1)
LINK_USER = "local-admin"
TEMPLATE = "access/sign_in.html"
PROBLEMS = {
    "link": "That link was used already, or has expired.",
    "oidc": "Single sign-on did not succeed. Try again, or ask whoever runs Sealboard to look at its log.",
}
_PREFETCH_HEADERS = ("Sec-Purpose", "Purpose", "X-Purpose", "X-Moz")
_PREVIEWER = re.compile(r"bot\b|preview|facebookexternalhit|whatsapp|synapse|ms-office", re.IGNORECASE)


@transaction.atomic
def create_link() -> str:
    """Returns the path, without public_url's prefix, of a link that signs the local admin in once."""
    user, _ = User.objects.get_or_create(
        username=LINK_USER, defaults={"is_superuser": True, "password": make_password(None)}
    )
    if not user.is_active:
        raise UsageError(
            f"sign-in links are switched off, because the user {LINK_USER} is not active. "
            "An admin can change that under Users, and `sealboard manage createsuperuser` makes an admin."
        )
    secret, now = secrets.token_urlsafe(32), timezone.now()
    SignInLink.objects.filter(expires_at__lte=now).delete()
    SignInLink.objects.create(digest=digest_of(secret), user=user, expires_at=now + LINK_LIFETIME)
    return f"/sign-in/link/{secret}"


@login_not_required
@require_http_methods(["GET", "HEAD", "POST"])
def follow_link(request: HttpRequest, secret: str) -> HttpResponse:
    links = SignInLink.objects.filter(digest=digest_of(secret), expires_at__gt=timezone.now(), user__is_active=True)
    link = links.select_related("user").first()
    if link and _is_preview(request):
        return render(request, TEMPLATE, {"link": True})
    if link and links.delete()[0]:  # of two requests at once, one deletes it
        login(request, link.user)
    target = next_page.asked_for(request) or next_page.remembered(request)
    if not request.user.is_authenticated:
        return next_page.back_to_sign_in("link", target)
    response = next_page.redirect_to(target)
    if next_page.remembered(request):
        next_page.remember(response, "")
    return response


def _is_preview(request: HttpRequest) -> bool:
    """Such a request gets a button, so that it uses up nothing and a person mistaken for one still gets in."""
    return request.method != "POST" and (
        request.method == "HEAD"
        or any(header in request.headers for header in _PREFETCH_HEADERS)
        or request.headers.get("Sec-Fetch-Dest", "document") != "document"
        or bool(_PREVIEWER.search(request.headers.get("User-Agent", "")))
    )


@login_not_required
@require_GET
def single_sign_on(request: HttpRequest, callback: bool = False) -> HttpResponse:
    if not settings.SEALBOARD.oidc:
        raise Http404("Single sign-on is not set up.")
    from dashboard.access.sign_in import oidc

    return (oidc.finish if callback else oidc.start)(request, settings.SEALBOARD.oidc)


class PasswordSignIn(LoginView):
    template_name = TEMPLATE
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
        throttle.forgive(username, client_address(request))
        return self.form_valid(form)

    def get_context_data(self, **kwargs: Any) -> dict[str, Any]:
        config = settings.SEALBOARD
        query = {"next": target} if (target := self.get_redirect_url()) else {}
        somebody_has_one = User.objects.exclude(password__startswith=UNUSABLE_PASSWORD_PREFIX).exists()
        offered = {
            "passwords": config.passwords and somebody_has_one,
            "oidc_url": reverse("access:oidc", query=query) if config.oidc else "",
            "oidc_name": config.oidc.name if config.oidc else "",
            "embedded": not config.oidc,
            "problem": PROBLEMS.get(self.request.GET.get("problem", ""), ""),
        }
        return super().get_context_data(**(offered | kwargs))

    def _refuse(self, status: int, problem: str) -> HttpResponse:
        unbound = AuthenticationForm(self.request)  # showing a bound form would check its password
        return self.render_to_response(self.get_context_data(form=unbound, problem=problem), status=status)
