"""Limits how fast passwords can be guessed."""

import math
from datetime import timedelta

from django.db.models import Q
from django.utils import timezone
from django.utils.crypto import salted_hmac

from dashboard.models.access import SignInAttempt

WINDOW = timedelta(minutes=15)
# The limit for a username from one address is the lowest, so that one address cannot lock a user out.
PER_USERNAME_AND_ADDRESS, PER_USERNAME, PER_ADDRESS = 5, 25, 100


def begin_attempt(username: str, address: str) -> int:
    """Returns 0, or the seconds to wait. It stores the attempt first, so that parallel guesses count each other."""
    now = timezone.now()
    SignInAttempt.objects.filter(at__lte=now - WINDOW).delete()
    attempt = SignInAttempt.objects.create(username_digest=_digest(username), address=address, at=now)
    by_name, by_address = Q(username_digest=attempt.username_digest), Q(address=address)
    limits = ((by_name & by_address, PER_USERNAME_AND_ADDRESS), (by_name, PER_USERNAME), (by_address, PER_ADDRESS))
    others = SignInAttempt.objects.exclude(pk=attempt.pk).order_by("-at").values_list("at", flat=True)
    blocking = [at for same, limit in limits for at in others.filter(same)[limit - 1 : limit]]
    if not blocking:
        return 0
    attempt.delete()
    return math.ceil((max(blocking) + WINDOW - now).total_seconds())


def clear_attempts(username: str, address: str) -> None:
    SignInAttempt.objects.filter(username_digest=_digest(username), address=address).delete()


def _digest(username: str) -> str:
    """Only a hash of the username is stored, because people sometimes type their password into that field."""
    return salted_hmac("sign-in", username.casefold().encode(errors="replace"), algorithm="sha256").hexdigest()
