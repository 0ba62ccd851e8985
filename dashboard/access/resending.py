"""Keeps a form from taking effect twice when a double click or a reload submits it again."""

from collections.abc import Callable
from functools import wraps
from typing import Any

from django.contrib import messages
from django.db import transaction
from django.http import HttpRequest, HttpResponse, HttpResponseRedirect
from django.utils.crypto import salted_hmac

from dashboard.models import SentForm

View = Callable[..., HttpResponse]
ALREADY_SENT = "That form had been sent already, so nothing was done a second time."
_SAVE_BUTTONS = ("_save", "_continue", "_addanother")


def form_key(request: HttpRequest) -> str:
    """Equal only for the same values from the same page load, because Django masks the CSRF token anew each time."""
    if "csrfmiddlewaretoken" not in request.POST:
        return ""
    fields = sorted(field for field in request.POST.lists() if field[0] not in _SAVE_BUTTONS)
    return salted_hmac(
        "form", ascii((request.user.pk, request.get_full_path(), fields)), algorithm="sha256"
    ).hexdigest()


def safe_to_resend(view: View, notice: str = ALREADY_SENT) -> View:
    """Redirects a repeated submission to where the first one led, without calling the view.

    A view that succeeds must redirect or set `Content-Location`. Otherwise the form can be submitted again.
    """

    @wraps(view)
    def guarded(request: HttpRequest, *args: Any, **kwargs: Any) -> HttpResponse:
        if not (key := form_key(request)):
            return view(request, *args, **kwargs)
        with transaction.atomic():  # a repeat that arrives while the view runs waits for this row's lock
            sent, _ = SentForm.objects.select_for_update().get_or_create(key=key)
            if sent.result_url:
                messages.info(request, notice)
                return HttpResponseRedirect(sent.result_url)
            response = view(request, *args, **kwargs)
            sent.result_url = response.get("Location") or response.get("Content-Location") or ""
            sent.save()
        return response

    return guarded
