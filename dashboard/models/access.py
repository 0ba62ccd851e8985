"""Tokens, grants, and what signing in needs to store."""

import hashlib
import secrets
from contextlib import suppress
from datetime import datetime, timedelta
from typing import Any, Self

from django.conf import settings
from django.core.exceptions import ValidationError
from django.db import DatabaseError, models
from django.db.models import Q
from django.utils import timezone

from dashboard.config.access import valid_patterns

TOKEN_PREFIX = "sealboard_"  # lets secret scanners recognise a token
LONGEST_WARNING = timedelta(days=14)


def digest_of(secret: str) -> str:
    """These secrets are 256 random bits, so a slow hash would add nothing."""
    return hashlib.sha256(secret.encode(errors="replace")).hexdigest()


def split_patterns(text: str) -> tuple[str, ...]:
    return tuple(text.replace(",", " ").split())


def validate_patterns(text: str) -> None:
    patterns = split_patterns(text)
    if not patterns:
        raise ValidationError("Name at least one, or give * for all.")
    try:
        valid_patterns(patterns)
    except ValueError as error:
        raise ValidationError(str(error)) from None


class Role(models.IntegerChoices):
    VIEWER = 1, "viewer"
    OPERATOR = 2, "operator"
    ADMIN = 3, "admin"


def describe_grant(role: Role, clusters: tuple[str, ...], namespaces: tuple[str, ...]) -> str:
    def listed(patterns: tuple[str, ...], noun: str) -> str:
        return ", ".join(patterns) if patterns and "*" not in patterns else f"all {noun}"

    return f"{role.label} of {listed(namespaces, 'namespaces')} in {listed(clusters, 'clusters')}"


class TokenQuerySet(models.QuerySet["Token"]):
    def usable(self) -> Self:
        return self.filter(Q(expires_at=None) | Q(expires_at__gt=timezone.now()), revoked_at=None)

    def expiring(self) -> list["Token"]:
        soon = self.usable().filter(expires_at__lte=timezone.now() + LONGEST_WARNING).order_by("expires_at")
        return [token for token in soon if token.is_expiring]

    def revoke(self) -> int:
        return self.filter(revoked_at=None).update(revoked_at=timezone.now())


class Token(models.Model):
    name = models.CharField(max_length=100, help_text="Who uses it; the audit log shows this")
    digest = models.CharField(max_length=64, unique=True, editable=False)
    created_at = models.DateTimeField(default=timezone.now, editable=False)
    expires_at = models.DateTimeField(null=True, blank=True)
    revoked_at = models.DateTimeField(null=True, editable=False)
    used_at = models.DateTimeField("last used", null=True, editable=False)

    objects = TokenQuerySet.as_manager()

    class Meta:
        ordering = ("name", "pk")

    def __str__(self) -> str:
        return self.name

    def generate(self) -> str:
        """Returns the secret. Only its digest is stored, so it cannot be shown again."""
        secret = TOKEN_PREFIX + secrets.token_urlsafe(32)
        self.digest = digest_of(secret)
        return secret

    @property
    def status(self) -> str:
        if self.revoked_at:
            return "revoked"
        return "expired" if self.expires_at and self.expires_at <= timezone.now() else "active"

    @property
    def is_expiring(self) -> bool:
        """True in the last 14 days or the last quarter of its life, whichever is shorter."""
        if self.expires_at is None or self.status != "active":
            return False
        return self.expires_at - timezone.now() <= min(LONGEST_WARNING, (self.expires_at - self.created_at) / 4)

    @property
    def life(self) -> str:
        """The rest of a sentence about the token, such as "never expires"."""
        if self.revoked_at:
            return f"was revoked on {self.revoked_at:%Y-%m-%d %H:%M %Z}"
        if self.expires_at is None:
            return "never expires"
        return f"{'expires' if self.status == 'active' else 'expired'} on {self.expires_at:%Y-%m-%d %H:%M %Z}"

    def note_use(self, now: datetime) -> None:
        """Writes at most once a minute, so that most API requests write nothing to the database."""
        if self.used_at is None or now - self.used_at > timedelta(minutes=1):
            with suppress(DatabaseError):  # reading must still work on a full disk; /readyz reports that
                Token.objects.filter(pk=self.pk).update(used_at=now)


class Grant(models.Model):
    user = models.ForeignKey(settings.AUTH_USER_MODEL, models.CASCADE, null=True, blank=True, related_name="grants")
    group = models.ForeignKey("auth.Group", models.CASCADE, null=True, blank=True, related_name="grants")
    token = models.ForeignKey(Token, models.CASCADE, null=True, blank=True, related_name="grants")
    role = models.PositiveSmallIntegerField(choices=Role, default=Role.VIEWER)
    clusters = models.CharField(
        blank=True, validators=[validate_patterns], help_text="Such as: dev, prod-*. Empty for all."
    )
    namespaces = models.CharField(
        blank=True, validators=[validate_patterns], help_text="Such as: shop, team-*. Empty for all."
    )

    class Meta:
        constraints = (
            models.CheckConstraint(
                condition=Q(user__isnull=False, group=None, token=None)
                | Q(user=None, group__isnull=False, token=None)
                | Q(user=None, group=None, token__isnull=False),
                name="grant_has_one_holder",
                violation_error_message="A grant is for exactly one user, group or token.",
            ),
        )

    def __str__(self) -> str:
        return describe_grant(Role(self.role), split_patterns(self.clusters), split_patterns(self.namespaces))

    @property
    def holder(self) -> Any:
        return self.user or self.group or self.token


class OidcIdentity(models.Model):
    user = models.OneToOneField(settings.AUTH_USER_MODEL, models.CASCADE, related_name="oidc_identity")
    issuer = models.TextField()
    subject = models.TextField()

    class Meta:
        constraints = (models.UniqueConstraint(fields=["issuer", "subject"], name="one_user_per_subject"),)

    def __str__(self) -> str:
        return self.subject


class SignInLink(models.Model):
    """A one-time link. Using it deletes the row."""

    digest = models.CharField(max_length=64, unique=True)
    user = models.ForeignKey(settings.AUTH_USER_MODEL, models.CASCADE, related_name="+")
    expires_at = models.DateTimeField()

    def __str__(self) -> str:
        return f"sign-in link {self.pk}"


class SignInAttempt(models.Model):
    """A password that was not accepted. It is stored so that all web processes share one count."""

    username_digest = models.CharField(max_length=64, db_index=True)
    address = models.CharField(max_length=64, db_index=True)
    at = models.DateTimeField(default=timezone.now)

    def __str__(self) -> str:
        return f"attempt {self.pk}"


class SentForm(models.Model):
    """A form that was submitted, so that a repeat can be recognised. See `access/resending.py`."""

    key = models.CharField(max_length=64, unique=True)
    result_url = models.TextField(blank=True, help_text="Empty unless it succeeded")
    at = models.DateTimeField(default=timezone.now)

    def __str__(self) -> str:
        return f"form {self.pk}"
