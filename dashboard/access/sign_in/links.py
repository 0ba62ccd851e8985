"""One-time links that sign the local admin in. `serve` prints one at start, and `token link` makes another."""

import re
import secrets
from datetime import timedelta

from django.contrib.auth import login
from django.contrib.auth.decorators import login_not_required
from django.contrib.auth.hashers import make_password
from django.contrib.auth.models import User
from django.db import transaction
from django.http import HttpRequest, HttpResponse
from django.shortcuts import render
from django.utils import timezone
from django.views.decorators.http import require_http_methods

from dashboard.access.sign_in import next_page
from dashboard.errors import UsageError
from dashboard.models.access import SignInLink, digest_of

LINK_LIFETIME = timedelta(hours=1)
LINK_USER = "local-admin"
_PREFETCH_HEADERS = ("Sec-Purpose", "Purpose", "X-Purpose", "X-Moz")
_PREVIEWER = re.compile(r"bot\b|preview|facebookexternalhit|whatsapp|synapse|ms-office", re.IGNORECASE)


@transaction.atomic
def create_link() -> str:
    """Returns the link's path, without the prefix of `public_url`."""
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
        return render(request, "access/sign_in.html", {"link": True})
    if link and links.delete()[0]:  # if two requests arrive together, only one of them deletes the row
        login(request, link.user)
    target = next_page.asked_for(request) or next_page.remembered(request)
    if not request.user.is_authenticated:
        return next_page.back_to_sign_in("link", target)
    response = next_page.redirect_to(target)
    if next_page.remembered(request):
        next_page.remember(response, "")
    return response


def _is_preview(request: HttpRequest) -> bool:
    """Whether a chat app or a browser seems to be fetching the link before anyone clicked it.

    Such a request gets a page with a button. The link is not used up, and a person can still sign in from there.
    """
    return request.method != "POST" and (
        request.method == "HEAD"
        or any(header in request.headers for header in _PREFETCH_HEADERS)
        or request.headers.get("Sec-Fetch-Dest", "document") != "document"
        or bool(_PREVIEWER.search(request.headers.get("User-Agent", "")))
    )
