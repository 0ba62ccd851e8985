from datetime import timedelta
from typing import Any, Self

from django.conf import settings
from django.db import models
from django.utils import timezone

MAX_TEXT_LENGTH = 2000
MAX_EXPIRING_PER_HOUR = 100  # for each actor and outcome


class AuditEntry(models.Model):
    """One request, or the end of an action. Triggers refuse to change it, and to delete it before `expires_at`.

    It has no foreign key, so that it outlives the user, token, cluster and object that it names.
    """

    at = models.DateTimeField(default=timezone.now, db_index=True)
    actor = models.TextField()
    via = models.CharField(max_length=20)
    event = models.CharField(max_length=40, help_text="An action's type, or the like of token.create")
    outcome = models.CharField(max_length=20)
    cluster = models.CharField(max_length=80, blank=True)
    namespace = models.CharField(max_length=253, blank=True)
    name = models.CharField(max_length=253, blank=True)
    detail = models.TextField(blank=True)
    action_id = models.UUIDField(null=True, blank=True, db_index=True)
    plan_json = models.TextField(blank=True)
    expires_at = models.DateTimeField(null=True, blank=True, db_index=True, help_text="Empty if it is kept for good")

    class Meta:
        ordering = ("-pk",)
        verbose_name_plural = "audit log"
        default_permissions = ("view",)
        indexes = (models.Index(fields=["cluster", "namespace", "name"], name="audit_by_object"),)

    def __str__(self) -> str:
        return f"{self.actor}: {self.event} {self.outcome}"

    def add(self, *, expires: bool = False) -> None:
        """Saves a new entry. Pass `expires` for a request that could never have changed anything, such as a dry run.

        Anyone signed in can send any number of those, and of forbidden requests. So their entries are limited per
        hour, and deleted after the retention period.
        """
        if expires or self.outcome == "forbidden":
            self.expires_at = self.at + timedelta(days=settings.SEALBOARD.retention_days)
            last_hour = AuditEntry.objects.filter(at__gt=self.at - timedelta(hours=1)).exclude(expires_at=None)
            count = last_hour.filter(actor=self.actor, outcome=self.outcome).count() + 1
            if count > MAX_EXPIRING_PER_HOUR:
                return
            if count == MAX_EXPIRING_PER_HOUR:
                self.detail += f" This actor has reached {count} such requests in an hour. Any more are not logged."
        self.save()

    @classmethod
    def record(cls, actor: str, via: str, event: str, outcome: str, *, expires: bool = False, **fields: Any) -> Self:
        entry = cls.build(actor, via, event, outcome, **fields)
        entry.add(expires=expires)
        return entry

    @classmethod
    def build(cls, actor: str, via: str, event: str, outcome: str, **fields: Any) -> Self:
        entry = cls(actor=actor, via=via, event=event, outcome=outcome, **fields)
        # A request is logged even if its text is too long, or has characters that a database would reject.
        for name in ("actor", "event", "cluster", "namespace", "name", "detail"):
            limit = getattr(cls._meta.get_field(name), "max_length", None) or MAX_TEXT_LENGTH
            text = getattr(entry, name)[:limit]
            if not text.isprintable():
                text = "".join(c if c.isprintable() else "\N{REPLACEMENT CHARACTER}" for c in text)
            setattr(entry, name, text)
        return entry
